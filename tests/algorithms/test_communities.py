import math
import random

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gblas as gb
from gblas import algorithms as alg
from tests.algorithms.samples import by_label, edgeless, twins, untidy
from tests.data import data_path

METHODS = pytest.mark.parametrize("method", [alg.leiden, alg.louvain])


def as_sets(found):
    series = found.to_pandas()
    return [set(series.index[series == number]) for number in range(series.max() + 1)]


@pytest.mark.parametrize("directed", [False, True])
def test_modularity_against_networkx(device, directed):
    for seed, resolution, weight in (0, 1, "weight"), (1, 0.4, None), (2, 3, "weight"):
        graph, twin = untidy(seed, directed=directed)
        names = np.random.default_rng(seed).choice([-7, 0, 3, 2**40], graph.num_vertices)
        sets = [set(graph.labels[names == name]) for name in set(names)]
        expected = nx.community.modularity(twin, sets, weight, resolution)
        found = alg.modularity(graph, names, resolution, weight)
        assert found == pytest.approx(expected, abs=1e-12)


@METHODS
@pytest.mark.parametrize("directed", [False, True])
def test_against_networkx(device, method, directed):
    shortfalls = []
    for seed, resolution in enumerate([1, 1, 0.5, 2.5]):
        graph, twin = untidy(seed, size=60, count=110, directed=directed)
        found = method(graph, resolution, seed=seed)
        sets = as_sets(found)
        assert [*map(len, sets)] == sorted(map(len, sets), reverse=True)
        assert all(nx.is_connected(nx.Graph(twin.subgraph(each))) for each in sets)
        ours, theirs = (
            nx.community.modularity(twin, each, resolution=resolution)
            for each in (sets, nx.community.louvain_communities(twin, "weight", resolution, seed=0))
        )
        assert found.modularity == pytest.approx(ours, abs=1e-12)
        assert found.modularity == alg.modularity(graph, found, resolution)
        shortfalls.append(theirs - ours)
    assert np.mean(shortfalls) < 0.005


@METHODS
def test_a_seed_gives_one_answer_on_every_device(device, method):
    def run(on, seed):
        graph = gb.generators.kronecker(9, device=on).apply(lambda w: w.astype(float) / 7)
        found = method(graph, seed=seed)
        return found.to_numpy().tolist(), found.modularity

    assert run(device, 3) == run("cpu", 3) != run("cpu", 4)


@pytest.mark.parametrize(
    ("name", "igraph_median"),
    [
        ("communities/power.graph.gz", 0.9386),
        ("communities/PGPgiantcompo.graph.gz", 0.8859),
        ("metis/polblogs.graph", 0.4271),
        ("snap/facebook_combined.txt.gz", 0.8357),
        ("csv/musae_git_edges.csv.gz", 0.4566),
    ],
)
def test_public_graphs(cpu, name, igraph_median):
    graph = gb.read(data_path("graphs") / name, directed=False)
    found = [alg.leiden(graph, weight=None, seed=seed).modularity for seed in range(5)]
    assert np.median(found) >= igraph_median - 0.003


def test_digits_against_igraph(cpu):
    igraph = pytest.importorskip("igraph")
    pytest.importorskip("sklearn")
    from sklearn import datasets, metrics, neighbors

    images, digits = datasets.load_digits(return_X_y=True)
    nearest = neighbors.kneighbors_graph(images, 15)
    nearest = nearest.maximum(nearest.T)
    peer = igraph.Graph(np.argwhere(np.triu(nearest.toarray())))
    ours, theirs = [], []
    for seed in range(5):
        igraph.set_random_number_generator(random.Random(seed))
        theirs.append(peer.community_leiden("modularity").membership)
        ours.append(alg.leiden(nearest, seed=seed).to_numpy())
    ours, theirs = ([metrics.adjusted_rand_score(digits, x) for x in of] for of in (ours, theirs))
    assert np.median(ours) == pytest.approx(np.median(theirs), abs=0.03)


@METHODS
def test_start_and_iterations(cpu, method):
    graph = gb.generators.road(10)
    gains = []
    for seed in range(5):
        better = alg.leiden(graph, seed=seed, iterations=5)
        gains.append(better.modularity - alg.leiden(graph, seed=seed).modularity)
    assert min(gains) >= 0
    assert np.median(gains) > 0
    assert method(graph, seed=1, start=better).modularity >= better.modularity
    # Both ways of halving a square are as good, so each start is kept.
    square, _ = twins([(*pair, 1) for pair in ("ab", "bc", "cd", "da")], directed=False)
    for halves in [{"a", "b"}, {"c", "d"}], [{"a", "d"}, {"b", "c"}]:
        assert as_sets(method(square, start=halves)) == halves
        assert as_sets(method(square, start=halves[:1])) == halves


