"""The names of a graph's vertices, and their positions in its matrices."""

from __future__ import annotations

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from itertools import accumulate
from typing import Any

import numpy as np

from gblas.backends.layouts import LARGEST_DIMENSION
from gblas.storage.transfer import is_cupy
from gblas.tables.series import is_series

Vertex = Hashable

_MOST_REMEMBERED = 1024
_FEW = 32  # fewer labels are quicker to find one at a time
# Finding one name of many by bisection takes about as long as hashing this many.
_HASHES_PER_SEARCH = 20
# So many integers are found through a table, if that takes at most twice the labels' memory.
_TABLE_FROM, _SPAN_PER_LABEL = 1024, 4


class Labels(ABC):
    """Never changes, so a result can keep the labels that it was computed with."""

    is_text = False

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def position(self, vertex: Vertex) -> int:
        """Raises a `LookupError` that names an unknown vertex."""

    @abstractmethod
    def at(self, positions: np.ndarray) -> np.ndarray:
        """The labels at `positions`."""

    @abstractmethod
    def find(self, column: Any) -> np.ndarray:
        """The int32 position of each of some labels in the form of `column()`, or -1."""

    def find_spelt(self, column: Any) -> np.ndarray:
        """As `find`, but a name is also found in another Unicode form or with other spaces."""
        found = self.find(column)
        if not (self.is_text and is_text(column) and (missed := np.flatnonzero(found < 0)).size):
            return found
        from gblas.tables.spellings import plain_names

        names, found = column.take(missed), found.copy()
        if (plain := plain_names(names)) is not names:
            found[missed] = self.find(plain)
        if odd := self.odd_spellings:
            others = [odd.get(name, -1) for name in plain.to_pylist()]
            found[missed] = np.where(found[missed] < 0, others, found[missed])
        return found

    @cached_property
    def odd_spellings(self) -> dict[str, int]:
        """For the names that are not spelt plainly: their positions, by the plain spelling."""
        import pyarrow.compute as pc

        from gblas.tables.spellings import plain_names

        if (plain := plain_names(names := self.column())) is names:
            return {}
        positions = np.flatnonzero(pc.not_equal(plain, names))
        return dict(zip(plain.take(positions).to_pylist(), positions.tolist(), strict=True))

    @cached_property
    def origin(self) -> object:
        """Shared with the labels that adding vertices makes of these."""
        return object()

    @cached_property
    def array(self) -> np.ndarray:
        """All labels, read-only. Text becomes Python objects, so only users ask for this."""
        labels = self.at(np.arange(len(self)))
        labels.flags.writeable = False
        return labels

    def column(self) -> Any:
        """All labels, in the form that `GraphData` has."""
        return self.at(np.arange(len(self)))

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy, because Arrow pickles a slice with all the text around it.
        return labels_of, (self.column().take(np.arange(len(self))),)

    def subset(self, positions: np.ndarray) -> Labels:
        """The labels at some rising positions."""
        return SortedLabels(self.column().take(positions))

    def position_of_each(self, vertices: Iterable[Vertex]) -> np.ndarray:
        """int32 positions, in the order given."""
        self._refuse_series_by_vertex(vertices)
        if is_cupy(vertices):
            vertices = vertices.get()  # type: ignore[attr-defined]
        plain = type(vertices) is np.ndarray and vertices.ndim == 1 and vertices.dtype.kind in "iu"
        listed = vertices if plain else as_list(vertices)
        column = _as_column(listed)
        if column is not None and (found := self._find_all(column)) is not None:
            return found
        # The slow way names the culprit.
        return np.array([self.position(vertex) for vertex in as_list(listed)], np.int32)

    def _find_all(self, column: Any) -> np.ndarray | None:
        return found if (found := self.find(column)).min() >= 0 else None

    def _refuse_series_by_vertex(self, given: Any) -> None:
        """The values of ``degrees[degrees > 5]`` may well be labels, but are not the ones meant."""
        if not is_series(given):
            return
        if given.ndim != 1:
            raise TypeError("expected vertices, not a DataFrame: pass its index or a column")
        index = given.index
        by_vertex = index.names[-1] == "vertex"
        if not by_vertex and index.inferred_type in ("string", "mixed") and self.is_text:
            with suppress(LookupError, TypeError):
                by_vertex = self.position_of_each(index).size > 0
        if by_vertex and index.tolist() != given.tolist():
            keys = "series.index[series]" if given.dtype.kind == "b" else "series.index"
            raise ValueError(
                f"this Series is indexed by vertex, so either its index or its values could be "
                f"meant: pass {keys} or series.to_numpy()"
            )

    def is_one(self, vertices: object) -> bool:
        """Whether this is one vertex, and not several."""
        return isinstance(vertices, str | bytes | int) or not np.iterable(vertices)

    def positions(self, vertices: Any) -> np.ndarray:
        """The sorted, distinct int32 positions of one vertex or of several."""
        if self.is_one(vertices):
            return np.array([self.position(vertices)], np.int32)
        ordered = np.sort(self.position_of_each(vertices))  # np.unique takes ten times as long
        return ordered[np.diff(ordered, prepend=np.int32(-1)) != 0]


