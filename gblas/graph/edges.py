"""A graph's edges in their own order, and how they become the entries of a matrix."""

from __future__ import annotations

from copy import copy
from functools import cached_property
from typing import Any

import numpy as np

from gblas.backends.base import Backend, Function
from gblas.backends.layouts import Array, Pattern, VertexOrder, offset_type
from gblas.graph.columns import Attribute
from gblas.graph.parallel_edges import ParallelArcs, arc, arc_keys, with_loops_once
from gblas.semirings._tracer.dtypes import (
    BOOL,
    INT32,
    INT64,
    UINT64,
    Column,
    Values,
    columns,
    is_iso,
)
from gblas.semirings._tracer.symbols import convert, same
from gblas.semirings._tracer.tracing import Closure, trace_total
from gblas.storage import build, conversion, entries
from gblas.storage.entries import (
    Entries,
    View,
    is_among,
    key_of,
    mirror,
    position_finder,
    row_finder,
    starts_run,
    transposed_pattern,
)
from gblas.storage.transfer import element, gather, move

Ends = tuple[Array, Array]  # int32 positions of each edge's source and target


class Edges:
    """Parallel edges are kept, and an undirected edge is listed once.

    Never changes, so graphs share it and what is derived from it cannot go stale. A graph whose
    edges change takes a new one.
    """

    order: VertexOrder | None = None  # that of `pattern`

    def __init__(self, backend: Backend, vertex_count: int, ends: Ends, *, directed: bool) -> None:
        self.backend, self.vertex_count, self.directed = backend, vertex_count, directed
        self.count: int = ends[0].size
        self.ends = ends

    def moved(self, target: Backend) -> Edges:
        sources, targets = (move(self.backend, target, end) for end in self.ends)
        edges = Edges(target, self.vertex_count, (sources, targets), directed=self.directed)
        edges.order = conversion.moved_order(self.order, self.backend, target)
        return edges

    def with_order(self, order: VertexOrder | None) -> Edges:
        edges = copy(self)
        edges.order, edges.pattern = order, entries.with_order(self.pattern, order)
        return edges

    def ends_of(self, edge: int) -> np.ndarray:
        return np.array([element(self.backend, end, edge) for end in self.ends])

    def first_parallel(self) -> np.ndarray:
        """The ends of an edge that is parallel to another."""
        return self.ends_of(element(self.backend, self.parallel, 0))

    def first_without(self, attribute: Attribute) -> np.ndarray | None:
        """The ends of an edge that has no value."""
        gap = attribute.first_missing(self.backend, self.count)
        return None if gap is None else self.ends_of(gap)

    def filled(self, attribute: Attribute, fill: Any) -> Values:
        """The values in `fill`'s type, with it for the missing ones."""
        return self.backend.map(self.count, _or_fill, attribute.values, attribute.present, fill)

    def numbers(self) -> Array:
        return self.backend.map(self.count, lambda k, kind: k.astype(kind), offset_type(self.count))

    def keys(self) -> Closure:
        """edge -> an integer that it shares with just the edges parallel to it"""
        return Closure(_pair_key, (*self.ends, self.directed))

    @cached_property
    def pattern(self) -> Pattern:
        """Shared by all matrices. An undirected edge is in it both ways."""
        backend = self.backend
        keys = arc_keys(backend, self.ends, both_ways=not self.directed)
        arcs = keys.size
        backend.sort(keys)
        if backend.reduce(max, max(0, arcs - 1), _repeats, keys):
            keys = gather(backend, keys, backend.compact(arcs, starts_run, keys))
        pattern = entries.pattern_of_keys(backend, (self.vertex_count,) * 2, keys)
        pattern.order = self.order
        if not self.directed:
            pattern.cache["transpose"] = entries._OWN_TRANSPOSE
        backend.synchronize()  # other streams may read the cache
        return pattern

    @property
    def has_pattern(self) -> bool:
        return "pattern" in vars(self)

    @property
    def rows(self) -> Pattern:
        """`pattern`, with the sources as its rows."""
        return self.pattern

    @cached_property
    def has_parallel(self) -> bool:
        arcs = self.count if self.directed else 2 * self.count - self.loop_count()
        return self.pattern.nnz < arcs

    @cached_property
    def arcs(self) -> ParallelArcs:
        return ParallelArcs.of(self.backend, self.vertex_count, self.ends, directed=self.directed)

    @cached_property
    def links(self) -> ParallelArcs:
        """The same with an undirected loop once: one entry for each way across an edge."""
        return self.arcs if self.directed else with_loops_once(self.arcs)

    def loop_count(self) -> int:
        return int(self.backend.reduce(np.add, self.count, _one_if_loop, *self.ends) or 0)

    @cached_property
    def repeated(self) -> Array:
        """The sorted, distinct keys that several edges have."""
        backend = self.backend
        if not self.has_parallel:
            return backend.empty(0, UINT64)
        keys = backend.map(self.count, self.keys())
        backend.sort(keys)
        repeated = gather(backend, keys, backend.compact(self.count - 1, _first_repeat, keys))
        backend.synchronize()
        return repeated

    @cached_property
    def parallel(self) -> Array:
        """The numbers of the edges that are parallel to another."""
        keys = self.repeated
        numbers = self.backend.compact(self.count, _has_key, keys, keys.size, self.keys())
        self.backend.synchronize()
        return numbers

    def matrix(self, values: Values, dup: Function | None) -> View:
        """The matrix of one value an edge. Parallel edges need `dup`, unless the value is iso."""
        backend, nnz = self.backend, self.pattern.nnz
        if dup is not None and self.has_parallel:
            # They are usually few, and only they need the stable sort.
            merged = self._merged(values, dup)
            placed = backend.empty_values(nnz, merged.values.dtype)
            skipped = backend.zeros(self.count, BOOL)
            backend.scatter([skipped], self.parallel.size, _flagged, self.parallel)
            self._place(placed, self.ends, values, skipped)
            self._place(placed, _entry_ends(merged.pattern), merged.values, np.False_)
        elif is_iso(values):
            placed = values
        else:
            placed = backend.empty_values(nnz, values.dtype)
            self._place(placed, self.ends, values, np.False_)
        backend.synchronize()
        return View(Entries(self.pattern, placed, None if self.directed else placed))

    def _merged(self, values: Values, dup: Function) -> Entries:
        """One entry for each group of parallel edges."""
        backend, numbers = self.backend, self.parallel
        pairs = backend.map(numbers.size, _pair_at, numbers, self.keys())
        rows, cols = columns(pairs)
        values = gather(backend, values, numbers)
        return build.from_coordinates(backend, self.pattern.shape, rows, cols, values, dup)

    def _place(self, into: Values, ends: Ends, values: Values, skipped: Column) -> None:
        """Store the values of distinct pairs where the pattern has those pairs."""
        count, find = ends[0].size, position_finder(self.pattern)
        arcs = count if self.directed else 2 * count
        self.backend.scatter([into], arcs, _place_arc, *ends, count, values, skipped, find)


