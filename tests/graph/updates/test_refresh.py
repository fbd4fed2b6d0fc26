"""`refresh`: what it repairs, what it leaves to a new search, and its errors."""

import logging
import operator
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gblas as gb
from gblas import algorithms as alg
from gblas import semirings as sr
from gblas.authoring import paths
from tests.graph.updates.changing import by_label


def weighted(*edges, directed=True):
    sources, targets, weights = zip(*edges, strict=True)
    return gb.Graph.from_edges(sources, targets, attributes={"weight": weights}, directed=directed)


@pytest.fixture
def repaired(caplog, tune):
    """`repaired(result)` refreshes it, and tells whether that was by a repair."""
    tune(repair_by="routine")
    caplog.set_level(logging.DEBUG, "gblas")

    def refresh(result):
        caplog.clear()
        result.refresh()
        return any(message.startswith("repaired") for message in caplog.messages)

    return refresh


def test_another_thread_waits_for_the_changes_that_a_refresh_applies(cpu, monkeypatch, repaired):
    graph = weighted((0, 1, 1.0), (1, 2, 1.0))
    routes, events, repair = alg.sssp(graph, 0), [], paths.repair

    def beside_a_reader(*args, **options):
        with ThreadPoolExecutor(1) as pool:
            events.append(pool.submit(lambda: graph.matrix().nnz).result())
            pool.submit(graph.remove_edges, [0], [2]).result()
        return repair(*args, **options)

    graph.add_edges([0], [2], attributes={"weight": [0.5]})
    with monkeypatch.context() as patch:
        patch.setattr(type(graph._backend), "synchronize_all", lambda _: events.append("wait"))
        patch.setattr(paths, "repair", beside_a_reader)
        assert repaired(routes)
    assert (events, routes.distances[2]) == (["wait", 3], 0.5)
    assert repaired(routes)
    assert routes.distances[2] == 2


def test_a_cycle_of_weight_zero_does_not_hold_itself_up(device, repaired):
    graph = weighted((0, 1, 1.0), (1, 2, 0.0), (2, 1, 0.0), (2, 3, 1.0), (0, 2, 9.0))
    routes = alg.sssp(graph, 0)
    graph.remove_edges([0], [1])
    assert repaired(routes)
    assert by_label(routes.distances) == {0: 0, 1: 9, 2: 9, 3: 10}
    graph.remove_edges([0], [2])
    assert repaired(routes)
    assert by_label(routes.distances) == {0: 0}


@pytest.mark.usefixtures("quick")
def test_parents_are_found_again_and_earlier_ones_stay(repaired):
    graph = weighted((0, 1, 1.0), (1, 2, 1.0), (7, 2, 5.0))
    routes = alg.sssp(graph, iter([0, 7]))
    parents = routes.parents
    graph.edge_attributes.update({"weight": 8.0}, at=([1], [2]))
    graph.add_edges([2], [-4], attributes={"weight": 1.0})
    assert routes.path(2) == [0, 1, 2]
    assert repaired(routes)
    assert (routes.path(-4), parents[2]) == ([7, 2, -4], 1)
    graph.remove_vertices([1])
    assert not repaired(routes)
    assert by_label(routes.distances) == {0: 0, 2: 5, 7: 0, -4: 6}
    graph.remove_vertices([7])
    with pytest.raises(KeyError, match="no vertex 7"):
        routes.refresh()
    assert routes.distances[-4] == 6


@pytest.mark.usefixtures("quick")
@pytest.mark.parametrize(
    ("weight", "error", "message"),
    [
        (np.nan, ValueError, "is NaN"),
        (None, ValueError, "is missing"),
        (-np.inf, ValueError, "minus infinity"),
        (-9.0, gb.NegativeCycleError, "negative weight"),
    ],
)
def test_a_bad_weight_raises_until_it_is_mended(repaired, weight, error, message):
    graph = weighted((0, 1, 1.0), (1, 2, 1.0))
    routes = alg.sssp(graph, 0, limit=0.5 if weight == -9 else None)
    before = by_label(routes.distances)
    graph.add_edges([2], [1], attributes={"weight": [weight]})
    with pytest.raises(error, match=message):
        routes.refresh()
    assert by_label(routes.distances) == before
    graph.remove_edges([2], [1])
    assert repaired(routes)


@pytest.mark.usefixtures("quick")
@pytest.mark.parametrize("search", [alg.sssp, lambda *given: alg.best_paths(*given, sr.min_plus)])
def test_integers_do_not_wrap(repaired, search):
    graph = weighted((0, 1, 1), (1, 2, 1))
    routes = search(graph, 0)
    graph.edge_attributes.update({"weight": 1000}, at=[0])
    assert repaired(routes)
    graph.edge_attributes.update({"weight": 2**62}, at=[0, 1])
    with pytest.raises(OverflowError):
        routes.refresh()


@pytest.mark.usefixtures("quick")
@pytest.mark.parametrize(("semiring", "sign"), [(sr.min_plus, -1), (sr.max_plus, 1)])
def test_a_parallel_edge_does_not_wrap(repaired, semiring, sign):
    graph = weighted((0, 1, sign), (1, 2, sign))
    routes = alg.best_paths(graph, 0, semiring)
    graph.add_edges([0], [1], attributes={"weight": [2 * sign]})
    assert repaired(routes)
    assert routes.values[2] == 3 * sign
    graph.add_edges([0, 1], [1, 2], attributes={"weight": [sign * (2**62 + 1)] * 2})
    with pytest.raises(OverflowError):
        routes.refresh()


