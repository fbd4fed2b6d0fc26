"""An algorithm's result as facts and rows, whatever format it is then written in."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gblas.authoring import AllPairs
from gblas.graph.arrow import labels_at
from gblas.graph.graph import Graph
from gblas.graph.labels import Labels
from gblas.graph.results import VertexValues
from gblas.ops.matrix import Matrix
from gblas.storage.transfer import values_out


@dataclass(frozen=True)
class Report:
    facts: dict[str, Any] = field(default_factory=dict)
    rows: pa.Table | None = None
    exact_names: bool = False  # a standard fixes the facts' names: a table says `the_name: value`


def report_of(parts: Mapping[str, Any], graph: Graph, path: np.ndarray | None = None) -> Report:
    """Per-vertex parts become columns, for all vertices or for those at the positions `path`."""
    labels = graph._labels
    facts: dict[str, Any] = {}
    columns: dict[str, pa.Array] = {}
    for heading, part in parts.items():
        if isinstance(part, AllPairs):
            ends = pa.array(part.sources), pa.array(part.targets)
            columns.update(_entries(part.distances.to_coo(), *ends, heading))
        elif type(part) is dict:  # a per-vertex result passes for one
            columns.update(part)
        elif isinstance(part, Matrix | np.ndarray):
            everyone = labels_at(labels, pa.array(np.arange(len(labels))))
            listed = part.to_coo() if isinstance(part, Matrix) else (*_ends(graph), part)
            columns.update(_entries(listed, everyone, everyone, heading))
        elif not isinstance(part, VertexValues):
            facts[heading] = part.item() if isinstance(part, np.generic) else part
        elif path is None or heading != "parent":  # on a path, that is the row above
            positions = pa.array(np.arange(len(labels)) if path is None else path)
            columns.setdefault("vertex", labels_at(labels, positions))
            columns[heading] = _column(part, labels).take(positions)
    return Report(facts, pa.table(columns) if columns else None)


def highest(report: Report, count: int) -> Report:
    """The rows with the greatest last column, in that order. Ties keep their own."""
    assert report.rows is not None
    order = pc.array_sort_indices(report.rows.columns[-1], order="descending")
    return Report(report.facts, report.rows.take(order[: min(count, len(order))]))


def _ends(graph: Graph) -> list[np.ndarray]:
    edges = graph._edges
    return [values_out(edges.backend, end, edges.count) for end in edges.ends]


def _entries(
    listed: tuple[np.ndarray, ...], sources: pa.Array, targets: pa.Array, heading: str
) -> dict[str, Any]:
    """The ends stay codes until they are written, since a long label may fill many rows."""
    rows, cols, values = listed
    coded = pa.DictionaryArray.from_arrays
    return {"source": coded(rows, sources), "target": coded(cols, targets), heading: values}


def _column(part: VertexValues, labels: Labels) -> pa.Array:
    if part._fill is not None:
        return pa.array(part.to_numpy())
    positions, values = part.vector.to_coo()
    dense, absent = np.zeros(len(labels), values.dtype), np.ones(len(labels), bool)
    dense[positions], absent[positions] = values, False
    column = pa.array(dense, mask=absent)
    return labels_at(part._names, column) if part._of_vertices else column
