"""Pairs of vertices as integer keys on the host, and the search for their edges on the device."""

from __future__ import annotations

import operator
from functools import reduce
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from gblas.backends.rows import bit_of
from gblas.graph.edges import Edges
from gblas.semirings._tracer.dtypes import INT32, INT64, UINT32
from gblas.semirings._tracer.tracing import Closure
from gblas.storage.entries import is_among

_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Four bits a key in a table of 2 to 4 words a key let about one stranger in 3,000 through. A few
# keys get a table that still fits the nearest cache, and lets hardly any through.
_FILTER_WORDS_PER_KEY, _BITS_PER_KEY, _FEWEST_FILTER_BITS = 2, 4, 12
_MOST_FILTER_BITS = 22
_TABLE_FLAGS_PER_KEY = 16
_MOST_COMPARISONS = 1 << 13  # which take less than making a table


def ends_of_key(key: Any) -> tuple[Any, Any]:
    return (key >> 32).astype(INT32), key.astype(INT32)


def reversed_keys(keys: np.ndarray) -> np.ndarray:
    return keys << 32 | keys >> 32


def distinct(keys: np.ndarray) -> np.ndarray:
    """Sorted. Several times quicker than `np.unique`, which hashes."""
    ordered = np.sort(keys)
    return ordered[_starts_run(ordered)]


def numbered(*keys: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The `distinct` keys of all the arrays, and where each array's keys stand among them."""
    joined = np.concatenate(keys)
    order = np.argsort(joined)
    ordered, places = joined[order], np.empty(joined.size, np.intp)
    is_first = _starts_run(ordered)
    places[order] = np.cumsum(is_first) - 1
    bounds = pairwise(accumulate([each.size for each in keys], initial=0))
    return ordered[is_first], [places[start:stop] for start, stop in bounds]


def _starts_run(ordered: np.ndarray) -> np.ndarray:
    starts = np.ones(ordered.size, bool)
    starts[1:] = ordered[1:] != ordered[:-1]
    return starts


def among(keys: np.ndarray, others: np.ndarray) -> np.ndarray:
    """As `np.isin`. A table of hashes first rules out most keys, which is far quicker."""
    if keys.size * others.size <= _MOST_COMPARISONS:
        return (keys[:, None] == others).any(axis=1)
    bits = (_TABLE_FLAGS_PER_KEY * others.size + 1).bit_length()
    table = np.zeros(1 << bits, bool)
    table[_slot(others, bits)] = True
    found = table[_slot(keys, bits)]
    if (doubted := np.flatnonzero(found)).size:
        ordered = np.sort(others)
        found[doubted] = ordered[ordered.searchsorted(keys[doubted], "right") - 1] == keys[doubted]
    return found


def _slot(keys: np.ndarray, bits: int) -> np.ndarray:
    return (keys * _MIXER >> np.uint64(64 - bits)).view(INT64)


def keys_of_edges(edges: Edges, numbers: Any) -> np.ndarray:
    backend = edges.backend
    return backend.to_host(backend.map(numbers.size, _key_of_listed, numbers, edges.keys()))


def _key_of_listed(k: Any, numbers: Any, key_at: Closure) -> Any:
    return key_at(numbers[k])


def edges_with(edges: Edges, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rising numbers of the edges whose key is among the sorted `keys`, and its place there.

    It reads every edge once, with no branch, and searches for only those that pass a Bloom filter.
    """
    if not keys.size:
        return np.zeros(0, INT64), np.zeros(0, INT64)
    backend = edges.backend
    bits = (_FILTER_WORDS_PER_KEY * keys.size).bit_length()
    bits = min(max(bits, _FEWEST_FILTER_BITS), _MOST_FILTER_BITS)
    hashing, key_at = (np.uint64(64 - bits), _MIXER), edges.keys()
    words, wanted = backend.zeros(1 << bits, UINT32), backend.take_in(keys)
    backend.combine(words, operator.or_, keys.size, _bits_of_listed, wanted, *hashing)
    passed = backend.compact(edges.count, _passes, key_at, words, *hashing)
    both = backend.map(2 * passed.size, _number_or_place, passed, key_at, wanted, keys.size)
    numbers, places = backend.to_host(both).reshape(-1, 2).T
    return numbers[places >= 0], places[places >= 0]


def _bits_of_listed(k: Any, keys: Any, shift: Any, mixer: Any) -> Any:
    return _filter_bits(keys[k], shift, mixer)


def _number_or_place(k: Any, numbers: Any, key_at: Closure, keys: Any, count: Any) -> Any:
    """Side by side, to reach the host together. A stranger's place is -1."""
    number = numbers[k >> 1].astype(INT64)
    place = np.minimum(keys.search(key_at(number), 0, count), count - 1)
    return np.where(k & 1, np.where(keys[place] == key_at(number), place, -1), number)


def _filter_bits(key: Any, shift: Any, mixer: Any) -> tuple[Any, Any]:
    hashed = key * mixer
    rest = (hashed >> shift - np.uint64(5 * _BITS_PER_KEY)).astype(UINT32)
    bits = [bit_of(rest >> 5 * place) for place in range(_BITS_PER_KEY)]
    return (hashed >> shift).astype(UINT32), reduce(operator.or_, bits)


def _passes(k: Any, key_at: Closure, words: Any, shift: Any, mixer: Any) -> Any:
    word, bits = _filter_bits(key_at(k), shift, mixer)
    return words[word] & bits == bits


def multiplicity(edges: Edges, keys: np.ndarray) -> np.ndarray:
    """How many edges have each key, where 2 stands for more too. It reads only those rows."""
    backend, pattern, repeated = edges.backend, edges.rows, edges.repeated
    known = pattern.offsets, pattern.columns, edges.vertex_count, repeated, repeated.size
    return backend.to_host(backend.map(keys.size, _multiplicity, backend.take_in(keys), *known))


def _multiplicity(k: Any, keys: Any, offsets: Any, columns: Any, size: Any, *repeated: Any) -> Any:
    exists = place_in_rows(k, keys, offsets, columns, size) & 1 == 1
    return np.int8(0 if not exists else 2 if is_among(keys[k], *repeated) else 1)


def place_in_rows(k: Any, keys: Any, offsets: Any, columns: Any, size: Any) -> Any:
    """Twice the position where the entry belongs, plus 1 if it is there. Later rows are empty."""
    row, column = (keys[k] >> 32).astype(INT64), keys[k].astype(INT32)
    stop = offsets[np.minimum(row + 1, size)]
    place = columns.search(column, offsets[np.minimum(row, size)], stop)
    return 2 * place + (place < stop and columns[place] == column)