class Indices(Labels):
    """A matrix's vertices are its row numbers."""

    def __init__(self, count: int) -> None:
        self._count = count

    def __len__(self) -> int:
        return self._count

    def __reduce__(self) -> tuple[Any, ...]:
        return Indices, (self._count,)

    def position(self, vertex: Any) -> int:
        if isinstance(vertex, bool | np.bool_) or not hasattr(vertex, "__index__"):
            raise TypeError(f"a matrix's vertices are integers, not {vertex!r}")
        if not 0 <= vertex < self._count:
            raise IndexError(f"vertex {vertex} is out of range for {self._count} vertices")
        return int(vertex)

    def at(self, positions: np.ndarray) -> np.ndarray:
        return positions

    def find(self, column: Any) -> np.ndarray:
        if is_text(column):
            return np.full(len(column), -1, np.int32)
        if self._has_all(column):
            return column.astype(np.int32)
        return np.where((column >= 0) & (column < self._count), column.astype(np.int32), -1)

    def _has_all(self, column: np.ndarray) -> bool:
        if column.dtype == np.int64:  # which saves a pass: a negative one reads as a huge one
            column = column.view(np.uint64)
        is_natural = column.dtype.kind == "u" or column.min(initial=0) >= 0
        return is_natural and int(column.max(initial=0)) < self._count

    def _find_all(self, column: Any) -> np.ndarray | None:
        return column.astype(np.int32) if not is_text(column) and self._has_all(column) else None

    def subset(self, positions: np.ndarray) -> Labels:
        return SortedLabels(positions.astype(np.int64))


class _InColumn(Labels):
    def __init__(self, values: Any) -> None:
        self._values, self.is_text = values, is_text(values)

    def __len__(self) -> int:
        return len(self._values)

    def at(self, positions: np.ndarray) -> np.ndarray:
        labels = self._values.take(positions)
        return labels.to_numpy(zero_copy_only=False) if self.is_text else labels

    def column(self) -> Any:
        return self._values


