"""Eigenvector, Katz and HITS scores, against NetworkX and dense linear algebra."""

import networkx as nx
import numpy as np
import pytest

import gblas as gb
from gblas import algorithms as alg
from gblas.authoring import convergence
from tests.algorithms.samples import by_label, edgeless, summed, untidy
from tests.data import data_path
from tests.oracles import NETWORKX_HITS_ALWAYS_USES_SVD


def agree(graph, twin, weight):
    twin = summed(twin, weight)
    close = {"rel": 1e-6, "abs": 1e-10}
    wanted = nx.eigenvector_centrality(twin, 10_000, 1e-14, weight="weight")
    assert by_label(alg.eigenvector(graph, weight=weight)) == pytest.approx(wanted, **close)
    wanted = nx.katz_centrality_numpy(twin, 0.02, weight="weight")
    assert by_label(alg.katz(graph, 0.02, weight=weight)) == pytest.approx(wanted, **close)
    exact = nx.hits(twin, tol=0, **({} if NETWORKX_HITS_ALWAYS_USES_SVD else {"method": "svd"}))
    for found, wanted in zip(alg.hits(graph, weight=weight), exact, strict=True):
        assert by_label(found) == pytest.approx(wanted, **close)


def test_on_each_device(device):
    agree(*untidy(0), None)


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("directed", [True, False])
def test_random_graphs(cpu, directed, weight):
    for seed in range(1, 4):
        agree(*untidy(seed, directed=directed), weight)


def test_a_public_graph(cpu):
    graph = gb.read(data_path("graphs") / "metis/lesmis.graph")
    agree(graph, graph.to_networkx(), None)


def test_the_faintest_scores_are_right_too(cpu):
    """They fall ninefold at each step along the tail."""
    twin = nx.lollipop_graph(10, 10)
    dense = nx.to_numpy_array(twin)
    scores = alg.eigenvector(gb.Graph.from_networkx(twin)).to_numpy()
    assert scores.min() < 1e-9
    assert dense @ scores / scores == pytest.approx(np.linalg.eigvalsh(dense)[-1], rel=1e-7)


@pytest.mark.parametrize("twin", [nx.star_graph(500), nx.path_graph(250)])
def test_bipartite_and_slowly_settling_graphs(cpu, twin):
    wanted = abs(np.linalg.eigh(nx.to_numpy_array(twin))[1][:, -1])
    assert alg.eigenvector(gb.Graph.from_networkx(twin)).to_numpy() == pytest.approx(wanted, 1e-8)


def test_scores_that_cannot_settle_in_time_raise_early(cpu):
    path = gb.Graph.from_networkx(nx.path_graph(2000))
    linked_cycles = gb.Matrix.from_coo([0, 1, 1, 2, 3], [1, 0, 2, 3, 2])
    for scores, graph in (
        (alg.eigenvector, path),
        (alg.hits, path),
        (alg.eigenvector, linked_cycles),
    ):
        with pytest.raises(RuntimeError, match=r"in \d{4} iterations.*would not in 100000"):
            scores(graph)


def test_components_with_equal_eigenvalues(cpu):
    """The limit is the projection of equal scores on the eigenvectors that tie."""
    twin = nx.disjoint_union_all([nx.cycle_graph(5), nx.star_graph(4), nx.path_graph(9)])
    values, vectors = np.linalg.eigh(nx.to_numpy_array(twin))
    tied = vectors[:, np.isclose(values, 2)]
    wanted = tied @ tied.sum(axis=0)
    found = alg.eigenvector(gb.Graph.from_networkx(twin)).to_numpy()
    assert found == pytest.approx(wanted / np.linalg.norm(wanted))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_of_the_weights_does_not_matter(cpu, scale):
    weights = np.array([[1.0, 2, 0], [0, 0, 3], [4, 1, 0]])
    for scores in (alg.eigenvector, lambda *a, **k: alg.hits(*a, **k).hubs):
        plain, scaled = (scores(gb.Matrix(weights * s), weight=True) for s in (1, scale))
        assert scaled.to_numpy() == pytest.approx(plain.to_numpy())


@pytest.mark.parametrize("size", [0, 4])
def test_without_edges(cpu, size):
    assert alg.eigenvector(edgeless(size)).to_numpy().tolist() == [0.5] * size
    assert alg.katz(edgeless(size)).to_numpy().tolist() == [0.5] * size
    assert alg.hits(edgeless(size)).hubs.to_numpy().tolist() == [0.25] * size


def test_refusals(cpu):
    graph, _ = untidy(0)
    for scores in (alg.eigenvector, alg.hits, alg.katz):
        with pytest.raises(RuntimeError, match=r"did not converge.*max_iterations="):
            scores(graph, max_iterations=3)
        with pytest.raises(ValueError, match="tol must"):
            scores(graph, tol=0)
        with pytest.raises(ValueError, match="not negative"):
            scores(gb.Matrix([[-1.0]]), weight=True)
    for alpha in (0.5, 5.0):  # exactly at the bound, and overflowing
        with pytest.raises(RuntimeError, match=r"any below 0\.5 "):
            alg.katz(gb.Graph.from_networkx(nx.cycle_graph(5)), alpha)
    with pytest.raises(ValueError, match=r"without a cycle.*katz"):
        alg.eigenvector(gb.Matrix([[0, 1], [0, 0]]))


def test_the_loops_are_compiled(cpu, all_compiled):
    with all_compiled(convergence, "_iterated"):
        for scores in (alg.eigenvector, alg.hits, alg.katz):
            scores(untidy(0)[0])


def test_katz_keeps_its_bound_near_the_limit_and_beside_huge_scores(cpu):
    ring = gb.Graph.from_networkx(nx.cycle_graph(5))
    found = alg.katz(ring, 0.499, normalized=False, tol=1e-3).to_numpy()
    assert found == pytest.approx(1 / (1 - 2 * 0.499), rel=1e-3)
    beside_a_cycle = gb.Matrix.from_coo([0, 2, 3], [1, 3, 2], [1e40, 1, 1], (4, 4))
    with pytest.raises(RuntimeError, match="did not converge"):
        alg.katz(beside_a_cycle, 1, weight=True)
