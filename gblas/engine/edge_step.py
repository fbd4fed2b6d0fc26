"""One step along a matrix's entries: an edge operator and a monoid, traced and typed.

An edge operator is `operator(x, edge)`. It gives the value that an `Edge` carries from its source,
or None to drop it, and what it does not use is never loaded. As a `Closure` it can also gather from
other arrays, such as the target's value.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from gblas.backends.base import POSITION, WEIGHT, Function, Product, X
from gblas.backends.layouts import LARGEST_DIMENSION
from gblas.semirings._combiner import Combiner
from gblas.semirings._monoid import Monoid, name_of
from gblas.semirings._tracer.dtypes import INT32, INT64, blank
from gblas.semirings._tracer.symbols import convert
from gblas.semirings._tracer.tracing import Closure, Traced, trace
from gblas.storage.entries import View, mirror


class Edge(NamedTuple):
    """An entry of a matrix, as the function of an edge primitive sees it.

    Attributes
    ----------
    weight, source, target
        Its value, row and column.
    position
        Its index in the arrays of `Primitives.csr`.
    lane, source_slot, target_slot
        With ``lanes=L``, the lane, and ``vertex * L + lane`` for each end.
    """

    weight: Any
    source: Any = None
    target: Any = None
    position: Any = None
    lane: Any = None
    source_slot: Any = None
    target_slot: Any = None


def multiplying(mul: Function, *, weight_first: bool = False) -> Closure:
    """A semiring's multiply as an edge operator."""
    return Closure(_multiplied, (mul, weight_first))


def _multiplied(x: Any, edge: Edge, mul: Function, weight_first: bool) -> Any:
    product = mul(edge.weight, x) if weight_first else mul(x, edge.weight)
    if product is None:
        raise TypeError(f"{name_of(mul)} must return a value on every path")
    return product


def along(operator: Function, admits: Function) -> Closure:
    """The operator on only the edges for which `admits(edge)` is true."""
    return Closure(_along, (operator, admits))


def _along(x: Any, edge: Edge, operator: Function, admits: Function) -> Any:
    return operator(x, edge) if admits(edge) else None


def trace_edge(operator: Function, x_type: np.dtype, weight_type: np.dtype, lanes: int) -> Traced:
    """With the inputs that a `Product` names."""
    function, operands = operator if type(operator) is Closure else (operator, ())
    inputs = x_type, weight_type, INT32, INT32, INT64, INT32
    return trace(_on_edge, inputs, function, operands, None if lanes == 1 else np.int32(lanes))


def _on_edge(x: Any, weight: Any, source: Any, target: Any, *rest: Any) -> Any:
    position, lane, function, operands, lanes = rest
    slots = (end if lanes is None else end * lanes + lane for end in (source, target))
    return function(x, Edge(weight, source, target, position, lane, *slots), *operands)


class EdgeStep:
    """An edge operator and a monoid, typed for `x @ view`."""

    __slots__ = ("add", "edge", "lanes", "operator", "view")

    def __init__(
        self,
        view: View,
        x_type: np.dtype,
        operator: Function,
        add: Monoid | Combiner,
        lanes: int = 1,
    ) -> None:
        if max(view.shape) * lanes > LARGEST_DIMENSION:
            raise ValueError(f"{lanes} lanes of {max(view.shape)} exceed {LARGEST_DIMENSION} slots")
        # A multiply sees no slots, so that one program serves it with lanes and without.
        seen = 1 if type(operator) is Closure and operator.function is _multiplied else lanes
        edge = trace_edge(operator, x_type, view.dtype, seen)
        self.add = add if isinstance(add, Combiner) else add._at(edge.program.dtype)
        if edge.program.dtype != self.add.dtype:
            operator = Closure(_converted, (operator, self.add.dtype))
            edge = trace_edge(operator, x_type, view.dtype, seen)
        if WEIGHT not in edge.program.used_inputs and not view.is_iso:
            view = view.with_values(blank(view.dtype))  # so that they are never transposed
        self.view, self.operator, self.edge, self.lanes = view, operator, edge, lanes

    def along(self, view: View) -> EdgeStep:
        """The same for another matrix with the same type of value."""
        step = object.__new__(EdgeStep)  # `copy` takes longer than tracing again
        step.view, step.operator, step.edge = view, self.operator, self.edge
        step.add, step.lanes = self.add, self.lanes
        return step

    def product(self, *, by_target: bool, allows: Closure | None = None) -> Product:
        """With the sources, or the targets, as rows. `position` counts in the stored entries."""
        layout = self.view.T if by_target else self.view
        entries, operator = layout.rows(), self.operator
        if layout.transposed and POSITION in self.edge.program.used_inputs:
            stored = mirror(entries.pattern, self.view.entries.pattern)
            operator = Closure(_repositioned, (operator, stored))
        if allows is not None:
            operator = Closure(_masked, (operator, allows))
        edge = self.edge
        if operator is not self.operator:
            edge = trace_edge(operator, edge.program.inputs[X], self.view.dtype, self.lanes)
        return Product(entries.pattern, entries.values, edge, self.add, self.lanes)


def _converted(x: Any, edge: Edge, operator: Function, dtype: np.dtype) -> Any:
    value = operator(x, edge)
    return None if value is None else convert(value, dtype)


def _repositioned(x: Any, edge: Edge, operator: Function, stored: Closure) -> Any:
    original = stored(edge.position)
    return operator(x, edge if original is None else edge._replace(position=original))


def _masked(x: Any, edge: Edge, operator: Function, allows: Closure) -> Any:
    return operator(x, edge) if allows(edge.target_slot) else None
