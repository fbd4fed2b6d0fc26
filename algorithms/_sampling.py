"""Sampling neighbourhoods hop by hop, as GraphSAGE does (Hamilton, Ying and Leskovec).

A vertex's edges are the first places of a Fisher-Yates shuffle of its row. The row is never copied:
each place follows the swaps backwards to see what ends up in it. So a hub costs no more than any
other vertex, and every choice of edges is equally likely.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import gblas as gb
from gblas.algorithms._seeds import chosen_seed
from gblas.authoring import GraphInput, GraphLike, Vertex, Vertices
from gblas.primitives import Array, Primitives, Rows

if TYPE_CHECKING:
    import pandas

_SWAPS_PER_PASS = 16


class NeighborSample(Sequence[Array]):
    """For each hop, an int64 array on the graph's device: a row of sources and a row of targets.

    They are positions, in the layout of an `edge_index`, which `torch.from_dlpack` shares.
    """

    def __init__(self, vertices: Vertices, device: str, hops: list[Array]) -> None:
        self._vertices, self.device, self._hops = vertices, device, hops

    def __len__(self) -> int:
        return len(self._hops)

    def __getitem__(self, hop: Any) -> Array:
        return self._hops[hop]

    def to_dict(self) -> dict[str, np.ndarray]:
        """The columns `hop`, from 0, and `source` and `target`, by label."""
        hops = [
            Primitives(self.device).to_numpy(hop.reshape(-1)).reshape(hop.shape) for hop in self
        ]
        sources, targets = map(self._vertices.labels, np.concatenate(hops, axis=1))
        numbers = np.repeat(np.arange(len(hops)), [hop.shape[1] for hop in hops])
        return {"hop": numbers, "source": sources, "target": targets}

    def to_pandas(self) -> pandas.DataFrame:
        """The same as a DataFrame."""
        import pandas

        return pandas.DataFrame(self.to_dict())

    def __repr__(self) -> str:
        sizes = ", then ".join(str(hop.shape[1]) for hop in self)
        return f"<sample of {sizes} edges, on {self.device}>"


def sample_neighbors(
    graph: GraphLike,
    vertices: Vertex | Iterable[Vertex],
    fanouts: Iterable[int],
    seed: int | None = 0,
) -> NeighborSample:
    """A few random edges from each vertex, then from each vertex that those reach, and so on.

    Edges are drawn without replacement, and parallel ones count once. A vertex that a hop reaches
    several times draws once in the next.

    Weights are ignored, and a loop is an edge. The cost follows the sample, and not the graph or
    its degrees.

    Parameters
    ----------
    fanouts
        For each hop, the most edges that a vertex draws, or -1 for all.
    seed
        The same seed gives the same sample on every device.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges([0, 0, 1], [1, 2, 3])
    >>> [hop.tolist() for hop in gb.algorithms.sample_neighbors(G, [0], [5, 5])]
    [[[0, 0], [1, 2]], [[1], [3]]]
    """
    if not np.iterable(fanouts):
        raise TypeError(f"fanouts must list a number for each hop, such as [{fanouts}]")
    fanouts = [operator.index(fanout) for fanout in fanouts]
    if not fanouts or min(fanouts) < -1:
        raise ValueError(f"fanouts must list a count, or -1 for all, for each hop, not {fanouts}")
    g, salt = GraphInput(graph), np.uint64(chosen_seed(seed) % 2**64)
    matrix = g.matrix()
    arrays = Primitives.unchecked(matrix)
    rows = arrays.csr(matrix)
    frontier, hops = arrays.array(g.positions(vertices, distinct=True)), []
    for hop, fanout in enumerate(fanouts):
        fanout = g.size if fanout < 0 else min(fanout, g.size)
        sources, targets = _drawn(arrays, rows, frontier, fanout, (salt, hop))
        both = arrays.map(2 * sources.size, _stacked, sources, targets, sources.size)
        hops.append(both.reshape(2, sources.size))
        if len(hops) < len(fanouts):
            frontier = _distinct(arrays, targets)
    return NeighborSample(g.vertices, g.device, hops)


def _drawn(
    arrays: Primitives, rows: Rows, frontier: Array, fanout: int, stream: tuple[np.uint64, int]
) -> tuple[Array, Array]:
    firsts = arrays.scan(frontier.size, _count, frontier, rows, fanout)
    count = arrays.item(firsts, -1)
    sources, ranks, swaps = arrays.map(
        count, _swap, firsts, frontier, frontier.size, rows, fanout, stream
    )
    places, shuffled = swaps, fanout
    if fanout > 2 * _SWAPS_PER_PASS:  # only rows that are longer need shuffling
        longest = arrays.reduce(max, frontier.size, _count, frontier, rows, fanout + 1) or 0
        shuffled = fanout if longest > fanout else 0
    for done in range(0, shuffled - 1, _SWAPS_PER_PASS):
        places = arrays.map(count, _before_swaps, places, ranks, swaps, done)
    return sources, arrays.map(count, _target, sources, places, rows)


def _count(slot: Any, frontier: Any, rows: Rows, fanout: Any) -> Any:
    return np.minimum(rows.length(frontier[slot]), fanout)


def _swap(k: Any, firsts: Any, frontier: Any, size: Any, rows: Rows, *how: Any) -> Any:
    """A vertex, a place in its row, and the place at or after it that it swaps with."""
    (fanout, stream), slot = how, firsts.search(k + 1, 1, size) - 1
    vertex, rank = frontier[slot], (k - firsts[slot]).astype(np.int32)
    choices = np.where(rows.length(vertex) > fanout, rows.length(vertex) - rank, 1)
    return vertex, rank, rank + (gb.random(*stream, vertex, rank) * choices).astype(np.int32)


def _before_swaps(k: Any, places: Any, ranks: Any, swaps: Any, done: Any) -> Any:
    """Undo some more of the swaps of the row's earlier places, the latest first."""
    place = places[k]
    for earlier in range(1, _SWAPS_PER_PASS + 1):
        back = np.minimum(done + earlier, ranks[k])
        is_undone = (done + earlier <= ranks[k]) & (swaps[k - back] == place)
        place = np.where(is_undone, ranks[k] - back, place).astype(np.int32)
    return place


def _target(k: Any, sources: Any, places: Any, rows: Rows) -> Any:
    return rows.columns[rows.offsets[sources[k]] + places[k]]


def _stacked(k: Any, sources: Any, targets: Any, count: Any) -> Any:
    return (sources[k] if k < count else targets[k - count]).astype(np.int64)


def _distinct(arrays: Primitives, values: Array) -> Array:
    order = arrays.argsort(values)
    firsts = arrays.compact(
        values.size, lambda k, x, order: k == 0 or x[order[k]] != x[order[k - 1]], values, order
    )
    return arrays.map(firsts.size, lambda k, x, order, at: x[order[at[k]]], values, order, firsts)
