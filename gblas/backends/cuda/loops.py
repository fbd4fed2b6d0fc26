"""Launching the resident kernels, one time slice a launch."""

from __future__ import annotations

import logging
import struct
from typing import Any

import numpy as np

from gblas.backends.base import Opening, Order, Product, Progress, Schedule, log, unordered
from gblas.backends.cuda.base import GpuBackend
from gblas.backends.cuda.products import (
    padded_size,
    product_arguments,
    range_queue,
    scattering,
)
from gblas.backends.cuda.source import Address, Columns
from gblas.backends.cuda.time_slices import slice_nanoseconds
from gblas.backends.layouts import Array, Bitmap, Pattern, Sparse
from gblas.backends.tuning import tuning
from gblas.semirings._tracer.dtypes import BOOL, UINT32
from gblas.semirings._tracer.symbols import where
from gblas.semirings._tracer.tracing import Traced

# One large block a multiprocessor makes the grid barrier cheap.
RESIDENT_THREADS = 1024
RESIDENT_BLOCKS_PER_MULTIPROCESSOR = 1
SWEEP_BLOCKS_PER_MULTIPROCESSOR = 1
WORK_PER_BLOCK = 1 << 13  # a smaller graph takes fewer blocks, for a cheaper barrier still
_CONTROL_BYTES = 1024  # `Control` of rounds.cuh, then the kernel's own plan
_REPORT = struct.Struct("9q")
_SWEEP_REPORT = struct.Struct("2I")
_DIRECTIONS = {None: 0, "push": 1, "pull": 2}


