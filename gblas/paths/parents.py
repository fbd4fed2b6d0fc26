"""The edges that account for a fixpoint's values: parents, and proof of an improving cycle.

An edge supports its target if what it carries is at least as good as the target's value. Every
value came along such an edge, so supporting edges lead from the seeds to all values, unless a
cycle has improved on itself. Parents are found afterwards from these edges, because parents
carried along with the values can form cycles where weights are zero.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas.backends.base import NO_COLUMN, Backend, Function, Opening
from gblas.backends.layouts import Array, Bitmap, Sparse, Storage
from gblas.engine.edge_step import Edge, EdgeStep, along
from gblas.engine.mask import Mask
from gblas.engine.push_pull import edge_reduce
from gblas.ops.vector import Vector
from gblas.paths.first_parents import can_probe, first_parents, walk_back
from gblas.paths.iteration import Outcome, Settings, iterate
from gblas.semirings import Monoid, min_plus
from gblas.semirings._monoid import as_monoid
from gblas.semirings._tracer.dtypes import INT32, Values
from gblas.semirings._tracer.symbols import convert, same, where
from gblas.semirings._tracer.tracing import Closure
from gblas.storage import vectors
from gblas.storage.transfer import gather

# Rounding on a cycle of weight zero can lower values by about this much of the greatest one.
_ROUNDING_IN_ULPS = 64
_ROOTED, _LOST = np.int32(-1), np.int32(-2)  # in place of an ancestor's slot


def has_improving_cycle(step: EdgeStep, add: Monoid, seeds: Storage, state: Bitmap) -> bool:
    return not is_founded(step, add, seeds, state, _rounding(step.view.backend, state))


def is_founded(step: EdgeStep, add: Monoid, seeds: Storage, state: Bitmap, slack: Any) -> bool:
    """Whether supporting edges lead from the seeds to every value."""
    backend = step.view.backend
    hops = _hops(step, _roots(backend, seeds, state, slack), _supports(step, add, state, slack))
    return vectors.count(backend, hops) >= vectors.count(backend, state)


def parents(
    step: EdgeStep, add: Monoid, seeds: Storage, outcome: Outcome, floor: Any, *, acyclic: bool
) -> Bitmap:
    """Each vertex's smallest supporting neighbour; a seed is its own parent.

    `acyclic` says that the values are a search's levels. Otherwise, where that choice would run in
    a circle, a neighbour of equal value counts only if it is fewer edges from a seed. With negative
    weights, a circle can also join unequal values: then that goes for every neighbour.

    `floor` is None, or the value of every seed, where no value is better.
    """
    backend, state = step.view.backend, outcome.state
    roots = vectors.as_sparse(backend, seeds)
    if floor is None:
        roots = _roots(backend, seeds, state, None)
    if can_probe(step):
        opening = outcome.opening if acyclic and floor is not None else Opening()
        found = first_parents(step, state, _probing(step, add, state, floor), floor, opening)
        backend.scatter([found], roots.indices.size, lambda k, at: (at[k], at[k]), roots.indices)
        chosen = state._replace(values=found)
        if acyclic or _all_descend(step, add, chosen, state):
            return chosen
        chosen = backend.map_some(state.size, _if_found, chosen)
    else:
        smallest = _smallest_source(step, state, _supports(step, add, state, None))
        chosen = vectors.writable(backend, smallest, np.int32(0))
        backend.scatter(chosen[1:], roots.indices.size, _own_parent, roots.indices, step.lanes)
        if acyclic:
            return chosen
    total = vectors.count(backend, state)
    sound, count = _rooted(backend, chosen, step.lanes, total)
    if count == total:
        return chosen
    unsound = ~Vector._of(backend, Bitmap(state.size, np.True_, sound)).structure
    for slack in (None, _rounding(backend, state)):
        roots, supports = _roots(backend, seeds, state, slack), _supports(step, add, state, slack)
        hops = _hops(step, roots, supports)
        if vectors.count(backend, hops) < total:
            continue
        for only_ties in (np.True_, np.False_):
            admits = Closure(_is_nearer, (supports, hops.values, state.values, only_ties))
            nearer = vectors.as_bitmap(backend, _smallest_source(step, state, admits, unsound))
            mended = backend.map_some(state.size, _either, sound, chosen.values, nearer)
            backend.scatter(mended[1:], roots.indices.size, _own_parent, roots.indices, step.lanes)
            if _rooted(backend, mended, step.lanes, total)[1] == total:
                return mended
    raise ValueError("no single path gives each value, so there are no parents: add must choose")


def path_to(
    step: EdgeStep,
    add: Monoid,
    seeds: Storage,
    outcome: Outcome,
    floor: Any,
    vertex: int,
    most: int,
) -> np.ndarray | None:
    """The path that `parents` gives, by walking back. None where that does not work or pay."""
    if floor is None or not can_probe(step):
        return None
    backend, state = step.view.backend, outcome.state
    roots = backend.to_host(vectors.as_ordered(backend, seeds).indices)
    found = walk_back(step, state, _probing(step, add, state, floor), vertex, roots, most)
    return None if found is None else found[::-1].copy()


def _probing(step: EdgeStep, add: Monoid, state: Bitmap, floor: Any) -> Closure:
    supports = _supports(step, add, state, None)
    if floor is None or step.view.is_iso:
        return supports
    return Closure(_if_short_enough, (supports, step.operator, state.values, floor))


def _if_short_enough(
    edge: Edge, supports: Closure, extend: Function, values: Any, floor: Any
) -> Any:
    """Many edges are longer than their target's whole path, which spares reading their source."""
    return extend(floor, edge) <= values[edge.target] and supports(edge)


