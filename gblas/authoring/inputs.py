"""Taking a graph of any kind, with its weights, and arguments that name its vertices."""

from __future__ import annotations

import operator
import random
from collections.abc import Callable, Iterable
from typing import Any, cast

import numpy as np

from gblas.backends.layouts import Array, Bitmap
from gblas.graph.adapter import GraphLike, Weight, as_graph
from gblas.graph.columns import find_attribute
from gblas.graph.derived import induced
from gblas.graph.expressions.binding import computed
from gblas.graph.graph import Graph
from gblas.graph.labels import Indices, Labels, Vertex
from gblas.graph.results import VertexValues
from gblas.graph.weights import edge_weights
from gblas.ops import structure
from gblas.ops.matrix import Matrix
from gblas.ops.summaries import first_entry, value_range
from gblas.ops.vector import Vector
from gblas.semirings._tracer.dtypes import FLOAT32, FLOAT64
from gblas.semirings._tracer.symbols import where
from gblas.tables.series import by_label, by_position, check_one_order

Combine = Callable[[Any, Any], Any]
_BY_LABEL = "to name vertices, pass a dict such as {vertex: 1}"


class Vertices:
    """Labels and their positions: those of a result, or for a number n, 0 to n - 1."""

    def __init__(self, of: int | VertexValues) -> None:
        self._labels: Labels = of._labels if isinstance(of, VertexValues) else Indices(of)

    @property
    def size(self) -> int:
        """The number of vertices."""
        return len(self._labels)

    def position(self, vertex: Vertex) -> int:
        """The row and column of one vertex. An unknown one raises."""
        return self._labels.position(vertex)

    def positions(
        self, vertices: Vertex | Iterable[Vertex], *, distinct: bool = False
    ) -> np.ndarray:
        """int32 positions in the order given, or with `distinct`, sorted. One vertex will do."""
        if distinct:
            return self._labels.positions(vertices)
        listed = [vertices] if self._labels.is_one(vertices) else vertices
        return self._labels.position_of_each(cast("Iterable[Vertex]", listed))

    def pairs(
        self, sources: Iterable[Vertex], targets: Iterable[Vertex]
    ) -> tuple[np.ndarray, np.ndarray]:
        """The `positions` of two sequences that are read side by side."""
        check_one_order(None, sources=sources, targets=targets)
        starts, ends = self.positions(by_position(sources)), self.positions(by_position(targets))
        if starts.size != ends.size:
            raise ValueError(f"there are {starts.size} first vertices but {ends.size} second ones")
        return starts, ends

    def labels(self, positions: np.ndarray) -> np.ndarray:
        """The labels at an array of positions."""
        return self._labels.at(positions)

    def label(self, position: int) -> Vertex:
        """One label, as a Python object."""
        return self._labels.at(np.array([position])).tolist()[0]

    def sources(
        self, sources: Iterable[Vertex] | None = None, k: int | None = None, seed: int | None = None
    ) -> np.ndarray:
        """The sorted positions of `sources`, of a sample of `k`, or of all vertices.

        A sample is the one that NetworkX draws with the same seed and vertex order.
        """
        if sources is not None and k is not None:
            raise ValueError("pass sources= or k=, not both")
        if sources is not None:
            positions = self._labels.positions(sources)
            if not positions.size:
                raise ValueError("at least one source is needed")
            return positions
        if k is None:
            return np.arange(self.size, dtype=np.int32)
        if not 1 <= operator.index(k) <= self.size:
            raise ValueError(f"k must be from 1 to the number of vertices, {self.size}, not {k}")
        draws = random.Random(None if seed is None else operator.index(seed))
        return np.array(sorted(draws.sample(range(self.size), k)), np.int32)


