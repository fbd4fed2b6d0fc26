"""Each vertex's best partners: the best of each row of A @ A.T, which is never formed."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import gblas as gb
from gblas.algorithms._neighborhoods import row_lengths
from gblas.algorithms._similarity import Direction, measure_named, neighbours_in
from gblas.authoring import GraphInput, GraphLike, Vertex, Vertices
from gblas.primitives import Array, Edge, Primitives, Rows
from gblas.semirings import plus_pair

if TYPE_CHECKING:
    import pandas

_HUB_DEGREE = 1024  # from which a shortlist of a vertex's neighbours repays making it
_FEW_PARTNERS = 32  # room for so many costs less than finding out whether it is needed
_MOST_EXCLUDED = 32  # spare places in a shortlist, for those that turn out to be neighbours
_WIDEST = 16  # hubs that are cut for all their neighbours, in up to 2¹⁶ combinations


class MostSimilar:
    """For each vertex that was asked about, its best partners, the best first."""

    def __init__(self, vertices: Vertices, matrix: gb.Matrix, asked: np.ndarray | None) -> None:
        self._vertices, self._matrix, self._asked = vertices, matrix, asked

    @property
    def matrix(self) -> gb.Matrix:
        """The scores, with a row and a column for each vertex, in the order of `labels`."""
        return self._matrix.copy()

    def __getitem__(self, vertex: Vertex) -> dict[Vertex, float]:
        """One vertex's partners and their scores."""
        row = self._vertices.position(vertex)
        if self._asked is not None and row not in self._asked:
            raise KeyError(f"vertex {vertex!r} was not among `vertices`")
        others, scores = self._matrix.extract(row).to_coo()
        order = np.argsort(-scores, kind="stable")
        labels = self._vertices.labels(others[order])
        return dict(zip(labels.tolist(), scores[order].tolist(), strict=True))

    __iter__ = None

    def to_dict(self) -> dict[str, np.ndarray]:
        """The columns `vertex`, `other` and `score`."""
        rows, others, scores = self._matrix.to_coo()
        order, labels = np.lexsort((-scores, rows)), self._vertices.labels
        return {"vertex": labels(rows), "other": labels(others[order]), "score": scores[order]}

    def to_pandas(self) -> pandas.DataFrame:
        """The same as a DataFrame."""
        import pandas

        return pandas.DataFrame(self.to_dict())

    def __str__(self) -> str:
        rows = range(self._vertices.size) if self._asked is None else self._asked
        first = map(self._vertices.label, rows[:3])
        return "\n".join([repr(self), *(f"{vertex!r}: {self[vertex]}" for vertex in first)])

    def __repr__(self) -> str:
        return f"<most similar: {self._matrix.nnz} pairs, on {self._matrix.device}>"


def most_similar(
    graph: GraphLike,
    k: int,
    vertices: Vertex | Iterable[Vertex] | None = None,
    measure: str = "jaccard",
    include_neighbors: bool = False,
    *,
    direction: Direction = "both",
) -> MostSimilar:
    """For each vertex, the k others whose neighbours are most like its own.

    Only those with a common neighbour count, so on a two-sided graph they are on the vertex's own
    side. Ties go to the first vertex. `measure` and `direction` are as for `similarity`.

    Parameters
    ----------
    vertices
        Only for these.
    include_neighbors
        Whether a vertex's own neighbours can be among them.

    Notes
    -----
    Memory follows the graph and the result. Time follows the paths of two edges, but those through
    each vertex's largest neighbour and through the graph's 16 largest hubs are cut to shortlists,
    without changing the answer. Where most vertices are next to many more huge hubs, time grows
    with the square of their degree: filter those out, or pass `vertices`.

    Examples
    --------
    >>> import gblas as gb
    >>> G = gb.Graph.from_edges(["ann", "ann", "bob"], ["tea", "jam", "tea"])
    >>> gb.algorithms.most_similar(G, 3)["jam"]
    {'tea': 0.5}
    """
    if (k := operator.index(k)) < 0:
        raise ValueError(f"k must not be negative, not {k}")
    g, (score, share) = GraphInput(graph), measure_named(measure)
    sets, holders = neighbours_in(g, direction)
    arrays = Primitives.unchecked(sets)
    rows, n = arrays.csr(sets), g.size
    asked = None if vertices is None else g.positions(vertices, distinct=True)
    listed = arrays.arange(n) if asked is None else arrays.array(asked)
    # Shares are added in fixed point, so that equal sums tie on every run and device.
    unit = 1 if share is None else 2.0 ** (arrays.longest_row(sets).bit_length() - 62)
    shares = arrays.map(n, _fixed_share, arrays.csr(holders), share, unit)
    if k > _FEW_PARTNERS:
        k = min(k, _most_candidates(sets, holders, listed))
    first, second, hubs, widest = _past_hubs(sets, holders, shares, k, listed.size)
    operands = _Ranking(rows, shares, hubs, widest, unit, include_neighbors, score)
    best = arrays.top_keys(first, _term, _rank_score, operands, k=k, rows=listed, times=second)
    used = arrays.compact(listed.size * k, lambda at, keys: keys[at] >= 0, best.keys)
    entries = arrays.map(used.size, _entry, used, listed, best, max(k, 1))
    return MostSimilar(g.vertices, arrays.matrix((n, n), *entries), asked)