def _all_descend(step: EdgeStep, add: Monoid, parents: Bitmap, state: Bitmap) -> bool:
    """Whether every parent has a better value than its child, so that they form no cycle."""
    if step.add.kind not in ("min", "max"):
        return False
    return not step.view.backend.reduce(max, state.size, _is_level, add, parents, state.values)


def _is_level(k: Any, add: Monoid, parents: Bitmap, values: Any) -> Any:
    parent = parents.values[k]
    if ~parents.present[k] | (parent == k):
        return False
    if parent == NO_COLUMN:
        return True
    return same(convert(add(values[k], values[parent]), values.dtype), values[k])


def _if_found(k: Any, parents: Bitmap) -> Any:
    return parents.values[k] if parents.present[k] & (parents.values[k] != NO_COLUMN) else None


def _rooted(backend: Backend, parents: Bitmap, lanes: int, most: int) -> tuple[Array, int]:
    """Flags for the slots whose parents lead to a root, and their number. By pointer doubling."""
    above, count = backend.map(parents.size, _parent_slot, parents, np.int32(lanes)), -1
    while True:
        before, count = count, int(backend.reduce(np.add, parents.size, _one_if_rooted, above) or 0)
        if count in (before, most):  # a tree has a vertex at every depth short of its greatest
            break
        above = backend.map(parents.size, _further_up, above)
    return backend.map(parents.size, lambda k, above: above[k] == _ROOTED, above), count


def roots_of(parents: Vector) -> Vector:
    """Where each chain of parents ends. By pointer doubling."""
    backend, size = parents._backend, parents.size
    forest = vectors.as_bitmap(backend, parents._share())
    above = backend.map(size, _parent_or_own, forest)
    while backend.reduce(max, size, lambda k, above: above[above[k]] != above[k], above):
        above = gather(backend, above, above)
    return Vector._of(backend, forest._replace(values=above))


def with_ancestors(parents: Vector, kept: Array) -> Vector:
    """Those of the vertices that `kept` flags, and of their ancestors. By pointer doubling."""
    backend, size = parents._backend, parents.size
    forest = vectors.as_bitmap(backend, parents._share())
    above = backend.map(size, _parent_or_own, forest)
    while True:
        before, kept = kept, backend.full(size, kept)
        backend.combine(kept, max, size, lambda k, to, of: (to[k], of[k]), above, before)
        if not backend.reduce(max, size, lambda k, a, b: a[k] != b[k], kept, before):
            return Vector._of(backend, forest._replace(present=kept))
        above = gather(backend, above, above)


def _parent_or_own(k: Any, forest: Bitmap) -> Any:
    return forest.values[k] if forest.present[k] else k.astype(INT32)


def supporting(step: EdgeStep, add: Monoid, state: Bitmap, *edges: Values) -> Array:
    """A flag for each of some edges, given as their weights, sources and targets."""
    test = _supports(step, add, state, None)
    return step.view.backend.map(edges[1].size, _listed_supports, test, *edges)


def _listed_supports(k: Any, supports: Closure, weights: Any, sources: Any, targets: Any) -> Any:
    ends = sources[k], targets[k]
    return supports(Edge(weights[k], *ends, None, None, *ends))


