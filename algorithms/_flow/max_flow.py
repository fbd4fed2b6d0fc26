"""Maximum flow and minimum cut, in whole units, so that it is exact and must end.

Float capacities are rounded down to units that suit a bound on the flow. The true capacity of the
cut that results is a better bound. If it is far better, the flow is found again in smaller units.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np

from gblas import Matrix
from gblas.algorithms._flow.edge_flows import shared
from gblas.algorithms._flow.integer_flow import Ends, IntegerFlow
from gblas.authoring import (
    GraphInput,
    GraphLike,
    Vertex,
    VertexResult,
    Weight,
    WholeUnits,
    sum_of_parallel,
)
from gblas.primitives import Array, Closure, Primitives
from gblas.semirings import Monoid

_SUMS = Monoid(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] + b[2]), (0.0, 0.0, 0.0))


class MaximumFlow:
    """The result of `max_flow`.

    Attributes
    ----------
    value
        How much flows: an `int`, or a `float` if the capacities are floats.
    """

    def __init__(self, g: GraphInput, weight: Weight, ends: Ends) -> None:
        self._units, self._flow, value = _solved(g, weight, ends)
        self._g, self._p = g, Primitives.unchecked(self._units.matrix)
        self._parallel_capacities = g.edge_weights(weight) if g.has_parallel_edges else None
        self.value: int | float = value

    @property
    def source_side(self) -> VertexResult:
        """For each vertex, whether it is on the source's side of a minimum cut.

        Of all such sides it is the largest: the vertices that can send nothing more to the sink.
        """
        return VertexResult(self._g.vertices, self._p.vector(self._flow.source_side), "source side")

    @property
    def flow(self) -> Matrix:
        """What flows from each vertex to each neighbour, as int64 or float64. It may be 0.

        It is completed on first use, which can take as long as finding the cut did.

        There is an entry for each pair of vertices that an edge joins. None is negative, and of two
        opposite ones at most one is positive. Some flow may go round a cycle.
        """
        return self._p.with_values(self._units.matrix, self._flows)

    @property
    def edge_flow(self) -> np.ndarray:
        """What each edge carries, in the order of the graph's edges, to store as an attribute.

        It is negative where an undirected edge carries flow from its target to its source. Parallel
        edges fill up in their order.

        Examples
        --------
        >>> import gblas as gb
        >>> G = gb.Graph.from_edges([1, 2], [2, 1], attributes={"capacity": [3, 4]}, directed=False)
        >>> gb.algorithms.max_flow(G, 1, 2).edge_flow.tolist()
        [3, -4]
        """
        sources, targets = (self._p.to_numpy(ends).astype(np.int64) for ends in self._g.edges())
        flow = self.flow
        flows = flow[sources, targets]
        if not self._g.directed:
            flows = flows - flow[targets, sources]
            sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
        if self._parallel_capacities is None:
            return flows
        return shared(flows, self._p.to_numpy(self._parallel_capacities), sources << 32 | targets)

    @cached_property
    def _flows(self) -> Array:
        return self._units.amounts(self._flow.flows())

    def __repr__(self) -> str:
        return f"<maximum flow of {self.value}, on {self._p.device}>"


def max_flow(
    graph: GraphLike, source: Vertex, sink: Vertex, *, weight: Weight = True
) -> MaximumFlow:
    """The greatest flow from a source to a sink, and a minimum cut between them.

    Parallel edges add up, loops carry nothing, and an undirected edge carries flow either way.

    Parameters
    ----------
    weight
        The capacities, which cannot be negative or NaN. Float ones may be infinite. By default the
        edge attribute named "capacity", else the graph's own weight.

    Returns
    -------
    MaximumFlow
        With `.value`, `.flow`, `.edge_flow` and `.source_side`.

    Raises
    ------
    ValueError
        If a path of infinite capacity leads from the source to the sink.
    OverflowError
        If the value does not fit in 64 bits.

    Notes
    -----
    Beside an attribute named "capacity", the graph's weight is taken for a cost or a length, unless
    it has a name like "peak_capacity". A weight that is named as a length, cost or time, such as
    "miles", raises `ValueError` unless the call names it. So does a source that is the sink.

    Integer and boolean capacities are exact. Their sums may exceed 64 bits, as long as the value is
    at most 2⁶³ - 1, or below it with uint64 capacities or parallel edges.

    Float capacities are rounded down to a unit of at most 2⁻⁵² of the value, and then solved
    exactly. `.value` is the float sum of the cut's true capacities. So a capacity below the unit
    carries nothing, and cuts that differ only by rounding may count as equal.

    Time is linear on a path or a star. On a square grid crossed from end to end, it grows about as
    n^1.5. On the CPU it runs on one thread. Ctrl-C stops it, and a long run shows a count of its
    rounds.

    Examples
    --------
    >>> import gblas as gb
    >>> pipes = gb.Matrix([[0, 5, 1], [0, 0, 3], [0, 0, 0]])
    >>> result = gb.algorithms.max_flow(pipes, 0, 2)
    >>> result.value, int(result.flow[0, 1]), result.source_side.to_numpy().tolist()
    (4, 3, [True, True, False])
    """
    g = GraphInput(graph)
    ends = Ends(g.position(source), g.position(sink))
    if ends.source == ends.sink:
        raise ValueError(f"the source and the sink must differ, but both are {source!r}")
    return MaximumFlow(g, g.capacity if weight is True else weight, ends)


def _solved(g: GraphInput, weight: Weight, ends: Ends) -> tuple[WholeUnits, IntegerFlow, float]:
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
