"""Betweenness of vertices and edges, and closeness, which shares their sources and weights."""

from unittest import mock

import networkx as nx
import numpy as np
import pytest

import gblas as gb
from gblas import algorithms as alg
from gblas.authoring import path_counts as _path_counts
from gblas.paths import lanes
from tests.algorithms.samples import by_label, edgeless, simple, twins, untidy
from tests.oracles import NETWORKX_LEAVES_EDGE_SAMPLES_UNSCALED
from tests.spec import entries

CENTRALITIES = [alg.betweenness, alg.edge_betweenness, alg.closeness]
each_direction = pytest.mark.parametrize("directed", [True, False])
each_weight = pytest.mark.parametrize("weight", [None, "weight"])


def check_vertices(graph, twin, **options):
    expected = nx.betweenness_centrality(simple(twin), **options)
    assert by_label(alg.betweenness(graph, **options)) == pytest.approx(expected, 1e-9)


def check_edges(graph, twin, **options):
    expected = nx.edge_betweenness_centrality(simple(twin), **options)
    if not graph.directed:
        expected |= {(v, u): score for (u, v), score in expected.items()}
    scores, labels = entries(alg.edge_betweenness(graph, **options)), graph.labels
    assert {(labels[i], labels[j]): each for (i, j), each in scores.items()} == pytest.approx(
        expected, 1e-9
    )


def check_closeness(graph, twin, weight):
    expected = nx.closeness_centrality(simple(twin), distance=weight)
    assert by_label(alg.closeness(graph, weight=weight)) == pytest.approx(expected, 1e-12)


@each_weight
def test_in_uneven_batches_on_each_device(device, tune, weight):
    tune(most_lanes=19)
    graph, twin = untidy(0)
    check_vertices(graph, twin, weight=weight)
    check_edges(graph, twin, weight=weight)
    check_closeness(graph, twin, weight)


@each_direction
@each_weight
@pytest.mark.parametrize("normalized", [True, False])
def test_every_scaling_against_networkx(cpu, directed, weight, normalized):
    graph, twin = untidy(1, directed=directed)
    for sample in ({}, {"k": 5, "seed": 3}, {"k": 24}):
        if not (sample and NETWORKX_LEAVES_EDGE_SAMPLES_UNSCALED):
            check_edges(graph, twin, weight=weight, normalized=normalized, **sample)
        for endpoints in (True, False):
            options = {"weight": weight, "normalized": normalized, "endpoints": endpoints}
            check_vertices(graph, twin, **options, **sample)
    check_closeness(graph, twin, weight)


def test_rows_longer_than_a_piece_and_searches_one_at_a_time(cpu, tune):
    tune(searches_alone_from=0)
    graph, twin = untidy(2, size=100, count=5000, directed=False)
    check_vertices(graph, twin, k=21, seed=0)


def test_sources_are_a_set_of_labels(cpu):
    graph, twin = untidy(3)
    sources, twin = ["v004", "v001", "v009"], simple(twin)
    sums = nx.betweenness_centrality_subset(twin, sources, list(twin))
    expected = {v: total / (3 - (v in sources)) / 22 for v, total in sums.items()}
    for given in (sources, sources * 2, iter(sources), np.array(sources)):
        assert by_label(alg.betweenness(graph, sources=given)) == pytest.approx(expected)
    assert alg.betweenness(graph, sources="v004")["v004"] == 0


def test_sampled_closeness(cpu):
    chain, _ = twins([(0, 1, 2), (1, 2, 3), (3, 4, 1)])
    scores = alg.closeness(chain, sources=[0, 1, 3], weight=True).to_numpy()
    assert scores == pytest.approx([0, 1 / 2 * 1 / 2, 2 / 8 * 2 / 3, 0, 1 / 1 * 1 / 3])
    drawn = [by_label(alg.closeness(untidy(4)[0], k=4, seed=seed)) for seed in (1, 1, 2)]
    assert drawn[0] == drawn[1] != drawn[2]


def test_integer_lengths_are_exact(cpu):
    big = 2**55
    graph, twin = twins([(0, 1, big), (1, 3, 1), (0, 2, big), (2, 3, 2)], dtype="i8")
    check_vertices(graph, twin, weight="weight")
    assert alg.betweenness(graph, weight=True)[2] == 0


