"""Moving vertices between communities: each takes the best score in its row of A +.× S.

Row v of S has one entry, in the column of v's community. Vertices take turns in a few random
groups, so that neighbours seldom move at once and cannot swap places for ever. A community
grows less attractive with each vertex that joins it, so of a crowd that wants the same one, only
those go that would still gain had they come in a random order. Otherwise all would come and go.
"""

from __future__ import annotations

import random
from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import gblas as gb
from gblas.algorithms._communities.network import TieNetwork, Volumes
from gblas.primitives import Array, Edge, Primitives

_GROUPS, _FEW_GROUPS = 4, 2
_CALM = 4  # once under one vertex in so many moves, few groups keep neighbours apart well enough
_MOST_SWEEPS = 8
_SETTLED = 0.01  # the share of the vertices with neighbours that may still be moving at the end
_WAKES_ALL = 8  # once one vertex in so many has moved, nearly all have a neighbour that did
_FEW_TIES = 1 << 16  # visiting so many again costs less than finding out which need it
_TIE = 2.0**-40  # gains closer than this share of a vertex's volume are equal


class _Labelling(NamedTuple):
    labels: Array
    left: Array  # each vertex's label before its last turn
    volumes: Volumes  # of each vertex
    sums: Volumes  # of each label
    price: float  # of joining a unit of volume to another
    seed: int


def moved(
    network: TieNetwork, communities: Array, resolution: float, draws: random.Random
) -> Array:
    """The communities after their vertices have moved until few of them gain by it."""
    p, size = Primitives.unchecked(network.ties), network.size
    state = _start(network, communities, resolution, draws.getrandbits(62))
    awake = everyone = _with_neighbours(network)
    population = _count(p, size, lambda v, flags: flags[v], everyone)
    groups = _GROUPS
    for sweep in range(_MOST_SWEEPS):
        for rows in _turns(p, awake, state.seed + sweep, groups):
            _move(p, state, rows, p.top_keys(network.ties, _tie, _gain, state, rows=rows))
        flags = awake, state.labels, state.left
        if (count := _count(p, size, _has_moved, *flags)) <= _SETTLED * population:
            break
        awake, groups = everyone, _FEW_GROUPS if count * _CALM < population else _GROUPS
        if count * _WAKES_ALL < population and network.ties.nnz > _FEW_TIES:
            movers = p.vector(state.labels, p.map(size, _has_moved, *flags))
            awake = p.cells(p.edge_reduce(movers, network.ties, max, _wake, state.labels)).present
    return state.labels


def refined(
    network: TieNetwork, communities: Array, resolution: float, draws: random.Random
) -> Array:
    """Connected pieces of the communities, each named after its first vertex.

    All vertices start alone. One that still is when its turn comes joins the best piece next to it.
    """
    p, size = Primitives.unchecked(network.ties), network.size
    state = _start(network, p.arange(size), resolution, draws.getrandbits(62))
    for rows in _turns(p, _with_neighbours(network), state.seed, _GROUPS):
        best = p.top_keys(network.ties, _tie_within, _gain, state, communities, rows=rows)
        _move(p, state, rows, best)
    # A vertex may have left in the turn in which others joined it. They follow.
    return p.join(size, size, lambda v, labels: (v, labels[v]), state.labels)


def _start(network: TieNetwork, labels: Array, resolution: float, seed: int) -> _Labelling:
    p, size = Primitives.unchecked(network.ties), network.size
    own = p.map(size, lambda v, of: of[v].astype(np.int32), labels)
    sums = network.volumes_by(own, size)
    return _Labelling(
        own, p.empty(size, np.int32), network.volumes, sums, resolution / network.total, seed
    )


