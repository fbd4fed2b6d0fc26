"""Eigenvector centrality and HITS, by power iteration in float64."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gblas import Matrix, Vector, matmul, union
from gblas.algorithms._topological import peel_levels
from gblas.authoring import GraphInput, GraphLike, VertexResult, Weight, converge, normalized

_IF_SLOW = (
    "The two greatest eigenvalues are close or equal: take one of the strong_components, or use "
    "katz or pagerank"
)


class HubsAndAuthorities(NamedTuple):
    """The result of `hits`."""

    hubs: VertexResult
    authorities: VertexResult


def eigenvector(
    graph: GraphLike, *, weight: Weight = None, tol: float = 1e-8, max_iterations: int = 100_000
) -> VertexResult:
    """Scores in proportion to the sum of the scores that point at them. Their squares sum to 1.

    Parameters
    ----------
    weight
        The strength of each edge, as for `pagerank`.
    tol
        The error to allow in each score, as a share of that score.
    max_iterations
        Raise `RuntimeError` if the scores have not settled by then, or as soon as their rate
        shows that they will not.

    Notes
    -----
    It solves ``λ x = x A`` for the greatest λ, with one product an iteration. Parallel edges add
    up, and a loop counts once. The error is an estimate, and scores below 1e-12 of the greatest are
    measured against that level. Scores settle slowly where the two greatest eigenvalues are close.

    Among several components, scores tend to 0 outside the one with the greatest eigenvalue. If
    several tie, the result is the one that is reached from equal scores. The same holds for `hits`.
    A directed graph without a cycle raises `ValueError`.

    Examples
    --------
    >>> import gblas as gb
    >>> gb.algorithms.eigenvector(gb.Matrix([[1, 1], [1, 0]])).to_numpy().round(4).tolist()
    [0.8507, 0.5257]
    """
    g = GraphInput(graph)
    links, dtype = _links(g, weight, "eigenvector")
    if g.directed and links.nnz and peel_levels(links).nnz == g.size:
        raise ValueError("a graph without a cycle has no eigenvector centrality: use katz")

    def step(x: Vector) -> Vector:
        """Keeping some of the old scores stops a bipartite graph's from swinging."""
        arriving = normalized(matmul(x, links), np.inf)
        return union(arriving, x, lambda new, own: new + own / 2, fill=(0, 0))

    update = step if links.nnz else Vector.copy
    scores = converge(update, g.full(1.0), tol=tol, max_iterations=max_iterations, advice=_IF_SLOW)
    return VertexResult(g, normalized(scores).astype(dtype), "eigenvector")


def hits(
    graph: GraphLike, *, weight: Weight = None, tol: float = 1e-8, max_iterations: int = 100_000
) -> HubsAndAuthorities:
    """Kleinberg's scores: good hubs point at good authorities. Each kind sums to 1.

    The result has `.hubs` and `.authorities`. The options are as for `eigenvector`.

    Examples
    --------
    >>> import gblas as gb
    >>> scores = gb.algorithms.hits(gb.Matrix([[0, 1, 1], [0, 0, 0], [0, 0, 0]]))
    >>> scores.hubs.to_numpy().tolist(), scores.authorities.to_numpy().tolist()
    ([1.0, 0.0, 0.0], [0.0, 0.5, 0.5])
    """
    g = GraphInput(graph)
    links, dtype = _links(g, weight, "hits")

    def step(x: Vector) -> Vector:
        return normalized(matmul(matmul(links, x), links), np.inf)

    def result(scores: Vector, name: str) -> VertexResult:
        scores = union(scores, g.full(0.0)) if links.nnz else g.full(1.0)
        return VertexResult(g, normalized(scores, 1).astype(dtype), name)

    found = converge(step, g.full(1.0), tol=tol, max_iterations=max_iterations, advice=_IF_SLOW)
    return HubsAndAuthorities(result(matmul(links, found), "hubs"), result(found, "authorities"))


def _links(g: GraphInput, weight: Weight, purpose: str) -> tuple[Matrix, np.dtype]:
    """The positive weights, scaled so that no product overflows, and the scores' type."""
    links = g.strengths(weight, purpose)
    dtype = g.score_type(weight, links)
    return (normalized(links.select(lambda w: w > 0), np.inf) if weight else links), dtype
