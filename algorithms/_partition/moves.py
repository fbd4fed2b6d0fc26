"""The two kinds of step that refine a partition. Each moves many vertices at once."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gblas.algorithms._partition.coarsening import Arcs, at_place, cleared
from gblas.primitives import Array, Edge, Primitives, hashed

Salts = Iterator[np.uint64]

_AMPLE = np.int64(2**62)  # more than any load
_NEVER = np.int64(2**63 - 1)  # the key of a vertex that is in no queue
_HOME = np.int64(2**63 - 1)  # less its ties, the score of a vertex's own part: above any other
_RANKS, _TIE_BITS = 1 << 23, 8  # both fit in the lower half of a key
_LAST = 0xFFFFFFFF  # the lower half for a vertex that stays, behind all that may leave its part
# Sums are spread over many words, since atomics on one take turns. Few reach the host sooner.
_MOST_WORDS, _ARCS_PER_WORD = 1 << 9, 1 << 12


class Zone(NamedTuple):
    """Vertices to move. Those from `free` on have no arcs, and stand for all that stays put."""

    arcs: Arcs
    loads: Array
    free: int


class _Step(NamedTuple):
    """Where a step starts from."""

    parts: Array
    loads: Array
    room: Array  # in each part, negative if it is too heavy
    salt: np.uint64
    bits: int  # that tell apart the parts of a group


class Mover:
    """A partition on the move. `limits` has a row for each group of parts that trade vertices."""

    def __init__(
        self, p: Primitives, zone: Zone, parts: Array, limits: np.ndarray, salts: Salts
    ) -> None:
        self.parts, self._p, self._zone, self._limits, self._salts = parts, p, zone, limits, salts
        arcs = zone.arcs
        self._links = p.from_csr((arcs.size,) * 2, arcs.offsets, arcs.columns, arcs.weights)
        self._locked = p.zeros(arcs.size, bool)
        weight = p.reduce(np.add, arcs.nnz, lambda k, x: x[k], arcs.weights)
        self._usual_cost = float(weight or 1) / max(1.0, float(limits.sum(dtype=float)))
        self._shift = (min(arcs.nnz // _ARCS_PER_WORD, _MOST_WORDS) // limits.size).bit_length()
        self._zeros = cleared(p, 2 * limits.size << self._shift)

    def measure(self) -> tuple[np.ndarray, np.ndarray]:
        """For each group, the load beyond its limits, and twice the cut that can move."""
        p, sums, count = self._p, next(self._zeros), self._zone.arcs.nnz
        operands = self._zone, self.parts, count, self._shift
        p.scatter(sums, count + self.parts.size, _cut_or_load, *operands, add=np.add)
        found = p.to_numpy(sums).reshape(*self._limits.shape, 2, -1).sum(axis=3)
        self._room = self._limits - found[..., 0]
        return np.maximum(-self._room, 0).sum(axis=1), found[..., 1].sum(axis=1)

    def _bidding(self, room: Array) -> tuple[_Step, tuple[Array, Array]]:
        """With the two parts next to each vertex that score best."""
        bits = self._limits.shape[1].bit_length()
        step = _Step(self.parts, self._zone.loads, room, next(self._salts), bits)
        count = self._limits.size
        return step, self._p.top_keys(self._links, _tie, _bid, step, k=2, key_count=count)

    def improve(self, daring: float, light: int = int(_AMPLE)) -> None:
        """Label propagation, which ignores balance.

        A vertex is eager if it loses less than `daring` of its ties, is `light`, and did not move
        last time. It moves if that does no harm once its neighbours with more to gain have moved.
        """
        p, arcs, (step, bids) = self._p, self._zone.arcs, self._bidding(_AMPLE)
        operands = step, bids, self._locked, daring, light
        wishes, hopes, gains = p.map(arcs.size, _wish_and_zero, *operands)
        p.scatter(gains, arcs.nnz, _gain_in_turn, arcs, self.parts, wishes, hopes, add=np.add)
        self.parts, self._locked = p.map(arcs.size, _moved_if_harmless, self.parts, wishes, gains)

    def relieve(self, *, strict: bool = False) -> None:
        """Parts that `measure` found too heavy shed the vertices that cost least for their load.

        Only a `strict` step turns vertices away from a part that they would overfill.
        """
        p, size, loads = self._p, self.parts.size, self._zone.loads
        relief = _Relief.of(p, self._room, self._limits)
        step, bids = self._bidding(relief.room)
        operands = step, bids, relief, self._zone.free, self._usual_cost, np.bool_(strict)
        targets, keys, self.parts = p.map(size, _eviction, *operands)
        queues = _Queues.of(p, keys, loads)
        if not strict:
            p.scatter(self.parts, size, _departure, queues, relief.stops, targets)
            return
        keys = p.empty(size, np.int64)
        p.scatter(keys, size, _application, queues, relief.stops, targets)
        queues = _Queues.of(p, keys, loads)
        ordered = p.take(keys, queues.order)
        p.scatter(self.parts, size, _admission, queues, ordered, relief.room)


def _cut_or_load(k: Any, zone: Zone, parts: Any, count: Any, shift: Any) -> Any:
    """The arcs, and then the vertices. Runs of 32 share a word, and are added up on the way."""
    word = k >> 5 & (1 << shift) - 1
    if k >= count:
        return parts[k - count].astype(np.int64) * 2 << shift | word, zone.loads[k - count]
    v, u, weight = zone.arcs.rows[k], zone.arcs.columns[k], zone.arcs.weights[k]
    if parts[v] == parts[u]:
        return None
    total = parts[v].astype(np.int64) * 2 + 1
    return total << shift | word, np.where(u < zone.free, weight, 2 * weight)


def _tie(edge: Edge, step: _Step) -> Any:
    return step.parts[edge.target], edge.weight


def _bid(v: Any, part: Any, ties: Any, step: _Step) -> Any:
    """Salted, so that a draw between parts goes a different way in each step."""
    if part == step.parts[v]:
        return _HOME - ties
    if step.room[part] < step.loads[v]:
        return None
    return ties << step.bits | (part ^ step.salt.astype(np.int64)) & (1 << step.bits) - 1


def _best_move(v: Any, step: _Step, bids: Any) -> Any:
    """The best other part with room or -1, what the cut gains by that, and the ties at home."""
    keys, scores = bids
    at_home = keys[2 * v] == step.parts[v]
    held, other = np.where(at_home, _HOME - scores[2 * v], 0), 2 * v + at_home
    return keys[other], np.where(keys[other] < 0, 0, scores[other] >> step.bits) - held, held


def _wish_and_zero(v: Any, step: _Step, bids: Any, locked: Any, daring: Any, light: Any) -> Any:
    """The part to go to, which is its own unless it is eager, and the gain if no other moves."""
    part, gain, held = _best_move(v, step, bids)
    promising = (gain >= 0) | (-gain < np.floor(daring * held))
    eager = (part >= 0) & promising & ~locked[v] & (step.loads[v] <= light)
    return np.where(eager, part, step.parts[v]), gain, np.int64(0)


def _gain_in_turn(k: Any, arcs: Arcs, parts: Any, wishes: Any, hopes: Any) -> Any:
    v = arcs.rows[k]
    if wishes[v] == parts[v]:
        return None
    u, weight = arcs.columns[k], arcs.weights[k]
    ahead = (hopes[u] > hopes[v]) | ((hopes[u] == hopes[v]) & (u < v))
    part = np.where(ahead, wishes[u], parts[u])
    return v, np.where(part == wishes[v], weight, np.where(part == parts[v], -weight, 0))


def _moved_if_harmless(v: Any, parts: Any, wishes: Any, gains: Any) -> Any:
    part = np.where(gains[v] >= 0, wishes[v], parts[v])
    return part, part != parts[v]


class _Relief(NamedTuple):
    """What shedding load needs to know of each part."""

    room: Array
    stops: Array  # if it is too heavy, the load in all queues up to its last vertex to leave
    chances: Array  # running sums, in proportion to the room
    roomiest: Array  # for each group
    width: int  # of a group

    @classmethod
    def of(cls, p: Primitives, room: np.ndarray, limits: np.ndarray) -> _Relief:
        """In one transfer."""
        count, width, open_room = room.size, room.shape[1], np.maximum(room, 0)
        stops = ((limits - room) * (room < 0)).cumsum() - limits.ravel()
        chances = np.ceil(open_room / max(1, open_room.max()) * 2**30).astype(np.int64).cumsum()
        whole = p.array(np.concatenate([room.ravel(), stops, [0], chances, room.argmax(axis=1)]))
        second, end = 2 * count, 3 * count + 1
        return cls(whole[:count], whole[count:second], whole[second:end], whole[end:], width)

    def refuge(self, home: Any, load: Any, draw: Any) -> Any:
        """A part drawn in proportion to its room or, if that is too little, the roomiest."""
        group, chances = home // self.width, self.chances
        first, stop = group * self.width, (group + 1) * self.width
        ticket = chances[first] + draw % np.maximum(chances[stop] - chances[first], 1)
        drawn = chances.search(ticket + 1, first + 1, stop) - 1
        fits = self.room[drawn] >= load
        return np.where(fits, drawn, first + self.roomiest[group]).astype(np.int32)


class _Queues(NamedTuple):
    """Vertices queue at the part in their key's upper half, and the queues follow each other."""

    keys: Array
    order: Array
    before: Array  # the load ahead of each place

    @classmethod
    def of(cls, p: Primitives, keys: Array, loads: Array) -> _Queues:
        order = p.argsort(keys)
        return cls(keys, order, p.scan(keys.size, at_place, loads, order, dtype=np.int64))

    def must_leave(self, k: Any, stops: Any) -> Any:
        key = self.keys[self.order[k]]
        may_leave = key & _LAST != _LAST
        return may_leave & (self.before[k] < stops[np.where(may_leave, key >> 32, 0)])