def _parent_slot(k: Any, parents: Bitmap, lanes: Any) -> Any:
    slot = parents.values[k] * lanes + k.astype(INT32) % lanes
    return where(parents.present[k], where(slot == k, _ROOTED, slot), _LOST)


def _further_up(k: Any, above: Any) -> Any:
    return above[k] if above[k] < 0 else above[above[k]]


def _one_if_rooted(k: Any, above: Any) -> Any:
    return (above[k] == _ROOTED).astype(INT32)


def _own_parent(k: Any, slots: Any, lanes: Any) -> Any:
    return slots[k], slots[k] // lanes, True


def _roots(backend: Backend, seeds: Storage, state: Bitmap, slack: Any) -> Sparse:
    """The seeds that kept their values, to within `slack`."""
    unchanged = Closure(_is_unchanged, (state, slack))
    return vectors.as_sparse(backend, vectors.restricted(backend, seeds, unchanged))


def _is_unchanged(k: Any, value: Any, final: Bitmap, slack: Any) -> Any:
    kept = same(value, final.values[k])
    if slack is not None:
        kept |= abs(value - final.values[k]) <= slack
    return final.present[k] & kept


def _rounding(backend: Backend, state: Bitmap) -> Any:
    dtype = state.values.dtype
    if dtype.kind != "f":
        return None
    return dtype.type(_ROUNDING_IN_ULPS * np.finfo(dtype).eps * greatest_magnitude(backend, state))


def greatest_magnitude(backend: Backend, state: Bitmap) -> float:
    """Of the finite values."""
    return float(backend.reduce(max, state.size, _finite_magnitude, state) or 0)


def _finite_magnitude(k: Any, state: Bitmap) -> Any:
    return abs(state.values[k]) if state.present[k] & np.isfinite(state.values[k]) else None


def _supports(step: EdgeStep, add: Monoid, state: Bitmap, slack: Any) -> Closure:
    """Edge -> whether it supports its target"""
    # "Any" has no order, so there only an equal value supports.
    return Closure(
        _is_supporting, (step.operator, None if step.add.kind == "any" else add, state, slack)
    )


def _is_supporting(edge: Edge, operator: Function, add: Any, state: Bitmap, slack: Any) -> Any:
    carried = operator(state.values[edge.source_slot], edge)
    if carried is None:
        return False
    value = state.values[edge.target_slot]
    best = value if add is None else convert(add(value, carried), state.values.dtype)
    good = same(best, carried)
    if slack is not None:
        good |= abs(carried - value) <= slack
    return good & state.present[edge.target_slot] & (edge.source != edge.target)


def _is_nearer(edge: Edge, supports: Closure, hops: Any, values: Any, only_ties: Any) -> Any:
    source, target = edge.source_slot, edge.target_slot
    exempt = only_ties & ~same(values[source], values[target])
    return supports(edge) & (exempt | (hops[source] < hops[target]))


def _either(k: Any, first: Any, yes: Any, no: Bitmap) -> Any:
    return yes[k] if first[k] else no.values[k] if no.present[k] else None


def _hops(like: EdgeStep, roots: Sparse, admits: Closure) -> Bitmap:
    """Breadth-first levels over the edges that `admits`."""
    operator = along(lambda hops, _: hops + 1, admits)
    step = EdgeStep(like.view, INT32, operator, min_plus.add, like.lanes)
    return iterate(roots._replace(values=np.int32(0)), step, Settings()).state


def _smallest_source(
    like: EdgeStep, state: Bitmap, admits: Closure, mask: Mask | None = None
) -> Storage:
    operator = along(lambda _, edge: edge.source, admits)
    step = EdgeStep(like.view, state.values.dtype, operator, as_monoid(min), like.lanes)
    return edge_reduce(state, step, mask)


def has_edge(step: EdgeStep, state: Bitmap, test: Function) -> bool:
    """Whether `test(source's value, weight, target's value)` for an edge, or a loop."""
    sources = _smallest_source(step, state, Closure(_passes, (state, test)))
    return vectors.count(step.view.backend, sources) > 0


def _passes(edge: Edge, state: Bitmap, test: Function) -> Any:
    x, value = state.values[edge.source_slot], state.values[edge.target_slot]
    return state.present[edge.target_slot] & test(x, edge.weight, value)
