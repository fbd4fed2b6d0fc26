"""The element-wise GraphBLAS operations and the totals, on stand-ins.

Their types come from the functions that the eager operations use. They need not raise the same
errors: any error leaves the loop to Python, which raises the real one at the right moment.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import replace as with_changes
from typing import Any

import numpy as np

from gblas.backends.base import Function
from gblas.backends.plan import INDEX, Nodes
from gblas.compiler.contents import (
    ALWAYS,
    EVERYWHERE,
    NOWHERE,
    Condition,
    Contents,
    When,
    joined,
)
from gblas.compiler.cursor import length_of
from gblas.compiler.nodes import ZERO, at_index, equal, less, minus, plus, split, times, wide
from gblas.compiler.numbers import USES_NONE, Number, is_number, kind_of, lifted
from gblas.compiler.ops.lookups import PlanReader, place_of
from gblas.compiler.ops.operators import expression, folding, prepare
from gblas.compiler.stage import NotCompiledError, Staged, is_sparse_matrix, staging
from gblas.engine.mask import Mask
from gblas.ops.assignment import one_value
from gblas.ops.operands import of_entry
from gblas.ops.output import check_accumulation
from gblas.ops.reduction import accumulator_for
from gblas.semirings import any_first
from gblas.semirings._combiner import Combiner, Operator
from gblas.semirings._monoid import Monoid
from gblas.semirings._tracer.dtypes import BOOL, INT64, Values, columns, field_types
from gblas.semirings._tracer.expression import (
    FALSE,
    TRUE,
    Node,
    both,
    cast,
    either,
    negate,
    select,
)
from gblas.semirings._tracer.lookups import looked_up
from gblas.semirings._tracer.symbols import Record, Symbol, same
from gblas.semirings._tracer.tracing import trace_total
from gblas.storage.merge import union_type


def contents_of(operand: object, shape: tuple[int, ...] | None = None) -> Contents:
    if is_sparse_matrix(operand):
        raise NotCompiledError("makes a sparse matrix that changes from pass to pass")
    if not isinstance(operand, Staged):
        raise NotCompiledError(f"has a {type(operand).__name__} where a Vector is compiled")
    if shape not in (None, operand.shape):
        raise NotCompiledError(f"combines the shapes {shape} and {operand.shape}")
    return staging.get().path.of(operand)


def condition_of(mask: Mask | None, shape: tuple[int, ...]) -> Condition:
    if mask is None:
        return ALWAYS
    allowed = contents_of(mask._source, shape).mask(structural=mask._structural)
    return ~allowed if mask._complemented else allowed


def finish(
    name: str,
    shape: tuple[int, ...],
    result: Contents,
    *,
    mask: Mask | None = None,
    out: Staged | None = None,
    accum: Function | None = None,
    replace: bool = False,
    masked: bool = False,
) -> Staged:
    """out<mask, replace> = accum(out, result). With `masked`, the result keeps to the mask."""
    stage, allowed = staging.get(), condition_of(mask, shape)
    result = result if masked else result.where(allowed)
    if out is not None:
        old, replace = contents_of(out, shape), bool(replace) and mask is not None
        prepare(accum)
        check_accumulation(result.dtype, out.dtype, accum)
        if accum is not None:
            combine = expression(trace_total(accum, (out.dtype, result.dtype)))
            result = old.where(allowed if replace else ALWAYS).union(result, combine, out.dtype)
        elif mask is not None and not replace:
            result = old.where(~allowed).union(result, lambda _, new: new, out.dtype)
        result = result.as_type(out.dtype)
    elif accum is not None:
        raise NotCompiledError("has accum without out")
    if not result.buffer:
        result = with_changes(result, origins=(*dict.fromkeys(result.origins), *stage.origin(name)))
    if out is None:
        return stage.created(shape, result)
    stage.write(out, result)
    return out


def gathered(
    name: str, shape: tuple[int, ...], result: Contents, *, mask: Mask | None = None, **output: Any
) -> Staged:
    """As `finish`, for contents that read a buffer at other indices, which nothing may write."""
    stage, staged = staging.get(), finish(name, shape, result, mask=mask)
    stage.stored(staged)
    stage.path.cursor.flush()
    return finish(name, shape, contents_of(staged), mask=mask, masked=True, **output)


def _at_entries(
    x: Staged, function: Function
) -> tuple[np.dtype, Nodes, Node, Callable[..., Staged]]:
    """The type and the fields of its result, whether it has one, and how to finish."""
    prepare(function, gathers=True)
    traced = of_entry(function, x.dtype, len(x.shape), reader := PlanReader())[1]
    indices = (INDEX,) if len(x.shape) == 1 else split(INDEX, staging.get().constant(x.shape[1]))
    arguments = contents_of(x).fields, *[(each,) for each in indices]
    found, *fields = expression(traced, guard=True)(*arguments)
    return traced.program.dtype, (*fields,), found, gathered if reader.was_used else finish


def apply(x: Staged, function: Function, **output: Any) -> Staged:
    dtype, fields, found, end = _at_entries(x, function)
    result = contents_of(x).with_fields(dtype, fields).where(Condition(found))
    return end("apply", x.shape, result, **output)


def select_entries(x: Staged, keep: Function, **output: Any) -> Staged:
    dtype, fields, found, end = _at_entries(x, keep)
    if dtype.names:
        raise NotCompiledError("selects by a record")
    result = contents_of(x).where(Condition(both(found, cast(fields[0], BOOL))))
    return end("select", x.shape, result, **output)


def copy(x: Staged, *, mask: Mask | None = None) -> Staged:
    return finish("copy", x.shape, contents_of(x), mask=mask)


def transposed(x: Staged) -> Staged:
    if len(x.shape) == 1:
        return copy(x)
    stage, source = staging.get(), staging.get().stored(x)
    column, row = split(INDEX, stage.constant(x.shape[0]))
    index = plus(times(row, stage.constant(x.shape[1])), column)
    present, *fields = at_index((source.has(INDEX), *source.at(INDEX)), index)
    result = Contents(source.extent, x.dtype, present, (*fields,), EVERYWHERE)
    return gathered("T", x.shape[::-1], result)


def union(
    left: Staged, right: Staged, op: Function = operator.add, *, fill: Any = None, **output: Any
) -> Staged:
    prepare(op)
    first, second = contents_of(left), contents_of(right, left.shape)
    if fill is None:
        combine = expression(trace_total(op, (left.dtype, right.dtype)))
        result = first.union(second, combine, union_type(op, left.dtype, right.dtype))
    else:
        pairs = zip((first, second), fill, strict=True)
        sides = [each.filled(*one(value, each.dtype)) for each, value in pairs]
        traced = trace_total(op, (sides[0].dtype, sides[1].dtype))
        fields = expression(traced)(sides[0].fields, sides[1].fields)
        result = first.either(second, traced.program.dtype, fields)
    return finish("union", left.shape, result, **output)


def are_equal(left: Staged, right: Staged) -> Number:
    first, second = contents_of(left), contents_of(right, left.shape)
    if len(left.dtype.names or ()) != len(right.dtype.names or ()):
        raise NotCompiledError("compares records with values of another form")
    alike = expression(trace_total(same, (left.dtype, right.dtype)))(first.fields, second.fields)
    agree = both(both(first.present, second.present), alike[0])
    differing = first.either(second, BOOL, (TRUE,)).where(Condition(negate(agree)))
    return Number(equal(staging.get().path.cursor.kept(_counted(differing))[0], ZERO), bool)


def intersect(left: Staged, right: Staged, op: Function = operator.mul, **output: Any) -> Staged:
    prepare(op)
    first, second = contents_of(left), contents_of(right, left.shape)
    traced = trace_total(op, (left.dtype, right.dtype))
    result = first.intersection(second, expression(traced), traced.program.dtype)
    return finish("intersect", left.shape, result, **output)


def sample_of(value: Any) -> Any:
    """With a plain number of the same class for each that changes."""
    if isinstance(value, tuple):
        return tuple(map(sample_of, value))
    return value.kind(0) if isinstance(value, Number) else value


def fields_of(value: Any, known: Values) -> Nodes:
    """`known` is what the eager operation makes of its sample."""
    parts = value if isinstance(value, tuple) else (value,) * len(columns(known))
    return tuple(
        part.cast(field.dtype) if isinstance(part, Number) else lifted(field).node
        for part, field in zip(parts, columns(known), strict=True)
    )


def one(value: Any, like: np.dtype) -> tuple[np.dtype, Nodes]:
    known = one_value(sample_of(value), like)
    return known.dtype, fields_of(value, known)


def everywhere(shape: tuple[int, ...], dtype: np.dtype, fields: Nodes) -> Contents:
    return Contents(staging.get().draft.extent(math.prod(shape)), dtype, TRUE, fields, EVERYWHERE)


def entry_count(x: Staged) -> Number:
    """Where it differs little from a buffer, only the difference is counted."""
    stage = staging.get()
    if not contents_of(x).bases:
        stage.stored(x)
    contents, cursor = contents_of(x), stage.path.cursor
    if contents not in cursor.known:
        cursor.known[contents] = cursor.kept(
            contents.buffer.nnz if contents.buffer else _counted(contents)
        )
    return Number(cursor.known[contents][0], int)


def _counted(contents: Contents) -> Node:
    cover, known, counted = contents.cover, ZERO, FALSE
    for base, changed in contents.bases:
        changed_only = less(length_of(changed, contents.extent), length_of(cover, contents.extent))
        changed_only = either(changed_only, TRUE if cover is None else FALSE)
        unless = () if cover is None else (When(negate(changed_only), cover),)
        cover = joined((When(changed_only, changed),), unless)
        known = select(changed_only, base.nnz, known)
        counted = select(changed_only, base.has(INDEX), counted)
    cursor, amount = staging.get().path.cursor, minus(wide(contents.present), wide(counted))
    (known,) = cursor.kept(known)
    origins = (*contents.origins, *staging.get().origin("nnz"))
    return plus(known, cursor.count(contents.extent, cover, amount, origins))


def is_full(x: Staged) -> Node:
    return equal(entry_count(x).node, contents_of(x).extent.size_register)


def total_of(contents: Contents, add: Combiner, name: str) -> Nodes:
    """Whether there is an entry, and the fields of the total."""
    stage = staging.get()
    numbers = (each.tobytes() for each in add.traced.operands)
    key = (contents.present, contents.fields, add.traced.program, *numbers)
    if key not in (cursor := stage.path.cursor).known:
        fold, origins = folding(add, contents.present, contents.fields), stage.origin(name)
        cursor.known[key] = cursor.fold(
            contents.extent, contents.cover, fold, contents.origins + origins
        )
    return cursor.known[key]


def _value(dtype: np.dtype, fields: Nodes, missing: Node) -> Number | Record:
    pairs = zip(fields, field_types(dtype), strict=True)
    numbers = [Number(each, each.dtype.type).astype(kind) for each, kind in pairs]
    if not dtype.names:
        return Number(numbers[0].node, dtype.type, missing)
    staging.get().doubt(missing, USES_NONE)
    return Record(numbers, dtype.names)


def total(x: Staged, op: Monoid | Operator) -> Number | Record:
    prepare(op)
    add, dtype = accumulator_for(op, x.dtype)
    found, *fields = total_of(contents_of(x), add, "reduce")
    return _value(dtype, (*fields,), negate(found) if add.identity is None else FALSE)


def item(x: Staged, index: Any) -> Any:
    """`x[index]`"""
    if _is_of_entry(indices := index if isinstance(index, tuple) else (index,)):
        return looked_up(x, indices)
    return element(x, index, x.dtype.type(0))


def get(x: Staged, *given: Any, default: Any = None) -> Any:
    indices, [default] = given[: len(x.shape)], given[len(x.shape) :] or [default]
    if _is_of_entry(indices):
        return looked_up(x, indices, default)
    return element(x, indices[0], default)


def _is_of_entry(indices: tuple[object, ...]) -> bool:
    return any(isinstance(at, Symbol) and not isinstance(at, Number) for at in indices)


def element(x: Staged, index: Any, default: Any = None) -> Number | Record:
    if len(x.shape) > 1 or not is_number(index) or not issubclass(kind_of(index), int | np.integer):
        raise NotCompiledError("reads more than one element of a vector by index")
    if kind_of(index) is bool or not (default is None or kind_of(default) is x.dtype.type):
        raise NotCompiledError(f"reads an element with a default that is no {x.dtype}")
    stage, contents, place = staging.get(), contents_of(x), lifted(index).cast(INT64)
    cursor = stage.path.cursor
    if (key := (contents, place)) not in cursor.known:
        at, inside = place_of(place, contents.extent.size_register)
        stage.doubt(negate(inside), "has an index that is out of range")
        cursor.flush()
        fold = folding(any_first.add._at(x.dtype), contents.present, contents.fields)
        cursor.known[key] = cursor.fold(contents.extent, NOWHERE, fold, stage.origin("get"))
        cursor.flush(only=select(inside, at, ZERO))
    found, *fields = cursor.known[key]
    if default is None:
        return _value(x.dtype, (*fields,), negate(found))
    return _value(x.dtype, (select(found, fields[0], lifted(default).node),), FALSE)


def size_of(x: Staged) -> int:
    return math.prod(x.shape)
