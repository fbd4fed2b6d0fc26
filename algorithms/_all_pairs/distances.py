"""Distances between listed pairs: one search from each distinct origin, a batch at a time."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from gblas.authoring import GraphInput, GraphLike, PathTable, Vertex, Weight
from gblas.primitives import Array, Primitives


def distances(
    graph: GraphLike,
    origins: Iterable[Vertex],
    destinations: Iterable[Vertex],
    *,
    weight: Weight = True,
    fill: float | None = None,
) -> Array:
    """The distance from each origin to the destination in the same place, as `sssp` gives it.

    It takes one search for each distinct origin. Many origins share one vertex elimination, as in
    `apsp`.

    Parameters
    ----------
    fill
        Stands for a pair without a path. By default that is `inf` among floats, and raises
        `ValueError` among integers.

    Returns
    -------
    array
        One distance for each pair. On a GPU it is CuPy's.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges(["a", "b"], ["b", "c"], attributes={"km": [2.0, 3.0]})
    >>> gb.algorithms.distances(G, ["a", "b", "c"], ["c", "c", "a"]).tolist()
    [5.0, 3.0, inf]
    """
    g = GraphInput(graph)
    starts, ends = g.pairs(origins, destinations)
    sources, rows = np.unique(starts, return_inverse=True)
    targets, columns = np.unique(ends, return_inverse=True)
    table = PathTable(g, g.labels(sources), g.labels(targets), weight)
    found, reached = table.at(rows, columns)
    if not reached.all():
        if fill is None and found.dtype.kind != "f":
            gap = reached.argmin()
            raise ValueError(
                f"there is no path from {g.label(starts[gap])!r} to {g.label(ends[gap])!r}, and "
                "the distances are integers: pass fill=, such as fill=np.inf"
            )
        found = found.astype(np.result_type(found, np.inf if fill is None else fill))
        found[~reached] = np.inf if fill is None else fill
    return Primitives.unchecked(table.lengths).array(found)
