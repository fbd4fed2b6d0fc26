import logging
import math
import operator
import re
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

import gblas as gb
from gblas import algorithms as alg
from tests import spec
from tests.spec import entries, matrix_of, random_matrix, random_vector

graphs = st.tuples(st.integers(0, 2**16), st.sampled_from([1, 2, 31, 33, 70]), st.booleans())


def weighted(seed, size, negative):
    """With many ties and cycles of weight zero, but no negative cycle."""
    a = random_matrix(seed, (size, size), seed % (5 * size), 0, 3)
    if not negative:
        return spec.symmetric(a) if seed % 2 else a
    height = random_vector(seed, size, size)
    return {(i, j): w + height[i] - height[j] for (i, j), w in a.items()}


def by_scipy(a, size, sources):
    nearest = csgraph.bellman_ford(spec.scipy_of(a, size), indices=sources).min(axis=0)
    return {vertex: length for vertex, length in enumerate(nearest.tolist()) if length < np.inf}


@given(graphs, st.integers(1, 3))
def test_against_scipy(device, graph, source_count):
    a, size = weighted(*graph), graph[1]
    sources = list(random_vector(graph[0], size, source_count))
    result, expected = alg.sssp(matrix_of(a, (size, size)), sources), by_scipy(a, size, sources)
    assert entries(result.distances) == expected
    spec.check_parents(result, expected, a, sources, operator.add)


@given(graphs, st.none() | st.sampled_from([-1, 0, 2, 3.5, np.inf]), st.none() | st.integers(0, 99))
def test_target_and_limit(device, tune, graph, limit, target):
    tune(idle_round_edges=2)  # narrow buckets, so that the search does stop early
    a, size = weighted(*graph), graph[1]
    target, everything = target and target % size, by_scipy(a, size, [0])
    bound = min(np.inf if limit is None else limit, everything.get(target, np.inf))
    expected = {vertex: length for vertex, length in everything.items() if length <= bound}
    result = alg.sssp(matrix_of(a, (size, size)), 0, target=target, limit=limit)
    assert entries(result.distances) == expected
    on_paths = {each for vertex in expected for each in result.path(vertex)}
    assert entries(result.parents).keys() == on_paths
    assert graph[2] or on_paths == expected.keys()  # only a negative weight leads back inside
    for vertex in list(expected)[-3:]:
        path = result.path(vertex)
        assert (path[0], path[-1]) == (0, vertex)
        assert sum(a[edge] for edge in pairwise(path)) == expected[vertex]


def test_parents_are_the_same_on_both_devices(cuda):
    for seed in range(400, 406):
        A = gb.Matrix(spec.scipy_of(weighted(seed, 50, seed % 3 == 0), 50, "f4"), device="cpu")
        assert entries(alg.sssp(A, 1).parents) == entries(alg.sssp(A.to(cuda), 1).parents)


def test_the_smallest_parents_may_form_a_cycle(device):
    a = {(0, 1): 0, (1, 0): 0, (2, 0): 1, (2, 1): 1, (1, 3): 1, (2, 3): 2}
    assert entries(alg.sssp(matrix_of(a, (4, 4)), 2).parents) == {0: 2, 1: 2, 2: 2, 3: 1}
    a = {(0, 1): 1, (1, 0): -1, (2, 0): 1, (2, 1): 2}
    assert entries(alg.sssp(matrix_of(a, (3, 3)), 2).parents) == {0: 2, 1: 2, 2: 2}


@pytest.mark.kernels
@pytest.mark.parametrize(
    "kind", ["fractional", "subnormal", "heavy bridge", "infinite", "vast range"]
)
def test_awkward_weights(device, kind):
    a = random_matrix(1, (40, 40), 170, 1, 99)
    a |= {(i + 40, j + 40): w for (i, j), w in a.items()} | {(0, 40): 5}
    change = {
        "fractional": lambda w: w / 7,
        "subnormal": lambda w: w * 2.0**-149,
        "vast range": lambda w: 2.0 ** (2 * w - 100),
    }.get(kind, float)
    a = {edge: float(np.float32(change(w))) for edge, w in a.items()}
    a[0, 40] = float(np.float32({"heavy bridge": 1e30, "infinite": np.inf}.get(kind, a[0, 40])))
    exact = by_scipy(a, 80, [0])
    result = alg.sssp(matrix_of(a, (80, 80)), 0)
    assert len(exact) > (35 if kind == "infinite" else 70)
    assert entries(result.distances) == {vertex: np.float32(sum) for vertex, sum in exact.items()}
    spec.check_parents(result, exact, a, [0], operator.add)


