"""Weights as 64-bit integers, for an algorithm whose sums must be exact and must not wrap."""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple

import numpy as np

from gblas.backends.layouts import Array
from gblas.ops.matrix import Matrix
from gblas.primitives import Primitives
from gblas.semirings import Monoid

_LARGEST = 2**63 - 1
_MOST_UNITS = float(2**63 - 1024)  # the last float that fits
_BOUND_BITS = 61
_LOOSEST_BOUND = 2**8  # times an amount, which leaves it the 53 bits of a float
_SUMMARY = Monoid(lambda a, b: (max(a[0], b[0]), a[1] + b[1], a[2] | b[2]))


def saturating_sum(a: Any, b: Any) -> Any:
    """In an operator, `a + b`, or else their type's greatest integer. Neither may be negative."""
    return np.minimum(a, np.iinfo(b.dtype).max - b) + b


def sum_of_parallel(a: Any, b: Any) -> Any:
    """A `dup` for `GraphInput.matrix` that adds in 64 bits, where integers stop at 2⁶³ - 1.

    A negative weight stays as it is, for a check to find.
    """
    if a.dtype.kind not in "biuf":
        return a
    dtype = np.float64 if a.dtype.kind == "f" else np.uint64 if a.dtype == np.uint64 else np.int64
    a, b = a.astype(dtype), b.astype(dtype)
    total = a + b if dtype == np.float64 else np.minimum(saturating_sum(a, b), _LARGEST)
    return np.where((a < 0) | (b < 0), np.minimum(a, b), total)


def summable(p: Primitives, weights: Array, count: int, bits: int) -> tuple[Array, float | None]:
    """`count` weights, finite and not negative, as int64 whose sum is below about 2 ** `bits`.

    It also gives what 1 is worth, or None if the weights did not have to be scaled and rounded.

    Examples
    --------
    >>> import numpy as np
    >>> from gblas.authoring import summable
    >>> from gblas.primitives import Primitives
    >>> p = Primitives()
    >>> units, worth = summable(p, p.array(np.array([0.25, 0.5])), 2, bits=8)
    >>> p.to_numpy(units).tolist(), worth
    ([64, 128], 0.00390625)
    """
    greatest, total, has_fractions = p.reduce(_SUMMARY, count, _summary, weights) or (0, 0, 0)
    if not total >= 0:
        raise ValueError("weights must be numbers that are not negative")
    if total == np.inf:
        raise OverflowError("the weights add up to more than a float holds")
    if total < 2**bits and not has_fractions:
        return p.map(count, _widened, weights), None
    # A power of two, so that the last bits of the total do not count.
    scale = 2.0 ** (bits - math.frexp(total / greatest)[1])
    return p.map(count, _rounded, weights, greatest, scale), float(greatest) / scale


def _summary(k: Any, weights: Any) -> Any:
    weight = weights[k].astype(np.float64)
    return weight, np.where(weight < 0, np.nan, weight), weight != np.floor(weight)


def _rounded(k: Any, weights: Any, greatest: Any, scale: Any) -> Any:
    return np.rint(weights[k].astype(np.float64) / greatest * scale).astype(np.int64)


class WholeUnits:
    """A matrix's weights, which must not be negative, as int64 multiples of one unit.

    Integers have the unit 1. Floats are rounded down to a power of two, so that whatever fits the
    units also fits the weights. A weight that is too large, or infinite, gets the most units there
    can be.

    Parameters
    ----------
    bound
        For floats, the greatest amount that the algorithm needs to count. It gets 61 bits of units.
        By default it is the sum of the finite weights.
    summed
        Whether any weight is a `sum_of_parallel`, which may have stopped short.

    Attributes
    ----------
    matrix
        The units, at the entries of `weights`. Do not write to it.

    Examples
    --------
    >>> import gblas as gb, numpy as np
    >>> from gblas.authoring import WholeUnits
    >>> units = WholeUnits(gb.Matrix([[0.25, 0.5]]), bound=1.0)
    >>> total = int(units.matrix.reduce(np.add))
    >>> total == 3 << 58, units.can_count(total), units.resolves(0.75), units.resolves(1e-9)
    (True, True, True, False)
    """

    def __init__(
        self, weights: Matrix, bound: float | None = None, *, summed: bool = False
    ) -> None:
        if not isinstance(weights, Matrix):
            raise TypeError(f"weights must be a Matrix, not {type(weights).__name__}")
        if weights.dtype.kind not in "biuf":
            raise TypeError(f"weights must be real numbers, not {weights.dtype}")
        if bound is None:
            bound = _finite_total(weights) if weights.dtype.kind == "f" else math.inf
        if not bound >= 0:
            raise ValueError(f"bound must be at least 0, not {bound}")
        self._p = p = Primitives.unchecked(weights)
        self._bound, self._scale = min(bound, sys.float_info.max), None
        self._most = _LARGEST - (summed or weights.dtype == np.uint64)
        self.matrix: Matrix = weights
        values = p.csr(weights).values
        if weights.dtype.kind == "f":
            self._scale, self._most = _Scale.up_to(self._bound), 2 ** (_BOUND_BITS + 1) - 1
            self.matrix = p.with_values(weights, p.map(weights.nnz, _scaled, values, self._scale))
        elif not values.ndim or values.dtype != np.int64:
            self.matrix = p.with_values(weights, p.map(weights.nnz, _widened, values))

    def can_count(self, total: int) -> bool:
        """Whether so many units fit in int64, and can hold no weight that was cut short."""
        return total <= self._most

    def resolves(self, amount: float) -> bool:
        """Whether the unit is at most 2⁻⁵² of `amount`, or loses nothing. If not, lower `bound`."""
        return self._scale is None or not amount or 0 < self._bound <= amount * _LOOSEST_BOUND

    def amounts(self, units: Array) -> Array:
        """What an array of units is worth: itself for integer weights, and otherwise float64."""
        if self._scale is None:
            return units
        return self._p.map(units.size, _amount, units, self._scale)


class _Scale(NamedTuple):
    """The units in 1: a power of two, as two factors, since it may be too large for a float."""

    first: float
    second: float

    @classmethod
    def up_to(cls, bound: float) -> _Scale:
        exponent = _BOUND_BITS - math.frexp(bound)[1]
        return cls(2.0 ** (exponent // 2), 2.0 ** (exponent - exponent // 2))


def _finite_total(weights: Matrix) -> float:
    return float(weights.select(lambda w: w < np.inf).astype(np.float64).reduce(np.add))


def _widened(k: Any, weights: Any) -> Any:
    weight = np.minimum(weights[k], _LARGEST) if weights[k].dtype == np.uint64 else weights[k]
    return weight.astype(np.int64)


def _scaled(k: Any, weights: Any, scale: _Scale) -> Any:
    units = weights[k].astype(np.float64) * scale.first * scale.second
    return np.minimum(units, _MOST_UNITS).astype(np.int64)


def _amount(k: Any, units: Any, scale: _Scale) -> Any:
    return units[k] / scale.first / scale.second