class _Widest(NamedTuple):
    """Sets of the widest hubs, as bits."""

    beside: Array  # for each vertex, those among its neighbours
    cut: Array  # and those of them that shortlists stand for, besides its largest
    shares: Array  # for each set, the total of its shares


class _Ranking(NamedTuple):
    rows: Rows
    shares: Array
    hubs: Array  # for each vertex, the neighbour that a shortlist stands for, or -1
    widest: _Widest | None
    unit: Any
    include_neighbors: bool
    score: Callable[[Any, Any, Any], Any]


def _fixed_share(v: Any, holders: Rows, share: Callable[[Any], Any] | None, unit: Any) -> Any:
    if share is None:
        return np.int64(1)
    return np.rint(share(np.maximum(holders.length(v), 2).astype(np.float64)) / unit).astype(
        np.int64
    )


def _most_candidates(sets: gb.Matrix, holders: gb.Matrix, listed: Array) -> int:
    """A bound on the partners of any listed vertex, so that a large k takes no more room."""
    arrays = Primitives.unchecked(sets)
    onward = arrays.edge_map(
        sets, lambda e, of: of.length(e.target) + np.int64(0), arrays.csr(holders)
    )
    paths, _ = arrays.cells(onward.reduce(np.add, axis=1))
    most = arrays.reduce(max, listed.size, lambda at, of, paths: paths[of[at]], listed, paths)
    return min(int(most or 0), sets.shape[0])


def _term(first: Edge, second: Edge, of: _Ranking) -> Any:
    if second.target == first.source:
        return None
    # A shortlist only names candidates, and `_rank_score` adds the hub's share.
    is_shortlist = (of.hubs[first.source] >= 0) and first.weight == 0
    return second.target, 0 if is_shortlist else of.shares[first.target]


def _rank_score(v: Any, other: Any, total: Any, of: _Ranking) -> Any:
    if not of.include_neighbors and of.rows.has(v, other):
        return None
    if of.hubs[v] >= 0 and of.rows.has(other, of.hubs[v]):
        total = total + of.shares[of.hubs[v]]
    if of.widest is not None and of.widest.cut[v]:
        total = total + of.widest.shares[of.widest.cut[v] & of.widest.beside[other]]
    a, b = of.rows.length(v).astype(np.int64), of.rows.length(other).astype(np.int64)
    return of.score(total * of.unit, a, b)


