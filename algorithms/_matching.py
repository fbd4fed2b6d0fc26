"""Greedy matching: an edge joins it when it comes first among those left at both of its ends.

Edges are ordered by weight, and then by a hash, since by index a path would take n/2 rounds. Each
round drops the edges of matched vertices, and the next looks only at the rest. Weights that rise
along a path still allow only one match a round, so whatever outlasts the rounds is settled by one
sweep in dependency order. Either way the answer is that of the serial greedy algorithm.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gblas import Matrix
from gblas.authoring import GraphInput, GraphLike, VertexResult, Weight
from gblas.primitives import Edge, Primitives, hashed
from gblas.semirings import Monoid

SALT = np.uint64(0xD1B54A32D192ED03)  # odd, so that its multiples are distinct salts
_LOWEST = np.int64(-(2**63))
# Hashed edges halve in each round or better. Past either limit, the sweep and its sorts cost less.
_MOST_ROUNDS = 48
_MOST_VISITS_PER_EDGE = 8
_EITHER = Monoid(np.bitwise_or)


class Candidates(NamedTuple):
    """Each edge once. The greatest integer weight comes first, and then the greatest tie."""

    first: Any
    second: Any
    tie: Any
    weight: Any

    def end(self, half: Any) -> Any:
        """Edge e has the halves 2e and 2e + 1."""
        return np.where(half & 1, self.second[half >> 1], self.first[half >> 1])


def maximal_matching(graph: GraphLike, *, weight: Weight = None) -> VertexResult:
    """Pairs of neighbours, such that no two unpaired vertices are neighbours.

    Gives each matched vertex's mate. Direction and loops are ignored. There are at least half as
    many pairs as in the largest matching.

    Parameters
    ----------
    weight
        As for `sssp`. With weights, heavier edges are taken first, and of the edges between two
        vertices the heaviest counts. If none is negative, the matching has at least half the
        weight of the heaviest one.

    Notes
    -----
    Edges of zero or negative weight are matched too, last, and NaN raises `ValueError`. Ties go by
    a hash of the two ends' positions, so every run and device gives the same pairs. Work is near
    linear, but on a path of rising weights each edge costs a GPU a barrier.

    Examples
    --------
    >>> import gblas as gb
    >>> path = gb.Graph.from_edges(["a", "b"], ["b", "c"], attributes={"weight": [1, 5]})
    >>> mates = gb.algorithms.maximal_matching(path, weight=True)
    >>> mates["b"], "a" in mates
    ('c', False)
    """
    g = GraphInput(graph)
    matrix = g.matrix(weight, max, both_ways=True)
    least, greatest = g.weight_range(matrix)
    p, size = Primitives.unchecked(matrix), g.size
    edges = _edges_of(p, matrix, weighted=least < greatest)
    mates = p.full(size, np.int32(-1))
    _match_in_rounds(p, edges, mates)
    matched = p.map_some(size, lambda v, mates: mates[v] if mates[v] >= 0 else None, mates)
    return VertexResult(g, p.vector(*matched), "mates", of_vertices=True)


def _edges_of(p: Primitives, matrix: Matrix, *, weighted: bool) -> Candidates:
    _, columns, values = p.csr(matrix)
    rows = p.map(matrix.nnz, lambda k, edge_at: edge_at(k).source, p.edge_at(matrix))
    upper = p.compact(matrix.nnz, lambda k, i, j: i[k] < j[k], rows, columns)
    ends = p.map(upper.size, _ends_and_tie, upper, rows, columns)
    weights = p.sort_keys(p.take(values, upper)) if weighted else np.int64(0)
    return Candidates._make((*ends, weights))


def _ends_and_tie(k: Any, positions: Any, rows: Any, columns: Any) -> Any:
    first, second = rows[positions[k]], columns[positions[k]]
    return first, second, hashed(first.astype(np.int64) << 32 | second, SALT).astype(np.int64)


def _match_in_rounds(p: Primitives, edges: Candidates, mates: Any) -> None:
    weighted, visits_left = edges.weight.ndim > 0, _MOST_VISITS_PER_EDGE * edges.first.size
    ties = p.full(mates.size, _LOWEST)
    weights = p.full(mates.size, _LOWEST) if weighted else edges.weight
    for _ in range(_MOST_ROUNDS):
        halves = 2 * edges.first.size
        if weighted:
            p.scatter(weights, halves, _offer_weight, edges, add=max)
        p.scatter(ties, halves, _offer_tie, edges, weights, add=max)
        p.scatter(mates, halves, _pair_if_first, edges, ties)
        left = p.compact(halves // 2, _is_open, edges.first, edges.second, mates)
        if not left.size:
            return
        edges = p.take(edges, left)
        if (visits_left := visits_left - left.size) < 0:
            break
        for offers in (ties, weights) if weighted else (ties,):
            p.scatter(offers, 2 * left.size, _withdraw, edges, add=min)
    _match_by_sweep(p, edges, mates)


def _offer_weight(half: Any, edges: Candidates) -> Any:
    return edges.end(half), edges.weight[half >> 1]


def _offer_tie(half: Any, edges: Candidates, weights: Any) -> Any:
    end = edges.end(half)
    return end, np.where(edges.weight[half >> 1] == weights[end], edges.tie[half >> 1], _LOWEST)


def _pair_if_first(half: Any, edges: Candidates, ties: Any) -> Any:
    end, other, tie = edges.end(half), edges.end(half ^ 1), edges.tie[half >> 1]
    return (end, other) if (ties[end] == tie) & (ties[other] == tie) else None


def _is_open(k: Any, first: Any, second: Any, mates: Any) -> Any:
    return (mates[first[k]] < 0) & (mates[second[k]] < 0)


def _withdraw(half: Any, edges: Candidates) -> Any:
    return edges.end(half), _LOWEST


def _match_by_sweep(p: Primitives, edges: Candidates, mates: Any) -> None:
    """A vertex is taken after a half if it was before it, or if the edge's other end was not."""
    count = 2 * edges.first.size
    for field in ("tie", "weight") if edges.weight.ndim else ("tie",):
        descending = p.map(count // 2, lambda k, keys: ~keys[k], getattr(edges, field))
        edges = p.take(edges, p.argsort(descending))
    halves = p.argsort(p.map(count, lambda half, edges: edges.end(half), edges))
    before = p.empty(count, np.int32)
    p.scatter(before, count, _half_before, halves, edges)
    links = p.compact(2 * count, lambda link, before: _awaited(link, before) >= 0, before)
    earlier, later = p.map(links.size, _link, links, before)
    waits = p.matrix((count, count), earlier, later, np.True_)
    at_once = p.map(count, lambda half, before: (before[half ^ 1] < 0).astype(np.int32), before)
    taken = p.dag(waits, lambda _: True).forward(p.vector(at_once), _EITHER, _takes, before)
    p.scatter(mates, count, _pair_if_newly_taken, edges, before, p.cells(taken, None).values)


def _half_before(k: Any, halves: Any, edges: Candidates) -> Any:
    """The one that its vertex has just before it, or -1."""
    half, other = halves[k], halves[np.maximum(k - 1, 0)]
    return half, np.where((k > 0) & (edges.end(half) == edges.end(other)), other, -1)


def _awaited(link: Any, before: Any) -> Any:
    """Half h waits by link 2h for the half before it, and by 2h + 1 for that before its twin."""
    return before[link >> 1 ^ link & 1]


def _link(k: Any, links: Any, before: Any) -> Any:
    return _awaited(links[k], before), (links[k] >> 1).astype(np.int32)


def _takes(taken: Any, link: Edge, before: Any) -> Any:
    return np.where(before[link.target] == link.source, taken, 1 - taken)


def _pair_if_newly_taken(half: Any, edges: Candidates, before: Any, taken: Any) -> Any:
    if not taken[half] or (before[half] >= 0 and taken[before[half]]):
        return None
    return edges.end(half), edges.end(half ^ 1)
