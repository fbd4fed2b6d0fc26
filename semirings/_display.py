"""The HTML of a notebook's displays. Every piece of text is escaped here."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Mapping
from html import escape
from typing import Any

_LEFT = 'style="text-align:left"'


def card(title: str, facts: Mapping[str, Any], figure: str = "") -> str:
    """A titled table of `facts`, beside `figure`, which is HTML."""
    rows = "".join(
        f"<tr><th {_LEFT}>{escape(name)}</th><td {_LEFT}>{escape(str(fact))}</td></tr>"
        for name, fact in facts.items()
    )
    return (
        f'<div><b>{escape(title)}</b><div style="display:flex;flex-wrap:wrap;gap:1.5em;'
        f'align-items:flex-start"><table>{rows}</table>{figure}</div></div>'
    )


def spelling(function: Any) -> str:
    """A function's name, or a lambda's text where its source can be found."""
    name = getattr(function, "__name__", None) or repr(function)
    if name != "<lambda>":
        return name
    try:
        code = function.__code__
        tree = ast.parse("".join(inspect.findsource(code)[0]))
    except (AttributeError, OSError, SyntaxError, ValueError):
        return name
    except SystemError:  # some Pythons cannot build trees on two threads at once
        return name
    spans = set(code.co_positions())
    for node in ast.walk(tree):  # a line may hold several
        if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            parts = (each for each in ast.walk(node.body) if isinstance(each, ast.expr))
            if any(
                (x.lineno, x.end_lineno, x.col_offset, x.end_col_offset) in spans for x in parts
            ):
                return ast.unparse(node)
    return name
