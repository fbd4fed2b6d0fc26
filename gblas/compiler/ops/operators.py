"""A user's operators and monoids inside a plan."""

from __future__ import annotations

import gc
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from gblas.backends.plan import TERM, TOTAL, Fold, Nodes, inputs, operands_in
from gblas.compiler.nodes import rebuilt
from gblas.compiler.numbers import USES_NONE, Number
from gblas.compiler.stage import NotCompiledError, Staged, Unknown, staging
from gblas.ops.matrix import Matrix
from gblas.ops.vector import Vector
from gblas.semirings._combiner import Combiner
from gblas.semirings._tracer.captures import contents, is_ours, used_whole
from gblas.semirings._tracer.dtypes import columns
from gblas.semirings._tracer.expression import FALSE, Node, both, cast, either, literal, select
from gblas.semirings._tracer.inlining import inlined
from gblas.semirings._tracer.inspection import reached
from gblas.semirings._tracer.symbols import Symbol, as_node
from gblas.semirings._tracer.tracing import Traced

_MOST_OBJECTS = 10_000


def prepare(*operators: object, gathers: bool = False) -> bool:
    """Before they are traced. Tells whether they capture something that changes in the loop.

    With `gathers`, the plan itself reads the vectors and matrices that they index.
    """
    stage, varies = staging.get(), False
    stage.publish()
    for value in captured(operators, gathers):
        if isinstance(value, Unknown):
            value.refuse()
        elif isinstance(value, Vector | Matrix):
            stage.captured.append(value)
            stage.reusable = False
        elif isinstance(value, Number):
            stage.doubt(value.missing, USES_NONE)
        varies |= isinstance(value, Number | Staged)
    return varies


def captured(operators: tuple[object, ...], gathers: bool = False) -> Iterator[object]:
    """All that they name, and what lies inside that."""
    waiting = [*operators]
    for function in reached(operators):
        for read in function.usage.reads:
            *owners, last = function.values(read) or [None]
            if gathers and _is_gathered([*owners, last][0], read.variable, function.usage.whole):
                continue
            yield from owners
            waiting += [last, getattr(last, "__self__", None) if callable(last) else None]
    seen: set[int] = set()
    while waiting:
        value = waiting.pop()
        if id(value) in seen:
            continue
        seen.add(id(value))
        if len(seen) > _MOST_OBJECTS:
            raise NotCompiledError("has an operator that captures too much to look through")
        yield value
        ends = Vector | Matrix | Number | Staged | Unknown | ModuleType
        if type(value) is FunctionType and is_ours(value):  # which `reached` only passes through
            code, cells = value.__code__, map(contents, value.__closure__ or ())
            waiting += value.__defaults__ or ()
            waiting += [
                each
                for name, each in zip(code.co_freevars, cells, strict=True)
                if not (gathers and _is_gathered(each, name, used_whole(code)))
            ]
        elif not (isinstance(value, ends) or callable(value)):
            waiting += filter(gc.is_tracked, gc.get_referents(value))


def _is_gathered(value: object, name: str, whole: frozenset[str]) -> bool:
    return type(value) in (Vector, Matrix) and name not in whole


def expression(traced: Traced, *, guard: bool = False) -> Callable[..., Nodes]:
    """The fields of the result, from the fields of each argument. A `guard` comes first."""
    if any(each.ndim for each in traced.operands):
        raise NotCompiledError("has an operator that reads an array")
    numbers = [staging.get().draft.register(each.dtype, each) for each in traced.operands]

    def apply(*arguments: Nodes) -> Nodes:
        def swap(each: Node) -> Node | None:
            if each.op == "input":
                return cast(arguments[each.detail[0]][each.detail[1]], each.dtype)
            return (
                numbers[each.detail] if each.op == "scalar" and type(each.detail) is int else None
            )

        return rebuilt((traced.program.guard,) * guard + traced.program.outputs, swap)

    return apply


def replayed(traced: Traced) -> Callable[[Any, Any], Any] | None:
    """An operator for the eager operations, unless it reads the plan's registers."""
    program, operands = traced
    if any(type(name) is str for name in operands_in(program.outputs)):
        return None

    def replay(left: Any, right: Any) -> Any:
        numbers = [Symbol(as_node(each, each.dtype)) for each in operands]
        return inlined(program, (left, right), numbers, ())

    return replay


def has_own_identity(add: Combiner) -> bool:
    """As in the backends, any other total starts from its first term."""
    return add.kind is not None and add.identity is not None


def start_of(add: Combiner) -> Nodes:
    fields = columns(add.start)
    if add.kind is None:
        return tuple(staging.get().draft.register(each.dtype, each) for each in fields)
    return tuple(literal(each, each.dtype) for each in fields)


def folding(add: Combiner, counts: Node, value: Nodes) -> Fold:
    """The totals are whether any term `counts`, and then the fields."""
    start = (FALSE, *start_of(add))
    value = tuple(cast(each, like.dtype) for each, like in zip(value, start[1:], strict=True))
    (found, *total), (given, *term) = inputs(TOTAL, start), inputs(TERM, start)
    merged = expression(add.traced)(total, term)
    if has_own_identity(add):
        value = tuple(select(counts, *pair) for pair in zip(value, start[1:], strict=True))
    else:
        merged = tuple(
            select(both(found, given), of_both, select(given, second, first))
            for of_both, first, second in zip(merged, total, term, strict=True)
        )
    return Fold(start, (counts, *value), (either(found, given), *merged))
