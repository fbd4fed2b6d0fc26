"""Minimum spanning forest by Borůvka: every tree takes its lightest edge, and the trees merge.

Equal weights go by position in the upper triangle, so the order is total and no cycle can form.
In a dense graph the lightest few edges a vertex go first. Most of the others then lie inside one
tree, and are dropped in a single pass.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from gblas import Matrix, Vector
from gblas.algorithms._per_edge import at_first_lightest, heaviest
from gblas.authoring import GraphInput, GraphLike, Weight
from gblas.primitives import Closure, Primitives

_LIGHT_EDGES_PER_VERTEX = 2  # enough for a giant tree to form


class _Edges(NamedTuple):
    """Edges between trees, in the order of their positions in the matrix."""

    lows: Any  # the tree of the end that is the entry's row
    highs: Any
    weights: Any
    positions: Any

    def end(self, k: Any) -> Any:
        """Edge e has the ends 2e and 2e + 1."""
        return self.highs[k >> 1] if k & 1 else self.lows[k >> 1]


@overload
def minimum_spanning_forest(
    graph: GraphLike, *, weight: Weight = True, per_edge: Literal[False] = False
) -> Matrix: ...
@overload
def minimum_spanning_forest(
    graph: GraphLike, *, weight: Weight = True, per_edge: Literal[True]
) -> Vector: ...
def minimum_spanning_forest(
    graph: GraphLike, *, weight: Weight = True, per_edge: bool = False
) -> Matrix | Vector:
    """A lightest forest that spans each component. Direction and loops are ignored.

    Parameters
    ----------
    per_edge
        Give a `Vector` by edge number, to store as an attribute. It has the weights of the forest's
        edges, and gaps elsewhere. Of equally light edges between two vertices it has the first.

    Returns
    -------
    Matrix
        Each edge once, with its weight, in the upper triangle. Rows and columns are in the order
        of the graph's labels. Among equal weights, the edge of the first vertices is preferred.

    Notes
    -----
    Borůvka's method takes O(m log n). Weights may be zero, negative, infinite or tied, and keep
    their type; NaN raises `ValueError`. Of the edges between two vertices the lightest counts. Ties
    compare the earlier end and then the later, so every run and device gives the same forest. An
    edge of weight zero is a stored zero, so count edges with `nnz`.

    Examples
    --------
    >>> import gblas as gb
    >>> triangle = gb.Matrix([[0, 4, 1], [0, 0, 0], [0, 2, 0]])
    >>> gb.algorithms.minimum_spanning_forest(triangle).toarray().tolist()
    [[0, 0, 1], [0, 0, 2], [0, 0, 0]]
    """
    g = GraphInput(graph)
    forest = lightest_forest(g.matrix(weight, both_ways=True), np.less)
    return at_first_lightest(g, weight, forest) if per_edge else forest


def lightest_forest(A: Matrix, counts: np.ufunc) -> Matrix:
    """The forest of the entries for which `counts(row, column)`. Rows need not be sorted."""
    p, size = Primitives.unchecked(A), A.shape[0]
    edge_at, weights = p.edge_at(A), p.csr(A).values
    limits = [heaviest(A.dtype)]  # of the weights that each stage takes
    if 0 < (light_share := 2 * _LIGHT_EDGES_PER_VERTEX * size / max(1, A.nnz)) < 1 / 2:
        some = np.sort(p.sample(weights, A.nnz))
        limits.append(some[int(light_share * some.size)])
    chosen, trees = p.zeros(A.nnz, bool), p.arange(size)
    while limits:
        positions = p.compact(A.nnz, _joins_two_trees, edge_at, trees, limits.pop(), counts)
        edges = p.map(positions.size, _between_trees, positions, edge_at, trees)
        _choose(p, _Edges._make((*edges, positions)), size, chosen)
        if limits:
            trees = p.join(trees, positions.size, _ends_if_chosen, positions, edges, chosen)
    return p.with_values(A, weights, chosen)


def _joins_two_trees(k: Any, edge_at: Closure, trees: Any, limit: Any, counts: np.ufunc) -> Any:
    weight, row, column = edge_at(k)[:3]
    return weight <= limit and counts(row, column) and trees[row] != trees[column]


def _between_trees(k: Any, positions: Any, edge_at: Closure, trees: Any) -> Any:
    weight, row, column = edge_at(positions[k])[:3]
    return trees[row], trees[column], weight


def _ends_if_chosen(k: Any, positions: Any, edges: Any, chosen: Any) -> Any:
    return (edges[0][k], edges[1][k]) if chosen[positions[k]] else None


def _choose(p: Primitives, edges: _Edges, trees: int, chosen: Any) -> None:
    """Flag in `chosen` the forest of `edges`, whose ends are numbered below `trees`."""
    while count := edges.positions.size:
        best = p.argmin(trees, 2 * count, lambda k, of: (of.end(k), of.weights[k >> 1]), edges)
        p.scatter(chosen, trees, _flag_best, edges, best)
        sets = p.join(trees, trees, _ends_of_best, edges, best)
        # Numbering the merged trees afresh makes each round's arrays at most half as long.
        numbers = p.scan(trees, _names_a_merged_tree, sets, best, dtype=np.int32)
        crossing = p.compact(count, _still_crosses, edges, sets)
        trees = p.item(numbers, -1)
        edges = _Edges(*p.map(crossing.size, _renumbered, crossing, edges, sets, numbers))


def _flag_best(tree: Any, edges: _Edges, best: Any) -> Any:
    end = best[tree]
    if end < 0 or (end & 1 and best[edges.lows[end >> 1]] == end - 1):
        return None  # of two trees with one best edge, only one writes
    return edges.positions[end >> 1], True


def _ends_of_best(tree: Any, edges: _Edges, best: Any) -> Any:
    return None if best[tree] < 0 else (tree, edges.end(best[tree] ^ 1))


def _names_a_merged_tree(tree: Any, sets: Any, best: Any) -> Any:
    return (sets[tree] == tree) & (best[tree] >= 0)


def _still_crosses(k: Any, edges: _Edges, sets: Any) -> Any:
    return sets[edges.lows[k]] != sets[edges.highs[k]]


def _renumbered(k: Any, crossing: Any, edges: _Edges, sets: Any, numbers: Any) -> Any:
    low, high, weight, position = (each[crossing[k]] for each in edges)
    return numbers[sets[low]], numbers[sets[high]], weight, position
