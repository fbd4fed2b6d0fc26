"""Modularity, in fixed point so that no sum depends on its order.

Q = Σ (A[i, j] - resolution out[i] in[j] / m) / m over all i and j in one community, where m = ΣA.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gblas import Matrix, Vector, intersect, union
from gblas.authoring import Classes, GraphInput, GraphLike, Weight, summable

_BITS = 60  # of the weights' sum, before they are mirrored


def modularity(
    graph: GraphLike, communities: Any, resolution: float = 1, weight: Weight = True
) -> float:
    """The share of the weight inside communities, less what chance would put there.

    Loops, parallel edges and directions count as in NetworkX. A graph without weight gives NaN.

    So parallel edges add up, an undirected loop adds twice to its vertex's degree, and a directed
    graph has Leicht and Newman's modularity.

    Parameters
    ----------
    communities
        Each vertex's community, named by a number or by text: a result, a vertex attribute's
        name, a mapping or a Series by label, or an array by position. Or a list of sets of
        vertices, as NetworkX gives.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges(["a", "c"], ["b", "d"], directed=False)
    >>> gb.algorithms.modularity(G, [{"a", "b"}, {"c", "d"}])
    0.5
    """
    g, resolution = GraphInput(graph), checked_resolution(resolution)
    A, numbers = whole_weights(g, weight), Classes(g, communities, "communities").numbers
    if numbers.nnz < g.size:
        gap = g.full(0).apply(lambda _, v: v, mask=~numbers.structure).reduce(min)
        raise ValueError(f"vertex {g.label(gap)!r} has no community")
    return modularity_of(A, numbers, resolution)


def whole_weights(g: GraphInput, weight: Weight) -> Matrix:
    A, _ = summable(g.strengths(weight, "modularity"), _BITS)
    if not g.directed and (loops := A.select(lambda _, i, j: i == j)).nnz:
        return union(A, loops)  # both ends of a loop add to the degree
    return A


def modularity_of(A: Matrix, community: Vector, resolution: float) -> float:
    """For `whole_weights`, and communities that are numbered below the number of vertices."""
    if not (m := int(A.reduce(np.add))):
        return math.nan
    inside = A.select(lambda _, i, j: community[i] == community[j]).reduce(np.add)
    out, in_ = (
        Vector.empty(community.size, int, device=A.device).assign(degrees, community, accum=np.add)
        for degrees in (A.reduce(np.add, axis=1), A.reduce(np.add, axis=0))
    )
    chance = intersect(out, in_, lambda a, b: (a / m * (b / m) * 2.0**_BITS).astype(np.int64))
    return int(inside) / m - resolution * int(chance.reduce(np.add)) / 2**_BITS


def checked_resolution(resolution: float) -> float:
    if not 0 <= resolution < math.inf:
        raise ValueError(f"resolution must be finite and not negative, not {resolution}")
    return float(resolution)
