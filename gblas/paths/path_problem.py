"""A fixpoint's arguments, checked and typed, and its errors."""

from __future__ import annotations

import operator
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from gblas.backends.base import Function, X
from gblas.backends.layouts import Bitmap, Storage
from gblas.engine.edge_step import Edge, EdgeStep, multiplying
from gblas.ops.matmul import check_semiring
from gblas.ops.matrix import Matrix
from gblas.ops.output import check_device, check_vector
from gblas.ops.vector import Vector
from gblas.paths import parents
from gblas.paths.iteration import Divergence, Outcome, Settings, iterate
from gblas.paths.laws import identity_of, is_valid_everywhere, require_valid
from gblas.paths.lengths import Sums
from gblas.paths.overflow import Guard
from gblas.paths.precision import widened
from gblas.paths.zeros import Zero, zero_of
from gblas.semirings import Semiring, _laws, min_plus
from gblas.semirings._combiner import Combiner, closed
from gblas.semirings._monoid import as_monoid
from gblas.semirings._tracer.captures import Fingerprint
from gblas.semirings._tracer.dtypes import columns, promote
from gblas.semirings._tracer.expression import Node, in_order, inputs_of
from gblas.semirings._tracer.memo import Memo
from gblas.semirings._tracer.symbols import convert
from gblas.semirings._tracer.tracing import Closure, trace, trace_total
from gblas.storage import vectors
from gblas.storage.entries import View

_MOST_PROMOTIONS = 8
# The operations that keep a shift one, each with which of its operands may depend on the value.
_SHIFTS = {
    ("add", True, False),
    ("add", False, True),
    ("subtract", True, False),
    ("select", False, True, True),
}

_ROUNDING = {"add", "subtract", "multiply", "divide"}


class Typing(NamedTuple):
    """What a semiring is, on given types of value and weight."""

    add: Combiner
    valid_everywhere: bool
    zero: Zero | None
    adds_lengths: bool  # `mul` is a plain sum
    working: np.dtype  # the type in which rounding does not build up along a path


_typings: Memo[Typing] = Memo()


@dataclass(slots=True)
class PathProblem:
    seeds: Storage
    step: EdgeStep
    semiring: Semiring
    typing: Typing
    result: np.dtype  # to which the finished values are rounded
    unit: float | None = None  # see `gblas.paths.precision`, where float32 sums were proved exact
    sums: Sums | None = None  # where the range of the weights is relied on
    guard: Guard | None = None  # where integers saturate

    @staticmethod
    def checked(x: Vector | Matrix, A: Matrix, semiring: Semiring, lanes: int = 1) -> Typing:
        check_semiring(semiring)
        if not isinstance(A, Matrix):
            raise TypeError(f"A must be a Matrix, not {type(A).__name__}")
        size, width = (view := A._view).shape
        if size != width:
            raise ValueError(f"a fixpoint needs a square matrix, not one of shape {view.shape}")
        if not isinstance(x, Matrix):
            check_vector(view.backend, size * lanes, x, "x")
        elif x.shape[1] != size:
            raise ValueError(f"x has {x.shape[1]} columns, but A has {size} rows")
        else:
            check_device(view.backend, x._backend, "x")
        return typed(semiring, x.dtype, view.dtype)

    @classmethod
    def of(
        cls, x: Storage, view: View, semiring: Semiring, typing: Typing, mul: Function, lanes: int
    ) -> PathProblem:
        add = typing.add
        seeds = vectors.as_type(view.backend, x, add.dtype)
        if not typing.valid_everywhere:
            require_valid(semiring, add, mul, seeds, view)
        extend = multiplying(typing.zero.absorbing(mul) if typing.zero else mul)
        step = EdgeStep(view, add.dtype, extend, add, lanes)
        return cls(seeds, step, semiring, typing, add.dtype)

    def on(self, view: View) -> PathProblem | None:
        """The same for another matrix. None if a type has changed, or a captured variable."""
        old, semiring = self.step, self.semiring
        if view.dtype != old.view.dtype:
            return None
        seeds = self.seeds._replace(size=view.shape[0])
        if semiring is min_plus and self.typing.valid_everywhere:  # it captures nothing
            return replace(self, seeds=seeds, step=old.along(view))
        add, valid_everywhere, *_ = typed(semiring, old.add.dtype, view.dtype)
        step = EdgeStep(view, old.add.dtype, old.operator, add)
        for was, now in ((old.edge, step.edge), (old.add.traced, add.traced)):
            if identity_of(was) != identity_of(now):
                return None
        if not valid_everywhere:
            require_valid(semiring, add, semiring.mul, seeds, view)
        return replace(self, seeds=seeds, step=step)

    def settle(self, settings: Settings, *, cycles_fail: bool, x: Storage | None = None) -> Outcome:
        """From the seeds, or from `x`, which they have led to."""
        has_cycle = partial(parents.has_improving_cycle, self.step, self.semiring.add, self.seeds)
        chooses = self.step.add.kind in ("min", "max")

        def look_for_cycle(state: Bitmap) -> bool:
            return (cycles_fail or self._shifts()) and has_cycle(state)

        if chooses:
            settings = settings._replace(has_cycle=look_for_cycle)
        elif self.step.add.dtype.names:
            settings = settings._replace(has_cycle=self._has_cycle_in_first_field)
        try:
            outcome = iterate(self.seeds if x is None else x, self.step, settings)
            if cycles_fail and chooses and outcome.gaining and has_cycle(outcome.state):
                self._refuse_nan(outcome.state)
                raise Divergence("a cycle improves the values")
        except Divergence as error:
            if self.step.add.kind == "min" and self.typing.adds_lengths:
                from gblas.paths.errors import NegativeCycleError

                raise NegativeCycleError("a cycle of negative weight can be reached") from None
            raise ValueError(f"{self.semiring} does not converge: {error}") from None
        return outcome

    def _refuse_nan(self, state: Bitmap) -> None:
        """A vertex that got only NaN has a value that no edge gives, as if a cycle had made it."""
        add, semiring = self.step.add, self.semiring
        if add.dtype.kind != "f" or self.typing.adds_lengths:
            return
        if parents.has_edge(self.step, state, Closure(_leaves_empty, (semiring.mul, add.identity))):
            raise ValueError(f"{semiring} gives NaN on every path to some vertex, as 0 * inf does")

    def _has_cycle_in_first_field(self, state: Bitmap) -> bool:
        """Where that field decides between records, it is a problem of its own."""
        step, dtype = self.step, self.step.add.dtype
        choice = _laws.choice_of_first_field(step.add) if self._shifts() else None
        if choice is None:
            return False
        add, first = as_monoid(choice), Closure(_first_field, (step.operator, dtype))
        return parents.has_improving_cycle(
            EdgeStep(step.view, dtype[0], first, add, step.lanes),
            add,
            self.seeds._replace(values=columns(self.seeds.values)[0]),
            state._replace(values=columns(state.values)[0]),
        )

    def _shifts(self) -> bool:
        """Whether `mul` adds to a value, or its first field, an amount that only the edge decides.

        Then no improving cycle can level off, as it may under a cap or a discount.
        """
        dtype = self.step.add.dtype
        extend = trace(closed, (dtype, self.step.view.dtype), self.semiring.mul, dtype)
        return _is_shift(extend.program.outputs[0])


