"""A pull over short rows, where every entry counts. A thread owns a range of rows.

The end of a short row is a branch that cannot be predicted. So one flat loop lists the terms of
many rows, and each row then adds a fixed number of them, with the identity for those it lacks.
"""

from typing import Any

import numpy as np

from gblas.backends.cpu.kernels.prelude import at, kernel

# isort: split
from gblas.backends.cpu.kernels.operators import add, edge, load, load_weight, load_x, store

FIXED_TERMS = 4


@kernel
def pull_rows(
    start: int, stop: int, terms: Any, batch_rows: int, product: Any, x: Any, result: Any
) -> None:
    """`terms` holds the identity, and then a batch's terms. `edge` must not read its row."""
    offsets, columns, weights, _, edge_operands, add_operands, identity = product
    values, present = result
    store(terms, 0, identity)
    for first in range(start, stop, batch_rows):
        last = min(first + batch_rows, stop)
        before = np.int64(offsets[at(first)]) - 1
        for position in range(offsets[at(first)], offsets[at(last)]):
            source = columns[at(position)]
            given = load_x(x, source), load_weight(weights, position)
            term = edge(*given, (source,), (first,), (position,), (0,), edge_operands)[1]
            store(terms, position - before, term)
        for row in range(first, last):
            place = offsets[at(row)] - before
            length, total = offsets[at(row + 1)] - before - place, identity
            for k in range(FIXED_TERMS):
                if_inside = (k - length) >> 63  # all ones, or none
                total = add(total, load(terms, (place + k) & if_inside), add_operands)[1]
            for k in range(FIXED_TERMS, length):
                total = add(total, load(terms, place + k), add_operands)[1]
            store(values, row, total)
            present[at(row)] = length > 0
