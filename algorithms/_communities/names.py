"""Renaming communities. An array of names has one for each vertex, below the number of vertices."""

from __future__ import annotations

import numpy as np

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


def _sizes(p: Primitives, names: Array) -> Array:
    sizes = p.zeros(names.size, np.int32)
    p.scatter(sizes, names.size, lambda v, of: (of[v], np.int32(1)), names, add=np.add)
    return sizes
