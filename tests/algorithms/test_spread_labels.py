"""Label spreading, against NetworkX's local and global consistency."""

import networkx as nx
import pandas as pd
import pytest
from networkx.algorithms.node_classification import local_and_global_consistency

import gblas as gb
from gblas import algorithms as alg
from gblas.algorithms import _spread_labels
from tests.algorithms.samples import by_label, edgeless, summed, untidy

KNOWN = {"v000": "red", "v003": "blue", "v007": "green", "v011": "red", "v012": "blue"}


def agree(seed, weight):
    graph, twin = untidy(seed, 60, 100, directed=False)
    twin = summed(twin, weight)
    nx.set_node_attributes(twin, KNOWN, "label")
    classes = dict(zip(twin, local_and_global_consistency(twin, 0.9, 400), strict=True))
    reached = set().union(*(nx.node_connected_component(twin, vertex) for vertex in KNOWN))
    wanted = {vertex: classes[vertex] for vertex in reached} | KNOWN
    assert by_label(alg.spread_labels(graph, KNOWN, weight=weight)) == wanted


def test_on_each_device(device):
    agree(0, None)


@pytest.mark.parametrize("weight", [None, "weight"])
def test_random_graphs(cpu, weight):
    for seed in range(1, 5):
        agree(seed, weight)


def test_direction_is_ignored(cpu):
    one_way, two_way = (untidy(0, 60, 100, directed=each)[0] for each in (True, False))
    assert by_label(alg.spread_labels(one_way, KNOWN)) == by_label(
        alg.spread_labels(two_way, KNOWN)
    )


@pytest.mark.parametrize("half", [2, 3000])
def test_a_path_divides_in_the_middle_where_the_first_wins(cpu, half):
    path = gb.Graph.from_networkx(nx.path_graph(2 * half + 1))
    classes = alg.spread_labels(path, {2 * half: 5, 0: 7})
    assert classes.to_numpy().tolist() == [7] * (half + 1) + [5] * half


def test_classes_come_from_a_series_or_an_attribute_and_can_be_stored(cpu):
    graph = gb.Graph.from_edges(["a", "b", "c"], ["b", "c", "d"], vertices=[*"abcde"])
    graph.vertex_attributes["side"] = sides = ["x", None, None, "y", None]
    for known in ("side", pd.Series(sides, [*"abcde"])):
        graph.vertex_attributes["guess"] = classes = alg.spread_labels(graph, known)
        assert classes["c"] == "y"
        assert "e" not in classes
        assert graph.vertex_attributes["guess"].to_pylist() == [*"xxyy", None]


def test_without_edges_and_refusals(cpu):
    assert by_label(alg.spread_labels(edgeless(3), {1: True})) == {1: True}
    with pytest.raises(ValueError, match="at least one"):
        alg.spread_labels(edgeless(3), {1: None})
    with pytest.raises(TypeError, match="map vertices to classes"):
        alg.spread_labels(edgeless(3), [0, 1, 1])
    with pytest.raises(ValueError, match="alpha must"):
        alg.spread_labels(edgeless(3), {1: 0}, alpha=1)


def test_the_loops_are_compiled(cpu, all_compiled):
    with all_compiled(_spread_labels, "_spread"):
        alg.spread_labels(untidy(0)[0], KNOWN)


def test_nan_in_an_attribute_is_no_class(cpu):
    twin = nx.path_graph(4)
    nx.set_node_attributes(twin, dict(enumerate([1.0, float("nan"), float("nan"), 2.0])), "kind")
    found = alg.spread_labels(gb.Graph.from_networkx(twin), "kind")
    assert found.to_numpy().tolist() == [1, 1, 2, 2]


@pytest.mark.parametrize("classes", [(1, "one"), ("one", 1), (pd.Timestamp(0), pd.Timestamp(1))])
def test_classes_are_all_text_or_all_numbers(cpu, classes):
    with pytest.raises(TypeError, match="the classes in known must be"):
        alg.spread_labels(edgeless(2), dict(enumerate(classes)))


def test_terms_too_small_to_shrink_die_out(cpu):
    """Beyond a faint edge, a subnormal strength times alpha rounds back to itself."""
    rows, weights = [0, 1, 2], [1, 1e-322, 1]
    graph = gb.Graph.from_edges(rows, [1, 2, 3], attributes={"weight": weights}, directed=False)
    assert alg.spread_labels(graph, {0: 7}, weight=True).to_numpy().tolist() == [7] * 4
