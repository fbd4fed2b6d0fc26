"""Products in a plan, which choose between push and pull in every pass.

A pull through a large matrix pauses the plan for the backend's own kernels, which are tuned for
it, use every thread of a CPU, and take far longer than the pause.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from gblas.backends.plan import (
    INDEX,
    POSITION,
    TERM,
    TOTAL,
    Append,
    Nodes,
    Push,
    inputs,
)
from gblas.backends.tuning import tuning
from gblas.compiler.contents import (
    Buffer,
    When,
    converted,
)
from gblas.compiler.cursor import Cursor
from gblas.compiler.machine import Machine
from gblas.compiler.nodes import (
    ONE,
    ZERO,
    at_index,
    equal,
    less,
    minus,
    plus,
    smaller,
    split,
    times,
    wide,
)
from gblas.compiler.ops.fixed_rows import fixed_rows, view_of
from gblas.compiler.ops.host import Eager
from gblas.compiler.ops.operations import contents_of
from gblas.compiler.ops.operators import (
    expression,
    has_own_identity,
    prepare,
    replayed,
)
from gblas.compiler.ops.staged_product import StagedProduct, settled
from gblas.compiler.stage import NotCompiledError, Staged, is_sparse_matrix, staging
from gblas.engine.mask import Mask
from gblas.ops.matmul import matmul as eager_matmul
from gblas.ops.matrix import Matrix
from gblas.ops.operands import checked_axis
from gblas.ops.reduction import accumulator_for
from gblas.ops.vector import Vector
from gblas.semirings import Semiring, plus_times
from gblas.semirings._combiner import Combiner, Operator
from gblas.semirings._monoid import Monoid
from gblas.semirings._tracer.dtypes import BOOL, INT64
from gblas.semirings._tracer.expression import (
    FALSE,
    TRUE,
    Node,
    both,
    either,
    negate,
    select,
)
from gblas.semirings._tracer.tracing import Traced, trace_total


def _fixed_matrix(operand: object, other: object) -> Matrix | None:
    """As in the eager product, a dense matrix is compressed where it meets a vector."""
    stage = staging.get()
    if isinstance(operand, Matrix):
        return operand
    meets_vector = isinstance(other, Staged) and len(other.shape) == 1
    for place, pinned in stage.pinned.items():
        if pinned is operand and meets_vector and pinned not in stage.writes:
            return stage.inputs[place] if len(pinned.shape) == 2 else None  # type: ignore[return-value]
    return None


def matmul(left: Any, right: Any, semiring: Semiring = plus_times, **output: Any) -> Staged:
    for each in (left, right):
        if not is_sparse_matrix(each):
            contents_of(each)
    shape = (*left.shape[:-1], *right.shape[1:])
    if (
        left.shape[-1] != right.shape[0]
        or not isinstance(semiring, Semiring)
        or not shape
        or not math.prod(shape)
    ):
        raise NotCompiledError(f"multiplies the shapes {left.shape} and {right.shape}")
    prepare(semiring.mul, semiring.add)
    mul = trace_total(semiring.mul, (left.dtype, right.dtype))
    add = semiring.add._at(mul.program.dtype)
    product = StagedProduct("matmul", shape, add, output.get("mask"))
    adding, multiplying = replayed(add.traced), replayed(mul)
    eager = Semiring(adding, multiplying) if adding and multiplying else None
    if (matrix := _fixed_matrix(right, left)) is not None:
        cursors = _with_semiring(product, left, matrix, mul, eager, x_first=True)
    elif (matrix := _fixed_matrix(left, right)) is not None:
        cursors = _with_semiring(product, right, matrix, mul, eager, x_first=False)
    else:
        cursors = _dense(product, left, right, expression(mul), eager)
    return product.finish("matmul", cursors, **output)


def _with_semiring(
    product: StagedProduct,
    x: Staged,
    matrix: Matrix,
    traced: Traced,
    semiring: Semiring | None,
    *,
    x_first: bool,
) -> list[Cursor]:
    mul, place = expression(traced), product.stage.place_of(matrix)

    def carried(value: Nodes, weights: Nodes, *_: Node) -> Nodes:
        return TRUE, *(mul(value, weights) if x_first else mul(weights, value))

    stored = place, matrix._view.transposed
    eager = None if semiring is None else partial(_times_matrix, *stored, semiring, x_first)
    weighted = int(x_first) in traced.program.used_inputs
    return along_edges(product, x, matrix, carried, eager, weighted=weighted, x_first=x_first)


def along_edges(
    product: StagedProduct,
    x: Staged,
    matrix: Matrix,
    carried: Callable[[Nodes, Nodes, Node, Node], Nodes],
    eager: Eager | None,
    *,
    weighted: bool,
    x_first: bool,
) -> list[Cursor]:
    """`carried(value, weights, source, target)` gives whether an entry sends, and then what.

    A dense `x` has a lane in each row if it comes first, else in each column.
    """
    stage, contents, result = product.stage, contents_of(x), product.result
    draft, cursor, place = stage.draft, stage.path.cursor, stage.place_of(matrix)
    view = matrix._view if x_first else matrix._view.T
    lanes = contents.extent.size // view.shape[0]
    entries, settles = view.nnz * lanes, settled(product.add) is not FALSE
    forward, backward = (fixed_rows(place, of, weighted, lanes, settles) for of in (view, view.T))
    sources, targets, width = map(stage.constant, (*view.shape, lanes))

    def parts(length: Node) -> tuple[Node, Node]:
        """The vertex and the lane of INDEX."""
        if len(x.shape) == 1:
            return INDEX, ZERO
        return split(INDEX, length)[::-1] if x_first else split(INDEX, width)

    def slot(vertex: Node, lane: Node, length: Node) -> Node:
        if len(x.shape) == 1:
            return vertex
        return plus(times(lane, length), vertex) if x_first else plus(times(vertex, width), lane)

    # One sweep stores x, counts its edges and empties the result, as far as a push may follow.
    again, stored = cursor.label(), stage.stored(x)
    source, lane = parts(sources)
    skips = both(product.is_narrow, less(contents.extent.room_register, stored.length))
    is_full = equal(stored.nnz, contents.extent.size_register)
    skips = either(skips, is_full) if contents.buffer and tuning.direction != "push" else FALSE
    first, stop = forward.span(source, both(forward.ready, negate(skips)))
    cover = contents.cover if skips is FALSE else (When(negate(skips), contents.cover),)
    degree = select(contents.present, minus(stop, first), ZERO)
    counted = cursor.count(contents.extent, cover, degree, product.origins)
    was_narrow = negate(less(product.extent.room_register, result.length))
    cursor.store_if(was_narrow, result, product.nothing)
    mean = stage.constant(-(-view.nnz // view.shape[0]))
    edges = select(forward.ready, counted, times(stored.nnz, mean))
    limit = int(tuning.push_share * (view.nnz + view.shape[1]) * lanes)
    limit = {None: limit, "push": entries + contents.extent.size + 1, "pull": 0}[tuning.direction]
    draft.most_pushed = max(draft.most_pushed, min(limit, entries))

    pusher = cursor.aside(both(negate(skips), less(edges, stage.constant(limit))))
    for path, rows in ((pusher, forward), (cursor, backward)):
        if rows.transposed:
            builder = path.aside(negate(rows.ready))
            builder.pause(rows.bind)
            builder.jump(again)

    emptier = pusher.aside(less(ZERO, result.length))
    emptier.store({result: replace(product.nothing, origins=("empty after a wide pass",))})
    emptier.jump(pusher.label())

    target = slot(forward.column, lane, targets)
    sends, *sent = carried(stored.at(INDEX), forward.weights, source, forward.column)
    value = converted(converted((*sent,), product.dtype), result.dtype)
    span = forward.span(source, stored.has(INDEX))
    _push(product, pusher, stored, span, sends, target, value, edges)

    # If every edge starts at an entry of x, no flag needs to be read.
    complete = both(forward.ready, equal(counted, stage.constant(entries)))
    (complete,) = cursor.kept(either(complete, is_full))
    cursors = [pusher, cursor]
    if eager is not None:
        cursors.append(cursor.aside(both(backward.is_wide, negate(product.is_narrow))))
        product.leave_to_host(cursors[-1], eager, (stored, x.shape, complete), fresh=True)
    row, lane = parts(targets)
    neighbor = slot(backward.column, lane, sources)
    ok = either(complete, stored.has(neighbor, negate(complete)))
    span = backward.span(row, product.allowed.holds)
    sends, *sent = carried(stored.at(neighbor, ok), backward.weights, backward.column, row)
    product.pull(cursor, span, both(ok, sends), (*sent,), entries)
    return cursors


def _push(
    product: StagedProduct,
    cursor: Cursor,
    x: Buffer,
    span: tuple[Node, Node],
    sends: Node,
    target: Node,
    value: Nodes,
    edges: Node,
) -> None:
    draft, result, add = product.stage.draft, product.result, product.add
    room, listed, found = product.extent.room_register, draft.register(INT64), draft.register(INT64)
    step = Push(
        cursor.domain(x.extent, (x,))[0],
        *span,
        ok=both(at_index([product.allowed.holds], target)[0], sends),
        target=target,
        value=value,
        add=expression(add.traced)(inputs(TOTAL, value), inputs(TERM, value)),
        kind=add.kind,
        has_identity=has_own_identity(add),
        values=result.values,
        flags=result.flags,
        append=Append(TRUE, result.start, room, listed),
        found=found,
    )
    cursor.launch(step, "push", product.origins)
    lengths = (result.nnz, found), (result.length, smaller(listed, plus(room, ONE)))
    cursor.assign([*lengths, (draft.work, plus(draft.work, edges))])


def scattered(
    name: str,
    shape: tuple[int, ...],
    add: Combiner,
    senders: Buffer,
    sends: Node,
    target: Node,
    value: Nodes,
) -> Staged:
    """The totals, where each entry of `senders` that `sends` adds `value` at `target`."""
    product = StagedProduct(name, shape, add, None)
    draft, cursor = product.stage.draft, product.stage.path.cursor
    cursor.store({product.result: product.nothing})
    cursor.flush()
    draft.most_pushed = max(draft.most_pushed, senders.extent.size)
    value = converted(value, product.result.dtype)
    _push(product, cursor, senders, (ZERO, wide(sends)), TRUE, target, value, senders.nnz)
    return product.finish(name, [cursor])


def _times_matrix(
    place: int,
    transposed: bool,
    semiring: Semiring,
    x_first: bool,
    machine: Machine,
    mask: Mask | None,
    x: Vector | Matrix,
) -> Vector | Matrix:
    matrix = Matrix._of(view_of(machine, place, transposed))
    left, right = (x, matrix) if x_first else (matrix, x)
    return eager_matmul(left, right, semiring, mask=mask)


def _of_lines(
    product: StagedProduct,
    operands: list[Staged],
    length: int,
    term: Callable[..., tuple[Node, Nodes]],
    eager: Eager | None,
) -> list[Cursor]:
    """Each cell of the result totals `length` terms, which `term` makes from the buffers."""
    stage, work = product.stage, product.extent.size * length
    buffers, cursors = [stage.stored(each) for each in operands], [stage.path.cursor]
    assert stage.backend is not None
    if eager is not None:
        is_wide = stage.draft.register(BOOL, stage.backend.is_wide(work, length, False))
        cursors.append(cursors[0].aside(both(is_wide, negate(product.is_narrow))))
        full = [equal(of.nnz, of.extent.size_register) for of in buffers]
        shapes = [each.shape for each in operands]
        product.leave_to_host(cursors[1], eager, *zip(buffers, shapes, full, strict=True))
    stop = select(product.allowed.holds, stage.constant(length), ZERO)
    product.pull(cursors[0], (ZERO, stop), *term(*buffers), work)
    return cursors


def _dense(
    product: StagedProduct,
    left: Staged,
    right: Staged,
    mul: Callable[..., Nodes],
    semiring: Semiring | None,
) -> list[Cursor]:
    depth, width = map(product.stage.constant, (right.shape[0], math.prod(right.shape[1:])))

    def term(first: Buffer, second: Buffer) -> tuple[Node, Nodes]:
        row, column = split(INDEX, width)
        here, there = plus(times(row, depth), POSITION), plus(times(POSITION, width), column)
        return both(first.has(here), second.has(there)), mul(first.at(here), second.at(there))

    eager = None if semiring is None else partial(_times_each_other, semiring)
    return _of_lines(product, [left, right], right.shape[0], term, eager)


def _times_each_other(semiring: Semiring, _: Machine, mask: Mask | None, *operands: Any) -> Matrix:
    return eager_matmul(operands[0], operands[1], semiring, mask=mask)


def along_axis(x: Staged, op: Monoid | Operator, axis: Any, **output: Any) -> Staged:
    prepare(op)
    axis, (add, dtype) = checked_axis(axis, 2), accumulator_for(op, x.dtype)
    product = StagedProduct("reduce", (x.shape[1 - axis],), add, output.get("mask"))
    width = product.stage.constant(x.shape[1])

    def term(cells: Buffer) -> tuple[Node, Nodes]:
        row, column = (INDEX, POSITION) if axis else (POSITION, INDEX)
        return cells.has(at := plus(times(row, width), column)), cells.at(at)

    adding = replayed(add.traced)
    cursors = _of_lines(
        product, [x], x.shape[axis], term, adding and partial(_totals, adding, axis)
    )
    product.dtype = dtype
    return product.finish("reduce", cursors, **output)


def _totals(add: Operator, axis: int, _: Machine, mask: Mask | None, x: Matrix) -> Vector:
    return x.reduce(add, axis, mask=mask)
