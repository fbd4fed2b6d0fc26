"""Coarsening for `partition`: match vertices, and contract each pair."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gblas import Matrix
from gblas.primitives import Array, Primitives, hashed

_ROUNDS = 4  # of matching: later ones find few pairs
_TWO_HOPS_BELOW = 0.6  # with a smaller share of the vertices matched, a level would hardly shrink
_NOISE = 0.25  # in a rating, so that smoothly rising weights do not allow only one match a round
_LEAST_WEIGHT = 2.0**-6  # so that the noise orders weightless edges too
_LOWER_HALF = 0xFFFFFFFF
_CLEARED_ARRAYS, _CLEARED_WORDS = 16, 1 << 20  # the most that one launch clears for later


class Level(NamedTuple):
    """An undirected graph without loops. Its weights, and its vertices' loads, are int64."""

    matrix: Matrix
    loads: Array

    @property
    def size(self) -> int:
        return self.loads.size


class Arcs(NamedTuple):
    """CSR with each entry's row spelled out."""

    offsets: Array
    rows: Array
    columns: Array
    weights: Array

    @classmethod
    def of(cls, matrix: Matrix) -> Arcs:
        p = Primitives.unchecked(matrix)
        offsets, columns, weights = p.csr(matrix)
        rows = p.map(matrix.nnz, lambda k, edge_at: edge_at(k).source, p.edge_at(matrix))
        return cls(offsets, rows, columns, weights)

    @property
    def size(self) -> int:
        return self.offsets.size - 1

    @property
    def nnz(self) -> int:
        return self.columns.size


def totals(p: Primitives, count: int, groups: Array, values: Array) -> Array:
    """The sum of the values in each of `count` groups."""
    sums = p.zeros(count, np.int64)
    p.scatter(sums, values.size, lambda k, at, x: (at[k], x[k]), groups, values, add=np.add)
    return sums


def cleared(p: Primitives, size: int) -> Iterator[Array]:
    """Arrays of int64 zeros. Small ones are cleared many at a time, which saves launches."""
    count = max(1, min(_CLEARED_ARRAYS, _CLEARED_WORDS // size))
    while True:
        whole = p.zeros(count * size, np.int64)
        yield from (whole[first : first + size] for first in range(0, whole.size, size))


def at_place(k: Any, values: Any, places: Any) -> Any:
    return values[places[k]]


def coarsened(level: Level, heaviest: int, salt: np.uint64) -> tuple[Level, Array]:
    """A level of pairs with loads of at most `heaviest`, and the pair that each vertex is in."""
    p, size = Primitives.unchecked(level.matrix), level.size
    mates = _mates(p, Arcs.of(level.matrix), level.loads, heaviest, salt)
    before = p.scan(size, lambda v, mates: mates[v] < v, mates, dtype=np.int32)
    count = p.item(before, -1)
    pairs = p.map(size, _pair_number, mates, before)
    matrix = p.contract(level.matrix, pairs, count, np.add, loops=False)
    return Level(matrix, totals(p, count, pairs, level.loads)), pairs


def _pair_number(v: Any, mates: Any, before: Any) -> Any:
    return before[np.maximum(v, mates[v])]


def _mates(p: Primitives, arcs: Arcs, loads: Array, heaviest: int, salt: np.uint64) -> Array:
    """Handshaking: single vertices bid for their best single neighbour, and mutual bids match."""
    ratings = p.map(arcs.nnz, _rating, arcs, loads, heaviest, salt).view(np.int32)  # same order
    mates, zeros = p.full(arcs.size, np.int32(-1)), cleared(p, arcs.size)
    for round_ in range(_ROUNDS):
        p.scatter(bids := next(zeros), arcs.nnz, _bid, arcs, ratings, mates, add=max)
        mates = p.map(arcs.size, _mate, bids, mates)
        if round_ == 0:
            favourites = bids

    # Isolated vertices pair up too, and if need be those that favour one neighbour, as leaves do.
    single = p.compact(arcs.size, lambda v, mates: mates[v] < 0, mates)
    two_hops = np.bool_(arcs.size - single.size < _TWO_HOPS_BELOW * arcs.size)
    keys = p.map(single.size, _kinship, single, favourites, two_hops, loads, heaviest)
    order = p.argsort(keys)
    p.scatter(mates, single.size & ~1, _pair_if_akin, order, keys, single, loads, heaviest)
    return mates


def _rating(k: Any, arcs: Arcs, loads: Any, heaviest: Any, salt: Any) -> Any:
    """Heavy edges between light vertices come first, which keeps the loads even. 0 bars a pair."""
    v, u = np.minimum(arcs.rows[k], arcs.columns[k]), np.maximum(arcs.rows[k], arcs.columns[k])
    noise = hashed(v.astype(np.int64) << 32 | u, salt).astype(np.int64) * (_NOISE / 2**63)
    weight = np.maximum(arcs.weights[k].astype(np.float64), _LEAST_WEIGHT)
    both = np.maximum(loads[v], 1).astype(np.float64) * np.maximum(loads[u], 1)
    rating = weight * weight / both * (1 + noise)
    return np.where(loads[v] + loads[u] <= heaviest, rating, 0).astype(np.float32)


def _bid(k: Any, arcs: Arcs, ratings: Any, mates: Any) -> Any:
    v, u = arcs.rows[k], arcs.columns[k]
    if mates[v] >= 0 or mates[u] >= 0:
        return None
    return v, ratings[k].astype(np.int64) << 32 | u + 1


def _mate(v: Any, bids: Any, mates: Any) -> Any:
    if bids[v] >> 32 == 0:
        return mates[v]
    u = (bids[v] & _LOWER_HALF).astype(np.int32) - 1
    return np.where(bids[u] & _LOWER_HALF == v + 1, u, mates[v])


def _kinship(k: Any, single: Any, favourites: Any, two_hops: Any, loads: Any, heaviest: Any) -> Any:
    """Kin have the same upper half, and sort by load."""
    v = single[k]
    favourite = favourites[v] & _LOWER_HALF
    kin = np.where(two_hops | (favourite == 0), favourite, ~k)
    return kin << 32 | (np.minimum(loads[v] / heaviest, 1) * 0xFFFF).astype(np.int64)


def _pair_if_akin(k: Any, order: Any, keys: Any, single: Any, loads: Any, heaviest: Any) -> Any:
    own, other = order[k], order[k ^ 1]
    light = loads[single[own]] + loads[single[other]] <= heaviest
    return (single[own], single[other]) if light & (keys[own] >> 32 == keys[other] >> 32) else None
