"""Weights as 64-bit integers, for an algorithm whose sums must be exact and must not wrap."""

from __future__ import annotations

import math
import sys
from typing import Any, NamedTuple, TypeVar

import numpy as np

from gblas.backends.layouts import Array
from gblas.ops.matrix import Matrix
from gblas.ops.operands import check_operands
from gblas.ops.summaries import all_whole, value_range
from gblas.ops.vector import Vector
from gblas.primitives import Primitives

_LARGEST = 2**63 - 1
_MOST_UNITS = float(2**63 - 1024)  # the last float that fits
_BOUND_BITS = 61
_LOOSEST_BOUND = 2**8  # times an amount, which leaves it the 53 bits of a float

Weights = TypeVar("Weights", Vector, Matrix)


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


def summable(weights: Weights, bits: int) -> tuple[Weights, float | None]:
    """A matrix or vector of weights, in proportion, as int64 whose sum is up to about 2 ** `bits`.

    It also gives what 1 is worth, or None if the weights did not have to be scaled and rounded.
    They must be finite and not negative. A positive one stays positive, and devices agree.

    Examples
    --------
    >>> import gblas as gb
    >>> units, worth = gb.authoring.summable(gb.Vector([0.25, 0.5]), bits=8)
    >>> units.to_numpy().tolist(), worth
    ([64, 128], 0.00390625)
    """
    check_operands("summable", weights)
    if not bits > (spare := weights.nnz.bit_length()) or bits > 62:
        raise ValueError(f"bits must be from {spare + 1} to 62 for so many weights, not {bits}")
    row = Matrix._of(weights._read())
    least, greatest, has_nan = value_range(row)
    if weights.dtype.kind not in "biuf" or has_nan or least < 0 or greatest == np.inf:
        raise ValueError("weights must be finite numbers that are not negative")
    is_whole = weights.dtype.kind != "f" or all_whole(row)
    if is_whole and greatest * weights.nnz < 2**bits:
        return weights.astype(np.int64), None

    def scaled(exponent: int) -> Weights:
        def units(weight: Any) -> Any:
            share = weight.astype(np.float64) / float(greatest)
            return np.maximum(np.rint(share * 2.0**exponent), weight > 0).astype(np.int64)

        return weights.apply(units)

    # A sum of floats would depend on their order, so a first, rough scale gives the total.
    total = int(scaled(bits - spare).reduce(np.add))
    if is_whole and int(greatest) * total < 2 ** (2 * bits - spare):
        return weights.astype(np.int64), None
    exponent = 2 * bits - spare - total.bit_length()
    return scaled(exponent), greatest / 2.0**exponent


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
