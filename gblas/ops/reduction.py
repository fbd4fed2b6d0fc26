"""Combining the entries of a whole container, or of each row or column, with a monoid."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from gblas.backends.layouts import Bitmap, Sparse, Storage
from gblas.engine.edge_step import EdgeStep
from gblas.engine.mask import Mask
from gblas.engine.push_pull import edge_reduce
from gblas.ops.base import VectorBase
from gblas.ops.operands import checked_axis
from gblas.ops.output import RowOutput
from gblas.semirings._addition import accumulator
from gblas.semirings._combiner import Combiner, Operator
from gblas.semirings._monoid import Monoid
from gblas.semirings._tracer.dtypes import BOOL, from_columns
from gblas.semirings._tracer.symbols import convert
from gblas.semirings._tracer.tracing import Closure
from gblas.storage import transfer, vectors, views
from gblas.storage.entries import View
from gblas.storage.merge import either

# Functions of a whole sequence, and the function of two values that each stands for.
_PAIRWISE = [
    ((sum, np.sum), "np.add"),
    ((math.prod, np.prod), "np.multiply"),
    ((np.min,), "min"),
    ((np.max,), "max"),
    ((any, np.any), "np.logical_or"),
    ((all, np.all), "np.logical_and"),
]


def accumulator_for(op: Monoid | Operator, dtype: np.dtype) -> tuple[Combiner, np.dtype]:
    for functions, pairwise in _PAIRWISE:
        if op in functions:
            raise TypeError(f"reduce combines two values at a time: pass {pairwise} instead")
    return accumulator(op, dtype)


def total(source: Any, op: Monoid | Operator) -> Any:
    """A host scalar. With no entries it is the monoid's identity, or None if it has none."""
    backend, (combiner, dtype) = source._backend, accumulator_for(op, source.dtype)
    storage = source._storage if isinstance(source, VectorBase) else _flat(source._read())
    if isinstance(storage, Sparse):
        if combiner.dtype.kind not in "biu" and combiner.kind not in ("min", "max"):
            storage = vectors.as_ordered(backend, storage)  # so that it rounds alike on every run
        storage = Bitmap(storage.indices.size, storage.values)
    found = backend.reduce(combiner, storage.size, vectors.lookup(backend, storage))
    if found is None:
        found = combiner.identity
    elif combiner.dtype.names:
        found = from_columns(combiner.dtype, found)
    if found is None:
        return None
    with np.errstate(over="ignore"):
        return transfer.element(backend, transfer.cast(backend, found, 1, dtype), 0)


def _flat(view: View) -> Bitmap:
    """The values, in any order."""
    block = views.as_cells(view).block()
    return Bitmap(view.nnz, view.entries.values) if block is None else block.cells


def along_axis(
    view: View, op: Monoid | Operator, axis: Any, mask: Mask | None, *options: Any
) -> Any:
    view = views.as_cells(view.T if checked_axis(axis, 2) == 1 else view)
    backend, (combiner, dtype) = view.backend, accumulator_for(op, view.dtype)
    output = RowOutput(backend, view.shape[1:], dtype, mask, *options)
    if views.is_dense(view) and view.shape[0]:
        return output.write(views.as_type(_dense_totals(view, op, combiner), dtype), masked=False)
    counts = combiner.kind == "plus" and combiner.dtype.kind in "iu" and view.is_iso
    totals: Storage
    if counts and mask is None and view.T.rows_are_due():
        rows = view.T.row_pattern().offsets, view.entries.values, combiner.dtype
        totals = backend.map_some(view.shape[1], _times_length, *rows)
    else:
        step = EdgeStep(view, BOOL, lambda _, edge: edge.weight, combiner)
        totals = edge_reduce(Bitmap(view.shape[0], np.True_), step, mask)
    return output.write(views.row_of(backend, vectors.as_type(backend, totals, dtype)), masked=True)


def _times_length(row: Any, offsets: Any, value: Any, dtype: np.dtype) -> Any:
    length = offsets[row + 1] - offsets[row]
    return length.astype(dtype) * convert(value, dtype) if length else None


def _dense_totals(view: View, add: Monoid | Operator, combiner: Combiner) -> View:
    if combiner.dtype.kind != "f" or combiner.kind not in ("min", "max"):
        return _folded(view, add, combiner.dtype)
    # As in the kernels, NaN is skipped, and a column of nothing else gives the identity.
    extreme = np.fmin if combiner.kind == "min" else np.fmax
    row = _folded(view, extreme, combiner.dtype)
    values, count = views.slots(row)
    totals = view.backend.map(
        count, lambda k, of, f, start: f(of[k], start), values, extreme, combiner.identity
    )
    return views.with_slots(row, totals)


def _folded(view: View, add: Operator, dtype: np.dtype) -> View:
    """The column totals of a dense matrix: its lower half joins the upper until one row is left."""
    while (rows := view.shape[0]) > 1:
        half = (rows + 1) // 2
        pair = Closure(_with_row_below, (views.lookup(view), half, rows, add, dtype))
        view = views.tabulated(view.backend, (half, view.shape[1]), pair, by_column=view.transposed)
    return views.as_type(view, dtype)


def _with_row_below(row: Any, column: Any, value_at: Closure, half: Any, *rest: Any) -> Any:
    rows, add, dtype = rest
    below = value_at(row + half, column) if row + half < rows else None
    own, below = (x if x is None else convert(x, dtype) for x in (value_at(row, column), below))
    return either(own, below, add, dtype)
