"""All-pairs shortest paths: the min-plus closure of the matrix, or a fixpoint for each source."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from gblas.authoring import AllPairs, GraphInput, GraphLike, PathTable, Vertex, Weight


def apsp(
    graph: GraphLike,
    *,
    sources: Iterable[Vertex] | None = None,
    targets: Iterable[Vertex] | None = None,
    weight: Weight = True,
    method: str | None = None,
) -> AllPairs:
    """Shortest paths between all pairs of vertices, or from `sources` to `targets`.

    Weights and distances are as for `sssp`. A pair without a path of finite length is absent.

    Parameters
    ----------
    method
        ``"floyd_warshall"``, ``"johnson"`` (sparse searches) or ``"squaring"``. By default, the
        one that the graph's size and density make fastest.

    Returns
    -------
    AllPairs
        `.distances`, a dense `Matrix`, and on demand `.parents` and `.path(source, target)`.

    Raises
    ------
    MemoryError
        Before any work, if the result cannot fit on the device.
    NegativeCycleError
        If a source reaches a cycle of negative weight.
    OverflowError
        If an integer distance does not fit in 64 bits, or a float one overflows part of the way.

    Notes
    -----
    For n vertices, m edges and s sources, the methods are these:

    - ``"floyd_warshall"`` closes the matrix a band of pivots at a time. It takes n³ steps, and room
      for n² values beside the result.
    - ``"squaring"`` repeats ``D = D min.+ D`` until nothing changes. It takes n³ log n steps, and
      room for 2n² values.
    - ``"johnson"`` runs `sssp` for a batch of sources at a time, in about s(n + m) steps. Negative
      edges are first lifted to ``w + p(u) - p(v)``, so its rounding error is then relative to the
      most negative distance.

    The default chooses among the first, the last and vertex elimination, which takes vertices of
    low degree out of a sparse graph and closes the smaller core. Elimination needs weights that are
    finite and not negative, at most 46,340 vertices, and room for six times the n² result. A table
    from 32 sources or more in a large sparse graph, such as a road network, eliminates most other
    vertices and searches what is left. Where that would reorder inexact float64 sums, only the
    default method does so.

    Methods group a path's terms differently, so the last bits of float64 sums differ between them,
    and the default depends on the device. The dense methods leave out vertices without edges. They
    keep integers exact in floats, and raise `OverflowError` if 2n times the greatest weight reaches
    2⁵³; the default is then ``"johnson"``. If a weight is negative, and 4n times some finite weight
    is too large for its float type, every method runs `sssp` on the weights as they are.

    Examples
    --------
    >>> import gblas as gb
    >>> pairs = gb.algorithms.apsp(gb.Matrix([[0, 4.0, 1.0], [0, 0, 0], [0, 2.0, 0]]))
    >>> pairs.distances.to_numpy().tolist(), pairs.path(0, 1)
    ([[0.0, 3.0, 1.0], [inf, 0.0, inf], [inf, 2.0, 0.0]], [0, 2, 1])
    """
    g = GraphInput(graph)
    table = PathTable(g, sources, targets, weight)
    return AllPairs(g.vertices, table, table.distances(method))


def apsp_blocks(
    graph: GraphLike,
    *,
    max_memory: int | str = "1GB",
    sources: Iterable[Vertex] | None = None,
    targets: Iterable[Vertex] | None = None,
    weight: Weight = True,
) -> Iterator[AllPairs]:
    """`apsp` for a few sources at a time, for results that are too large to hold.

    `max_memory` bounds each block's distances: a number of bytes, or text such as ``"8GB"``.

    The method is always ``"johnson"``.

    Examples
    --------
    >>> import gblas as gb
    >>> blocks = gb.algorithms.apsp_blocks(gb.Matrix([[0, 1.0], [0, 0]]), max_memory=20)
    >>> [(block.sources.tolist(), block.distances.to_numpy().tolist()) for block in blocks]
    [([0], [[0.0, 1.0]]), ([1], [[inf, 0.0]])]
    """
    g = GraphInput(graph)
    blocks = PathTable(g, sources, targets, weight).blocks(max_memory)
    return (AllPairs(g.vertices, *block) for block in blocks)
