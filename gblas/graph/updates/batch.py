"""Changes that have been checked, and wait on the host to be applied together.

A call that changes a graph only extends its `UpdateBatch`, in time that follows the batch and not
the graph. The next read applies it. A batch never changes either, so a call that fails leaves no
trace.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gblas.graph import arrow
from gblas.graph.columns import Attribute
from gblas.graph.edge_lookup import among, distinct, ends_of_key, multiplicity
from gblas.graph.edges import pair_keys
from gblas.graph.labels import Labels, as_list, extended
from gblas.graph.selection import edge_numbers, pair_positions, refuse_pair
from gblas.graph.sides import SidedLabels, sides_of
from gblas.graph.state import Owner, State
from gblas.semirings._tracer.dtypes import INT32, UINT64
from gblas.tables.arrow_chunks import single_array
from gblas.tables.attributes import attribute_column
from gblas.tables.column_names import Column
from gblas.tables.dates import with_dates
from gblas.tables.graph_data import edge_columns
from gblas.tables.labels import factorize, is_text, label_column

Columns = dict[str, pa.Array]
_NO_KEYS = np.zeros(0, UINT64)


class NewRows(NamedTuple):
    """The edges or vertices to append."""

    types: dict[str, Attribute]  # of every attribute, old or new; only their types count
    size: int
    columns: Columns  # one that is left out is all missing

    def checked(self, state: State, given: Mapping[str, Any] | None, size: int) -> NewRows:
        """`size` rows of a user's attributes, in the types that those have so far."""
        if given is not None and not hasattr(given, "items"):
            raise TypeError(f"attributes must map names to values, not be {type(given).__name__}")
        types, columns = dict(self.types), {}
        for name, values in () if given is None else given.items():
            if not isinstance(name, str):
                raise TypeError(f"an attribute's name must be a string, not {name!r}")
            columns[name] = arrow.column_for(name, values, size, types.get(name))
            if name not in types:
                types[name] = arrow.attribute_in(state.edges.backend, columns[name][:0])
                columns[name] = columns[name].cast(arrow.nulls_like(types[name], 0).type)
        return NewRows(types, size, columns)

    def column(self, name: str, like: pa.Array) -> pa.Array:
        return self.columns[name] if name in self.columns else pa.nulls(self.size, like.type)

    def followed_by(self, rows: NewRows) -> NewRows:
        columns = {
            name: pa.concat_arrays([self.column(name, like), rows.column(name, like)])
            for name, like in (self.columns | rows.columns).items()
        }
        return NewRows(rows.types, self.size + rows.size, columns)

    def where(self, kept: np.ndarray) -> NewRows:
        columns = {name: each.filter(kept) for name, each in self.columns.items()}
        return NewRows(self.types, int(kept.sum()), columns)


class Selection(NamedTuple):
    """The edges that a call names."""

    names: np.ndarray  # for each one named, its pair's key or its number in the base
    old: np.ndarray  # how many edges of the base each stands for, where 2 stands for more too
    new_rows: np.ndarray  # the appended edges that are named,
    named_at: np.ndarray  # and for each of those, a place in `names`


