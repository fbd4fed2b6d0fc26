"""Strong components: a vertex's component is what it both reaches and is reached from.

One search each way, from the best-connected vertex, takes out a giant component. Then trimming
takes out what lies on no cycle, and all other vertices search at once: each gets the lowest of
some random keys that reaches it, and the lowest that it reaches. If those agree, it is in that
key's component. A component's members agree on both, so edges between vertices that do not can go.
Random keys cut a chain of components into pieces, so the rounds are logarithmic in its length.

A deep graph has too little parallelism for that, and so has a CPU once the giant is out. What is
left then goes to SciPy's depth-first search (Pearce's), which takes linear time.

On the CPU the whole graph goes there if it has fewer than eight edges a vertex.
"""

from __future__ import annotations

import logging
from typing import Any

import numpy as np

from gblas import Matrix, Vector, fixpoint
from gblas.algorithms._bfs import bfs
from gblas.authoring import GraphInput, GraphLike, VertexResult
from gblas.primitives import Array, Primitives, hashed
from gblas.semirings import min_first

_VERTEX_BITS = 31  # a key ends in its vertex
_VERTEX_MASK = (1 << _VERTEX_BITS) - 1
# A serial search takes about this many entries in the time of a GPU's level. Keys go through the
# levels several times each way.
_ENTRIES_PER_LEVEL = 1024
_FEWEST_DEEP_LEVELS = 1024
_PIVOT_FROM_DEGREE = 8  # on the CPU, a search gains only where it can skip most edges


def strong_components(graph: GraphLike) -> VertexResult:
    """For each vertex, the first vertex of its strongly connected component.

    Examples
    --------
    >>> import gblas as gb
    >>> edges = gb.Matrix.from_coo([0, 1, 2, 2], [1, 2, 1, 3], shape=(4, 4))
    >>> gb.algorithms.strong_components(edges).to_numpy().tolist()
    [0, 1, 1, 3]
    """
    g = GraphInput(graph)
    edges, size = g.matrix(), g.size
    p = Primitives.unchecked(edges)
    leaders = p.arange(size)  # for each vertex, some one member of its component
    left, attempt = p.arange(size), 0  # the vertices that `edges` is still about
    while edges.nnz:
        keys = _lowest_keys(edges, attempt) if attempt else _keys_of_one_pivot(edges)
        if keys is not None:
            p.scatter(leaders, left.size, _leader_if_found, left, *keys)
            edges = _undecided(edges, *map(p.vector, keys))
        if keys is None or (p.device == "cpu" and edges.nnz and _fits_scipy(edges)):
            members = _serial_leaders(edges)
            p.scatter(leaders, left.size, _leader_if_found, left, members, members)
            break
        if edges.nnz:
            cyclic = _between_cycles(edges)
            edges, left, attempt = p.subgraph(edges, cyclic), p.take(left, cyclic), attempt + 1
    firsts = p.arange(size)
    p.scatter(firsts, size, lambda k, leaders: (leaders[k], k), leaders, add=min)
    return VertexResult(g, p.vector(p.take(firsts, leaders)), "components", of_vertices=True)


def _serial_leaders(edges: Matrix) -> Array:
    """For each vertex, one member of its component."""
    from scipy.sparse import csr_array

    from gblas.algorithms._scipy_own import scipy_own

    logging.getLogger("gblas").debug("narrow work: SciPy takes over %d edges", edges.nnz)
    p = Primitives.unchecked(edges)
    offsets, columns = map(p.to_numpy, p.csr(edges)[:2])
    graph = csr_array((np.ones(columns.size), columns, offsets), edges.shape)
    count, labels = scipy_own.connected_components(graph, connection="strong")
    members = np.empty(count, np.int32)
    members[labels] = np.arange(labels.size, dtype=np.int32)
    return p.array(members[labels])


def _reached(edges: Matrix, vertex: int) -> Array | None:
    """Whether a search from the vertex gets to each one. None if it is too deep to be parallel."""
    levels = bfs(edges, vertex).levels.vector
    most = max(_FEWEST_DEEP_LEVELS, (edges.shape[0] + edges.nnz) // _ENTRIES_PER_LEVEL)
    if levels.reduce(max) > most and _fits_scipy(edges):
        return None
    return Primitives.unchecked(edges).cells(levels, None).present


def _fits_scipy(edges: Matrix) -> bool:
    return edges.nnz <= np.iinfo(np.int32).max


def _keys_of_one_pivot(edges: Matrix) -> list[Array] | None:
    """Vertices that the pivot's search misses get a key that differs between the directions.

    None where a serial search is the faster.
    """
    p, size = Primitives.unchecked(edges), edges.shape[0]
    if p.device == "cpu" and edges.nnz < _PIVOT_FROM_DEGREE * size and _fits_scipy(edges):
        return None
    best = p.reduce(max, size, _paths_through, p.row_lengths(edges), p.row_lengths(edges.T))
    pivot, keys = int(best) & _VERTEX_MASK, []
    for along, missed in ((edges, -1), (edges.T, -2)):
        if (reached := _reached(along, pivot)) is None:
            return None
        either = np.int32(pivot), np.int32(missed)
        keys.append(p.map(size, lambda k, of, *either: np.where(of[k], *either), reached, *either))
    return keys


def _paths_through(k: Any, leaving: Any, entering: Any) -> Any:
    return np.minimum(leaving[k].astype(np.int64) * entering[k], _VERTEX_MASK) << _VERTEX_BITS | k


def _lowest_keys(edges: Matrix, attempt: int) -> list[Array] | None:
    """None if a search from a random vertex shows a deep graph."""
    p, size = Primitives.unchecked(edges), edges.shape[0]
    if size > _FEWEST_DEEP_LEVELS:
        vertex = int(np.random.default_rng(attempt).integers(size))
        if _reached(edges, vertex) is None:
            return None
    keys = p.vector(p.map(size, _random_key, attempt))
    return [p.cells(fixpoint(keys, each, min_first), None).values for each in (edges, edges.T)]


def _random_key(k: Any, attempt: Any) -> Any:
    return (hashed(attempt << 32 | k, 0) >> 33).astype(np.int64) << _VERTEX_BITS | k


def _leader_if_found(k: Any, left: Any, forward: Any, backward: Any) -> Any:
    leader = forward[k] & _VERTEX_MASK
    return (left[k], left[leader]) if forward[k] == backward[k] and leader != k else None


def _undecided(edges: Matrix, forward: Vector, backward: Vector) -> Matrix:
    def stays(_: Any, i: Any, j: Any) -> Any:
        if forward[i] == backward[i] or i == j:
            return False
        return (forward[i] == forward[j]) & (backward[i] == backward[j])

    return edges.select(stays)


def _between_cycles(edges: Matrix) -> Array:
    """The vertices that are reached from a cycle and reach one."""
    p = Primitives.unchecked(edges)
    rounds = [p.peel(along, p.row_lengths(along.T)) for along in (edges, edges.T)]
    return p.compact(edges.shape[0], lambda k, a, b: (a[k] < 0) & (b[k] < 0), *rounds)
