"""The `Matrix` container."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from gblas.backends.base import Function
from gblas.backends.devices import backend_for
from gblas.engine.mask import Mask
from gblas.ops.assignment import assign
from gblas.ops.base import KINDS
from gblas.ops.container import Container
from gblas.ops.elementwise import masked
from gblas.ops.extraction import extract
from gblas.ops.operands import checked_axis
from gblas.ops.reduction import along_axis, total
from gblas.ops.scipy_api.formats import CompressedFormat
from gblas.ops.scipy_api.indexing import indexed
from gblas.ops.scipy_api.methods import SciPyMatrixMethods
from gblas.ops.top import top
from gblas.ops.vector import Vector
from gblas.semirings._combiner import Operator
from gblas.semirings._monoid import Monoid
from gblas.semirings._tracer.lookups import is_traced, looked_up, read_now
from gblas.storage import build, conversion, transfer, views
from gblas.storage.entries import View


class Matrix(Container, SciPyMatrixMethods, CompressedFormat):
    """A sparse matrix on one device. A stored zero is an entry.

    Parameters
    ----------
    data
        A SciPy or CuPy sparse matrix in any format, whose duplicates are summed; a dense array,
        whose zeros are absent; a masked array, whose masked cells are absent; or a `Matrix`.
        As for `scipy.sparse.csr_array`, it may also be a shape, ``(values, (rows, cols))``, or
        with `shape`, ``(values, indices, indptr)``.
    shape
        The shape, where `data` does not give it.
    dtype
        The value type, if not that of `data`.
    device
        ``"cpu"``, ``"cuda"`` or ``"cuda:N"``. By default, the GPU that `data` is on, else the
        default device.
    copy
        If false, share `data`'s memory where possible; do not write to it afterwards. That needs
        CSR or CSC with sorted, distinct 32-bit indices, on the same device and of the same type.

    Notes
    -----
    `data` is never changed. It may be read-only or unsorted, and have indices of any width. Its
    stored zeros become entries, except those that pad a BSR block or a diagonal.

    A notebook lists the values of up to 12 rows and columns. For more it draws 64 bins a side,
    from an even sample of at most 262,144 entries, so a stray entry may not show.

    Examples
    --------
    >>> import gblas as gb
    >>> A = gb.Matrix([[0, 2.5], [1, 0]])
    >>> A.nnz, float(A.T[1, 0])
    (2, 2.5)
    """

    __slots__ = ()

    def __init__(
        self,
        data: Any,
        *,
        shape: tuple[int, int] | None = None,
        dtype: Any = None,
        device: str | None = None,
        copy: bool = True,
    ) -> None:
        if conversion.is_scipy_recipe(data, shape):
            import scipy.sparse

            data = scipy.sparse.csr_array(data, shape=shape, dtype=dtype)
        if isinstance(data, Matrix):
            view = conversion.moved(data._view, backend_for(device) if device else data._backend)
            self._stored = conversion.converted(view, dtype)
        elif transfer.is_sparse(data):
            self._stored = conversion.from_sparse(data, dtype, device, copy)
        else:
            self._stored = conversion.from_dense(data, conversion.ZERO, dtype, device)
        if shape is not None and tuple(shape) != self.shape:
            raise ValueError(f"the data has shape {self.shape}, not {shape}")

    @classmethod
    def from_coo(
        cls,
        rows: Any,
        cols: Any,
        values: Any = True,
        shape: tuple[int, int] | None = None,
        *,
        dup: Function | None = None,
        dtype: Any = None,
        device: str | None = None,
    ) -> Matrix:
        """A matrix with `values` at (`rows`, `cols`), given in any order.

        One scalar stands for every value, and takes no memory. `shape` defaults to the greatest
        indices plus one. A repeated pair needs `dup`, an associative function that combines two
        of its values, the earlier one first. An index out of range raises `IndexError`.

        Examples
        --------
        >>> import gblas as gb
        >>> gb.Matrix.from_coo([0, 0], [1, 1], [5, 3], shape=(2, 2), dup=min).toarray().tolist()
        [[0, 3], [0, 0]]
        """
        array = transfer.entry_values(values, dtype)
        backend = transfer.home_of(device, rows, cols, array)
        rows = transfer.indices_in(backend, rows, "rows")
        cols = transfer.indices_in(backend, cols, "cols")
        conversion.check_lengths(array, rows=rows, cols=cols)
        if shape is None:
            shape = tuple(transfer.dimension_for(backend, each, None) for each in (rows, cols))  # type: ignore[assignment]
        values = transfer.values_in(backend, array, copy=False)
        size = conversion.checked_shape(shape)
        return cls._of(View(build.from_coordinates(backend, size, rows, cols, values, dup)))

    @classmethod
    def from_dense(
        cls, array: Any, missing: Any = None, *, dtype: Any = None, device: str | None = None
    ) -> Matrix:
        """Every cell becomes an entry, zeros too, unless it is masked or equals `missing`.

        The matrix is stored dense, with a flag for each cell if it has gaps, and its products use
        dense kernels. ``Matrix(A.to_scipy())`` is a sparse copy.

        Notes
        -----
        Storage never changes which entries a result has. A new result is sparse under a sparse
        mask that is not complemented. Otherwise it is dense for:

        - `apply`, `select`, `extract`, `tril` and `triu`, if the operand is;
        - `matmul` of two matrices, `union`, and a write into `out` with `accum` or a mask, if
          either side is;
        - `intersect`, `kron` and `concat`, if all operands are;
        - `assign`, if the target is, or if a dense or single value covers all of it.

        Examples
        --------
        >>> import gblas as gb, numpy as np
        >>> gb.Matrix.from_dense([[0, np.inf], [3, 0]], missing=np.inf).nnz
        3
        """
        return cls._of(conversion.from_dense(array, missing, dtype, device))

    @classmethod
    def empty(
        cls, shape: tuple[int, int], dtype: Any = float, *, device: str | None = None
    ) -> Matrix:
        """A sparse matrix without entries."""
        return cls.from_coo([], [], np.empty(0, dtype), shape, device=device)

    def copy(self, *, mask: Mask | None = None) -> Matrix:
        """A copy, with only the entries that `mask` allows."""
        return self._in_format(self._of(self._view) if mask is None else masked(self, mask))

    __copy__ = copy

    def __deepcopy__(self, memo: Any) -> Matrix:
        return self.copy()

    def __getstate__(self) -> tuple[Any, ...]:
        return *conversion.pickled(self._view), self.format

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._stored = conversion.unpickled(*state[:5])
        self._arrays, self._by_column = None, state[-1] == "csc"

    def to(self, device: str) -> Matrix:
        """A copy on `device`."""
        return self._of(conversion.moved(self._view, backend_for(device)))

    def to_coo(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Rows, columns and values as NumPy arrays, in row-major order."""
        return conversion.to_coordinates(self._view)

    def to_scipy(self, format: str = "csr", *, copy: bool = True) -> Any:
        """A SciPy sparse array, which cannot hold records.

        With ``copy=False`` it may share memory: do not write to it.
        """
        return conversion.to_scipy(self._view, format, copy)

    def to_cupy(self, format: str = "csr", *, fill: Any = None, copy: bool = True) -> Any:
        """As `to_scipy`, but a CuPy sparse matrix, which cannot hold integers.

        With ``format="dense"`` it is as `to_numpy`, but a CuPy array.
        """
        if format == "dense":
            return self._as_array(lambda cells: cells.to_cupy(fill, copy=copy))
        if fill is not None:
            raise ValueError('fill needs format="dense": a sparse matrix keeps its gaps')
        return conversion.to_cupy(self._view, format, copy)

    def to_numpy(self, fill: Any = None) -> np.ndarray:
        """A dense array with `fill` where there is no entry.

        A matrix with gaps needs `fill`, and the type widens to hold it.
        """
        if views.is_dense(self._view):
            return self._as_array(lambda cells: cells.to_numpy(fill))
        return conversion.sparse_to_numpy(self._view, fill)

    def _as_array(self, export: Callable[[Vector], Any]) -> Any:
        """All cells, exported in the order in which they lie."""
        view = self._view
        if not views.is_dense(view):
            view = views.tabulated(view.backend, view.shape, views.lookup(view))
        array = export(Vector._of_view(view)).reshape(view.stored.shape)
        return array.T if view.transposed else array

    def __getitem__(self, key: Any) -> Any:
        """As in SciPy: an absent element reads as zero, and two lists of indices pair up.

        In the function of `apply` or `select`, an absent element gives no entry.
        """
        if is_traced(indices := key if isinstance(key, tuple) else (key,)):
            return looked_up(self, indices)
        read_now(self)
        return self._in_format(indexed(self, key))

    def get(self, row: Any, col: Any, default: Any = None) -> Any:
        """The entry at (`row`, `col`), or `default` if there is none. It also works in an operator.

        Examples
        --------
        >>> import gblas as gb
        >>> A = gb.Matrix([[0, 4, 7], [1, 0, 0], [0, 0, 0]])
        >>> A.apply(lambda w, i, j: w - A.get(j, i, 0)).toarray().tolist()
        [[0, 3, 7], [-3, 0, 0], [0, 0, 0]]
        """
        if is_traced((row, col)):
            return looked_up(self, (row, col), default)
        read_now(self)
        return super().get(row, col, default)

    def reduce(
        self,
        op: Monoid | Operator,
        axis: int | None = None,
        *,
        mask: Mask | None = None,
        out: Vector | None = None,
        accum: Function | None = None,
        replace: bool = False,
    ) -> Any:
        """All entries combined into a NumPy scalar, or those along an axis into a `Vector`.

        Parameters
        ----------
        op
            A `Monoid`, or an associative and commutative function of two values. For a matrix
            without entries, the scalar is its identity, or None if it has none.
        axis
            1 for an entry for each row that has any, 0 for the same of columns.
        mask, out, accum, replace
            As in `gblas.matmul`. They need `axis`.

        Notes
        -----
        A sum of booleans or integers is a 64-bit integer, and so is a product of integers. A
        float32 or complex64 sum is taken in 64 bits and rounded once. Any other total has the type
        that `op` gives for two values. `min` and `max` skip NaN. An `op` whose total depends on
        the order, such as ``(a + b) / 2``, raises `ValueError`.

        Examples
        --------
        >>> import gblas as gb
        >>> A = gb.Matrix([[0, 4, 7], [0, 0, 0], [2, 5, 0]])
        >>> int(A.reduce(min)), A.reduce(min, axis=1).to_numpy(fill=-1).tolist()
        (2, [4, -1, 2])
        """
        if axis is not None:
            return along_axis(self._view, op, axis, mask, out, accum, replace)
        if replace or any(option is not None for option in (mask, out, accum)):
            raise ValueError("mask, out, accum and replace need axis=: a total is only a scalar")
        return total(self, op)

    def top(self, k: int, axis: int) -> Matrix:
        """The `k` greatest entries of each row, for `axis=1`, or of each column, for `axis=0`.

        The entries stay in their places, in a sparse matrix. Ties go to the first, and NaN comes
        last.

        Examples
        --------
        >>> import gblas as gb
        >>> gb.Matrix([[3, 9, 3], [0, 1, 0]]).top(2, axis=1).toarray().tolist()
        [[3, 9, 0], [0, 1, 0]]
        """
        if checked_axis(axis, 2) == 1:
            return self._of(top(self._view, k))
        return self._of(top(self._view.T, k).T)

    def extract(
        self,
        rows: Any = None,
        cols: Any = None,
        *,
        mask: Mask | None = None,
        out: Matrix | Vector | None = None,
        accum: Function | None = None,
        replace: bool = False,
    ) -> Any:
        """The matrix whose cell (i, j) is this one's (`rows[i]`, `cols[j]`).

        Parameters
        ----------
        rows, cols
            A slice, integers in any order and with repeats, a flag for each position, or None for
            all. One integer gives a `Vector`. Negative integers count from the end. The integers
            may be a `Vector` without gaps. One that is out of range raises `IndexError`.
        mask, out, accum, replace
            As in `gblas.matmul`.

        Examples
        --------
        >>> import gblas as gb
        >>> A = gb.Matrix([[0, 4, 7], [1, 0, 0], [2, 5, 0]])
        >>> A.extract([2, 0], [2, 0]).toarray().tolist()
        [[0, 2], [7, 0]]
        """
        return extract(self, (rows, cols), mask, out, accum, replace)

    def assign(
        self,
        value: Any,
        rows: Any = None,
        cols: Any = None,
        *,
        mask: Mask | None = None,
        out: Matrix | None = None,
        accum: Function | None = None,
        replace: bool = False,
    ) -> Matrix:
        """Write `value` into `rows` × `cols`, in place, and return the matrix that was written.

        Parameters
        ----------
        value
            One value for every cell, which for records is a tuple; or what `extract(rows, cols)`
            could give: a `Matrix` or a `Vector`. Where that has no entry, this matrix loses its
            own, unless `accum` is given.
        rows, cols
            As in `extract`. A repeated index counts once for one value, and otherwise raises
            `ValueError`.
        mask, accum, replace
            As in `gblas.matmul`. The mask and `replace` apply to this whole matrix, and `accum`
            needs no `out`.
        out
            Where the changed matrix goes, if this one is to stay as it is.

        Examples
        --------
        >>> import gblas as gb
        >>> A = gb.Matrix([[1, 1, 1], [1, 1, 1]])
        >>> A.assign(gb.Matrix([[0, 9]]), [1], [2, 0]).toarray().tolist()
        [[1, 1, 1], [9, 1, 0]]
        """
        return assign(self, value, (rows, cols), mask, out, accum, replace)

    def __repr__(self) -> str:
        return f"<Matrix of shape {self.shape}, {self.dtype}, {self.nnz} entries, on {self.device}>"


KINDS[2] = Matrix
