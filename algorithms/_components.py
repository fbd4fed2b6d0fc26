"""Weak components by Afforest: union-find that skips most edges of a giant component.

Two edges of each vertex are enough to form the giant component, if there is one. Any edge that
still joins two sets has an end outside it, so only those vertices look at their other edges.

Skipping edges needs the transpose, or the knowledge that the graph is symmetric. The first call on
a matrix therefore reads every edge, and the second builds the transpose, which later calls reuse.
The cost is close to O(n) where there is a giant component, and O(m log n) at worst.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas import Matrix, Vector
from gblas.authoring import Components, GraphInput, GraphLike
from gblas.primitives import Primitives, Rows


def connected_components(graph: GraphLike) -> Components:
    """For each vertex, the first vertex of its component. Direction is ignored.

    The result's `refresh()` follows a graph that changes.

    Examples
    --------
    >>> import gblas as gb
    >>> edges = gb.Matrix.from_coo([2, 3], [0, 1], shape=(5, 5))
    >>> gb.algorithms.connected_components(edges).to_numpy().tolist()
    [0, 1, 0, 1, 4]
    """
    return Components(GraphInput(graph), _afforest)


def _afforest(edges: Matrix) -> Vector:
    p, size = Primitives.unchecked(edges), edges.shape[0]
    rows = Rows(*p.csr(edges)[:2])
    sets = p.map(size, _first_neighbour_if_smaller, rows)
    sets = p.join(sets, size, _with_second_neighbour, rows)
    names, counts = np.unique(p.sample(sets, size), return_counts=True)
    return p.vector(p.join_edges(sets, edges, int(names[counts.argmax()]) if size else -1))


def _first_neighbour_if_smaller(vertex: Any, rows: Rows) -> Any:
    first = rows.neighbour(vertex, 0) if rows.length(vertex) > 0 else vertex
    return np.minimum(first, vertex).astype(np.int32)


def _with_second_neighbour(vertex: Any, rows: Rows) -> Any:
    length = rows.length(vertex)
    return (vertex, rows.neighbour(vertex, np.minimum(1, length - 1))) if length > 0 else None
