"""Pairs of vertices as integer keys on the host, and the search for their edges on the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from gblas.graph.edges import Edges
from gblas.ops.entries import key_of
from gblas.semirings._tracing import Closure
from gblas.semirings._types import INT32, INT64, UINT32

_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Two bits a key in a table of 2 to 4 words a key let about one stranger in 500 through.
_FILTER_WORDS_PER_KEY = 2
_MOST_FILTER_BITS = 22


def pair_keys(sources: np.ndarray, targets: np.ndarray, *, directed: bool) -> np.ndarray:
    """As `Edges.keys`."""
    if not directed:
        sources, targets = np.minimum(sources, targets), np.maximum(sources, targets)
    return key_of(sources, targets)


def ends_of_key(key: Any) -> tuple[Any, Any]:
    return (key >> 32).astype(INT32), key.astype(INT32)


def reversed_keys(keys: np.ndarray) -> np.ndarray:
    return keys << 32 | keys >> 32


def distinct(*keys: np.ndarray) -> np.ndarray:
    """Sorted. Several times quicker than `np.unique`, which hashes."""
    ordered = np.sort(np.concatenate(keys))
    return ordered[np.append(True, ordered[1:] != ordered[:-1])[: ordered.size]]


def last_places(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """Where each key last stands in `ordered`, or -1."""
    places = np.full(keys.size, -1)
    if ordered.size:
        order = np.argsort(keys)  # a search for rising keys mispredicts few branches
        keys = keys[order]
        last = ordered.searchsorted(keys, "right") - 1
        places[order] = np.where(ordered[last] == keys, last, -1)
    return places


def among(keys: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    return last_places(keys, ordered) >= 0


def keys_of_edges(edges: Edges, numbers: Any) -> np.ndarray:
    backend = edges.backend
    return backend.to_host(backend.map(numbers.size, _key_of_listed, numbers, edges.keys()))


def _key_of_listed(k: Any, numbers: Any, key_at: Closure) -> Any:
    return key_at(numbers[k])


def edges_with(edges: Edges, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising numbers, and the keys, of the edges whose key is among the sorted `keys`.

    It reads every edge once, and a Bloom filter spares nearly all of them the search.
    """
    if not keys.size:
        return np.zeros(0, INT64), keys
    backend = edges.backend
    bits = min((_FILTER_WORDS_PER_KEY * keys.size).bit_length(), _MOST_FILTER_BITS)
    shift = np.uint64(64 - 10 - bits)
    words = np.zeros(1 << bits, UINT32)
    np.bitwise_or.at(words, *_filter_bits(keys, shift, _MIXER))
    wanted = backend.take_in(words), shift, _MIXER, backend.take_in(keys), keys.size
    numbers = backend.compact(edges.count, _is_wanted, edges.keys(), *wanted)
    return backend.to_host(numbers).astype(INT64), keys_of_edges(edges, numbers)


def _filter_bits(key: Any, shift: Any, mixer: Any) -> tuple[Any, Any]:
    hashed = (key * mixer >> shift).astype(UINT32)
    one = np.uint32(1)
    return hashed >> 10, one << (hashed & 31) | one << (hashed >> 5 & 31)


def _is_wanted(k: Any, key_at: Closure, words: Any, shift: Any, mixer: Any, *rest: Any) -> Any:
    keys, count = rest
    key = key_at(k)
    word, bits = _filter_bits(key, shift, mixer)
    return words[word] & bits == bits and _is_among(key, keys, count)


def _is_among(key: Any, keys: Any, count: Any) -> Any:
    place = keys.search(key, 0, count)
    return place < count and keys[place] == key


def multiplicity(edges: Edges, keys: np.ndarray) -> np.ndarray:
    """How many edges have each key, where 2 stands for more too. It reads only those rows."""
    backend, pattern, repeated = edges.backend, edges.rows, edges.repeated
    known = pattern.offsets, pattern.columns, edges.vertex_count, repeated, repeated.size
    return backend.to_host(backend.map(keys.size, _multiplicity, backend.take_in(keys), *known))


def _multiplicity(k: Any, keys: Any, offsets: Any, columns: Any, size: Any, *repeated: Any) -> Any:
    exists = place_in_rows(k, keys, offsets, columns, size) & 1 == 1
    return np.int8(0 if not exists else 2 if _is_among(keys[k], *repeated) else 1)


def place_in_rows(k: Any, keys: Any, offsets: Any, columns: Any, size: Any) -> Any:
    """Twice the position where the entry belongs, plus 1 if it is there. Later rows are empty."""
    row, column = (keys[k] >> 32).astype(INT64), keys[k].astype(INT32)
    stop = offsets[np.minimum(row + 1, size)]
    place = columns.search(column, offsets[np.minimum(row, size)], stop)
    return 2 * place + (place < stop and columns[place] == column)


def place_in_keys(k: Any, keys: Any, ordered: Any, count: Any) -> Any:
    """As `place_in_rows`."""
    return 2 * ordered.search(keys[k], 0, count) + _is_among(keys[k], ordered, count)