def _turns(p: Primitives, awake: Array, seed: int, groups: int) -> list[Array]:
    """The vertices that are awake, in random groups. Each is mostly in order, for the cache."""
    size = awake.size
    places = p.compact(groups * size, _has_turn, awake, size, seed, groups)
    rows = p.map(places.size, lambda k, at, size: (at[k] % size).astype(np.int32), places, size)
    cuts = [rows.size * turn // groups for turn in range(groups + 1)]
    return [rows[start:stop] for start, stop in pairwise(cuts) if start < stop]


def _move(p: Primitives, state: _Labelling, rows: Array, best: tuple[Array, Array]) -> None:
    labels, left = state.labels, state.left
    crowds = p.zeros(labels.size, np.int64)
    p.scatter(crowds, rows.size, _applicant, rows, *best, state, add=np.add)
    p.scatter((labels, left), rows.size, _relabelled, rows, *best, state, crowds)
    for sums, volumes in zip(state.sums, state.volumes, strict=True):
        p.scatter(sums, 2 * rows.size, _shift, rows, left, labels, volumes, add=np.add)


def _with_neighbours(network: TieNetwork) -> Array:
    p = Primitives.unchecked(network.ties)
    return p.map(network.size, lambda v, at: at[v + 1] > at[v], p.csr(network.ties)[0])


def _count(p: Primitives, size: int, test: Callable[..., Any], *operands: Array) -> int:
    return int(p.reduce(np.add, size, lambda v, f, *of: f(v, *of).astype(int), test, *operands))


def _has_turn(k: Any, awake: Array, size: Any, seed: Any, groups: Any) -> Any:
    return awake[k % size] and (gb.random(seed, k % size) * groups).astype(int) == k // size


def _tie(edge: Edge, state: _Labelling) -> Any:
    return (state.labels[edge.target], edge.weight) if edge.source != edge.target else None


def _tie_within(edge: Edge, state: _Labelling, communities: Array) -> Any:
    v = edge.source
    is_alone = (
        sum(sums[v] - own[v] for sums, own in zip(state.sums, state.volumes, strict=True)) == 0
    )
    return _tie(edge, state) if is_alone and communities[v] == communities[edge.target] else None


def _gain(v: Any, label: Any, ties: Any, state: _Labelling, *_: Array) -> Any:
    """What v adds by being with `label` and not alone. Of equal gains, staying is best."""
    stays, own = label == state.labels[v], [each[v].astype(float) for each in state.volumes]
    others = [
        sums[label] - stays * each[v] for sums, each in zip(state.sums, state.volumes, strict=True)
    ]
    expected = state.price * sum(a * b for a, b in zip(own, others[::-1], strict=True))
    luck = np.where(stays, 2.0, gb.random(state.seed, label))
    return ties - expected + _TIE * sum(own) * luck


def _choice(v: Any, best: Any, gain: Any, state: _Labelling) -> Any:
    """The best neighbouring label. If all lose, a vertex takes its own name where that is free."""
    now = state.labels[v]
    least = _gain(v, now, 0, state)
    if (best >= 0) & (gain > np.maximum(least, 0)):
        return best
    if (least < 0) & (sum(sums[v] for sums in state.sums) == 0):
        return v
    return np.where((best >= 0) & (gain > least), best, now)


def _volume(v: Any, state: _Labelling) -> Any:
    return sum(each[v] for each in state.volumes)


def _applicant(k: Any, rows: Array, keys: Array, gains: Array, state: _Labelling) -> Any:
    wants = (keys[k] >= 0) & (keys[k] != state.labels[rows[k]]) & (gains[k] > 0)
    return (keys[k], _volume(rows[k], state)) if wants else None


def _relabelled(k: Any, rows: Array, keys: Array, gains: Array, *rest: Any) -> Any:
    (state, crowds), v, best, gain = rest, rows[k], keys[k], gains[k]
    now, own, label = state.labels[v], _volume(v, state), _choice(v, best, gain, state)
    ahead = (crowds[np.maximum(best, 0)] - own) * gb.random(state.seed, v, best)
    is_late = (gain > 0) & (state.price * own * ahead > gain * len(state.volumes))
    return v, (np.where(is_late, now, label), now)


def _shift(k: Any, rows: Array, left: Array, labels: Array, volumes: Array) -> Any:
    v, arrives = rows[k >> 1], k & 1
    if left[v] == labels[v]:
        return None
    return np.where(arrives, labels[v], left[v]), np.where(arrives, volumes[v], -volumes[v])


def _has_moved(v: Any, awake: Array, labels: Array, left: Array) -> Any:
    return awake[v] and labels[v] != left[v]


def _wake(label: Any, edge: Edge, labels: Array) -> Any:
    return True if labels[edge.target] != label else None
