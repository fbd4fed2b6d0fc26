"""The one way into a fixpoint over a semiring. It chooses the precision and the guards."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from gblas.backends.base import Backend, Function
from gblas.backends.layouts import Array, Bitmap, Storage
from gblas.engine.edge_step import EdgeStep
from gblas.ops.matrix import Matrix
from gblas.ops.summaries import value_range
from gblas.ops.vector import Vector
from gblas.paths.iteration import Outcome, Settings
from gblas.paths.lengths import Lengths, Sums, range_of_seeds
from gblas.paths.overflow import (
    guard_for,
    has_saturated,
    has_stuck_at_infinity,
    overflow_error,
    saturating,
)
from gblas.paths.parents import greatest_magnitude, parents, path_to, supporting, with_ancestors
from gblas.paths.path_problem import PathProblem, Typing, typed
from gblas.paths.precision import grid_of
from gblas.paths.zeros import Zero
from gblas.semirings import Monoid, Semiring, min_plus
from gblas.semirings._tracer.dtypes import FLOAT32, Values, is_iso
from gblas.semirings._tracer.symbols import convert
from gblas.storage import vectors
from gblas.storage.transfer import element

# Values this many times an edge's gain keep too few of its bits to show an improving cycle.
_FAR = 2.0**40


class Bounds(NamedTuple):
    """For a `min` monoid: keep only values up to `limit`, and up to the value at `goal`."""

    limit: Any = None
    goal: int | None = None
    values_only_rise: bool = False  # along any edge; the search can then stop at the bounds

    def settings(self, frontier: Array | None, priority: Function | None = None) -> Settings:
        if not self.values_only_rise:
            return Settings(frontier, priority)
        horizon = np.inf if self.limit is None else float(self.limit)
        return Settings(frontier, priority, horizon, -1 if self.goal is None else self.goal)


@dataclass(slots=True, eq=False)
class Solution:
    _problem: PathProblem
    _outcome: Outcome  # beyond the bounds, its state is perhaps unfinished
    _kept: Bitmap  # the part of that state within the bounds
    _bounds: Bounds
    _at_goal: Any  # None unless the goal is kept
    cells: Bitmap  # what is kept, in the result's type, and without the semiring's zeros

    @property
    def backend(self) -> Backend:
        return self._problem.step.view.stored.backend

    @property
    def sources(self) -> np.ndarray:
        backend = self.backend
        return backend.to_host(vectors.as_sparse(backend, self._problem.seeds).indices)

    @property
    def values(self) -> Vector:
        return Vector._of(self.backend, self.cells)

    @property
    def explored(self) -> Bitmap:
        """All that bears on the result. Where edges lower values, paths may leave the bounds."""
        return self._kept if self._bounds.values_only_rise else self._outcome.state

    def reaches(self, vertex: int) -> bool:
        if vertex == self._bounds.goal and self.cells.present is self._kept.present:
            return self._at_goal is not None
        return bool(element(self.backend, self.cells.present, vertex))

    def in_range(self) -> Solution:
        """Itself, unless a float became infinite on a path whose whole length may be finite."""
        step, sums = self._problem.step, self._problem.sums
        if not sums or sums.least >= 0 or sums.dtype.kind != "f" or sums.fit(step.view.shape[0]):
            return self
        if has_stuck_at_infinity(step, self.explored):
            raise OverflowError(f"a distance does not fit in {sums.dtype}: scale the weights down")
        return self

    def parents(self, *, acyclic: bool) -> Vector:
        """See `gblas.paths.parents.parents`."""
        found = parents(*self._for_parents(), acyclic=acyclic)
        return Vector._of(self.backend, found)

    def path_to(self, vertex: int, most_hops: int) -> np.ndarray | None:
        """See `gblas.paths.parents.path_to`."""
        return path_to(*self._for_parents(), vertex, most_hops)

    def _for_parents(self) -> tuple[EdgeStep, Monoid, Storage, Outcome, Any]:
        problem, seeds = self._problem, self._problem.seeds
        floor = seeds.values if self._bounds.values_only_rise and is_iso(seeds.values) else None
        return problem.step, problem.semiring.add, seeds, self._outcome, floor

    def supports(self, sources: np.ndarray, targets: np.ndarray, weights: Values) -> np.ndarray:
        """Whether each of these edges gives its target that vertex's value."""
        step, add = self._problem.step, self._problem.semiring.add
        backend = step.view.backend
        ends = map(backend.take_in, (sources, targets))
        return backend.to_host(supporting(step, add, self._outcome.state, weights, *ends))

    def within_bounds(self, values: Vector) -> Vector:
        return Vector._of(self.backend, self.cells._replace(values=values._storage.values))

    def as_tree(self, parents: Vector) -> Vector:
        """Where edges lower values, the path to a vertex within the bounds may leave them."""
        if self.explored is self._kept:
            return self.within_bounds(parents)
        return with_ancestors(parents, self.cells.present)


