"""The stand-ins that a traced function receives in place of numbers, records and arrays."""

from __future__ import annotations

import dis
import operator
import sys
from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import reduce
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from gblas.semirings._tracer import ufuncs
from gblas.semirings._tracer.dtypes import BOOL, INT64, canonical, converted, field_types
from gblas.semirings._tracer.expression import TRUE, Node, both, cast, literal, negate, node, select

# Deeper than any hand-written operator, and reached at once by a loop on a value.
_MOST_DECISIONS = 64

TYPE_ADVICE = (
    "isinstance(), type() and tests such as pd.isna() cannot see a value. Write np.isnan(x), "
    '"name" in e for a missing attribute, or x.dtype for the type'
)
VARYING_ADVICE = (
    "It is not called once for each value, so it cannot use random numbers, clocks or counters. "
    "Write gb.random(seed, i), or compute them beforehand as a variable, an attribute or a Vector"
)
PRECOMPUTE_ADVICE = "Compute that beforehand, as with pandas, and store it as an attribute"


class UntraceableError(TypeError):
    """A function did something that has no meaning inside a kernel."""

    def __init__(self, advice: str) -> None:
        super().__init__(advice)
        if recording.get(None) is not None:
            fatal(self)


def fatal(error: Exception) -> Exception:
    """`error`, which now ends the trace as it is, even if the traced function catches it."""
    this = recording.get()
    this.failure = this.failure or error
    return error


@dataclass
class Recording:
    """One run of a function, down one path through its branches."""

    operands: list[Any]  # shared by all runs: the given operands, then those that it gained
    given: int
    numbers_vary: bool
    forced: Sequence[bool] = ()
    decisions: dict[Node, bool] = field(default_factory=dict)
    path: Node = TRUE
    failure: Exception | None = None
    counts_booleans: bool = False  # whether True + True is 2 as in Python, or True as in NumPy
    # Whether each attribute that it read has a value, by its name and its row.
    present: dict[tuple[str, Hashable], bool] = field(default_factory=dict)
    as_none: Hashable = None  # a missing one for which it gets None itself
    reader: Any = None  # the `Reader` of captured vectors and matrices, if it may index them
    found: Node = TRUE  # whether those had an entry wherever it needed one

    def decide(self, condition: Node) -> bool:
        if condition.op == "constant":
            return condition is TRUE
        if condition not in self.decisions:
            depth = len(self.decisions)
            if depth == _MOST_DECISIONS:
                raise UntraceableError(
                    "a loop's length depends on a value. Loop over a fixed range(), "
                    "or write the result in closed form"
                )
            outcome = self.forced[depth] if depth < len(self.forced) else True
            self.decisions[condition] = outcome
            self.path = both(self.path, condition if outcome else negate(condition))
        return self.decisions[condition]

    def number(self, value: np.generic) -> Node:
        """A constant, or a run-time argument if the function's numbers can change."""
        if not self.numbers_vary or value.dtype == BOOL:
            return literal(value, value.dtype)
        for slot in range(self.given, len(self.operands)):
            known = self.operands[slot]
            if not known.ndim and known.dtype == value.dtype and known.tobytes() == value.tobytes():
                return node("scalar", value.dtype, detail=slot)
        self.operands.append(value)
        return node("scalar", value.dtype, detail=len(self.operands) - 1)


recording: ContextVar[Recording] = ContextVar("recording")


_WEAK = (int, float, complex)
_SUMS = (np.add, np.subtract, np.negative)


@dataclass(frozen=True)
class _WeakChoice:
    """One of two Python numbers, which takes the type of whatever it meets later."""

    condition: Node
    yes: Any
    no: Any


def kind_of(value: Any) -> np.dtype | type:
    """A value's type for promotion, where Python's own numbers are weak."""
    if isinstance(value, Symbol):
        return value.promotes_as
    if isinstance(value, np.generic | bool) or (isinstance(value, np.ndarray) and not value.ndim):
        return canonical(np.asarray(value).dtype)
    if isinstance(value, _WeakChoice):
        return max(kind_of(value.yes), kind_of(value.no), key=_WEAK.index)
    for weak in _WEAK:
        if isinstance(value, weak):
            return weak
    raise UntraceableError(
        f"it uses {type(value).__name__} where a number is needed. Operators work on numbers "
        "and flat tuples of numbers"
    )


