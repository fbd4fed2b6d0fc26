"""Random untidy graphs against SciPy and NetworkX, for the algorithms whose own files have none.

GBLAS_TEST_EXAMPLES sets how many graphs each test tries. A failure shows the graph's seed.
"""

from contextlib import contextmanager

import networkx as nx
import numpy as np
import pytest
from hypothesis import settings
from scipy.sparse import csgraph

import gblas as gb
from gblas import algorithms as alg
from gblas import semirings as sr
from tests.algorithms.samples import by_label, simple, twins
from tests.algorithms.test_apsp import METHODS, prefer_a_core
from tests.algorithms.test_betweenness import check_closeness, check_edges, check_vertices
from tests.algorithms.test_triangles import graphalytics_clustering

SEEDS = range(settings.default.max_examples)
pytestmark = pytest.mark.timeout(600 + len(SEEDS))


@contextmanager
def drawn(seed, weights=(0, 1, 2, 3)):
    """A generator, a graph and its twin. Ends drawn from a few vertices make loops and repeats."""
    random = np.random.default_rng(seed)
    size = int(random.choice([1, 2, 3, 5, 8, 13, 34]))
    used = random.choice(size, random.integers(1, size + 1), replace=False)
    ends = random.choice(used, (random.integers(2, 3 * used.size + 2), 2)).tolist()
    edges = [(i, j, random.choice(weights).item()) for i, j in ends]
    try:
        yield random, *twins(edges, range(size), directed=bool(random.integers(3)))
    except BaseException as error:
        error.add_note(f"seed {seed}: {size} vertices, with the edges {edges}")
        raise


def arcs_of(twin):
    return simple(twin).to_directed()


def test_apsp(device):
    for seed in SEEDS:
        with drawn(seed, (0, 1, 2, 3, 5, 8, -1 if seed % 2 else 0)) as (random, graph, twin):
            arcs, method = arcs_of(twin), METHODS[random.integers(len(METHODS))]
            if nx.negative_edge_cycle(arcs):
                with pytest.raises(gb.NegativeCycleError):
                    alg.apsp(graph, method=method)
                continue
            expected = csgraph.bellman_ford(nx.to_scipy_sparse_array(arcs, dtype=float))
            assert alg.apsp(graph, method=method).distances.to_numpy().tolist() == expected.tolist()


def test_apsp_through_a_core(device, monkeypatch):
    prefer_a_core(monkeypatch)
    for seed in SEEDS:
        with drawn(seed, (0, 1, 2, 3, 5, 8)) as (random, graph, twin):
            expected = csgraph.dijkstra(nx.to_scipy_sparse_array(arcs_of(twin), dtype=float))
            sources, targets = (random.integers(len(twin), size=len(twin)) for _ in range(2))
            found = alg.apsp(graph, sources=sources, targets=targets).distances.to_numpy()
            assert found.tolist() == expected[np.ix_(sources, targets)].tolist()


def test_widest_paths(device):
    for seed in SEEDS:
        with drawn(seed) as (random, graph, twin):
            source, expected = int(random.integers(len(twin))), {}
            for width in sorted({width for *_, width in twin.edges(data="weight")}):
                narrow = [
                    edge[:3] for edge in twin.edges(keys=True, data="weight") if edge[3] < width
                ]
                wide = nx.restricted_view(twin, [], narrow)
                expected |= dict.fromkeys(nx.descendants(wide, source), width)
            found = alg.best_paths(graph, source, sr.max_min).values
            assert by_label(found) == expected | {source: np.inf}


def test_betweenness(device):
    """NetworkX miscounts paths along edges of length zero, so these graphs have none."""
    for seed in SEEDS:
        with drawn(seed, (1, 2, 3)) as (random, graph, twin):
            options = {"weight": "weight" if seed % 2 else None, "normalized": seed % 3 == 0}
            check_vertices(graph, twin, endpoints=bool(random.integers(2)), **options)
            check_edges(graph, twin, **options)


def test_betweenness_with_free_edges(device):
    for seed in SEEDS:
        with drawn(seed, (0, 1, 1, 2, 3)) as (_, graph, twin):
            arcs = arcs_of(twin)
            free = [(u, v) for u, v, length in arcs.edges(data="weight") if not length and u != v]
            if not nx.is_directed_acyclic_graph(nx.DiGraph(free)):
                with pytest.raises(ValueError, match="length is zero"):
                    alg.betweenness(graph, weight=True)
                continue
            arcs.remove_edges_from(list(nx.selfloop_edges(arcs)))
            expected = dict.fromkeys(arcs, 0)
            for source in arcs:
                for _, paths in nx.single_source_all_shortest_paths(arcs, source, "weight"):
                    distinct = set(map(tuple, paths))
                    for vertex in (vertex for path in distinct for vertex in path[1:-1]):
                        expected[vertex] += 1 / len(distinct) / (1 if graph.directed else 2)
            found = alg.betweenness(graph, weight=True, normalized=False)
            assert by_label(found) == pytest.approx(expected)


def test_closeness(device):
    for seed in SEEDS:
        with drawn(seed) as (_, graph, twin):
            check_closeness(graph, twin, "weight" if seed % 2 else None)


def test_pagerank(device):
    for seed in SEEDS:
        with drawn(seed) as (random, graph, twin):
            damping, chosen = random.uniform(0, 0.6), dict(enumerate(random.random(len(twin))))
            expected = nx.pagerank(twin, damping, chosen, tol=1e-14)
            found = alg.pagerank(graph, damping, personalization=chosen, weight=True)
            assert by_label(found) == pytest.approx(expected, abs=1e-9)


def test_triangles_and_clustering(device):
    for seed in SEEDS:
        with drawn(seed) as (_, graph, twin):
            assert alg.triangle_count(graph) == sum(nx.triangles(nx.Graph(twin)).values()) // 3
            expected = {vertex: graphalytics_clustering(twin, vertex) for vertex in twin}
            assert by_label(alg.clustering(graph)) == pytest.approx(expected)
