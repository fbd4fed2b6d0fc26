"""Weights and arguments at the ends of their types give a right answer or a clear error."""

import sys

import numpy as np
import pytest

from gblas import algorithms as alg
from tests.algorithms.samples import twins
from tests.algorithms.test_apsp import each_method
from tests.spec import entries, matrix_of

pytestmark = pytest.mark.usefixtures("cpu")

MOST, LEAST, LONGEST = 2**63 - 1, -(2**63), sys.float_info.max


def graph_of(edges, dtype="f8"):
    size = 1 + max(map(max, edges))
    return matrix_of(edges, (size, size), dtype)


def chain(*weights, dtype="f8"):
    return graph_of({(k, k + 1): weight for k, weight in enumerate(weights)}, dtype)


def test_a_distance_beyond_the_floats_is_infinite(device):
    for sign in (1, -1):
        found = alg.sssp(chain(sign * 3e38, sign * 3e38, 0, dtype="f4"), 0)
        assert (found.distances[3], 3 in found.distances) == (sign * np.inf, sign < 0)


def test_an_overflow_that_a_later_edge_would_undo(device):
    for sign in (1, -1):
        found = alg.sssp(chain(sign * 3e38, sign * 3e38, -sign * 3e38, dtype="f4"), 0)
        assert (found.distances[3], found.path(3)) == (np.float32(sign * 3e38), [0, 1, 2, 3])
        with pytest.raises(OverflowError, match="does not fit in float64"):
            alg.sssp(chain(sign * LONGEST, sign * LONGEST, -sign * LONGEST), 0)


def test_a_float_overflow_matters_only_on_a_shortest_path():
    a = {(0, 1): LONGEST, (1, 2): LONGEST, (0, 2): 1, (2, 3): -2, (3, 4): np.inf}
    assert alg.sssp(graph_of(a), 0).distances.to_numpy().tolist() == [0, LONGEST, 1, -1, np.inf]


@each_method
def test_all_pairs_at_the_end_of_the_floats(method):
    for sign in (1, -1):
        with pytest.raises(OverflowError, match="does not fit in float64"):
            alg.apsp(chain(sign * LONGEST, sign * LONGEST, -sign * LONGEST), method=method)
    # Lifting these by potentials would overflow, though no distance does.
    fork = graph_of({(0, 2): LONGEST, (1, 2): -LONGEST, (2, 3): np.inf})
    apart = {(v, v): 0 for v in range(4)} | {(0, 2): LONGEST, (1, 2): -LONGEST}
    assert entries(alg.apsp(fork, method=method).distances) == apart


def test_a_refresh_that_overflows_raises_as_a_new_search_would(tune):
    tune(repair_by="routine")
    graph, _ = twins([(0, 1, 1), (2, 3, 1), (4, 5, -1)])
    routes = alg.sssp(graph, 0)
    graph.add_edges([1, 3], [2, 4], attributes={"weight": [LONGEST, LONGEST]})
    with pytest.raises(OverflowError, match="does not fit in float64"):
        routes.refresh()
    assert entries(routes.distances) == {0: 0, 1: 1}


def test_an_integer_overflow_cannot_hide():
    out_and_back = chain(MOST, MOST, -MOST, -MOST, dtype="i8")
    with pytest.raises(OverflowError, match="64 bits"):
        alg.sssp(out_and_back, 0, limit=5)
    with pytest.raises(OverflowError, match="64 bits"):
        alg.sssp(graph_of({(0, 1): LEAST, (1, 1): -1}, "i8"), 0)
    for end in (MOST, LEAST):
        assert alg.sssp(chain(end, 0, dtype="i8"), 0).distances[2] == end


@pytest.mark.parametrize("dtype", ["f8", "i8"])
def test_a_limit_of_any_size(dtype):
    A = chain(1, 2, dtype=dtype)
    for limit in (10**400, np.float64(2**63), np.uint64(2**64 - 1)):
        assert entries(alg.sssp(A, 0, limit=limit).distances) == {0: 0, 1: 1, 2: 3}
    assert entries(alg.sssp(A, 0, limit=-(10**400)).distances) == {}


def test_pagerank_with_the_least_tolerance():
    assert alg.pagerank(graph_of({(0, 1): 1, (1, 0): 1}), 0.5, tol=5e-324)[0] == 0.5


@pytest.mark.parametrize(
    "call",
    [
        lambda graph: alg.sssp(graph, 0),
        lambda graph: alg.max_flow(graph, 0, 1),
        lambda graph: alg.partition(graph, 2),
        lambda graph: alg.pagerank(graph, weight=True),
        lambda graph: alg.closeness(graph, weight=True),
        lambda graph: alg.betweenness(graph, weight=True),
        lambda graph: alg.maximal_matching(graph, weight=True),
        alg.minimum_spanning_forest,
        alg.apsp,
    ],
)
def test_a_nan_among_parallel_edges_is_named(call):
    for weights in ([np.nan, 1, np.inf], [1, np.nan, 1], [np.inf, 0, np.nan]):
        with pytest.raises(ValueError, match="from 1 to 2 is NaN"):
            call(twins([(0, 1, 1), *((1, 2, weight) for weight in weights)])[0])
