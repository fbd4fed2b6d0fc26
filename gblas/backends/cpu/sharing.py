"""Compiling a function once, however many generated modules have it.

A function is named after all the code and constants that it can reach. Most of a template's
functions use few of its operators, so they are the same for many semirings. Bytecode is read in
place of syntax trees, which some Pythons cannot build on two threads at once.
"""

from __future__ import annotations

import dis
import inspect
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

from gblas.backends.cache import digest

_functions: dict[str, Any] = {}  # by their full names


def shared_definitions(source: str) -> dict[str, Any]:
    """What `source` defines, with each of Numba's functions swapped for the first like it.

    No function may call itself.
    """
    names: dict[str, Any] = {"__name__": __name__}  # loading compiled code imports its module
    exec(compile(source, "<gblas kernel>", "exec"), names)

    @cache
    def identity(name: str) -> str:
        value = names[name]
        if isinstance(value, ModuleType):  # the cache's key has their versions
            return value.__name__
        if not isinstance(function := inspect.unwrap(value), FunctionType):
            return repr(value)
        text, used = _read(function.__code__)
        settings = repr((getattr(value, "targetoptions", None), function.__defaults__))
        return digest(text, settings, *[identity(each) for each in used if each in names])

    compiled = {name: each for name, each in names.items() if hasattr(each, "py_func")}
    full_names = {name: f"{name}_{identity(name)}" for name in compiled}
    for name, each in compiled.items():
        each.py_func.__qualname__ = full_names[name]
    for name, each in compiled.items():
        names[name] = _functions.setdefault(full_names[name], each)
    return names


def _read(code: CodeType) -> tuple[str, list[str]]:
    """A text that tells what it does, and the globals that it uses."""
    used = [each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL"]
    constants = []
    for constant in code.co_consts:
        text, inner = _read(constant) if isinstance(constant, CodeType) else (repr(constant), [])
        constants.append(text)
        used += inner
    return repr((code.co_argcount, code.co_code, code.co_names, constants)), used
