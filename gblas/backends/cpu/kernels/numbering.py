"""A hash table that numbers byte strings in the order in which they arrive.

`records` holds, for each string, a word of `number << 32 | length` and then its bytes, padded to
whole words with zeros. A slot is 0, or the top half of a hash above the place of a record. Strings
go in batches, so that their slots and records are fetched from memory together.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from gblas.backends.cpu.kernels.fetching import address_of, prefetch
from gblas.backends.cpu.kernels.prelude import at, inlined, kernel

LOW = np.uint64(0xFFFFFFFF)
HALF = np.uint64(32)
ONES = ~np.uint64(0)


def _eight_bytes(_: Any, content: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return numba.uint64(content, numba.int64), build


eight_bytes: Any = intrinsic(_eight_bytes)


@inlined
def word_at(content: Any, start: int, stop: int) -> Any:
    """The first eight bytes of `content[start:stop]`, which is not empty."""
    count = min(stop - start, 8)
    if start + 8 <= content.size:
        return eight_bytes(content, start) & ONES >> at(64 - 8 * count)
    word = np.uint64(0)
    for k in range(count):
        word |= np.uint64(content[at(start + k)]) << at(8 * k)
    return word


@inlined
def bounds(offsets: Any, row: int) -> Any:
    """Without offsets, each string has eight bytes."""
    if not offsets.size:
        return 8 * row, 8 * row + 8
    return np.int64(offsets[at(row)]), np.int64(offsets[at(row + 1)])


@inlined
def tag_of(content: Any, start: int, stop: int, multiplier: Any) -> Any:
    state = at(stop - start) * multiplier
    while start < stop:
        state = (state ^ word_at(content, start, stop)) * multiplier
        state = (state ^ state >> HALF) * multiplier
        start += 8
    return state >> HALF


@inlined
def home_of(slots: Any, tag: Any) -> Any:
    return tag * at(slots.size) >> HALF


@inlined
def after(slots: Any, place: Any) -> Any:
    return place + at(1) & at(slots.size - 1)


@inlined
def candidate(slots: Any, place: Any, tag: Any) -> Any:
    """The first slot from `place` on that is empty or has this tag."""
    while slots[place] and slots[place] >> HALF != tag:
        place = after(slots, place)
    return place


@inlined
def holds(records: Any, record: Any, content: Any, start: int, stop: int) -> bool:
    if records[record] & LOW != at(stop - start):
        return False
    while start < stop:
        record += at(1)
        if records[record] != word_at(content, start, stop):
            return False
        start += 8
    return True


@kernel
def number_strings(strings: Any, numbers: Any, table: Any, scratch: Any, inserts: bool) -> int:
    """Fill in the `numbers` that are negative, and count the strings that were not found.

    With `inserts`, those are added: there must be room, and no other thread may use the table.
    """
    content, offsets = strings
    slots, records, starts, used, multiplier = table
    rows, tags, places = scratch
    missed, row = 0, 0
    while row < numbers.size:
        count = 0
        while row < numbers.size and count < rows.size:
            rows[at(count)] = row
            count += numbers[at(row)] < 0
            row += 1
        for k in range(at(count)):
            start, stop = bounds(offsets, rows[k])
            tags[k] = tag_of(content, start, stop, multiplier)
            prefetch(slots, home_of(slots, tags[k]))
        for k in range(at(count)):
            places[k] = candidate(slots, home_of(slots, tags[k]), tags[k])
            prefetch(records, slots[places[k]] & LOW)
            prefetch(records, (slots[places[k]] & LOW) + at(2))
        for k in range(at(count)):
            start, stop = bounds(offsets, rows[k])
            place = places[k]
            while slots[place] and not holds(records, slots[place] & LOW, content, start, stop):
                place = candidate(slots, after(slots, place), tags[k])
            if not slots[place]:
                missed += 1
                if not inserts:
                    continue
                number, end = used[0], used[1]
                slots[place], starts[at(number)] = tags[k] << HALF | at(end), end
                records[at(end)] = at(number) << HALF | at(stop - start)
                for first in range(start, stop, 8):
                    end += 1
                    records[at(end)] = word_at(content, first, stop)
                used[0], used[1] = number + 1, end + 1
            numbers[at(rows[k])] = records[slots[place] & LOW] >> HALF
    return missed


@kernel
def move_slots(old: Any, new: Any) -> None:
    for slot in old:
        if slot:
            place = home_of(new, slot >> HALF)
            while new[place]:
                place = after(new, place)
            new[place] = slot
