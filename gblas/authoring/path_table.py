"""Tables of shortest paths between two sets of vertices."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from copy import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from gblas.all_pairs import methods
from gblas.all_pairs.distances import Distances
from gblas.authoring.inputs import GraphInput, Vertices, checked_input
from gblas.authoring.one_search import checked_lengths, search
from gblas.authoring.parts import ComponentGroup, parts_of
from gblas.authoring.paths import Paths
from gblas.engine.progress import in_batches
from gblas.graph.adapter import Weight
from gblas.graph.labels import Vertex
from gblas.ops.matrix import Matrix
from gblas.paths import lanes
from gblas.paths.lengths import path_type
from gblas.paths.solution import solve
from gblas.storage.sizes import byte_count, describe_bytes
from gblas.storage.transfer import gather

if TYPE_CHECKING:
    import pandas as pd

_BLOCK = "128MB"  # of a table that is read only at some cells
_MOST_SLOTS = 1 << 26
_SPLIT_FROM_GAIN = 64  # searching components apart forgoes vertex elimination


class PathTable:
    """The shortest paths from some vertices to some others; by default all. See `apsp`.

    Nothing is computed until a method is called.
    """

    def __init__(
        self,
        graph: GraphInput,
        sources: Vertex | Iterable[Vertex] | None = None,
        targets: Vertex | Iterable[Vertex] | None = None,
        weight: Weight = True,
    ) -> None:
        matrix = checked_input(graph).matrix(weight)
        ends = [_in_given_order(graph, vertices) for vertices in (sources, targets)]
        lengths = checked_lengths(graph, matrix)
        self._job = methods.Job(lengths, path_type(0, matrix.dtype).type(0), *ends)

    @property
    def lengths(self) -> Matrix:
        """The matrix that is searched. Do not write to it."""
        return self._job.lengths.matrix

    @property
    def dtype(self) -> np.dtype:
        """The type of the distances."""
        return self._job.zero.dtype

    @property
    def sources(self) -> np.ndarray:
        """The position of each row's vertex."""
        return self._job.sources.copy()

    @property
    def targets(self) -> np.ndarray:
        """The position of each column's vertex."""
        return self._job.targets.copy()

    def distances(self, method: str | None = None) -> Matrix:
        """A dense matrix, by the fastest method that fits in memory and cannot overflow."""
        return Distances._of(methods.distances(self._job, method)._view)

    def parents(self) -> Matrix:
        """The position of the vertex before each target on its path."""
        return Distances._of(methods.parents(self._job)._view)

    def blocks(self, max_memory: int | str) -> Iterator[tuple[PathTable, Matrix]]:
        """Tables of a few sources each, with their distances, which take at most `max_memory`."""
        row_bytes = self._job.row_bytes
        if (rows := byte_count(max_memory, "max_memory") // max(1, row_bytes)) < 1:
            raise ValueError(
                f"max_memory is less than one row, which takes {describe_bytes(row_bytes)}"
            )
        found = methods.blocks(self._job, rows)
        return ((self._part(job), Distances._of(block._view)) for job, block in found)

    def at(self, rows: ArrayLike, columns: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The distances in these cells, and whether each has one, on the host.

        The table is computed in `blocks`, so it need not fit in memory.
        """
        rows, columns = np.asarray(rows), np.asarray(columns)
        if rows.shape != columns.shape:
            raise ValueError(f"there are {rows.size} rows but {columns.size} columns")
        for places, axis in ((rows, self._job.sources), (columns, self._job.targets)):
            if places.size and not 0 <= places.min() <= places.max() < axis.size:
                raise IndexError(f"a row or column is out of range for size {axis.size}")
        found, reached = np.empty(rows.size, self.dtype), np.zeros(rows.size, bool)
        job = self._job
        if rows.size and job.lengths.least >= 0:
            starts, ends = job.sources[rows], job.targets[columns]
            if (parts := parts_of(self.lengths, np.unique(starts), _SPLIT_FROM_GAIN)) is not None:
                for part in parts:
                    self._fill_within(part, starts, ends, (found, reached))
                return found, reached
        order, done = np.argsort(rows), 0
        ordered = rows[order]
        for _, block in self.blocks(_BLOCK) if rows.size else ():
            pairs = order[slice(*ordered.searchsorted([done, done + block.shape[0]]))]
            cells = rows[pairs] - done, columns[pairs]
            found[pairs] = block.to_numpy(fill=0)[cells]
            reached[pairs] = block.apply(lambda _: True).to_numpy(fill=False)[cells]
            done += block.shape[0]
        return found, reached

    def _fill_within(
        self,
        part: ComponentGroup,
        starts: np.ndarray,
        ends: np.ndarray,
        into: tuple[np.ndarray, np.ndarray],
    ) -> None:
        """For the pairs whose two ends are in one component of `part`."""
        backend, sources = self.lengths._backend, np.atleast_2d(part.sources)
        vertices, components = map(backend.to_host, (part.vertices, part.components))
        first, last = (
            np.minimum(vertices.searchsorted(each), vertices.size - 1) for each in (starts, ends)
        )
        inside = (vertices[first] == starts) & (vertices[last] == ends)
        pairs = np.flatnonzero(inside & (components[first] == components[last]))
        lane_of = np.empty(vertices.size, np.int64)
        lane_of[sources[sources >= 0]] = (sources >= 0).nonzero()[1]
        lane, lengths = lane_of[first[pairs]], self._job.lengths._replace(matrix=part.lengths)
        at_a_time = lanes.lane_count(part.lengths, sources.shape[1], _MOST_SLOTS)
        for batch in in_batches(backend, sources.shape[1], at_a_time, "sources"):
            seeds = lanes.one_seed_a_lane(
                part.lengths, sources[:, batch.start : batch.stop], self._job.zero
            )
            cells = solve(seeds, lengths, lanes=len(batch)).cells
            now = (batch.start <= lane) & (lane < batch.stop)
            slots = backend.take_in(last[pairs[now]] * len(batch) + lane[now] - batch.start)
            for array, column in zip(into, cells[1:], strict=True):
                array[pairs[now]] = backend.to_host(gather(backend, column, slots))

    def _part(self, job: methods.Job) -> PathTable:
        part = copy(self)
        part._job = job
        return part


class AllPairs:
    """The `distances` of a `PathTable`, by label. Rows follow `sources` and columns `targets`."""

    def __init__(self, vertices: Vertices, table: PathTable, distances: Matrix) -> None:
        if not isinstance(vertices, Vertices):
            raise TypeError(f"expected a GraphInput's vertices, not {type(vertices).__name__}")
        self._vertices, self._table, self._distances = vertices, table, distances

    @property
    def sources(self) -> np.ndarray:
        """The label of each row."""
        return self._vertices.labels(self._table.sources)

    @property
    def targets(self) -> np.ndarray:
        """The label of each column."""
        return self._vertices.labels(self._table.targets)

    @property
    def distances(self) -> Matrix:
        """The length of a shortest path for each pair that has one, by place in the table.

        Its indices are places in `sources` and `targets`, even where labels are integers. To read
        by label, use `distance` or `to_pandas`.
        """
        return self._distances.copy()

    @property
    def parents(self) -> Matrix:
        """The position of the vertex before each target on its path, as `sssp` chooses it.

        It has the shape of `distances`, and takes a search from each source.
        """
        return self._parents.copy()

    @cached_property
    def _parents(self) -> Matrix:
        return self._table.parents()

    def distance(self, source: Vertex, target: Vertex) -> Any:
        """One cell, by label. Without a path it is `inf`, or among integers raises `KeyError`."""
        cell = (
            self._place(source, self._table.sources, "sources"),
            self._place(target, self._table.targets, "targets"),
        )
        try:
            return self._distances[cell]
        except KeyError:
            raise KeyError(f"there is no path from {source!r} to {target!r}") from None

    def _place(self, vertex: Vertex, positions: np.ndarray, name: str) -> int:
        if not (places := np.flatnonzero(positions == self._vertices.position(vertex))).size:
            raise KeyError(f"{vertex!r} is not among the table's {name}")
        return int(places[0])

    def to_pandas(self) -> pd.DataFrame:
        """A DataFrame by label. A pair without a path is `inf`, or among integers missing.

        Examples
        --------
        >>> import gblas as gb
        >>> G = gb.Graph.from_edges(["a", "b"], ["b", "c"], attributes={"km": [2, 3]})
        >>> gb.algorithms.apsp(G).to_pandas().loc["b"].tolist()
        [<NA>, 0, 3]
        """
        import pandas as pd

        table = self._distances
        axes = pd.Index(self.sources, name="source"), pd.Index(self.targets, name="target")
        if table.dtype.kind == "f" or table.nnz == table.shape[0] * table.shape[1]:
            return pd.DataFrame(table.to_numpy(), *axes)
        reached = table.apply(lambda _: True).to_numpy(fill=False)
        return pd.DataFrame(table.to_numpy(fill=0), *axes).convert_dtypes().where(reached)

    def path(self, source: Vertex, target: Vertex) -> list[Any]:
        """The vertices of a shortest path. It takes one search, and does not need `parents`."""
        start, goal = map(self._vertices.position, (source, target))
        routes = search(Paths, self._table.lengths, start, target=goal)
        if not routes._solution.reaches(goal):
            raise ValueError(f"there is no path to {target!r}: the search did not reach it")
        return self._vertices.labels(np.array(routes.path(goal))).tolist()

    def __str__(self) -> str:
        rows, cols, lengths = self._distances[:3, :3].to_coo()
        ends = self._table.sources[rows], self._table.targets[cols]
        pairs = zip(*(self._vertices.labels(each).tolist() for each in ends), strict=True)
        return f"{self!r}\nfirst pairs: {dict(zip(pairs, lengths.tolist(), strict=True))}"

    def __repr__(self) -> str:
        return (
            f"<AllPairs: distances of shape {self._distances.shape}, on {self._distances.device}>"
        )


def _in_given_order(graph: GraphInput, vertices: Any) -> np.ndarray:
    if vertices is None:
        return graph.sources()
    return graph.positions(vertices)
