"""Balanced partitioning: contract matchings until the graph is small, then undo that, refining.

The smallest graph is cut in two. On the way back, all blocks are cut in two again whenever they
have grown large enough, until there are k. So every split is of small blocks, whatever k is.

Coarsening matches heavy edges between light vertices, down to about 100 vertices. Isolated vertices
pair with each other, and so do the leaves of a hub where few others match. A block is split at 50
vertices or more, and keeps the best of up to 32 tries. The host sees only each part's total, and
the weights of vertices so heavy that they must be packed one by one.
"""

from __future__ import annotations

from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from gblas import Matrix
from gblas.algorithms._matching import SALT
from gblas.algorithms._partition.bisection import split
from gblas.algorithms._partition.coarsening import Level, coarsened
from gblas.algorithms._partition.moves import Salts
from gblas.algorithms._partition.refinement import Effort, fill_empty_parts, refined, repack
from gblas.algorithms._partition.weights import Units, load_limit, vertex_loads
from gblas.algorithms._seeds import chosen_seed
from gblas.authoring import GraphInput, GraphLike, VertexResult, Weight, sum_of_parallel, summable
from gblas.primitives import Array, Closure, Primitives

_BLOCK_VERTICES = 50  # a block is split once it has about this many
_HEAVIEST_PAIR = 4  # times the mean load of the level: heavier vertices are hard to balance
_GIANTS_PER_PART = 8  # a vertex is a giant if fewer than this many fill a part
_STALLED = 0.95  # a level that keeps this share of the vertices is not worth having
# A level is kept, and refined, only if it has at most this share of the arcs of the last that was.
# That saves steps where levels shrink slowly, and memory where skewed degrees let few arcs merge.
_KEPT_SHARE = 0.6
# The vertices and arcs in all tries of a split: a fixed number, or a share of the graph's arcs.
_LEAST_BUDGET, _BUDGET_SHARE = 1 << 18, 8
_COARSE_DARING, _FINE_DARING = 0.75, 0.25  # see `Mover.improve`
_WEIGHT_BITS = 58  # shared by the sum of the edges' weights and the number of a part


class Partition:
    """The result of `partition`.

    Attributes
    ----------
    parts
        For each vertex, its part, from 0 to k - 1.
    cut
        The weight of the edges between parts: an `int`, or a `float` if the weights are floats.
    """

    def __init__(self, parts: VertexResult, k: int, cut: int | float) -> None:
        self.parts, self.cut, self._k = parts, cut, k

    def __repr__(self) -> str:
        return f"<partition into {self._k} with a cut of {self.cut}, on {self.parts.device}>"


