"""What every kernel and generated operator uses."""

from typing import Any

import numpy as np

from gblas.backends.cpu.compiled import inlined
from gblas.backends.cpu.compiled import kernel as kernel

at = np.uint64  # an unsigned index skips the test for a negative one


@inlined
def span(offsets: Any, row: int) -> range:
    """The positions of a row's entries."""
    return range(at(offsets[at(row)]), at(offsets[at(row + 1)]))


@inlined
def search(array: Any, start: int, stop: int, value: Any) -> int:
    while start < stop:
        middle = (start + stop) >> 1
        if array[at(middle)] < value:
            start = middle + 1
        else:
            stop = middle
    return start


@inlined
def integer_power(base: Any, exponent: Any) -> Any:
    result, square, left = np.uint64(1), np.uint64(base), np.uint64(exponent)
    while left:
        if left & np.uint64(1):
            result *= square
        square *= square
        left >>= np.uint64(1)
    return result


@inlined
def bit_count(word: Any) -> Any:
    """Sums over 2, 4, 8 and 64 bits, which LLVM turns into one instruction."""
    u = np.uint64
    sums = u(word) - (u(word) >> u(1) & u(0x5555555555555555))
    sums = (sums & u(0x3333333333333333)) + (sums >> u(2) & u(0x3333333333333333))
    sums = (sums + (sums >> u(4))) & u(0x0F0F0F0F0F0F0F0F)
    return sums * u(0x0101010101010101) >> u(56)
