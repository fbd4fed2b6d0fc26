"""Union-find with path halving, without locks. A parent is always smaller than its child.

A root is hooked by compare-and-swap. Every other store points a non-root at one of its ancestors.
"""

from typing import Any

import numba
from numba.extending import intrinsic

from gblas.backends.cpu.kernels.fetching import address_of
from gblas.backends.cpu.kernels.prelude import at, inlined, kernel


def _swap_if(_: Any, array: Any, index: Any, expected: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = address_of(context, builder, signature, args[:2])
        return builder.extract_value(builder.cmpxchg(address, *args[2:], "seq_cst"), 1)

    return numba.boolean(array, numba.uint64, array.dtype, array.dtype), build


swap_if: Any = intrinsic(_swap_if)  # tells whether the element was the expected one


@inlined
def root_of(parents: Any, vertex: Any) -> Any:
    parent = parents[at(vertex)]
    above = parents[at(parent)]
    while above != parent:
        parents[at(vertex)] = above
        vertex, parent = above, parents[at(above)]
        above = parents[at(parent)]
    return parent


@kernel
def hook(parents: Any, firsts: Any, seconds: Any) -> None:
    for k in range(firsts.size):
        a, b = firsts[k], seconds[k]
        while True:
            a, b = root_of(parents, a), root_of(parents, b)
            if a == b or swap_if(parents, at(max(a, b)), max(a, b), min(a, b)):
                break


@kernel
def flatten(parents: Any) -> None:
    for vertex in range(parents.size):
        parents[vertex] = parents[at(parents[vertex])]
