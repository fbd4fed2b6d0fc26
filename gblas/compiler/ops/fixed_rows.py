"""The rows of a sparse matrix that no pass changes, as a plan's arrays."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from gblas.backends.plan import POSITION, Nodes
from gblas.backends.rows import longest_row
from gblas.compiler.machine import Machine
from gblas.compiler.nodes import ONE, equal, less, plus, wide
from gblas.compiler.stage import staging
from gblas.ops.matrix import Matrix
from gblas.semirings._tracer.dtypes import BOOL, INT32, INT64, columns, field_types
from gblas.semirings._tracer.expression import TRUE, Node, both, cast, node
from gblas.storage.entries import View
from gblas.storage.transfer import cast as cast_values


class FixedRows(NamedTuple):
    """A fixed matrix or its transpose, in CSR. A transpose is built when a pass first wants it."""

    place: int
    transposed: bool
    offsets: tuple[str, np.dtype]
    columns: str
    weights: Nodes  # at POSITION; none if the product does not use them
    ready: Node
    is_wide: Node
    lanes: int
    settles: bool

    def span(self, row: Node, when: Node) -> tuple[Node, Node]:
        """Empty unless `when`."""
        name, dtype = self.offsets
        first, stop = (node("load", dtype, when, at, detail=name) for at in (row, plus(row, ONE)))
        return wide(first), wide(stop)

    @property
    def column(self) -> Node:
        return wide(node("load", INT32, TRUE, POSITION, detail=self.columns))

    def entry(self, row: Node, column: Node, inside: Node) -> tuple[Node, Nodes]:
        """Whether there is one, and its fields. Nothing is read unless the cell is `inside`."""
        first, stop = self.span(row, inside)
        at = node("search", INT64, inside, first, stop, cast(column, INT32), detail=self.columns)
        listed = less(at, stop)
        there = wide(node("load", INT32, listed, at, detail=self.columns))
        found = both(listed, equal(there, column))
        return found, tuple(
            node("load", of.dtype, found, at, detail=of.detail) if of.op == "load" else of
            for of in self.weights
        )

    def bind(self, machine: Machine, build: bool = True) -> None:
        view, backend = view_of(machine, self.place, self.transposed), machine.backend
        if not build and view.transposed and "transpose" not in view.entries.pattern.cache:
            return
        entries = (view if self.weights else view.with_values(np.True_)).rows()
        pattern, (name, dtype) = entries.pattern, self.offsets
        offsets = pattern.offsets
        if offsets.dtype != dtype:
            offsets = cast_values(backend, offsets, offsets.size, dtype)
        machine.supply((name, self.columns), (offsets, pattern.columns))
        for weight, column in zip(self.weights, columns(entries.values), strict=False):
            if weight.op == "scalar":
                machine[weight] = column
            else:
                whole = column if column.ndim else backend.full(pattern.nnz, column)
                machine.supply([weight.detail], [whole])
        machine[self.ready] = True
        work = pattern.nnz * self.lanes
        machine[self.is_wide] = backend.is_wide(work, longest_row(pattern), self.settles)


def view_of(machine: Machine, place: int, transposed: bool) -> View:
    matrix = machine.inputs[place]
    assert isinstance(matrix, Matrix)
    return View(matrix._view.stored, transposed)


def fixed_rows(place: int, view: View, weighted: bool, lanes: int, settles: bool) -> FixedRows:
    draft, offset_type = staging.get().draft, view.entries.pattern.offsets.dtype
    weights = tuple(
        draft.register(kind)
        if view.is_iso
        else node("load", kind, TRUE, POSITION, detail=draft.array(kind))
        for kind in (field_types(view.dtype) if weighted else ())
    )
    arrays = (draft.array(offset_type), offset_type), draft.array(INT32), weights
    flags = draft.register(BOOL), draft.register(BOOL)
    rows = FixedRows(place, view.transposed, *arrays, *flags, lanes, settles)
    draft.binders.append(partial(rows.bind, build=False))
    return rows
