"""Cutting every block of a partition in two.

Each try is a copy of the level without the edges between blocks, so all tries of all blocks are
one graph, and take the same number of steps as one would. A try starts from random heights,
smooths them along the edges, puts the lower vertices on one side, and refines that.
"""

from __future__ import annotations

from itertools import islice
from typing import Any

import numpy as np

from gblas import kron
from gblas.algorithms._partition.coarsening import Arcs, Level, at_place, cleared, totals
from gblas.algorithms._partition.moves import Mover, Salts, Zone
from gblas.primitives import Array, Primitives, hashed

_MOST_TRIES = 32  # with 8, cuts of meshes and roads are about 3% longer
_SMOOTHINGS = 16
_OWN_HEIGHT = 0.25  # the share that a smoothing keeps, without which a bipartite graph oscillates
_DARINGS = 0.75, 0.75, 0.75, 0.25  # one for each cycle: the new blocks are refined at length later


def split(
    level: Level,
    blocks: Array,
    shares: np.ndarray,
    leeway: tuple[float, int],
    budget: int,
    salts: Salts,
) -> tuple[Array, np.ndarray]:
    """New blocks and their `shares`: how many parts each must become.

    A half may exceed its due by the greater of `leeway`, a share and a load. The tries have at
    most `budget` vertices and arcs between them, unless one alone has more.
    """
    p, size, count = Primitives.unchecked(level.matrix), level.size, shares.size
    block = p.vector(blocks)
    inner = level.matrix.select(lambda _, i, j: block[i] == block[j])
    tries = min(_MOST_TRIES, max(1, budget // (inner.nnz + size)))
    identity = p.from_csr((tries, tries), p.arange(tries + 1), p.arange(tries), np.int64(1))
    arcs = Arcs.of(kron(identity, inner))
    loads, groups = p.map(arcs.size, _copied_vertex, level.loads, blocks, size, count)

    halves = np.stack([shares - shares // 2, shares // 2], axis=1)
    block_loads = p.to_numpy(totals(p, count, blocks, level.loads))
    dues = np.tile(block_loads[:, None] * halves.astype(float) / shares[:, None], (tries, 1))
    limits = np.maximum(dues * (1 + min(leeway[0], 1)), np.ceil(dues) + leeway[1] * (dues > 0))

    heights = _smooth_heights(p, arcs, next(salts))
    order = p.argsort(p.map(arcs.size, _height_in_group, groups, heights))
    before = p.scan(arcs.size, at_place, loads, order, dtype=np.int64)
    middles = p.array(np.tile(block_loads, tries).cumsum() - dues[:, 1].astype(np.int64))
    sides = p.empty(arcs.size, np.int32)
    p.scatter(sides, arcs.size, _side, order, before, groups, middles)

    mover = Mover(p, Zone(arcs, loads, arcs.size), sides, limits.astype(np.int64), salts)
    for daring in _DARINGS:
        mover.improve(daring)
        mover.improve(daring)
        if mover.measure()[0].any():
            mover.relieve()
    excess, cuts = mover.measure()
    best = np.lexsort([cuts.reshape(tries, count), excess.reshape(tries, count)], axis=0)[0]
    firsts = np.concatenate([[0], np.minimum(shares, 2).cumsum()])
    blocks = p.map(size, _new_block, blocks, mover.parts, *map(p.array, (best * size, firsts)))
    return blocks, halves[halves > 0]


def _copied_vertex(k: Any, loads: Any, blocks: Any, size: Any, count: Any) -> Any:
    return loads[k % size], (k // size * count + blocks[k % size]).astype(np.int32)


def _smooth_heights(p: Primitives, arcs: Arcs, salt: np.uint64) -> Array:
    """Within ±2³⁰, as integers, whose sums are the same in any order."""
    strengths = totals(p, arcs.size, arcs.rows, arcs.weights)
    heights = p.map(arcs.size, lambda v, salt: hashed(v, salt).astype(np.int64) >> 33, salt)
    for smoother in islice(cleared(p, arcs.size), _SMOOTHINGS):
        p.scatter(smoother, arcs.nnz, _pulled_height, arcs, strengths, heights, add=np.add)
        heights = smoother
    return heights


def _pulled_height(k: Any, arcs: Arcs, strengths: Any, heights: Any) -> Any:
    v, u = arcs.rows[k], arcs.columns[k]
    share = arcs.weights[k] / np.maximum(strengths[v], 1)
    return v, share * (_OWN_HEIGHT * heights[v] + (1 - _OWN_HEIGHT) * heights[u])


def _height_in_group(v: Any, groups: Any, heights: Any) -> Any:
    return (groups[v].astype(np.int64) << 32) + heights[v]


def _side(k: Any, order: Any, before: Any, groups: Any, middles: Any) -> Any:
    """Group g has the parts 2g and 2g + 1."""
    group = groups[order[k]]
    return order[k], 2 * group + (before[k] + before[k + 1] > 2 * middles[group])


def _new_block(v: Any, blocks: Any, sides: Any, best: Any, firsts: Any) -> Any:
    block = blocks[v]
    half = firsts[block] + sides[best[block] + v] % 2
    return np.minimum(half, firsts[block + 1] - 1).astype(np.int32)
