"""Float32 paths have the float64 answer, rounded once, whichever type the search ran in."""

import operator

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse import csgraph

import gblas as gb
from gblas import algorithms as alg
from gblas import semirings as sr
from tests import spec
from tests.algorithms.test_apsp import each_method, prefer_a_core
from tests.graph.updates.test_refresh import repaired  # noqa: F401
from tests.spec import entries

CEILING = 2**24
WEIGHTS = {
    "fractions": lambda random, count: random.random(count),
    "whole": lambda random, count: random.integers(0, 256, count),
    "eighths": lambda random, count: random.integers(1, 256, count) / 8,
    "whole, past the ceiling": lambda random, count: random.integers(2**19, 2**20, count),
    "whole but for one": lambda random, count: np.r_[0.5, 1.1, random.integers(1, 9, count - 2)],
}


def ladder(kind, size=120):
    """Deep, with a choice of paths."""
    random = np.random.default_rng(0)
    bands = [WEIGHTS[kind](random, size - step) for step in (1, 2)]
    rows = np.r_[np.arange(size - 1), np.arange(size - 2)]
    columns = np.r_[np.arange(1, size), np.arange(2, size)]
    return sp.csr_array((np.concatenate(bands).astype("f4"), (rows, columns)), (size, size))


def line(*weights):
    ends = np.arange(len(weights))
    return gb.Matrix.from_coo(ends, ends + 1, np.array(weights, "f4"), (ends.size + 1,) * 2)


@pytest.mark.parametrize("kind", WEIGHTS)
def test_one_source(device, kind):
    S = ladder(kind)
    A, exact = gb.Matrix(S), csgraph.dijkstra(S.astype("f8"), indices=0)
    start = gb.Vector.from_coo([0], np.zeros(1, "f4"), size=S.shape[0])
    routes, best = alg.sssp(A, 0), alg.best_paths(A, 0, sr.min_plus)
    for found in (routes.distances, best.values, gb.fixpoint(start, A, sr.min_plus)):
        assert found.dtype == "f4"
        assert np.array_equal(found.to_numpy(), exact.astype("f4"))
    spec.check_parents(routes, dict(enumerate(exact)), entries(A), [0], operator.add)
    stayed_narrow = routes._solution._problem.step.add.dtype == "f4"
    assert stayed_narrow == (kind in ("whole", "eighths"))


@each_method
@pytest.mark.parametrize("kind", [*WEIGHTS, "negative"])
def test_all_pairs(device, kind, method):
    S = ladder("fractions" if kind == "negative" else kind)
    S.data -= 0.25 * (kind == "negative")
    found = alg.apsp(S, method=method).distances
    assert found.dtype == "f4"
    assert np.array_equal(found.to_numpy(), csgraph.bellman_ford(S.astype("f8")).astype("f4"))


@pytest.mark.parametrize("kind", ["fractions", "whole", "whole, past the ceiling"])
def test_on_blocks(cpu, kind):
    S = ladder(kind)
    found = alg.sssp(gb.Graph(S).distribute(["cpu"] * 2), 0).distances.to_numpy()
    assert np.array_equal(found, csgraph.dijkstra(S.astype("f8"), indices=0).astype("f4"))


def test_other_semirings(device):
    weights = np.full(3000, 0.999, "f4")
    A, exact = line(*weights), weights.astype("f8")
    counted = sr.Semiring(min, lambda a, w: (a[0] + w, a[1] + 1), one=(np.float32(0), 0))
    assert alg.best_paths(A, 0, sr.max_plus).values[3000] == np.float32(exact.sum())
    assert alg.best_paths(A, 0, sr.max_times).values[3000] == np.float32(exact.prod())
    assert entries(alg.best_paths(A, 0, counted).values)[3000] == (np.float32(exact.sum()), 3000)


def test_seeds_between_the_weights_multiples(device):
    start = gb.Vector.from_coo([0, 1], np.array([0.3, 9], "f4"), size=3001)
    found = gb.fixpoint(start, line(*[1] * 3000), sr.min_plus).to_numpy()
    assert np.array_equal(found, (np.arange(3001.0) + np.float32(0.3)).astype("f4"))


def test_the_parent_is_on_the_path_that_is_shorter_before_rounding(device):
    weights = np.array([1e9, 1e9, 2, 1], "f4")
    A = gb.Matrix.from_coo([0, 0, 1, 2], [1, 2, 3, 3], weights, (4, 4))
    assert alg.sssp(A, 0).path(3) == alg.apsp(A).path(0, 3) == [0, 2, 3]


def test_a_limit_applies_to_the_rounded_distance(device):
    A = line(*[0.1] * 40)
    for vertex, limit in entries(alg.sssp(A, 0).distances).items():
        assert alg.sssp(A, 0, limit=limit).distances.nnz == vertex + 1


@pytest.mark.parametrize("far", [1e9, 1e30])
def test_a_negative_cycle_far_away(device, far):
    A = gb.Matrix.from_coo([0, 1, 2], [1, 2, 1], np.array([far, 1, -2], "f4"), (3, 3))
    for search in (alg.sssp, lambda *given: alg.best_paths(*given, sr.min_plus)):
        with pytest.raises(gb.NegativeCycleError):
            search(A, 0)
    assert alg.sssp(line(far, 1, -2), 0).path(3) == [0, 1, 2, 3]


@pytest.mark.parametrize("way", ["routine", "fixpoint"])
@pytest.mark.parametrize(
    ("rest", "first", "is_repair"),
    [(3, 8, True), (3, 0.5, True), (3, 0.1, False), (3, CEILING / 64 - 1, False), (0.1, 7, True)],
)
def test_refresh(device, repaired, tune, way, rest, first, is_repair):  # noqa: F811
    tune(repair_by=way)
    weights = np.full(300, rest, "f4")
    graph = gb.Graph(line(*weights))
    routes, weights[0] = alg.sssp(graph, 0), first
    graph.edge_attributes.update({"weight": weights[:1]}, at=([0], [1]))
    assert repaired(routes) == is_repair
    assert np.array_equal(routes.distances.to_numpy()[1:], weights.cumsum(dtype="f8").astype("f4"))


@pytest.mark.parametrize("kind", ["fractions", "whole, past the ceiling"])
def test_all_pairs_through_a_core(device, monkeypatch, kind):
    prefer_a_core(monkeypatch)
    S = ladder(kind)
    exact = csgraph.dijkstra(S.astype("f8"))
    assert np.array_equal(alg.apsp(S).distances.to_numpy(), exact.astype("f4"))