@pytest.mark.usefixtures("quick")
def test_what_the_log_cannot_see_is_searched_afresh(repaired):
    graph, toll = weighted((0, 1, 1.0), (1, 2, 1.0)), [0.0]
    tolled = sr.Semiring(min, lambda x, weight: x + weight + toll[0], one=0.0)
    by_function = alg.sssp(graph, 0, weight=lambda e: e.weight + toll[0])
    by_semiring, plain = alg.best_paths(graph, 0, tolled), alg.sssp(graph, 0)
    toll[0] = 10.0
    graph.add_edges([2], [3], attributes={"weight": 1.0})
    graph.edge_attributes["other"] = 5
    assert [repaired(each) for each in (by_function, by_semiring, plain)] == [False, True, True]
    assert (by_function.distances[3], by_semiring.values[3]) == (3, 3)  # the toll as it was
    del graph.edge_attributes["weight"]
    with pytest.raises(ValueError, match=r"no weight.*'other'"):
        plain.refresh()
    del graph.edge_attributes["other"]
    assert not repaired(plain)
    assert plain.distances.to_numpy().tolist() == [0, 1, 2, 3]


@pytest.mark.usefixtures("quick")
def test_longest_paths_are_repaired(repaired):
    graph = weighted((0, 1, 1.0), (1, 2, 1.0), (0, 2, 1.5), (2, 3, 1.0))
    longest = alg.best_paths(graph, 0, sr.max_plus)
    graph.remove_edges([1], [2])
    assert repaired(longest)
    assert longest.values[3] == 2.5


@pytest.mark.usefixtures("quick")
def test_a_value_made_of_several_paths_loses_its_part(repaired):
    graph = weighted((0, 1, 1), (0, 2, 2), (1, 3, 7), (2, 3, 7))
    bits = alg.best_paths(graph, 0, sr.Semiring(operator.or_, operator.and_, 0, 7))
    graph.remove_edges([2], [3])
    assert not repaired(bits)
    assert bits.values[3] == 1


def test_hubs_and_the_choice_between_repair_and_search(device, caplog, tune, monkeypatch):
    tune(idle_round_edges=8, warp_row_entries=16, block_row_entries=64)
    monkeypatch.setattr("gblas.paths.incremental._FIXED_ENTRIES", 0)
    caplog.set_level(logging.DEBUG, "gblas")
    weights = gb.generators.kronecker(9, device="cpu").apply(lambda w: w.astype(np.float64))
    graph = gb.Graph(weights, directed=False).to(device)
    source = int(gb.generators.sources(weights)[0])
    routes, random, repairs = alg.sssp(graph, source), np.random.default_rng(0), []
    for count in (2, 2, 2, 2, 2, 2, 400):
        numbers = random.choice(graph.num_edges, 2 * count, replace=False)
        graph.edge_attributes.update({"weight": 0.0}, at=numbers[:count])
        graph.remove_edges(numbers=numbers[count:])
        caplog.clear()
        routes.refresh()
        repairs.append(any(message.startswith("repaired") for message in caplog.messages))
        assert by_label(routes.distances) == by_label(alg.sssp(graph, source).distances)
    assert repairs == [True] * 6 + [False]


def test_small_components_are_taken_apart_and_joined(device, monkeypatch):
    path = np.arange(10, 200)
    graph = gb.Graph.from_edges([0, 1, 2, 4, *path], [1, 2, 3, 5, *path + 1])
    components = alg.connected_components(graph)
    before = components.vector
    monkeypatch.setattr("gblas.primitives.Primitives.sample", None)  # no new search
    graph.remove_edges([1], [2])
    graph.add_edges([5, 999], [3, 200])
    components.refresh()
    assert [components[v] for v in (1, 3, 4, 5, 999)] == [0, 2, 2, 2, 10]
    assert before.to_numpy()[:6].tolist() == [0, 0, 0, 0, 4, 4]


def test_pagerank_goes_on_from_the_old_ranks(cpu, monkeypatch):
    ring = np.arange(300)
    graph = gb.Graph.from_edges([*ring, 0], [*np.roll(ring, 1), 150])
    ranks, counted = alg.pagerank(graph, tol=1e-6), alg.pagerank(graph, iterations=3)
    graph.remove_edges([0], [150])
    graph.add_edges([0], [150])
    products, product = [], gb.matmul
    monkeypatch.setattr(gb, "matmul", lambda *given: products.append(1) or product(*given))
    ranks.refresh()
    assert len(products) == 1
    graph.add_edges([7], [300])
    counted.refresh()
    assert (counted.to_numpy() == alg.pagerank(graph, iterations=3).to_numpy()).all()


def test_a_personalization_needs_a_vertex_left(cpu):
    graph = gb.Graph.from_edges([0, 1], [1, 2])
    ranks = alg.pagerank(graph, personalization={2: 1})
    graph.remove_vertices([2])
    with pytest.raises(ValueError, match="personalization"):
        ranks.refresh()


def test_only_a_graph_is_followed_and_a_pickle_leaves_it_behind(cpu):
    matrix = gb.Matrix([[0, 1], [0, 0]])
    for result in (alg.bfs(matrix, 0), alg.pagerank(matrix)):
        with pytest.raises(TypeError, match=r"gb\.Graph"):
            result.refresh()
    copied = pickle.loads(pickle.dumps(alg.connected_components(gb.Graph.from_edges(["b"], ["a"]))))
    assert (copied["b"], hasattr(copied, "refresh")) == ("a", False)


def test_pickled_paths_leave_the_graph_behind(cpu):
    paths = alg.sssp(weighted(("a", "b", 1)), "a", weight=lambda e: e.weight)
    copied = pickle.loads(pickle.dumps(paths))
    assert copied.path("b") == ["a", "b"]
    with pytest.raises(TypeError, match="not a copy"):
        copied.refresh()
