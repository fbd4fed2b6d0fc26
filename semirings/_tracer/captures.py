"""What a function's behaviour depends on, so that its trace can be reused safely."""

from __future__ import annotations

import builtins
import dis
import math
import operator
import os
import sys
from collections.abc import Hashable
from functools import lru_cache
from types import BuiltinFunctionType, CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from gblas.semirings._tracer.expression import Program
from gblas.semirings._tracer.memo import Memo

_FIXED_MODULES = (np, math, operator, builtins)
_IMPURE_MODULES = frozenset(map(sys.modules.get, ("time", os.name)))  # clocks, the environment
OWN_KEYS = {type(None), bool, str, np.ufunc, Program}
_NUMBERS = (int, float, complex, np.number, np.bool_)
VARIABLE_LOADS = ("LOAD_GLOBAL", "LOAD_DEREF", "LOAD_FAST")
ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_DEEPEST = 8  # also ends the walk through a recursive function


class _Code:
    """Stands for code in a key. Hashing the code itself takes far longer."""

    __slots__ = ("code", "is_settled", "names", "reads_unnamed")

    def __init__(self, function: FunctionType) -> None:
        code = self.code = function.__code__  # held, so that its address is not reused
        ours = is_ours(function)
        self.names = () if ours else _names(code)  # our own globals are constants
        self.reads_unnamed = not ours and _reads_unnamed(code)
        self.is_settled = ours and "<locals>" not in code.co_qualname  # made once, not by each call


_codes: Memo[_Code] = Memo(8192)  # by address
settled: Memo[_Code] = Memo(8192)  # the fingerprints of our own functions that capture nothing


class Fingerprint:
    """Turns functions and the values they capture into cache keys."""

    __slots__ = ("complete", "has_numbers", "indexed")

    def __init__(self) -> None:
        self.complete = True  # false once something mutable was met: trace again on every call
        self.has_numbers = False
        self.indexed: tuple[Any, ...] = ()  # vectors and matrices, which count by their places here

    def of(self, value: Any, depth: int = 0) -> Hashable:
        kind = type(value)
        if kind is FunctionType and depth < _DEEPEST:
            address = id(value.__code__)
            code = _codes.get(address) or _codes.keep(address, _Code(value))
            if code.reads_unnamed or value.__dict__:
                self.complete = False
            if code.names or value.__closure__ or value.__defaults__ or value.__kwdefaults__:
                key = (code, *[self.of(each, depth + 1) for each in _captured(value, code)])
                if self.indexed and not _only_indexes(value, code):
                    self.complete = False
                return key
            if code.is_settled and not value.__dict__:
                settled.keep(value, code)
            return code
        if kind in OWN_KEYS:
            return value
        if kind is BuiltinFunctionType and isinstance(value.__self__, ModuleType):
            if value.__self__ in _IMPURE_MODULES:
                self.complete = False
            return value
        if kind is tuple and depth < _DEEPEST:
            items = tuple([self.of(item, depth + 1) for item in value])
            if self.indexed and any(map(_can_be_indexed, value)):
                self.complete = False
            return items
        if isinstance(value, np.dtype):
            return (np.dtype, value)
        if isinstance(value, _NUMBERS):
            self.has_numbers = True
            return (kind.__name__, repr(value))
        if hasattr(kind, "_traced_function"):
            return self.of(value._traced_function, depth + 1)
        if _is_fixed(value):
            return value
        if depth and _can_be_indexed(value):
            if not any(value is each for each in self.indexed):
                self.indexed += (value,)
            return "indexed", [value is each for each in self.indexed].index(True)
        self.complete = False
        return None


def _can_be_indexed(value: Any) -> bool:
    return hasattr(type(value), "_is_indexed_in_operators")


def _only_indexes(function: FunctionType, code: _Code) -> bool:
    """Whether it does nothing with the vectors and matrices that it captures but index them."""
    own, defaults = code.code, len(function.__defaults__ or ())
    names = (
        *own.co_freevars,
        *own.co_varnames[own.co_argcount - defaults : own.co_argcount],
        *(function.__kwdefaults__ or ()),
        *code.names,
    )
    pairs = zip(names, _captured(function, code), strict=True)
    return not any(_can_be_indexed(value) and name in used_whole(own) for name, value in pairs)


@lru_cache(maxsize=4096)
def used_whole(code: CodeType) -> frozenset[str]:
    """The variables that it reads other than in `d[i]` and `d.get`."""
    steps = [each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG"]
    names: set[str] = set()
    for at, step in enumerate(steps):
        if any(load in step.opname for load in (*VARIABLE_LOADS, "LOAD_NAME")):
            # From Python 3.13, one instruction can name two locals.
            *earlier, last = step.argval if isinstance(step.argval, tuple) else (step.argval,)
            names.update(earlier, () if _is_indexed(steps[at + 1 :]) else (last,))
    inner = (used_whole(each) for each in code.co_consts if isinstance(each, CodeType))
    return frozenset(names).union(*inner)


def _is_indexed(steps: list[dis.Instruction]) -> bool:
    """Whether the value on top of the stack is next subscripted, or asked for `get`."""
    if steps[0].opname in ATTRIBUTE_LOADS:
        return bool(steps[0].argval == "get")
    above = 0
    for step in steps:
        if (above := above + dis.stack_effect(step.opcode, step.arg)) <= 0:
            return not above and (step.opname == "BINARY_SUBSCR" or step.argrepr == "[]")
        if step.opname.startswith(("COPY", "SWAP")):
            break
    return False


def _captured(function: FunctionType, code: _Code) -> list[Any]:
    return [
        *map(contents, function.__closure__ or ()),
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
        *map(function.__globals__.get, code.names),
    ]


def captures_nothing(function: Any) -> bool:
    """Whether it is a ufunc, a built-in or one of ours whose fingerprint can never change."""
    if type(function) is np.ufunc or type(function) is BuiltinFunctionType:
        fingerprint = Fingerprint()
        return fingerprint.of(function) is function and fingerprint.complete
    if type(function) is not FunctionType or not is_ours(function):
        return False
    return not (function.__closure__ or function.__defaults__ or function.__kwdefaults__)


def is_ours(function: FunctionType) -> bool:
    return function.__globals__.get("__name__", "").startswith("gblas.")


def contents(cell: CellType) -> Any:
    try:
        return cell.cell_contents
    except ValueError:  # not assigned yet, which matters only if the function reads it
        return None


def _is_fixed(value: Any) -> bool:
    if isinstance(value, ModuleType):
        return value in _FIXED_MODULES or value.__name__ == "gblas"
    return isinstance(value, type) and value.__module__ in ("builtins", "numpy")


def _names(code: CodeType) -> tuple[str, ...]:
    inner = [_names(each) for each in code.co_consts if isinstance(each, CodeType)]
    return sum(inner, code.co_names)


def _reads_unnamed(code: CodeType) -> bool:
    """Whether it can reach a variable that is neither among its globals nor in its closure."""
    imports = any(each.opname == "IMPORT_NAME" for each in dis.get_instructions(code))
    inner = (_reads_unnamed(each) for each in code.co_consts if isinstance(each, CodeType))
    return imports or not {"globals", "eval"}.isdisjoint(code.co_names) or any(inner)
