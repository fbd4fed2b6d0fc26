"""The graph on some of the vertices. Their numbers keep their order, so nothing is sorted."""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas.backends.layouts import Array, Pattern
from gblas.semirings._tracer.tracing import Closure
from gblas.storage import merge
from gblas.storage.entries import Entries
from gblas.storage.transfer import gather


def induced(entries: Entries, vertices: Array) -> Entries:
    backend, size, count = entries.backend, entries.shape[0], vertices.size
    places = backend.full(size, np.int32(-1))
    backend.scatter([places], count, lambda k, vertices: (vertices[k], k), vertices)
    kept = merge.selected(entries, Closure(_has_both_ends, (places,)))
    offsets = backend.map(count + 1, _start_of_listed, kept.pattern.offsets, vertices, count, size)
    columns = gather(backend, places, kept.pattern.columns)
    return Entries(Pattern(backend, (count, count), offsets, columns), kept.values)


def _has_both_ends(_: Any, row: Any, column: Any, places: Any) -> Any:
    return (places[row] >= 0) & (places[column] >= 0)


def _start_of_listed(k: Any, offsets: Any, rows: Any, count: Any, size: Any) -> Any:
    return offsets[rows[k]] if k < count else offsets[size]