class GraphInput(Vertices):
    """An algorithm's first argument: a `Graph`, a `Matrix`, or a SciPy or CuPy sparse array.

    It stays as the graph was, whatever other threads then do to that.

    Examples
    --------
    >>> import gblas as gb, numpy as np
    >>> from gblas.authoring import GraphInput, VertexResult
    >>> g = GraphInput(gb.Graph.from_edges(["a", "a", "b"], ["b", "b", "c"]))
    >>> degrees = g.matrix(both_ways=True).reduce(np.add, axis=1)
    >>> int(VertexResult(g, degrees, "degree")["b"]), g.position("c")
    (2, 2)
    """

    def __init__(self, graph: GraphLike) -> None:
        self._graph = as_graph(graph)
        self._labels = self._graph._labels

    @property
    def device(self) -> str:
        """``"cpu"`` or ``"cuda:N"``."""
        return self._graph._backend.name

    @property
    def directed(self) -> bool:
        """A matrix is a directed graph, even if it is symmetric."""
        return self._graph._edges.directed

    @property
    def has_parallel_edges(self) -> bool:
        """Whether any two edges have the same ends."""
        return self._graph._edges.has_parallel

    @property
    def capacity(self) -> Weight:
        """The weight that a flow takes by default: an attribute named so, or the graph's own."""
        return self._graph._capacity

    @property
    def vertices(self) -> Vertices:
        """The labels alone, for a result to keep without keeping the edges."""
        vertices = Vertices(0)
        vertices._labels = self._labels
        return vertices

    def edges(self) -> tuple[Array, Array]:
        """Each edge's source and target, as positions on the device. Do not write to them."""
        return self._graph._edges.ends

    def edge_weights(self, weight: Weight = True) -> Array:
        """Each edge's weight, in the order of `edges`, as an array on the device."""
        state = self._as_graph()._state
        return state.edges.backend.full(state.edges.count, edge_weights(state, weight))

    def _as_graph(self) -> Graph:
        graph = self._graph
        return graph if isinstance(graph, Graph) else Graph(graph._weights(True, None))

    def matrix(
        self,
        weight: Weight = None,
        dup: Combine | None = min,
        *,
        both_ways: bool = False,
        loops: bool = True,
    ) -> Matrix:
        """The adjacency matrix, which has an undirected edge both ways. Do not write to it.

        Parameters
        ----------
        weight
            As for `sssp`. With None each edge is the int32 value 1.
        dup
            Combines parallel edges.
        both_ways
            Ignore direction. `dup`, which must then be idempotent, combines opposite edges.
        loops
            Whether to keep the edges from a vertex to itself.
        """
        matrix = self._graph._weights(weight, dup)
        if both_ways and (weight is None or weight is False):
            matrix = structure.both_ways(matrix)
        elif both_ways:
            self.weight_range(matrix)
            matrix = structure.undirected(matrix, dup or min)
        return matrix if loops else structure.without_loops(matrix)

    def strengths(
        self,
        weight: Weight,
        purpose: str,
        add: Combine | None = None,
        *,
        both_ways: Combine | None = None,
    ) -> Matrix:
        """The matrix in which parallel edges add up. Weights must be finite and not negative.

        `purpose` names the algorithm in the error. Weights add up as floats, or by `add`.
        `both_ways`, such as `max`, combines opposite edges, so that direction is ignored.
        """
        matrix = self.matrix(weight, add or (_sum_as_float if weight else operator.add))
        least, greatest = self.weight_range(matrix)
        if least < 0 or greatest == np.inf:
            raise ValueError(
                f"{purpose} needs finite weights that are not negative, but one is "
                f"{least if least < 0 else greatest}"
            )
        return matrix if both_ways is None else structure.undirected(matrix, both_ways)

    def subgraph(self, edges: Array, vertices: Array) -> Graph:
        """The edges and vertices that two boolean arrays flag, with their labels and attributes."""
        return Graph._of(induced(self._as_graph()._state, vertices, edges))

    def weight_range(self, matrix: Matrix) -> tuple[float, float]:
        """The least and greatest of its real weights, or zeros. A NaN raises, naming its edge."""
        if matrix.dtype.kind not in "biuf":
            raise TypeError(f"weights must be real numbers, not {matrix.dtype}")
        return self._range(matrix)

    def _range(self, matrix: Matrix) -> tuple[float, float]:
        least, greatest, has_nan = value_range(matrix)
        if has_nan:
            ends = self.labels(np.array(first_entry(matrix, lambda w: w != w))).tolist()
            raise ValueError(f"the weight of the edge from {ends[0]!r} to {ends[1]!r} is NaN")
        return least, greatest

    def score_type(self, weight: Weight, matrix: Matrix) -> np.dtype:
        """float32 where the weights are, or without weights, where the graph's own values are."""
        values = self._graph._value_type if weight is None or weight is False else matrix.dtype
        return FLOAT32 if values == FLOAT32 else FLOAT64

    def vector(self, given: Any, name: str) -> Vector:
        """An argument with values for vertices, as a `Vector` on the graph's device.

        It may be a mapping or a Series by label, a result, an array or `Vector` by position, a
        vertex attribute's name, or a function of a vertex. `name` is the argument's, for errors.
        """
        return self._vector(given, name, of_classes=False)

    def _vector(self, given: Any, name: str, *, of_classes: bool) -> Vector:
        """Text gives a code for each class, and a result of classes may have other vertices too."""
        if isinstance(given, str) or callable(given):
            return self._attribute(given, name, of_classes)
        if isinstance(given, VertexValues):
            numbered = isinstance(given._labels, Indices) and isinstance(self._labels, Indices)
            if given._labels is self._labels or (numbered and given._vector.size == self.size):
                given = given._vector
            else:
                # Vertices as values, such as components, are told apart by their positions.
                positions, values = given._vector.to_coo()
                places = given._places_in(self._labels, name)[positions]
                known = places >= 0
                if not (of_classes or known.all()):
                    self.positions(given._labels.at(positions[~known][:1]).tolist())  # raises
                given = Vector.from_coo(
                    places[known], values[known], size=self.size, device=self.device
                )
        if hasattr(given, "items"):
            pairs = by_label(given, name)
            places, values = self.positions(list(pairs)), np.array(list(pairs.values()))
            given = Vector.from_coo(places, values, size=self.size, device=self.device)
        elif np.isscalar(given):
            raise TypeError(f"{name} must give each vertex a value, but is {given!r}")
        elif isinstance(given, list | tuple | set) and any(isinstance(v, str) for v in given):
            raise TypeError(f"{name} must give vertices numbers: {_BY_LABEL}")
        vector = Vector(given, device=self.device)
        if vector.size != self.size:
            raise ValueError(
                f"{name} has {vector.size} values for {self.size} vertices: {_BY_LABEL}"
            )
        return Vector._of(self._graph._backend, vector._share())  # within a budget, if any

    def _attribute(self, given: str | Callable[[Any], Any], name: str, codes: bool) -> Vector:
        if not isinstance(self._graph, Graph):
            raise TypeError(f"a matrix has no vertex attributes: pass an array as {name}")
        state = self._graph._state
        if callable(given):
            found = computed(state, "vertex", given)
        else:
            found = find_attribute(state.vertex_attributes, given, "vertex")
        if not (found.is_numeric or codes):
            raise TypeError(f"{name} must be a number, but {given!r} holds {found.type_name}")
        cells = Vector._of(self._graph._backend, Bitmap(self.size, found.values, found.present))
        return cells.copy()

    def full(self, value: Any) -> Vector:
        """`Vector.full` for the vertices, on the graph's device and within its memory budget."""
        return Vector._of(self._graph._backend, Bitmap(self.size, np.asarray(value)[()]))


def checked_input(graph: GraphInput) -> GraphInput:
    if not isinstance(graph, GraphInput):
        raise TypeError(
            f"expected a GraphInput, not {type(graph).__name__}: pass GraphInput(graph)"
        )
    return graph


def _sum_as_float(a: Any, b: Any) -> Any:
    """Parallel edges of a narrow integer type would wrap. A negative one stays, to be refused."""
    if a.dtype.kind == "c":
        return a + b
    total = a + b if a.dtype.kind == "f" else a.astype(FLOAT64) + b
    return where(min(a, b) < 0, min(a, b), total)
