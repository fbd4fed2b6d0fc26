"""Which edges or vertices an ``at=`` names."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from gblas.graph.edge_lookup import edges_with, numbered
from gblas.graph.edges import pair_keys
from gblas.graph.labels import Labels
from gblas.graph.sides import at_end
from gblas.graph.state import Owner, State
from gblas.storage.transfer import is_cupy
from gblas.tables.series import by_position, check_one_order

_USAGE = "at= takes a list of edge numbers, or a tuple (sources, targets)"


def selected(state: State, owner: Owner, at: Any) -> np.ndarray:
    """Checked positions, in the order given."""
    if owner == "vertex":
        return state.labels.position_of_each(at)
    if not isinstance(at, tuple):
        return edge_numbers(at, state.edges.count)
    ends = pair_positions(state.labels, at)
    pairs, (named,) = numbered(pair_keys(*ends, directed=state.edges.directed))
    numbers, places = edges_with(state.edges, pairs)
    counts = np.bincount(places, minlength=pairs.size)[named]
    if len(wrong := np.flatnonzero(counts != 1)):
        refuse_pair(state.labels, ends, wrong[0], counts[wrong[0]])
    number_of_pair = np.empty(pairs.size, np.int64)
    number_of_pair[places] = numbers
    return number_of_pair[named]


def edge_numbers(at: Any, count: int) -> np.ndarray:
    numbers = at.get() if is_cupy(at) else np.asarray(at)
    if numbers.size and numbers.dtype == bool:
        raise TypeError("expected edge numbers, not booleans: pass np.flatnonzero(mask)")
    if numbers.ndim != 1 or (numbers.size and numbers.dtype.kind not in "iu"):
        raise TypeError(_USAGE)
    if len(outside := numbers[(numbers < 0) | (numbers >= count)]):
        raise IndexError(f"edge {outside[0]} is out of range for {count} edges")
    return numbers.astype(np.int64)


def pair_positions(labels: Labels, pairs: tuple[Any, ...]) -> tuple[np.ndarray, np.ndarray]:
    if len(pairs) != 2:
        raise TypeError(_USAGE)
    check_one_order(None, sources=pairs[0], targets=pairs[1])
    sources, targets = (
        labels.position_of_each(at_end(labels, end, x.get() if is_cupy(x) else by_position(x)))
        for end, x in enumerate(pairs)
    )
    if sources.size != targets.size:
        raise ValueError(f"there are {sources.size} sources but {targets.size} targets")
    return sources, targets


def refuse_pair(labels: Labels, ends: tuple[np.ndarray, ...], place: int, edges: int) -> NoReturn:
    """The pair at `place` was to name one edge, and names this many."""
    source, target = labels.at(np.array([end[place] for end in ends])).tolist()
    if edges:
        raise ValueError(f"several edges join {source!r} and {target!r}: give edge numbers")
    raise KeyError(f"there is no edge from {source!r} to {target!r}")
