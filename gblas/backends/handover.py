"""Finishing on the host what has too little parallelism for a GPU.

A GPU round takes some microseconds however little it does, in which the host walks hundreds of
edges. Once the rounds so far have cost as much as one pass on the host would, the host takes over.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from gblas.backends.base import Backend, Loop, Order, Product, Progress, Schedule, log
from gblas.backends.layouts import Array, Bitmap, Pattern, Sparse
from gblas.semirings._tracer.dtypes import Values, columns, from_columns
from gblas.semirings._tracer.tracing import Traced

ROUND_ENTRIES = 256  # the host copies and walks about so many during an empty round of a GPU
FEWEST_ROUNDS = 1 << 10
# Less work than this seldom repays loading the CPU's kernels, so it gets about 0.1 s on the GPU.
SMALL_WORK, ROUNDS_OF_SMALL_WORK = 1 << 15, 1 << 15
_FIRST_CHECK = 256
_HOST_PASSES = 32  # a relaxation that needs more is wide as well as deep


def patience(work: int) -> int:
    """After how many rounds a job over so many vertices and entries counts as narrow."""
    if work < SMALL_WORK:
        return ROUNDS_OF_SMALL_WORK
    return max(FEWEST_ROUNDS, work // ROUND_ENTRIES)


class Handover:
    """A GPU's `Loop`. If it goes on for long, the host starts afresh while it waits.

    `on_host` gives the final state and whether it was gaining, or None to leave the work here.
    """

    def __init__(
        self, loop: Loop, product: Product, on_host: Callable[[], tuple[Bitmap, bool] | None]
    ) -> None:
        self.state, self._loop, self._product = loop.state, loop, product
        self._on_host, self._tried, self._check_at = on_host, False, _FIRST_CHECK

    def advance(self, last_round: int) -> Progress:
        if self._tried:
            return self._loop.advance(last_round)
        progress = self._loop.advance(min(last_round, self._check_at))
        if progress.done:
            return progress
        self._check_at = max(self._check_at, 2 * progress.rounds)
        rounds = progress.rounds + progress.more_rounds
        if rounds < patience(_work(self._product)):
            return progress
        self._tried = True
        log.debug("narrow work: the host takes over after %d rounds", rounds)
        if (found := self._on_host()) is None:
            log.debug("the work is too much for the host: the device goes on")
            return progress
        (size, values, present), gaining = found
        take_in = self._product.pattern.backend.take_in
        self.state = Bitmap(size, _moved(take_in, values), take_in(present))
        return progress._replace(done=True, gaining=gaining)


def search_on_host(product: Product, seeds: Sparse, step: Traced) -> tuple[Bitmap, bool]:
    """See `Backend.search`."""
    fetch = product.pattern.backend.to_host
    seeds = seeds._replace(indices=fetch(seeds.indices))
    loop = Backend.named("cpu").search(_product(product), None, seeds, _traced(fetch, step))
    while not loop.advance(seeds.size + 1).done:
        pass
    return loop.state, False


def relax_on_host(
    product: Product, start: Callable[[], Bitmap], frontier: Array, order: Order | None, limit: int
) -> tuple[Bitmap, bool] | None:
    """See `Backend.relax`. None after many passes over the edges, or too many rounds."""
    from gblas.backends.cpu.loops import CpuRelaxation

    fetch, (size, values, present) = product.pattern.backend.to_host, start()
    state = Bitmap(size, _moved(fetch, values), fetch(present))
    order = order and order._replace(priority=_traced(fetch, order.priority))
    loop = CpuRelaxation(_product(product), state, fetch(frontier), order)
    most_edges, last = _HOST_PASSES * _work(product), limit
    while not (progress := loop.advance(last, most_edges)).done:
        if order and not progress.gaining:
            last = min(progress.rounds + limit, product.lanes * limit)
        if progress.rounds >= last or loop.edges >= most_edges:
            return None
    return state, progress.gaining


def peel(product: Product, pending: Array, seeds: Array, ranks: Array) -> None:
    """`Backend.peel` to its end. `ranks` must start as -1, so that they show the frontier."""
    backend, last = product.pattern.backend, ranks.size + 1
    stop = last if backend.xp is np else min(last, patience(_work(product)))
    loop = backend.peel(product, pending, seeds, ranks)
    while not (progress := loop.advance(stop)).done:
        if progress.rounds >= stop:
            log.debug("narrow work: the host takes over after %d rounds", progress.rounds)
            left, ranked = backend.to_host(pending), backend.to_host(ranks)
            frontier = np.flatnonzero(ranked == progress.rounds).astype(np.int32)
            later = np.full_like(ranked, -1)
            loop = Backend.named("cpu").peel(_product(product), left, frontier, later)
            while not loop.advance(last).done:
                pass
            _write_back(backend, pending, left)
            _write_back(backend, ranks, np.where(later < 0, ranked, later + progress.rounds))
            return


def sweep(product: Product, state: Bitmap, schedule: Schedule, ranks: range) -> None:
    """`Backend.sweep`, on the host if the ranks are many and small."""
    backend, given = product.pattern.backend, state
    if backend.xp is not np and len(ranks) >= patience(_work(product)):
        log.debug("narrow work: the host takes over %d ranks", len(ranks))
        fetch, product = backend.to_host, _product(product)
        state = Bitmap(state.size, _moved(fetch, state.values), fetch(state.present))
        schedule = Schedule(*map(fetch, schedule))
    product.pattern.backend.sweep(product, state, schedule, ranks)
    if state is not given:
        _write_back(backend, given.values, state.values)
        _write_back(backend, given.present, state.present)


def _write_back(backend: Backend, into: Values, values: Values) -> None:
    size, values = columns(into)[0].size, _moved(backend.take_in, values)
    backend.scatter([into], size, lambda k, of: (k, of[k]), values)


def _work(product: Product) -> int:
    return (product.pattern.shape[0] + product.pattern.nnz) * product.lanes


def _product(product: Product) -> Product:
    pattern, add, fetch = product.pattern, product.add, product.pattern.backend.to_host
    rows = fetch(pattern.offsets), fetch(pattern.columns)
    return Product(
        Pattern(Backend.named("cpu"), pattern.shape, *rows),
        _moved(fetch, product.weights),
        _traced(fetch, product.edge),
        replace(add, traced=_traced(fetch, add.traced)),
        product.lanes,
    )


def _traced(fetch: Callable[[Array], np.ndarray], traced: Traced) -> Traced:
    return traced._replace(operands=tuple(_moved(fetch, each) for each in traced.operands))


def _moved(move: Callable[[Any], Any], values: Values) -> Values:
    return from_columns(values.dtype, [move(of) if of.ndim else of for of in columns(values)])
