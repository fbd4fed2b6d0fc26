"""Maximum bipartite matching by push-relabel, which here is an auction.

A column's price never exceeds the number of rows that must move to free it. Each row without a
column bids for its cheapest one, offering one more than its second cheapest costs. The highest bid
takes the column, and whoever lost it bids next. When bidding has cost about as much as a search, a
search back from the free columns makes the prices exact, so a long chain is walked only once.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from gblas import Matrix
from gblas.algorithms._flow.push_relabel import RESET, START, next_in_search
from gblas.authoring import GraphInput, GraphLike, VertexResult, Vertices
from gblas.primitives import (
    Closure,
    Everywhere,
    Primitives,
    Routine,
    Tally,
    Visit,
    combine,
    hashed,
    store,
    wake,
)
from gblas.semirings import Monoid

_MOST_VERTICES = 2**31 - 1
_NOT_FOR_SALE = 2**31 - 1  # the price of a column that cannot be freed
_LOW_HALF = 2**32 - 1
_FREE, _HOPEFUL = -1, -2  # in place of a row's column; a hopeful row bids when bidding starts
_FIRST_PASSES = 3  # over the entries, before the first search: an easy case needs none

BID, DONE = START + 1, -1  # the steps before these are those of a flow's search


class _Market(NamedTuple):
    """The routine's vertices are the rows, then the columns; its positions follow suit."""

    rows: Any
    entries: Any
    columns_of_rows: Any
    rows_of_columns: Any
    choices: Any  # each row's last bid
    seats: Any  # for each column, its price in the high half and 1 + its row in the low half


class _AuctionState(NamedTuple):
    step: Any
    budget: Any
    level: Any = 0
    bids: Any = 0  # rounds of them


def maximum_bipartite_matching(graph: GraphLike) -> VertexResult:
    """A largest set of entries that share no row or column: for each matched row, its column.

    Values are ignored, and a matrix may have any shape. On a directed `Graph`, each matched edge's
    source has its target. An undirected `Graph` must be bipartite, and both ends have their mate.

    Notes
    -----
    A stored zero is an edge, and so is a diagonal entry. Pass ``A.T`` for each column's row. In a
    directed graph, a vertex may be the source of one matched edge and the target of another. In an
    undirected one, a loop or an odd cycle raises `ValueError`.

    The size of the matching is the same on every run and device, but its pairs may vary. It uses
    the transposed pattern, which is cached. Rows and columns together must be fewer than 2³¹.

    Examples
    --------
    >>> import gblas as gb
    >>> can_do = gb.Matrix([[1, 1, 0], [1, 0, 0], [0, 0, 0], [0, 0, 1]])
    >>> gb.algorithms.maximum_bipartite_matching(can_do).to_numpy(fill=-1).tolist()
    [1, 0, -1, 2]
    """
    if isinstance(graph, Matrix) or hasattr(graph, "tocsr"):
        edges = (graph if isinstance(graph, Matrix) else Matrix(graph)).apply(lambda _: True)
        vertices, directed = Vertices(edges.shape[0]), True
    else:
        vertices = g = GraphInput(graph)
        edges, directed = g.matrix(), g.directed
    rows, columns = edges.shape
    if rows + columns > _MOST_VERTICES:
        raise ValueError(f"{rows} rows and {columns} columns are more than 2**31 - 1 together")
    p = Primitives.unchecked(edges)
    market = _auction(p, edges if directed else _from_one_side(p, edges, vertices))
    mates = p.vector(*p.map_some(rows, _mate, market, not directed))
    return VertexResult(vertices, mates, "mates", of_vertices=True)


def _from_one_side(p: Primitives, edges: Matrix, vertices: Vertices) -> Matrix:
    """An edge joins one end's even copy to the other's odd one. Only an odd cycle joins twins."""
    size = edges.shape[0]
    sets = p.join(2 * size, edges.nnz, _unlike_copies, p.edge_at(edges))
    odd = p.first(size, lambda v, of: of[2 * v] == of[2 * v + 1], sets)
    if odd is not None:
        raise ValueError(
            f"the graph is not bipartite: {vertices.label(odd)!r} is connected "
            "to a loop or a cycle of odd length"
        )
    side = p.vector(sets)
    return edges.select(lambda _, row, column: side[2 * row] & 1 == 0)


def _unlike_copies(k: Any, edge_at: Closure) -> Any:
    return 2 * edge_at(k).source, 2 * edge_at(k).target + 1


def _auction(p: Primitives, edges: Matrix) -> _Market:
    rows, columns = edges.shape
    by_row, by_column, entries = p.csr(edges), p.csr(edges.T), edges.nnz
    choices, seats = p.full(rows, np.int32(_HOPEFUL)), p.zeros(columns, np.int64)
    market = _Market(rows, entries, by_row.columns, by_column.columns, choices, seats)
    offsets = p.map(rows + columns + 1, _offset, by_row.offsets, by_column.offsets, market)
    p.run(_AUCTION, offsets, _AuctionState(START, _FIRST_PASSES * entries), market)
    return market


