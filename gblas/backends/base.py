"""What a backend provides.

The array primitives take a function of an index `k` and of `operands`, which is traced (see
`semirings/_tracer/tracing.py`). It may gather from its operands, and returns None to skip `k`.
"""

from __future__ import annotations

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from gblas.backends.layouts import Array, Bitmap, DenseBlock, Pattern, Sparse, Storage
from gblas.backends.plan import Plan, Resume, Room
from gblas.backends.routine import Routine
from gblas.backends.routine_tracing import TracedRoutine, trace_routine
from gblas.semirings._combiner import Combiner, Operator
from gblas.semirings._monoid import Monoid, as_monoid
from gblas.semirings._tracer.dtypes import (
    BOOL,
    INT32,
    INT64,
    Column,
    Values,
    columns,
    field_types,
    from_columns,
)
from gblas.semirings._tracer.expression import cast, program
from gblas.semirings._tracer.symbols import convert, parts_of
from gblas.semirings._tracer.tracing import Function, Traced, trace

log = logging.getLogger("gblas")

# The inputs of an edge operator, by position.
X, WEIGHT, SOURCE, TARGET, POSITION, LANE = range(6)

_PAIR = np.dtype([("first", INT32), ("second", INT32)])
_ENTRY = INT32, INT32, INT64  # row, column, position

NO_COLUMN = 2**31 - 1
CLOSURE_SIDE = 128  # what one block of a GPU keeps in registers


@dataclass(slots=True, eq=False)
class Product:
    """One step along a matrix's entries: each target combines what its edges carry.

    `edge(x, weight, source, target, position, lane)` gives the value that an entry carries from
    `source`, whose value is `x`, to `target`, in `add`'s type; its guard drops the entry. With
    several lanes, vectors hold `lanes` independent values a vertex, at `vertex * lanes + lane`.
    """

    pattern: Pattern
    weights: Values
    edge: Traced
    add: Combiner
    lanes: int = 1

    def widened(self) -> Product:
        """The same terms, summed in 64 bits."""
        add, (edge, operands) = self.add.widened(), self.edge
        outputs = (cast(edge.outputs[0], add.dtype),)
        wide = program(edge.inputs, edge.operands, add.dtype, outputs, edge.guard)
        return replace(self, edge=Traced(wide, operands), add=add)


class Pairing(NamedTuple):
    """The sparse product `left @ right.pattern`.

    Entries (i, k) and (k, j) meet in `right.edge(left value, right value, k, j, position, i)`.
    """

    left: Pattern
    left_values: Values
    right: Product


class KeyedRows(NamedTuple):
    """Rows of items to sum by key. Row r has those from `offsets[r]` to `offsets[r + 1]`."""

    offsets: Array
    rows: Array | None  # int32: the rows to do, if not all
    row_count: int  # of those, at least 1
    items: int  # in all rows
    longest: int  # no row has more items
    width: int  # keys are below this
    term: Traced  # (row, item) -> (int32 key, int64 or float64 value), or None
    score: Traced  # (row, key, sum) -> a real number, or None
    distinct: bool  # in place of `term`, an item's key is its place in its row, and its sum 0


class Schedule(NamedTuple):
    """The order of a sweep. The product's pattern holds its rows cut into short pieces."""

    piece_rows: Array  # int32: the row that each piece is of
    items: Array  # int32 `piece * lanes + lane`, sorted by the rank of their slots
    bounds: Array  # int64: where each rank starts in `items`, and where the last one stops


class Order(NamedTuple):
    """The order in which a relaxation expands values, and where it may stop."""

    priority: Traced  # value -> float64, lowest first
    horizon: float = np.inf  # values of a higher priority need not be expanded
    goal: int = -1  # nor those of a higher priority than this slot's value
    # Nor a value that the edge's guard drops at this weight, since it then drops it at any.
    lightest: np.generic | None = None


def unordered(dtype: np.dtype) -> Order:
    """The order in which every value is equal."""
    return Order(trace(lambda value: 0.0, (dtype,)))


class Opening(NamedTuple):
    """A search's levels before its first wide one. It has none if no level is wide."""

    levels: int = 0
    edges: int = 0  # that leave them


