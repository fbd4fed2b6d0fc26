"""The vertices' loads as 64-bit integers, whose sums are exact and the same in any order."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from gblas.authoring import GraphInput, summable
from gblas.primitives import Primitives

_LOAD_BITS = 56  # which leaves room for the loads of all tries of a split
_ROUNDING = Fraction(1, 10**12)  # of a limit, so that 0.1 and 0.2 fit where 0.3 does


class Units(NamedTuple):
    values: Any
    worth: float | None  # of a unit, or None if the units are the weights themselves


def load_limit(loads: Units, total: int, k: int, imbalance: float) -> int:
    """The most that a part may hold. It is never below the mean, rounded up."""
    share = Fraction(str(min(imbalance, k))) + (0 if loads.worth is None else _ROUNDING)
    return min(total, max(-(-total // k), math.floor((1 + share) * total / k)))


def vertex_loads(p: Primitives, g: GraphInput, given: Any) -> Units:
    size = g.size
    if given is None:
        return Units(p.full(size, np.int64(1)), None)
    values, present = p.cells(vector := g.vector(given, "vertex_weight"), fill=None)
    if vector.dtype.kind not in "biuf":
        raise TypeError(f"vertex weights must be real numbers, not {vector.dtype}")
    if (wrong := p.first(size, _is_unfit, values, present)) is not None:
        vertex = g.label(wrong)
        raise ValueError(f"the weight of vertex {vertex!r} is missing, negative or not finite")
    loads, worth = summable(vector, _LOAD_BITS)
    return Units(p.cells(loads).values, worth)


def _is_unfit(v: Any, values: Any, present: Any) -> Any:
    value = values[v].astype(np.float64)
    return ~(present[v] & (value >= 0) & (value < np.inf))
