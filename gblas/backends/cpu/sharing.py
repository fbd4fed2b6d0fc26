"""Compiling a function once, however many generated modules have it.

A function is named after all the source that it can reach. Most of a template's functions use few
of its operators, so they are the same for many semirings.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from gblas.backends.cache import digest

_functions: dict[str, Any] = {}  # by their full names


def shared_definitions(source: str) -> dict[str, Any]:
    """What `source` defines, with each of Numba's functions swapped for the first like it."""
    tree = ast.parse(source)
    names: dict[str, Any] = {"__name__": __name__}  # loading compiled code imports its module
    exec(compile(tree, "<gblas kernel>", "exec"), names)
    compiled = {name: each for name, each in names.items() if hasattr(each, "py_func")}
    reached = _Reach(source, tree)
    for name, each in compiled.items():
        each.py_func.__qualname__ = f"{name}_{digest(*reached.texts(name))}"
    for name, each in compiled.items():
        names[name] = _functions.setdefault(each.py_func.__qualname__, each)
    return names


class _Reach:
    def __init__(self, source: str, tree: ast.Module) -> None:
        self._texts: defaultdict[str, str] = defaultdict(str)
        self._uses: defaultdict[str, set[str]] = defaultdict(set)
        lines = source.split("\n")
        for statement in tree.body:
            first = [*getattr(statement, "decorator_list", ()), statement][0].lineno
            text = "\n".join(lines[first - 1 : statement.end_lineno])
            used = {each.id for each in ast.walk(statement) if isinstance(each, ast.Name)}
            for name in _defined_by(statement):
                self._texts[name] += text
                self._uses[name] |= used

    def texts(self, name: str) -> list[str]:
        """The statements that define `name`, and each name that they use in turn."""
        found, waiting = {name}, [name]
        while waiting:
            new = (self._uses[waiting.pop()] & self._texts.keys()) - found
            found |= new
            waiting += new
        return [self._texts[each] for each in sorted(found)]


def _defined_by(statement: ast.stmt) -> Iterator[str]:
    """Imports are left out: the cache's key has the versions of what they bring."""
    if isinstance(statement, ast.FunctionDef):
        yield statement.name
        return
    for each in ast.walk(statement):
        if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
            yield each.id
