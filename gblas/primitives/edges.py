"""The primitives that walk a matrix's entries."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from gblas.backends.base import Backend, Function
from gblas.backends.layouts import Array, Pattern, offset_type
from gblas.backends.rows import longest_row
from gblas.engine import routine
from gblas.engine.edge_step import Edge, EdgeStep
from gblas.engine.mask import Mask
from gblas.engine.matrix_product import masked_terms, masked_total
from gblas.engine.push_pull import edge_reduce
from gblas.engine.top_keys import Top
from gblas.ops.matmul import check_semiring, check_shapes
from gblas.ops.matrix import Matrix
from gblas.ops.output import VectorOutput, check_device, check_vector
from gblas.ops.structure import Rows, row_lengths
from gblas.ops.vector import Vector
from gblas.paths.iteration import Divergence, Settings, iterate
from gblas.primitives.arrays import Add, ArrayPrimitives, Fields, require_writable
from gblas.primitives.bounds import goes_outside
from gblas.primitives.contraction import contract
from gblas.primitives.dag import Dag, peel
from gblas.primitives.joining import join_edges
from gblas.primitives.subgraphs import induced
from gblas.primitives.top_keys import checked_top_keys
from gblas.semirings import Semiring, plus_times
from gblas.semirings._monoid import as_monoid
from gblas.semirings._snapshots import snapshot
from gblas.semirings._tracer.dtypes import BOOL, INT32, INT64
from gblas.semirings._tracer.tracing import Closure
from gblas.storage import build, merge, transfer
from gblas.storage.entries import Entries, View, mirror, row_finder


class Primitives(ArrayPrimitives):
    """The primitives on one device.

    Parameters
    ----------
    device
        By default, the default device.
    check
        Test a function's indices in a pass of their own first, and raise `IndexError`. The loops
        (`fixpoint`, `dag`, `run`) are never tested. Untested, a bad index corrupts memory.
    copy
        With False, `vector`, `cells` and `csr` share arrays with vectors and matrices. Nothing may
        write to a shared array. Where all its elements are the same, it may be one NumPy scalar,
        which a function indexes like an array.

    Notes
    -----
    An array is one-dimensional and contiguous, and records are a tuple with an array for each
    field. Operands are arrays, numbers, a `Closure`, or tuples and named tuples of those. A new
    array or number compiles nothing. Inside a function, `k` is an int64, ``x[i]`` gathers and never
    counts from the end, and ``x.search(value, start, stop)`` gives the first index in a sorted
    range whose element is not below `value`. What a function does not use is never loaded.

    With ``lanes=L``, a vector holds L independent values for each vertex, at ``vertex * L + lane``,
    such as one for each source of a batch.

    Examples
    --------
    >>> from gblas.primitives import Primitives
    >>> p = Primitives()
    >>> x = p.array([3, 1, 2])
    >>> p.to_numpy(p.map(3, lambda k, x, order: x[order[k]], x, p.argsort(x))).tolist()
    [1, 2, 3]
    """

    def csr(self, A: Matrix) -> Rows:
        """The offsets, columns and values. An edge's `position` indexes the last two."""
        entries, backend = self._view(A).entries, self._backend
        offsets, columns = entries.pattern.offsets, entries.pattern.columns
        if self._copies:
            offsets, columns = backend.take_in(offsets), backend.take_in(columns)
        return Rows(offsets, columns, self._given(self._copied(entries.nnz, entries.values)))

    def from_csr(
        self, shape: tuple[int, int], offsets: Array, columns: Array, values: Fields
    ) -> Matrix:
        """The reverse of `csr`. Columns are int32, and must rise in each row.

        Unchecked, they may come in any order if the matrix is only for `top_keys`.
        """
        height, width = map(transfer.checked_dimension, shape)
        nnz = self._taken(columns).size
        if self._taken(offsets, height + 1).dtype not in (INT32, INT64) or columns.dtype != INT32:
            raise TypeError("offsets must be int32 or int64, and columns int32")
        if self._checks and not _is_csr(self._backend, Rows(offsets, columns), width):
            raise ValueError("offsets must run from 0 to nnz, and columns rise within the shape")
        offsets = transfer.cast(self._backend, offsets, height + 1, offset_type(nnz))
        arrays = self._copied(height + 1, offsets), self._copied(nnz, columns)
        pattern = Pattern(self._backend, (height, width), *arrays)
        return Matrix._of(View(Entries(pattern, self._copied(nnz, self._taken(values, nnz)))))

    def with_values(self, A: Matrix, values: Fields, present: Array | None = None) -> Matrix:
        """`A` with a new value for each position, or only where `present` is true."""
        pattern = self._view(A).entries.pattern
        values = self._copied(pattern.nnz, self._taken(values, pattern.nnz))
        if present is None:
            return Matrix._of(View(Entries(pattern, values)))
        return Matrix._of(View(merge.flagged(pattern, values, self._taken(present, pattern.nnz))))

    def edge_at(self, A: Matrix) -> Closure:
        """An operand that gives the `Edge` at a position, for the array primitives."""
        entries = self._view(A).entries
        pattern = entries.pattern
        return Closure(_edge_at, (entries.values, row_finder(pattern), pattern.columns))

    def row_lengths(self, A: Matrix) -> Array:
        """The number of entries in each row, as int32."""
        return row_lengths(Matrix._of(self._view(A)))

    def longest_row(self, A: Matrix) -> int:
        """The most entries that a row has. It is found once for each pattern."""
        return longest_row(self._view(A).entries.pattern)

    def join_edges(self, sets: Array, A: Matrix, largest: int = -1) -> Array:
        """`join` from `sets` along every edge. Naming the `largest` set lets it skip that one's."""
        self._view(A, square=True)
        if self._validates:
            sets = self.join(self._taken(sets, A.shape[0]), 0, lambda k: (k, k))
        return join_edges(A, sets, largest)

    def masked_sum(self, A: Matrix, B: Matrix, semiring: Semiring, mask: Matrix) -> Any:
        """All of `A @ B` at the entries of `mask` combined, or None. No product is stored."""
        left, right, places = self._masked_operands(A, B, semiring, mask)
        return masked_total(left, right, semiring, places)

    def masked_terms(
        self, A: Matrix, B: Matrix, semiring: Semiring, mask: Matrix
    ) -> tuple[Matrix, Matrix]:
        """The terms `A[i, k] ⊗ B[k, j]` where `mask` has (i, j), combined in two ways at once.

        Gives their totals at each (i, j), which is the masked product, and at each (i, k). So a
        triangle that is found once can count for all its corners.
        """
        left, right, places = self._masked_operands(A, B, semiring, mask)
        at_mask, at_left = masked_terms(left, right, semiring, places)
        return Matrix._of(at_mask), Matrix._of(at_left)

    def _masked_operands(
        self, A: Matrix, B: Matrix, semiring: Semiring, mask: Matrix
    ) -> list[View]:
        check_semiring(semiring)
        views = [self._view(each) for each in (A, B, mask)]
        check_shapes(A.shape, B.shape)
        if mask.shape != (A.shape[0], B.shape[1]):
            raise ValueError(f"the mask's shape, {mask.shape}, is not the product's")
        return views

    def matrix(
        self,
        shape: tuple[int, int],
        rows: Array,
        cols: Array,
        values: Fields,
        *,
        dup: Function | None = None,
    ) -> Matrix:
        """As `Matrix.from_coo`, from arrays on this device."""
        height, width = map(transfer.checked_dimension, shape)
        for indices in (rows, cols):
            if self._taken(indices, self._taken(rows).size).dtype.kind not in "iu":
                raise TypeError(f"indices must be integers, not {indices.dtype}")
        values = self._taken(values, rows.size)
        entries = build.from_coordinates(self._backend, (height, width), rows, cols, values, dup)
        return Matrix._of(View(entries))

    def mirror(self, A: Matrix) -> Array:
        """For each entry of a square matrix, the position of the opposite one, or -1."""
        pattern = self._view(A, square=True).entries.pattern
        return self._backend.map(pattern.nnz, _mirrored_or_none, mirror(pattern, pattern))

    def contract(
        self, A: Matrix, groups: Array, count: int, add: Add, *, loops: bool = True
    ) -> Matrix:
        """The matrix whose entry (g, h) combines all entries from group g to group h.

        `groups` gives each vertex a number below `count`, or a negative one to leave it out.
        Without `loops`, the entries within a group are dropped.
        """
        view, count = self._view(A, square=True), transfer.checked_dimension(count)
        if self._taken(groups, A.shape[0]).dtype.kind not in "iu":
            raise TypeError(f"groups must be integers, not {groups.dtype}")
        if self._validates:
            greatest = self._backend.reduce(max, groups.size, lambda k, groups: groups[k], groups)
            if greatest is not None and greatest >= count:
                raise IndexError(f"group {greatest} is out of range for {count} groups")
        return contract(Matrix._of(view), groups, count, add, loops=loops)

    def subgraph(self, A: Matrix, vertices: Array) -> Matrix:
        """As `A.extract(vertices, vertices)` for an array that rises, which needs no sort."""
        entries = self._view(A, square=True).entries
        if self._taken(vertices).dtype.kind not in "iu":
            raise TypeError(f"vertices must be integers, not {vertices.dtype}")
        if self._checks and self._backend.reduce(max, vertices.size, _strays, vertices, A.shape[0]):
            raise IndexError(f"vertices must rise, from 0 or more to below {A.shape[0]}")
        return Matrix._of(View(induced(entries, vertices)))

    def edge_map(self, A: Matrix, function: Function, *operands: Any) -> Matrix:
        """The matrix of `function(edge, *operands)`, without the entries where that is None."""
        pattern, at = self._view(A).entries.pattern, (function, self.edge_at(A))
        self._checked(pattern.nnz, _at_edge, (*at, *operands))
        made = self._backend.map_some(pattern.nnz, _at_edge, *at, *operands)
        return Matrix._of(View(merge.flagged(pattern, made.values, made.present)))

    def edge_reduce(
        self,
        x: Vector,
        A: Matrix,
        add: Add,
        function: Function,
        *operands: Any,
        mask: Mask | None = None,
        lanes: int = 1,
    ) -> Vector:
        """For each target, `function(x[source], edge, *operands)` over its edges, by `add`.

        This is `matmul(x, A)` with a multiply that sees the whole edge, and may return None.
        """
        view, lanes = self._view(A), _checked_lanes(lanes)
        check_vector(self._backend, view.shape[0] * lanes, x, "x")
        self._check_operands(operands)
        step = _step(view, x, add, Closure(function, operands), lanes)
        size = view.shape[1] * lanes
        output = VectorOutput(self._backend, size, step.add.dtype, mask, None, None, False)
        if self._checks:
            test = _step(view, x, max, goes_outside(function, operands), lanes)
            outside = Vector._of(self._backend, edge_reduce(x._storage, test, mask))
            if outside.reduce(max):
                raise IndexError("for some edge, the function uses an index that is out of range")
        return output.write(edge_reduce(x._storage, step, mask))

    def top_keys(
        self,
        A: Matrix,
        term: Function,
        score: Function,
        *operands: Any,
        k: int = 1,
        rows: Array | None = None,
        key_count: int | None = None,
        times: Matrix | None = None,
    ) -> Top:
        """Sum each row's entries by a key, and give the `k` keys whose sums score best.

        Parameters
        ----------
        term
            `term(edge, *operands)` gives `(key, value)`, or None. Values are summed as int64,
            which is the same on every run and device, or as float64, in no set order.
        score
            `score(row, key, total, *operands)` gives a real number, or None to leave the key out.
            Ties go to the least key, and NaN comes last.
        rows
            The rows to do, in this order, if not all.
        key_count
            Keys are below this; by default, the number of columns. A tight bound makes long rows
            faster.
        times
            Take the rows of `A @ times` instead, by `term(first, second, *operands)` for each two
            edges that meet. That product is never formed.

        Returns
        -------
        keys, scores
            Arrays with `k` places for each row, the best first. An unused one has the key -1.

        Examples
        --------
        >>> import gblas as gb
        >>> from gblas.primitives import Primitives
        >>> p, A = Primitives(), gb.Matrix([[2, 3, 2], [0, 0, 0]])
        >>> top = p.top_keys(A, lambda e: (e.target % 2, e.weight), lambda row, key, total: total)
        >>> p.to_numpy(top.keys).tolist(), p.to_numpy(top.scores).tolist()
        ([0, -1], [4, 0])

        The other vertex with which each shares the most neighbours, on a path of four:

        >>> A = gb.Matrix.from_coo([0, 1, 1, 2, 2, 3], [1, 0, 2, 1, 3, 2], 1.0)
        >>> def two_hops(first, second):
        ...     return (second.target, 1) if second.target != first.source else None
        >>> top = p.top_keys(A, two_hops, lambda row, other, common: common, times=A)
        >>> p.to_numpy(top.keys).tolist()
        [2, 3, 0, 1]
        """
        matrices = [self._view(each).entries for each in ([A] if times is None else [A, times])]
        self._check_operands(operands)
        rows = rows if rows is None else self._taken(rows)
        return checked_top_keys(
            matrices, term, score, operands, k=k, rows=rows, key_count=key_count, check=self._checks
        )

    def fixpoint(
        self, x: Vector, A: Matrix, add: Add, function: Function, *operands: Any, lanes: int = 1
    ) -> Vector:
        """Repeat `x = add(x, edge_reduce(x, A, ...))` until nothing changes, in `x`'s type.

        `add` must be idempotent, and a better `x` must never make an edge carry a worse value.
        """
        view, monoid, lanes = self._view(A, square=True), as_monoid(add), _checked_lanes(lanes)
        check_vector(self._backend, view.shape[0] * lanes, x, "x")
        self._check_operands(operands)
        if not monoid.idempotent(x.dtype):
            raise ValueError(f"a fixpoint needs an idempotent add, which {monoid} is not")
        step = _step(view, x, monoid._at(x.dtype), Closure(function, operands), lanes)
        try:
            return Vector._of(self._backend, iterate(x._share(), step, Settings()).state)
        except Divergence as error:
            raise ValueError(f"the fixpoint does not converge: {error}") from None

    def peel(self, A: Matrix, counts: Array, seeds: Array | None = None) -> Array:
        """Take out each vertex whose int32 count is 0, lowering its targets' counts by 1; repeat.

        Gives the round in which each vertex went, or -1. `counts` is left as it ends up.
        Given distinct `seeds` whose count is 0, it starts from those and looks at no other vertex
        until an edge leads there. Only the rounds of the vertices that went are then set.
        """
        view = self._view(A, square=True)
        if self._taken(counts, A.shape[0]).dtype != INT32:
            raise TypeError(f"counts must be int32, not {counts.dtype}")
        require_writable(counts, "counts")
        cleared = seeds is None
        if seeds is None:
            rounds = self._backend.full(counts.size, np.int32(-1))
            seeds = self._backend.compact(counts.size, lambda k, counts: counts[k] == 0, counts)
        else:
            if self._taken(seeds).dtype != INT32:
                raise TypeError(f"seeds must be int32, not {seeds.dtype}")
            self._checked(seeds.size, lambda k, of, at: of[at[k]], (counts, seeds))
            rounds = self._backend.empty(counts.size, INT32)
        if seeds.size:
            peel(view, counts, seeds, rounds, cleared=cleared)
        return rounds

    def peel_levels(self, A: Matrix, counts: Array) -> Array:
        """For k from 0 up, `peel` the vertices whose int32 count is or falls to k or less.

        Gives the k at which each vertex went. `counts` does not change.
        """
        view, size = self._view(A, square=True), A.shape[0]
        if self._taken(counts, size).dtype != INT32:
            raise TypeError(f"counts must be int32, not {counts.dtype}")
        pending = self._backend.map(size, lambda k, of: np.maximum(of[k], 0), counts)
        levels = self._backend.empty(size, INT32)
        step = EdgeStep(view, BOOL, lambda *_: np.int32(1), plus_times.add)
        if size:
            self._backend.peel_levels(step.product(by_target=False), pending, levels)
        return levels

    def dag(self, A: Matrix, admits: Function, *operands: Any, lanes: int = 1) -> Dag:
        """The edges for which `admits(edge, *operands)` is true. A cycle raises `ValueError`.

        The operands must not change while the result is in use.
        """
        view, lanes = self._view(A, square=True), _checked_lanes(lanes)
        self._check_operands(operands)
        everything = self._backend.full(view.shape[0] * lanes, np.True_)
        dag = Dag._of_edges(self, view, lanes, everything, Closure(snapshot(admits), operands))
        if dag is None:
            raise ValueError("the admitted edges form a cycle")
        return dag

    def run(self, steps: routine.Routine, A: Matrix | Array, state: Any, *operands: Any) -> int:
        """Run a `Routine` over a square matrix's rows, or over CSR offsets. Gives the rounds.

        The integer sums of a `scan` serve as the offsets of rows that are stored nowhere.
        """
        if not isinstance(steps, routine.Routine):
            raise TypeError(f"expected a Routine, not {type(steps).__name__}")
        if isinstance(A, self._array_type) and A.ndim == 1 and A.size and A.dtype in (INT32, INT64):
            offsets, entries = A, int(transfer.element(self._backend, A, A.size - 1))
        else:
            offsets, entries = self._view(A, square=True).entries.pattern.offsets, A.nnz
        self._check_operands(operands)
        return routine.run(self._backend, steps, offsets, entries, state, *operands)

    def _view(self, A: Matrix, *, square: bool = False) -> View:
        """Stored by rows, so that positions are those of `csr`."""
        if not isinstance(A, Matrix):
            raise TypeError(f"expected a Matrix, not {type(A).__name__}")
        check_device(self._backend, A._backend, "the matrix")
        if square and A.shape[0] != A.shape[1]:
            raise ValueError(f"the matrix must be square, not of shape {A.shape}")
        return View(A._view.rows())