class MatrixEdges(Edges):
    """The entries of a matrix as directed edges, in the order that they are stored in."""

    has_parallel = False

    def __init__(self, view: View) -> None:
        self.backend, self.vertex_count, self.directed = view.backend, view.shape[0], True
        self.count = view.nnz
        self.pattern, self.order = view.entries.pattern, view.entries.pattern.order
        self._layout = view.with_values(np.True_)  # the values may be replaced, and then freed

    @cached_property
    def ends(self) -> Ends:  # type: ignore[override]
        major, minor = _entry_ends(self.pattern)
        return (minor, major) if self._layout.transposed else (major, minor)

    @property
    def rows(self) -> Pattern:
        return self._layout.rows().pattern

    def moved(self, target: Backend) -> Edges:
        return MatrixEdges(conversion.moved(self._layout, target))

    def with_order(self, order: VertexOrder | None) -> Edges:
        pattern = entries.with_order(self.pattern, order)
        return MatrixEdges(View(Entries(pattern, np.True_), self._layout.transposed))

    def matrix(self, values: Values, dup: Function | None) -> View:
        return self._layout.with_values(values)


def _entry_ends(pattern: Pattern) -> Ends:
    return pattern.backend.map(pattern.nnz, row_finder(pattern)), pattern.columns


def _or_fill(k: Any, values: Any, present: Any, fill: Any) -> Any:
    return convert(values[k], fill.dtype) if present[k] else fill


