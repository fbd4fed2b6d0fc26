"""Push-relabel: excess runs downhill along edges with room left, until it fills a deficit.

A vertex's height never exceeds its distance to a deficit. In a pulse, each vertex with excess
pushes to its lower neighbours at once, and rises if some is left. When pulses have cost about as
much as a search, a search back from the deficits makes the heights exact again. That global
relabelling alone decides when the work is done.

Along a deep network, many small amounts can trail each other without ever merging, in quadratic
time. Where pulses get nowhere, a wave therefore lets each vertex push once, after all above it.

A round, which is a pulse or a level of a search, costs only the edges of its frontier. A GPU runs
the rounds in one kernel, with a grid barrier each, and hands a deep network's narrow rounds to the
host. A graph in which some edge has no opposite is first merged with its transpose.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gblas.authoring import saturating_sum
from gblas.primitives import Everywhere, Primitives, Routine, Tally, Visit, combine, store, wake
from gblas.semirings import Monoid

LARGEST = 2**63 - 1  # of a capacity, and of all excess together
CUT_OFF = 2**31 - 1  # the height from which no deficit can be reached
_WAVE_FROM_DEPTH = 8  # times as many levels as the last pulses could have moved any excess
_NO_WAVE = 1 << 40  # as a number of pulses

RESET, SEARCH, START, PULSE, LIST, COUNT, WAVE, DONE = range(8)


class Network(NamedTuple):
    """Rows of edges in which every edge with a capacity has a mirror."""

    offsets: Any
    heads: Any
    mirrors: Any  # the position of the reverse edge, or an edge's own if it has none
    room: Any  # uint64, since two opposite capacities can end up on one edge
    excess: Any  # int64 for each vertex; a deficit is negative
    heights: Any = None  # this and the next belong to `drain`
    feeders: Any = None  # in a wave, the neighbours that may still push to a vertex


class _FlowState(NamedTuple):
    step: Any = RESET
    level: Any = 0
    budget: Any = 0
    pulses: Any = _NO_WAVE
    most: Any = 0  # what a search can cost, beside its rounds themselves


class _Active(NamedTuple):
    vertex: Any
    height: Any
    excess: Any


def drain(p: Primitives, network: Network) -> Any:
    """Move all the excess that can reach a deficit, in place. Gives the exact heights."""
    size = network.excess.size
    network = network._replace(heights=p.empty(size, np.int32), feeders=p.empty(size, np.int32))
    p.run(_DRAIN, network.offsets, _FlowState(most=network.heads.size + 3 * size), network)
    return network.heights


def next_in_search(state: Any, tally: Tally) -> Any:
    """After RESET or SEARCH. What a global relabelling costs is the budget until the next."""
    if state.step == RESET:
        return state._replace(step=SEARCH, level=1, budget=tally.cost)
    step = np.where(tally.woken > 0, SEARCH, START)
    return state._replace(step=step, level=state.level + 1, budget=state.budget + tally.cost)


def _next(state: Any, tally: Tally, _: Network) -> Any:
    if state.step < START:
        return next_in_search(state, tally)
    if state.step == START:
        step = np.where(state.pulses * _WAVE_FROM_DEPTH < state.level, LIST, PULSE)
        return state._replace(step=np.where(tally.woken > 0, step, DONE), pulses=0)
    if state.step == PULSE and tally.woken > 0:
        # The search may have run on a device whose rounds cost more.
        budget = min(state.budget, state.most + state.level * tally.cost) - tally.cost
        step = np.where(budget > 0, PULSE, RESET)
        return state._replace(step=step, budget=budget, pulses=state.pulses + 1)
    step = np.where(state.step == LIST, COUNT, WAVE)
    return state._replace(step=np.where(tally.woken > 0, step, RESET), pulses=_NO_WAVE)


# Global relabelling


def _reset(vertex: Any, _: Any, network: Network) -> Iterator[Any]:
    lacks = network.excess[vertex] < 0
    yield store(network.heights, vertex, np.where(lacks, 0, CUT_OFF))
    if lacks:
        yield wake(vertex)


def _unreached_tail(_: Any, edge: Any, state: Any, network: Network) -> Any:
    tail, back = network.heads[edge], network.mirrors[edge]
    return tail if (network.heights[tail] == CUT_OFF) & (network.room[back] > 0) else None


def _reach(
    _: Any, edge: Any, tail: Any, before: None, state: Any, network: Network
) -> Iterator[Any]:
    yield store(network.heights, tail, state.level)
    yield wake(tail)


def _wake_active(vertex: Any, _: Any, network: Network) -> Iterator[Any]:
    if (network.excess[vertex] > 0) & (network.heights[vertex] < CUT_OFF):
        yield wake(vertex)


# Pulses. An edge goes downhill one way only, so two vertices never push along the same one.


def _if_active(vertex: Any, _: Any, network: Network) -> Any:
    own = _Active(vertex, network.heights[vertex], network.excess[vertex])
    return own if (own.excess > 0) & (own.height < CUT_OFF) else None


def _outlet(own: _Active, edge: Any, _: Any, network: Network) -> Any:
    """How much the edge can take, and whether it leads to the same height."""
    height, room = network.heights[network.heads[edge]], network.room[edge]
    most = min(room, own.excess.astype(np.uint64)).astype(np.int64)
    if (room > 0) & (height <= own.height):
        return np.where(height < own.height, most, 0), height == own.height
    return None


_OUTLETS = Monoid(lambda a, b: (saturating_sum(a[0], b[0]), a[1] | b[1]), (0, False))


def _push(
    own: _Active, edge: Any, outlet: Any, before: Any, _: Any, network: Network
) -> Iterator[Any]:
    amount = min(outlet[0], own.excess - before[0])
    if amount > 0:
        yield from _send(network, edge, amount)
        yield wake(network.heads[edge])


def _send(network: Network, edge: Any, amount: Any) -> Iterator[Any]:
    yield combine(network.room, np.add, edge, -amount)
    yield combine(network.room, np.add, network.mirrors[edge], amount)
    yield combine(network.excess, np.add, network.heads[edge], amount)


def _relabel(own: _Active, outlets: Any, _: Any, network: Network) -> Iterator[Any]:
    """By two at most, since a neighbour one higher may just be making room on the edge to it."""
    yield combine(network.excess, np.add, own.vertex, -min(own.excess, outlets[0]))
    if outlets[0] < own.excess:
        height = own.height.astype(np.int64) + np.where(outlets[1], 1, 2)
        yield store(network.heights, own.vertex, np.minimum(height, CUT_OFF))
        yield wake(own.vertex)


# A wave, under exact heights


def _wake_reached(vertex: Any, _: Any, network: Network) -> Iterator[Any]:
    if network.heights[vertex] < CUT_OFF:
        yield wake(vertex)


def _one_if_feeder(vertex: Any, edge: Any, _: Any, network: Network) -> Any:
    is_above = network.heights[network.heads[edge]] > network.heights[vertex]
    return (is_above & (network.room[network.mirrors[edge]] > 0)).astype(np.int32)


def _note_feeders(vertex: Any, count: Any, _: Any, network: Network) -> Iterator[Any]:
    yield store(network.feeders, vertex, count)
    if count == 0:
        yield wake(vertex)


def _if_fed(vertex: Any, _: Any, network: Network) -> Any:
    own = _Active(vertex, network.heights[vertex], np.maximum(network.excess[vertex], 0))
    return own if network.feeders[vertex] == 0 else None


def _pass_on(
    own: _Active, edge: Any, outlet: Any, before: Any, _: Any, network: Network
) -> Iterator[Any]:
    if not outlet[1]:
        yield combine(network.feeders, np.add, network.heads[edge], -1)
        yield wake(network.heads[edge])
        amount = min(outlet[0], own.excess - before[0])
        if amount > 0:
            yield from _send(network, edge, amount)


def _retire(own: _Active, outlets: Any, _: Any, network: Network) -> Iterator[Any]:
    yield combine(network.excess, np.add, own.vertex, -min(own.excess, outlets[0]))
    yield store(network.feeders, own.vertex, -1)


_DRAIN = Routine(
    (
        Everywhere(_reset),
        Visit(lambda vertex, *_: vertex, _unreached_tail, write=_reach),
        Everywhere(_wake_active),
        Visit(_if_active, _outlet, _OUTLETS, _push, _relabel),
        Everywhere(_wake_reached),
        Visit(lambda vertex, *_: vertex, _one_if_feeder, np.add, leave=_note_feeders),
        Visit(_if_fed, _outlet, _OUTLETS, _pass_on, _retire),
    ),
    _next,
)
