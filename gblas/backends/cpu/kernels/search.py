"""A fixpoint in which the first value to arrive is final: breadth-first search.

Narrow levels are pushed on one thread, many to a call. Wide ones are pulled, with a range of rows
to each thread: an unvisited row stops at its first visited neighbour.
"""

from typing import Any

from gblas.backends.cpu.kernels.fetching import ROWS_AHEAD, prefetch, row_ahead
from gblas.backends.cpu.kernels.prelude import at, kernel, span

# isort: split
from gblas.backends.cpu.kernels.operators import (
    GUARDED,
    HAS_LANES,
    edge,
    load,
    load_weight,
    step,
    store,
)


@kernel
def next_level(level: Any, step_operands: Any) -> None:
    store(level, 0, step(load(level, 0), step_operands)[1])


@kernel
def visit(offsets: Any, lanes: int, frontier: Any, visited: Any) -> int:
    """Gives the frontier's edges."""
    edges = 0
    for slot in frontier:
        visited[at(slot)] = True
        vertex = slot // lanes if HAS_LANES else slot
        edges += offsets[at(vertex + 1)] - offsets[at(vertex)]
    return edges


@kernel
def push_levels(
    product: Any, state: Any, queue: Any, ends: Any, level: Any, step_operands: Any, limits: Any
) -> Any:
    """Push from `queue[head:tail]`, at least one level, until a limit is passed.

    `level` is a one-element column with the frontier's value.
    """
    offsets, columns, weights, lane_count, edge_operands, _, _ = product
    lanes = lane_count if HAS_LANES else 1
    values, visited = state
    head, tail = ends
    most_rounds, most_edges, widest_level = limits
    rounds = pushed = 0
    while True:
        next_level(level, step_operands)
        value, end = load(level, 0), tail
        for k in range(head, end):
            prefetch(columns, row_ahead(offsets, lanes, queue, k, end))
            source, lane = divmod(queue[at(k)], lanes)
            for position in range(at(offsets[at(source)]), at(offsets[at(source + 1)])):
                column = columns[position]
                target = column * lanes + lane
                seen = visited[at(target)]
                if GUARDED:
                    if seen:
                        continue
                    weight = load_weight(weights, position)
                    pair = (source,), (column,)
                    if not edge(value, weight, *pair, (position,), (lane,), edge_operands)[0]:
                        continue
                # No branch, since none could be predicted. The queue has a place to spare.
                visited[at(target)], queue[at(tail)] = True, target
                tail += not seen
        edges = 0
        for k in range(end, tail):
            store(values, queue[at(k)], value)
            vertex = queue[at(k)] // lanes
            edges += offsets[at(vertex + 1)] - offsets[at(vertex)]
        head = end
        rounds += 1
        if edges == 0 or edges > widest_level or rounds >= most_rounds or pushed >= most_edges:
            return head, tail, edges, rounds, pushed
        pushed += edges


@kernel
def pull_level(
    start: int, stop: int, reverse: Any, visited: Any, values: Any, level: Any, found: Any
) -> int:
    """List the rows that are reached at the front of `found[start:stop]`, and count them."""
    offsets, columns = reverse
    end = count = start
    for row in range(start, stop):  # listed first, with no branch, so that they can be fetched
        found[at(end)] = row
        end += (not visited[at(row)]) & (offsets[at(row)] < offsets[at(row + 1)])
    for k in range(start, end):
        prefetch(columns, at(offsets[at(found[at(min(k + 2 * ROWS_AHEAD, end - 1))])]))
        row = found[at(k)]
        for position in span(offsets, row):
            if visited[at(columns[position])]:
                store(values, row, load(level, 0))
                found[at(count)] = row
                count += 1
                break
    return count - start
