"""Random walks, all advanced together: uniform, weighted, and node2vec's (Grover and Leskovec).

A step draws a place among its row's running sums of weights, which are integers so that they are
the same on every device. node2vec's steps are drawn by rejection, with the way back counted apart
as in KnightKing, so a step at a hub costs a few searches and not a pass over its row.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import gblas as gb
from gblas.algorithms._seeds import chosen_seed
from gblas.authoring import GraphInput, GraphLike, Vertex, Vertices, Weight, batches
from gblas.primitives import Array, Primitives, Rows

if TYPE_CHECKING:
    import pandas

_STEPS_PER_LAUNCH = 8
_TRIES_PER_COUNT = 16  # between two counts of the walks that go on, each of which is a wait
_MOST_REJECTIONS = 128  # a step can expect up to q or 1 / q. Past this, reading the row is safer


class Walks:
    """A table with a row for each walk: its start, then the vertex after each step.

    `torch.from_dlpack(walks)` shares `positions`, and `np.asarray(walks)` gives labels.

    `positions` is an int64 array on the device, in which -1 marks the places after a dead end.
    """

    def __init__(self, vertices: Vertices, device: str, positions: Array) -> None:
        self._vertices, self.device = vertices, device
        self.positions = positions
        """int64, on the graph's device. A walk that meets a dead end is filled up with -1."""

    @property
    def shape(self) -> tuple[int, int]:
        """The number of walks, and of places in each."""
        return self.positions.shape

    def __len__(self) -> int:
        return self.shape[0]

    def __dlpack__(self, **options: Any) -> Any:
        return self.positions.__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.positions.__dlpack_device__()

    def _labelled(self) -> tuple[np.ndarray, np.ndarray]:
        positions = Primitives(self.device).to_numpy(self.positions.reshape(-1))
        labels = self._vertices.labels(np.maximum(positions, 0))
        return labels.reshape(self.shape), (positions < 0).reshape(self.shape)

    def to_numpy(self, fill: Any = None) -> np.ndarray:
        """The labels. The places after a dead end need `fill`."""
        labels, ended = self._labelled()
        if not ended.any():
            return labels
        if fill is None:
            raise ValueError("some walks end early: use tolist(), or to_numpy(fill=)")
        return np.where(ended, np.array(fill, object if isinstance(fill, str) else None), labels)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        if copy is False:
            raise ValueError("labels must be copied: use np.from_dlpack for the positions")
        return np.asarray(self.to_numpy(), dtype)

    def tolist(self) -> list[list[Vertex]]:
        """Each walk's labels, as far as it went: the sentences that word2vec takes."""
        labels, ended = self._labelled()
        return [row[:n] for row, n in zip(labels.tolist(), (~ended).sum(axis=1), strict=True)]

    def to_pandas(self) -> pandas.DataFrame:
        """The labels, with a column for each step. Those after a dead end are missing."""
        import pandas

        labels, ended = self._labelled()
        table = pandas.DataFrame(labels).rename_axis(index="walk", columns="step")
        return table.convert_dtypes().mask(ended) if ended.any() else table

    def __str__(self) -> str:
        first = Primitives(self.device).to_numpy(self.positions.reshape(-1)[: 3 * self.shape[1]])
        walks = (self._vertices.labels(row[row >= 0]) for row in first.reshape(-1, self.shape[1]))
        return "\n".join([repr(self), *(str(walk.tolist()) for walk in walks)])

    def __repr__(self) -> str:
        return f"<{len(self)} walks of {self.shape[1] - 1} steps, on {self.device}>"


class _Links(NamedTuple):
    rows: Rows
    sums: Array | None  # of the weights before each entry; None if they are all the same

    def before(self, position: Any) -> Any:
        return position.astype(np.int64) if self.sums is None else self.sums[position]

    def weight(self, start: Any, stop: Any) -> Any:
        return self.before(stop) - self.before(start)

    def target(self, row: Any, place: Any) -> Any:
        """Of the row's edge whose weight covers `place`, which counts from the row's start."""
        start, stop = self.rows.offsets[row], self.rows.offsets[row + 1]
        if self.sums is None:
            return self.rows.columns[start + place]
        return self.rows.columns[self.sums.search(self.sums[start] + place + 1, start, stop) - 1]


