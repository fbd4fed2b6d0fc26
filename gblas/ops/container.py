"""The methods that `Matrix` and `Vector` have in common."""

from __future__ import annotations

import os
from typing import Any

from gblas.backends.base import Function
from gblas.engine.mask import Mask
from gblas.ops.array_protocols import ArrayExchange, cells_of
from gblas.ops.elementwise import apply, select
from gblas.ops.scipy_api.methods import SciPyMethods
from gblas.storage.entries import View


class Container(SciPyMethods, ArrayExchange):
    __slots__ = ()
    _is_indexed_in_operators = True

    def _cells(self: Any) -> tuple[View, bool]:
        return cells_of(self._read())

    def __bool__(self) -> bool:
        """As in SciPy. Were it always true, `while frontier:` would never end."""
        shape = self.shape  # type: ignore[attr-defined]
        if set(shape) != {1}:
            raise ValueError(f"shape {shape} is neither true nor false: test .nnz for entries")
        return bool(self[(0,) * len(shape)])  # type: ignore[index]

    def __str__(self: Any) -> str:
        from gblas.ops.display import first_entries, listing

        if self.ndim == 2 and self._view.distributed:
            return repr(self)
        *indices, values = (each.tolist() for each in first_entries(self))
        places = indices[0] if self.ndim == 1 else zip(*indices, strict=True)
        return f"{self!r}\n{listing(dict(zip(places, values, strict=True)), self.nnz)}"

    def _repr_html_(self: Any) -> str | None:
        from gblas.ops.display import html

        return None if self.ndim == 2 and self._view.distributed else html(self)

    @property
    def structure(self) -> Mask:
        """A mask that is true wherever there is an entry. It follows later writes.

        ``~mask`` is the complement. ``a & b`` and ``a | b`` are worked out at once.
        """
        return Mask(self, _structural=True)

    @property
    def values(self) -> Mask:
        """A mask that is true wherever there is an entry other than zero."""
        return Mask(self, _structural=False)

    def apply(
        self: Any,
        function: Function,
        *,
        mask: Mask | None = None,
        out: Any = None,
        accum: Function | None = None,
        replace: bool = False,
    ) -> Any:
        """The same entries with new values.

        Parameters
        ----------
        function
            `function(value)`; or with int64 indices, `function(value, row, column)` for a matrix
            and `function(value, index)` for a vector. It decides the result's type. It may read
            a `Vector` as `d[i]` or a `Matrix` as `B[i, j]`, where a gap or an index out of range
            leaves the result without an entry, or with a default, as `d.get(i, 0)`. A negative
            index counts from the end.
        mask, out, accum, replace
            As in `gblas.matmul`.

        Notes
        -----
        Parameters of `function` that have defaults keep them. Reading another vector or matrix of
        the same type compiles nothing. An entry of a sparse matrix is found by a search of its row.
        Zeros that `function` computes stay entries, and ``select(lambda w: w != 0)`` drops them.

        Examples
        --------
        >>> import gblas as gb
        >>> gb.Matrix([[0, 4], [2, 0]]).apply(lambda w: 1 / w).toarray().tolist()
        [[0.0, 0.25], [0.5, 0.0]]
        >>> gb.Vector([5, 5, 5]).apply(lambda x, i: x * i).to_numpy().tolist()
        [0, 5, 10]
        """
        return apply(self, function, mask, out, accum, replace)

    def select(
        self: Any,
        keep: Function,
        *,
        mask: Mask | None = None,
        out: Any = None,
        accum: Function | None = None,
        replace: bool = False,
    ) -> Any:
        """The entries for which `keep` is true.

        Parameters
        ----------
        keep
            A function of the value, or of the value and its indices, as in `apply`.
        mask, out, accum, replace
            As in `gblas.matmul`.

        Examples
        --------
        >>> import gblas as gb
        >>> gb.Matrix([[1, 4], [2, 3]]).select(lambda w, i, j: i != j and w > 2).toarray().tolist()
        [[0, 4], [0, 0]]
        """
        return select(self, keep, mask, out, accum, replace)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Keep the entries exactly, in a checksummed file that `gblas.load` reads.

        Examples
        --------
        >>> import gblas as gb, tempfile
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     gb.Matrix([[0, 4], [2, 0]]).save(f"{folder}/A.gblas")
        ...     gb.load(f"{folder}/A.gblas").toarray().tolist()
        [[0, 4], [2, 0]]
        """
        from gblas.io.formats.saving import save

        save(self, path)  # type: ignore[arg-type]
