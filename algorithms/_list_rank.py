"""List ranking by pointer jumping: each element adds its successor's rank, and takes its successor.

The reach doubles in each round, so a list of n takes log n rounds.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas import Graph, Matrix, Vector
from gblas.authoring import GraphInput, GraphLike, VertexResult, Vertices
from gblas.primitives import Primitives

# A link is one int64, so that a jump is one gather: the successor, then the steps to it.
_STEP_BITS = 32
_STEP_MASK = (1 << _STEP_BITS) - 1
_END = -1
_ROUNDS_PER_CHECK = 4


def list_rank(successors: Any) -> VertexResult:
    """For each element of linked lists, how many steps lead from it to its list's end.

    Parameters
    ----------
    successors
        An integer array or `Vector` with the index of each element's successor. An end has -1, its
        own index or no entry. Or a graph in which each vertex has at most one out-neighbour.
        Lists may merge, so this also gives the depths in a forest of parents.

    Raises
    ------
    ValueError
        If the successors form a cycle.

    Notes
    -----
    A pandas Series must have the index 0 to n - 1, in order. In a graph, a loop marks an end, and
    parallel edges count once. The work is O(n log n).

    Examples
    --------
    >>> import gblas as gb
    >>> gb.algorithms.list_rank([2, -1, 3, 1]).to_numpy().tolist()
    [3, 0, 2, 1]
    """
    is_graph = isinstance(successors, Graph | Matrix) or hasattr(successors, "tocsr")
    vertices, successors = (_of_graph if is_graph else _of_array)(successors)
    p, size, rounds = Primitives.unchecked(successors), vertices.size, 0
    links = p.map(size, _link, p.cells(successors, fill=None))
    while (unfinished := p.first(size, lambda k, links: links[k] >= 0, links)) is not None:
        if 1 << rounds > size:
            on_cycle = p.item(links, unfinished) >> _STEP_BITS
            raise ValueError(f"the successors form a cycle through {vertices.label(on_cycle)!r}")
        for _ in range(_ROUNDS_PER_CHECK):
            links = p.map(size, _jumped, links)
        rounds += _ROUNDS_PER_CHECK
    ranks = p.map(size, lambda k, links: (links[k] & _STEP_MASK).astype(np.int32), links)
    return VertexResult(vertices, p.vector(ranks), "ranks")


def _jumped(k: Any, links: Any) -> Any:
    if links[k] < 0:
        return links[k]
    onward = links[links[k] >> _STEP_BITS]
    # Only round a cycle do the steps outgrow their bits.
    return onward & ~_STEP_MASK | (onward + links[k]) & _STEP_MASK


def _link(k: Any, successors: Any) -> Any:
    successor = np.where(successors.present[k], successors.values[k].astype(np.int64), _END)
    is_end = (successor == k) | (successor == _END)
    return np.where(is_end, _END << _STEP_BITS, successor << _STEP_BITS | 1)


def _of_array(successors: Any) -> tuple[Vertices, Vector]:
    vertices = None
    if hasattr(successors, "vector"):  # a result
        vertices, successors = Vertices(successors), successors.vector
    elif hasattr(successors, "iloc") and (successors.index != np.arange(len(successors))).any():
        raise ValueError(
            "successors go by position, but this Series has an index of its own: pass the result "
            "or the graph that it came from, or series.to_numpy()"
        )
    vector = successors if isinstance(successors, Vector) else Vector(successors)
    if vector.dtype.kind not in "iu" and vector.size:
        raise TypeError(f"successors must be integers, not {vector.dtype}")
    p, size = Primitives.unchecked(vector), vector.size
    vector = vector if size else p.vector(p.arange(0))
    if (wrong := p.first(size, _is_out_of_range, p.cells(vector, fill=None), size)) is not None:
        raise IndexError(
            f"the successor of {wrong} is {vector.get(wrong)}, which is out of range for {size} "
            "elements; an end has -1"
        )
    return vertices or Vertices(size), vector


def _is_out_of_range(k: Any, cells: Any, size: Any) -> Any:
    successor = cells.values[k]
    least = _END if successor.dtype.kind == "i" else 0
    return cells.present[k] & ((successor < least) | (successor >= size))


def _of_graph(graph: GraphLike) -> tuple[Vertices, Vector]:
    g = GraphInput(graph)
    p = Primitives.unchecked(edges := g.matrix())
    rows = p.csr(edges)
    if (fork := p.first(g.size, lambda k, rows: rows.length(k) > 1, rows)) is not None:
        raise ValueError(f"vertex {g.label(fork)!r} has more than one successor")
    only = p.map(g.size, lambda k, rows: rows.neighbour(k, 0) if rows.length(k) else _END, rows)
    return g, p.vector(only)
