"""Communities of high modularity, by the Louvain and Leiden methods.

Vertices move to the best community next to them, groups of them merge into single vertices, and
those move in turn (Blondel and others, 2008). Leiden merges connected pieces of the communities,
which can still change sides (Traag, Waltman and van Eck, 2019). On the way back from the coarsest
level, the vertices of each move once more (Rotta and Noack, 2011).

That last step gains about as much as a second iteration would, at less cost, but keeps every level
in memory. In refining, a vertex joins the best piece, where the published method draws one of the
good ones. At the end, any community that fell apart is split.
"""

from __future__ import annotations

import operator
import random
from typing import Any

import gblas as gb
from gblas.algorithms._communities.moves import moved, refined
from gblas.algorithms._communities.names import by_falling_size, lifted, numbered
from gblas.algorithms._communities.network import TieNetwork
from gblas.algorithms._communities.quality import checked_resolution, modularity_of, whole_weights
from gblas.algorithms._seeds import chosen_seed
from gblas.authoring import Classes, GraphInput, GraphLike, VertexResult, Vertices, Weight
from gblas.primitives import Array, Primitives


class Communities(VertexResult):
    """Each vertex's community, numbered from 0 by falling size, and their `modularity`."""

    def __init__(self, vertices: Vertices, numbers: gb.Vector, modularity: float) -> None:
        super().__init__(vertices, numbers, "community")
        self.modularity = modularity


def leiden(
    graph: GraphLike,
    resolution: float = 1,
    weight: Weight = True,
    seed: int | None = 0,
    *,
    start: Any = None,
    iterations: int = 1,
) -> Communities:
    """Communities of high modularity, by the Leiden method. Each is connected.

    Parameters
    ----------
    resolution
        A greater one gives more and smaller communities.
    weight
        As for `pagerank`: a heavier edge is a stronger tie, and parallel edges add up.
    seed
        The same one gives the same communities on every run and device.
    start
        Communities to improve on, as `modularity` takes them. A vertex left out starts alone.
        A result may be from before vertices were added or removed.
    iterations
        The most times to run the method, each from the last result.

    Notes
    -----
    Weights must be finite and not negative. They are summed as 64-bit integers, whose totals do not
    depend on their order. ``seed=None`` draws a new seed. The result is never worse than `start`,
    and iterations stop when one gains nothing.

    A directed graph's communities are connected if direction is ignored. In a graph without any
    weight, each vertex is alone.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges(list("abcdefc"), list("bcaefdd"), directed=False)
    >>> found = gb.algorithms.leiden(G)
    >>> found.to_numpy().tolist(), round(found.modularity, 3)
    ([0, 0, 0, 1, 1, 1], 0.357)
    """
    return _search(graph, resolution, weight, seed, start, iterations, refines=True)


def louvain(
    graph: GraphLike,
    resolution: float = 1,
    weight: Weight = True,
    seed: int | None = 0,
    *,
    start: Any = None,
    iterations: int = 1,
) -> Communities:
    """Communities of high modularity, by the Louvain method.

    It takes the arguments of `leiden`. It is usually faster, and reaches a little less.

    Examples
    --------
    >>> import gblas as gb
    >>> two_triangles = gb.Matrix.from_coo([0, 1, 2, 3, 4, 5], [1, 2, 0, 4, 5, 3])
    >>> gb.algorithms.louvain(two_triangles).modularity
    0.5
    """
    return _search(graph, resolution, weight, seed, start, iterations, refines=False)


def _search(
    graph: GraphLike,
    resolution: float,
    weight: Weight,
    seed: int | None,
    start: Any,
    iterations: int,
    *,
    refines: bool,
) -> Communities:
    g, resolution = GraphInput(graph), checked_resolution(resolution)
    if operator.index(iterations) < 1:
        raise ValueError(f"iterations must be at least 1, not {iterations}")
    A, draws = whole_weights(g, weight), random.Random(chosen_seed(seed))
    p, network = Primitives.unchecked(A), TieNetwork.of(g, A)
    best = p.vector(p.arange(g.size))
    if start is not None:
        best = _connected(network, Classes(g, start, "start").numbers)
    quality = modularity_of(A, best, resolution)
    for _ in range(iterations if network.total else 0):
        improved = _improved(network, p.cells(best).values, resolution, draws, refines)
        found = _connected(network, p.vector(improved))
        if (reached := modularity_of(A, found, resolution)) <= quality:
            break
        best, quality = found, reached
    return Communities(g, p.vector(by_falling_size(p, p.cells(best).values)), quality)


def _improved(
    network: TieNetwork, communities: Array, resolution: float, draws: random.Random, refines: bool
) -> Array:
    """Up through the levels until nothing merges, and down again."""
    p, below = Primitives.unchecked(network.ties), []
    while True:
        pieces = communities = moved(network, communities, resolution, draws)
        if refines:
            pieces = refined(network, communities, resolution, draws)
        groups, count = numbered(p, pieces)
        if count == network.size:
            break
        below.append((network, groups))
        network, communities = network.merged(groups, count), lifted(p, communities, groups, count)
    communities = groups
    for network, groups in reversed(below):
        communities = moved(network, p.take(communities, groups), resolution, draws)
    return communities


def _connected(network: TieNetwork, community: gb.Vector) -> gb.Vector:
    """The communities' components, each named after its first vertex. Modularity cannot fall."""
    inside = network.ties.apply(lambda _: True).select(lambda _, i, j: community[i] == community[j])
    return gb.algorithms.connected_components(inside).vector
