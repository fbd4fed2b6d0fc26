"""Operators that read arrays by name, and a product with an edge operator, for a `StagedRoutine`.

A routine passes stand-ins as the operands of its operators, so their traces read the plan's own
arrays and registers.
"""

from __future__ import annotations

from collections.abc import Hashable
from functools import partial

import numpy as np

from gblas.backends.base import WEIGHT, Function
from gblas.backends.layouts import Sparse
from gblas.backends.plan import INDEX, Nodes, operands_in
from gblas.compiler.contents import EVERYWHERE, Contents
from gblas.compiler.machine import Machine
from gblas.compiler.ops.fixed_rows import view_of
from gblas.compiler.ops.operations import contents_of, finish, total_of
from gblas.compiler.ops.operators import expression
from gblas.compiler.ops.products import along_edges
from gblas.compiler.ops.staged_product import StagedProduct
from gblas.compiler.stage import Staged, StagedRoutine, staging
from gblas.engine.edge_step import Edge, EdgeStep, trace_edge
from gblas.engine.mask import Mask
from gblas.engine.push_pull import edge_reduce
from gblas.ops.matrix import Matrix
from gblas.ops.vector import Vector
from gblas.semirings._combiner import Combiner
from gblas.semirings._tracer.dtypes import INT64, Column, columns, field_types
from gblas.semirings._tracer.expression import Node
from gblas.semirings._tracer.inlining import inlined
from gblas.semirings._tracer.symbols import ArrayOperand, Symbol
from gblas.semirings._tracer.tracing import Closure, Traced, trace
from gblas.storage import vectors


def key_of(column: Column) -> Hashable:
    """All that a plan depends on: an array's type, or a number itself."""
    return column.dtype, None if column.ndim else column.tobytes()


def key_of_combiner(add: Combiner) -> Hashable:
    return add.traced.program, add.kind, *map(key_of, (*add.traced.operands, *columns(add.start)))


def stand_ins(routine: StagedRoutine) -> dict[int, object]:
    """For its operands. A later run supplies its own arrays."""
    stage, made = staging.get(), dict[int, object](routine.operands)
    for slot, column in routine.operands.items():
        if column.ndim:
            name = stage.draft.array(column.dtype)
            stage.draft.binders.append(partial(_supply, name, stage.place_of(routine), slot))
            made[slot] = _named(column.dtype, name)
    return made


def _supply(name: str, place: int, slot: int, machine: Machine) -> None:
    routine = machine.inputs[place]
    assert isinstance(routine, StagedRoutine)
    machine.supply([name], [routine.operands[slot]])


def _named(dtype: np.dtype, name: str) -> ArrayOperand:
    return ArrayOperand(dtype, name)  # type: ignore[arg-type]


def arrays_of(x: Staged) -> list[ArrayOperand]:
    """One for each field. They hold `x` until the end of the pass."""
    return [*map(_named, field_types(x.dtype), staging.get().stored(x).values)]


def mapped(x: Vector | Staged, function: Closure) -> Vector | Staged:
    """`x.apply`, in Python or in a plan, for a function of (value, index) that has operands."""
    if isinstance(x, Staged):
        traced, old = trace(function, (x.dtype, INT64)), contents_of(x)
        fields = expression(traced)(old.fields, (INDEX,))
        return finish("apply", x.shape, old.with_fields(traced.program.dtype, fields))
    backend, held = x._backend, x._share()
    indices = held.indices if isinstance(held, Sparse) else None
    values = backend.map(vectors.slots(held), _at_slot, held.values, indices, function)
    return Vector._of(backend, vectors.with_values(held, values))


def _at_slot(k: Symbol, values: ArrayOperand, indices: ArrayOperand | None, f: Closure) -> object:
    return f(values[k], k if indices is None else indices[k])


def total_over(x: Staged, add: Combiner, function: Function) -> list[Symbol]:
    """Whether `function(index)` has a value at any index of `x`, and the fields of their total."""
    traced = trace(function, (INT64,))
    present, *fields = expression(traced, guard=True)((INDEX,))
    terms = Contents(contents_of(x).extent, traced.program.dtype, present, (*fields,), EVERYWHERE)
    return [*map(Symbol, total_of(terms, add, "total"))]


def edge_product(x: Staged, matrix: Matrix, operator: Function, add: Combiner) -> Staged:
    """`edge_reduce`. The operator also runs, to no effect, with zeros where `x` has no entry."""
    traced, place = trace_edge(operator, x.dtype, matrix.dtype, 1), staging.get().place_of(matrix)
    along = expression(traced, guard=True)

    def carried(value: Nodes, weights: Nodes, source: Node, target: Node) -> Nodes:
        return along(value, weights, (source,), (target,))

    product = StagedProduct("edge step", matrix.shape[1:], add, None)
    product.host_reads = [of for name, of in _reads(traced).items() if isinstance(name, str)]
    eager = partial(_on_host, traced, add, place, matrix._view.transposed)
    weighted = WEIGHT in traced.program.used_inputs
    cursors = along_edges(product, x, matrix, carried, eager, weighted=weighted, x_first=True)
    return product.finish("edge step", cursors)


def _reads(traced: Traced) -> dict[str, Node]:
    return operands_in((traced.program.guard, traced.program.outputs))


def _on_host(
    traced: Traced,
    add: Combiner,
    place: int,
    transposed: bool,
    machine: Machine,
    mask: Mask | None,
    x: Vector,
) -> Vector:
    def held(name: str | int, read: Node) -> Column:
        if isinstance(name, int):
            return traced.operands[name]
        return machine.arrays[name] if read.op == "load" else machine[read]

    values = tuple(held(*pair) for pair in _reads(traced).items())
    operator = Closure(_replayed, (Traced(traced.program, ()), values))
    step = EdgeStep(view_of(machine, place, transposed), x.dtype, operator, add)
    return Vector._of(machine.backend, edge_reduce(x._share(), step, mask))


def _replayed(x: Symbol, edge: Edge, traced: Traced, values: tuple[object, ...]) -> object:
    named = dict(zip(_reads(traced), values, strict=True))
    return inlined(traced.program, (x, edge.weight, edge.source, edge.target), named, named)  # type: ignore[arg-type]