def test_float32_gives_float32(cpu):
    graph, twin = untidy(5, dtype="f4")
    for centrality in CENTRALITIES:
        assert centrality(graph).dtype == centrality(graph, weight=True).dtype == np.float32
    expected = nx.betweenness_centrality(simple(twin), weight="weight")
    assert by_label(alg.betweenness(graph, weight=True)) == pytest.approx(expected)


def test_a_transposed_matrix(cpu):
    S = nx.to_scipy_sparse_array(simple(untidy(6)[1]), dtype=float)
    for centrality in CENTRALITIES:
        found = entries(centrality(gb.Matrix(S.T).T, weight=True))
        assert found == pytest.approx(entries(centrality(S, weight=True)))


def test_tie_rtol(cpu):
    graph, _ = twins([(0, 1, 0.1), (1, 3, 0.7), (0, 2, 0.4), (2, 3, 0.4), (0, 3, 0.8001)])
    for tie_rtol, middle, direct in [(0, [1, 0], 0), (1e-12, [0.5] * 2, 0), (1e-3, [1 / 3] * 2, 1)]:
        options = {"weight": True, "normalized": False, "tie_rtol": tie_rtol}
        assert alg.betweenness(graph, **options).to_numpy() == pytest.approx([0, *middle, 0])
        assert alg.edge_betweenness(graph, **options)[0, 3] == pytest.approx(direct / 3)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_lengths_equal_on_paper_tie(device, dtype):
    random = np.random.default_rng(0)
    twin = nx.convert_node_labels_to_integers(nx.grid_2d_graph(6, 6))
    nx.set_edge_attributes(
        twin, {edge: int(random.integers(1, 5)) for edge in twin.edges}, "weight"
    )
    tenths = (nx.to_scipy_sparse_array(twin) / 10).astype(dtype)
    right = nx.betweenness_centrality(twin, weight="weight")
    assert entries(alg.betweenness(tenths, weight=True)) == pytest.approx(right)
    right = nx.edge_betweenness_centrality(twin.to_directed(), weight="weight")
    assert entries(alg.edge_betweenness(tenths, weight=True)) == pytest.approx(right)


@pytest.mark.parametrize(("dtype", "long"), [("f4", 2**24), ("f8", 2**50)])
def test_whole_lengths_tie_only_if_equal(cpu, dtype, long):
    A = gb.Matrix.from_coo([0, 0, 1, 2], [1, 2, 3, 3], np.array([long, long, 1, 2], dtype), (4, 4))
    assert alg.betweenness(A, weight=True, normalized=False).to_numpy().tolist() == [0, 1, 0, 0]


def test_free_edges_count_unless_they_close_a_cycle(device):
    edges = [(0, 2, 1), (0, 1, 1), (2, 1, 0), (1, 3, 1), (3, 3, 0)]
    scores = alg.betweenness(twins(edges)[0], weight=True, normalized=False)
    assert scores.to_numpy() == pytest.approx([0, 2, 1, 0])
    for graph, _ in (
        twins([*edges, (1, 2, 0)]),
        twins(edges, directed=False),
        twins([(0, 1, 1), (0, 2, 1), (1, 2, 1e-30), (2, 1, 1e-30)]),
    ):
        for centrality in (alg.betweenness, alg.edge_betweenness):
            with pytest.raises(ValueError, match="cycle whose length is zero"):
                centrality(graph, weight=True)
    check_closeness(*twins(edges, directed=False), "weight")


def layers(depth, width):
    """A source, then layers that are each joined fully to the next: width ** depth paths."""
    layer, i, j = np.indices((depth - 1, width, width)).reshape(3, -1)
    rows = np.concatenate([np.zeros(width, int), 1 + layer * width + i])
    cols = np.concatenate([1 + np.arange(width), 1 + (layer + 1) * width + j])
    return gb.Matrix.from_coo(rows, cols, np.ones(rows.size), (1 + depth * width,) * 2)


@each_weight
@pytest.mark.parametrize("depth", [700, 1100])  # 1e421 and 1e662 paths
def test_more_paths_than_a_float_holds(cpu, depth, weight):
    A, options = layers(depth, 4), {"sources": [0], "weight": weight and True, "normalized": False}
    later, size = np.repeat(np.arange(depth)[::-1], 4), A.shape[0]
    assert alg.betweenness(A, **options).to_numpy() / (size - 1) == pytest.approx([0, *later], 1e-8)
    rows, cols, scores = alg.edge_betweenness(A, **options).to_coo()
    assert scores / size == pytest.approx((later[cols - 1] + 1) / np.where(rows, 4, 1), 1e-8)