def common_type(*values: Any) -> np.dtype:
    kinds = [kind_of(value) for value in values]
    return np.result_type(*(kind(0) if isinstance(kind, type) else kind for kind in kinds))


def as_node(value: Any, dtype: np.dtype) -> Node:
    if isinstance(value, Symbol):
        return value.cast(dtype)
    if isinstance(value, _WeakChoice):
        return select(value.condition, as_node(value.yes, dtype), as_node(value.no, dtype))
    kind_of(value)
    if dtype.kind in "iu" and isinstance(value, float | np.floating):
        value = converted(np.float64(value), dtype)
    return recording.get().number(dtype.type(value))


def call(ufunc: np.ufunc, *values: Any) -> Symbol:
    kinds = [kind_of(value) for value in values]
    if ufunc.__name__ in ufuncs.COMPARISONS:
        kinds = [_wide_enough(value, kinds) for value in values]
    elif ufunc in _SUMS and all(kind is BOOL for kind in kinds) and recording.get().counts_booleans:
        kinds = [INT64] * len(kinds)
    *operands, result = ufuncs.loop_types(ufunc, kinds)
    return Symbol(ufuncs.apply(ufunc.__name__, result, *map(as_node, values, operands)))


def _call_for_two(ufunc: np.ufunc, *values: Any) -> tuple[Symbol, ...]:
    operands = ufuncs.loop_types(ufunc, [kind_of(value) for value in values])[: ufunc.nin]
    return tuple(map(Symbol, ufuncs.TWO_RESULTS[ufunc.__name__](*map(as_node, values, operands))))


def _wide_enough(value: Any, kinds: list[np.dtype | type]) -> np.dtype | type:
    """NumPy compares an integer array with any Python int, in range or not."""
    if type(value) is int:
        for kind in kinds:
            if isinstance(kind, np.dtype) and kind.kind in "iu":
                fits = np.iinfo(kind).min <= value <= np.iinfo(kind).max
                return kind if fits else canonical(np.asarray(value).dtype)
    return kind_of(value)


def where(condition: Any, yes: Any, no: Any, *, weak: bool = False) -> Any:
    """`yes if condition else no`, with both sides evaluated. Takes records too.

    With `weak`, a choice between Python numbers gets no type yet, and is good only for `as_node`.
    """
    if isinstance(yes, tuple) != isinstance(no, tuple) or (
        isinstance(yes, tuple) and len(yes) != len(no)
    ):
        raise UntraceableError("its branches return different numbers of fields")
    if isinstance(yes, tuple):
        fields = [where(condition, *pair, weak=weak) for pair in zip(yes, no, strict=True)]
        return Record(fields, field_names(yes) or field_names(no))
    if yes is no:
        return yes
    if weak and isinstance(kind_of(yes), type) and isinstance(kind_of(no), type):
        return _WeakChoice(as_node(condition, BOOL), yes, no)
    dtype = common_type(yes, no)
    return Symbol(select(as_node(condition, BOOL), as_node(yes, dtype), as_node(no, dtype)))


def convert(value: Any, dtype: np.dtype) -> Any:
    """A number or record cast to `dtype`; a record's fields go by position."""
    parts = parts_of(value)
    if isinstance(value, tuple) != bool(dtype.names) or len(parts) != len(field_types(dtype)):
        raise UntraceableError(f"a value with {len(parts)} field(s) cannot become {dtype}")
    pairs = zip(parts, field_types(dtype), strict=True)
    return from_parts(dtype, [Symbol(as_node(*pair)) for pair in pairs])


def parts_of(value: Any) -> tuple[Any, ...]:
    """A record's fields; a number is its own only field."""
    return value if isinstance(value, tuple) else (value,)


def from_parts(dtype: np.dtype, parts: Sequence[Any]) -> Any:
    return Record(parts, dtype.names) if dtype.names else parts[0]


def same(left: Any, right: Any) -> Any:
    """Equality of numbers or records without a branch. NaN is the same as NaN."""
    if isinstance(left, tuple):
        return reduce(operator.and_, map(same, left, right))
    equal = left == right
    return equal | ((left != left) & (right != right)) if left.dtype.kind in "fc" else equal


