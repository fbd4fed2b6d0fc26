"""A maximum flow in 64-bit integers.

The source and the sink are taken out of the network: their edges become each neighbour's excess
and deficit, so neither hub is ever visited. Push-relabel drains the excess, which gives the value
and the cut. Draining what is stranded back to where it was supplied then gives a flow.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gblas import Matrix, union
from gblas.algorithms._flow.push_relabel import CUT_OFF, LARGEST, Network, drain
from gblas.authoring import saturating_sum
from gblas.primitives import Closure, Primitives, Rows
from gblas.semirings import Monoid

_TOTALS = Monoid(lambda a, b: tuple(map(saturating_sum, a, b)), (0, 0, 0))
_SAMPLED_EDGES = 1024


class Ends(NamedTuple):
    source: Any
    sink: Any


class _Accounts(NamedTuple):
    """For each vertex."""

    from_source: Any  # capacities; the direct edge counts as the source's edge to the sink
    to_sink: Any
    supplied: Any  # what has come from the source
    excess: Any


class IntegerFlow:
    """`value` is above LARGEST, and nothing else is valid, if the flow is."""

    def __init__(self, capacities: Matrix, ends: Ends) -> None:
        p = Primitives.unchecked(capacities)
        self._p, self._capacities, self._ends = p, capacities, ends
        self._size = size = capacities.shape[0]
        self._edges, mirrors, room = _with_mirrors(p, capacities, ends)
        accounts = _Accounts(*p.map(size, _opened, p.csr(capacities), ends))
        offsets, heads, _ = p.csr(self._edges)
        self._network = Network(offsets, heads, mirrors, room, accounts.excess)
        heights = np.int32(0)
        self.value, wanted, wanting = self._survey(accounts, heights)
        while self.value <= LARGEST:
            # Edges that stand for infinity can add up to more than fits. They then get shares,
            # and each pass cuts off half of them or delivers half of the largest flow.
            share = LARGEST if wanted <= LARGEST else LARGEST // wanting
            p.scatter(accounts[2:], size, _supply, accounts, heights, share)
            heights = drain(p, self._network)
            self.value, wanted, wanting = self._survey(accounts, heights)
            if not wanting:
                break
            self._return_stranded(self._network, accounts, heights)
        self._accounts, self._heights = accounts, heights
        self.source_side = p.map(size, _is_cut_off, heights, ends.sink)

    def flows(self) -> Any:
        """For each entry of the capacities. It works on copies, in case it is interrupted."""
        p, network, count = self._p, self._network, self._capacities.nnz
        if not self.value:  # whatever went round a cycle need not
            return p.zeros(count, np.int64)
        changing = network.room, *self._accounts[2:]
        room, supplied, excess = (p.map(x.size, lambda k, of: of[k], x) for x in changing)
        network = network._replace(room=room)
        accounts = self._accounts._replace(supplied=supplied, excess=excess)
        self._return_stranded(network, accounts, self._heights)
        edge_at = p.edge_at(self._capacities)
        rows = None if self._edges is self._capacities else p.csr(self._edges)
        return p.map(count, _flow_of, edge_at, rows, room, accounts, self._ends)

    def _survey(self, accounts: _Accounts, heights: Any) -> tuple[int, int, int]:
        """The flow so far; what the source could still send to use, and to how many vertices."""
        totals = self._p.reduce(_TOTALS, self._size, _balance, accounts, heights)
        return int(totals[0]), int(totals[1]), int(totals[2])

    def _return_stranded(self, network: Network, accounts: _Accounts, heights: Any) -> None:
        """No edge out of the source's side has room, so this stays on that side."""
        surplus = self._p.map(self._size, _surplus, accounts, heights)
        drain(self._p, network._replace(excess=surplus))
        self._p.scatter(accounts[2:], self._size, _settled, surplus, heights)


