"""Renaming communities. An array of names has one for each vertex, below the number of vertices."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from gblas.authoring import GraphInput, by_label
from gblas.primitives import Array, Primitives


def numbered(p: Primitives, names: Array) -> tuple[Array, int]:
    """The names closed up from 0, in the same order, and how many there are."""
    before = p.scan(names.size, lambda k, sizes: sizes[k] > 0, _sizes(p, names), dtype=np.int32)
    return p.take(before, names), p.item(before, -1)


def by_falling_size(p: Primitives, names: Array) -> Array:
    order = p.argsort(p.map(names.size, lambda k, sizes: -sizes[k], _sizes(p, names)))
    ranks = p.empty(names.size, np.int32)
    p.scatter(ranks, names.size, lambda k, order: (order[k], k.astype(np.int32)), order)
    return p.take(ranks, names)


def lifted(p: Primitives, names: Array, groups: Array, count: int) -> Array:
    """For groups that each lie within a community, that community's first group."""
    of_group, first = p.zeros(count, np.int32), p.full(names.size, np.int32(count))
    p.scatter(of_group, names.size, lambda v, a, b: (a[v], b[v]), groups, names, add=max)
    p.scatter(first, count, lambda k, of: (of[k], k.astype(np.int32)), of_group, add=min)
    return p.take(first, of_group)


def given(p: Primitives, g: GraphInput, communities: Any, argument: str, *, of_all: bool) -> Array:
    """Names for a user's communities. Unless `of_all`, a vertex without one is alone."""
    communities = _as_integers(g, communities, argument)
    vector = g.vector(communities, argument, codes=True, skip_unknown=True)
    if vector.dtype.kind == "f":  # as pandas makes of integers with gaps
        vector = vector.select(lambda name: name == name)
        if not vector.select(lambda name: name != np.floor(name) or abs(name) >= 2.0**63).nnz:
            vector = vector.astype(np.int64)
    if vector.nnz and vector.dtype.kind not in "biu":
        raise TypeError(f"{argument} must be named by integers or text, not by {vector.dtype}")
    values, present = p.cells(vector.apply(lambda name: name.astype(np.int64)))
    if of_all and vector.nnz < g.size:
        gap = p.first(g.size, lambda v, present: ~present[v], present) or 0
        raise ValueError(f"vertex {g.label(gap)!r} has no community")
    members = p.compact(g.size, lambda v, present: present[v], present)
    members = p.take(members, p.argsort(p.take(values, members)))
    names = p.arange(g.size)
    p.scatter(names, members.size, _first_of_run, members, p.take(values, members))
    return names


def _as_integers(g: GraphInput, communities: Any, argument: str) -> Any:
    """On the host, anything hashable names a community, but None and NaN are gaps."""
    pairs: Iterable[tuple[Any, Any]]
    is_array = isinstance(communities, np.ndarray) and communities.dtype.kind in "biu"
    if is_array or hasattr(communities, "vector"):  # a result stays on its device
        return communities
    if isinstance(communities, Iterator):  # as many of NetworkX's functions give
        communities = list(communities)
    if isinstance(communities, list | tuple | np.ndarray):
        if len(communities) and isinstance(communities[0], Set | list | tuple):
            members = {v: number for number, each in enumerate(communities) for v in each}
            if len(members) < sum(map(len, communities)):
                raise ValueError(f"a vertex is in {argument} more than once")
            return members
        if len(communities) != g.size:
            raise ValueError(f"{argument} has {len(communities)} values for {g.size} vertices")
        pairs = zip(g.labels(np.arange(g.size)).tolist(), communities, strict=True)
    elif isinstance(communities, Mapping):
        pairs = communities.items()
    elif hasattr(communities, "dropna"):
        pairs = by_label(communities.dropna(), argument).items()
    else:
        return communities
    codes: dict[Any, int] = {}
    return {v: codes.setdefault(c, len(codes)) for v, c in pairs if c is not None and c == c}


def _first_of_run(k: Any, members: Array, values: Array) -> Any:
    return members[k], members[values.search(values[k], 0, k)].astype(np.int32)


def _sizes(p: Primitives, names: Array) -> Array:
    sizes = p.zeros(names.size, np.int32)
    p.scatter(sizes, names.size, lambda v, of: (of[v], np.int32(1)), names, add=np.add)
    return sizes
