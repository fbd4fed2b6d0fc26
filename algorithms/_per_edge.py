"""From a matrix of results for pairs of vertices to a vector with a place for each edge.

Of the edges between a pair, only the lightest had a part in the result.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas import Matrix, Vector
from gblas.authoring import GraphInput, Weight
from gblas.primitives import Primitives, Rows


def shared_by_lightest(g: GraphInput, weight: Weight, scores: Matrix) -> Vector:
    """The lightest edges of a pair get equal parts of its score, and all others 0."""
    p = Primitives.unchecked(scores)
    weights = g.edge_weights(weight)
    # The edges of an undirected pair must meet at one entry.
    entries = p.map(weights.size, _entry, *g.edges(), p.csr(scores), np.bool_(not g.directed))
    least = p.full(scores.nnz, heaviest(weights.dtype))
    p.scatter(least, entries.size, _weight, entries, weights, add=min)
    entries = p.map(entries.size, _if_lightest, entries, weights, least)
    counts = p.zeros(scores.nnz, np.int64)
    p.scatter(counts, entries.size, _one, entries, add=np.add)
    return p.vector(p.map(entries.size, _part, entries, p.csr(scores).values, counts))


def at_first_lightest(g: GraphInput, weight: Weight, triangle: Matrix) -> Vector:
    """Each entry of an upper triangle goes to one edge, which may point either way."""
    p = Primitives.unchecked(triangle)
    weights = g.edge_weights(weight)
    entries = p.map(weights.size, _entry, *g.edges(), p.csr(triangle), np.True_)
    firsts = p.argmin(triangle.nnz, entries.size, _weight, entries, weights)
    return p.vector(*p.map_some(entries.size, _if_first, entries, p.csr(triangle).values, firsts))


def heaviest(dtype: np.dtype) -> np.generic:
    return dtype.type(np.iinfo(dtype).max if dtype.kind in "iu" else np.inf)


def _entry(k: Any, sources: Any, targets: Any, rows: Rows, upper: Any) -> Any:
    """The position of the edge's pair, or -1."""
    row, column = sources[k], targets[k]
    if upper and column < row:
        row, column = column, row
    return -1 if (position := rows.find(row, column)) is None else position


def _weight(k: Any, entries: Any, weights: Any) -> Any:
    return (entries[k], weights[k]) if entries[k] >= 0 else None


def _if_lightest(k: Any, entries: Any, weights: Any, least: Any) -> Any:
    return entries[k] if entries[k] >= 0 and weights[k] == least[entries[k]] else -1


def _one(k: Any, entries: Any) -> Any:
    return (entries[k], np.int64(1)) if entries[k] >= 0 else None


def _part(k: Any, entries: Any, scores: Any, counts: Any) -> Any:
    if entries[k] < 0:
        return 0
    score = scores[entries[k]]
    return (score / counts[entries[k]]).astype(score.dtype)


def _if_first(k: Any, entries: Any, values: Any, firsts: Any) -> Any:
    return values[entries[k]] if entries[k] >= 0 and firsts[entries[k]] == k else None
