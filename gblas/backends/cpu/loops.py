"""Driving the loop kernels: narrow rounds inside one call, wide ones on the thread pool."""

from __future__ import annotations

import numpy as np

from gblas.backends.base import Opening, Order, Product, Progress, Schedule, log, unordered
from gblas.backends.cpu.products import product_arguments, product_module, row_cuts
from gblas.backends.cpu.threads import even_cuts, in_parallel, piece_count, thread_count
from gblas.backends.layouts import Bitmap, Pattern, Sparse
from gblas.backends.tuning import tuning
from gblas.semirings._tracer.dtypes import INT32, columns, field_types, from_columns
from gblas.semirings._tracer.tracing import Traced

_NO_LIMIT = 1 << 62
# A pull reads a flag for every row, which a frontier with fewer edges than this share cannot repay.
_SLOTS_PER_PULLED_EDGE = 8
# Offers are applied after at most this many edges a thread, which bounds their memory.
_BATCH_EDGES_PER_THREAD = 1 << 19
# Where edges improve values, rounds that have cost this many passes are mostly redoing work.
_PASSES_BEFORE_SORTING = 8


class CpuRelaxation:
    def __init__(
        self, product: Product, state: Bitmap, frontier: np.ndarray, order: Order | None
    ) -> None:
        self.state = state
        priority, horizon, goal, _ = order or unordered(product.add.dtype)
        self._kernels = product_module(
            "relax",
            product,
            priority=priority.program,
            ORDERED=order is not None,
            TAKES_LEAST=product.add.kind == "min",
            TAKES_GREATEST=product.add.kind == "max",
        )
        self._product = product_arguments(product)
        self._rows = (product.pattern.offsets, product.lanes)
        self._state = (columns(state.values), state.present)
        plans = np.zeros(1, self._kernels.PLAN)
        self._plan = plans[0]
        self._plan["horizon"], self._plan["goal"] = horizon, goal
        self._frontier, queue, self._pile = (np.empty(state.size, INT32) for _ in range(3))
        marks = np.zeros(state.size, np.uint8)
        self._work = (plans, marks, self._frontier, queue, self._pile, priority.operands)
        self._kernels.shelve(self._state, self._work, frontier)
        self._kernels.next_bucket(self._rows, self._state, self._work)
        self._sort_at = _PASSES_BEFORE_SORTING * (state.size + product.pattern.nnz * product.lanes)

    @property
    def edges(self) -> int:
        """How many the rounds have visited."""
        return int(self._plan["all_edges"])

    def advance(self, last_round: int, last_edge: int = _NO_LIMIT) -> Progress:
        plan = self._plan
        last_round = min(last_round, int(plan["rounds"]) + tuning.slice_rounds)
        if plan["frontier"] and plan["rounds"] < last_round and self.edges >= self._sort_at:
            self._sort_at = 2 * self.edges
            if plan["gaining"]:
                self._round_in_order()
        last_edge = min(last_edge, self._sort_at, self.edges + tuning.cpu_slice_edges)
        wide_edges = 2 * tuning.threads_from if thread_count() > 1 else _NO_LIMIT
        limits = (last_round, last_edge, wide_edges)
        while True:
            self._kernels.narrow_rounds(self._product, self._state, self._work, limits)
            if (
                not plan["frontier"]
                or plan["rounds"] >= last_round
                or plan["all_edges"] >= last_edge
            ):
                break
            self._wide_round()
        counts = (plan["rounds"], plan["buckets"], plan["all_edges"])
        log.debug("relax kernel: %d rounds, all push; %d buckets, %d edges", *counts)
        return Progress(not plan["frontier"], int(plan["rounds"]), bool(plan["gaining"]))

    def _round_in_order(self) -> None:
        log.debug("work is being redone: a round in topological order")
        size, frontier = self.state.size, self._frontier[: self._plan["frontier"]]
        roots = np.concatenate([frontier, self._pile[: self._plan["piled"]]])
        slots, due = np.empty(size, INT32), np.zeros(size, bool)
        due[frontier] = True
        count = self._kernels.postorder(self._product, roots, np.full(size, -1, np.int64), slots)
        self._kernels.round_in_order(self._product, self._state, self._work, slots[:count], due)

    def _wide_round(self) -> None:
        kernels, shared = self._kernels, (self._product, self._state)
        frontier = self._frontier[: self._plan["frontier"]]
        batch_edges = min(int(self._plan["edges"]), _BATCH_EDGES_PER_THREAD * thread_count())
        most_pieces = piece_count(batch_edges)
        cuts = np.empty((most_pieces + 1, 2), np.int64)
        start = 0
        while start < frontier.size:
            piece_edges = batch_edges // most_pieces + 1
            pieces = kernels.cut_frontier(self._rows, frontier, start, piece_edges, cuts)
            start, edges = cuts[pieces].tolist()
            values = tuple(np.empty(edges, column.dtype) for column in self._state[0])
            offers = (np.empty(edges, INT32), values)
            spans = in_parallel(
                kernels.list_offers, range(pieces + 1), cuts, *shared, frontier, offers
            )
            for first, end, gaining in spans:
                kernels.apply_offers(first, end, *shared, self._work, offers)
                self._plan["gaining"] |= gaining
        kernels.end_round(self._rows, self._state, self._work)


