import json

import networkx as nx
import pytest

import gblas as gb
from gblas import algorithms as alg
from tests.algorithms.samples import by_label


@pytest.fixture
def graph(run):
    graph = gb.Graph.from_networkx(nx.Graph(nx.karate_club_graph().edges))
    graph.vertex_attributes["club"] = ["Hi", *[None] * 32, "Officer"]
    graph.save("club.gblas")
    return graph


@pytest.mark.parametrize(
    ("line", "column", "call"),
    [
        ("eigenvector --tol 1e-9", "eigenvector", alg.eigenvector),
        (
            "katz --alpha 0.05 --no-normalized",
            "katz",
            lambda g: alg.katz(g, 0.05, normalized=False),
        ),
        ("hits", "authority", lambda g: alg.hits(g).authorities),
        ("harmonic", "harmonic", alg.harmonic),
        ("eccentricity", "eccentricity", alg.eccentricity),
        ("spread-labels --known club", "class", lambda g: alg.spread_labels(g, "club")),
        ("independent-set --seed 3", "independent", lambda g: alg.independent_set(g, seed=3)),
        ("coloring", "color", alg.coloring),
    ],
)
def test_a_row_for_each_vertex(run, graph, line, column, call):
    rows = json.loads(run(f"{line} club.gblas --format json"))["rows"]
    assert {row["vertex"]: row[column] for row in rows} == pytest.approx(by_label(call(graph)))


def test_the_sizes_of_classes(run, graph):
    rows = json.loads(run("spread-labels club.gblas --known club --sizes --format json"))["rows"]
    assert {row["class"]: row["size"] for row in rows} == alg.spread_labels(graph, "club").sizes()


def test_single_numbers_and_levels(run, graph):
    assert run("diameter club.gblas") == "diameter  5\n"
    found = json.loads(run("assortativity club.gblas --format json"))
    assert found == {"assortativity": pytest.approx(-0.475613)}
    rows = run("topological-levels flights.csv --format csv").split()
    assert sorted(rows) == ["BTV,0", "DEN,2", "JFK,3", "SFO,1", "vertex,level"]


def test_the_largest_components(run):
    twin = nx.DiGraph(["ab", "ba", "bc", "cd", "de", "ec", "ef", "xy"])
    gb.Graph.from_networkx(twin).save("links.gblas")
    for flag, components in [
        ("--largest-component", nx.weakly_connected_components),
        ("--largest-strong-component", nx.strongly_connected_components),
    ]:
        rows = json.loads(run(f"degree links.gblas {flag} --format json"))["rows"]
        wanted = twin.subgraph(max(components(twin), key=len))
        assert {row["vertex"] for row in rows} == set(wanted)
    assert run("diameter links.gblas --largest-strong-component") == "diameter  2\n"
