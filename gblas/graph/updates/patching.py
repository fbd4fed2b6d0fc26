"""Bringing a graph's pattern and matrices across a batch, with no sort.

The entries at the touched pairs are worked out from the few edges that now join those pairs. They
take the place of the old ones during one streaming copy. The host learns what comes and goes from
those edges too, so it never waits for the device, and plans one copy while another runs.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gblas.backends.base import Backend, Function
from gblas.backends.cpu.sorting import argsort
from gblas.backends.layouts import Array, Pattern, offset_type
from gblas.graph import weights
from gblas.graph.columns import Attribute
from gblas.graph.edge_lookup import ends_of_key, place_in_rows, reversed_keys
from gblas.graph.edges import Edges, pair_keys
from gblas.graph.state import State
from gblas.semirings._tracer.dtypes import INT64, Values, is_iso
from gblas.semirings._tracer.symbols import convert
from gblas.semirings._tracer.tracing import Closure
from gblas.storage.entries import (
    _OWN_TRANSPOSE,
    Entries,
    View,
    _identical,
    transposed_pattern,
)
from gblas.storage.splice import Splice


class Places(NamedTuple):
    """Positions of a matrix that a batch touches."""

    keys: np.ndarray  # sorted
    existed: np.ndarray  # whether each was an entry before,
    exist: np.ndarray  # and is one afterwards

    def distinct(self) -> Places:
        order = self.keys.argsort()
        keys, is_first = self.keys[order], np.ones(order.size, bool)
        is_first[1:] = keys[1:] != keys[:-1]
        kept = order[is_first]
        return Places(*[each[kept] for each in self])

    def mirrored(self) -> Places:
        return Places(reversed_keys(self.keys), self.existed, self.exist).distinct()

    def both_ways(self) -> Places:
        back = reversed_keys(self.keys), self.existed, self.exist
        return Places(*map(np.concatenate, zip(self, back, strict=True))).distinct()


class Touched(NamedTuple):
    pairs: np.ndarray  # sorted keys
    arcs: Places  # the same, but both ways if undirected
    old_counts: np.ndarray  # how many edges joined each pair before,
    counts: np.ndarray  # how many do now,
    numbers: np.ndarray  # and those edges, pair by pair and rising

    @classmethod
    def of(
        cls,
        pairs: np.ndarray,
        old_places: np.ndarray,
        places: np.ndarray,
        numbers: np.ndarray,
        directed: bool,
    ) -> Touched:
        """Edges were at `old_places` in `pairs`. Now the rising `numbers` are at `places`."""
        old, counts = (np.bincount(each, minlength=pairs.size) for each in (old_places, places))
        arcs = Places(pairs, old > 0, counts > 0)
        arcs = arcs if directed else arcs.both_ways()
        return cls(pairs, arcs, old, counts, numbers[argsort(places)])


class _Matrix(NamedTuple):
    key: tuple[Any, ...]  # in the new state
    dup: Function
    old: Entries
    value_at: Closure  # (row, column) -> the entry of a touched pair


class _Patch:
    """The change to one pattern."""

    def __init__(self, old: Pattern, size: int, places: Places) -> None:
        backend, (arcs, existed, exist) = old.backend, places
        self._old, self._size, self._arcs = old, size, backend.take_in(arcs)
        marks = Closure(_mark_in_rows, (self._arcs, old.offsets, old.columns, old.shape[0]))
        growth = exist.astype(INT64) - existed
        self._same = size == old.shape[0] and not growth.any()
        self._splice = Splice(backend, old.nnz, marks, growth)
        self._exist = exist

    def of(self, *values: tuple[Values, Closure]) -> tuple[Pattern, list[Values]]:
        """The new pattern, and each of the old `values` with (row, column) -> a new value."""
        old, backend, size = self._old, self._old.backend, self._size
        if not self._same:
            values = ((old.columns, Closure(_column)), *values)
        copies = self._splice.of(*[before for before, _ in values])
        written = backend.take_in(np.flatnonzero(self._exist))
        for copy, (_, value_at) in zip(copies, values, strict=True):
            operands = written, self._splice.places, self._arcs, value_at
            backend.scatter([copy], written.size, _entry, *operands)
        if self._same:
            return old, copies
        moves = self._arcs, self._arcs.size, self._splice.shifts, offset_type(self._splice.size)
        offsets = backend.map(size + 1, _offset, old.offsets, old.shape[0], *moves)
        return Pattern(backend, (size, size), offsets, copies[0]), copies[1:]


def _column(_: Any, column: Any) -> Any:
    return column


def _mark_in_rows(k: Any, *operands: Any) -> Any:
    return place_in_rows(k, *operands) >> 1


def _entry(k: Any, written: Any, places: Any, arcs: Any, value_at: Closure) -> Any:
    return places[written[k]], value_at(*ends_of_key(arcs[written[k]]))


def _offset(
    row: Any, offsets: Any, rows: Any, arcs: Any, count: Any, shifts: Any, dtype: Any
) -> Any:
    return (offsets[np.minimum(row, rows)] + shifts[arcs.search(row << 32, 0, count)]).astype(dtype)


def _mirrored(row: Any, column: Any, value_at: Closure) -> Any:
    return value_at(column, row)


def carry_over(old: State, new: State, touched: Touched) -> None:
    """Fill the caches of `new`, which nothing has read yet."""
    edges, size = new.edges, new.edges.vertex_count
    repeats = (touched.counts > 1).astype(INT64) - (touched.old_counts > 1)
    if edges is not old.edges:
        edges.has_parallel = old.edges.repeated.size + int(repeats.sum()) > 0
    matrices = _matrices(old, new, touched)
    if edges is old.edges and not matrices:
        return

    arcs, rows = touched.arcs, old.edges.rows
    forward = [(each.old.values, each.value_at) for each in matrices]
    pattern, values = _Patch(rows, size, arcs).of(*forward)
    if edges is not old.edges:
        edges.pattern, edges.repeated = pattern, _repeated(old.edges, touched.pairs, repeats)

    transposed: list[Values | None] = [None] * len(matrices)
    if not edges.directed:
        pattern.cache["transpose"], transposed = _OWN_TRANSPOSE, list(values)
    elif "transpose" in rows.cache:
        transposed = _transpose(rows, pattern, arcs, matrices, values)
    elif "transpose_missed" in rows.cache:
        pattern.cache["transpose_missed"] = True
    for matrix, *both in zip(matrices, values, transposed, strict=True):
        new.matrices[matrix.key], new.dups[matrix.key] = View(Entries(pattern, *both)), matrix.dup


def _transpose(
    old: Pattern,
    new: Pattern,
    arcs: Places,
    matrices: list[_Matrix],
    values: list[Values],
) -> list[Values | None]:
    """Patch the transposed pattern, and give the transposed values of the matrices that had any."""
    before, back = transposed_pattern(old), arcs.mirrored()
    symmetric = before is old and all(map(np.array_equal, back, arcs))
    result: list[Values | None] = [None] * len(matrices)
    needed = {}
    for index, (_, _, entries, value_at) in enumerate(matrices):
        was_same = symmetric and entries.transposed_values is entries.values
        if was_same and not _is_lopsided(old.backend, arcs.keys[arcs.exist], value_at):
            result[index] = values[index]
        elif entries.transposed_values is not None:
            needed[index] = entries.transposed_values, Closure(_mirrored, (value_at,))
    pattern = before
    if needed or not (symmetric or new is old):
        pattern, copies = _Patch(before, new.shape[0], back).of(*needed.values())
        for index, copy in zip(needed, copies, strict=True):
            result[index] = copy
    if new is not old:
        new.cache["transpose"] = _OWN_TRANSPOSE if symmetric else pattern
    return result


def _is_lopsided(backend: Backend, arcs: np.ndarray, value_at: Closure) -> bool:
    return bool(
        backend.reduce(max, arcs.size, _differs_from_mirror, backend.take_in(arcs), value_at)
    )


def _differs_from_mirror(k: Any, arcs: Any, value_at: Closure) -> Any:
    row, column = ends_of_key(arcs[k])
    return ~_identical(value_at(row, column), value_at(column, row))


def _repeated(old: Edges, pairs: np.ndarray, growth: np.ndarray) -> Array:
    """`Edges.repeated`, given for each touched pair whether it comes (1) or goes (-1)."""
    backend, before, changed = old.backend, old.repeated, np.flatnonzero(growth)
    if not changed.size:
        return before
    given = backend.take_in(pairs[changed])
    if not before.size:
        return given
    marks = Closure(_mark_in_keys, (given, before, before.size))
    splice = Splice(backend, before.size, marks, growth[changed])
    (keys,) = splice.of(before)
    backend.scatter([keys], changed.size, _if_inserted, splice.places, splice.shifts, given)
    return keys


def _mark_in_keys(k: Any, keys: Any, ordered: Any, count: Any) -> Any:
    return ordered.search(keys[k], 0, count)


def _if_inserted(k: Any, places: Any, shifts: Any, keys: Any) -> Any:
    return (places[k], keys[k]) if shifts[k + 1] > shifts[k] else None


def _matrices(old: State, new: State, touched: Touched) -> list[_Matrix]:
    """Those to patch. Any other is either kept as it is, or built again on the pattern if used."""
    successors: dict[Attribute | None, Attribute | None] = {None: None}
    successors |= {each: new.edge_attributes[name] for name, each in old.edge_attributes.items()}
    result: dict[tuple[Any, ...], _Matrix] = {}
    for key, view in list(old.matrices.items()):
        # A matrix that has met no parallel edge yet takes the `dup` that it was last asked with.
        attribute, dup = successors[key[0]], old.dups.get(key, min)
        if new.edges is old.edges and attribute is key[0]:
            new.matrices[key], new.dups[key] = view, dup
        elif weights.can_patch(old, new, key, attribute, dup) and not is_iso(view.entries.values):
            values = weights.ONE if attribute is None else attribute.values
            value_at = _merged(new.edges, touched, values, dup, view.dtype)
            new_key = weights.matrix_key(attribute, weights.dup_key(new, attribute, dup))
            result[new_key] = _Matrix(new_key, dup, view.rows(), value_at)
    return list(result.values())


def _merged(edges: Edges, touched: Touched, values: Values, dup: Function, dtype: Any) -> Closure:
    """(row, column) -> the entry of a touched pair. Each round combines neighbours in a run."""
    backend, (pairs, _, _, counts, numbers) = edges.backend, touched
    while counts.max(initial=0) > 1:
        starts, halves = np.cumsum(counts) - counts, (counts + 1) >> 1
        runs = np.repeat(np.arange(pairs.size), halves)
        firsts = 2 * np.arange(runs.size) + (starts - 2 * (np.cumsum(halves) - halves))[runs]
        seconds = np.minimum(firsts + 1, (starts + counts - 1)[runs])
        places = backend.take_in(numbers[firsts]), backend.take_in(numbers[seconds])
        merge = weights.keeping_nan(dup, values.dtype), dtype
        values = backend.map(firsts.size, _two_combined, values, *places, *merge)
        counts, numbers = halves, np.arange(firsts.size)
    keys = pairs[np.flatnonzero(counts)]
    known = backend.take_in(keys), keys.size, backend.take_in(numbers), values, edges.directed
    return Closure(_value_of_pair, known)


def _two_combined(k: Any, values: Any, firsts: Any, seconds: Any, dup: Any, dtype: Any) -> Any:
    first, second = (convert(values[each[k]], dtype) for each in (firsts, seconds))
    return first if firsts[k] == seconds[k] else convert(dup(first, second), dtype)


def _value_of_pair(row: Any, column: Any, keys: Any, count: Any, *rest: Any) -> Any:
    numbers, values, directed = rest
    key = pair_keys(row, column, directed=directed)
    return values[numbers[keys.search(key, 0, count)]]
