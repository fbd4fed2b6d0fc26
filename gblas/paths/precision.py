"""When float32 path values must be summed in float64, and when float32 is provably exact.

Let all weights and seeds be multiples of one power of two, the unit, and none be negative. A sum
below 2²⁴ units is then exact, and rounding cannot bring a greater one below that ceiling. So a
float32 search whose results are all below the ceiling has the answer that float64 would give.
"""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gblas.backends.base import Backend
from gblas.backends.derived import ByArray
from gblas.backends.layouts import Bitmap, Storage
from gblas.ops.matrix import Matrix
from gblas.ops.summaries import value_range
from gblas.semirings._tracer.dtypes import FLOAT32, FLOAT64, INT32, field_types, is_iso, record_type
from gblas.semirings._tracer.symbols import where
from gblas.storage import vectors
from gblas.storage.entries import View, on_blocks
from gblas.storage.vectors import or_zero

EXACT_UNITS = 2**24
_WEIGHT_BITS = 20  # with more, a path of a few edges would pass the ceiling
_ROOM_TO_GROW = 256  # how many times longer a repair may make the paths

_grids = ByArray()  # by a matrix's storage, which never changes


def widened(dtype: np.dtype) -> np.dtype:
    """With float64 in place of each float32."""
    kinds = [FLOAT64 if kind == FLOAT32 else kind for kind in field_types(dtype)]
    return record_type(kinds, dtype.names) if dtype.names else kinds[0]


@dataclass(slots=True)
class Grid:
    """The unit of a matrix's weights."""

    unit: float
    outgrown: bool = False  # a search passed the ceiling, so later ones start in float64

    def holds(self, backend: Backend, seeds: Storage) -> bool:
        if is_iso(seeds.values):
            return bool(is_on_grid(seeds.values, self.unit))
        listed = vectors.as_sparse(backend, seeds)
        return not backend.reduce(max, listed.indices.size, _is_off, listed.values, self.unit)

    def proves(self, backend: Backend, results: Bitmap) -> float | None:
        """None if float32 may have rounded. Otherwise a unit, finer if the results have room."""
        return self.proves_up_to(float(backend.reduce(max, results.size, or_zero, results) or 0))

    def proves_up_to(self, top: float) -> float | None:
        if not top < EXACT_UNITS * self.unit:
            self.outgrown = True
            return None
        return min(self.unit, _power_above(top) * _ROOM_TO_GROW / EXACT_UNITS)


def grid_of(matrix: Matrix) -> Grid | None:
    """None where float32 is not worth trying."""
    stored = matrix._view.stored
    if (grid := _grids.get(stored, False)) is False:
        unit = _unit_of(matrix)
        grid = None if unit is None else Grid(unit)
        _grids.set(stored, grid)
    return None if grid is None or grid.outgrown else grid


def is_on_grid(value: Any, unit: Any) -> Any:
    units = value.astype(FLOAT64) / unit
    return (units >= 0) & (units < EXACT_UNITS) & (units == np.floor(units))


def _unit_of(matrix: Matrix) -> float | None:
    least, greatest, has_nan = value_range(matrix)
    if has_nan or least < 0 or greatest == np.inf:
        return None
    finest = _power_above(greatest) / 2**_WEIGHT_BITS
    if least % finest or greatest % finest:  # most fractions show here, without another pass
        return None
    bits = 0
    for each in on_blocks(matrix._view, _bits_in_use, finest):
        bits |= each
    return None if bits < 0 else finest * (bits & -bits or 1)


def _power_above(number: float) -> float:
    return 2.0 ** math.frexp(number)[1]


def _bits_in_use(view: View, unit: float) -> int:
    """Of the weights as whole numbers of `unit`. Negative if one is not."""
    values = view.entries.values
    count = min(view.nnz, 1) if is_iso(values) else view.nnz
    return int(view.backend.reduce(operator.or_, count, _in_units, values, 1 / unit) or 0)


def _in_units(k: Any, weights: Any, per_unit: Any) -> Any:
    units = weights[k].astype(FLOAT64) * per_unit
    return where(units == np.floor(units), units, -1).astype(INT32)


def _is_off(k: Any, values: Any, unit: Any) -> Any:
    return ~is_on_grid(values[k], unit)