@dataclass(frozen=True, slots=True, eq=False)
class UpdateBatch:
    base: State
    labels: Labels
    vertices: NewRows
    edges: NewRows
    sources: np.ndarray  # of the appended edges
    targets: np.ndarray
    keys: np.ndarray
    # Edges of the base are named by their pairs' keys or by their numbers, but not both ways.
    by_number: bool | None = None
    removed: np.ndarray = field(default_factory=lambda: _NO_KEYS)  # sorted
    removed_count: int | None = 0  # None: parallel edges are among them
    changed: dict[str, tuple[np.ndarray, pa.Array]] = field(default_factory=dict)  # the last wins

    @classmethod
    def empty(cls, state: State) -> UpdateBatch:
        vertices, edges = (NewRows(state.attributes(each), 0, {}) for each in ("vertex", "edge"))
        nothing = np.zeros(0, INT32)
        return cls(state, state.labels, vertices, edges, nothing, nothing, _NO_KEYS)

    @property
    def size(self) -> int:
        changes = max([names.size for names, _ in self.changed.values()], default=0)
        return self.vertices.size + self.edges.size + self.removed.size + changes

    @property
    def edge_count(self) -> int | None:
        removed = self.removed_count
        return None if removed is None else self.base.edges.count - removed + self.edges.size

    def rows(self, owner: Owner) -> NewRows:
        return self.edges if owner == "edge" else self.vertices

    def can_name(self, at: Any) -> bool:
        return self.by_number in (None, not isinstance(at, tuple))

    def with_vertices(self, vertices: Any, attributes: Mapping[str, Any] | None) -> UpdateBatch:
        if isinstance(self.labels, SidedLabels):
            vertices = list(map(self.labels.spelt, as_list(vertices)))
        new = _label_array(vertices, "vertices")
        if len(known := np.flatnonzero(self.labels.find_spelt(new) >= 0)):
            raise ValueError(f"there is already a vertex {new.take(known[:1]).tolist()[0]!r}")
        return self._with_labels(new, attributes)

    def _with_labels(self, new: Any, attributes: Mapping[str, Any] | None) -> UpdateBatch:
        rows = self.vertices.followed_by(self.vertices.checked(self.base, attributes, len(new)))
        old = self.labels
        labels = old.extended(new) if isinstance(old, SidedLabels) else extended(old, new)
        return replace(self, labels=labels, vertices=rows)

    def with_edges(
        self, sources: Any, targets: Any, attributes: Mapping[str, Any] | None
    ) -> UpdateBatch:
        ends = [_label_array(sources, "sources"), _label_array(targets, "targets")]
        if len(ends[0]) != len(ends[1]):
            raise ValueError(f"there are {len(ends[0])} sources but {len(ends[1])} targets")
        if sides := sides_of(self.labels):
            ends = [side.spelt(end) for side, end in zip(sides, ends, strict=True)]
        rows = self.edges.checked(self.base, attributes, len(ends[0]))
        batch, positions = self, [self.labels.find_spelt(end) for end in ends]
        unknown = [np.flatnonzero(each < 0) for each in positions]
        if unknown[0].size or unknown[1].size:
            listed = [pa.chunked_array([ends[side].take(unknown[side])]) for side in (0, 1)]
            new, places = factorize(listed)
            batch, positions = self._with_labels(new, None), [each.copy() for each in positions]
            for side in (0, 1):
                positions[side][unknown[side]] = len(self.labels) + places[side]
        keys = pair_keys(*positions, directed=self.base.edges.directed)
        return replace(
            batch,
            edges=self.edges.followed_by(rows),
            sources=np.concatenate([self.sources, positions[0]]),
            targets=np.concatenate([self.targets, positions[1]]),
            keys=np.concatenate([self.keys, keys]),
        )

    def with_table(self, table: Any, source: Column | None, target: Column | None) -> UpdateBatch:
        if sides := sides_of(self.labels):
            source = sides[0].name if source is None else source
            target = sides[1].name if target is None else target
        _, ends, columns, stated = edge_columns(table, source, target, None, self.base.end_names)
        if stated not in (None, self.base.edges.directed):
            raise ValueError("the table's Type column and the graph disagree about direction")
        # As in `from_table`, text may be dates, except where the graph holds it as text.
        types = self.edges.types
        dated = [name for name in columns if name not in types or types[name].unit]
        columns |= with_dates({name: attribute_column(name, columns[name]) for name in dated})
        sources, targets = ends.values()
        return self.with_edges(sources, targets, columns)

    def without_edges(self, at: Any) -> UpdateBatch:
        named = self._by_pair(at, alone=False) if isinstance(at, tuple) else self._by_number(at)
        gone = distinct(named.names[named.old > 0])
        count = self.removed_count
        batch = replace(
            self,
            by_number=not isinstance(at, tuple),
            removed=np.sort(np.concatenate([self.removed, gone]), kind="stable"),  # two runs
            removed_count=None if count is None or (named.old > 1).any() else count + gone.size,
        )
        if not named.new_rows.size:
            return batch
        kept = np.ones(self.edges.size, bool)
        kept[named.new_rows] = False
        sources, targets, keys = (each[kept] for each in (self.sources, self.targets, self.keys))
        return replace(
            batch, edges=self.edges.where(kept), sources=sources, targets=targets, keys=keys
        )

    def with_values(self, at: Any, attributes: Mapping[str, Any]) -> UpdateBatch:
        named = self._by_pair(at, alone=True) if isinstance(at, tuple) else self._by_number(at)
        self._require_once(at, named.names)
        given = self.edges.checked(self.base, attributes, named.names.size)
        changed, columns = dict(self.changed), dict(self.edges.columns)
        in_base = np.flatnonzero(named.old)
        for name, column in given.columns.items():
            names, values = changed.get(name, (_NO_KEYS, column[:0]))
            names = np.concatenate([names, named.names[in_base]])
            of_base = column if in_base.size == len(column) else column.take(in_base)
            changed[name] = names, pa.concat_arrays([values, of_base])
            if named.new_rows.size:
                rows = np.arange(self.edges.size)
                rows[named.new_rows] = rows.size + named.named_at
                columns[name] = pa.concat_arrays([self.edges.column(name, column), column]).take(
                    rows
                )
        edges = NewRows(given.types, self.edges.size, columns)
        return replace(self, by_number=not isinstance(at, tuple), edges=edges, changed=changed)

    def _require_once(self, at: Any, names: np.ndarray) -> None:
        ordered = np.sort(names)
        if not len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            return
        if isinstance(at, tuple):
            source, target = self.labels.at(np.array(ends_of_key(repeated[0]))).tolist()
            raise ValueError(f"at= names the edge from {source!r} to {target!r} more than once")
        number = int(repeated[0]) - self.removed.searchsorted(repeated[0])
        raise ValueError(f"at= names edge {number} more than once")

    def _by_pair(self, at: tuple[Any, ...], *, alone: bool) -> Selection:
        ends = pair_positions(self.labels, at)
        keys = pair_keys(*ends, directed=self.base.edges.directed)
        old = multiplicity(self.base.edges, keys) * ~among(keys, self.removed)
        new_rows, named_at = np.flatnonzero(among(self.keys, keys)), np.zeros(0, np.intp)
        total = old
        if new_rows.size:
            order = np.argsort(keys)
            found = np.sort(self.keys[new_rows])
            named_at = order[keys[order].searchsorted(self.keys[new_rows])]
            total = old + found.searchsorted(keys, "right") - found.searchsorted(keys)
        if len(wrong := np.flatnonzero(total != 1 if alone else total == 0)):
            refuse_pair(self.labels, ends, wrong[0], total[wrong[0]])
        return Selection(keys, old, new_rows, named_at)

    def _by_number(self, at: Any) -> Selection:
        """An appended edge is named as if it were at the end of the base."""
        removed, old_count = self.removed.astype(np.int64), self.base.edges.count
        numbers = edge_numbers(at, old_count - removed.size + self.edges.size)
        numbers += (removed - np.arange(removed.size)).searchsorted(numbers, "right")
        named_at = np.flatnonzero(numbers >= old_count)
        new_rows = numbers[named_at] - old_count
        return Selection(numbers.astype(UINT64), numbers < old_count, new_rows, named_at)


def _label_array(values: Any, what: str) -> Any:
    """A user's labels, in the form of `Labels.column`."""
    integers = values
    if not (type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "iu"):
        column = single_array(label_column(values, what))
        if is_text(column):
            return column.cast(pa.large_string())
        integers = column.to_numpy()
    is_huge = integers.dtype.kind == "u" and integers.size and integers.max() >= 2**63
    return integers.astype(UINT64 if is_huge else np.int64)
