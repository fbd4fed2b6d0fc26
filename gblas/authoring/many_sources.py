"""Searches from many sources, in batches that suit the device's memory and the placement."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import cached_property, partial
from typing import Any

import numpy as np

from gblas.authoring.inputs import GraphInput, checked_input
from gblas.authoring.parts import ComponentGroup, parts_of
from gblas.authoring.path_counts import PathCounts, count_paths
from gblas.backends.layouts import Array, Bitmap
from gblas.engine.edge_step import Edge
from gblas.engine.progress import in_batches
from gblas.graph.adapter import Weight
from gblas.ops.matrix import Matrix
from gblas.ops.structure import dense
from gblas.ops.summaries import all_whole, greatest_finite
from gblas.ops.vector import Vector
from gblas.paths import lanes
from gblas.paths.lengths import Lengths
from gblas.primitives import Primitives
from gblas.primitives.dag import Dag
from gblas.primitives.work_sharing import is_whole, sum_by_sources
from gblas.semirings._tracer.dtypes import FLOAT32, FLOAT64, INT32
from gblas.semirings._tracer.symbols import where
from gblas.semirings._tracer.tracing import Closure

# Enough sources at a time that a round fills a GPU, and that neighbouring lanes share sectors.
_MOST_SLOTS, _MOST_LANES = 1 << 28, 1024
# Sums are in float64. Float32 weights were rounded by up to half an epsilon on each of two paths;
# with float64 weights, the rounding of thousands of sums counts for more.
_TIE_RTOL = {FLOAT32: float(np.finfo(FLOAT32).eps), FLOAT64: 1e-12}


def batches(like: Matrix | Vector, total: int, size: int, unit: str) -> Iterator[range]:
    """Ranges of at most `size` that cover `range(total)`, for work on the device of `like`.

    A long job shows a progress bar that counts in `unit`. Ctrl-C stops it between two batches.
    """
    if size < 1:
        raise ValueError(f"size must be at least 1, not {size}")
    return in_batches(like._backend, total, size, unit)


class Searches:
    """Shortest paths from each of the positions in `sources`. Iterating gives each `Batch`.

    Distances are int32 for `weight=None`, and otherwise have 64 bits. Lengths must not be negative,
    and `purpose` names the algorithm in that error. `tie_rtol` is as for `betweenness`.

    Attributes
    ----------
    lengths
        The matrix that is searched.

    Examples
    --------
    >>> import gblas as gb
    >>> from gblas.authoring import GraphInput, Searches
    >>> g = GraphInput(gb.Matrix([[0, 2, 0], [0, 0, 3], [0, 0, 0]]))
    >>> [farness] = Searches(g, g.sources(), True, "farness").totals(lambda distance: distance)
    >>> farness.to_numpy().tolist()
    [0.0, 2.0, 8.0]
    """

    # Set where these are the searches in some components of a larger graph.
    _part: ComponentGroup | None = None
    _whole: Searches | None = None

    def __init__(
        self,
        graph: GraphInput,
        sources: np.ndarray,
        weight: Weight,
        purpose: str,
        *,
        tie_rtol: float | None = None,
    ) -> None:
        if tie_rtol is not None and not 0 <= tie_rtol < 1:
            raise ValueError(f"tie_rtol must be at least 0 and below 1, not {tie_rtol}")
        self.lengths: Matrix = checked_input(graph).matrix(weight)
        self._sources, self._given_rtol = sources, tie_rtol
        self._zero: np.generic = np.int32(0)
        if weight is not None and weight is not False:
            least, greatest = graph.weight_range(self.lengths)
            if least < 0:
                raise ValueError(
                    f"{purpose} needs weights that are not negative, but one is {least}"
                )
            self._zero = Lengths(self.lengths, least, greatest).wide_zero()

    def __iter__(self) -> Iterator[Batch]:
        count = self._sources.shape[-1]
        at_a_time = lanes.lane_count(self.lengths, min(count, _MOST_LANES), _MOST_SLOTS)
        for part in batches(self.lengths, count, at_a_time, "sources"):
            yield Batch(self, self._sources[..., part.start : part.stop])

    def totals(self, *functions: Callable[[Any], Any]) -> list[Vector]:
        """For each function, each vertex's float64 sum of `function(distance)` over the sources.

        Only sources that reach it count. Use `np.where` in a function, and no `if`.
        """
        terms = [partial(_distance_term, function) for function in functions]
        backend, size = self.lengths._backend, self.lengths.shape[0]
        return [Vector._of(backend, Bitmap(size, each)) for each in self._sums(terms, False)]

    def sum(self, terms: Callable[[Batch], Closure], *, edges: bool = False) -> Array:
        """For each vertex k, the float64 sum of `terms(batch)(k, lane)` over all sources.

        With `edges`, k is the position of an entry of `lengths`. The term must use no `if`, and
        must be 0 where the lane's search does not reach. A batch may hold only some components,
        so k counts in `batch.lengths`. The devices of a distributed graph share the sources out.
        """
        if is_whole(self.lengths):
            return self._sums([terms], edges)[0]
        given = self._zero, self._given_rtol, edges, terms
        return sum_by_sources(_summed, self.lengths, self._sources, *given)

    def _sums(self, terms: Sequence[Callable[[Batch], Closure]], edges: bool) -> list[Array]:
        backend = self.lengths._backend
        size = self.lengths.nnz if edges else self.lengths.shape[0]
        sums = [backend.zeros(size, FLOAT64) for _ in terms]
        if self._part is None and (parts := parts_of(self.lengths, self._sources)) is not None:
            for part in parts:
                for total, found in zip(sums, self._within(part)._sums(terms, edges), strict=True):
                    places = part.positions if edges else part.vertices
                    backend.scatter([total], places.size, _placed, places, found)
            return sums
        for batch in self:
            for at, term in enumerate(terms):
                sums[at] = lanes.add_over_lanes(backend, sums[at], batch.lanes, term(batch))
        return sums

    def _within(self, part: ComponentGroup) -> Searches:
        searches = copy(self)
        searches.lengths, searches._sources, searches._part = part.lengths, part.sources, part
        searches._whole = self
        return searches

    @cached_property
    def _tie_rtol(self) -> float:
        if self._given_rtol is not None:
            return self._given_rtol
        if self._whole is not None:
            return self._whole._tie_rtol
        lengths = self.lengths
        if lengths.dtype.kind != "f":
            return 0
        largest_exact = 2 / np.finfo(lengths.dtype).eps.item()
        exact = all_whole(lengths) and greatest_finite(lengths) <= largest_exact
        return 0 if exact else _TIE_RTOL[lengths.dtype]


def _placed(k: Any, places: Any, values: Any) -> Any:
    return places[k], values[k]


def _distance_term(function: Callable[[Any], Any], batch: Batch) -> Closure:
    return Closure(_of_distance, (function, batch._cells, batch.lanes))


def _of_distance(vertex: Any, lane: Any, function: Any, cells: Bitmap, count: Any) -> Any:
    slot = vertex * count + lane
    return where(cells.present[slot], function(cells.values[slot]), 0)


def _summed(
    lengths: Matrix,
    sources: np.ndarray,
    zero: np.generic,
    tie_rtol: float | None,
    edges: bool,
    terms: Callable[[Batch], Closure],
) -> Array:
    searches = Searches.__new__(Searches)
    searches.lengths, searches._sources, searches._zero = lengths, sources, zero
    searches._given_rtol = tie_rtol
    return searches._sums([terms], edges)[0]


class Batch:
    """Some of the `Searches`, with a lane for each source.

    Attributes
    ----------
    lengths, sources
        The matrix that was searched, and the positions that it was searched from. In
        `Searches.sum`, separate components may share the lanes. `sources` then has a row for each
        component, with -1 in the lanes that it does not use.
    lanes
        How many there are.
    """

    def __init__(self, searches: Searches, sources: np.ndarray) -> None:
        self.lengths: Matrix = searches.lengths
        self.sources: np.ndarray = sources
        self.lanes: int = sources.shape[-1]
        self._searches = searches
        self._cells = lanes.distances_from_each(self.lengths, sources, searches._zero)

    @property
    def distances(self) -> Matrix:
        """Dense, with a row for each vertex, a column for each source, and gaps for no path."""
        return dense(self.lengths, (self.lengths.shape[0], self.lanes), *self._cells[1:])

    @property
    def is_source(self) -> Closure:
        """An operand that says, of a vertex and a lane, whether a search starts there."""
        part, sources = self._searches._part, self.sources.astype(INT32).ravel()
        rows = np.int32(0) if part is None else part.components
        return Closure(_is_source, (self.lengths._backend.take_in(sources), rows, self.lanes))

    def seeds(self, value: np.generic) -> Vector:
        """A vector with lanes, which has `value` at each lane's source."""
        return lanes.one_seed_a_lane(self.lengths, self.sources, value)

    def dag(self) -> Dag:
        """In each lane, the edges on shortest paths."""
        given = Primitives.unchecked(self.lengths), self.lengths._view, self.lanes
        if self._searches._zero.dtype == INT32:
            return Dag(*given, self._cells)
        tight = Closure(_is_tight, (self._cells, float(self._searches._tie_rtol) or None))
        if (dag := Dag._of_edges(*given, self._cells.present, tight)) is None:
            raise ValueError(
                "shortest paths cannot be counted: they run round a cycle whose length is zero, "
                "or too small to change a distance"
            )
        return dag

    def count_paths(self, dag: Dag) -> PathCounts:
        """The paths along `dag` from each lane's source to each slot, ``vertex * lanes + lane``."""
        return count_paths(Primitives.unchecked(self.lengths), dag, self.seeds)


def _is_source(vertex: Any, lane: Any, sources: Any, rows: Any, lanes: Any) -> Any:
    return sources[rows[vertex] * lanes + lane] == vertex


def _is_tight(edge: Edge, distances: Any, tie_rtol: Any) -> Any:
    before, after = distances.values[edge.source_slot], distances.values[edge.target_slot]
    tight = before + edge.weight == after
    if tie_rtol is not None:
        leads_on = (before < after) | (edge.weight == 0)  # so that near ties close no circle
        tight |= leads_on & (before + edge.weight - after <= tie_rtol * after)
    reached = distances.present[edge.source_slot] & distances.present[edge.target_slot]
    return tight & reached & (edge.source != edge.target)