class CpuSearch:
    def __init__(
        self, product: Product, reverse: Pattern | None, seeds: Sparse, step: Traced
    ) -> None:
        self._kernels = product_module(
            "search", product, step=step.program, GUARDED=product.edge.program.guarded
        )
        self._product, self._reverse, self._step = product, reverse, step
        dtype, size = product.add.dtype, seeds.size
        self._values = tuple(np.zeros(size, kind) for kind in field_types(dtype))
        self.state = Bitmap(size, from_columns(dtype, self._values), np.zeros(size, bool))
        self._level = tuple(np.array([field]) for field in columns(seeds.values))
        for column, field in zip(self._values, self._level, strict=True):
            column[seeds.indices] = field
        self._queue = np.empty(size + 1, INT32)
        self._unvisited_edges = product.pattern.nnz * product.lanes
        self._head = self._tail = self._rounds = self._pulls = 0
        self._wanted_pull, self._opening = False, Opening()
        self._visit([seeds.indices])

    def _visit(self, found: list[np.ndarray]) -> None:
        """Make the slots in `found` the frontier."""
        self._head, self._tail = self._tail, self._tail + sum(part.size for part in found)
        frontier = np.concatenate(found, out=self._queue[self._head : self._tail])
        pattern, lanes = self._product.pattern, self._product.lanes
        self._edges = self._kernels.visit(pattern.offsets, lanes, frontier, self.state.present)
        self._unvisited_edges -= self._edges

    def _widest_push(self) -> int:
        if tuning.direction is not None:
            return 0 if tuning.direction == "pull" else _NO_LIMIT
        share = int(tuning.pull_share * self._unvisited_edges)
        return max(share, self.state.size // _SLOTS_PER_PULLED_EDGE)

    def advance(self, last_round: int) -> Progress:
        last_round = min(last_round, self._rounds + tuning.slice_rounds)
        fewest_unvisited = self._unvisited_edges - tuning.cpu_slice_edges
        while (
            self._edges and self._rounds < last_round and self._unvisited_edges > fewest_unvisited
        ):
            wide = self._edges > self._widest_push()
            if wide and not self._wanted_pull:
                edges = self._product.pattern.nnz * self._product.lanes - self._unvisited_edges
                self._wanted_pull, self._opening = True, Opening(self._rounds, edges - self._edges)
            if wide and self._reverse is not None:
                self._pull(self._reverse)
            else:
                self._push(last_round - self._rounds)
        counts = (self._rounds, self._rounds - self._pulls, self._pulls)
        log.debug("search_levels kernel: %d rounds, %d push and %d pull", *counts)
        return Progress(
            not self._edges, self._rounds, wanted_pull=self._wanted_pull, opening=self._opening
        )

    def _push(self, most_rounds: int) -> None:
        settled = self._reverse is None and self._wanted_pull
        limits = (
            most_rounds,
            tuning.cpu_slice_edges,
            _NO_LIMIT if settled else self._widest_push(),
        )
        self._head, self._tail, self._edges, rounds, pushed = self._kernels.push_levels(
            product_arguments(self._product),
            (self._values, self.state.present),
            self._queue,
            (self._head, self._tail),
            self._level,
            self._step.operands,
            limits,
        )
        self._rounds += rounds
        self._unvisited_edges -= pushed + self._edges

    def _pull(self, reverse: Pattern) -> None:
        self._kernels.next_level(self._level, self._step.operands)
        cuts, found = row_cuts(reverse), np.empty(self.state.size, INT32)
        counts = in_parallel(
            self._kernels.pull_level,
            cuts,
            (reverse.offsets, reverse.columns),
            self.state.present,
            self._values,
            self._level,
            found,
        )
        self._visit([found[start : start + n] for start, n in zip(cuts, counts, strict=False)])
        self._rounds += 1
        self._pulls += 1


class CpuPeeling:
    def __init__(
        self, product: Product, pending: np.ndarray, seeds: np.ndarray, ranks: np.ndarray
    ) -> None:
        self.state = Bitmap(ranks.size, ranks)
        self._kernels = product_module("peel", product)
        queue = np.empty(ranks.size + seeds.size, INT32)
        queue[: seeds.size], ranks[seeds] = seeds, 0
        self._arguments = (product_arguments(product), pending, ranks, queue)
        self._plan = (0, seeds.size, 0)

    def advance(self, last_round: int) -> Progress:
        limits = (min(last_round, self._plan[2] + tuning.slice_rounds), tuning.cpu_slice_edges)
        self._plan = self._kernels.peel_rounds(*self._arguments, self._plan, limits)
        head, tail, rounds = self._plan
        log.debug("peel kernel: %d rounds, %d slots", rounds, tail)
        return Progress(head == tail, rounds)


def sweep(product: Product, state: Bitmap, schedule: Schedule, ranks: range) -> None:
    kernels, pattern = product_module("sweep", product), product.pattern
    shared = (product_arguments(product), (columns(state.values), state.present))
    item_edges = 1 + pattern.nnz // max(1, pattern.shape[0])
    wide_items = 1 + 2 * tuning.threads_from // item_edges if thread_count() > 1 else _NO_LIMIT
    limits = (wide_items, 1 + tuning.cpu_slice_edges // item_edges)
    batch = 1 + _BATCH_EDGES_PER_THREAD * thread_count() // item_edges
    while ranks:
        span = (ranks.start, ranks.stop, ranks.step)
        done = kernels.narrow_ranks(*shared, tuple(schedule), span, limits)
        if not done:
            start, stop = schedule.bounds[ranks[0] : ranks[0] + 2]
            for first in range(start, stop, batch):
                items = schedule.items[first : min(stop, first + batch)]
                totals = tuple(
                    np.empty(items.size, kind) for kind in field_types(product.add.dtype)
                )
                listed = (np.empty(items.size, INT32), totals)
                cuts = even_cuts(items.size, piece_count(items.size * item_edges))
                in_parallel(kernels.list_totals, cuts, *shared, schedule.piece_rows, items, listed)
                kernels.add_totals(*shared, listed)
        ranks = ranks[max(1, done) :]
