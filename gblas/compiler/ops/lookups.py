"""`d[i]` and `A[i, j]` in an operator inside a plan."""

from __future__ import annotations

from typing import Any

from gblas.compiler.nodes import ZERO, less, plus, times, wide
from gblas.compiler.ops.fixed_rows import fixed_rows
from gblas.compiler.ops.operators import prepare
from gblas.compiler.stage import NotCompiledError, Staged, staging
from gblas.ops.matrix import Matrix
from gblas.semirings._tracer.expression import Node, both, in_order, inputs_of, negate, select
from gblas.semirings._tracer.symbols import Symbol, from_parts
from gblas.semirings._tracer.tracing import Reader
from gblas.storage.entries import View


def place_of(index: Node, size: Node) -> tuple[Node, Node]:
    """As int64 from the start, where a negative one counts from the end, and whether it fits."""
    at = wide(index)
    if index.dtype.kind == "i":
        at = select(less(at, ZERO), plus(at, size), at)
    return at, both(negate(less(at, ZERO)), less(at, size))


class PlanReader(Reader):
    """An operator reads a vector or a matrix as it is at this point of the loop."""

    def entry(self, source: Any, *indices: Symbol) -> tuple[Symbol, Any]:
        nodes = [index.node for index in indices]
        if not inputs_of(in_order(nodes)):  # in Python they are plain numbers
            raise NotCompiledError("has an operator that indexes by a counter or a total alone")
        stage = staging.get()
        source = stage.adopted(source)
        if isinstance(source, Matrix):
            view = source._view
            if id(view.stored) not in self.known:
                rows = fixed_rows(stage.place_of(source), View(view.stored), True, 1, False)
                self.known[id(view.stored)] = rows, [*map(stage.constant, view.stored.shape)]
            rows, shape = self.known[id(view.stored)]
            found, fields = rows.entry(*_cell(nodes[::-1] if view.transposed else nodes, shape))
        else:
            buffer = stage.stored(source)
            at, inside = self._slot(source, nodes, buffer.extent.size_register)
            found, fields = buffer.has(at, inside), buffer.at(at, inside)
        return Symbol(found), from_parts(source.dtype, [*map(Symbol, fields)])

    def _slot(self, source: Staged, indices: list[Node], size: Node) -> tuple[Node, Node]:
        if len(indices) == 1:
            return place_of(indices[0], size)
        if id(source) not in self.known:  # an operator must trace alike twice
            self.known[id(source)] = source, [*map(staging.get().constant, source.shape)]
        _, shape = self.known[id(source)]
        row, column, inside = _cell(indices, shape)
        return plus(times(row, shape[1]), column), inside

    def took_constant(self, source: Any) -> None:
        prepare(source)


def _cell(indices: list[Node], shape: list[Node]) -> tuple[Node, Node, Node]:
    (row, has_row), (column, has_column) = map(place_of, indices, shape)
    return row, column, both(has_row, has_column)