class SortedLabels(_InColumn):
    """Distinct 64-bit integers in a NumPy array, or Arrow strings, found by bisection."""

    def __init__(self, values: Any) -> None:
        super().__init__(values)
        self._remembered: dict[str, int] = {}

    def position(self, vertex: Any) -> int:
        is_integer = isinstance(vertex, int | np.integer) and not isinstance(vertex, bool)
        if not (isinstance(vertex, str) if self.is_text else is_integer):
            kind = "strings" if self.is_text else "integers"
            raise KeyError(f"there is no vertex {vertex!r}: the labels are {kind}")
        position = self._find_text(vertex) if self.is_text else self._find_integer(int(vertex))
        if position is None and self.is_text:
            from gblas.tables.spellings import plain_name

            position = self._find_text(plain) if (plain := plain_name(vertex)) != vertex else None
            position = self.odd_spellings.get(plain) if position is None else position
        if position is None:
            raise KeyError(f"there is no vertex {vertex!r}")
        return position

    def _find_text(self, label: str) -> int | None:
        position = self._remembered.get(label)
        if position is None:
            position, found = place_text(self._values, label)
            if not found:
                return None
            if len(self._remembered) >= _MOST_REMEMBERED:
                self._remembered.clear()
            self._remembered[label] = position
        return position

    def _find_integer(self, label: int) -> int | None:
        values = self._values
        if not values.size or not values.item(0) <= label <= values.item(-1):
            return None
        # With a key of another type, NumPy would convert the whole array.
        position = int(values.searchsorted(values.dtype.type(label)))
        return position if values.item(position) == label else None

    def find(self, column: Any) -> np.ndarray:
        if is_text(column) != self.is_text or not len(self):
            return np.full(len(column), -1, np.int32)
        return self._find_texts(column) if self.is_text else self._find_integers(column)

    def _find_texts(self, column: Any) -> np.ndarray:
        if len(column) < _FEW:
            found = map(self._find_text, column.to_pylist())
            return np.array([-1 if each is None else each for each in found], np.int32)
        import pyarrow.compute as pc

        if len(column) * _HASHES_PER_SEARCH > len(self):
            return pc.index_in(column, self._values).fill_null(-1).to_numpy()
        places = np.zeros(len(column), np.int64)
        for bit in reversed(range(len(self).bit_length())):
            tried = np.minimum(places + (1 << bit), len(self) - 1)
            places = np.where(pc.less_equal(self._values.take(tried), column), tried, places)
        return np.where(pc.equal(self._values.take(places), column), places, -1).astype(np.int32)

    def _find_integers(self, column: np.ndarray) -> np.ndarray:
        values = self._values
        inside = (column >= values.item(0)) & (column <= values.item(-1))
        wanted = np.where(inside, column.astype(values.dtype, copy=False), values[0])
        if column.size >= _TABLE_FROM and self._table is not None:
            return np.where(inside, self._table[wanted - values[0]], -1)
        places = values.searchsorted(wanted).astype(np.int32)
        return np.where(inside & (values[places] == wanted), places, -1)

    @cached_property
    def _table(self) -> np.ndarray | None:
        """The position of each integer from the least label on, if they lie close together."""
        values = self._values
        span = values.item(-1) - values.item(0) + 1
        if span > _SPAN_PER_LABEL * values.size:
            return None
        table = np.full(span, -1, np.int32)
        table[values - values[0]] = np.arange(values.size, dtype=np.int32)
        return table


def is_text(column: Any) -> bool:
    return not isinstance(column, np.ndarray)


def _as_column(labels: Any) -> Any:
    """Many plain integers or strings, for `find`. None for anything else."""
    if len(labels) < _FEW:
        return None
    if isinstance(labels, np.ndarray):
        return labels
    kinds = set(map(type, labels))
    with suppress(OverflowError, ValueError):
        if kinds == {int}:
            return np.array(labels, np.int64)
        if kinds == {str}:
            import pyarrow as pa

            return pa.array(labels, pa.large_string())
    return None


def place_text(strings: Any, text: str) -> tuple[int, bool]:
    """Where `text` belongs among sorted Arrow strings, and whether it is there."""
    place = bisect_left(strings, text, key=lambda each: each.as_py())
    return place, place < len(strings) and strings[place].as_py() == text


