"""A pattern's rows: the longest, and the one that a position lies in, for traced functions."""

from __future__ import annotations

from typing import Any

from gblas.backends.storage import Pattern
from gblas.semirings._tracing import Closure
from gblas.semirings._types import INT32

_HINT_BITS = 5  # the row of every 32nd entry is kept, which leaves a search a few steps


def longest_row(pattern: Pattern) -> int:
    if "longest_row" not in pattern.cache:
        longest = pattern.backend.reduce(
            max, pattern.shape[0], lambda k, at: at[k + 1] - at[k], pattern.offsets
        )
        pattern.cache["longest_row"] = int(longest or 0)
    return pattern.cache["longest_row"]


def row_finder(pattern: Pattern) -> Closure:
    """position -> row"""
    if "row_hints" not in pattern.cache:
        backend, count = pattern.backend, (pattern.nnz >> _HINT_BITS) + 2
        hints = backend.map(count, _row_of_hint, pattern.offsets, pattern.shape[0])
        backend.synchronize()  # other streams may read the cache
        pattern.cache["row_hints"] = hints
    return Closure(_row_at, (pattern.offsets, pattern.cache["row_hints"]))


def _row_of_hint(hint: Any, offsets: Any, rows: Any) -> Any:
    return (offsets.search((hint << _HINT_BITS) + 1, 1, rows) - 1).astype(INT32)


def _row_at(position: Any, offsets: Any, hints: Any) -> Any:
    first, last = hints[position >> _HINT_BITS], hints[(position >> _HINT_BITS) + 1]
    return (offsets.search(position + 1, first + 1, last + 1) - 1).astype(INT32)
