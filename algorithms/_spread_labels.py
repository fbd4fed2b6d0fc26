"""Label spreading, the "local and global consistency" of Zhou and others.

    F = alpha D^-1/2 A D^-1/2 F + Y,   and each vertex takes the greatest column of F

Dividing each row of F by the root of its degree changes no winner, and makes a step the mean over
the neighbours. Classes spread one at a time, so memory does not grow with their number, and each
goes only as far as it still matters.
"""

# ruff: noqa: B023 - an operator is used up in the pass that makes it

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from gblas import Matrix, Vector, fixpoint, intersect, jit, matmul, union
from gblas.authoring import Classes, GraphInput, GraphLike, Vertex, VertexResult, Weight
from gblas.semirings import Semiring

Known = Mapping[Vertex, str | float | None] | str

_NEGLIGIBLE = 1e-11  # share of all that reaches a vertex
_TIE = 1 + 1e-8  # above what is neglected and rounded, so that devices agree
_FAINT = 1e-280
_NEAREST = Semiring(min, lambda packed, _: packed + 2**32)  # of the hops, above the class's bits


def spread_labels(
    graph: GraphLike, known: Known, *, alpha: float = 0.9, weight: Weight = None
) -> VertexResult:
    """For each vertex, the class that reaches it most strongly from the known vertices.

    Direction is ignored. A known vertex keeps its class, and one with no path to any has none.
    Ties go to the class of the known vertex that is first in the graph.

    Parameters
    ----------
    known
        A mapping, Series or result from vertex to class, or the name of a vertex attribute. Classes
        are text or numbers, and a missing value means unknown.
    alpha
        The share of its strength that a class keeps at each step, above 0 and below 1.
    weight
        The strength of each edge, as for `pagerank`.

    Notes
    -----
    This is Zhou's label spreading, which NetworkX calls ``local_and_global_consistency``. Parallel
    edges add up, and a loop counts once. Time grows with the number of classes, but memory does
    not. Hundreds of edges away, where strengths are too small for a float, a vertex takes the class
    of the nearest one that has a class.

    Examples
    --------
    >>> import gblas as gb
    >>> path = gb.Graph.from_edges([0, 1, 2], [1, 2, 3])
    >>> gb.algorithms.spread_labels(path, {0: "red", 3: "blue"}).to_numpy().tolist()
    ['red', 'red', 'blue', 'blue']
    """
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be above 0 and below 1, not {alpha}")
    if not (isinstance(known, str) or hasattr(known, "items")):
        raise TypeError("known must map vertices to classes, or name a Graph's vertex attribute")
    classes = Classes(g := GraphInput(graph), known, "known")
    if not classes.names.size:
        raise ValueError("known must give the class of at least one vertex")
    links = g.strengths(weight, "spread_labels").select(lambda w: w > 0).astype(np.float64)
    if g.directed:
        links = union(links, links.T.select(lambda _, i, j: i != j))
    given, degree = classes.numbers, matmul(links, g.full(1.0))
    start = intersect(degree, given, lambda d, _: 1 / np.sqrt(d))
    total = _spread(links, degree, alpha, start, g.full(_FAINT))
    best, winners = total.apply(lambda _: 0.0), Vector.empty(g.size, np.int64, device=g.device)
    for number in range(classes.names.size):
        score = _spread(links, degree, alpha, start.select(lambda _, v: given[v] == number), total)
        wins = intersect(score, best, lambda new, old: new > old * _TIE)
        best.assign(score, mask=wins.values)
        winners.assign(number, mask=wins.values)
    # Far from every known vertex, every strength is too faint for a float. The nearest wins.
    nearest = fixpoint(winners.assign(given, mask=given.structure), links, _NEAREST)
    return VertexResult(g, nearest.astype(np.int32), "class", categories=classes.names)


@jit
def _spread(links: Matrix, degree: Vector, alpha: float, term: Vector, scale: Vector) -> Vector:
    """Σ term (alpha links / degree)^k, less the terms that are negligible beside it or `scale`."""
    score = term.copy()
    while term.nnz:
        term = intersect(matmul(term, links), degree, lambda t, d: alpha * t / d)
        # Without a least scale, terms too small to shrink any further would go round for ever.
        term = term.select(lambda t, i: t > _NEGLIGIBLE * (scale.get(i, _FAINT) + score.get(i, 0)))
        score = union(score, term, np.add)
    return score
