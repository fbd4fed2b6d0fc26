import math
import tracemalloc
from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import gblas as gb
from gblas import algorithms as alg
from gblas.algorithms import _most_similar
from gblas.primitives import Primitives
from tests.algorithms.samples import edgeless, untidy
from tests.data import data_path

FORMULAS = {
    "jaccard": lambda a, b, degree: len(a & b) / len(a | b),
    "overlap": lambda a, b, degree: len(a & b) / min(len(a), len(b)),
    "sorensen": lambda a, b, degree: 2 * len(a & b) / (len(a) + len(b)),
    "cosine": lambda a, b, degree: len(a & b) / math.sqrt(len(a) * len(b)),
    "adamic_adar": lambda a, b, degree: sum(1 / math.log(max(2, degree(w))) for w in a & b),
    "resource_allocation": lambda a, b, degree: sum(1 / degree(w) for w in a & b),
    "common": lambda a, b, degree: len(a & b),
}


def loopless(twin, direction="both"):
    plain = nx.DiGraph(nx.Graph(twin) if direction == "both" else twin)
    plain.remove_edges_from(list(nx.selfloop_edges(plain)))
    return plain.reverse() if direction == "in" else plain


def score(plain, u, v, measure):
    a, b = set(plain[u]), set(plain[v])
    return FORMULAS[measure](a, b, plain.in_degree) if a & b else 0


def best(plain, u, k, measure, include_neighbors):
    others = {v for w in plain[u] for v in plain.pred[w]} - {u}
    others -= set() if include_neighbors else set(plain[u])
    scores = {v: score(plain, u, v, measure) for v in sorted(others)}
    return dict(sorted(scores.items(), key=lambda item: -round(item[1], 11))[:k])


def assert_best(graph, plain, k, measure, include_neighbors, **options):
    found = alg.most_similar(graph, k, None, measure, include_neighbors, **options).to_pandas()
    expected = [
        (u, *item) for u in plain for item in best(plain, u, k, measure, include_neighbors).items()
    ]
    assert list(zip(found.vertex, found.other, strict=True)) == [row[:2] for row in expected]
    assert found.score.tolist() == pytest.approx([row[2] for row in expected], 1e-10)


def scores(graph, *arguments, **options):
    return Primitives(graph.device).to_numpy(alg.similarity(graph, *arguments, **options)).tolist()


@pytest.mark.parametrize(
    ("measure", "theirs"),
    [("jaccard", nx.jaccard_coefficient), ("adamic_adar", nx.adamic_adar_index)],
)
def test_against_networkx(device, measure, theirs):
    graph, twin = untidy(1)
    pairs = [(u, v) for u, v in product(twin, twin) if u != v]
    expected = [row[2] for row in theirs(nx.Graph(loopless(twin)), pairs)]
    assert scores(graph, tuple(zip(*pairs, strict=True)), measure) == pytest.approx(expected)
    assert_best(graph, loopless(twin), 3, measure, False)


@pytest.mark.parametrize("measure", FORMULAS)
def test_each_edge_and_the_best_partners(cpu, measure):
    for seed, direction in enumerate(("both", "out", "in", "both")):
        graph, twin = untidy(seed, directed=seed < 3)
        plain, edges = loopless(twin, direction), graph.to_pandas()
        expected = [score(plain, *pair, measure) for pair in edges[["source", "target"]].values]
        assert scores(graph, measure=measure, direction=direction) == pytest.approx(expected)
        assert_best(graph, plain, (1, 4, 10**9, 2)[seed], measure, seed % 2, direction=direction)


def with_hubs(seed):
    """Three hubs, and a few vertices that have many neighbours in common with them."""
    random = np.random.default_rng(seed)
    ends = random.integers(0, [[3, 120]] * 200 + [[120, 120]] * 60 + [[8, 120]] * 70)
    ends = (ends * 7 + 50) % 120
    graph = gb.Graph.from_edges(*ends.T, vertices=range(120))
    twin = nx.empty_graph(120, nx.DiGraph)
    twin.add_edges_from(ends.tolist())
    return graph, twin


@pytest.fixture
def small_hubs(monkeypatch):
    monkeypatch.setattr(_most_similar, "_HUB_DEGREE", 1)
    monkeypatch.setattr(_most_similar, "_MOST_EXCLUDED", 1)


@pytest.mark.parametrize("measure", FORMULAS)
def test_shortlists_of_hubs_change_nothing(cpu, small_hubs, measure):
    for seed, direction in enumerate(("both", "in", "both")):
        graph, twin = with_hubs(seed)
        assert_best(graph, loopless(twin, direction), 3, measure, seed == 2, direction=direction)


