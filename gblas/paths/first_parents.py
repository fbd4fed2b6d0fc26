"""Smallest supporting neighbours, without reading every edge.

A vertex's in-neighbours are sorted, so the first that supports it is its parent. In a wide graph
the children of a search's first few levels would look longest, so those levels push to them.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas.backends.base import NO_COLUMN, Opening
from gblas.backends.layouts import Array, Bitmap, Sparse
from gblas.backends.tuning import tuning
from gblas.engine.edge_step import Edge, EdgeStep
from gblas.semirings._monoid import as_monoid
from gblas.semirings._tracer.dtypes import BOOL, INT32
from gblas.semirings._tracer.tracing import Closure
from gblas.storage import vectors

_WIDE_FROM_DEGREE = 8
_FIRST_HOPS, _MORE_HOPS = 64, 8  # in one call, and how many times as many in the next


def can_probe(step: EdgeStep) -> bool:
    """Probes also try edges from absent vertices, whose values must then index nothing."""
    view = step.view
    if view.distributed is not None or step.lanes > 1 or view.nnz < tuning.first_parents_from:
        return False
    gathers = any(each.op in ("load", "search") for each in step.edge.program.nodes)
    if gathers or view.T.rows_are_due():
        return not gathers
    view.T.miss_rows()
    return False


def first_parents(
    step: EdgeStep, state: Bitmap, supports: Closure, floor: Any, opening: Opening
) -> Array:
    """For each vertex that has a value: its parent, or `NO_COLUMN`.

    With an `opening`, the values are levels that count up from `floor`.
    """
    view, backend = step.view, step.view.backend
    if opening.edges and view.nnz >= _WIDE_FROM_DEGREE * state.size:
        pushed = _from_first_levels(step, state, floor + opening.levels - 1, opening.edges)
        found, wanted = pushed.values, Closure(_is_left, (state.present, pushed.present))
    else:
        found, wanted = backend.zeros(state.size, INT32), Closure(_is_present, (state.present,))
    entering = view.T.rows()
    test = Closure(_is_parent, (supports, entering.values, state.present))
    backend.first_columns(entering.pattern, wanted, test, found)
    return found


def walk_back(
    step: EdgeStep, state: Bitmap, supports: Closure, vertex: int, roots: np.ndarray, most: int
) -> np.ndarray | None:
    """From `vertex` along its parents to one of the sorted `roots`, or None after `most` hops."""
    entering, backend = step.view.T.rows(), step.view.backend
    test = Closure(_is_parent, (supports, entering.values, state.present))
    path, hops = np.array([vertex], INT32), _FIRST_HOPS
    while not (is_root := roots.take(roots.searchsorted(path), mode="clip") == path).any():
        if path[-1] == NO_COLUMN or path.size > most or path[-1] in path[:-1]:
            return None
        further = backend.follow(entering.pattern, int(path[-1]), test, min(hops, most))
        path, hops = np.concatenate([path, further]), min(hops * _MORE_HOPS, tuning.slice_rounds)
    return path[: is_root.argmax() + 1]


def _is_parent(target: Any, source: Any, position: Any, supports: Closure, *arrays: Any) -> Any:
    weights, present = arrays
    edge = Edge(weights[position], source, target, None, None, source, target)
    return supports(edge) and present[source]


def _is_present(vertex: Any, present: Any) -> Any:
    return present[vertex]


def _is_left(vertex: Any, present: Any, pushed: Any) -> Any:
    return present[vertex] & ~pushed[vertex]


def _from_first_levels(step: EdgeStep, levels: Bitmap, last: Any, edges: int) -> Bitmap:
    """The parents of the children of the levels up to `last`, which have that many `edges`."""
    backend, size = step.view.backend, levels.size
    early = Sparse(size, backend.compact(size, vectors.is_at_most, levels, last), np.True_)
    onward = Closure(_source_if_parent, (levels.values,))
    product = EdgeStep(step.view, BOOL, onward, as_monoid(min)).product(by_target=False)
    return vectors.as_bitmap(backend, backend.push(product, early, edges, sparse=False))


def _source_if_parent(_: Any, edge: Edge, levels: Any) -> Any:
    return edge.source if levels[edge.target] == levels[edge.source] + 1 else None
