"""Bringing a `Solution` up to date with a matrix that differs in a few known entries.

The cost follows the region whose values change. Where that turns out to be wide, a warm fixpoint
takes over, or the repair is abandoned for the caller to solve afresh. `repair_steps` has the idea.

The routine may spend about a quarter of what a new search costs. Beside the region, it copies the
values and makes two passes over the vertices. A directed graph needs its transpose, which the first
repair builds and later batches patch.

Its own check is proof enough where `add` is `min` or `max` and no edge makes a value better. With
negative weights, longest paths or another `add`, a breadth-first search then traces every value
back to a source, which reads all edges. If one cannot be traced, the repair is abandoned.
"""

from __future__ import annotations

import operator
from functools import reduce
from typing import Any

import numpy as np

from gblas.backends.base import Backend, Function, log
from gblas.backends.layouts import LARGEST_DIMENSION, Array, Bitmap, offset_type
from gblas.backends.tuning import tuning
from gblas.engine import routine
from gblas.engine.edge_step import EdgeStep
from gblas.ops.matrix import Matrix
from gblas.ops.summaries import value_range
from gblas.paths import parents
from gblas.paths.incremental_steps import (
    GAINING,
    GROUP,
    PAUSED,
    UNFIT,
    WEAKENED,
    Algebra,
    RepairState,
    Side,
    Work,
    routine_for,
)
from gblas.paths.iteration import SPARE_ROUNDS, Outcome
from gblas.paths.overflow import has_saturated
from gblas.paths.path_problem import PathProblem
from gblas.paths.precision import EXACT_UNITS, Grid, grid_of, is_on_grid
from gblas.paths.solution import Bounds, Solution, may_hide_a_cycle, value_at_goal, within
from gblas.semirings._tracer.dtypes import BOOL, columns, from_columns, is_iso
from gblas.semirings._tracer.symbols import parts_of
from gblas.semirings._tracer.tracing import Closure
from gblas.storage import vectors
from gblas.storage.entries import Entries

# Costs are in entries read, as a routine's are.
_CPU_ROUND_COST = 8
# A repair's calls take about as long as this many entries on the CPU, or rounds on a GPU.
_FIXED_ENTRIES, _FIXED_ROUNDS = 1 << 15, 128
_COST_OF_ARC = 64  # its searches, and the rows that it may wake
_SHARE_SEARCHED = 1 / 32  # what an entry costs a search by levels, which mostly skips them
# Of what solving afresh costs, what the routine may spend before it gives up or hands over.
_BUDGET_SHARE = 1 / 4


def repair(
    solution: Solution, A: Matrix, arcs: np.ndarray, *, parallel: bool = False
) -> Solution | None:
    """The solution for `A`, or None if it is to be found afresh, as it also is to report an error.

    `A` may have more vertices than before, and otherwise differs only at the `key_of` each of
    `arcs`. `parallel` says that it may hold several entries at one position.
    """
    budget = _budget(solution, A, arcs.size)
    if budget is None or (problem := solution._problem.on(A._view)) is None:
        return None
    backend, step, add = A._backend, problem.step, problem.semiring.add
    if (admits := _weight_test(problem, A, parallel)) is None:
        return None
    work = _work(solution, problem, A, arcs, admits, budget)
    rounds = routine.run(
        backend, routine_for(add, step.add.dtype), *_rows(step, work), RepairState(), work
    )
    report = backend.to_host(work.report)
    if report[UNFIT]:
        return None
    state, gaining = work.gathered, solution._outcome.gaining or bool(report[GAINING])
    if report[PAUSED]:
        frontier = backend.compact(state.size, vectors.has_changed, work.offered, state)
        settings = _known_part(solution).settings(frontier)
        try:
            warm = problem.settle(settings, cycles_fail=False, x=state)
        except ValueError:  # a cycle that improves values
            return None
        state, gaining = warm.state, gaining or warm.gaining
        if problem.unit is not None and not Grid(problem.unit).proves(backend, state):
            return None
    rises = solution._bounds.values_only_rise or problem.unit is not None
    if not rises and may_hide_a_cycle(problem, A, state):
        return None
    # The routine drops all that it must if `add` chooses one value and no edge makes a value
    # better. Otherwise, every value has to be traced back to a seed.
    chooses = step.add.kind in ("min", "max") or (step.add.dtype == BOOL and step.add.kind != "any")
    in_doubt = gaining if chooses else report[WEAKENED]
    if in_doubt and not parents.is_founded(step, add, problem.seeds, state, None):
        return None
    found = problem, Outcome(state, gaining, solution._outcome.rounds), solution._bounds
    repaired = within(*found, value_at_goal(*found))
    if _has_lost_goal(solution, repaired):
        return None
    if problem.guard and has_saturated(step, repaired.explored, problem.guard, problem.typing.zero):
        return None
    log.debug("repaired in %d rounds%s", rounds, " and a warm fixpoint" if report[PAUSED] else "")
    return repaired


def _weight_test(problem: PathProblem, A: Matrix, parallel: bool) -> Function | None:
    """What a changed weight must pass, for the old choice of types and guards to hold."""
    sums, unit = problem.sums, problem.unit
    leeway = sums.leeway(A.shape[0]) if sums else (-np.inf, np.inf)
    if leeway is None:
        return None
    if parallel:  # the routine tests only one of them
        least, greatest, has_nan = value_range(A)
        if has_nan or least < leeway[0] or greatest > leeway[1]:
            return None
        if unit is not None and not ((grid := grid_of(A)) and grid.unit >= unit):
            return None
    admits: Function = Closure(_is_between, leeway) if sums else _is_not_nan
    return admits if unit is None else Closure(_stays_exact, (admits, unit))


