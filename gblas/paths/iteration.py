"""Running a backend's resident loop to its end, with the faster one where that is valid."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from gblas.backends.base import WEIGHT, Function, Loop, Opening, Order, Progress, X, log
from gblas.backends.handover import Handover, relax_on_host, search_on_host
from gblas.backends.layouts import Array, Bitmap, Sparse, Storage
from gblas.backends.tuning import tuning
from gblas.engine.edge_step import Edge, EdgeStep
from gblas.engine.reordering import Reordered, reordered
from gblas.paths.laws import identity_of
from gblas.semirings._combiner import Combiner
from gblas.semirings._tracer.dtypes import FLOAT64, Values, columns, constant, field_types, is_iso
from gblas.semirings._tracer.evaluate import evaluate
from gblas.semirings._tracer.expression import (
    TRUE,
    Node,
    Program,
    in_order,
    inputs_of,
    node,
    program,
)
from gblas.semirings._tracer.memo import Memo
from gblas.semirings._tracer.symbols import same
from gblas.semirings._tracer.tracing import Closure, Traced, trace
from gblas.storage import transfer, vectors
from gblas.storage.distributed import DistributedStorage

FIRST_CHECK = 256  # rounds before the first look for a cycle; the next ones double
_FIRST_CHECK_ACROSS_BLOCKS = 4  # such a round holds many of a block's own
SPARE_ROUNDS = 16  # rounding can send a value round a cycle of weight zero a few times
_WIDE_FROM_DEGREE = 8

_first_is_final: Memo[bool] = Memo()


class Divergence(ValueError):
    """A cycle keeps improving the values."""


class Settings(NamedTuple):
    frontier: Array | None = None  # the slots to start from; by default, all of x's
    priority: Function | None = None  # by default, best first for min and max
    horizon: float = np.inf  # see `Order`
    goal: int = -1
    has_cycle: Callable[[Bitmap], bool] | None = None  # tells divergence early
    lightest: np.generic | None = None  # the least weight, where a heavier edge carries no less


class Outcome(NamedTuple):
    state: Bitmap
    gaining: bool  # some edge made a value better than its source's
    rounds: int  # as a measure of the time that went to waiting
    opening: Opening = Opening()  # of a search by levels


def iterate(x: Storage, step: EdgeStep, settings: Settings) -> Outcome:
    """`x ⊕= x ⊕.⊗ A` until nothing changes. `x` has `step.add`'s type, and is only read."""
    backend = step.view.backend
    if step.view.distributed is not None:
        return _across_blocks(x, step, settings, step.view.distributed)
    if _repays_an_order(step) and (inner := reordered(step, by_target=False)) is not None:
        return _in_order(x, inner, settings)
    seeds = vectors.as_sparse(backend, x)
    unbounded = settings.horizon == np.inf and settings.goal < 0
    if tuning.first_arrival and settings.frontier is None and unbounded and seeds.indices.size:
        found = _search(seeds, step)
        if found is not None:
            return found
    frontier = seeds.indices if settings.frontier is None else settings.frontier
    order, view = _order(step.add, settings), step.view
    is_wide = view.nnz >= max(_WIDE_FROM_DEGREE * view.shape[0], tuning.bounded_edges_from)
    if (drops := is_wide and not unbounded) and order is not None:
        order = order._replace(lightest=settings.lightest)
    limit = step.view.shape[0] + SPARE_ROUNDS
    # Buckets can take exponentially many rounds where edges improve values; plain rounds cannot.
    for attempt in (order, None) if order else (None,):
        state = vectors.writable(backend, x, step.add.start)
        product = (_bounded(step, state, settings) if drops else step).product(by_target=False)
        loop = backend.relax(product, state, frontier, attempt)
        if backend.xp is not np:
            start = partial(vectors.writable, backend, x, step.add.start)
            on_host = partial(relax_on_host, product, start, frontier, attempt, limit)
            loop = Handover(loop, product, on_host)
        progress = _run(loop, limit, settings.has_cycle)
        # Where no edge improves a value, each round settles a slot, but perhaps in only one lane.
        for last in range(2 * limit, step.lanes * limit + 1, limit) if attempt else ():
            if progress.done or progress.gaining:
                break
            progress = _run(loop, last, None)
        if progress.done:
            return Outcome(loop.state, progress.gaining, progress.rounds + progress.more_rounds)
    raise _endless(step)


