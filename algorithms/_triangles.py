"""Triangles as a masked product: (L +.pair L) at the entries of L.

L keeps each edge once, pointing at its end of higher degree. Each triangle is then found once, and
no row of L is longer than the square root of twice the number of edges, however large the hubs.
Without hubs, the vertices' own order does as well.

The product is fused with its sum, so nothing of it is stored. The work is O(m√m), up to the cost of
a look-up.
"""

from __future__ import annotations

import numpy as np

from gblas import Matrix, Vector, intersect, matmul, union
from gblas.algorithms._neighborhoods import is_upward, row_lengths
from gblas.authoring import GraphInput, GraphLike, VertexResult
from gblas.primitives import Primitives
from gblas.semirings import plus_pair

_HUB_OVER_MEAN = 4  # above the degrees of roads, meshes and uniform graphs
_PATHS_TO_ORIENT = 16  # of two edges, for each entry: fewer are walked sooner than L is built


def triangle_count(graph: GraphLike) -> int:
    """The number of triangles. Direction, loops and parallel edges are ignored.

    Examples
    --------
    >>> import gblas as gb
    >>> gb.algorithms.triangle_count(gb.Matrix([[0, 1, 1], [0, 0, 1], [0, 0, 0]]))
    1
    """
    L = _upward(GraphInput(graph).matrix(both_ways=True))
    return int(Primitives.unchecked(L).masked_sum(L, L, plus_pair, L) or 0)


def _upward(edges: Matrix) -> Matrix:
    p = Primitives.unchecked(edges)
    if p.longest_row(edges) * edges.shape[0] <= _HUB_OVER_MEAN * edges.nnz:
        return edges.select(lambda _, i, j: i < j)
    degree = row_lengths(edges)
    return edges.select(lambda _, i, j: (i != j) & is_upward(i, j, degree[i], degree[j]))


def _triangles_at_each(edges: Matrix) -> Vector:
    """A term L[i, k] L[k, j] at L[i, j] is a triangle, and counts for each of i, j and k."""
    L = _upward(edges)
    at_ij, at_ik = Primitives.unchecked(L).masked_terms(L, L, plus_pair, L)
    ends = union(at_ij.reduce(np.add, axis=1), at_ij.reduce(np.add, axis=0), np.add)
    return union(ends, at_ik.reduce(np.add, axis=0), np.add)


def clustering(graph: GraphLike) -> VertexResult:
    """For each vertex, the share of the possible edges between its neighbours that exist.

    On a directed graph, neighbours are those in either direction, and each direction between two
    of them counts apart, as in Graphalytics. With fewer than two neighbours the score is 0.

    With k neighbours and e edges between them, the score is ``e / (k (k - 1))``, where an
    undirected edge counts twice. That is NetworkX's score on an undirected graph, but not on a
    directed one. Loops and parallel edges are ignored. It costs several times as much as
    `triangle_count`.

    Examples
    --------
    >>> import gblas as gb
    >>> triangle = gb.Matrix([[0, 1, 1], [0, 0, 1], [0, 0, 0]])
    >>> gb.algorithms.clustering(triangle).to_numpy().tolist()
    [0.5, 0.5, 0.5]
    """
    g = GraphInput(graph)
    arcs, neighbours = g.matrix(loops=False), g.matrix(both_ways=True, loops=False)
    dtype = g.score_type(None, arcs)
    degree = row_lengths(neighbours)
    paths = degree.apply(lambda d: d.astype(np.float64) * d).reduce(np.add) or 0
    if arcs.nnz == neighbours.nnz and paths > _PATHS_TO_ORIENT * arcs.nnz:
        closed = _triangles_at_each(neighbours).apply(lambda count: 2 * count)
    else:
        closing = matmul(neighbours, arcs, plus_pair, mask=neighbours.structure)
        closed = closing.reduce(np.add, axis=1)
    shares = intersect(closed, degree, lambda count, d: (count / d / (d - 1)).astype(dtype))
    return VertexResult(g, union(shares, g.full(dtype.type(0)), np.add), "clustering")
