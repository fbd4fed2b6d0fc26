"""Asking for memory before it is read, so that several misses overlap."""

from typing import Any

import numba
from llvmlite import ir
from numba.extending import intrinsic

from gblas.backends.cpu.kernels.prelude import at, inlined

# A queue's rows are this far ahead when their entries are asked for, and twice as far when their
# offsets are. So many short rows take about as long as a miss.
ROWS_AHEAD = 8


def address_of(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    return builder.gep(array.data, args[1:])


def _prefetch(_: Any, array: Any, index: Any) -> Any:
    """An iso column is left alone."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(array, numba.types.Array):
            pointer, flag = ir.IntType(8).as_pointer(), ir.IntType(32)
            kind = ir.FunctionType(ir.VoidType(), [pointer, flag, flag, flag])
            function = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
            address = builder.bitcast(address_of(context, builder, signature, args), pointer)
            builder.call(function, [address, flag(0), flag(3), flag(1)])  # read, keep, data
        return context.get_dummy_value()

    return numba.void(array, numba.uint64), build


prefetch: Any = intrinsic(_prefetch)


@inlined
def row_ahead(offsets: Any, lanes: int, queue: Any, place: int, stop: int) -> Any:
    """The first position of a row that comes soon after `queue[place]`."""
    prefetch(offsets, at(queue[at(min(place + 2 * ROWS_AHEAD, stop - 1))] // lanes))
    return at(offsets[at(queue[at(min(place + ROWS_AHEAD, stop - 1))] // lanes)])