def _with_mirrors(p: Primitives, edges: Matrix, ends: Ends) -> tuple[Matrix, Any, Any]:
    """The edges, with reverse ones of capacity 0 if any is lacking; their mirrors; their room."""
    stride = 1 + edges.nnz // _SAMPLED_EDGES  # a few usually show that some are lacking
    sampled = stride, p.edge_at(edges), p.csr(edges), ends
    if not p.reduce(max, edges.nnz // stride, _sample_lacks_mirror, *sampled):
        mirrors, room = _mirrors_and_room(p, edges, ends)
        if not p.reduce(max, edges.nnz, _lacks_mirror, mirrors, room):
            return edges, mirrors, room
        del mirrors, room
    edges = union(edges, edges.apply(lambda _: np.int64(0)).T, np.add)
    return edges, *_mirrors_and_room(p, edges, ends)


def _mirrors_and_room(p: Primitives, edges: Matrix, ends: Ends) -> tuple[Any, Any]:
    return p.map(edges.nnz, _mirror_and_room, p.edge_at(edges), p.csr(edges), ends)


def _is_inner(tail: Any, head: Any, ends: Ends) -> Any:
    return (tail != head) & (
        (tail != ends.source) & (tail != ends.sink) & (head != ends.source) & (head != ends.sink)
    )


def _mirror_and_room(k: Any, edge_at: Closure, rows: Rows, ends: Ends) -> Any:
    edge, dtype = edge_at(k), rows.offsets.dtype
    if not _is_inner(edge.source, edge.target, ends):
        return k.astype(dtype), np.uint64(0)
    mirror = rows.find(edge.target, edge.source)
    return (k if mirror is None else mirror).astype(dtype), edge.weight.astype(np.uint64)


def _lacks_mirror(k: Any, mirrors: Any, room: Any) -> Any:
    return (mirrors[k] == k) & (room[k] > 0)


def _sample_lacks_mirror(k: Any, stride: Any, *operands: Any) -> Any:
    mirror, room = _mirror_and_room(k * stride, *operands)
    return (mirror == k * stride) & (room > 0)


def _opened(vertex: Any, rows: Rows, ends: Ends) -> Any:
    zero = np.int64(0)
    inner = (vertex != ends.source) & (vertex != ends.sink)
    given, taken = rows.find(ends.source, vertex), rows.find(vertex, ends.sink)
    from_source = zero if given is None else np.where(inner, rows.values[given], 0)
    to_sink = zero if taken is None else np.where(vertex != ends.sink, rows.values[taken], 0)
    return from_source, to_sink, zero, np.where(inner, -to_sink, 0)


def _wanted(vertex: Any, accounts: _Accounts, heights: Any) -> Any:
    unused = accounts.from_source[vertex] - accounts.supplied[vertex]
    return np.where(heights[vertex] < CUT_OFF, unused, 0)


def _supply(vertex: Any, accounts: _Accounts, heights: Any, share: Any) -> Any:
    amount = np.minimum(_wanted(vertex, accounts, heights), share)
    return vertex, accounts.supplied[vertex] + amount, accounts.excess[vertex] + amount


def _delivered(vertex: Any, accounts: _Accounts) -> Any:
    return accounts.to_sink[vertex] + np.minimum(accounts.excess[vertex], 0)


def _balance(vertex: Any, accounts: _Accounts, heights: Any) -> Any:
    wanted = _wanted(vertex, accounts, heights)
    terms = _delivered(vertex, accounts), wanted, wanted > 0
    return tuple(each.astype(np.uint64) for each in terms)


def _is_cut_off(vertex: Any, heights: Any, sink: Any) -> Any:
    return (heights[vertex] == CUT_OFF) & (vertex != sink)


def _surplus(vertex: Any, accounts: _Accounts, heights: Any) -> Any:
    surplus = accounts.excess[vertex] - accounts.supplied[vertex]
    return np.where(heights[vertex] == CUT_OFF, surplus, 0)


def _settled(vertex: Any, surplus: Any, heights: Any) -> Any:
    return (vertex, -surplus[vertex], 0) if heights[vertex] == CUT_OFF else None


def _flow_of(k: Any, edge_at: Any, rows: Any, room: Any, accounts: _Accounts, ends: Ends) -> Any:
    capacity, tail, head = edge_at(k)[:3]
    if _is_inner(tail, head, ends):
        position = k if rows is None else rows.find(tail, head)
        left = room[k if position is None else position]
        return capacity - min(left, capacity.astype(np.uint64)).astype(np.int64)
    if head == ends.sink:
        return _delivered(tail, accounts)
    return np.where(tail == ends.source, accounts.supplied[head], 0)