class _Walking(NamedTuple):
    links: _Links
    table: Array  # step after step, so that neighbouring threads touch neighbouring places
    walks: int
    seed: np.uint64
    back: float  # 1 / p
    away: float  # 1 / q

    def cell(self, walk: Any, step: Any) -> Any:
        return step * self.walks + walk

    def at(self, walk: Any, step: Any) -> Any:
        return self.table[self.cell(walk, step)]


def random_walks(
    graph: GraphLike,
    starts: Vertex | Iterable[Vertex],
    length: int,
    p: float = 1,
    q: float = 1,
    weight: Weight = None,
    seed: int | None = 0,
) -> Walks:
    """Random walks along the edges, one from each start.

    A step takes each outgoing edge with the same chance, or in proportion to its weight. A walk
    stops at a vertex without one.

    Parameters
    ----------
    starts
        One vertex or several. Repeat a vertex for several walks from it.
    length
        The number of steps, so a row has `length + 1` vertices.
    p, q
        node2vec's. The edge back to the previous vertex weighs 1 / p times as much, and one to a
        vertex that the previous one has no edge to, 1 / q times.
    weight
        As for `pagerank`.
    seed
        The same seed gives the same walks on every device.

    Notes
    -----
    A loop is an edge, and each parallel edge adds its chance. Weights must be finite and not
    negative, and their shares of a vertex's heaviest edge are rounded to 30 bits or more. With `q`
    above 128 or below 1/128, each step reads all its vertex's edges. ``seed=None`` draws a new
    seed.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges(["a", "b"], ["b", "c"])
    >>> gb.algorithms.random_walks(G, ["a", "b"], 2).tolist()
    [['a', 'b', 'c'], ['b', 'c']]
    """
    if (length := operator.index(length)) < 0:
        raise ValueError(f"length must not be negative, not {length}")
    if not (1e-100 <= float(p) <= 1e100 and 1e-100 <= float(q) <= 1e100):
        raise ValueError(f"p and q must be positive, from 1e-100 to 1e100, not {p} and {q}")
    g = GraphInput(graph)
    matrix = g.strengths(weight, "a random walk")
    arrays = Primitives.unchecked(matrix)
    first = arrays.array(g.positions(starts))
    count, width = first.size, length + 1
    table = arrays.full(count * width, np.int32(-1))
    arrays.scatter(table, count, lambda walk, first: (walk, first[walk]), first)
    salt = np.uint64(chosen_seed(seed) % 2**64)
    walking = _Walking(_links(g, matrix), table, count, salt, 1 / float(p), 1 / float(q))
    for steps in batches(matrix, length if p == q == 1 else min(length, 1), 1024, "steps"):
        _unbiased(arrays, walking, steps)
    if length > 1 and not p == q == 1:
        (_by_rejection if max(q, 1 / q) <= _MOST_REJECTIONS else _by_race)(arrays, walking, length)
    by_walk = arrays.map(count * width, _transposed, walking, width)
    return Walks(g.vertices, g.device, by_walk.reshape(count, width))


def _links(g: GraphInput, matrix: gb.Matrix) -> _Links:
    least, greatest = g.weight_range(matrix)
    arrays = Primitives.unchecked(matrix)
    if least == 0:
        matrix = matrix.select(lambda weight: weight > 0)
    if least == greatest:
        return _Links(arrays.csr(matrix), None)
    heaviest, _ = arrays.cells(matrix.reduce(max, axis=1))
    rows = arrays.csr(
        arrays.edge_map(matrix, _whole, heaviest, 2.0 ** (62 - matrix.nnz.bit_length()))
    )
    return _Links(rows, arrays.scan(matrix.nnz, lambda at, weights: weights[at], rows.values))


def _whole(edge: Any, heaviest: Any, scale: Any) -> Any:
    share = edge.weight.astype(np.float64) / heaviest[edge.source]
    return np.maximum(np.rint(share * scale).astype(np.int64), 1)


def _below(bound: Any, draw: Any) -> Any:
    return np.minimum((draw * bound).astype(np.int64), bound - 1)


def _unbiased(arrays: Primitives, of: _Walking, steps: range) -> None:
    """A GPU takes several steps a launch. A CPU would then wait for each load in turn."""
    stride = 1 if arrays.device == "cpu" else _STEPS_PER_LAUNCH
    ahead = tuple(of.table[step * of.walks :] for step in range(stride))
    whole = len(steps) // stride * stride
    for step in (*steps[:whole:stride], *steps[whole:]):
        into = ahead if step < steps.start + whole else ahead[:1]
        arrays.scatter(into, of.walks, _plain_steps, step, of, into)