def _bounded(step: EdgeStep, state: Bitmap, settings: Settings) -> EdgeStep:
    """Without the edges that lead beyond the bounds, which in a wide graph are most of them."""
    bounds = state.values, settings.goal, float(settings.horizon)
    within = Closure(_if_within, (step.operator, *bounds))
    return EdgeStep(step.view, step.add.dtype, within, step.add, step.lanes)


def _if_within(x: Any, edge: Edge, extend: Function, values: Any, goal: Any, horizon: Any) -> Any:
    """The goal's value only falls, so a stale one merely lets more through."""
    value = extend(x, edge)
    beyond_goal = (goal >= 0) & (value > values[np.maximum(goal, 0)])
    return None if beyond_goal | (value.astype(FLOAT64) > horizon) else value


def _endless(step: EdgeStep) -> Divergence:
    rounds = step.view.shape[0]
    return Divergence(f"values still change after {rounds} rounds: a cycle improves them")


def _across_blocks(
    x: Storage, step: EdgeStep, settings: Settings, spread: DistributedStorage
) -> Outcome:
    backend, frontier = step.view.backend, settings.frontier
    if frontier is None:
        frontier = vectors.as_sparse(backend, x).indices
    order, limit = _order(step.add, settings), step.view.shape[0] + SPARE_ROUNDS
    for plain in (False, True):
        state = vectors.writable(backend, x, step.add.start)
        with spread.relax(step, state, frontier, order, plain=plain) as loop:
            progress = _run(loop, limit, settings.has_cycle, _FIRST_CHECK_ACROSS_BLOCKS)
        if progress.done:
            return Outcome(state, progress.gaining, progress.rounds)
    raise _endless(step)


def _repays_an_order(step: EdgeStep) -> bool:
    """A GPU searches its own memory so fast that moving the levels back would cost the gain."""
    view, order = step.view, step.view.entries.pattern.order
    return order is not None and not (order.hubs_first and view.backend.keeps_hubs and view.is_iso)


def _in_order(x: Storage, inner: Reordered, settings: Settings) -> Outcome:
    backend, (frontier, _, _, goal, has_cycle, _) = inner.step.view.backend, settings
    if goal >= 0:
        place = inner.places_of(backend.take_in(np.array([goal], np.int32)))
        goal = int(transfer.element(backend, place, 0))
    settings = settings._replace(
        frontier=None if frontier is None else inner.places_of(frontier),
        goal=goal,
        has_cycle=has_cycle and (lambda state: has_cycle(inner.outward(state))),
    )
    outcome = iterate(inner.inward(x), inner.step, settings)
    return outcome._replace(state=inner.outward(outcome.state))


def _run(
    loop: Loop,
    limit: int,
    has_cycle: Callable[[Bitmap], bool] | None,
    first_check: int = FIRST_CHECK,
) -> Progress:
    check_at = first_check if has_cycle else limit
    while True:
        progress = loop.advance(min(check_at, limit))
        if progress.done or progress.rounds >= limit:
            return progress
        if has_cycle and progress.rounds >= check_at:
            if progress.gaining and has_cycle(loop.state):
                raise Divergence("a cycle improves the values without end")
            check_at *= 2


def _order(add: Combiner, settings: Settings) -> Order | None:
    if not tuning.buckets or add.kind == "any":
        return None
    priority = settings.priority or {"min": operator.pos, "max": _descending}.get(add.kind or "")
    if priority is None:
        return None
    return Order(trace(_as_float, (add.dtype,), priority), settings.horizon, settings.goal)


def _descending(value: Any) -> Any:
    return -value.astype(FLOAT64)