class _Goal(NamedTuple):
    k: int
    imbalance: float
    total: int  # of the loads
    limit: int  # on a part's load

    def heaviest_pair(self, level: Level) -> int:
        return max(2, _HEAVIEST_PAIR * self.total // level.size)

    def giants_above(self, level: Level) -> int:
        """A giant's move upsets the balance so much that restoring it ruins the cut."""
        return max(self.heaviest_pair(level), self.limit // _GIANTS_PER_PART)

    def loose_limits(self, shares: np.ndarray, spare: int) -> np.ndarray:
        """For blocks of `shares` parts, with at least `spare` beyond their due."""
        dues = np.ceil(shares * (self.total / self.k))
        limits = np.maximum(shares * float(self.limit), dues + spare)
        return np.minimum(limits, 2.0 * self.total).astype(np.int64)


def partition(
    graph: GraphLike,
    k: int,
    imbalance: float = 0.03,
    *,
    weight: Weight = True,
    vertex_weight: Any = None,
    seed: int | None = 0,
) -> Partition:
    """Divide the vertices into k parts of nearly equal weight, with little weight between them.

    No part is empty. Loops and direction are ignored: parallel edges add up, and the two
    directions between two vertices are one edge, with the greater of their weights.

    Parameters
    ----------
    imbalance
        No part weighs more than ``1 + imbalance`` times the mean, or, if the vertex weights are
        whole numbers and this is more, than the mean rounded up.
    weight
        What it costs to cut each edge, as for `sssp`: finite, and not negative.
    vertex_weight
        A vertex attribute's name, a function of a vertex, a mapping from vertex to weight, or one
        weight a vertex as an array, a `Vector` or a result. By default every vertex counts 1.
    seed
        Another seed gives another partition, and None a new one each time.

    Returns
    -------
    Partition
        With `.parts` and `.cut`.

    Raises
    ------
    ValueError
        If the vertex weights are too uneven for a balanced partition to be found.

    Notes
    -----
    k is any number from 1 to the number of vertices, and a part has no lower limit. To pay for both
    directions of an edge, pass ``A + A.T``. A METIS file's vertex weights are the attribute
    "weight".

    A vertex that is too heavy for any one part raises a `ValueError` that names it. A balanced
    packing is always found for equal weights, and wherever putting the heaviest first into the
    lightest part succeeds. Vertex weights with fractions, or with a sum of 2⁵⁶ or more, are rounded
    to about 2⁻⁵⁶ of their sum, and the limit then has a slack of one part in 10¹². An integer cut
    of 2⁶³ - 1 or more raises `OverflowError`, and so does a cut that is beyond float64.

    Coarser levels need memory beside the graph. It makes thousands of calls of primitives even on a
    small graph, and its first run on a GPU compiles dozens of small kernels.

    Examples
    --------
    >>> import gblas as gb
    >>> ring = gb.Graph.from_edges(list("abcd"), list("bcda"), attributes={"weight": [9, 1, 9, 2]})
    >>> halves = gb.algorithms.partition(ring, 2)
    >>> halves.cut, bool(halves.parts["a"] == halves.parts["b"])
    (3, True)
    """
    g = GraphInput(graph)
    k, imbalance = _checked_k(k, g.size), _checked_imbalance(imbalance)
    first = chosen_seed(seed) << 24
    salts = (np.uint64(stream * int(SALT) % 2**64) for stream in count(first + 1))
    matrix = g.strengths(weight, "a partition", sum_of_parallel, both_ways=max)
    matrix = matrix.select(lambda _, i, j: i != j)
    p = Primitives.unchecked(matrix)
    loads = vertex_loads(p, g, vertex_weight)
    level = Level(summable(matrix, _WEIGHT_BITS - k.bit_length())[0], loads.values)

    if k == 1:
        parts = p.zeros(level.size, np.int32)
    else:
        parts = _balanced(level, _goal(p, g, loads, k, imbalance), salts)
        fill_empty_parts(level, parts, k)
    return Partition(VertexResult(g, p.vector(parts), "parts"), k, _cut(matrix, parts))


def _checked_k(k: Any, size: int) -> int:
    if isinstance(k, bool) or not hasattr(k, "__index__"):
        raise TypeError(f"k must be an integer, not {k!r}")
    if not 1 <= k <= max(1, size):
        raise ValueError(f"k must be from 1 to the number of vertices, {size}, not {k}")
    return int(k)


def _checked_imbalance(imbalance: Any) -> float:
    if not isinstance(imbalance, Real):
        raise TypeError(f"imbalance must be a number, not {imbalance!r}")
    if not float(imbalance) >= 0:
        raise ValueError(f"imbalance must be 0 or more, not {imbalance}")
    return float(imbalance)


def _goal(p: Primitives, g: GraphInput, loads: Units, k: int, imbalance: float) -> _Goal:
    total = int(p.reduce(np.add, g.size, lambda k, x: x[k], loads.values))
    limit = load_limit(loads, total, k, imbalance)
    if (over := p.first(g.size, lambda v, x, most: x[v] > most, loads.values, limit)) is not None:
        raise ValueError(
            f"vertex {g.label(over)!r} alone weighs more than the "
            f"{limit * (loads.worth or 1):.12g} that a part may hold: raise imbalance= or lower k"
        )
    return _Goal(k, imbalance, total, limit)


def _balanced(level: Level, goal: _Goal, salts: Salts) -> Array:
    limits, effort = np.full(goal.k, goal.limit), Effort(_FINE_DARING, goal.giants_above(level))
    parts, is_balanced = refined(level, _projected(level, goal, salts), limits, effort, salts)
    if not is_balanced:
        # While one part is too heavy, the lightest has room for this much.
        light = goal.limit - -(-goal.total // goal.k) + 1
        if not repack(level, parts, limits, light):
            raise ValueError(
                f"found no way to pack these vertex weights into {goal.k} parts within "
                f"imbalance={goal.imbalance}: raise imbalance= or lower k"
            )
        parts, is_balanced = refined(level, parts, limits, effort._replace(strict=True), salts)
        assert is_balanced
    return parts


def _projected(level: Level, goal: _Goal, salts: Salts) -> Array:
    """The k parts of `level`, refined on the coarser ones."""
    p = Primitives.unchecked(level.matrix)
    budget = max(_LEAST_BUDGET, level.matrix.nnz // _BUDGET_SHARE)
    finer, level = _coarsest(level, goal, salts)
    blocks, shares = p.zeros(level.size, np.int32), np.array([goal.k])
    while True:
        # With less to spare, a block might have no room for any vertex.
        spare = max(0, min(int(p.vector(level.loads).reduce(max)), goal.heaviest_pair(level)) - 1)
        effort = Effort(_COARSE_DARING, goal.giants_above(level))
        while True:
            splits = shares.size < goal.k and (
                not finer or level.size >= _BLOCK_VERTICES * shares.size or shares.size == 1
            )
            if shares.size > 1 and (finer or splits):
                limits = goal.loose_limits(shares, spare)
                blocks, _ = refined(level, blocks, limits, effort, salts)
            if not splits:
                break
            blocks, shares = split(level, blocks, shares, (goal.imbalance, spare), budget, salts)
            # A block that its giants alone overfill would shed all its other vertices, in vain.
            repack(level, blocks, goal.loose_limits(shares, 0), effort.light)
        if not finer:
            return blocks
        level, places = finer.pop()
        blocks = p.take(blocks, places)


def _coarsest(level: Level, goal: _Goal, salts: Salts) -> tuple[list[tuple[Level, Array]], Level]:
    """With the finer ones that are kept, and where each one's vertices are in the next."""
    p = Primitives.unchecked(level.matrix)
    finer: list[tuple[Level, Array]] = []
    while level.size > 2 * _BLOCK_VERTICES:
        coarser, pairs = coarsened(level, goal.heaviest_pair(level), next(salts))
        if coarser.size > _STALLED * level.size:
            break
        if finer and level.matrix.nnz > _KEPT_SHARE * finer[-1][0].matrix.nnz:
            level, places = finer.pop()
            pairs = p.take(pairs, places)
        finer.append((level, pairs))
        level = coarser
    return finer, level


def _cut(matrix: Matrix, parts: Array) -> int | float:
    p = Primitives.unchecked(matrix)
    terms = matrix.nnz, _weight_if_cut, p.edge_at(matrix), parts
    rounded = float(p.reduce(np.add, *terms, np.float64) or 0)
    if rounded == np.inf:
        raise OverflowError("the cut adds up to more than a float holds")
    if matrix.dtype.kind == "f":
        return rounded
    cut = int(p.reduce(np.add, *terms, np.uint64) or 0)  # which may wrap around
    if rounded > 1.5 * 2**63 or cut >= 2**63 - 1:  # where a sum of parallel edges stops
        raise OverflowError("the cut does not fit in 64 bits: use float weights")
    return cut


def _weight_if_cut(k: Any, edge_at: Closure, parts: Any, dtype: type) -> Any:
    """Each edge once: from its lower part."""
    edge = edge_at(k)
    return edge.weight.astype(dtype) if parts[edge.source] < parts[edge.target] else None