def _eviction(
    v: Any, step: _Step, bids: Any, relief: _Relief, free: Any, usual_cost: Any, strict: Any
) -> Any:
    """Where a vertex would go, its key in the queue to leave its part, and that part."""
    home, load, draw = step.parts[v], step.loads[v], (hashed(v, step.salt) >> 1).astype(np.int64)
    queue = home.astype(np.int64) << 32
    if (step.room[home] >= 0) | (v >= free) | (load == 0):
        return home, np.where(step.room[home] >= 0, _NEVER, queue | _LAST), home
    wish, gain, _ = _best_move(v, step, bids)
    target = wish if wish >= 0 else relief.refuge(home, load, draw)
    fits = step.room[target] >= load
    # Where nothing fits, any vertex may go, and the next steps send lighter ones back.
    cost = -gain / (load * usual_cost)
    rank = ((1 + cost / (1 + abs(cost))) * (_RANKS // 2)).astype(np.int64)
    place = np.where(fits, rank, _RANKS + 1) << _TIE_BITS | draw >> 63 - _TIE_BITS
    return target, queue | np.where(strict & ~fits, _LAST, place), home


def _departure(k: Any, queues: _Queues, stops: Any, targets: Any) -> Any:
    v = queues.order[k]
    return (v, targets[v]) if queues.must_leave(k, stops) else None


def _application(k: Any, queues: _Queues, stops: Any, targets: Any) -> Any:
    """A vertex that must leave keeps its rank in the queue at its target."""
    v = queues.order[k]
    key = targets[v].astype(np.int64) << 32 | queues.keys[v] & _LAST
    return v, np.where(queues.must_leave(k, stops), key, _NEVER)


def _admission(k: Any, queues: _Queues, ordered: Any, room: Any) -> Any:
    if ordered[k] == _NEVER:
        return None
    part = ordered[k] >> 32
    start = queues.before[ordered.search(part << 32, 0, k)]
    return (queues.order[k], part) if queues.before[k + 1] - start <= room[part] else None
