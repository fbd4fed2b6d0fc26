"""Katz centrality: x = 1 + alpha x A, which adds up the walks that end at each vertex."""

from __future__ import annotations

import math
from decimal import ROUND_DOWN, Context

from gblas import Vector, authoring, matmul, union
from gblas.authoring import GraphInput, GraphLike, VertexResult, Weight, converge


def katz(
    graph: GraphLike,
    alpha: float = 0.1,
    *,
    normalized: bool = True,
    weight: Weight = None,
    tol: float = 1e-8,
    max_iterations: int = 100_000,
) -> VertexResult:
    """The walks that end at each vertex, where one of k edges counts alpha to the power k.

    Parameters
    ----------
    alpha
        It must be below one over the greatest eigenvalue, or `RuntimeError` is raised.
    normalized
        Scale the scores so that their squares sum to 1.
    weight, tol, max_iterations
        As for `eigenvector`.

    Notes
    -----
    It solves ``x = alpha x A + 1``. Here `tol` is a strict bound on the error, and not an estimate.

    Examples
    --------
    >>> import gblas as gb
    >>> gb.algorithms.katz(gb.Matrix([[0, 1], [0, 0]]), 0.5, normalized=False).to_numpy().tolist()
    [1.0, 1.5]
    """
    if not 0 <= alpha < math.inf:
        raise ValueError(f"alpha must be finite and not negative, not {alpha}")
    g, alpha = GraphInput(graph), float(alpha)
    links, ones = g.strengths(weight, "katz"), g.full(1.0)

    def step(x: Vector) -> Vector:
        return union(matmul(x, links), ones, lambda walks, one: alpha * walks + one, fill=(0, 0))

    heaviest = max(float(matmul(ones, links).reduce(max)), 1e-300)
    safe = float(Context(prec=3, rounding=ROUND_DOWN).create_decimal(str(1 / heaviest)))
    advice = (
        f"Lower alpha={alpha}: it must be below one over the greatest eigenvalue, and any below "
        f"{safe:.3g} converges"
    )
    scores = converge(step, ones, tol=tol, max_iterations=max_iterations, floor=0, advice=advice)
    scores = authoring.normalized(scores) if normalized else scores
    return VertexResult(g, scores.astype(g.score_type(weight, links)), "katz")
