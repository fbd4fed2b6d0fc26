"""Splitting searches by component, so that each costs only what its own component does.

Searches in separate components never meet, so they can share a lane. Components with about as many
sources form a part, which is searched as one graph.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gblas.backends.base import log
from gblas.backends.layouts import Array, offset_type
from gblas.ops.matrix import Matrix
from gblas.primitives import Primitives
from gblas.primitives.work_sharing import is_whole
from gblas.semirings._tracer.dtypes import INT32
from gblas.storage.entries import entries_in_rows
from gblas.storage.transfer import gather

FEWEST_SOURCES = 65  # fewer searches do not repay finding the components


class ComponentGroup(NamedTuple):
    """Some whole components, with their vertices numbered afresh."""

    lengths: Matrix
    sources: np.ndarray  # a row for each component, filled up with -1; or plain, for just one
    components: Array  # each vertex's row of `sources`
    vertices: Array  # each vertex in the whole graph
    positions: Array  # each entry in the whole graph


def parts_of(
    lengths: Matrix, sources: np.ndarray, least_gain: int = 4
) -> Iterator[ComponentGroup] | None:
    """They leave out components without a source. None where splitting would gain little."""
    if sources.size < FEWEST_SOURCES or not is_whole(lengths):
        return None
    p, backend, size = Primitives.unchecked(lengths), lengths._backend, lengths.shape[0]
    sets = p.join_edges(p.arange(size), lengths)
    work, degrees = p.zeros(size, np.int64), p.row_lengths(lengths)
    p.scatter(work, size, lambda k, sets, of: (sets[k], 1 + of[k]), sets, degrees, add=np.add)
    homes = gather(backend, sets, p.array(sources))
    split_work = p.reduce(np.add, sources.size, lambda k, of, at: of[at[k]] / 1, work, homes)
    if least_gain * split_work > sources.size * (size + lengths.nnz):
        return None
    return _parts(lengths, p.to_numpy(sets), sources)


def _parts(lengths: Matrix, sets: np.ndarray, sources: np.ndarray) -> Iterator[ComponentGroup]:
    p, backend = Primitives.unchecked(lengths), lengths._backend
    counts = np.bincount(sets[sources], minlength=sets.size)
    classes = np.frexp(counts)[1].astype(np.int8)[sets]  # the bits of the component's count
    sources = sources[np.argsort(sets[sources], kind="stable")]
    places, rows = np.empty(sets.size, INT32), p.csr(lengths)
    for bits in np.unique(classes[sources]):
        vertices = np.flatnonzero(classes == bits).astype(INT32)
        places[vertices] = np.arange(vertices.size, dtype=INT32)
        firsts = sets[vertices] == vertices
        components = (np.cumsum(firsts, dtype=INT32) - 1)[places[sets[vertices]]]
        own = counts[vertices[firsts]]
        table = np.full((own.size, own.max()), -1, INT32)
        table[np.arange(own.max()) < own[:, None]] = places[sources[classes[sources] == bits]]
        log.debug("%d components share %d lanes", *table.shape)
        listed, dtype = p.array(vertices), offset_type(lengths.nnz)
        offsets, nnz, entry = entries_in_rows(backend, rows.offsets, listed, dtype)
        positions = p.map(nnz, lambda k, entry: entry(k)[1], entry)
        columns = gather(backend, p.array(places), gather(backend, rows.columns, positions))
        values = gather(backend, rows.values, positions)
        matrix = p.from_csr((listed.size,) * 2, offsets, columns, values)
        table = table[0] if own.size == 1 else table
        yield ComponentGroup(matrix, table, p.array(components), listed, positions)
