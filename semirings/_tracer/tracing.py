"""Turning a Python function into a `Program`, by running it once for each path through it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from itertools import count
from types import BuiltinFunctionType, FunctionType
from typing import Any, NamedTuple

import numpy as np

from gblas.semirings._tracer.captures import OWN_KEYS, Fingerprint, settled
from gblas.semirings._tracer.dtypes import FLOAT64, INT64, RecordColumns, field_types, record_type
from gblas.semirings._tracer.expression import FALSE, TRUE, Node, Program, node, program, select
from gblas.semirings._tracer.inspection import Read, check_visible, reached, tested_for_none
from gblas.semirings._tracer.memo import Memo
from gblas.semirings._tracer.symbols import (
    PRECOMPUTE_ADVICE,
    VARYING_ADVICE,
    ArrayOperand,
    Record,
    Recording,
    RecordOperand,
    ScalarOperand,
    StandIn,
    Symbol,
    UntraceableError,
    as_node,
    common_type,
    field_names,
    from_parts,
    parts_of,
    recording,
    where,
)

_MOST_PATHS = 1024  # tracing this many takes about a second


class Traced(NamedTuple):
    """A program with the values of its run-time operands."""

    program: Program
    operands: tuple[Any, ...]


class Closure(NamedTuple):
    """A function with its trailing operands, which can itself be an operand."""

    function: Any
    operands: tuple[Any, ...] = ()

    def __call__(self, *args: Any) -> Any:
        return self.function(*args, *self.operands)


Function = Callable[..., Any] | Closure


class Reader:
    """How one traced function reads the vectors and matrices that it captures. See `lookups.py`."""

    __slots__ = ("has_constants", "known", "was_used")

    def __init__(self) -> None:
        self.known: dict[int, tuple[Any, Any]] = {}  # by address: each one, and its stand-ins
        self.was_used = self.has_constants = False

    def operands(self, source: Any) -> tuple[Any, ...] | None:
        """All that `entry` needs of it, if another call can pass the same of another."""
        return None

    def entry(self, source: Any, *indices: Symbol) -> tuple[Symbol, Any]:
        """Whether there is one, and its value. Any index is safe."""
        raise NotImplementedError

    def took_constant(self, source: Any) -> None:
        self.has_constants = True

    def stand_ins(self, source: Any) -> Any:
        """For its `operands`."""
        if id(source) not in self.known:
            self.known[id(source)] = source, new_operand(self.operands(source))
            self.has_constants = True
        return self.known[id(source)][1]


_INTEGER, _REAL = (0, INT64), (0, FLOAT64)

_cache: Memo[Traced] = Memo(4096)
_numpy_like: set[type] = set()  # the types of array and scalar met so far, for a quick test


def trace(
    function: Function, inputs: tuple[np.dtype, ...], *operands: Any, reader: Reader | None = None
) -> Traced:
    """Trace `function(*inputs, *operands)`.

    Arrays, `RecordColumns`, NumPy scalars and Python ints and floats among `operands` become
    run-time arguments, also inside tuples. Anything else (a function, a flag, a dtype, None) is
    passed as it is and shapes the program. Returning None on some paths makes a guard.
    """
    fingerprint = Fingerprint()
    given: list[Any] = []
    if type(function) is Closure:
        function, operands = function.function, (*operands, *function.operands)
    shapes = _describe(operands, given, fingerprint) if operands else None
    known_code = settled.get(function) if type(function) is FunctionType else None
    key = (known_code or fingerprint.of(function), inputs, shapes)
    tables = _tables(fingerprint, reader) if fingerprint.indexed else ()
    if tables:
        key = (key[0], inputs, (shapes, _describe(tables, given, fingerprint)))
    known = _cache.get(key) if fingerprint.complete else None
    if known is None:
        numbers_vary = fingerprint.has_numbers or not fingerprint.complete or bool(tables)
        read = [*zip(fingerprint.indexed, tables, strict=False)]
        known = _trace(function, inputs, operands, given, numbers_vary, reader, read)
        holds_data = any(each.ndim for each in known.operands) or (reader and reader.has_constants)
        if fingerprint.complete and not holds_data:
            _cache.keep(key, known)
    return Traced(known.program, (*given, *known.operands)) if given else known


def _tables(fingerprint: Fingerprint, reader: Reader | None) -> tuple[Any, ...]:
    """The operands for each captured vector or matrix, or none if the trace cannot be reused."""
    if reader is not None and fingerprint.complete:
        tables = tuple(map(reader.operands, fingerprint.indexed))
        if all(tables):
            reader.was_used = True
            return tables
    fingerprint.complete = False
    return ()


def new_operand(operand: Any) -> Any:
    """Inside a trace, the stand-in for one more array, `RecordColumns` or number."""
    operands = recording.get().operands
    first = len(operands)
    _describe((operand,), operands, Fingerprint())
    return _stand_in(operand, enumerate(operands[first:], first))


def _is_run_time(operand: Any) -> bool:
    return type(operand) in (int, float) or (
        hasattr(operand, "ndim") and not isinstance(operand, (np.dtype, type))
    )


def _describe(operands: tuple[Any, ...], given: list[Any], fingerprint: Fingerprint) -> Hashable:
    """A key for all about `operands` but their run-time values, which go to `given`.

    It runs on every call, so it calls no function for a plain operand.
    """
    shapes: list[Any] = [type(operands)]
    for operand in operands:
        kind = type(operand)
        if kind in _numpy_like:
            given.append(operand)
            shapes.append((operand.ndim, operand.dtype))
        elif kind in OWN_KEYS:
            shapes.append(operand)
        elif kind is FunctionType or kind is BuiltinFunctionType:
            shapes.append(settled.get(operand) or fingerprint.of(operand))
        elif kind is Closure and type(operand[0]) is FunctionType:
            function = settled.get(operand[0]) or fingerprint.of(operand[0])
            shapes.append((Closure, function, _describe(operand[1], given, fingerprint)))
        elif kind is int:
            given.append(np.int64(operand))
            shapes.append(_INTEGER)
        elif kind is float:
            given.append(np.float64(operand))
            shapes.append(_REAL)
        elif kind is RecordColumns:
            shapes.append((operand.dtype, _describe(operand.fields, given, fingerprint)))
        elif isinstance(operand, tuple):
            shapes.append(_describe(operand, given, fingerprint))
        elif isinstance(operand, np.dtype):
            shapes.append((np.dtype, operand))
        elif _is_run_time(operand):
            _numpy_like.add(kind)
            given.append(operand)
            shapes.append((operand.ndim, operand.dtype))
        else:
            shapes.append(fingerprint.of(operand))
    return tuple(shapes)


def _trace(
    function: Function,
    inputs: tuple[np.dtype, ...],
    operands: Sequence[Any],
    given: list[Any],
    numbers_vary: bool,
    reader: Reader | None,
    tables: list[tuple[Any, Any]],
) -> Traced:
    """The program, with only those that it gained as operands."""
    values = list(given)
    slots = iter(enumerate(given))
    arguments = [_input(*pair) for pair in enumerate(inputs)]
    arguments += [_stand_in(operand, slots) for operand in operands]
    if reader is not None:
        reader.known = {id(source): (source, _stand_in(of, slots)) for source, of in tables}
    paths = count(1)
    theirs = reached(_leaves((function, *operands)))

    def call(this: Recording) -> Any:
        recording.set(this)
        this.reader = reader
        result = function(*arguments)
        if this.failure is not None:
            raise this.failure
        return result if this.decide(this.found) else None

    def run(forced: list[bool]) -> tuple[Any, dict[Node, bool]]:
        if next(paths) > _MOST_PATHS:
            raise UntraceableError("it has too many branches. Use np.where(condition, yes, no)")
        this = Recording(values, len(given), numbers_vary, forced)
        result = call(this)
        if theirs:
            _check_repeats(call, this, result)
        if not all(this.present.values()) and (tested := tested_for_none(theirs)):
            _check_with_none(call, this, result, tested)
        return result, this.decisions

    outer = recording.set(Recording(values, len(given), numbers_vary))
    try:
        check_visible(theirs)
        guard, result = _all_paths(run, [])
        dtype, outputs = _outputs(
            result, [*inputs, *(getattr(x, "dtype", None) for x in _leaves(tuple(operands)))]
        )
    except (OverflowError, MemoryError):
        raise
    except Exception as error:
        cause = recording.get().failure or error  # NumPy wraps our errors, and users catch them
        if not isinstance(cause, UntraceableError) and recording.get().failure:
            raise cause from None
        raise TypeError(_explain(function, operands, cause)) from cause
    finally:
        recording.get().failure = cause = None  # type: ignore[assignment]  # no reference cycle
        recording.reset(outer)
    signature = tuple((value.dtype, value.ndim > 0) for value in values)
    return Traced(program(inputs, signature, dtype, outputs, guard), tuple(values[len(given) :]))


def _again(first: Recording) -> Recording:
    return Recording(first.operands, first.given, first.numbers_vary, [*first.decisions.values()])


def _comparable(result: Any) -> object:
    if isinstance(result, tuple):
        return tuple(map(_comparable, result))
    if isinstance(result, Symbol):
        return result.node
    is_number = isinstance(result, int | float | complex | np.generic | np.ndarray)
    return repr(np.asarray(result).tolist()) if is_number else type(result)


def _check_repeats(call: Callable[[Recording], Any], first: Recording, result: Any) -> None:
    second = _again(first)
    if _comparable(call(second)) != _comparable(result) or second.decisions != first.decisions:
        raise UntraceableError(f"two calls gave different results. {VARYING_ADVICE}")


def _check_with_none(
    call: Callable[[Recording], Any], first: Recording, result: Any, tested: list[Read | None]
) -> None:
    """`is None` is false of any stand-in, so the path runs again with None for a missing value."""
    for name, row in [key for key, present in first.present.items() if not present]:
        second = _again(first)
        second.as_none = name, row
        try:
            agrees = _comparable(call(second)) == _comparable(result)
            agrees &= second.decisions.items() <= first.decisions.items()
        except Exception:  # it computes with the value, which only the stand-in can
            agrees = not any(read and read.attributes[-1:] == (name,) for read in tested)
        finally:
            second.failure = None
            recording.set(first)
        if not agrees:
            raise UntraceableError(
                f'`is None` cannot see that {name!r} is missing. Write "{name}" not in e'
            )


def _all_paths(run: Any, forced: list[bool]) -> tuple[Node, Any]:
    """The guard and result of all paths that start with the outcomes `forced`.

    Nested in its caller it would be a reference cycle, and keep the arrays until a collection.
    """
    result, decisions = run(forced)
    guard = FALSE if result is None else TRUE
    conditions, outcomes = list(decisions), list(decisions.values())
    for depth in reversed(range(len(forced), len(conditions))):
        other_guard, other = _all_paths(run, [*outcomes[:depth], False])
        guard = select(conditions[depth], guard, other_guard)
        if other is not None:
            condition = Symbol(conditions[depth])
            result = other if result is None else where(condition, result, other, weak=True)
    return guard, result


def _input(position: int, dtype: np.dtype) -> Symbol | Record:
    fields = [
        Symbol(node("input", kind, detail=(position, index)))
        for index, kind in enumerate(field_types(dtype))
    ]
    return from_parts(dtype, fields)


def _stand_in(operand: Any, slots: Any) -> Any:
    if type(operand) is RecordColumns:
        return RecordOperand(operand.dtype, [_stand_in(each, slots) for each in operand.fields])
    if isinstance(operand, tuple):
        return getattr(operand, "_make", tuple)([_stand_in(each, slots) for each in operand])
    if not _is_run_time(operand):
        return operand
    slot, value = next(slots)
    if value.ndim:
        return ArrayOperand(value.dtype, slot)
    return ScalarOperand(node("scalar", value.dtype, detail=slot))


def _outputs(result: Any, seen: Sequence[Any]) -> tuple[np.dtype, tuple[Node, ...]]:
    if result is None or (isinstance(result, tuple) and not result):
        raise UntraceableError("it returns nothing. Return a number or a tuple of numbers")
    parts = parts_of(result)
    outputs = tuple(as_node(part, common_type(part)) for part in parts)
    if not isinstance(result, tuple):
        return outputs[0].dtype, outputs
    # A plain tuple takes its field names from an argument of the same length.
    alike = (each.names for each in seen if len(getattr(each, "names", None) or ()) == len(parts))
    names = field_names(result) or next(alike, None)
    return record_type([output.dtype for output in outputs], names), outputs


def _leaves(operand: Any) -> list[Any]:
    if isinstance(operand, tuple):
        return [leaf for each in operand for leaf in _leaves(each)]
    return [operand]


def _explain(function: Function, operands: Sequence[Any], error: Exception) -> str:
    """Names the user's function, where ours only wraps it."""
    candidates = [each for each in _leaves((function, *operands)) if callable(each)]
    theirs = [f for f in candidates if not (getattr(f, "__module__", "") or "").startswith("gblas")]
    culprit = (theirs or candidates[-1:])[0]
    name = getattr(culprit, "__name__", repr(culprit))
    if isinstance(error, UntraceableError):
        return f"cannot trace the operator {name}: {error}."
    if isinstance(error, AttributeError) and isinstance(error.obj, StandIn):
        lacking = f"a value has no .{error.name} here"
        return f"cannot trace the operator {name}: {lacking}. {PRECOMPUTE_ADVICE}."
    return (
        f"cannot trace the operator {name}: {type(error).__name__}: {error}. An operator is a "
        "function of numbers or records that uses arithmetic, comparisons, if/else, min, max, "
        "abs and NumPy ufuncs."
    )


def trace_total(
    function: Function, inputs: tuple[np.dtype, ...], reader: Reader | None = None
) -> Traced:
    """Trace a function that must give a value on every path, but for gaps in what it reads."""
    if not callable(function):
        raise TypeError(
            f"an operator must be a function, such as min or a lambda, not {function!r}"
        )
    traced = trace(function, inputs, reader=reader)
    if traced.program.guarded and not (reader and reader.was_used):
        name = getattr(function, "__name__", repr(function))
        raise TypeError(f"the operator {name} must return a value on every path")
    return traced