def as_list(values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not np.iterable(values):
        raise TypeError(f"expected a sequence, not {values!r}")
    return values.tolist() if hasattr(values, "tolist") else list(values)


class _Unsorted(_InColumn):
    def __init__(self, values: Any) -> None:
        super().__init__(values)
        if self.is_text:
            import pyarrow.compute as pc

            order = pc.sort_indices(values).to_numpy()
        else:
            order = np.argsort(values, kind="stable")  # quick on sorted runs
        ordered = values.take(order)
        if (repeat := _first_not_rising(ordered)) is not None:
            raise ValueError(f"the label {ordered.take([repeat]).tolist()[0]!r} is listed twice")
        self._sorted, self._order = SortedLabels(ordered), order.astype(np.int32)

    def position(self, vertex: Vertex) -> int:
        return self._order.item(self._sorted.position(vertex))

    def find(self, column: Any) -> np.ndarray:
        ranks = self._sorted.find(column)
        return np.where(ranks < 0, -1, self._order[ranks])

    def subset(self, positions: np.ndarray) -> Labels:
        return labels_of(self._values.take(positions))


class _Joined(Labels):
    """Parts that at least halve in length, so that adding a label seldom copies the others."""

    def __init__(self, parts: list[Labels]) -> None:
        self.parts, self.is_text = parts, parts[0].is_text
        *self._starts, self._count = accumulate(map(len, parts), initial=0)

    def __len__(self) -> int:
        return self._count

    def position(self, vertex: Vertex) -> int:
        for start, part in zip(self._starts[:-1], self.parts, strict=False):
            with suppress(LookupError, TypeError):
                return start + part.position(vertex)
        return self._starts[-1] + self.parts[-1].position(vertex)

    def find(self, column: Any) -> np.ndarray:
        positions = self.parts[0].find(column).copy()
        for start, part in zip(self._starts[1:], self.parts[1:], strict=True):
            if not (left := np.flatnonzero(positions < 0)).size:
                break
            found = part.find(column.take(left))
            positions[left] = np.where(found < 0, -1, start + found)
        return positions

    @cached_property
    def odd_spellings(self) -> dict[str, int]:
        return {
            name: start + position
            for start, part in zip(self._starts, self.parts, strict=True)
            for name, position in part.odd_spellings.items()
        }

    def at(self, positions: np.ndarray) -> np.ndarray:
        labels = np.empty(positions.shape, object if self.is_text else _integer_type(self))
        for start, part in zip(self._starts, self.parts, strict=True):
            inside = (positions >= start) & (positions < start + len(part))
            labels[inside] = part.at(positions[inside] - start)
        return labels

    def column(self) -> Any:
        return _concatenated([part.column() for part in self.parts])

    def subset(self, positions: np.ndarray) -> Labels:
        return labels_of(self.column().take(positions))


def labels_of(column: Any) -> Labels:
    """From labels in any order. One that is there twice raises `ValueError`."""
    return SortedLabels(column) if rises(column) else _Unsorted(column)


def rises(column: Any) -> bool:
    return _first_not_rising(column) is None


def _first_not_rising(column: Any) -> int | None:
    if len(column) < 2:
        return None
    if is_text(column):
        import pyarrow.compute as pc

        falls = np.asarray(pc.less_equal(column[1:], column[:-1]))
    else:
        falls = column[1:] <= column[:-1]
    return int(falls.argmax()) if falls.any() else None


def extended(labels: Labels, new: Any) -> Labels:
    """`labels` and then `new`, none of which is among them."""
    if not len(new):
        return labels
    if len(labels) + len(new) > LARGEST_DIMENSION:
        raise ValueError(f"a graph has at most {LARGEST_DIMENSION} vertices")
    if len(labels) and is_text(new) != labels.is_text:
        kind = "strings" if labels.is_text else "integers"
        raise TypeError(f"the labels are {kind}, so {new[:1].tolist()[0]!r} cannot be one")
    result: Labels | None = None
    if isinstance(labels, Indices) and not is_text(new):
        if new.min() < 0:
            raise IndexError(f"a matrix's vertices are not negative, as {new.min()} is")
        if (new == np.arange(len(labels), len(labels) + len(new))).all():
            result = Indices(len(labels) + len(new))
    result = result or _joined(labels, new)
    result.origin = labels.origin
    return result


def _joined(labels: Labels, new: Any) -> Labels:
    if not len(labels):
        return labels_of(new)
    parts = list(labels.parts) if isinstance(labels, _Joined) else [labels]
    if not labels.is_text and new.dtype != _integer_type(labels):
        if new.min() >= 0 and new.max() < 2**63:
            new = new.astype(_integer_type(labels))
        else:
            return labels_of(_in_one_type(labels.column(), new))
    while parts and len(parts[-1]) < 2 * len(new):
        new = _concatenated([parts.pop().column(), new])
    return _Joined([*parts, labels_of(new)]) if parts else labels_of(new)


def _integer_type(labels: Labels) -> np.dtype:
    last = labels.parts[-1] if isinstance(labels, _Joined) else labels
    return last.at(np.zeros(0, np.int64)).dtype


def _in_one_type(*columns: np.ndarray) -> np.ndarray:
    low, high = min(int(each.min()) for each in columns), max(int(each.max()) for each in columns)
    if low < 0 and high >= 2**63:
        raise ValueError(f"no 64-bit integer type holds both of the labels {low} and {high}")
    return np.concatenate(columns, dtype=np.int64 if high < 2**63 else np.uint64, casting="unsafe")


def _concatenated(columns: list[Any]) -> Any:
    if not is_text(columns[0]):
        return np.concatenate(columns)
    import pyarrow as pa

    return pa.concat_arrays(columns)


def continues(labels: Labels, earlier: Labels) -> bool:
    """For two moments of one graph: whether every earlier vertex has kept its position."""
    return labels is earlier or labels.origin is earlier.origin
