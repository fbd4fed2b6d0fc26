"""The array primitives: the half of `Primitives` that needs no matrix."""

from __future__ import annotations

import operator
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from gblas.backends.base import Backend, Function
from gblas.backends.devices import backend_for
from gblas.backends.layouts import Array, Bitmap, offset_type
from gblas.engine.hashing import hashed
from gblas.ops.matrix import Matrix
from gblas.ops.output import check_device
from gblas.ops.vector import Vector
from gblas.primitives.bounds import goes_outside, require_below
from gblas.semirings._combiner import Operator
from gblas.semirings._monoid import Monoid, as_monoid
from gblas.semirings._tracer.dtypes import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    Values,
    canonical,
    columns,
    from_columns,
    record_type,
)
from gblas.semirings._tracer.tracing import trace
from gblas.storage import transfer, vectors

Add = Monoid | Operator
Fields = Any  # one array, or for records a tuple with one for each field
_SAMPLED = 1024


class Flagged(NamedTuple):
    """Values, and where there is one. It can be an operand."""

    values: Fields
    present: Array


class ArrayPrimitives:
    _backend: Backend
    _validates = True  # arguments; `_checks` is for the indices that a function uses

    def __init__(self, device: str | None = None, *, check: bool = True, copy: bool = True) -> None:
        self._backend, self._checks, self._copies = backend_for(device), check, copy

    @classmethod
    def unchecked(cls, like: Matrix | Vector) -> Self:
        """On the device of `like`, with `check=False`, `copy=False`, and no test of arguments."""
        self = cls.__new__(cls)
        self._backend = like._backend
        self._checks = self._copies = self._validates = False
        return self

    @property
    def device(self) -> str:
        """``"cpu"`` or ``"cuda:N"``."""
        return self._backend.name

    def array(self, data: Any, dtype: Any = None) -> Fields:
        """A copy of a list, or of a NumPy or CuPy array, on this device."""
        data = transfer.as_array(data, dtype)
        if data.ndim != 1:
            raise ValueError(f"an array has one dimension, not the shape {data.shape}")
        return self._given(transfer.values_in(self._backend, data))

    def full(self, size: int, value: Any, dtype: Any = None) -> Fields:
        """An array of `size` times `value`."""
        if not self._validates and dtype is None and isinstance(value, np.number | np.bool_):
            return self._backend.full(size, value)
        one = transfer.as_array(transfer.from_python(value, dtype))
        if one.ndim:
            raise ValueError(f"value must be one number, or a record with its dtype, not {value!r}")
        return self._given(self._backend.full(_count(size), transfer.values_in(self._backend, one)))

    def zeros(self, size: int, dtype: DTypeLike) -> Array:
        """An array of `size` zeros."""
        return self._backend.zeros(_count(size), _number_type(dtype))

    def empty(self, size: int, dtype: DTypeLike) -> Array:
        """An array of `size` numbers that may be anything."""
        return self._backend.empty(_count(size), _number_type(dtype))

    def arange(self, size: int) -> Array:
        """0, 1, 2 and so on, as int32."""
        return self._backend.map(transfer.checked_dimension(size), lambda k: k.astype(INT32))

    def to_numpy(self, array: Fields) -> np.ndarray:
        """A copy on the host; structured, for records."""
        values = self._taken(array)
        return transfer.values_out(self._backend, values, _length(values))

    def item(self, array: Array, index: int) -> Any:
        """One element, as a Python number on the host. A negative index counts from the end."""
        size = _length(values := self._taken(array))
        if not -size <= operator.index(index) < size:
            raise IndexError(f"index {index} is out of range for size {size}")
        return transfer.element(self._backend, values, index % size).item()

    def sample(self, values: Array, size: int) -> np.ndarray:
        """Up to 1,024 of the first `size` values, from all over, on the host. Every run agrees."""
        count = min(_count(size), _SAMPLED)
        return self.to_numpy(self.map(count, _sampled, values, size, max(1, count)))

    def vector(self, values: Fields, present: Array | None = None) -> Vector:
        """A `Vector` with `values`, or with those where `present` is true."""
        values = self._taken(values)
        size = transfer.checked_dimension(_length(values))
        flags = np.True_
        if present is not None:
            if self._taken(present, size).dtype != BOOL:
                raise TypeError(f"present must be boolean, not {present.dtype}")
            flags = self._copied(size, present)
        return Vector._of(self._backend, Bitmap(size, self._copied(size, values), flags))

    def cells(self, vector: Vector, fill: Any = 0) -> Flagged:
        """New arrays of a vector's values, with `fill` in its gaps, and of where it has one.

        With `copy=False`, `fill=None` gives its own arrays instead, whose gaps may hold anything.
        """
        if not isinstance(vector, Vector):
            raise TypeError(f"expected a Vector, not {type(vector).__name__}")
        check_device(self._backend, vector._backend, "the vector")
        if fill is None and not self._copies:
            cells = vectors.as_bitmap(self._backend, vector._share())
        else:
            gap = transfer.values_in(self._backend, transfer.from_python(fill, vector.dtype))
            cells = vectors.writable(self._backend, vector._storage, gap)
        return Flagged(self._given(cells.values), cells.present)

    def map(self, size: int, function: Function, *operands: Any) -> Fields:
        """The array of `function(k, *operands)` for each k below `size`."""
        size = self._checked(size, function, operands, "use map_some, or compact the indices first")
        return self._given(self._backend.map(size, function, *operands))

    def map_some(self, size: int, function: Function, *operands: Any) -> Flagged:
        """The same, and where that is not None. Elsewhere the values may be anything."""
        made = self._backend.map_some(self._checked(size, function, operands), function, *operands)
        present = made.present if made.present.ndim else self._backend.full(made.size, np.True_)
        return Flagged(self._given(made.values), present)

    def take(self, values: Fields, indices: Array) -> Fields:
        """The array of `values[indices[k]]`, or for a tuple of arrays, such a tuple.

        A NumPy scalar, which stands for an array of equal elements, stays as it is.
        """
        if self._taken(indices).dtype.kind not in "iu":
            raise TypeError(f"indices must be integers, not {indices.dtype}")
        fields = values if isinstance(values, tuple) else (values,)
        arrays = tuple(each for each in fields if not isinstance(each, np.generic))
        made = iter(self.map(indices.size, _fields_at, arrays, indices) if arrays else ())
        taken = [each if isinstance(each, np.generic) else next(made) for each in fields]
        return getattr(values, "_make", tuple)(taken) if isinstance(values, tuple) else taken[0]

    def first(self, size: int, function: Function, *operands: Any) -> int | None:
        """The least k for which `function(k, *operands)` is true, on the host; or None."""
        size = self._checked(size, function, operands)
        found = self._backend.reduce(min, size, _if_true, function, *operands)
        return None if found is None else int(found)

    def reduce(self, add: Add, size: int, function: Function, *operands: Any) -> Any:
        """All `function(k, *operands)` but None combined by `add`, on the host; or None."""
        size = self._checked(size, function, operands)
        return self._backend.reduce(add, size, function, *operands)

    def reduce_on_device(self, add: Add, size: int, function: Function, *operands: Any) -> Fields:
        """The same as an array of one element, without waiting.

        `add` needs an identity, which is the result if there is no value.
        """
        size = self._checked(size, function, operands)
        return self._given(self._backend.reduce_to_slot(add, size, function, *operands).values)

    def scan(
        self, size: int, function: Function, *operands: Any, dtype: DTypeLike | None = None
    ) -> Array:
        """The `size + 1` running sums of `function(k, *operands)`, from 0.

        Unless `dtype` is given, floats keep their type and integers are int64.
        """
        size = self._checked(size, function, operands, "return 0 instead")
        if dtype is None:
            dtype = trace(function, (INT64,), *operands).program.dtype
            if dtype.kind not in "biuf":
                raise TypeError(f"scan adds up real numbers, not {dtype}")
            dtype = dtype if dtype.kind == "f" else INT64
        elif (dtype := np.dtype(dtype)) not in (INT32, INT64, FLOAT32, FLOAT64):
            raise TypeError(f"dtype must be int32, int64, float32 or float64, not {dtype}")
        sums = self._backend.scan(
            size, FLOAT64 if dtype.kind == "f" else dtype, function, *operands
        )
        return transfer.cast(self._backend, sums, size + 1, dtype)

    def compact(self, size: int, function: Function, *operands: Any) -> Array:
        """The k for which `function(k, *operands)` is true, in order."""
        size = self._checked(size, function, operands, "return False instead")
        return self._backend.compact(size, function, *operands)

    def scatter(
        self,
        into: Fields,
        size: int,
        function: Function,
        *operands: Any,
        add: Add | None = None,
    ) -> None:
        """`into[index] = value` for each `function(k, *operands) = (index, value)` but None.

        Indices must be distinct, and no `k` may read what another writes. With `add`, indices may
        repeat and their values are combined with what is there, but no `k` may read `into`.
        """
        if self._validates:
            target = self._taken(into)
            require_writable(target, "into")
            size = self._checked(size, _index_below, (function, _length(target), *operands))
        if add is None:
            fields = into if isinstance(into, tuple) else (into,)
            self._backend.scatter(fields, size, function, *operands)
        else:
            self._backend.combine(self._taken(into), add, size, function, *operands)

    def argmin(self, count: int, size: int, function: Function, *operands: Any) -> Array:
        """For each of `count` groups, the first k with its least value, or -1 if it has none.

        `function(k, *operands)` gives `(group, value)` or None. A value is real, and not NaN.
        """
        count, backend = _count(count), self._backend
        size = self._checked(size, _index_below, (function, count, *operands))
        dtype = trace(_value_of_pair, (INT64,), function, *operands).program.dtype
        if dtype.kind not in "biuf":
            raise TypeError(f"values must be real numbers, not {dtype}")
        # As an unsigned number, -1 comes after every k.
        unsigned = np.dtype(f"u{offset_type(size).itemsize}")
        unset = as_monoid(min)._at(dtype).start, unsigned.type(np.iinfo(unsigned).max)
        least, firsts = columns(backend.map(count, lambda _, both: both, unset))
        backend.combine(least, min, size, function, *operands)
        backend.combine(firsts, min, size, _index_if_least, least, function, *operands)
        return firsts.view(offset_type(size))

    def argsort(self, keys: Array) -> Array:
        """The indices that sort an array of integers. Equal keys keep their order."""
        if self._taken(keys).dtype.kind not in "iu":
            raise TypeError(f"keys must be integers, not {self._taken(keys).dtype}")
        return self._backend.argsort(keys)

    def sort_keys(self, values: Array) -> Array:
        """Signed integers that compare exactly as the real `values` do, which must not be NaN.

        They suit `argsort`, and the fastest `min` and `max` in `scatter`.
        """
        dtype = self._taken(values).dtype
        if dtype.kind not in "biuf":
            raise TypeError(f"values must be real numbers, not {dtype}")
        if dtype.kind == "f":
            values = values.view(f"i{dtype.itemsize}")
            return self._backend.map(values.size, _key_of_float_bits, values)
        if dtype.kind == "i":
            return self._copied(values.size, values)
        return self._backend.map(values.size, _key_of_unsigned, values)

    def join(self, count: int | Array, size: int, function: Function, *operands: Any) -> Array:
        """For each of `count` elements, the smallest that the pairs `function(k)` link it to.

        In place of `count`, an earlier result gives the sets to go on from.
        """
        resumes = getattr(count, "ndim", 0) > 0
        sets: Array = self._taken(count) if resumes else self.arange(count)
        if self._validates and resumes:
            if sets.dtype != INT32:
                raise TypeError(f"sets must be int32, not {sets.dtype}")
            if self._checks and self._backend.reduce(max, sets.size, _is_not_earlier, sets):
                raise IndexError("sets must give each element itself or an earlier one")
        size = self._checked(size, _pair_below, (function, sets.size, *operands))
        return self._backend.join(sets, size, function, *operands)

    def _checked(
        self, size: int, function: Function, operands: tuple[Any, ...], if_none: str | None = None
    ) -> int:
        """`if_none` is the advice for a function that must not return None, and does."""
        if not self._validates:
            return size
        size = _count(size)
        self._check_operands(operands)
        if self._checks:
            outside = goes_outside(function, operands)
            bad = self._backend.reduce(min, size, lambda k, at: np.where(at(k), k, 2**62), outside)
            if bad is not None and bad < size:
                raise IndexError(f"for k = {bad}, the function uses an index that is out of range")
        if if_none and trace(function, (INT64,), *operands).program.guarded:
            raise TypeError(f"the function must return a value for every k: {if_none}")
        return size

    def _check_operands(self, operands: tuple[Any, ...]) -> None:
        for operand in operands if self._validates else ():
            if isinstance(operand, tuple):
                self._check_operands(operand)
            elif isinstance(operand, list | Vector) or getattr(operand, "shape", None):
                self._taken(operand)

    def _taken(self, array: Fields, size: int | None = None) -> Values:
        """A user's array, or tuple of them, as values."""
        fields = array if isinstance(array, tuple) else (array,)
        for field in fields if self._validates else ():
            here = not transfer.is_cupy(field) or f"cuda:{field.device.id}" == self.device
            if not (isinstance(field, self._array_type) and here):
                raise TypeError(
                    f"expected an array on {self.device}, not this {type(field).__name__}: "
                    "make one with array(), or from a Vector with cells()"
                )
            if field.ndim != 1 or not getattr(getattr(field, "flags", None), "c_contiguous", True):
                raise ValueError("an array must be one-dimensional and contiguous")
            size = field.size if size is None else size
            if field.size != size:
                raise ValueError(f"expected an array of size {size}, not {field.size}")
        if not isinstance(array, tuple):
            return array
        return from_columns(record_type([field.dtype for field in fields]), fields)

    @cached_property
    def _array_type(self) -> type[Array]:
        return type(self._backend.empty(0, BOOL))

    def _copied(self, size: int, values: Values) -> Values:
        return self._backend.full(size, values) if self._copies else values

    @staticmethod
    def _given(values: Values) -> Fields:
        return columns(values) if values.dtype.names else values


