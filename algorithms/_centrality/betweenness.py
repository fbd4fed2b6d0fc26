"""Betweenness by Brandes's method, over the counting semiring, for a batch of sources at a time.

The edges on shortest paths from a source form a DAG. A forward sweep counts the paths σ to each
vertex. A backward sweep gives each vertex its share c(v) = 1/σ(v) + Σ c(w) over its successors.
The source's paths then pass through a vertex σ(v) c(v) - 1 times, and an edge σ(u) c(v) times.

Without weights, a shallow graph is searched from 64 sources at once, with a bit for each.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial
from typing import Any, Literal, overload

import numpy as np

from gblas import Matrix, Vector, intersect, union
from gblas.algorithms._per_edge import shared_by_lightest
from gblas.authoring import Batch, GraphInput, GraphLike, Searches, Vertex, VertexResult, Weight
from gblas.primitives import Closure, Edge, Primitives


def betweenness(
    graph: GraphLike,
    *,
    sources: Iterable[Vertex] | None = None,
    k: int | None = None,
    seed: int | None = None,
    weight: Weight = None,
    normalized: bool = True,
    endpoints: bool = False,
    tie_rtol: float | None = None,
) -> VertexResult:
    """For each vertex, the share of shortest paths that pass through it, scaled as in NetworkX.

    Parameters
    ----------
    sources, k, seed
        Estimate from these vertices, or from `k` drawn with `seed`. By default all: exact.
    weight
        Edge lengths, as for `sssp`. They must not be negative, and a cycle of length
        zero raises `ValueError`. By default every edge counts 1.
    normalized
        Divide by the number of pairs of other vertices.
    endpoints
        Count a path for its two ends as well.
    tie_rtol
        Path lengths that differ by no more than this share count as equal. By default, what
        rounding explains: 0 for whole numbers, 1.2e-7 for other float32 weights, else 1e-12.

    Notes
    -----
    With σ(s, t) shortest paths from s to t, of which σ(s, t | v) pass through v, the score of v is
    the sum of σ(s, t | v) / σ(s, t) over all pairs of other vertices. Unless it is normalized, an
    undirected graph counts each pair once. Parallel edges are one edge, the least. An infinite
    weight closes its edge, and an undirected edge of length zero is a cycle of length zero.

    A sample is scaled up, and its draw is NetworkX's for the same seed and vertex order. Each
    source costs about three passes over the edges, so exact scores cost O(nm). With many sources,
    each search costs only what its own component does, here and in `closeness` and `harmonic`.

    Examples
    --------
    >>> import gblas as gb
    >>> chain = gb.Matrix([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    >>> gb.algorithms.betweenness(chain, normalized=False).to_numpy().tolist()
    [0.0, 1.0, 0.0]
    """
    g = GraphInput(graph)
    chosen = g.sources(sources, k, seed)
    searches = Searches(g, chosen, weight, "betweenness", tie_rtol=tie_rtol)
    p, dtype = Primitives.unchecked(searches.lengths), g.score_type(weight, searches.lengths)
    paths = searches.sum(partial(_at_vertices, endpoints))
    # A path through a vertex cannot start there, so a sampled vertex has one source fewer.
    own, pairs = chosen.size - (not endpoints), g.size - (not endpoints)
    of_sources = Vector.from_coo(chosen, _scale(g, own, pairs, normalized), g.size, device=g.device)
    scales = union(g.full(_scale(g, chosen.size, pairs, normalized)), of_sources, lambda _, b: b)
    scores = intersect(p.vector(paths), scales, lambda count, scale: (count * scale).astype(dtype))
    return VertexResult(g, scores, "betweenness")


@overload
def edge_betweenness(
    graph: GraphLike,
    *,
    sources: Iterable[Vertex] | None = None,
    k: int | None = None,
    seed: int | None = None,
    weight: Weight = None,
    normalized: bool = True,
    tie_rtol: float | None = None,
    per_edge: Literal[False] = False,
) -> Matrix: ...
@overload
def edge_betweenness(
    graph: GraphLike,
    *,
    sources: Iterable[Vertex] | None = None,
    k: int | None = None,
    seed: int | None = None,
    weight: Weight = None,
    normalized: bool = True,
    tie_rtol: float | None = None,
    per_edge: Literal[True],
) -> Vector: ...
def edge_betweenness(
    graph: GraphLike,
    *,
    sources: Iterable[Vertex] | None = None,
    k: int | None = None,
    seed: int | None = None,
    weight: Weight = None,
    normalized: bool = True,
    tie_rtol: float | None = None,
    per_edge: bool = False,
) -> Matrix | Vector:
    """As `betweenness`, for each edge: a matrix in the order of the graph's labels.

    An undirected edge has its score both ways, and parallel edges share one entry.

    Parameters
    ----------
    per_edge
        Give a `Vector` by edge number, to store as an attribute. As in NetworkX, the shortest of
        parallel edges get equal parts of their pair's score, and the others 0.

    Examples
    --------
    >>> import gblas as gb
    >>> chain = gb.Matrix([[0, 1, 0], [0, 0, 1], [0, 0, 0]])
    >>> float(gb.algorithms.edge_betweenness(chain, normalized=False)[0, 1])
    2.0
    """
    g = GraphInput(graph)
    chosen = g.sources(sources, k, seed)
    searches = Searches(g, chosen, weight, "betweenness", tie_rtol=tie_rtol)
    p, edges = Primitives.unchecked(searches.lengths), searches.lengths
    paths = p.with_values(edges, searches.sum(_at_edges, edges=True))
    if not g.directed:
        paths = union(paths, paths.T, np.add)
    scale, dtype = _scale(g, chosen.size, g.size, normalized), g.score_type(weight, edges)
    scores = paths.apply(lambda count: (count * scale).astype(dtype))
    return shared_by_lightest(g, weight, scores) if per_edge else scores


def _swept(batch: Batch) -> tuple[Any, ...]:
    """The counts σ and the shares c, by slot; the DAG's edges; and the number of lanes."""
    p, dag = Primitives.unchecked(batch.lengths), batch.dag()
    paths = batch.count_paths(dag)
    shares = p.map(paths.reached.size, lambda slot, paths: paths.inverse(slot), paths)
    dag.sweep((shares, paths.reached), paths.add, lambda share, _: share, backward=True)
    return paths, shares, dag.admits, batch.lanes


def _at_vertices(endpoints: bool, batch: Batch) -> Closure:
    return Closure(_through_vertex, (_swept(batch), batch.is_source, np.bool_(endpoints)))


def _at_edges(batch: Batch) -> Closure:
    p, edges = Primitives.unchecked(batch.lengths), batch.lengths
    ends = p.map(edges.nnz, lambda k, edge_at: edge_at(k)[:3], p.edge_at(edges))
    return Closure(_through_edge, (_swept(batch), ends))


def _through_vertex(vertex: Any, lane: Any, swept: Any, is_source: Closure, endpoints: Any) -> Any:
    paths, shares, _, lanes = swept
    slot = vertex * lanes + lane
    beyond = paths.times_others(slot, shares[slot])
    through = np.where(is_source(vertex, lane), beyond * endpoints, beyond + endpoints)
    return np.where(paths.reached[slot], through, 0)


def _through_edge(k: Any, lane: Any, swept: Any, ends: Any) -> Any:
    paths, shares, admits, lanes = swept
    weight, source, target = (field[k] for field in ends)
    edge = Edge(weight, source, target, k, lane, source * lanes + lane, target * lanes + lane)
    return np.where(admits(edge), paths.times(edge.source_slot, shares[edge.target_slot]), 0)


def _scale(g: GraphInput, sources: int, pairs: int, normalized: bool) -> float:
    """`pairs` vertices could have been a source, and each has one target fewer."""
    if sources == 0 or pairs < 2:
        return 1.0
    if normalized:
        return 1 / (sources * (pairs - 1))
    return pairs / sources / (1 if g.directed else 2)