def test_counts_as_logarithms(device, monkeypatch):
    monkeypatch.setattr(_path_counts, "_MOST_PATHS", 0)
    check_vertices(*untidy(7), endpoints=True)


@pytest.mark.parametrize("weight", [None, True])
def test_tiny_graphs(device, weight):
    for A in (edgeless(0), edgeless(1), edgeless(3), gb.Matrix([[2.0]])):
        for centrality in (alg.betweenness, alg.closeness):
            assert centrality(A, weight=weight).to_numpy().tolist() == [0] * A.shape[0]
        assert entries(alg.edge_betweenness(A, weight=weight)) == dict.fromkeys(entries(A), 0)


@each_direction
def test_two_vertices(cpu, directed):
    pair = twins([(0, 1, 1)], directed=directed)
    check_edges(*pair)
    for endpoints in (True, False):
        check_vertices(*pair, endpoints=endpoints)


@pytest.mark.parametrize("centrality", CENTRALITIES)
def test_bad_input(cpu, centrality):
    for weight, options, error, message in [
        (1, {"k": 0}, ValueError, "k must be from 1"),
        (1, {"k": 3}, ValueError, "k must be from 1"),
        (1, {"k": 1, "sources": [0]}, ValueError, "not both"),
        (1, {"sources": []}, ValueError, "at least one source"),
        (1, {"sources": [2]}, IndexError, "vertex 2"),
        (-1.0, {}, ValueError, "not negative"),
        (-np.inf, {}, ValueError, "not negative"),
        (np.nan, {}, ValueError, "NaN"),
        (1e308, {}, OverflowError, "overflow"),
        (2**62, {}, OverflowError, "overflow"),
        (1j, {}, TypeError, "real numbers"),
    ]:
        with pytest.raises(error, match=message):
            centrality(gb.Matrix([[0, weight], [0, 0]]), weight=True, **options)


@pytest.mark.parametrize("tie_rtol", [-0.1, 1, np.nan])
def test_bad_tie_rtol(cpu, tie_rtol):
    with pytest.raises(ValueError, match="tie_rtol must be"):
        alg.betweenness(edgeless(0), tie_rtol=tie_rtol)


def test_searches_that_share_words(device, tune):
    """Two words of sources, and a rest that goes one at a time."""
    tune(searches_alone_from=0)
    graph, twin = untidy(4, size=135, count=1500)
    with mock.patch.object(lanes, "bit_levels", wraps=lanes.bit_levels) as searches:
        check_closeness(graph, twin, None)
    assert [call.args[1].size for call in searches.call_args_list][:2] == [64, 64]
    check_vertices(graph, twin, k=21, seed=0)


@pytest.mark.parametrize("tail", [60, 61, 62, 63, 64, 65])
def test_a_graph_too_deep_to_share_words(cpu, tune, tail):
    tune(searches_alone_from=0)
    twin = nx.lollipop_graph(40, tail)
    graph = gb.Graph.from_networkx(twin)
    for _ in range(2):
        assert by_label(alg.closeness(graph)) == pytest.approx(nx.closeness_centrality(twin))


@each_direction
@each_weight
def test_separate_components_share_lanes(device, tune, caplog, directed, weight):
    tune(most_lanes=5)
    caplog.set_level("DEBUG", "gblas")
    random = np.random.default_rng(0)
    sizes = [*random.integers(1, 8, 30).tolist(), 19]
    pieces = [nx.gnm_random_graph(size, 2 * size, size, directed) for size in sizes]
    shuffled = dict(enumerate(random.permutation(sum(sizes)).tolist()))
    edges = nx.relabel_nodes(nx.disjoint_union_all(pieces), shuffled).edges
    twin = nx.empty_graph(sum(sizes), nx.DiGraph if directed else nx.Graph)
    twin.add_weighted_edges_from((u, v, int(random.integers(1, 4))) for u, v in edges)
    graph = gb.Graph.from_networkx(twin)
    check_vertices(graph, twin, weight=weight, endpoints=True)
    assert "components share" in caplog.text
    check_edges(graph, twin, weight=weight)
    check_closeness(graph, twin, weight)
    some = list(range(70))
    expected = nx.harmonic_centrality(twin, distance=weight, sources=some)
    assert by_label(alg.harmonic(graph, sources=some, weight=weight)) == pytest.approx(expected)
