"""The `Vector` container."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gblas.backends.base import Function
from gblas.backends.devices import backend_for
from gblas.backends.layouts import Bitmap, Sparse, Storage
from gblas.engine.mask import Mask
from gblas.ops.assignment import assign
from gblas.ops.base import KINDS, VectorBase
from gblas.ops.container import Container
from gblas.ops.elementwise import masked
from gblas.ops.extraction import extract
from gblas.ops.reduction import total
from gblas.ops.scipy_api.indexing import indexed_vector
from gblas.ops.top import top
from gblas.ops.vector_indices import check_range, is_index_vector
from gblas.semirings._combiner import Operator
from gblas.semirings._monoid import Monoid
from gblas.semirings._tracer.dtypes import INT32, canonical, is_iso
from gblas.semirings._tracer.lookups import looked_up, read_now
from gblas.semirings._tracer.symbols import Symbol
from gblas.storage import build, transfer, vectors
from gblas.storage.conversion import check_lengths, masked_cells


class Vector(Container, VectorBase):
    """A sparse vector on one device. A stored zero is an entry.

    Parameters
    ----------
    data
        A NumPy or CuPy array or a list, of which every element becomes an entry; a masked array,
        whose masked elements are absent; a one-dimensional SciPy sparse array; or a `Vector`.
    dtype
        The value type, if not that of `data`.
    device
        ``"cpu"``, ``"cuda"`` or ``"cuda:N"``. By default, the GPU that `data` is on, else the
        default device.
    copy
        If false, share `data`'s memory where possible; do not write to it afterwards.

    Examples
    --------
    >>> import gblas as gb
    >>> x = gb.Vector.from_coo([0, 3], [0.0, 2.5], size=4)
    >>> x.nnz, x.to_numpy(fill=-1).tolist()
    (2, [0.0, -1.0, -1.0, 2.5])
    """

    __slots__ = ()
    __iter__ = None  # indexing would make iteration read one element at a time, gaps as zeros

    def __init__(
        self, data: Any, *, dtype: Any = None, device: str | None = None, copy: bool = True
    ) -> None:
        if transfer.is_sparse(data) and data.ndim == 1:
            coo = data.tocoo()
            data = Vector.from_coo(
                coo.coords[0], coo.data, size=coo.shape[0], dup=operator.add, device=device
            )
        if isinstance(data, Vector):
            moved = data.to(device or data.device)
            kind = moved.dtype if dtype is None else canonical(np.dtype(dtype))
            self._backend = moved._backend
            self._replace(vectors.as_type(moved._backend, moved._storage, kind))
            return
        array = data if transfer.is_sparse(data) else transfer.as_array(data, dtype)
        if array.ndim != 1:
            raise ValueError(f"a vector has one dimension, not the shape {array.shape}")
        size = transfer.checked_dimension(array.size)
        backend = self._backend = transfer.home_of(device, array)
        present = backend.take_in(~masked_cells(data)) if np.ma.isMaskedArray(data) else np.True_
        self._replace(Bitmap(size, transfer.values_in(backend, array, copy=copy), present))

    @classmethod
    def from_coo(
        cls,
        indices: Any,
        values: Any = True,
        size: int | None = None,
        *,
        dup: Function | None = None,
        dtype: Any = None,
        device: str | None = None,
    ) -> Vector:
        """A vector with `values` at `indices`.

        One scalar stands for every value. `size` defaults to the greatest index plus one.
        A repeated index needs `dup`, an associative function that combines two of its values.
        """
        array = transfer.entry_values(values, dtype)
        backend = transfer.home_of(device, indices, array)
        indices = transfer.indices_in(backend, indices, "indices")
        check_lengths(array, indices=indices)
        size = transfer.dimension_for(backend, indices, size)
        values = transfer.values_in(backend, array, copy=False)
        return cls._of(backend, build.vector_from_coordinates(backend, size, indices, values, dup))

    @classmethod
    def full(cls, size: int, value: Any, dtype: Any = None, *, device: str | None = None) -> Vector:
        """A vector with `value` at every index. The value is stored once.

        Examples
        --------
        >>> import gblas as gb
        >>> gb.Vector.full(3, 0.5).to_numpy().tolist()
        [0.5, 0.5, 0.5]
        """
        array, backend = transfer.entry_values(value, dtype), transfer.home_of(device, value)
        if array.ndim:
            raise ValueError(f"full takes one value, not the shape {array.shape}: use gb.Vector()")
        values = transfer.values_in(backend, array)
        return cls._of(backend, Bitmap(transfer.checked_dimension(size), values))

    @classmethod
    def empty(cls, size: int, dtype: Any = float, *, device: str | None = None) -> Vector:
        """A vector without entries."""
        backend = backend_for(device)
        nothing = backend.empty(0, INT32), backend.empty_values(0, canonical(np.dtype(dtype)))
        return cls._of(backend, Sparse(transfer.checked_dimension(size), *nothing))

    @classmethod
    def arange(cls, size: int, dtype: Any = int, *, device: str | None = None) -> Vector:
        """A vector whose value at each index is that index."""
        backend, size = backend_for(device), transfer.checked_dimension(size)
        kind = counting_type(size, dtype)
        return cls._of(backend, Bitmap(size, backend.map(size, lambda k, of: k.astype(of), kind)))

    def copy(self, *, mask: Mask | None = None) -> Vector:
        """A copy, with only the entries that `mask` allows."""
        return self._of(self._backend, self._share()) if mask is None else masked(self, mask)

    T = property(copy, doc="A copy: as in NumPy, a vector is its own transpose.")

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Vector:
        return self.copy()

    def __getstate__(self) -> tuple[str, Storage]:
        return self.device, self.to("cpu")._storage

    def __setstate__(self, state: tuple[str, Storage]) -> None:
        device, storage = state
        moved = Vector._of(backend_for("cpu"), storage).to(device)
        self._backend = moved._backend
        self._replace(moved._storage)

    def to(self, device: str) -> Vector:
        """A copy on `device`."""
        source, target, storage = self._backend, backend_for(device), self._share()
        other = "indices" if isinstance(storage, Sparse) else "present"
        moved = {
            name: transfer.move(source, target, getattr(storage, name))
            for name in ("values", other)
        }
        return self._of(target, storage._replace(**moved))

    def to_coo(self) -> tuple[np.ndarray, np.ndarray]:
        """The indices, in order, and their values, as NumPy arrays."""
        x = vectors.as_ordered(self._backend, self._storage)
        values = transfer.values_out(self._backend, x.values, x.indices.size)
        return self._backend.to_host(x.indices), values

    def to_numpy(self, fill: Any = None, *, copy: bool = True) -> np.ndarray:
        """A dense array with `fill` where there is no entry.

        A vector with gaps needs `fill`, and the type widens to hold it.
        """
        values = self._dense(fill)
        shared = values is self._storage.values
        return transfer.values_out(self._backend, values, self.size, copy=copy and shared)

    def to_cupy(self, fill: Any = None, *, copy: bool = True) -> Any:
        """As `to_numpy`, but a CuPy array."""
        if self.dtype.names:
            raise TypeError("CuPy arrays cannot hold records: use to_numpy()")
        x = self.to("cuda") if self._backend.xp is np else self
        values = x._dense(fill)
        shared = values is self._storage.values
        return x._backend.full(self.size, values) if is_iso(values) or (copy and shared) else values

    def to_scipy(self) -> Any:
        """A one-dimensional `scipy.sparse.coo_array`."""
        import scipy.sparse

        if self.dtype.names:
            raise TypeError("SciPy's sparse arrays cannot hold records: use to_coo()")
        indices, values = self.to_coo()
        return scipy.sparse.coo_array((values, (indices,)), shape=self.shape)

    def _dense(self, fill: Any) -> Any:
        if fill is None:
            transfer.require_no_gaps(self.size - self.nnz)
            return vectors.as_bitmap(self._backend, self._share()).values
        filler = transfer.values_in(self._backend, transfer.fill_value(fill, self.dtype))
        storage = self._share()
        if isinstance(storage, Bitmap) and is_iso(storage.present) and filler.dtype == self.dtype:
            return storage.values
        return vectors.writable(self._backend, storage, filler).values

    def __getitem__(self, key: Any) -> Any:
        """As in SciPy: an absent element reads as zero, and a slice or a list gives a `Vector`.

        In the function of `apply` or `select`, an absent element gives no entry.
        """
        if isinstance(key, Symbol):
            return looked_up(self, (key,))
        read_now(self)
        return indexed_vector(self, key)

    def get(self, index: Any, default: Any = None) -> Any:
        """The entry at `index`, or `default` if there is none. It also works in an operator."""
        if isinstance(index, Symbol):
            return looked_up(self, (index,), default)
        read_now(self)
        return super().get(index, default)

    def reduce(self, op: Monoid | Operator) -> Any:
        """All entries combined, as a NumPy scalar.

        Parameters
        ----------
        op
            A `Monoid`, or an associative and commutative function of two values. Without entries
            the result is its identity, or None if it has none. Its type is as for `Matrix.reduce`.

        Examples
        --------
        >>> import gblas as gb
        >>> int(gb.Vector.from_coo([0, 3], [-4, -2], size=9).reduce(max))
        -2
        """
        return total(self, op)

    def top(self, k: int) -> Vector:
        """The `k` greatest entries, in their places. Ties go to the first, and NaN comes last.

        Examples
        --------
        >>> import gblas as gb
        >>> gb.Vector([3, 9, 3, 1]).top(2).to_numpy(fill=0).tolist()
        [3, 9, 0, 0]
        """
        return self._of_view(top(self._read(), k))

    def extract(
        self,
        indices: Any = None,
        *,
        mask: Mask | None = None,
        out: Vector | None = None,
        accum: Function | None = None,
        replace: bool = False,
    ) -> Vector:
        """The vector whose element `k` is this one's at `indices[k]`, or absent if that is.

        Parameters
        ----------
        indices
            A slice, integers in any order and with repeats, a flag for each element, or None for
            all. Negative integers count from the end. A `Vector` of integers stays on the device,
            and a gap in it gives a gap.
        mask, out, accum, replace
            As in `gblas.matmul`.

        Examples
        --------
        >>> import gblas as gb
        >>> gb.Vector.from_coo([0, 3], [4, 2]).extract([3, 1, 0, 3]).to_numpy(fill=-1).tolist()
        [2, -1, 4, 2]
        """
        if is_index_vector(indices):
            check_range(indices, self)
            return indices.apply(
                lambda i: self[i], mask=mask, out=out, accum=accum, replace=replace
            )
        return extract(self, (indices,), mask, out, accum, replace)

    def assign(
        self,
        value: Any,
        indices: Any = None,
        *,
        mask: Mask | None = None,
        out: Vector | None = None,
        accum: Function | None = None,
        replace: bool = False,
    ) -> Vector:
        """Write `value` at `indices`, in place, and return the vector that was written.

        Parameters
        ----------
        value
            One value for all of `indices`, or a `Vector` of their length. Where that has no entry,
            this vector loses its own, unless `accum` is given.
        indices
            As in `extract`, or one integer. One value is written once at a repeated index, as in
            ``x[indices] += 1``, and with a `Vector` as the value, none may repeat. But if they are
            a `Vector`, every repeat counts, as in `np.add.at`: the values for one index take this
            vector's type and are combined by `accum`, whose total must not depend on the order.
        mask, accum, replace
            As in `gblas.matmul`. The mask has the size of this whole vector.
        out
            Where the changed vector goes, if this one is to stay as it is.

        Notes
        -----
        If this vector is more than 1/64 full, a sparse update costs only its own entries, unless
        it may also delete some. The first write after a `copy` or an export copies the vector.

        Examples
        --------
        >>> import gblas as gb
        >>> levels, frontier = gb.Vector.from_coo([0], [0], size=4), gb.Vector.from_coo([1, 3])
        >>> levels.assign(1, mask=frontier.structure).to_numpy(fill=-1).tolist()
        [0, 1, -1, 1]
        """
        return assign(self, value, (indices,), mask, out, accum, replace)

    def __repr__(self) -> str:
        return f"<Vector of size {self.size}, {self.dtype}, {self.nnz} entries, on {self.device}>"


def counting_type(size: int, dtype: Any) -> np.dtype:
    """`dtype`, if it holds every index."""
    kind = canonical(np.dtype(dtype))
    if kind.kind not in "iuf" or (kind.kind != "f" and size - 1 > np.iinfo(kind).max):
        raise ValueError(f"{kind} cannot hold the indices of a vector of size {size}")
    return kind


KINDS[1] = Vector