def _offset(k: Any, of_rows: Any, of_columns: Any, market: _Market) -> Any:
    if k < market.rows:
        return of_rows[k].astype(np.int64)
    return market.entries + of_columns[k - market.rows]


def _holder(market: _Market, column: Any) -> Any:
    return (market.seats[column] & _LOW_HALF) - 1


def _price(market: _Market, column: Any) -> Any:
    return market.seats[column] >> 32


def _is_matched(market: _Market, row: Any) -> Any:
    return market.choices[row] >= 0 and _holder(market, market.choices[row]) == row


def _mate(vertex: Any, market: _Market, of_columns_too: bool) -> Any:
    if _is_matched(market, vertex):
        return market.choices[vertex]
    if of_columns_too and _holder(market, vertex) >= 0:
        return _holder(market, vertex).astype(np.int32)
    return None


def _next(state: Any, tally: Tally, _: Any) -> Any:
    if state.step < START:
        return next_in_search(state, tally)
    if tally.woken == 0:
        return state._replace(step=DONE)
    if state.step == BID:
        budget = state.budget - tally.cost
        step = np.where(budget > 0, BID, RESET)
        return state._replace(step=step, budget=budget, bids=state.bids + 1)
    return state._replace(step=BID, budget=state.budget + tally.cost)


class _Bidder(NamedTuple):
    row: Any
    taste: Any  # of equally cheap columns, it takes the one whose bits are most like these


def _if_unmatched(row: Any, state: Any, market: _Market) -> Any:
    """The diagonal comes first. Later tastes are random, so that rivals scatter."""
    drawn = (hashed(state.bids << 32 | row, 0) >> 33).astype(np.int32)
    return None if _is_matched(market, row) else _Bidder(row, np.where(state.bids == 0, row, drawn))


def _offer(bidder: _Bidder, position: Any, _: Any, market: _Market) -> Any:
    """The best column, as its price and its distance from the taste; the second best's price."""
    column = market.columns_of_rows[position]
    return _price(market, column) << 32 | column ^ bidder.taste, np.int32(_NOT_FOR_SALE)


def _best_two(a: Any, b: Any) -> Any:
    return min(a[0], b[0]), min(a[1], b[1], (max(a[0], b[0]) >> 32).astype(np.int32))


def _bid(bidder: _Bidder, best: Any, _: Any, market: _Market) -> Iterator[Any]:
    """The first bid to land has seen the old holder, and each bidder checks on its own bid."""
    if best[0] >> 32 < _NOT_FOR_SALE:
        column = best[0] & _LOW_HALF ^ bidder.taste
        price = np.minimum(best[1].astype(np.int64) + 1, _NOT_FOR_SALE)
        yield store(market.choices, bidder.row, column)
        yield combine(market.seats, max, column, price << 32 | bidder.row + 1)
        yield wake(bidder.row)
        if _holder(market, column) >= 0:
            yield wake(_holder(market, column))


def _reset(vertex: Any, _: Any, market: _Market) -> Iterator[Any]:
    column = vertex - market.rows
    if column < 0:
        if not _is_matched(market, vertex):
            yield store(market.choices, vertex, _FREE)
    elif _holder(market, column) < 0:
        yield wake(vertex)
    else:
        yield store(market.seats, column, _NOT_FOR_SALE << 32 | _holder(market, column) + 1)


def _unreached_row(_: Any, position: Any, state: Any, market: _Market) -> Any:
    row = market.rows_of_columns[position - market.entries]
    column = market.choices[row]
    if column == _FREE or (column >= 0 and _price(market, column) == _NOT_FOR_SALE):
        return row, column
    return None


def _reach(
    _: Any, position: Any, pair: Any, before: None, state: Any, market: Any
) -> Iterator[Any]:
    row, column = pair
    if column == _FREE:
        yield store(market.choices, row, _HOPEFUL)
    else:
        yield store(market.seats, column, state.level << 32 | row + 1)
        yield wake(market.rows + column)


def _wake_hopeful(vertex: Any, _: Any, market: _Market) -> Iterator[Any]:
    if vertex < market.rows and market.choices[vertex] == _HOPEFUL:
        yield wake(vertex)


_AUCTION = Routine(
    (
        Everywhere(_reset),
        Visit(lambda vertex, *_: vertex, _unreached_row, write=_reach),
        Everywhere(_wake_hopeful),
        Visit(_if_unmatched, _offer, Monoid(_best_two, (2**63 - 1, _NOT_FOR_SALE)), leave=_bid),
    ),
    _next,
)