class Progress(NamedTuple):
    done: bool
    rounds: int  # since the start
    gaining: bool = False  # some edge made a value better than its source's
    wanted_pull: bool = False  # a search would have pulled, given the transpose
    more_rounds: int = 0  # what rounds of several hops took beyond `rounds`, in rounds of one
    opening: Opening = Opening()


class Loop(Protocol):
    """A loop that stays on the device and returns in time slices."""

    state: Bitmap  # a search's `present` is valid only when done

    def advance(self, last_round: int) -> Progress:
        """Go on until nothing changes, `last_round` rounds are done, or the slice is over."""


class Run(Protocol):
    """A routine under way."""

    def advance(self) -> Progress:
        """Go on until the routine ends or the time slice is over."""


class Backend(ABC):
    name: str  # as `device=` spells it
    hardware: str  # for people
    # About how many steps of a dense float32 product take as long as one edge of a search.
    dense_speedup = 64
    # About how many flags can be cleared in the time that the shortest sort takes.
    sort_overhead = 1 << 16
    idle_edges = 1 << 10  # pushing so few takes less than counting them
    hop_cost = 16  # of `follow`, in vertices whose parents could be brought to the host
    xp: ModuleType  # NumPy or CuPy
    keeps_hubs = False  # whether `pull` itself makes use of a pattern's order by degree
    pushes_in_parallel = False
    budget: int | None = None  # bytes of device memory, past which arrays lie on the host
    named: ClassVar[Callable[[str], Backend]]  # from `devices`, which knows every kind

    def __reduce__(self) -> tuple[Any, ...]:
        return Backend.named, (self.name,)

    # Memory

    @abstractmethod
    def empty(self, size: int, dtype: np.dtype) -> Array: ...

    @abstractmethod
    def zeros(self, size: int, dtype: np.dtype) -> Array: ...

    @abstractmethod
    def take_in(self, array: Any, *, copy: bool = True) -> Array:
        """A NumPy or CuPy vector on this device. Without `copy`, shared where that is possible."""

    @abstractmethod
    def to_host(self, array: Array) -> np.ndarray:
        """A copy."""

    @abstractmethod
    def free_bytes(self, wanted: int = 0) -> int:
        """About how much more can be allocated.

        Name what is `wanted` before refusing it: some allocators can only be tried for a size.
        """

    def fast_bytes(self) -> int:
        """The same, of the memory in which kernels run at full speed."""
        return self.free_bytes()

    def is_far(self, array: Array) -> bool:
        """Whether it lies outside that memory."""
        return False

    def working(self) -> AbstractContextManager[None]:
        """Inside, even large arrays go to that memory if they fit."""
        return nullcontext()

    def synchronize(self) -> None:  # noqa: B027
        """Wait for the work that was started."""

    def synchronize_all(self) -> None:  # noqa: B027
        """The same for the work of every thread."""

    def work_apart(self) -> None:  # noqa: B027
        """From now on, this thread's work does not queue behind that of others."""

    def empty_values(self, size: int, dtype: np.dtype) -> Values:
        if dtype.names is None:
            return self.empty(size, dtype)
        return from_columns(dtype, [self.empty(size, kind) for kind in field_types(dtype)])

    def full(self, size: int, values: Values) -> Values:
        """New arrays with the contents of `values`, which may be iso."""
        return self.map(size, lambda k, values: values[k], values)

    # Array primitives

    def map(self, size: int, function: Function, *operands: Any) -> Values:
        """The array of `function(k)`."""
        return self._map(size, trace(function, (INT64,), *operands)).values

    def map_some(self, size: int, function: Function, *operands: Any) -> Bitmap:
        """The vector of `function(k)`, absent where that is None."""
        return self._map(size, trace(function, (INT64,), *operands))

    def scatter(
        self, into: Sequence[Values], size: int, function: Function, *operands: Any
    ) -> None:
        """Store `function(k) = (index, *values)` in the arrays `into`.

        Indices must be distinct, and no `k` may read what another writes.
        """
        targets = [column for values in into for column in columns(values)]
        types = tuple(column.dtype for column in targets)
        self._scatter(targets, size, trace(_flattened, (INT64,), function, types, *operands))

    def combine(
        self, into: Values, add: Monoid | Operator, size: int, function: Function, *operands: Any
    ) -> None:
        """Scatter with a monoid: `into[index] ⊕= value` for each `function(k) = (index, value)`.

        Indices may repeat. No `k` may read `into`.
        """
        combiner = as_monoid(add)._at(into.dtype)
        if combiner.dtype != into.dtype:
            raise TypeError(f"combining two {into.dtype} values gives {combiner.dtype}")
        types = tuple(field_types(into.dtype))
        traced = trace(_flattened, (INT64,), function, types, *operands)
        if combiner.kind == "any":
            return  # what is there already will do
        if size:
            self._combine(into, combiner, size, traced)

    def join(self, sets: Array, size: int, function: Function, *operands: Any) -> Array:
        """`sets`, with the sets of each pair of vertices `function(k)` made one.

        The result gives, as int32, the smallest member of each vertex's set. `sets` may instead
        give any smaller member, from which that one is reached.
        """
        traced = trace(_converted, (INT64,), function, _PAIR, *operands)
        return self._join(sets, size, traced)

    def reduce(
        self, add: Monoid | Operator | Combiner, size: int, function: Function, *operands: Any
    ) -> Any:
        """All `function(k)` combined, as a host scalar (a tuple for records), or None.

        A float32 sum is taken in float64, and rounded once.
        """
        traced, combiner = _terms(add, function, operands)
        if combiner.drifts:
            wide = self.reduce(combiner.widened(), size, function, *operands)
            with np.errstate(over="ignore"):
                return None if wide is None else combiner.dtype.type(wide)
        total = self._reduce(size, traced, combiner) if size else None
        return total if total is None or combiner.dtype.names else total[0]

    def reduce_to_slot(
        self, add: Monoid | Operator | Combiner, size: int, function: Function, *operands: Any
    ) -> Bitmap:
        """The same as a vector of one slot, for later steps to read. Nothing waits for it."""
        return self._reduce_to_slot(size, *_terms(add, function, operands))

    def scan(self, size: int, dtype: np.dtype, function: Function, *operands: Any) -> Array:
        """The `size + 1` running sums of `function(k)`, from 0."""
        return self._scan(size, trace(_converted, (INT64,), function, dtype, *operands))

    def compact(self, size: int, function: Function, *operands: Any) -> Array:
        """The `k` for which `function(k)` is true, in order."""
        dtype = INT32 if size <= np.iinfo(INT32).max else INT64
        traced = trace(_converted, (INT64,), function, BOOL, *operands)
        return self._compact(size, traced, dtype) if size else self.empty(0, dtype)

    def mark(self, size: int, function: Function, *operands: Any) -> Array:
        """The same as bits, lowest first, in `size // 32 + 1` words of uint32."""
        return self._mark(size, trace(_converted, (INT64,), function, BOOL, *operands))

    @abstractmethod
    def sort(self, keys: Array) -> None:
        """Sort integers in place."""

    @abstractmethod
    def argsort(self, keys: Array) -> Array:
        """The stable sorting permutation of integers."""

    @abstractmethod
    def _map(self, size: int, traced: Traced) -> Bitmap: ...

    @abstractmethod
    def _scatter(self, into: Sequence[Column], size: int, traced: Traced) -> None: ...

    @abstractmethod
    def _combine(self, into: Values, add: Combiner, size: int, traced: Traced) -> None: ...

    @abstractmethod
    def _join(self, sets: Array, size: int, traced: Traced) -> Array: ...

    @abstractmethod
    def _reduce(self, size: int, traced: Traced, add: Combiner) -> tuple[Any, ...] | None: ...

    def _reduce_to_slot(self, size: int, traced: Traced, add: Combiner) -> Bitmap:
        total = self._reduce(size, traced, add) if size else None
        values = add.start if total is None else from_columns(add.dtype, total)
        return Bitmap(1, values, np.bool_(total is not None))

    @abstractmethod
    def _compact(self, size: int, traced: Traced, dtype: np.dtype) -> Array: ...

    @abstractmethod
    def _mark(self, size: int, traced: Traced) -> Array: ...

    @abstractmethod
    def _scan(self, size: int, traced: Traced) -> Array: ...

    # Edge primitives

    @abstractmethod
    def pull(self, product: Product, x: Bitmap, allowed: Column) -> Bitmap:
        """The product whose targets are the pattern's rows, where `allowed`.

        A float32 sum that is long enough to drift is taken in float64.
        """

    @abstractmethod
    def push(self, product: Product, x: Sparse, edges: int, *, sparse: bool) -> Storage:
        """The product whose sources are the pattern's rows; `x`'s rows hold at most `edges`.

        With `sparse`, the cost follows `edges` and not the size of the result.
        """

    def first_columns(
        self, pattern: Pattern, wanted: Function, test: Function, found: Array
    ) -> None:
        """Where `wanted(row)`, `found[row]` becomes the row's first column that passes.

        That is `NO_COLUMN` if `test(row, column, position)` is true of none. `found` is int32.
        """
        rows = trace(_converted, (INT64,), wanted, BOOL)
        self._first_columns(pattern, rows, trace(test, _ENTRY), found)

    def follow(self, pattern: Pattern, row: int, test: Function, most: int) -> np.ndarray:
        """The same for `row`, then for the row that it gives, and so on, as a host array.

        It ends after `most` hops, or with `NO_COLUMN`.
        """
        hops = self.empty(most, INT32)
        self._follow(pattern, row, trace(test, _ENTRY), hops)
        found = self.to_host(hops)
        ends = np.flatnonzero(found == NO_COLUMN)
        return found[: ends[0] + 1] if ends.size else found

    @abstractmethod
    def _first_columns(
        self, pattern: Pattern, wanted: Traced, test: Traced, found: Array
    ) -> None: ...

    @abstractmethod
    def _follow(self, pattern: Pattern, row: int, test: Traced, hops: Array) -> None: ...

    # Matrix products

    @abstractmethod
    def spgemm(
        self, pairing: Pairing, products: Array, excluded: Pattern | None
    ) -> tuple[Pattern, Values]:
        """The whole product but for the positions in `excluded`. `edge` has no guard.

        `products` counts, as int64, the pairs of entries that meet in each row.
        """

    @abstractmethod
    def masked_spgemm(self, pairing: Pairing, mask: Pattern, *, by_left: bool = False) -> Bitmap:
        """The product at each position of `mask`.

        With `by_left`, those are followed by the same terms' total at each left position.
        """

    @abstractmethod
    def masked_partials(self, pairing: Pairing, mask: Pattern) -> Iterator[Bitmap]:
        """A few values that have the same total as `masked_spgemm`'s, which are never formed.

        A GPU yields what it has after each time slice, and only the last are complete. A caller
        that reduces each of them waits just once for a short product.
        """

    @abstractmethod
    def top_keys(self, keyed: KeyedRows, k: int) -> tuple[Array, Array]:
        """The `k` keys of each row that score best and their scores, at `row * k + rank`.

        Ties go to the least key, and NaN comes last. Unused ranks have the key -1 and the score 0.
        """

    @abstractmethod
    def gemm(
        self,
        left: DenseBlock,
        right: DenseBlock,
        result: DenseBlock,
        mul: Traced,
        add: Combiner,
        accumulate: bool,
    ) -> None:
        """`result = left ⊕.⊗ right`, or with `accumulate`, `result ⊕=` that.

        `result` lies row after row and overlaps neither operand. Its `present` is an array if an
        operand's is, or if the operands have no depth; it is iso with `accumulate`.
        """

    @abstractmethod
    def sampled_gemm(
        self, left: DenseBlock, right: DenseBlock, mask: Pattern, mul: Traced, add: Combiner
    ) -> Bitmap:
        """`left ⊕.⊗ right` at `mask`'s positions (SDDMM). Neither they nor the depth are 0."""

    @abstractmethod
    def close(self, square: DenseBlock, mul: Traced, add: Combiner) -> None:
        """Floyd-Warshall in place, on a full row-major square of at most CLOSURE_SIDE a side."""

    # Resident loops. Sources are the pattern's rows.

    @abstractmethod
    def relax(self, product: Product, state: Bitmap, frontier: Array, order: Order | None) -> Loop:
        """`state ⊕= frontier ⊕.⊗ A` in place, until nothing changes.

        Absent slots must hold `add`'s identity, if it has one.
        """

    def relaxes_deep_graphs(self, product: Product) -> bool:
        """Whether, given an order, `relax` goes through narrow levels faster than `search`."""
        return False

    @abstractmethod
    def search(
        self, product: Product, reverse: Pattern | None, seeds: Sparse, step: Traced
    ) -> Loop:
        """The same where the first value to arrive is final.

        `seeds` has one iso value, and `step` turns a level's value into the next one's. Only the
        guard of `edge` counts, and it must not use `x`. `reverse` is the transposed pattern,
        which lets wide levels be pulled; it is None with a guard or lanes.
        """

    @abstractmethod
    def peel(self, product: Product, pending: Array, seeds: Array, ranks: Array) -> Loop:
        """Rank slots in dependency order along the edges that the guard admits; `x` is True.

        `pending` counts each slot's admitted in-edges, as int32, and is used up. `seeds` get rank
        0, and any other slot one more than the last of its sources. Slots on or behind a cycle
        keep the rank that they had.
        """

    def peel_levels(self, product: Product, pending: Array, levels: Array) -> None:
        """For rising k, `peel` the slots whose `pending` is or falls to k, and give them level k.

        `pending` is int32, not negative, and is used up. Each k works on the slots that are left.
        """
        left, level = self.map(pending.size, lambda k: k.astype(INT32)), 0
        ranks = self.empty(pending.size, INT32)
        while left.size:
            rise = int(self.reduce(min, left.size, _listed, pending, left))
            level += rise
            self.scatter((pending, levels), left.size, _raised, left, pending, rise, level)
            seeds = self._those(left, lambda k, left, of: of[left[k]] == 0, pending)
            loop = self.peel(product, pending, seeds, ranks)
            while not loop.advance(pending.size + 1).done:
                pass
            left = self._those(left, lambda k, left, of: of[left[k]] > 0, pending)

    def _those(self, slots: Array, test: Function, pending: Array) -> Array:
        places = self.compact(slots.size, test, slots, pending)
        return self.map(places.size, _listed, slots, places)

    @abstractmethod
    def sweep(self, product: Product, state: Bitmap, schedule: Schedule, ranks: range) -> None:
        """For each of `ranks` in turn, its slots add to `state` what their edges carry from it.

        Here the rows are (pieces of) targets. The guard must not use `x`, and must admit only
        sources that were visited earlier. Absent slots must hold `add`'s identity, if it has one.
        """

    def start(
        self, routine: Routine, offsets: Array, entries: int, state: Any, *operands: Any
    ) -> Run:
        """Get `routine` ready to run from `state`. See `gblas.backends.routine`.

        Vertex `v` has the positions from `offsets[v]` to `offsets[v + 1]`, of `entries` in all.
        """
        return self._start(offsets, entries, trace_routine(routine, state, operands))

    @abstractmethod
    def _start(self, offsets: Array, entries: int, routine: TracedRoutine) -> Run: ...

    @abstractmethod
    def resuming(self, plan: Plan, room: Room) -> Resume:
        """Get `plan` ready for one run. See `gblas.backends.plan`."""

    @abstractmethod
    def is_wide(self, entries: int, longest_row: int, settles: bool) -> bool:
        """Whether `pull` is so much faster than a plan's own gather that a pause pays.

        With `settles`, most rows end at one of their first entries. `longest_row` is 0 if unknown.
        """


def _terms(
    add: Monoid | Operator | Combiner, function: Function, operands: tuple[Any, ...]
) -> tuple[Traced, Combiner]:
    """`function`, giving the type in which `add` combines its values."""
    traced = trace(function, (INT64,), *operands)
    combiner = add if isinstance(add, Combiner) else as_monoid(add)._at(traced.program.dtype)
    if combiner.dtype != traced.program.dtype:
        traced = trace(_converted, (INT64,), function, combiner.dtype, *operands)
    return traced, combiner


def _converted(k: Any, function: Function, dtype: np.dtype, *operands: Any) -> Any:
    value = function(k, *operands)
    return None if value is None else convert(value, dtype)


def _flattened(k: Any, function: Function, types: tuple[np.dtype, ...], *operands: Any) -> Any:
    result = function(k, *operands)
    if result is None:
        return None
    fields = [field for part in result for field in parts_of(part)]
    return tuple(convert(*pair) for pair in zip(fields, (INT64, *types), strict=True))


def _listed(k: Any, values: Any, places: Any) -> Any:
    return values[places[k]]


def _raised(k: Any, left: Any, pending: Any, rise: Any, level: Any) -> Any:
    return left[k], pending[left[k]] - rise, level