class _Resident:
    """What the two kernels share: queues, a barrier, and a report after each launch."""

    _template: str
    _entry: str
    _counted: str  # what the report's two counts are
    _constants: dict[str, Any]
    _arguments: dict[str, Any]

    def __init__(self, backend: GpuBackend, product: Product, value_bytes: int = 0) -> None:
        pattern, lanes = product.pattern, product.lanes
        self._backend = backend
        self._slots, edges = pattern.shape[0] * lanes, pattern.nnz * lanes
        self._blocks = tuning.resident_blocks or 1 + (self._slots + edges) // WORK_PER_BLOCK
        self._shared = {
            "slot_count": self._slots,
            "even_queue": range_queue(backend, self._slots, edges),
            "odd_queue": range_queue(backend, self._slots, edges),
            "control": backend.zeros((_CONTROL_BYTES + value_bytes) // 4, UINT32),
            "slice_rounds": tuning.slice_rounds,
            "slice_nanoseconds": slice_nanoseconds(),
        }

    def advance(self, last_round: int) -> Progress:
        gpu = self._backend.gpu
        address, report = gpu.report()
        shape = {"THREADS": RESIDENT_THREADS, "BLOCKS": RESIDENT_BLOCKS_PER_MULTIPROCESSOR}
        self._backend.kernels.bind(
            self._template,
            {**self._constants, **shape},
            **self._arguments,
            **self._shared,
            last_round=last_round,
            report=Address(address),
        ).launch_resident(self._entry, self._blocks, RESIDENT_THREADS)
        gpu.synchronize()
        done, rounds, gaining, wanted_pull, *counts, more, levels, edges = _REPORT.unpack_from(
            report
        )
        if log.isEnabledFor(logging.DEBUG):
            log.debug("%s kernel: %d rounds, %s", self._entry, rounds, self._counted % (*counts,))
        opening = Opening(levels, edges)
        return Progress(bool(done), rounds, bool(gaining), bool(wanted_pull), more, opening)


class CudaRelaxation(_Resident):
    _template, _entry = "relax.cu", "relax"
    _counted = "all push; %d buckets, %d edges"

    def __init__(
        self,
        backend: GpuBackend,
        product: Product,
        state: Bitmap,
        frontier: Array,
        order: Order | None,
    ) -> None:
        super().__init__(backend, product)
        self.state = state
        constants, arguments = scattering(backend, product)
        lightest = None if order is None else order.lightest
        self._constants = {
            **constants,
            "ORDERED": order is not None,
            "HAS_LIGHTEST": lightest is not None,
            "CHASE_LANES": 0 if order is None else chase_lanes(product),
        }
        order = order or unordered(product.add.dtype)
        self._arguments = {
            **arguments,
            "result": Columns(state.values),
            "present": state.present,
            "seeds": frontier,
            "seed_count": frontier.size,
            "stamps": backend.zeros(self._slots, UINT32),
            "waiting": backend.zeros(-(-self._slots // 4), UINT32),
            "priority": order.priority,
            "horizon": float(order.horizon),
            "goal": order.goal,
            "lightest": arguments["weights"] if lightest is None else Columns(lightest),
            "chase_hops": tuning.chase_hops,
            "idle_edges": tuning.idle_round_edges,
            "wide_edges": tuning.wide_round_edges,
        }


def chase_lanes(product: Product) -> int:
    """How many lanes take a row in `chase` of relax.cu, or 0 where that does not apply."""
    pattern = product.pattern
    if product.add.kind not in ("min", "max") or not tuning.chase_hops:
        return 0
    return next((lanes for lanes in (4, 8) if pattern.nnz <= lanes * pattern.shape[0]), 0)


class CudaSearch(_Resident):
    _template, _entry = "search.cu", "search_levels"
    _counted = "%d push and %d pull"

    def __init__(
        self,
        backend: GpuBackend,
        product: Product,
        reverse: Pattern | None,
        seeds: Sparse,
        step: Traced,
    ) -> None:
        dtype = product.add.dtype
        super().__init__(backend, product, padded_size(dtype))
        size, words = self._slots, -(-self._slots // 32)
        present = backend.empty(32 * words, BOOL)  # the kernel writes whole words
        self.state = Bitmap(size, backend.empty_values(size, dtype), present[:size])
        self._constants = {"HAS_LANES": product.lanes > 1, "RANGE_EDGES": tuning.range_edges}
        back = reverse or product.pattern
        self._arguments = {
            **product_arguments(product),
            "in_offsets": back.offsets,
            "in_columns": back.columns,
            "has_in_edges": _occupied_rows(back) if reverse else backend.empty(0, UINT32),
            "can_pull": int(reverse is not None),
            "direction": _DIRECTIONS[tuning.direction],
            "pull_share": tuning.pull_share,
            "edge_count": product.pattern.nnz * product.lanes,
            "seeds": seeds.indices,
            "seed_count": seeds.indices.size,
            "seed_value": Columns(seeds.values),
            "step": step,
            "result": Columns(self.state.values),
            "present": present,
            "visited": backend.empty(2 * words, UINT32),
        }


def _occupied_rows(pattern: Pattern) -> Array:
    """A bit for each row that has entries."""
    if "occupied_rows" not in pattern.cache:
        rows = pattern.shape[0]
        words = pattern.backend.map(-(-rows // 32), _occupied_word, pattern.offsets, rows)
        pattern.backend.synchronize()  # other streams may read the cache
        pattern.cache["occupied_rows"] = words
    return pattern.cache["occupied_rows"]


def _occupied_word(word: Any, offsets: Any, rows: Any) -> Any:
    starts = [offsets[np.minimum(32 * word + bit, rows)] for bit in range(33)]
    bits = [where(starts[bit + 1] > starts[bit], np.uint32(1 << bit), 0) for bit in range(32)]
    return sum(bits[1:], bits[0])


class CudaPeeling(_Resident):
    _template, _entry = "peel.cu", "peel"
    _counted = "%d push and %d pull"

    def __init__(
        self,
        backend: GpuBackend,
        product: Product,
        pending: Array,
        seeds: Array | None,
        ranks: Array,
    ) -> None:
        """Without `seeds`, it goes through rising levels, which `ranks` gets."""
        super().__init__(backend, product)
        self.state = Bitmap(ranks.size, ranks)
        self._constants = {"HAS_LANES": product.lanes > 1, "RANGE_EDGES": tuning.range_edges}
        self._constants["RISING"] = seeds is None
        seeds = pending[:0] if seeds is None else seeds
        self._arguments = {
            **product_arguments(product),
            "pending": pending,
            "seeds": seeds,
            "seed_count": seeds.size,
            "ranks": ranks,
        }


def sweep(
    backend: GpuBackend, product: Product, state: Bitmap, schedule: Schedule, ranks: range
) -> None:
    constants, arguments = scattering(backend, product)
    (address, report), taken = backend.gpu.report(), 0
    while ranks:
        backend.kernels.bind(
            "sweep.cu",
            {**constants, "THREADS": RESIDENT_THREADS, "BLOCKS": SWEEP_BLOCKS_PER_MULTIPROCESSOR},
            **arguments,
            **schedule._asdict(),
            first_rank=ranks.start,
            rank_step=ranks.step,
            rank_count=len(ranks),
            taken=taken,
            turns=tuning.sweep_turns,
            slice_nanoseconds=slice_nanoseconds(),
            arrivals=backend.zeros(1, UINT32),
            result=Columns(state.values),
            present=state.present,
            report=Address(address),
        ).launch_resident("sweep", 1 + schedule.items.size // WORK_PER_BLOCK, RESIDENT_THREADS)
        backend.synchronize()
        done, taken = _SWEEP_REPORT.unpack_from(report)
        ranks = ranks[done:]
