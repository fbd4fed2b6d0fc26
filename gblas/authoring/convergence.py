"""Iterating to a limit, as a power iteration does, with a test on each entry's own error.

A total change says nothing about one vertex among millions.
"""

# ruff: noqa: B023 - an operator is used up in the pass that makes it

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

import numpy as np

from gblas.compiler.function import jit
from gblas.ops.elementwise import union
from gblas.ops.matrix import Matrix
from gblas.ops.operands import check_operands
from gblas.ops.vector import Vector

Scores = TypeVar("Scores", Vector, Matrix)

_FIRST_STRETCH = 1024  # passes, in which most graphs settle
_ROUNDING = 1e-14  # a change that need not shrink any further


@jit
def normalized(x: Scores, p: float = 2) -> Scores:
    """`x` over the p-norm of all its entries, in 64 bits. Zeros alone stay zeros.

    With ``p=1`` the sizes sum to 1, and with ``p=np.inf`` the greatest is 1. No power overflows.

    Examples
    --------
    >>> import gblas as gb
    >>> gb.authoring.normalized(gb.Vector([3e200, -4e200])).to_numpy().round(6).tolist()
    [0.6, -0.8]
    """
    if not p > 0:
        raise ValueError(f"p must be above 0, not {p}")
    greatest = x.apply(_size).reduce(max)
    x = x.apply(lambda value: _share(_wide(value), greatest))
    if p == np.inf:
        return x
    total = x.apply(lambda value: abs(value) ** p).reduce(np.add)
    norm = total if p == 1 else np.sqrt(total) if p == 2 else total ** (1 / p)
    return x.apply(lambda value: _share(value, norm))


def converge(
    step: Callable[[Scores], Scores],
    x: Scores,
    *,
    tol: float = 1e-8,
    max_iterations: int = 100_000,
    floor: float = 1e-12,
    advice: str = "",
) -> Scores:
    """Repeat ``x = step(x)``, in a compiled loop, until every entry has settled.

    Parameters
    ----------
    step
        A function of a vector or a dense matrix, which `gblas.jit` compiles if it can. A gap in
        its result counts as 0.
    tol
        The error to allow in each entry, as a share of that entry.
    max_iterations
        Raise `RuntimeError` if the entries have not settled by then, or as soon as one is not
        finite, or their rate shows that they will not.
    floor
        An entry that tends to 0 never settles relative to itself. Below this share of the greatest,
        its error is measured against the share.
    advice
        A sentence to add to that error's message.

    Notes
    -----
    The error is an estimate, from the last change c: the greater of k + 1 times c after k
    iterations, and of the sum of all changes to come if they shrink as c did. With ``floor=0`` it
    is a strict bound for ``x = x M + b``, from ``x = b``, if neither has a negative entry. If all
    entries tend to 0, none settles before it underflows, so keep them `normalized`.

    Examples
    --------
    >>> import gblas as gb
    >>> from gblas.authoring import converge
    >>> chain, start = gb.Matrix([[0.5, 0.5], [0.25, 0.75]]), gb.Vector([1.0, 0.0])
    >>> converge(lambda x: gb.matmul(x, chain), start).to_numpy().round(4).tolist()
    [0.3333, 0.6667]
    """
    check_operands("converge", x)
    if not 0 < tol < 1:
        raise ValueError(f"tol must be between 0 and 1, not {tol}")
    if (most := operator.index(max_iterations)) < 1:
        raise ValueError(f"max_iterations must be at least 1, not {max_iterations}")
    if not 0 <= floor <= 1:
        raise ValueError(f"floor must be from 0 to 1, not {floor}")
    if type(step) is FunctionType:  # which compiles it even if it is in an installed package
        step = jit(step)
    tol, floor = float(tol), float(floor)
    # In ever longer stretches, after each of which it must be on course.
    passes, change, doubts, ending = 0, 0.0, 0, advice and f". {advice}"
    while passes < most and doubts < 2:  # one doubt can come from a turning point of the change
        start, before = passes, change or 1.0
        stop = min(max(start + start // 4, _FIRST_STRETCH), most)
        x, change, passes, settled = _iterated(step, x, tol, floor, change, start, stop)
        if settled:
            return x
        if change == np.inf:
            raise RuntimeError(
                f"the values did not converge: one is not finite after {passes} iterations{ending}"
            )
        # With a gap g between eigenvalues, entries move by g a pass, or their moves shrink by g.
        gap = max(change, abs(math.log(before / change)) / (passes - start))
        doubts = doubts + 1 if gap * (most - passes) < math.log(change * most / tol) else 0
    raise RuntimeError(
        f"the values did not converge in {passes} iterations"
        + (f", and at their rate would not in {most}" if passes < most else "")
        + f": raise max_iterations= or tol={ending}"
    )


@jit
def _iterated(
    step: Callable[[Scores], Scores],
    x: Scores,
    tol: float,
    floor: float,
    change: float,
    passes: int,
    stop: int,
) -> tuple[Scores, float, int, bool]:
    """With the last change, as a share of its entry, the passes so far, and whether x settled."""
    least, change = x.apply(lambda value: floor * _size(value)).reduce(max), np.float64(change)
    while True:
        old, x, before = x, step(x.copy()), change
        change = union(x, old, lambda a, b: _change(a, b, least), fill=(0, 0)).reduce(max)
        # For the next pass, which saves a sweep.
        least = x.apply(lambda value: floor * _size(value)).reduce(max)
        passes += 1
        if change == np.inf:
            return x, change, passes, False
        if change * (passes + 1) < tol and (
            change < _ROUNDING or change * before < tol * (before - change)
        ):
            return x, change, passes, True
        if passes == stop:
            return x, change, passes, False


def _wide(value: Any) -> Any:
    return value.astype(np.result_type(value.dtype, np.float64))


def _size(value: Any) -> Any:
    return abs(_wide(value))


def _share(part: Any, whole: Any) -> Any:
    return np.where(part == 0, part, part / whole)


def _change(new: Any, old: Any, least: Any) -> Any:
    share = _share(abs(_wide(new) - old), np.fmax(np.maximum(_size(new), _size(old)), least))
    return np.where(np.isfinite(new), share, np.inf)