def _leaves_empty(x: Any, weight: Any, value: Any, mul: Function, identity: Any) -> Any:
    return np.isnan(convert(mul(x, weight), value.dtype)) & (value == identity)


def _first_field(x: Any, edge: Edge, operator: Function, dtype: Any) -> Any:
    record = convert((x, *[0] * (len(dtype) - 1)), dtype)
    return convert(operator(record, edge), dtype)[0]


def _is_shift(value: Node) -> bool:
    if value.op == "input":
        return value.detail == (X, 0)
    varies = [X in inputs_of(in_order([each])) for each in value.args]
    shape = value.op, *varies
    return shape in _SHIFTS and all(map(_is_shift, compress(value.args, varies)))


def typed(semiring: Semiring, dtype: np.dtype, weight: np.dtype) -> Typing:
    fingerprint = Fingerprint()
    functions = fingerprint.of(semiring.add.op), fingerprint.of(semiring.mul)
    key = semiring.add, *functions, repr(semiring.one), dtype, weight
    if (known := _typings.get(key) if fingerprint.complete else None) is None:
        add = _state_combiner(semiring, dtype, weight)
        types = add.dtype, weight
        product = trace(semiring.mul, types).program
        sums = (trace(plus, types).program for plus in (operator.add, lambda a, b: b + a))
        adds_lengths = not (add.dtype.names or weight.names) and product in sums
        known = Typing(
            add,
            is_valid_everywhere(add, semiring.mul, weight),
            zero_of(semiring, add, weight, sums=adds_lengths),
            adds_lengths,
            widened(add.dtype) if any(map(_rounds_the_value, product.nodes)) else add.dtype,
        )
    return _typings.keep(key, known) if fingerprint.complete else known


def _rounds_the_value(step: Node) -> bool:
    return step.op in _ROUNDING and step.dtype.kind == "f" and X in inputs_of(in_order([step]))


def _state_combiner(semiring: Semiring, dtype: np.dtype, weight: np.dtype) -> Combiner:
    """The monoid at the type that `x` reaches after any number of steps."""
    for _ in range(_MOST_PROMOTIONS):
        product = trace_total(semiring.mul, (dtype, weight)).program.dtype
        add = semiring.add._at(promote(dtype, product))
        if add.dtype == dtype:
            return add
        dtype = add.dtype
    raise TypeError(f"the value type of {semiring} never settles")