def test_rounding_on_a_zero_cycle_through_the_source_leaves_it_a_source(device):
    weights = np.array([1, 2**-53, 2**-53, -(1 + 2**-52)])  # the small ones are rounded off
    assert math.fsum(weights) == 0
    result = alg.sssp(gb.Matrix.from_coo([0, 1, 2, 3], [1, 2, 3, 0], weights), 0)
    assert result.distances.to_numpy() == pytest.approx([0, 1, 1, 1], abs=1e-6)
    assert result.path(3) == [0, 1, 2, 3]


def test_result_types(device):
    a = {(0, 1): 100, (1, 2): 100}
    narrow = alg.sssp(matrix_of(a, (4, 4), "i1"), 0, limit=200.5).distances
    assert (narrow.dtype, entries(narrow)) == ("i8", {0: 0, 1: 100, 2: 200})
    with pytest.raises(ValueError, match="fill="):
        narrow.to_numpy()
    floats = alg.sssp(matrix_of(a, (4, 4)), 0).distances
    assert (floats.dtype, floats.to_numpy().tolist()) == ("f4", [0, 100, 200, np.inf])
    assert entries(alg.sssp(matrix_of(a, (4, 4)), 0, weight=None).distances) == {0: 0, 1: 1, 2: 2}


def test_integers_never_wrap(device):
    big = 2**62 + 1
    chain = {(0, 1): big, (1, 2): big}
    with pytest.raises(OverflowError, match="64 bits"):
        alg.sssp(matrix_of(chain, (3, 3), "i8"), 0)
    with pytest.raises(OverflowError, match="64 bits"):
        alg.sssp(matrix_of({(0, 1): -big, (1, 2): -big}, (3, 3), "i8"), 0)
    bypassed = alg.sssp(matrix_of(chain | {(0, 2): 2**63 - 1}, (3, 3), "i8"), 0, limit=big)
    assert entries(bypassed.distances) == {0: 0, 1: big}
    result = alg.sssp(matrix_of(chain | {(0, 2): 3}, (3, 3), "i8"), 0)
    assert (entries(result.distances), result.path(2)) == ({0: 0, 1: big, 2: 3}, [0, 2])


@pytest.mark.parametrize(
    ("cycle", "dtype"),
    [
        ({(1, 1): -1}, "f4"),
        ({(1, 2): 2, (2, 1): -3}, "f4"),
        ({(1, 0): -1.5}, "f4"),
        ({(1, 2): -1e38, (2, 1): -1e38}, "f4"),  # soon stuck at minus infinity
        ({(1, 2): -(2**61), (2, 1): -(2**61)}, "i8"),  # soon stuck at the least integer
    ],
)
def test_negative_cycles(device, cycle, dtype):
    A = matrix_of({(0, 1): 1, (3, 4): -2} | cycle, (5, 5), dtype)
    for options in ({}, {"target": 1}, {"limit": 0}):
        with pytest.raises(csgraph.NegativeCycleError, match="negative") as raised:
            alg.sssp(A, 0, **options)
        assert raised.type is gb.NegativeCycleError
    assert entries(alg.sssp(A, 3).distances) == {3: 0, 4: -2}


def test_a_negative_cycle_is_found_long_before_the_round_limit(device, caplog):
    caplog.set_level(logging.DEBUG, "gblas")
    size = 6000
    with pytest.raises(gb.NegativeCycleError):
        alg.sssp(matrix_of({(0, 1): 1, (1, 2): 1, (2, 1): -2, (2, 9): 1}, (size, size)), 0)
    assert max(map(int, re.findall(r"relax kernel: (\d+) rounds", caplog.text))) < size / 10


def test_a_long_negative_path_is_no_cycle(device):
    found = alg.sssp(spec.path_graph(600, np.float32(-1)), 0)
    assert np.array_equal(found.distances.to_numpy(), -np.arange(600))


def test_a_path_beyond_the_least_float_is_no_cycle(device):
    found = alg.sssp(spec.path_graph(4, np.float32(-3e38)), 0)
    assert (found.distances[3], found.path(3)) == (-np.inf, [0, 1, 2, 3])


def test_bad_weights_and_options(device):
    A = spec.path_graph(3)
    for error, message, graph, options in [
        (ValueError, "from 2 to 1 is NaN", matrix_of({(0, 1): 1, (2, 1): np.nan}, (3, 3)), {}),
        (ValueError, "from 1 to 2 is NaN", matrix_of({(0, 1): 1, (2, 1): np.nan}, (3, 3)).T, {}),
        (ValueError, "NaN", gb.Matrix.from_coo([0], [1], np.nan, (2, 2)), {}),
        (ValueError, "minus infinity", spec.path_graph(3, -np.inf), {}),
        (TypeError, "real numbers", spec.path_graph(3, 1j), {}),
        (KeyError, "miles", A, {"weight": "miles"}),
        (IndexError, "vertex 70", A, {"target": 70}),
        (ValueError, "limit", A, {"limit": np.nan}),
    ]:
        with pytest.raises(error, match=message):
            alg.sssp(graph, 0, **options)