def field_names(record: tuple[Any, ...]) -> tuple[str, ...] | None:
    return getattr(record, "_fields", None)


def _forward(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda *values: call(ufunc, *values)


def _reflected(ufunc: np.ufunc) -> Callable[..., Any]:
    return lambda self, other: call(ufunc, other, self)


def _refuse(advice: str) -> Callable[..., Any]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise UntraceableError(advice)

    return refuse


class StandIn:
    """It refuses the questions that any Python object would answer, but not as its value would."""

    __slots__ = ()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """`isinstance` asks for this before it says no."""
        if recording.get(None) is not None and _tests_a_type(sys._getframe(1)):
            raise UntraceableError(TYPE_ADVICE)
        return type(self)

    def __repr__(self) -> str:
        if recording.get(None) is not None:
            raise UntraceableError(
                "str(), print() and f-strings need a real value. Compare the value itself, "
                'as in e.line == "red"'
            )
        return object.__repr__(self)

    def __format__(self, _: str) -> str:
        return repr(self)

    __iter__ = __contains__ = _refuse(
        "a value cannot be searched or looped over. Write x in (a, b)"
    )


def _tests_a_type(frame: FrameType) -> bool:
    """Our own code may ask, and so does NumPy when it chooses whose `__array_ufunc__` to call."""
    if frame.f_code.co_name == "__instancecheck__":  # of an abstract class
        frame = frame.f_back or frame
    if frame.f_globals.get("__name__", "").startswith("gblas."):
        return False
    code = frame.f_code
    is_pattern = dis.opname[code.co_code[frame.f_lasti]] == "MATCH_CLASS"
    return is_pattern or not {"isinstance", "__class__"}.isdisjoint(code.co_names)


class Symbol(StandIn):
    """A number whose value only the kernel will know."""

    __slots__ = ("node",)

    def __init__(self, value: Node) -> None:
        self.node = value

    @property
    def dtype(self) -> np.dtype:
        return self.node.dtype

    @property
    def promotes_as(self) -> np.dtype | type:
        return self.node.dtype

    def cast(self, dtype: np.dtype) -> Node:
        return cast(self.node, dtype)

    @property
    def real(self) -> Symbol:
        return self._part("real") if self.dtype.kind == "c" else self

    @property
    def imag(self) -> Symbol:
        return self._part("imag") if self.dtype.kind == "c" else Symbol(literal(0, self.dtype))

    def _part(self, op: str) -> Symbol:
        return Symbol(node(op, np.dtype(f"f{self.dtype.itemsize // 2}"), self.node))

    def astype(self, dtype: Any) -> Symbol:
        return Symbol(cast(self.node, canonical(np.dtype(dtype))))

    def __bool__(self) -> bool:
        return recording.get().decide(cast(self.node, BOOL))

    def __pow__(self, exponent: Any) -> Symbol:
        if type(exponent) is int and exponent == 2:
            return call(np.square, self)
        return call(np.power, self, exponent)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *values: Any, **options: Any) -> Any:
        if method != "__call__" or options:
            raise UntraceableError(f"call np.{ufunc.__name__} with its operands alone")
        return _call_for_two(ufunc, *values) if ufunc.nout == 2 else call(ufunc, *values)

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __rdivmod__(self, other: Any) -> tuple[Any, Any]:
        return other // self, other % self

    def __array_function__(self, function: Any, _: Any, args: Any, options: Any) -> Any:
        if function is np.where:
            return where(*args)
        if function is np.clip and len(args) == 3 and not options:
            return call(np.minimum, call(np.maximum, args[0], args[1]), args[2])
        if function in (np.real, np.imag):
            return getattr(self, function.__name__)
        raise UntraceableError(
            f"np.{function.__name__} is not available in an operator. Use arithmetic, "
            "if/else, np.where or a ufunc such as np.sqrt"
        )

    __add__, __radd__ = _forward(np.add), _reflected(np.add)
    __sub__, __rsub__ = _forward(np.subtract), _reflected(np.subtract)
    __mul__, __rmul__ = _forward(np.multiply), _reflected(np.multiply)
    __truediv__, __rtruediv__ = _forward(np.divide), _reflected(np.divide)
    __floordiv__, __rfloordiv__ = _forward(np.floor_divide), _reflected(np.floor_divide)
    __mod__, __rmod__ = _forward(np.remainder), _reflected(np.remainder)
    __and__, __rand__ = _forward(np.bitwise_and), _reflected(np.bitwise_and)
    __or__, __ror__ = _forward(np.bitwise_or), _reflected(np.bitwise_or)
    __xor__, __rxor__ = _forward(np.bitwise_xor), _reflected(np.bitwise_xor)
    __lshift__, __rlshift__ = _forward(np.left_shift), _reflected(np.left_shift)
    __rshift__, __rrshift__ = _forward(np.right_shift), _reflected(np.right_shift)
    __lt__, __le__ = _forward(np.less), _forward(np.less_equal)
    __gt__, __ge__ = _forward(np.greater), _forward(np.greater_equal)
    __eq__, __ne__ = _forward(np.equal), _forward(np.not_equal)
    __neg__, __pos__ = _forward(np.negative), _forward(np.positive)
    __abs__, __invert__ = _forward(np.absolute), _forward(np.invert)
    __floor__, __ceil__, __trunc__ = _forward(np.floor), _forward(np.ceil), _forward(np.trunc)
    __rpow__ = _reflected(np.power)
    conjugate = conj = _forward(np.conjugate)

    __float__ = __complex__ = _refuse(
        "float() and the math module need a real number. Write np.sqrt(x) for math.sqrt(x), "
        "and x.astype(np.float64) for float(x)"
    )
    # With this, pandas does not take it for a scalar that is never missing, and asks for its type.
    __getitem__ = _refuse("a number has no fields or items")
    __int__ = _refuse("int() needs a real number. Write x.astype(np.int64)")
    __round__ = _refuse("round() needs a real number. Write np.rint(x)")
    __index__ = __hash__ = _refuse(
        "a value cannot index a list, a dict, a range or an array from outside. In apply and "
        "select, index a gb.Vector. Pass a primitive its arrays as operands, and store a graph's "
        "as attributes. Or choose with if/else"
    )
    __array__ = _refuse(
        "a value cannot index or become a NumPy array. Choose with if/else, and convert with "
        "x.astype(np.float32)"
    )


