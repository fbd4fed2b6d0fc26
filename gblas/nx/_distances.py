"""Searches on the device, and their results as NetworkX's dictionaries."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

import gblas
from gblas import algorithms
from gblas.nx._adjacency import Adjacency, Nodes, runs
from gblas.ops.matrix import Matrix

# A block of all-pairs distances fills a GPU, yet the first rows do not wait long for it.
_BLOCK_BYTES = 1 << 26
_BYTES_PER_CELL = 9


class Reach(NamedTuple):
    """The positions that a search reached, in rising order, and their distances."""

    sources: list[int]
    positions: np.ndarray
    distances: np.ndarray
    parents: np.ndarray | None = None  # by position; a source is its own

    def nearest_first(self) -> Reach:
        order = np.argsort(self.distances, kind="stable")
        return self._replace(positions=self.positions[order], distances=self.distances[order])

    def dense(self, size: int, fill: Any) -> np.ndarray:
        distances = np.full(size, fill, self.distances.dtype)
        distances[self.positions] = self.distances
        return distances

    def lengths(self, nodes: Nodes) -> dict[Any, Any]:
        ordered, sources = self.nearest_first(), dict.fromkeys(nodes.at(self.sources), 0)
        lengths = sources.copy()
        lengths.update(zip(nodes.at(ordered.positions), ordered.distances.tolist(), strict=True))
        lengths.update(sources)  # an integer among floats too
        return lengths

    def paths(self, nodes: Nodes, *, backward: bool = False) -> dict[Any, list[Any]]:
        assert self.parents is not None
        order = self.nearest_first().positions
        return tree_paths(nodes, self.sources, order, self.parents[order], backward=backward)


def search(lengths: Matrix, sources: list[int], **bounds: Any) -> Any:
    """`sssp`, with NetworkX's error. A limit never leaves out a source."""
    if bounds.get("limit") is not None:
        bounds["limit"] = min(max(bounds["limit"], 0), sys.float_info.max)
    try:
        return algorithms.sssp(lengths, sources, **bounds)
    except gblas.NegativeCycleError:
        raise negative_cycle() from None


def negative_cycle() -> Exception:
    return nx.NetworkXUnbounded("Negative cycle detected.")


def has_negative_cycle(lengths: Matrix) -> bool:
    try:
        search(lengths, list(range(lengths.shape[0])))
    except nx.NetworkXUnbounded:
        return True
    return False


def reach(
    lengths: Matrix, sources: list[int], limit: Any = None, *, parents: bool = False
) -> Reach:
    if limit is not None and limit < 0:  # not even an edge of length zero is followed
        alone = np.unique(sources)
        return Reach(sources, alone, np.zeros_like(alone), np.arange(lengths.shape[0]))
    found = search(lengths, sources, limit=limit)
    before = found.parents.to_numpy(fill=-1) if parents else None
    positions, distances = found.distances.vector.to_coo()
    return Reach(sources, positions, distances, before)


def route(lengths: Matrix, source: list[int], target: int, limit: Any = None) -> tuple[Any, Any]:
    """The distance to `target`, or None, and the search, which has its path."""
    if limit is not None and limit < 0:
        return None, None
    found = search(lengths, source, target=target, limit=limit)
    distance = found.distances.get(target)
    return None if distance is None else distance.item(), found


def blocks(lengths: Matrix, sources: Any = None) -> Iterator[Any]:
    """`apsp` over lengths that are not negative, for some sources at a time."""
    room = max(_BLOCK_BYTES, _BYTES_PER_CELL * lengths.shape[0])
    return algorithms.apsp_blocks(lengths, sources=sources, max_memory=room)


def reach_of_each(lengths: Matrix, limit: Any = None, *, parents: bool = False) -> Iterator[Reach]:
    """From each vertex in turn."""
    negative = lengths.nnz and lengths.reduce(min) < 0
    if negative or (limit is not None and limit < 0):
        # Lifted lengths would round differently, and only a source that reaches a cycle may fail.
        for source in range(lengths.shape[0]):
            yield reach(lengths, [source], limit, parents=parents)
        return
    for block in blocks(lengths):
        distances = block.distances.to_numpy(fill=-1)
        before = block.parents.to_numpy(fill=-1) if parents else [None] * len(distances)
        for source, row, tree in zip(block.sources.tolist(), distances, before, strict=True):
            near = row >= 0
            if limit is not None:
                near &= row <= min(limit, sys.float_info.max)
            yield Reach([source], np.flatnonzero(near), row[near], tree)


def totals(lengths: Matrix, sources: Any = None) -> tuple[np.ndarray, np.ndarray]:
    """How many vertices each source reaches, itself included, and the sum of their distances."""
    counts, sums = [np.zeros(0)], [np.zeros(0)]
    for block in blocks(lengths, sources):
        for parts, term in ((counts, _one), (sums, _as_float)):
            parts.append(block.distances.apply(term).reduce(np.add, axis=1).to_numpy())
    return np.concatenate(counts), np.concatenate(sums)


def _one(distance: Any) -> Any:
    return np.float64(1)


def _as_float(distance: Any) -> Any:
    return distance.astype(np.float64)


def tree_paths(
    nodes: Nodes, sources: list[int], order: Any, parents: Any, *, backward: bool = False
) -> dict[Any, list[Any]]:
    """The path to each of `order`, whose parents are `parents`; or with `backward`, from it."""
    paths: list[Any] = [None] * len(nodes)
    names = nodes.all
    for source in sources:
        paths[source] = [names[source]]
    for vertex, parent in _parents_first(order, parents, len(nodes)):
        step = [names[vertex]]
        paths[vertex] = step + paths[parent] if backward else paths[parent] + step
    listed = sources + order.tolist()
    return dict(zip(nodes.at(listed), map(paths.__getitem__, listed), strict=True))


def _parents_first(order: np.ndarray, parents: np.ndarray, size: int) -> Iterator[tuple[int, int]]:
    """Each vertex but the sources, with its parent."""
    places = np.empty(size, np.int64)
    places[order] = own = np.arange(order.size)
    above, has_parent = places[parents], parents != order
    steps = own
    if (above > own).any():  # after an edge that is not positive: go by depth instead
        depths = has_parent.astype(np.int64)
        while has_parent[above].any():
            depths, above = depths + depths[above], above[above]
        steps = np.argsort(depths)
    steps = steps[has_parent[steps]]
    return zip(order[steps].tolist(), parents[steps].tolist(), strict=True)


def predecessor_lists(arcs: Adjacency, tight: np.ndarray, order: np.ndarray) -> dict[Any, Any]:
    """For each of `order`, the distinct tails of its `tight` arcs, also in that order."""
    ranks = np.empty(len(arcs.nodes), np.int64)
    ranks[order] = np.arange(order.size)
    pairs = np.unique(ranks[arcs.heads[tight]] * order.size + ranks[arcs.tails[tight]])
    heads, tails = np.divmod(pairs, order.size)
    lists = runs(arcs.nodes.at(order[tails]), np.bincount(heads, minlength=order.size))
    return dict(zip(arcs.nodes.at(order), lists, strict=True))