def _entry(at: Any, used: Any, listed: Any, best: Any, k: Any) -> Any:
    return listed[used[at] // k], best.keys[used[at]], best.scores[used[at]]


def _past_hubs(
    sets: gb.Matrix, holders: gb.Matrix, shares: Array, k: int, asked: int
) -> tuple[gb.Matrix, gb.Matrix, Array, _Widest | None]:
    """The two hops, with a shortlist for each vertex's largest neighbour if that is a hub.

    Those who share only the hub with a vertex rank by degree and by position, or by position alone.
    So the first few of each order hold all that can be among the k best. Hub h's shortlist is row
    n + h of the second hop, and the first hop has a 0 there. Also gives each vertex's hub, or -1.
    """
    arrays = Primitives.unchecked(sets)
    rows, columns = arrays.csr(sets), arrays.csr(holders)
    n, room = sets.shape[0], k + 1 + _MOST_EXCLUDED
    least = max(_HUB_DEGREE, 4 * room)
    wide = row_lengths(holders).select(lambda degree: degree >= least)
    if not wide.nnz or asked <= room:
        return sets, holders, arrays.full(n, np.int32(-1)), None
    to_hub = arrays.edge_map(sets, _degree_if_hub, columns, least).top(1, axis=1)
    excluded = gb.matmul(sets, sets, plus_pair, mask=to_hub.structure)
    to_hub = to_hub.apply(lambda _: np.int32(0), mask=~(excluded > _MOST_EXCLUDED).values)
    shortlists = _first_few(arrays.edge_map(holders, _degree_in_hub, rows, columns, least), room)
    first, second, widest = [sets.apply(_one, mask=~to_hub.structure), to_hub], [shortlists], None
    if wide.nnz > 1:
        to_others, lists, widest = _past_widest(sets, holders, shares, wide, to_hub, room)
        first = [first[0].copy(mask=~to_others.structure), to_hub, to_others]
        second.append(lists)
    hubs = arrays.map(n, _only_column, arrays.csr(to_hub))
    return gb.concat(first, axis=1), gb.concat([holders, *second], axis=0), hubs, widest


def _past_widest(
    sets: gb.Matrix,
    holders: gb.Matrix,
    shares: Array,
    wide: gb.Vector,
    to_hub: gb.Matrix,
    room: int,
) -> tuple[gb.Matrix, gb.Matrix, _Widest]:
    """Likewise for a vertex's other hubs, if they are among the widest.

    Vertices beside the same set of these rank as those of one hub do, so a hub's shortlist has the
    first few of each set.
    """
    arrays, n, hubs = Primitives.unchecked(sets), wide.size, wide.top(_WIDEST).to_coo()[0]
    bit = gb.Vector.from_coo(hubs, 1 << np.arange(hubs.size), size=n, device=sets.device)
    bits = sets.apply(lambda _, v, hub: bit[hub])
    beside = bits.reduce(np.add, axis=1)
    excluded = gb.matmul(sets, beside, plus_pair)
    cut = bits.select(
        lambda _, v, hub: excluded.get(v, 0) <= _MOST_EXCLUDED, mask=~to_hub.structure
    )
    totals, zeros = np.zeros(1, np.int64), gb.Vector.full(n, 0, device=sets.device)
    for share in arrays.vector(shares).extract(hubs).to_numpy():
        totals = np.concatenate([totals, totals + share])
    filled = (arrays.cells(gb.union(x, zeros)).values for x in (beside, cut.reduce(np.add, axis=1)))
    widest = _Widest(next(filled), next(filled), arrays.array(totals))
    members = arrays.compact(n, lambda v, beside: beside[v] != 0, widest.beside)
    entries = arrays.map(members.size, _degree_in_set, members, widest.beside, arrays.csr(sets))
    kept = _first_few(arrays.matrix((totals.size, n), *entries), room).reduce(max, axis=0)
    lists = holders.apply(lambda _, hub, v: kept[v] if bit.get(hub, 0) else None)
    return cut.apply(lambda _: np.int32(0)), lists, widest


def _first_few(negated_degrees: gb.Matrix, room: int) -> gb.Matrix:
    """Of each row, by degree and by position."""
    by_degree = negated_degrees.top(room, axis=1).apply(_one)
    return gb.union(by_degree, negated_degrees.apply(_one).top(room, axis=1), min)


def _one(_: Any) -> Any:
    return np.int32(1)


def _degree_if_hub(edge: Edge, columns: Rows, least: Any) -> Any:
    return columns.length(edge.target) if columns.length(edge.target) >= least else None


def _degree_in_hub(edge: Edge, rows: Rows, columns: Rows, least: Any) -> Any:
    """Negated, since the least degree is the best."""
    return -rows.length(edge.target) if columns.length(edge.source) >= least else None


def _degree_in_set(at: Any, members: Any, beside: Any, rows: Rows) -> Any:
    return beside[members[at]], members[at], -rows.length(members[at])


def _only_column(v: Any, rows: Rows) -> Any:
    return rows.columns[rows.offsets[v]] if rows.length(v) > 0 else np.int32(-1)
