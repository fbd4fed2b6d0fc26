"""`extract` and `assign` at a vector of indices, which are a gather and a push."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from gblas.backends.base import Function
from gblas.backends.plan import INDEX
from gblas.compiler.contents import Condition, Contents
from gblas.compiler.nodes import ZERO, equal, less, wide
from gblas.compiler.numbers import Number, dtype_of, is_number, kind_of, lifted
from gblas.compiler.ops import operations
from gblas.compiler.ops.host import on_host
from gblas.compiler.ops.lookups import place_of
from gblas.compiler.ops.operations import contents_of, everywhere, finish, gathered
from gblas.compiler.ops.operators import prepare, replayed
from gblas.compiler.ops.products import scattered
from gblas.compiler.stage import NotCompiledError, Staged, staging
from gblas.engine.mask import Mask
from gblas.ops.base import vector_of
from gblas.ops.output import check_accumulation, newer
from gblas.ops.positions import Positions
from gblas.ops.vector import Vector
from gblas.ops.vector_indices import combined, is_atomic
from gblas.semirings._combiner import Operator
from gblas.semirings._monoid import as_monoid
from gblas.semirings._tracer.dtypes import INT64
from gblas.semirings._tracer.expression import Node, both, negate, select
from gblas.semirings._tracer.tracing import trace_total


def _doubt_at_any(contents: Contents, condition: Node, reason: str) -> None:
    stage, amount = staging.get(), wide(both(contents.present, condition))
    count = stage.path.cursor.count(contents.extent, contents.cover, amount, contents.origins)
    stage.doubt(less(ZERO, count), reason)


def _places(indices: Staged, x: Staged) -> tuple[Node, Node]:
    """The index of `x` that the entry of `indices` names, and whether there is such an entry."""
    if len(x.shape) > 1 or len(indices.shape) > 1 or indices.dtype.kind not in "iu":
        raise NotCompiledError("has indices that are no Vector of integers, or indexes a Matrix")
    contents = contents_of(indices)
    at, inside = place_of(contents.fields[0], contents_of(x).extent.size_register)
    _doubt_at_any(contents, negate(inside), "has an index that is missing or out of range")
    return select(inside, at, ZERO), both(contents.present, inside)


def _read(x: Staged, indices: Contents, at: Node, named: Node) -> Contents:
    source = staging.get().stored(x)
    values = indices.with_fields(x.dtype, source.at(at, named))
    return values.where(Condition(source.has(at, named)))


def extract(x: Staged, indices: Any = None, **output: Any) -> Staged:
    stage = staging.get()
    if isinstance(indices, Staged):
        stage.stored(x)
        result = _read(x, contents_of(indices), *_places(indices, x))
        return gathered("extract", indices.shape, result, **output)
    if indices is not None:
        assert stage.backend is not None
        at = Positions.of(stage.backend, indices, x.shape[0], "indices")
        if len(x.shape) > 1 or at.single or not at.count:
            raise NotCompiledError("extracts from a Matrix, or no vector at all")
        x = on_host("extract", at.count, x.dtype, Vector.extract, x, indices)
    return finish("extract", x.shape, contents_of(x), **output)


def assign(
    x: Staged,
    value: Any,
    indices: Any = None,
    *,
    mask: Mask | None = None,
    out: Staged | None = None,
    accum: Operator | None = None,
    replace: bool = False,
) -> Staged:
    is_part, is_one = isinstance(value, Staged), _is_integer(indices)
    if is_one and not is_part:
        indices = finish("assign", (1,), everywhere((1,), INT64, (lifted(indices).cast(INT64),)))
    if out not in (None, x) or not isinstance(indices, Staged | None):
        raise NotCompiledError("assigns to another vector, or at indices that are no Vector")
    output: dict[str, Any] = {"mask": mask, "out": x, "accum": accum, "replace": replace}
    shape = x.shape if indices is None else indices.shape
    if not is_part:
        value = finish("assign", shape, everywhere(shape, *operations.one(value, x.dtype)))
    given = contents_of(value, shape)
    if indices is None:
        return finish("assign", shape, given, **output)
    prepare(accum)
    check_accumulation(value.dtype, x.dtype, accum)
    listed, (at, named) = staging.get().stored(indices), _places(indices, x)
    if accum is not None and not is_one:
        totals = _totals(x, value, indices, at, named, accum)
        return finish("assign", x.shape, contents_of(totals), **output)
    first = as_monoid(min)._at(INT64)
    origins = scattered("assign", x.shape, first, listed, named, at, (INDEX,))
    senders = contents_of(origins)
    if not is_part:
        filled = senders.with_fields(given.dtype, given.fields)
        output["accum"] = accum or newer
        return finish("assign", x.shape, filled, **output)
    assert senders.buffer
    (distinct,) = staging.get().path.cursor.kept(equal(senders.buffer.nnz, listed.nnz))
    staging.get().doubt(negate(distinct), "assigns to one index twice")
    placed = _read(value, senders, senders.fields[0], senders.present)
    given = contents_of(gathered("assign", x.shape, placed))
    region = Mask(operations.copy(origins, mask=mask), _structural=True)
    if replace and mask is not None:
        finish("assign", x.shape, contents_of(x), **output)
    return finish("assign", x.shape, given, mask=region, out=x)


def set_item(x: object, index: object, value: object) -> None:
    """`x[index] = value`"""
    if not (isinstance(x, Staged) and _is_integer(index) and is_number(value)) or x.dtype.names:
        raise NotCompiledError("writes with [] to something other than one number of a vector")
    assign(x, Number(lifted(value).cast(x.dtype), x.dtype.type), index)


def _is_integer(value: object) -> bool:
    return is_number(value) and dtype_of(kind_of(value)).kind in "iu"


def _totals(
    x: Staged, value: Staged, indices: Staged, at: Node, named: Node, accum: Operator
) -> Staged:
    add = as_monoid(accum)._at(x.dtype)
    if not is_atomic(add, x.dtype):
        replay = replayed(trace_total(accum, (x.dtype, x.dtype)))
        if replay is None:
            raise NotCompiledError("combines values at indices by an operator that changes")
        in_order = partial(_combined, x.shape[0], replay, x.dtype)
        return on_host("assign", x.shape[0], x.dtype, in_order, indices, value)
    given = contents_of(value).as_type(x.dtype)
    if add.kind in ("min", "max") and x.dtype.kind == "f":  # a push would lose a NaN
        _doubt_at_any(given, negate(equal(given.fields[0], given.fields[0])), "combines a NaN")
    listed, sends = staging.get().stored(indices), both(named, given.present)
    return scattered("assign", x.shape, add, listed, sends, at, given.fields)


def _combined(
    size: int, accum: Function, dtype: np.dtype, indices: Vector, value: Vector
) -> Vector:
    return vector_of(indices._backend, combined(indices, size, value, accum, dtype))
