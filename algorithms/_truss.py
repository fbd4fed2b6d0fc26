"""The k-truss (Cohen): drop each edge that lies in fewer than k - 2 triangles, until none does.

An edge's triangles are its entry of (A +.pair A). That masked product is repeated while it removes
much. The rest is peeled, as in Wang and Cheng's method: an edge that goes looks only at its own
triangles, so a long cascade costs no more than a short one.
"""

from __future__ import annotations

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

import gblas as gb
from gblas.algorithms._neighborhoods import row_lengths, upward
from gblas.authoring import GraphInput, GraphLike
from gblas.primitives import (
    Array,
    Edge,
    Everywhere,
    Primitives,
    Routine,
    Rows,
    Visit,
    combine,
    store,
    wake,
)
from gblas.semirings import plus_pair

_RECOUNT_BELOW = 0.8  # the share of edges left, under which counting again is the quicker way
_STAYS = np.int32(2**31 - 1)


def k_truss(graph: GraphLike, k: int) -> gb.Graph:
    """The largest subgraph in which every edge lies in at least k - 2 triangles.

    Direction is ignored, and parallel edges count once and stay or go together. Loops go, and so do
    the vertices that are left without an edge. Labels and attributes are kept.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges(["a", "b", "c", "c"], ["b", "c", "a", "d"])
    >>> gb.algorithms.k_truss(G, 3).labels.tolist()
    ['a', 'b', 'c']
    """
    g = GraphInput(graph)
    if (k := operator.index(k)) < 2:
        raise ValueError(f"k must be at least 2, not {k}")
    links = _truss(g.matrix(both_ways=True, loops=False), min(k - 2, g.size))
    arrays = Primitives.unchecked(links)
    rows, ends = arrays.csr(links), g.edges()
    edges = arrays.map(ends[0].size, lambda e, us, vs, of: of.has(us[e], vs[e]), *ends, rows)
    return g.subgraph(edges, arrays.map(g.size, lambda v, rows: rows.length(v) > 0, rows))


def _truss(links: gb.Matrix, least: int) -> gb.Matrix:
    while least and links.nnz:
        once = upward(links, row_lengths(links))
        support = gb.matmul(links, links, plus_pair, mask=once.structure)
        kept = support.select(lambda triangles: triangles >= least)
        if 2 * kept.nnz == links.nnz:
            break
        if 2 * kept.nnz > _RECOUNT_BELOW * links.nnz:
            return _mirrored(_peeled(support, least))
        links = _mirrored(kept)
    return links


def _mirrored(once: gb.Matrix) -> gb.Matrix:
    flags = once.apply(lambda _: True)
    return gb.union(flags, flags.T, max)


class _Peeling(NamedTuple):
    """Row e of the routine is the neighbours of edge e's lower end. Row m + e is empty."""

    numbered: Rows  # both ways, with each edge's number
    lower: Array
    upper: Array
    offsets: Array
    support: Array
    gone: Array  # the wave in which each edge goes
    m: int
    least: int


class _State(NamedTuple):
    step: Any
    wave: Any


def _peeled(support: gb.Matrix, least: int) -> gb.Matrix:
    """The edges that stay, of those that lie in a triangle, which `support` has once each."""
    arrays, m = Primitives.unchecked(support), support.nnz
    numbers = arrays.with_values(support, arrays.arange(m))
    numbered, once = arrays.csr(gb.union(numbers, numbers.T, min)), arrays.csr(support)
    lower = arrays.csr(arrays.edge_map(support, lambda edge: edge.source)).values
    offsets = arrays.scan(2 * m, _row_length, numbered, lower, m)
    counts = arrays.map(m, lambda e, counts: counts[e].astype(np.int32), once.values)
    gone = arrays.full(m, _STAYS)
    peeling = _Peeling(numbered, lower, once.columns, offsets, counts, gone, m, least)
    arrays.run(_PEEL, offsets, _State(0, 0), peeling)
    return arrays.edge_map(support, _if_stays, gone)


def _row_length(e: Any, numbered: Rows, lower: Any, m: Any) -> Any:
    return numbered.length(lower[e]) if e < m else 0


def _test(e: Any, state: _State, of: _Peeling) -> Iterator[Any]:
    if of.support[e] < of.least and of.gone[e] == _STAYS:
        yield store(of.gone, e, state.wave)
        yield wake(e)


def _other_sides(e: Any, position: Any, state: _State, of: _Peeling) -> Any:
    """The two edges that close a triangle with e, unless an earlier wave broke it."""
    links = of.numbered
    near = links.offsets[of.lower[e]] + position - of.offsets[e]
    if of.gone[links.values[near]] < state.wave:
        return None
    far = links.find(of.upper[e], links.columns[near])
    if far is None or of.gone[links.values[far]] < state.wave:
        return None
    return links.values[near], links.values[far]


def _weaken(e: Any, _: Any, sides: Any, __: Any, state: _State, of: _Peeling) -> Iterator[Any]:
    for side, third in (sides[0], sides[1]), (sides[1], sides[0]):
        # Of two edges that go together, only the first tells the one that stays.
        if (of.gone[side] == _STAYS) & ((of.gone[third] == _STAYS) | (e < third)):
            yield combine(of.support, operator.add, side, -1)
            yield wake(of.m + side)


def _next(state: _State, tally: Any, _: _Peeling) -> _State:
    step = np.where(tally.woken == 0, -1, np.where(state.step == 1, 2, 1))
    return _State(step, state.wave + (state.step == 1))


def _if_stays(edge: Edge, gone: Any) -> Any:
    return True if gone[edge.position] == _STAYS else None


_PEEL = Routine(
    (
        Everywhere(_test, stop=lambda state, of: of.m),
        Visit(lambda e, state, of: e, _other_sides, write=_weaken),
        Visit(
            lambda row, state, of: row - of.m,
            lambda e, position, state, of: e,
            leave=lambda e, total, state, of: _test(e, state, of),
        ),
    ),
    _next,
)