def solve(
    seeds: Vector,
    weights: Matrix | Lengths,
    semiring: Semiring = min_plus,
    *,
    limit: float | None = None,
    target: int | None = None,
    lanes: int = 1,
    frontier: Array | None = None,
    priority: Function | None = None,
    cycles_fail: bool = False,
    mul: Function | None = None,
) -> Solution:
    """`x ⊕= x ⊕.⊗ weights` from the seeds. An integer that leaves its type raises.

    Parameters
    ----------
    limit, target
        For a `min` monoid: keep only the values up to this one, and up to that vertex's.
    lanes
        The seeds and the result hold this many separate problems.
    frontier, priority
        See `Settings`.
    cycles_fail
        An improving cycle is an error even if its values level off.
    mul
        Runs in place of the semiring's own, over floats.
    """
    A = weights.matrix if isinstance(weights, Lengths) else weights
    typing = PathProblem.checked(seeds, A, semiring, lanes)
    backend, result, x = A._backend, typing.add.dtype, seeds._share()
    chooses_sums = typing.adds_lengths and typing.add.kind in ("min", "max")
    sums, fits = None, False
    if chooses_sums and (weights is not A or result.kind in "iu"):
        least, greatest = weights[1:] if isinstance(weights, Lengths) else value_range(A)[:2]
        sums = Sums(result, typing.add.kind == "min", range_of_seeds(backend, x), least, greatest)
        if not (fits := sums.fit(A.shape[0])):
            cycles_fail = True  # at the end of the type's range, a cycle would stop unnoticed
            sums = None if weights is A else sums
    guard = None if fits or result.kind == "f" else guard_for(semiring.mul, typing.working, A.dtype)
    extend = saturating(guard) if guard else mul or semiring.mul
    rises = sums is not None and sums.keeps_least and sums.least >= 0

    def settled(typing: Typing) -> tuple[PathProblem, Outcome, Bounds]:
        problem = PathProblem.of(x, A._view, semiring, typing, extend, lanes)
        problem.result, problem.sums, problem.guard = result, sums, guard
        last = None if limit is None else _in_type(limit, result, typing.add.dtype)
        bounds = Bounds(last, target, rises)
        settings = bounds.settings(frontier, priority)
        if sums and rises and mul is None and (last is not None or target is not None):
            settings = settings._replace(lightest=A.dtype.type(sums.least))
        return problem, problem.settle(settings, cycles_fail=cycles_fail), bounds

    if typing.working != result:
        if result == FLOAT32 and chooses_sums and (grid := grid_of(A)) and grid.holds(backend, x):
            problem, outcome, bounds = settled(typing)
            at_goal = value_at_goal(problem, outcome, bounds)
            if rises and at_goal is not None:  # nothing greater bears on the result
                problem.unit = grid.proves_up_to(float(at_goal))
            else:
                problem.unit = grid.proves(backend, outcome.state)
            if problem.unit:
                return within(problem, outcome, bounds, at_goal)
            del outcome
        typing = typed(semiring, typing.working, A.dtype)
    problem, outcome, bounds = settled(typing)
    if not rises and may_hide_a_cycle(problem, A, outcome.state):
        reached = backend.map(outcome.state.size, _is_finite, outcome.state)
        from_zero = Bitmap(reached.size, problem.step.add.dtype.type(0), reached)
        replace(problem, seeds=from_zero).settle(Settings(), cycles_fail=cycles_fail)
    solution = within(problem, outcome, bounds, value_at_goal(problem, outcome, bounds))
    if guard and has_saturated(problem.step, solution.explored, guard, typing.zero):
        raise overflow_error(guard)
    return solution


def may_hide_a_cycle(problem: PathProblem, A: Matrix, state: Bitmap) -> bool:
    """Whether some sums are so far from zero that an improving cycle there could be rounded off."""
    add = problem.step.add
    if not (problem.typing.adds_lengths and add.dtype.kind == "f" and add.kind in ("min", "max")):
        return False
    least, greatest, _ = value_range(A)
    gain = -least if add.kind == "min" else greatest
    return gain > 0 and greatest_magnitude(A._backend, state) > _FAR * gain


def _is_finite(k: Any, state: Bitmap) -> Any:
    return state.present[k] & np.isfinite(state.values[k])


def value_at_goal(problem: PathProblem, outcome: Outcome, bounds: Bounds) -> Any:
    """None unless there is a goal, and it was reached within the limit."""
    if bounds.goal is None:
        return None
    value = vectors.entry(problem.step.view.backend, outcome.state, bounds.goal)
    return None if value is None or (bounds.limit is not None and value > bounds.limit) else value


def within(problem: PathProblem, outcome: Outcome, bounds: Bounds, at_goal: Any) -> Solution:
    backend, kept = problem.step.view.backend, outcome.state
    if (bound := bounds.limit if at_goal is None else at_goal) is not None:
        kept = kept._replace(present=backend.map(kept.size, vectors.is_at_most, kept, bound))
    cells = kept
    if problem.result != problem.step.add.dtype:
        cells = kept._replace(values=backend.map(kept.size, _rounded, kept, problem.result))
    if problem.typing.zero is not None and problem.unit is None:  # exact sums are finite
        cells = cells._replace(present=backend.map(kept.size, _is_path, cells, problem.typing.zero))
    return Solution(problem, outcome, kept, bounds, at_goal, cells)


def _rounded(k: Any, state: Bitmap, dtype: np.dtype) -> Any:
    return convert(state.values[k], dtype)


def _is_path(k: Any, cells: Bitmap, zero: Zero) -> Any:
    return cells.present[k] & ~zero.matches(cells.values[k])


def _in_type(limit: Any, dtype: np.dtype, working: np.dtype) -> np.generic:
    """The greatest `working` value that is within `limit` once it is rounded to `dtype`.

    That is as NumPy compares an array with a Python number, but exact for any integer.
    """
    if dtype.kind == "f":
        with np.errstate(over="ignore"):
            last = dtype.type(limit)
            if working == dtype:
                return last
            tie = (working.type(last) + np.nextafter(last, np.inf)) / 2
            return tie if dtype.type(tie) <= last else np.nextafter(tie, -np.inf)
    whole = math.floor(min(max(limit, np.iinfo(np.int64).min), np.iinfo(dtype).max))
    return np.int64(whole) if whole < 0 else dtype.type(whole)