def _plain_steps(walk: Any, first: Any, of: _Walking, places: tuple[Any, ...]) -> Any:
    here, rows, trail = of.at(walk, first), of.links.rows, list[Any]()
    while len(trail) < len(places) and (trail or here >= 0) and rows.length(here) > 0:
        total = of.links.weight(rows.offsets[here], rows.offsets[here + 1])
        here = of.links.target(here, _below(total, gb.random(of.seed, walk, first + len(trail))))
        trail.append(here)
    return of.cell(walk, first + 1), (*trail, *[-1] * (len(places) - len(trail)))


def _transposed(cell: Any, of: _Walking, width: Any) -> Any:
    return of.at(cell // width, cell % width).astype(np.int64)


def _by_rejection(arrays: Primitives, of: _Walking, length: int) -> None:
    """Each walk tries once a round, and none waits for another to finish its step."""
    going, rounds = arrays.arange(of.walks), 0
    steps = arrays.full(of.walks, np.int64(1))
    while going.size:
        for _ in range(_TRIES_PER_COUNT):
            rounds += 1
            tried = arrays.map(going.size, _try, going, steps, rounds, length, of)
            arrays.scatter(of.table, going.size, _accepted, going, *tried, of)
            steps = tried[0]
        left = arrays.compact(going.size, lambda k, steps, end: steps[k] < end, steps, length)
        going, steps = arrays.take((going, steps), left)


def _try(k: Any, going: Any, steps: Any, turn: Any, length: Any, of: _Walking) -> Any:
    """The steps that the walk has then taken, and the vertex that it moved to, or -1."""
    walk, step, links, rows = going[k], steps[k], of.links, of.links.rows
    if step >= length or (here := of.at(walk, step)) < 0 or rows.length(here) == 0:
        return length, np.int32(-1)
    previous, start = of.at(walk, step - 1), rows.offsets[here]
    position = rows.columns.search(previous, start, rows.offsets[here + 1])
    back = links.weight(position, position + rows.has(here, previous))
    others, ceiling = links.weight(start, rows.offsets[here + 1]) - back, np.maximum(of.away, 1.0)
    # The way back is never rejected, so no p makes a step slow.
    odds = of.back * back
    if others == 0 or gb.random(of.seed, walk, turn, 0) * (odds + ceiling * others) < odds:
        return step + 1, previous
    place = _below(others, gb.random(of.seed, walk, turn, 1))
    there = links.target(here, place + back * (place >= links.weight(start, position)))
    bias = np.where(rows.has(previous, there), 1.0, of.away)
    accepts = gb.random(of.seed, walk, turn, 2) * ceiling < bias
    return step + accepts, np.where(accepts, there, np.int32(-1))


def _accepted(k: Any, going: Any, steps: Any, targets: Any, of: _Walking) -> Any:
    return (of.cell(going[k], steps[k]), targets[k]) if targets[k] >= 0 else None


def _by_race(arrays: Primitives, of: _Walking, length: int) -> None:
    """Every edge of a walk's row draws an exponential time at its own rate, and the first wins."""
    for step in range(1, length):
        firsts = arrays.scan(of.walks, _choices, step, of)
        race, choices = (firsts, step, of), arrays.item(firsts, -1)
        best = arrays.full(of.walks, np.float64(np.inf))
        arrays.scatter(best, choices, lambda k, *race: _runner(k, *race)[:2], *race, add=min)
        arrays.scatter(of.table, choices, _winner, best, *race)


def _choices(walk: Any, step: Any, of: _Walking) -> Any:
    return of.links.rows.length(of.at(walk, step)) if of.at(walk, step) >= 0 else 0


def _runner(k: Any, firsts: Any, step: Any, of: _Walking) -> Any:
    walk, rows = firsts.search(k + 1, 1, of.walks) - 1, of.links.rows
    previous, position = of.at(walk, step - 1), rows.offsets[of.at(walk, step)] + k - firsts[walk]
    there = rows.columns[position]
    bias = np.where(there == previous, of.back, np.where(rows.has(previous, there), 1, of.away))
    wait = -np.log(1 - gb.random(of.seed, walk, step, there))
    return walk, wait / of.links.weight(position, position + 1) / bias, there


def _winner(k: Any, best: Any, firsts: Any, step: Any, of: _Walking) -> Any:
    walk, time, there = _runner(k, firsts, step, of)
    return (of.cell(walk, step + 1), there) if time == best[walk] else None
