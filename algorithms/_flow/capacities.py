"""From real capacities to whole units, in which every flow is computed exactly and must end.

Float capacities are rounded down to units that suit a bound on the flow. The true capacity of the
cut that results is a better bound. If it is far better, the flow is found again in smaller units.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas import Matrix
from gblas.algorithms._flow.integer_flow import Ends, IntegerFlow
from gblas.authoring import GraphInput, Weight, WholeUnits, sum_of_parallel
from gblas.primitives import Closure, Primitives
from gblas.semirings import Monoid

_SUMS = Monoid(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]), (0.0, 0.0, 0.0))


def solved(g: GraphInput, weight: Weight, ends: Ends) -> tuple[WholeUnits, IntegerFlow, float]:
    """The units, a maximum flow of them, and its value."""
    capacities = g.matrix(weight, sum_of_parallel)
    if (least := g.weight_range(capacities)[0]) < 0:
        raise ValueError(f"a capacity cannot be negative, but one is {least}")
    if capacities.dtype.kind == "f":
        return _float_flow(capacities, ends)
    units = WholeUnits(capacities, summed=g.has_parallel_edges)
    flow = IntegerFlow(units.matrix, ends)
    if not units.can_count(flow.value):
        raise OverflowError("the flow does not fit in 64 bits: use float capacities")
    return units, flow, flow.value


def _float_flow(edges: Matrix, ends: Ends) -> tuple[WholeUnits, IntegerFlow, float]:
    p = Primitives.unchecked(edges)
    edge_at = p.edge_at(edges)
    bound = float(min(p.reduce(_SUMS, edges.nnz, _bounding, edge_at, ends) or (0.0,)))
    while True:
        units = WholeUnits(edges, bound)
        flow, cut = IntegerFlow(units.matrix, ends), np.inf
        if units.can_count(flow.value):
            cut = float(p.reduce(np.add, edges.nnz, _if_crossing, edge_at, flow.source_side) or 0)
        if cut == bound == np.inf:
            raise OverflowError("the flow is infinite, or too large for a float")
        if cut == np.inf:
            raise ValueError("the flow is unbounded: a path to the sink has infinite capacity")
        if units.resolves(cut):
            return units, flow, cut
        bound = cut


def _bounding(k: Any, edge_at: Closure, ends: Ends) -> Any:
    """Each sum bounds a finite flow: of the source's edges, the sink's, and all finite ones."""
    capacity, tail, head = edge_at(k)[:3]
    counted = tail == ends.source, head == ends.sink, capacity < np.inf
    return tuple(np.where(counts, capacity.astype(np.float64), 0.0) for counts in counted)


def _if_crossing(k: Any, edge_at: Closure, source_side: Any) -> Any:
    capacity, tail, head = edge_at(k)[:3]
    return capacity.astype(np.float64) if source_side[tail] & ~source_side[head] else None