def test_a_start_that_is_not_connected_is_split(cpu):
    graph, _ = twins([("a", "b", 1), ("c", "d", 1)], "abcde", directed=False)
    found = alg.leiden(graph, resolution=0, start=[0] * 5)
    assert by_label(found) == {"a": 0, "b": 0, "c": 1, "d": 1, "e": 2}


@pytest.mark.parametrize("unit", [5e-324, 1e-30, 1e307, np.int64(2**60)])
def test_the_unit_of_weight_does_not_matter(cpu, unit):
    weights = np.array([5, 1, 5, 1, 5, 0]) * unit
    ring = gb.Matrix.from_coo(range(6), [1, 2, 3, 4, 5, 0], weights)
    found = alg.leiden(ring)
    assert found.to_numpy().tolist() == [0, 0, 1, 1, 2, 2]
    assert found.modularity == pytest.approx(15 / 17 - (6 * 5 + 6 * 6 + 5 * 6) / 17**2)


def test_ways_to_give_communities(cpu):
    graph, twin = twins([("a", "b", 2), ("b", "c", 1), ("c", "d", 3)], directed=False)
    names = {"d": "right", "a": "left", "c": "right", "b": "left"}
    expected = nx.community.modularity(twin, ["ab", "cd"])
    for given in (
        names,
        pd.Series(names, dtype="category"),
        [{"a", "b"}, {"c", "d"}],
        [["a", "b"], ["c", "d"]],
        ["x", "x", "y", "y"],
        np.array([True, True, False, False]),
        gb.Vector([9, 9, 4, 4]),
        alg.leiden(graph),
    ):
        assert alg.modularity(graph, given) == pytest.approx(expected)
    assert alg.modularity(graph, alg.connected_components(graph)) == pytest.approx(0)


@pytest.mark.parametrize("size", [0, 1, 33])
def test_no_edges(device, size):
    found = alg.leiden(edgeless(size))
    assert found.to_numpy().tolist() == list(range(size))
    assert math.isnan(found.modularity)
    assert math.isnan(alg.modularity(edgeless(size), found))


def test_bad_arguments(cpu):
    graph, _ = twins([("a", "b", 1), ("b", "c", 1)])
    for communities, message in [
        ({"a": 0, "b": 0}, "'c' has no community"),
        (pd.Series({"a": 0, "b": None, "c": 1}), "'b' has no community"),
        ([0, np.nan, 1], "'b' has no community"),
        ([{"a", "b"}, {"b", "c"}], "more than once"),
        ([0, 1], "2 values for 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            alg.modularity(graph, communities)
    with pytest.raises(TypeError, match="integers or text"):
        alg.modularity(graph, alg.pagerank(graph))
    for options in {"resolution": -1}, {"resolution": math.nan}, {"iterations": 0}:
        with pytest.raises(ValueError, match=next(iter(options))):
            alg.leiden(graph, **options)
    with pytest.raises(ValueError, match="not negative"):
        alg.louvain(gb.Matrix([[0, -1], [1, 0]]))


def test_communities_in_an_attribute(cpu):
    twin = nx.karate_club_graph()
    clubs = [{v for v in twin if twin.nodes[v]["club"] == club} for club in ("Mr. Hi", "Officer")]
    expected = nx.community.modularity(twin, clubs)
    assert alg.modularity(gb.Graph.from_networkx(twin), "club") == pytest.approx(expected)


def test_communities_as_floats_with_gaps_or_from_a_generator(cpu):
    twin = nx.Graph([(0, 1), (2, 3), (3, 4)])
    nx.set_node_attributes(twin, dict(enumerate([7.0, 7.0, 2.0, 2.0, 2.0])), "whole")
    nx.set_node_attributes(twin, dict(enumerate([7.0, 7.0, 2.0, 2.0, math.nan])), "gaps")
    graph = gb.Graph.from_networkx(twin)
    wanted = pytest.approx(nx.community.modularity(twin, nx.connected_components(twin)))
    assert alg.modularity(graph, nx.connected_components(twin)) == wanted
    assert alg.modularity(graph, "whole") == wanted
    assert alg.leiden(graph, start="gaps").modularity == wanted
    with pytest.raises(ValueError, match="vertex 4 has no community"):
        alg.modularity(graph, "gaps")


@METHODS
def test_a_crowd_does_not_come_and_go(device, method):
    """As on a coarse level: many heavy vertices gain by joining one light one, but only alone."""
    twin = nx.Graph((v, v, {"weight": 500 + v}) for v in range(200))
    twin.add_edges_from((v, 200 + v % 4) for v in range(200))
    theirs = nx.community.modularity(twin, nx.community.louvain_communities(twin, seed=0))
    graph = gb.Graph(gb.Matrix(nx.to_scipy_sparse_array(twin)), directed=False)
    for seed in range(3):
        found = method(graph, seed=seed)
        assert found.modularity > theirs - 1e-5
        assert len(found.sizes()) == 200
