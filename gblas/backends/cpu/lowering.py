"""Expression trees as LLVM instructions, inside one of Numba's intrinsics.

Numba takes about ten seconds over a plan that is printed as Python, nearly all of it to infer
types that the trees already have. It is left only the functions that are no single instruction.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from gblas.backends.cpu.kernels import prelude
from gblas.semirings._tracer.expression import TRUE, Node, in_order, node, program
from gblas.semirings._tracer.printers import print_python

_INTEGER = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "left_shift": "shl",
    "bitwise_and": "and_",
    "bitwise_or": "or_",
    "bitwise_xor": "xor",
    "negative": "neg",
    "invert": "not_",
}
_FLOAT = {
    "add": "fadd",
    "subtract": "fsub",
    "multiply": "fmul",
    "divide": "fdiv",
    "negative": "fneg",
}
_COMPARISONS = {"less": "<", "less_equal": "<=", "equal": "==", "not_equal": "!="}


class Local:
    """A place on the stack, which LLVM turns into a register."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self._builder = builder
        with builder.goto_entry_block():
            self._place = builder.alloca(value.type)
        self.set(value)

    def get(self) -> ir.Value:
        return self._builder.load(self._place)

    def set(self, value: ir.Value) -> None:
        self._builder.store(value, self._place)


class Lowering:
    """`arrays` are addresses, and `variables` hold the registers and the inputs, by their nodes."""

    def __init__(self, context: Any, builder: ir.IRBuilder) -> None:
        self.context, self.builder = context, builder
        self.arrays: dict[str, ir.Value] = {}
        self.variables: dict[Node, Local] = {}
        self._zeros = builder.ptrtoint(Local(builder, ir.IntType(128)(0))._place, ir.IntType(64))

    def _pointer(self, address: ir.Value, dtype: np.dtype) -> ir.Value:
        kind = self.context.get_data_type(numba.from_dtype(dtype))
        return self.builder.inttoptr(address, kind.as_pointer())

    def _element(self, address: ir.Value, dtype: np.dtype, index: ir.Value) -> ir.Value:
        return self.builder.gep(self._pointer(address, dtype), [index])

    def load(
        self, address: ir.Value, dtype: np.dtype, index: ir.Value, when: ir.Value = None
    ) -> ir.Value:
        """Zero unless `when`, without a branch."""
        pointer = self._element(address, dtype, index)
        if when is not None:
            pointer = self.builder.select(when, pointer, self._pointer(self._zeros, dtype))
        return self.context.unpack_value(self.builder, numba.from_dtype(dtype), pointer, 1)

    def store(self, address: ir.Value, dtype: np.dtype, index: ir.Value, value: ir.Value) -> None:
        pointer = self._element(address, dtype, index)
        self.context.pack_value(self.builder, numba.from_dtype(dtype), value, pointer, 1)

    def set(self, targets: Iterable[Node], values: Iterable[ir.Value]) -> None:
        for target, value in zip(targets, values, strict=True):
            if target in self.variables:
                self.variables[target].set(value)
            else:
                self.variables[target] = Local(self.builder, value)

    def values(self, *roots: Node) -> list[ir.Value]:
        made: dict[Node, ir.Value] = {}
        for each in in_order(roots):
            made[each] = self._value(each, [made[arg] for arg in each.args])
        return [made[root] for root in roots]

    def _value(self, each: Node, args: list[ir.Value]) -> ir.Value:
        builder, op = self.builder, each.op
        if op in ("scalar", "input"):
            return self.variables[each].get()
        if op == "constant":
            return self.context.get_constant(numba.from_dtype(each.dtype), each.value.item())
        if op == "load":
            when = None if each.args[0] is TRUE else args[0]
            return self.load(self.arrays[each.detail], each.dtype, args[1], when)
        if op == "search":
            return self._searched(self.arrays[each.detail], each.args[3].dtype, *args)
        if op == "select":
            return builder.select(*args)
        kind, types = (
            each.args[0].dtype.kind,
            [numba.from_dtype(x.dtype) for x in (each, *each.args)],
        )
        if op == "cast":
            return self.context.cast(builder, args[0], types[1], types[0])
        if op in _COMPARISONS and kind != "c":
            return self._compare(kind, _COMPARISONS[op], *args)
        if op in ("min", "max"):
            return builder.select(
                self._compare(kind, "<" if op == "min" else ">", *args[::-1]), *args[::-1]
            )
        if op in (known := _FLOAT if kind == "f" else {} if kind == "c" else _INTEGER):
            return getattr(builder, known[op])(*args)
        if op == "right_shift":
            return (builder.ashr if kind == "i" else builder.lshr)(*args)
        if op in ("floor_divide", "remainder") and kind == "i":
            return self._divided(*args)[op == "remainder"]
        function = _function(op, each.dtype, tuple(arg.dtype for arg in each.args))
        return self.context.compile_internal(builder, function, types[0](*types[1:]), args)

    def _searched(self, address: ir.Value, dtype: np.dtype, *args: ir.Value) -> ir.Value:
        (when, start, stop, value), kind = args, numba.from_dtype(dtype)
        signature = numba.int64(numba.types.CPointer(kind), numba.int64, numba.int64, kind)
        given = self._pointer(address, dtype), start, self.builder.select(when, stop, start), value
        return self.context.compile_internal(self.builder, prelude.search.py_func, signature, given)

    def _compare(self, kind: str, sign: str, left: ir.Value, right: ir.Value) -> ir.Value:
        builder = self.builder
        if kind == "f":
            return (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(
                sign, left, right
            )
        return (builder.icmp_signed if kind == "i" else builder.icmp_unsigned)(sign, left, right)

    def _divided(self, left: ir.Value, right: ir.Value) -> tuple[ir.Value, ir.Value]:
        """Python's quotient and remainder. The tree has ruled out the divisors that trap."""
        builder, zero = self.builder, left.type(0)
        quotient, rest = builder.sdiv(left, right), builder.srem(left, right)
        opposed = builder.icmp_signed("<", builder.xor(rest, right), zero)
        over = builder.and_(builder.icmp_signed("!=", rest, zero), opposed)
        quotient = builder.sub(quotient, builder.zext(over, left.type))
        return quotient, builder.select(over, builder.add(rest, right), rest)


@cache
def _function(op: str, dtype: np.dtype, inputs: tuple[np.dtype, ...]) -> Callable[..., Any]:
    """One node as the other kernels compute it."""
    args = [node("input", kind, detail=(at, 0)) for at, kind in enumerate(inputs)]
    names = [f"in{at}" for at in range(len(inputs))]
    code = program(inputs, (), dtype, (node(op, dtype, *args),), TRUE)
    printed, scope = print_python(code, [[name] for name in names], ()), dict(vars(prelude))
    body = "; ".join([*printed.statements, f"return {printed.outputs[0]}"])
    exec(f"def {op}_of({', '.join(names)}): {body}", scope)
    return scope[f"{op}_of"]