class Record(tuple[Any, ...]):
    """A record's fields, by position, by name or as attributes."""

    _fields: tuple[str, ...] | None

    def __new__(cls, fields: Sequence[Any], names: tuple[str, ...] | None) -> Record:
        record = super().__new__(cls, fields)
        # Instance attributes, so that a field called `count` or `index` hides tuple's method.
        vars(record).update(zip(names or (), fields, strict=False), _fields=names)
        return record

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            names = self._fields or ()
            key = names.index(key) if key in names else self.__getattr__(key)
        return super().__getitem__(key)

    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"the record has no field {name!r}: its fields are {self._fields}")

    __add__ = __radd__ = __mul__ = __rmul__ = _refuse(
        "records have no arithmetic. Return a tuple of fields: (a[0] + b[0], a[1] + b[1])"
    )


class ScalarOperand(Symbol):
    """A run-time number. As iso values, it gives itself at every index."""

    __slots__ = ()

    def __getitem__(self, index: Any) -> Symbol:
        return Symbol(self.node)


@dataclass(frozen=True, repr=False)
class ArrayOperand(StandIn):
    """A run-time array. Nothing checks an index: the traced function must keep it in range."""

    dtype: np.dtype
    slot: int

    def __getitem__(self, index: Any) -> Symbol:
        when = recording.get().path
        return Symbol(node("load", self.dtype, when, as_node(index, INT64), detail=self.slot))

    def search(self, value: Any, start: Any, stop: Any) -> Symbol:
        """The first index in the sorted range [start, stop) whose element is not below `value`."""
        bounds = as_node(start, INT64), as_node(stop, INT64)
        sought = as_node(value, self.dtype)
        when = recording.get().path
        return Symbol(node("search", INT64, when, *bounds, sought, detail=self.slot))


@dataclass(frozen=True)
class RecordOperand:
    dtype: np.dtype
    fields: Sequence[ArrayOperand | ScalarOperand]

    def __getitem__(self, index: Any) -> Record:
        return Record([column[index] for column in self.fields], self.dtype.names)