def _is_between(weight: Any, least: Any, greatest: Any) -> Any:
    return (least <= weight) & ((weight <= greatest) | np.isinf(weight))


def _stays_exact(weight: Any, admits: Function, unit: Any) -> Any:
    return admits(weight) & is_on_grid(weight, unit)


def _is_not_nan(weight: Any) -> Any:
    return reduce(operator.and_, [field == field for field in parts_of(weight)])


def _known_part(solution: Solution) -> Bounds:
    """Where a solution that stopped at its bounds is complete."""
    bounds, at_goal = solution._bounds, solution._at_goal
    if not bounds.values_only_rise:
        return Bounds()
    return bounds if at_goal is None else bounds._replace(limit=at_goal)


def _has_lost_goal(old: Solution, new: Solution) -> bool:
    """Whether it now lies beyond the part that was known."""
    if old._at_goal is None or not old._bounds.values_only_rise:
        return False
    return new._at_goal is None or new._at_goal > old._at_goal


def _budget(solution: Solution, A: Matrix, arcs: int) -> int | None:
    """What the routine may spend beside its passes over all rows. None if it would not pay."""
    view = A._view
    size, nnz = view.shape[0], view.nnz
    round_cost = _CPU_ROUND_COST if view.backend.xp is np else tuning.idle_round_edges
    if not (nnz and solution._problem.step.view.nnz) or max(2 * size, arcs) > LARGEST_DIMENSION:
        return None
    if tuning.repair_by is not None:
        ample = 4 * (size + SPARE_ROUNDS) * (nnz + size + round_cost)
        return None if tuning.repair_by == "solving" else min(ample, 2**62)
    share = _SHARE_SEARCHED if is_iso(view.entries.values) else 1
    afresh = share * nnz + size / 4 + solution._outcome.rounds * round_cost
    least = _FIXED_ENTRIES + _FIXED_ROUNDS * round_cost + _COST_OF_ARC * arcs
    return int(least + _BUDGET_SHARE * afresh) if 2 * least < afresh else None


def _work(
    solution: Solution,
    problem: PathProblem,
    A: Matrix,
    arcs: np.ndarray,
    admits: Function,
    budget: int,
) -> Work:
    backend, size, step = A._backend, A.shape[0], problem.step
    old = solution.explored
    offered, gathered = _two_copies(backend, old, size)
    out, into = A._view.rows(), step.view.T.rows()
    shares_rows = into.pattern is out.pattern and arcs.size <= size
    horizon = _known_part(solution).limit
    if horizon is None and step.add.kind == "min":
        horizon = step.add.identity  # so that one kernel serves with a bound and without
    ceiling = None if problem.unit is None else problem.unit * EXACT_UNITS
    seeds = vectors.as_ordered(backend, problem.seeds)
    return Work(
        Algebra(step.operator, problem.semiring.add, horizon, ceiling),
        admits,
        backend.take_in(arcs, copy=False),
        arcs.size,
        backend.empty(arcs.size, BOOL),
        old,
        _side(solution._problem.step.view.rows()),
        _side(out),
        into.pattern.columns,
        into.values,
        *((0, 0) if shares_rows else (size, out.nnz)),
        seeds.indices,
        seeds.indices.size,
        seeds.values,
        offered,
        gathered,
        backend.zeros(4, BOOL),
        budget + arcs.size,
        0 if tuning.repair_by == "fixpoint" else budget + 3 * arcs.size + size // GROUP,
    )


def _side(entries: Entries) -> Side:
    pattern = entries.pattern
    return Side(pattern.shape[0], pattern.nnz, pattern.offsets, pattern.columns, entries.values)


def _two_copies(backend: Backend, state: Bitmap, size: int) -> tuple[Bitmap, Bitmap]:
    arrays = columns(backend.map(size, _twice, state))
    first, second = (
        Bitmap(size, from_columns(state.values.dtype, half[1:]), half[0])
        for half in (arrays[: len(arrays) // 2], arrays[len(arrays) // 2 :])
    )
    return first, second


def _twice(k: Any, state: Bitmap) -> Any:
    known = np.minimum(k, state.size - 1)
    value = state.values[known]
    slot = (state.present[known] & (k == known), *parts_of(value))
    return *slot, *slot


def _rows(step: EdgeStep, work: Work) -> tuple[Array, int]:
    """The offsets of the routine's rows, with one at least for each changed entry."""
    out = step.view.rows().pattern
    if not work.in_row:
        return out.offsets, out.nnz
    rows, entries = max(2 * work.in_row, work.arc_count), 2 * out.nnz
    halves = out.offsets, step.view.T.rows().pattern.offsets, work.in_row, offset_type(entries)
    return out.backend.map(rows + 1, _joined_offset, *halves), entries


def _joined_offset(row: Any, out: Any, into: Any, size: Any, dtype: np.dtype) -> Any:
    return out[np.minimum(row, size)].astype(dtype) + into[np.clip(row - size, 0, size)].astype(
        dtype
    )