def test_shortlists_on_each_device(device, small_hubs):
    graph, twin = with_hubs(5)
    assert_best(graph, loopless(twin), 2, "jaccard", False)


def test_several_hubs_take_linear_work(cpu, monkeypatch):
    """Each leaf is beside three hubs, and has a neighbour of its own."""
    paths, past_hubs = [], _most_similar._past_hubs

    def counted(*args):
        first, second, *_ = found = past_hubs(*args)
        lengths = second.apply(lambda _: 1).reduce(np.add, axis=1)
        paths.append(gb.matmul(first, lengths, gb.semirings.plus_second).reduce(np.add))
        return found

    monkeypatch.setattr(_most_similar, "_past_hubs", counted)
    size = 3000
    leaves = np.arange(3, size)
    ends = np.r_[np.arange(3).repeat(leaves.size), leaves + size]
    found = alg.most_similar(gb.Matrix.from_coo(np.tile(leaves, 4), ends, shape=(2 * size,) * 2), 2)
    assert (found[3], found[size - 1]) == ({4: 0.6, 5: 0.6}, {3: 0.6, 4: 0.6})
    assert paths[0] < 200 * size


def test_a_large_hub_takes_no_more_than_its_result(cpu):
    size = 100_000
    star = gb.Matrix.from_coo(np.arange(1, size), np.zeros(size - 1, int), shape=(size, size))
    alg.most_similar(star, 2)
    tracemalloc.start()
    found = alg.most_similar(star, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * size
    assert (found[0], found[1], found[size - 1]) == ({}, {2: 1, 3: 1}, {1: 1, 2: 1})
    assert not alg.similarity(star).any()


def test_a_public_graph(cpu):
    graph = gb.read(data_path("graphs") / "metis/polblogs.graph")
    twin, edges = nx.Graph(graph.to_networkx()), graph.to_pandas()
    expected = nx.resource_allocation_index(twin, edges[["source", "target"]].values.tolist())
    found = scores(graph, measure="resource_allocation")
    assert found == pytest.approx([row[2] for row in expected])


def test_some_vertices_of_a_two_sided_graph(cpu):
    graph = gb.Graph.from_edges(["ann", "ann", "bob", "cy"], ["tea", "jam", "tea", "gin"])
    found = alg.most_similar(graph, 5, ["tea", "cy", "tea"], "common")
    assert (found["tea"], found["cy"], found.matrix.nnz) == ({"jam": 1}, {}, 1)
    with pytest.raises(KeyError, match="'ann' was not among"):
        found["ann"]


def test_sides_whose_labels_overlap(cpu):
    table = {"user": [1, 1, 2], "item": [1, 2, 2]}
    graph = gb.Graph.from_table(table, source="user", target="item", bipartite=True)
    found = alg.most_similar(graph, 2, ("item", 1))
    assert found["item", 1] == {("item", 2): 0.5}
    assert found.to_pandas().values.tolist() == [[("item", 1), ("item", 2), 0.5]]
    assert scores(graph, ([("user", 1)] * 2, [("user", 2), ("item", 2)])) == [0.5, 0]
    assert alg.random_walks(graph, [("user", 2)], 1).tolist() == [[("user", 2), ("item", 2)]]
    assert alg.sample_neighbors(graph, ("user", 2), [1]).to_pandas().target[0] == ("item", 2)


@pytest.mark.parametrize("size", [0, 3])
def test_no_edges(cpu, size):
    assert scores(edgeless(size)) == scores(edgeless(size), ([], []), "adamic_adar") == []
    assert alg.most_similar(edgeless(size), 2).to_pandas().shape == (0, 3)


def test_wrong_arguments(cpu):
    graph = untidy(0)[0]
    assert alg.most_similar(graph, 0).matrix.nnz == 0
    for error, message, call in [
        (ValueError, "one of jaccard", lambda: alg.similarity(graph, measure="dice")),
        (ValueError, "direction", lambda: alg.similarity(graph, direction="up")),
        (TypeError, "tuple", lambda: alg.similarity(graph, [("v001", "v002"), ("v003", "v004")])),
        (ValueError, "1 first vertices but 0", lambda: alg.similarity(graph, (["v001"], []))),
        (KeyError, "nobody", lambda: alg.most_similar(graph, 1, "nobody")),
        (ValueError, "negative", lambda: alg.most_similar(graph, -1)),
    ]:
        with pytest.raises(error, match=message):
            call()


def test_pairs_from_series_in_different_orders_are_refused(cpu):
    us, vs = pd.Series(["v001", "v002"]), pd.Series(["v003", "v004"])
    with pytest.raises(ValueError, match="in another order"):
        alg.similarity(untidy(0)[0], (us, vs[::-1]))
