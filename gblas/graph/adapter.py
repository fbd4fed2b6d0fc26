"""What an algorithm needs of its first argument, whatever kind of graph that is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

import numpy as np

from gblas.backends.base import Backend, Function
from gblas.backends.layouts import Sparse
from gblas.graph.edges import Edges, MatrixEdges
from gblas.graph.labels import Indices, Labels, Vertex
from gblas.ops.matrix import Matrix
from gblas.ops.vector import Vector
from gblas.semirings._tracer.dtypes import Values
from gblas.storage.transfer import is_sparse

GraphLike = Any  # a Graph, a Matrix, or a SciPy or CuPy sparse matrix
Weight = str | bool | Callable[[Any], Any] | None


class Moment(NamedTuple):
    """A graph, and how it stood when a result was computed from the matrix of `weight`."""

    graph: GraphView
    version: object
    weight: Weight


class GraphView(ABC):
    @property
    @abstractmethod
    def _backend(self) -> Backend: ...

    @property
    @abstractmethod
    def _labels(self) -> Labels: ...

    @property
    @abstractmethod
    def _edges(self) -> Edges:
        """Whether they are directed, and their ends in the order of the edge attributes."""

    @property
    @abstractmethod
    def _value_type(self) -> np.dtype | None:
        """The type of what `weight=True` means, if there is such a thing."""

    @abstractmethod
    def _weights(self, weight: Weight, dup: Function | None) -> Matrix:
        """The adjacency matrix, with parallel edges combined by `dup`.

        With `weight=None` each edge is the int32 value 1, which is iso unless `dup` counts them.
        An undirected edge is there both ways, and a loop once.
        """

    def _unmerged_weights(self, weight: Weight) -> Matrix:
        """For a fixpoint only: edges that may differ stay apart. See `parallel_edges`."""
        return self._weights(weight, None)

    @property
    def _capacity(self) -> Weight:
        """The weight that a flow takes by default."""
        return True

    def _snapshot(self) -> Self:
        """The graph as it is now, which other threads' changes do not reach."""
        return self

    def _moment(self, weight: Weight) -> Moment | None:
        """For a result to keep, if this is a graph that can change."""
        return None

    def _seeds(self, vertices: Vertex | Iterable[Vertex], value: Values) -> Vector:
        """A vector with the iso `value` at one vertex or at several."""
        positions = self._labels.positions(vertices)
        if not positions.size:
            raise ValueError("at least one source is needed")
        backend = self._backend
        return Vector._of(backend, Sparse(len(self._labels), backend.take_in(positions), value))


class MatrixGraph(GraphView):
    """A square matrix as a directed graph."""

    def __init__(self, matrix: Matrix) -> None:
        # Results read it later, when the caller may have written to their own.
        self._matrix = Matrix._of(matrix._view)
        self._indices = Indices(matrix.shape[0])

    @property
    def _backend(self) -> Backend:
        return self._matrix._view.backend

    @property
    def _labels(self) -> Labels:
        return self._indices

    @property
    def _edges(self) -> Edges:
        return MatrixEdges(self._matrix._view)

    @property
    def _value_type(self) -> np.dtype:
        return self._matrix.dtype

    def _weights(self, weight: Weight, dup: Function | None) -> Matrix:
        if weight is True:
            return self._matrix
        if weight is None or weight is False:
            return Matrix._of(self._matrix._view.with_values(np.int32(1)))
        if callable(weight):
            raise TypeError("a function of an edge needs a Graph: wrap the matrix in gb.Graph(...)")
        raise KeyError(f"a matrix has no attribute {weight!r}: pass weight=True or weight=None")


def as_graph(graph: GraphLike) -> GraphView:
    if isinstance(graph, GraphView):
        return graph._snapshot()
    check_square(graph)
    return MatrixGraph(graph if isinstance(graph, Matrix) else Matrix(graph))


def check_square(graph: Any, expected: str = "a Graph, a Matrix") -> None:
    if not isinstance(graph, Matrix) and not is_sparse(graph):
        given = f"{type(graph).__name__}; wrap a dense array in gb.Matrix(...)"
        if type(graph).__module__.startswith("networkx."):
            given = "a NetworkX graph; convert it with gb.Graph.from_networkx(...)"
        elif hasattr(graph, "columns"):
            given = "a table; make a graph of its rows with gb.Graph.from_table(...)"
        raise TypeError(f"expected {expected} or a SciPy or CuPy sparse matrix, not {given}")
    if len(shape := graph.shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"a graph's matrix must be square, not of shape {shape}")