def _place_arc(k: Any, sources: Any, targets: Any, count: Any, *rest: Any) -> Any:
    values, skipped, find = rest
    edge = k if k < count else k - count
    row, column = arc(k, sources, targets, count)
    if skipped[edge] or (k >= count and row == column):
        return None
    position = find(row, column)
    return None if position is None else (position, values[edge])


def pair_keys(sources: Any, targets: Any, *, directed: bool) -> Any:
    """Of NumPy arrays, or in a traced function."""
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return key_of(sources, targets)


def _pair_key(k: Any, sources: Any, targets: Any, directed: bool) -> Any:
    return pair_keys(sources[k], targets[k], directed=directed)


def _has_key(k: Any, keys: Any, count: Any, key_at: Closure) -> Any:
    return is_among(key_at(k), keys, count)


def _pair_at(k: Any, numbers: Any, key_at: Closure) -> Any:
    key = key_at(numbers[k])
    return (key >> 32).astype(INT32), key.astype(INT32)


def _flagged(k: Any, numbers: Any) -> Any:
    return numbers[k], True


def _repeats(k: Any, keys: Any) -> Any:
    return keys[k] == keys[k + 1]


def _first_repeat(k: Any, keys: Any) -> Any:
    return _repeats(k, keys) and starts_run(k, keys)


def _one_if_loop(k: Any, sources: Any, targets: Any) -> Any:
    return (sources[k] == targets[k]).astype(INT64)


def undirected_edges(view: View, dup: Function | None) -> tuple[Edges, Values, View | None]:
    """The edges, a value for each, and their matrix if that is `view` itself."""
    backend, entries = view.backend, view.rows()
    pattern, values = entries.pattern, entries.values
    row_at, mirrored = row_finder(pattern), mirror(pattern, pattern)
    kept = backend.compact(pattern.nnz, _is_first_of_pair, row_at, pattern.columns, mirrored)
    sources = backend.map(kept.size, lambda k, kept, row_at: row_at(kept[k]), kept, row_at)
    ends = sources, gather(backend, pattern.columns, kept)
    edges = Edges(backend, pattern.shape[0], ends, directed=False)
    edges.has_parallel = False
    if pattern.nnz == 2 * edges.count - edges.loop_count():
        edges.pattern = transposed_pattern(pattern)  # itself, which it then remembers

    if dup is not None:
        trace_total(dup, (values.dtype,) * 2)
        return edges, backend.map(kept.size, _combined, kept, values, mirrored, dup), None
    if not is_iso(values):
        unequal = backend.reduce(min, kept.size, _if_unequal, kept, values, mirrored)
        if unequal is not None:
            i, j = edges.ends_of(unequal)
            raise ValueError(
                f"the entries at ({i}, {j}) and ({j}, {i}) differ: pass dup= to say how they "
                "combine into one undirected edge, such as dup=min"
            )
    is_own_matrix = vars(edges).get("pattern") is pattern
    return edges, gather(backend, values, kept), View(entries) if is_own_matrix else None


def _is_first_of_pair(k: Any, row_at: Closure, columns: Any, mirrored: Closure) -> Any:
    return row_at(k) <= columns[k] or mirrored(k) is None


def _combined(k: Any, kept: Any, values: Any, mirrored: Closure, dup: Function) -> Any:
    own, other = kept[k], mirrored(kept[k])
    return values[own] if other is None or other == own else dup(values[own], values[other])


def _if_unequal(k: Any, kept: Any, values: Any, mirrored: Closure) -> Any:
    other = mirrored(kept[k])
    return None if other is None or same(values[kept[k]], values[other]) else k