def _as_float(value: Any, priority: Function) -> Any:
    return np.float64(0) + priority(value)


def _search(seeds: Sparse, step: EdgeStep) -> Outcome | None:
    """The fixpoint by levels, or None unless the first value to arrive is final and levels pay.

    It is where all seeds are equal, every edge changes a value in the same way, and that change
    is no improvement: each level is then no better than the one before.
    """
    view, backend, edge = step.view, step.view.backend, step.edge
    if is_iso(view.entries.values) and WEIGHT in edge.program.used_inputs:
        operands = (*edge.operands, *columns(view.entries.values))
        edge = Traced(_weight_as_operand(edge.program), operands)
    level_program = _level_program(edge.program)
    value = None if level_program is None else _common_value(backend, seeds)
    if level_program is None or value is None:
        return None
    next_level = Traced(level_program, edge.operands)
    if not _never_improves(step.add, next_level, value):
        return None
    can_pull = step.lanes == 1 and not edge.program.guarded and tuning.direction != "push"
    back = view.T
    pulls = can_pull and (back.rows_are_due() or tuning.direction == "pull")
    reverse = back.row_pattern() if pulls else None
    log.debug("the first value to arrive is final; pull is %savailable", "" if pulls else "not ")
    product = step.product(by_target=False)
    seeds = Sparse(seeds.size, seeds.indices, value, seeds.ordered)
    loop = backend.search(product, reverse, seeds, next_level)
    if backend.xp is not np:
        loop = Handover(loop, product, partial(search_on_host, product, seeds, next_level))
    progress = None
    if tuning.buckets and backend.relaxes_deep_graphs(product):
        progress = _run(loop, tuning.deep_from_levels, None)
        if not (progress.done or progress.wanted_pull):
            return None
    if progress is None or not progress.done:
        progress = _run(loop, seeds.size + 1, None)
    if progress.wanted_pull and can_pull and not pulls:
        back.miss_rows()
    return Outcome(loop.state, False, progress.rounds, progress.opening)


@cache
def _weight_as_operand(edge: Program) -> Program:
    """The weight's fields follow the other operands."""
    made: dict[Node, Node] = {}
    for each in edge.nodes:
        if each.op == "input" and each.detail[0] == WEIGHT:
            made[each] = node("scalar", each.dtype, detail=len(edge.operands) + each.detail[1])
        else:
            made[each] = node(
                each.op, each.dtype, *map(made.__getitem__, each.args), detail=each.detail
            )
    operands = (*edge.operands, *[(kind, False) for kind in field_types(edge.inputs[WEIGHT])])
    outputs = tuple(made[each] for each in edge.outputs)
    return program(edge.inputs, operands, edge.dtype, outputs, made[edge.guard])


@cache
def _level_program(edge: Program) -> Program | None:
    """The edge's value as a function of `x` alone, if it is one and the guard ignores `x`."""
    nodes = in_order(edge.outputs)
    gathers = any(each.op in ("load", "search") for each in nodes)
    if gathers or inputs_of(nodes) - {X} or X in inputs_of(in_order([edge.guard])):
        return None
    return program(edge.inputs[:1], edge.operands, edge.dtype, edge.outputs, TRUE)


def _common_value(backend: Any, seeds: Sparse) -> Values | None:
    if is_iso(seeds.values):
        return seeds.values
    if backend.reduce(max, seeds.indices.size, lambda k, of: ~same(of[k], of[0]), seeds.values):
        return None
    return constant(transfer.element(backend, seeds.values, 0), seeds.values.dtype)


def _never_improves(add: Combiner, next_level: Traced, value: Values) -> bool:
    fields = columns(value)
    key = (identity_of(add.traced), identity_of(next_level), *[each.tobytes() for each in fields])
    verdict = _first_is_final.get(key)
    if verdict is None:
        best = evaluate(add.traced, value, evaluate(next_level, value)[0])[0]
        verdict = _first_is_final.keep(key, columns(best) == fields)
    return verdict