def _checked_lanes(lanes: int) -> int:
    if (lanes := operator.index(lanes)) < 1:
        raise ValueError(f"lanes must be at least 1, not {lanes}")
    return lanes


def _step(view: View, x: Vector, add: Any, value: Closure, lanes: int) -> EdgeStep:
    monoid = as_monoid(add) if callable(add) else add
    return EdgeStep(view, x.dtype, value, monoid, lanes)


def _edge_at(k: Any, values: Any, row_at: Closure, columns: Any) -> Edge:
    source, target = row_at(k), columns[k]
    return Edge(values[k], source, target, k, np.int32(0), source, target)


def _at_edge(k: Any, function: Function, edge_at: Closure, *operands: Any) -> Any:
    return function(edge_at(k), *operands)


def _is_csr(backend: Backend, rows: Rows, width: int) -> bool:
    height, nnz = rows.offsets.size - 1, rows.columns.size
    ends = [int(transfer.element(backend, rows.offsets, at)) for at in (0, height)]
    if ends != [0, nnz] or backend.reduce(max, height, lambda k, of: of.length(k) < 0, rows):
        return False
    return not backend.reduce(max, nnz, _is_misplaced, rows, height, width)


def _is_misplaced(k: Any, rows: Rows, height: Any, width: Any) -> Any:
    starts_row = rows.offsets[rows.offsets.search(k, 0, height)] == k
    falls = rows.columns[k] <= rows.columns[np.maximum(k - 1, 0)]
    return (rows.columns[k] < 0) | (rows.columns[k] >= width) | (falls & ~starts_row)


def _strays(k: Any, vertices: Any, size: Any) -> Any:
    falls = (k > 0) & (vertices[k] <= vertices[np.maximum(k - 1, 0)])
    return falls | (vertices[k] < 0) | (vertices[k] >= size)


def _mirrored_or_none(k: Any, mirrored: Closure) -> Any:
    position = mirrored(k)
    return INT64.type(-1) if position is None else position
