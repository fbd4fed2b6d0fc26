"""How alike two vertices' neighbourhoods are: entries of A @ A.T, which is never formed.

The pairs are the mask of the product, each in the row of its end of lower degree. So a pair costs
about its smaller degree, and a hub is never walked for the sake of its neighbours.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple

import numpy as np

import gblas as gb
from gblas.algorithms._neighborhoods import is_upward, row_lengths, upward
from gblas.authoring import GraphInput, GraphLike, Vertex
from gblas.primitives import Array, Primitives
from gblas.semirings import plus_first

Direction = Literal["both", "out", "in"]


class Measure(NamedTuple):
    """No score may rise with a degree, which the shortlists of hubs rely on."""

    score: Callable[[Any, Any, Any], Any]  # of the common neighbours' total, and the two degrees
    share: Callable[[Any], Any] | None = None  # what a common neighbour of a degree adds, if not 1


def _total(total: Any, a: Any, b: Any) -> Any:
    return total


MEASURES = {
    "jaccard": Measure(lambda common, a, b: common / (a + b - common)),
    "overlap": Measure(lambda common, a, b: common / np.minimum(a, b)),
    "sorensen": Measure(lambda common, a, b: 2 * common / (a + b)),
    "cosine": Measure(lambda common, a, b: common / np.sqrt(a * b)),
    "adamic_adar": Measure(_total, lambda degree: 1 / np.log(np.maximum(degree, 2))),
    "resource_allocation": Measure(_total, lambda degree: 1 / degree),
    "common": Measure(_total),
}


def similarity(
    graph: GraphLike,
    pairs: tuple[Iterable[Vertex], Iterable[Vertex]] | None = None,
    measure: str = "jaccard",
    *,
    direction: Direction = "both",
) -> Array:
    """For each edge, how alike the neighbours of its two ends are.

    Weights are ignored, parallel edges count once, and no vertex is its own neighbour. Without a
    common neighbour the score is 0. A loop scores its vertex against itself, and there Adamic-Adar
    takes a degree of 1 as 2.

    Parameters
    ----------
    pairs
        `(us, vs)`: score these pairs instead, which need not be edges.
    measure
        "jaccard", "overlap", "sorensen", "cosine", "adamic_adar", "resource_allocation" or
        "common".
    direction
        On a directed graph, "out" compares successors only, and "in" predecessors.

    Returns
    -------
    array
        float64, or int64 for "common", in the order of the edges or pairs. On a GPU it is CuPy's.

    Notes
    -----
    A matrix's edges are its entries, in the order that they are stored in. With a `direction`, a
    common neighbour's degree counts its edges in the opposite direction. A pair costs about its
    smaller degree, and one call takes up to 2³¹ - 1 edges or pairs.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges(["ann", "ann", "bob"], ["tea", "jam", "tea"])
    >>> gb.algorithms.similarity(G, (["ann"], ["bob"])).tolist()
    [0.5]
    """
    if pairs is not None and not (isinstance(pairs, tuple) and len(pairs) == 2):
        raise TypeError("pairs must be a tuple (us, vs) of vertices. To name a measure: measure=")
    g, (score, share) = GraphInput(graph), measure_named(measure)
    sets, holders = neighbours_in(g, direction)
    p, degree, held = Primitives.unchecked(sets), row_lengths(sets), row_lengths(holders)
    if pairs is None:
        (us, vs), asked = g.edges(), g.matrix(both_ways=True)
    else:
        us, vs = map(p.array, g.pairs(*pairs))
        listed = p.matrix(sets.shape, us, vs, p.full(us.size, True), dup=max)
        asked = gb.union(listed, listed.T, max)
    shares = sets.astype(int) if share is None else sets.apply(lambda _, v, w: share(held[w]))
    totals = gb.matmul(shares, holders, plus_first, mask=upward(asked, degree).structure)
    seconds = p.vector(vs)

    def of_pair(u: Any, k: Any) -> Any:
        v = seconds.get(k, 0)
        a, b = (np.maximum(degree.get(end, 0), np.int64(1)) for end in (u, v))
        rises = is_upward(u, v, degree.get(u, 0), degree.get(v, 0))
        return score(totals.get(np.where(rises, u, v), np.where(rises, v, u), 0), a, b)

    return p.cells(p.vector(us).apply(of_pair), None).values


def measure_named(name: str) -> Measure:
    if name not in MEASURES:
        raise ValueError(f"measure must be one of {', '.join(MEASURES)}, not {name!r}")
    return MEASURES[name]


def neighbours_in(g: GraphInput, direction: Direction) -> tuple[gb.Matrix, gb.Matrix]:
    """A row of neighbours for each vertex; and its transpose, which may be the same object."""
    if direction not in ("both", "out", "in"):
        raise ValueError(f"direction must be 'both', 'out' or 'in', not {direction!r}")
    symmetric = direction == "both" or not g.directed
    links = g.matrix(both_ways=symmetric, loops=False)
    if symmetric:
        return links, links
    return (links, links.T) if direction == "out" else (links.T, links)
