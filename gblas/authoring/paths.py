"""Results of a search from sources: values now, parents and paths on demand."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from gblas.authoring.inputs import GraphInput, Vertices
from gblas.authoring.results import VertexResult
from gblas.authoring.timed import Clock, VertexTimes
from gblas.graph.adapter import GraphView, Moment, Weight
from gblas.graph.edge_lookup import edges_with
from gblas.graph.edges import pair_keys
from gblas.graph.labels import Vertex
from gblas.graph.state import State
from gblas.graph.updates.methods import Changeable
from gblas.graph.updates.refresh import Changes, Refreshable
from gblas.graph.weights import edge_weights
from gblas.ops.vector import Vector
from gblas.paths.incremental import repair
from gblas.paths.parents import roots_of
from gblas.paths.solution import Solution
from gblas.storage.transfer import gather, values_out

# Paths are walked one by one until that has cost as much as finding every parent would.
_HOPS_PER_CALL = 64


class Paths(Refreshable):
    """What a search found. A subclass gives the values a name, by way of `result`."""

    def __init__(
        self,
        vertices: Vertices,
        solution: Solution,
        moment: Moment | None,
        search: Callable[[GraphView, np.ndarray], Paths] | None,
        *,
        merges: bool,
        acyclic: bool,
        clock: Clock | None = None,
    ) -> None:
        """`search(graph, sources)` finds the same paths afresh.

        It `merges` parallel edges to the least. If it is `acyclic`, tight edges form no cycle.
        With a `clock`, its values are times.
        """
        self._vertices, self._labels, self._solution = vertices, vertices._labels, solution
        self._moment, self._search = moment, search
        self._merges, self._acyclic, self._clock = merges, acyclic, clock
        self._hops_left = _HOPS_PER_CALL + solution.cells.size // solution.backend.hop_cost

    def result(self, name: str, *, fill_floats: float | None = None) -> VertexResult:
        """The value of each vertex that was reached. Among floats, others read as `fill_floats`."""
        values = self._solution.values
        if self._clock is not None:
            return VertexTimes(self._vertices, values, name, self._clock)
        fills = fill_floats is not None and values.dtype.kind == "f"
        fill = values.dtype.type(fill_floats) if fills else None
        return VertexResult(self._vertices, values, name, fill=fill)

    def _refreshed(self, changes: Changes) -> Paths:
        graph, weight, arcs = changes
        if arcs is not None:
            merges = self._merges
            weights = graph._weights(weight, min) if merges else graph._unmerged_weights(weight)
            parallel = not merges and graph._edges.has_parallel
            if solution := repair(self._solution, weights, arcs, parallel=parallel):
                given = GraphInput(graph).vertices, solution, graph._moment(weight), self._search
                return type(self)(*given, merges=merges, acyclic=self._acyclic)
        assert self._search is not None
        return self._search(graph, self._labels.at(self._solution.sources))

    @cached_property
    def parents(self) -> VertexResult:
        """The vertex before each one on its path. A source is its own parent.

        Ties go to the first vertex, so parents are the same on every run and device.

        Where that would close a cycle of length zero, they go to a vertex that is fewer edges from
        a source. Finding all parents takes about one more pass over the edges. With negative
        weights, a path may pass beyond a `limit` or `target`, and its vertices have parents too.
        """
        parents = self._solution.as_tree(self._all_parents)
        return VertexResult(self._vertices, parents, "parents", of_vertices=True)

    @cached_property
    def _all_parents(self) -> Vector:
        return self._solution.parents(acyclic=self._acyclic)

    @cached_property
    def _parent_positions(self) -> np.ndarray:
        return self._all_parents.to_numpy(fill=-1)

    @cached_property
    def nearest(self) -> VertexResult:
        """The source that each vertex's path starts from."""
        sources = self._solution.within_bounds(roots_of(self._all_parents))
        return VertexResult(self._vertices, sources, "nearest", of_vertices=True)

    def path(self, vertex: Vertex) -> list[Any]:
        """The vertices from a source to `vertex`. Raises `ValueError` if it was not reached.

        On a large graph without negative weights, a path of `bfs` or `sssp` reads only the edges
        into its own vertices.
        """
        return self._labels.at(self._positions_to(vertex)).tolist()

    def edges(self, vertex: Vertex) -> list[int]:
        """The numbers of the edges along `path(vertex)`. Of equally good ones, it has the first.

        It reads the graph, so after the edges change it needs a `refresh()`.

        Examples
        --------
        >>> import gblas as gb
        >>> G = gb.Graph.from_edges(["a", "a", "b"], ["b", "b", "c"], attributes={"km": [9, 4, 1]})
        >>> gb.algorithms.sssp(G, "a").edges("c")
        [1, 2]
        """
        state, weight = self._unchanged_graph()
        backend, stops = state.edges.backend, self._positions_to(vertex)
        keys = pair_keys(stops[:-1], stops[1:], directed=state.edges.directed)
        if not keys.size:
            return []
        order = np.argsort(keys)
        numbers, places = edges_with(state.edges, keys[order])
        legs = order[places]
        weights = gather(backend, edge_weights(state, weight), backend.take_in(numbers))
        if self._merges:
            costs = values_out(backend, weights, numbers.size)
        else:
            costs = ~self._solution.supports(stops[legs], stops[legs + 1], weights)
        ranked = np.lexsort((costs, legs))
        return numbers[ranked[legs[ranked].searchsorted(np.arange(keys.size))]].tolist()

    def _unchanged_graph(self) -> tuple[State, Weight]:
        moment = self._moment
        if moment is None or not isinstance(moment.graph, Changeable):
            raise TypeError("edge numbers need a result of a Graph, and not a copy of one")
        state = moment.graph._state
        if state.history.version is not moment.version:
            arcs = state.history.since(moment.version, moment.weight)
            if arcs is None or arcs.size:
                raise ValueError("the graph's edges have changed since the search: call refresh()")
        return state, moment.weight

    def _positions_to(self, vertex: Vertex) -> np.ndarray:
        positions = [self._labels.position(vertex)]
        if not self._solution.reaches(positions[0]):
            raise ValueError(f"there is no path to {vertex!r}: the search did not reach it")
        if self._hops_left > 0:
            walked = self._solution.path_to(positions[0], self._hops_left)
            if walked is not None:
                self._hops_left -= walked.size + _HOPS_PER_CALL
                return walked
            self._hops_left = 0
        parents = self._parent_positions.data
        while parents[positions[-1]] != positions[-1]:
            positions.append(parents[positions[-1]])
        return np.array(positions[::-1], np.int32)

    def __getstate__(self) -> dict[str, Any]:
        """Without the graph: a result that followed a private copy of it would never change."""
        return self.__dict__ | {"_moment": None, "_search": None}

    def __repr__(self) -> str:
        return repr(self.result(type(self).__name__))
