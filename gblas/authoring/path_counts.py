"""Counting a DAG's paths, which can number more than a float holds: 1e391 on a road network.

Only ratios of counts matter, so counting starts near the smallest float, which doubles the range.
Beyond that, counts are kept as logarithms, which is slower because they have no atomic add.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from gblas.backends.layouts import Array
from gblas.ops.vector import Vector
from gblas.primitives import Primitives
from gblas.primitives.dag import Dag
from gblas.semirings import Monoid, plus_times

# A count's inverse, times the number of vertices, must be a normal float too.
_ONE_PATH, _MOST_PATHS = 2.0**-960, 2.0**1000
_SUM_OF_LOGS = Monoid(np.logaddexp, -np.inf)


class PathCounts(NamedTuple):
    """How many paths reach each slot, in a form that cannot overflow. See `Batch.count_paths`.

    Only ratios can be read. It can be an operand, and its methods work inside a traced function.

    Attributes
    ----------
    scaled
        The counts times a constant, or with `as_logs` their logarithms.
    reached
        Whether any path reaches the slot.
    """

    scaled: Array
    reached: Array
    as_logs: bool

    @property
    def add(self) -> Monoid:
        """The sum of values in this form, such as inverses, for `Dag.sweep`."""
        return _SUM_OF_LOGS if self.as_logs else plus_times.add

    def inverse(self, slot: Any) -> Any:
        """One over the slot's count, in this form. Without a path it is the identity of `add`."""
        if self.as_logs:
            return np.where(self.reached[slot], -self.scaled[slot], -np.inf)
        return np.where(self.reached[slot], 1 / self.scaled[slot], 0.0)

    def times(self, slot: Any, inverses: Any) -> Any:
        """The slot's count times a sum of inverses, as a plain float64."""
        count = self.scaled[slot]
        return np.exp(count + inverses) if self.as_logs else count * inverses

    def times_others(self, slot: Any, inverses: Any) -> Any:
        """`times` less 1, for a sum with the slot's own inverse: exactly 0 if it has no other."""
        count = self.scaled[slot]
        return np.expm1(count + inverses) if self.as_logs else count * (inverses - 1 / count)


def count_paths(p: Primitives, dag: Dag, seeds: Callable[[np.generic], Vector]) -> PathCounts:
    for as_logs, add, one in ((False, plus_times.add, _ONE_PATH), (True, _SUM_OF_LOGS, 0.0)):
        counts, reached = cells = p.cells(seeds(np.float64(one)), fill=np.float64(add.identity))
        dag.sweep(cells, add, lambda count, _: count)
        if as_logs or p.reduce(max, counts.size, lambda k, of: of[k], counts) < _MOST_PATHS:
            break
    return PathCounts(counts, reached, as_logs)