def _count(size: int) -> int:
    if operator.index(size) < 0:
        raise ValueError(f"size must not be negative, not {size}")
    return int(size)


def _length(values: Values) -> int:
    return columns(values)[0].size


def require_writable(values: Values, name: str) -> None:
    """NumPy's `ufunc.at` would write regardless, and Numba would fail to type the kernel."""
    if any(isinstance(each, np.ndarray) and not each.flags.writeable for each in columns(values)):
        raise ValueError(f"{name} is read-only: make a copy with array()")


def _number_type(dtype: DTypeLike) -> np.dtype:
    if (dtype := canonical(np.dtype(dtype))).names:
        raise TypeError("records are a tuple of arrays: make one for each field")
    return dtype


def _sampled(k: Any, values: Any, size: Any, count: Any) -> Any:
    # Even spacing alone could fall in step with a mesh.
    return values[k * size // count + (hashed(k, 0) >> 1).astype(INT64) % (size // count)]


def _fields_at(k: Any, fields: Any, indices: Any) -> Any:
    return tuple(field[indices[k]] for field in fields)


def _if_true(k: Any, function: Function, *operands: Any) -> Any:
    return k if function(k, *operands) else None


def _value_of_pair(k: Any, function: Function, *operands: Any) -> Any:
    return None if (pair := function(k, *operands)) is None else pair[1]


def _index_if_least(k: Any, least: Any, function: Function, *operands: Any) -> Any:
    pair = function(k, *operands)
    return (pair[0], k) if pair is not None and pair[1] == least[pair[0]] else None


def _key_of_float_bits(k: Any, bits: Any) -> Any:
    """Both zeros get 0."""
    return np.where(bits[k] < 0, np.iinfo(bits[k].dtype).min - bits[k], bits[k])


def _key_of_unsigned(k: Any, values: Any) -> Any:
    return values[k].astype(INT64) ^ np.iinfo(INT64).min


def _is_not_earlier(k: Any, sets: Any) -> Any:
    return (sets[k] < 0) | (sets[k] > k)


def _index_below(k: Any, function: Function, size: Any, *operands: Any) -> None:
    if (made := function(k, *operands)) is not None:
        require_below(made[0], size)


def _pair_below(k: Any, function: Function, size: Any, *operands: Any) -> None:
    for end in function(k, *operands) or ():
        require_below(end, size)
