"""Reading a vector or a matrix at indices that only a kernel knows, as `d[i]` in an operator."""

from __future__ import annotations

from typing import Any

from gblas.backends.base import Backend
from gblas.backends.layouts import Bitmap, DenseBlock, Sparse, Storage
from gblas.ops.base import MatrixBase, MatrixOrVector, VectorBase
from gblas.ops.output import check_device
from gblas.semirings._tracer.lookups import only_if, place_of
from gblas.semirings._tracer.symbols import Symbol, fatal
from gblas.semirings._tracer.tracing import Reader
from gblas.storage import vectors, views

# A list that fills this share of its size is spread out, which saves a search at every read.
_BITMAP_SHARE = 1 / 64


class StorageReader(Reader):
    """Their arrays become run-time operands. No read branches, so many cost no more paths."""

    __slots__ = ("_backend",)

    def __init__(self, backend: Backend) -> None:
        super().__init__()
        self._backend = backend

    def operands(self, source: MatrixOrVector) -> tuple[Any, ...] | None:
        backend = self._backend
        if source.device != backend.name:
            return None
        if isinstance(source, MatrixBase):
            view = views.as_cells(source._view)
            if (block := view.block()) is not None:
                return block
            pattern, values = view.entries.pattern, view.entries.values
            return pattern.offsets, pattern.columns, values, pattern.shape, view.transposed
        x = source._storage
        if isinstance(x, Sparse):
            spreads = x.indices.size > _BITMAP_SHARE * x.size
            x = (vectors.as_bitmap if spreads else vectors.as_ordered)(backend, x)
        return x, vectors.slots(x)

    def entry(self, source: MatrixOrVector, *indices: Symbol) -> tuple[Symbol, Any]:
        kind = type(source).__name__.lower()
        try:
            check_device(self._backend, source._backend, f"a {kind} that the operator reads")
        except ValueError as error:
            raise fatal(error) from None
        if isinstance(source, VectorBase):
            return _in_vector(*self.stand_ins(source), *indices)
        # Each `A.T` is a new object, and must still give the same operands.
        earlier = (each for each, _ in self.known.values() if isinstance(each, MatrixBase))
        stored = self.stand_ins(next((m for m in earlier if m._view == source._view), source))
        if isinstance(stored, DenseBlock):
            row, column, inside = _cell(stored.shape, *indices)
            return _in_cells(stored.cells, stored.at(row, column), inside)
        offsets, columns, values, shape, transposed = stored
        row, column, inside = _cell(shape, *(indices[::-1] if transposed else indices))
        with only_if(inside):
            return _in_list(columns, values, column, offsets[row], offsets[row + 1], inside)


def _cell(shape: tuple[Any, Any], *indices: Symbol) -> tuple[Symbol, Symbol, Symbol]:
    (row, has_row), (column, has_column) = map(place_of, indices, shape)
    return row, column, has_row & has_column


def _in_vector(x: Storage, count: Symbol, index: Symbol) -> tuple[Symbol, Any]:
    at, inside = place_of(index, x.size)
    if isinstance(x, Bitmap):
        return _in_cells(x, at, inside)
    return _in_list(x.indices, x.values, at, 0, count, inside)


def _in_cells(cells: Bitmap, at: Symbol, inside: Symbol) -> tuple[Symbol, Any]:
    with only_if(inside):
        return inside & cells.present[at], cells.values[at]


def _in_list(
    indices: Any, values: Any, at: Symbol, start: Any, stop: Symbol, inside: Symbol
) -> tuple[Symbol, Any]:
    place = indices.search(at, start, stop)
    with only_if(inside := inside & (place < stop)):
        return inside & (indices[place] == at), values[place]
