"""`d[i]`, `A[i, j]` and their `get` in a traced function, which captured the vector or matrix."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any

from gblas.semirings._tracer.dtypes import INT64
from gblas.semirings._tracer.expression import both
from gblas.semirings._tracer.symbols import Symbol, UntraceableError, as_node, recording, where


def _entry(source: Any, indices: tuple[Any, ...]) -> tuple[Symbol, Any]:
    reader, kind = recording.get().reader, type(source).__name__
    if reader is None:
        raise UntraceableError(
            f"only the function of apply or select can index a {kind} by a value"
        )
    if len(indices) != len(source.shape):
        raise UntraceableError(f"a {kind} takes {len(source.shape)} indices, not {len(indices)}")
    places = [Symbol(as_node(at, INT64)) if isinstance(at, Integral) else at for at in indices]
    for at in places:
        if not (isinstance(at, Symbol) and at.dtype.kind in "iu"):
            given = at.dtype if isinstance(at, Symbol) else type(at).__name__
            raise UntraceableError(f"a {kind}'s index must be an integer, not {given}")
    reader.was_used = True
    return reader.entry(source, *places)


def is_traced(indices: tuple[Any, ...]) -> bool:
    return any(isinstance(at, Symbol) for at in indices)


def looked_up(source: Any, indices: tuple[Any, ...], *default: Any) -> Any:
    """Without a `default`, the function has no result where `source` has no entry."""
    present, value = _entry(source, indices)
    if not default:
        this = recording.get()
        this.found = both(this.found, present.node)
        return value
    if default[0] is None:
        return value if present else None
    return where(present, value, default[0])


def read_now(source: Any) -> None:
    """Tell the trace under way, if there is one, that one of its values has become a constant."""
    this = recording.get(None)
    if this is not None and this.reader is not None:
        this.reader.took_constant(source)


def place_of(index: Symbol, size: Symbol | int) -> tuple[Symbol, Symbol]:
    """As int64 from the start, where a negative one counts from the end, and whether it fits."""
    at = index.astype(INT64)
    if index.dtype.kind == "i":
        at = where(at < 0, at + size, at)
    return at, (at >= 0) & (at < size)


@contextmanager
def only_if(condition: Symbol) -> Iterator[None]:
    """Inside, arrays are read only where `condition` holds. It costs no branch."""
    this = recording.get()
    outer, this.path = this.path, both(this.path, condition.node)
    try:
        yield
    finally:
        this.path = outer
