"""A path whose value is the semiring's zero is no path."""

import numpy as np
import pytest

import gblas as gb
from gblas import algorithms as alg
from gblas import semirings as sr
from tests.algorithms.test_apsp import each_method
from tests.graph.updates.test_refresh import repaired  # noqa: F401
from tests.spec import entries, matrix_of

INF = np.inf


def line(*weights, dtype="f8"):
    edges = {(k, k + 1): weight for k, weight in enumerate(weights)}
    return matrix_of(edges, (len(weights) + 1,) * 2, dtype)


def in_time(at, leaves):
    return leaves if leaves > at else INF


BLOCKED = {
    "too late": (sr.Semiring(min, in_time, zero=INF, one=-INF), line(5, 1, 9)),
    "zero left unsaid": (sr.Semiring(min, in_time, one=-INF), line(5, 1, 9)),
    "closed": (sr.min_plus, line(5, INF, 9, dtype="f4")),
    "never works": (sr.max_times, line(0.5, 0, 0.5)),
    "false": (sr.or_and, line(True, False, True, dtype="?")),
    "no capacity": (sr.Semiring(max, min, zero=0, one=99), line(5, 0, 9, dtype="i8")),
    "mul forgets": (sr.Semiring(min, lambda _, w: w, zero=INF, one=0), line(5, INF, 9)),
    "a number for infinity": (
        sr.Semiring(min, lambda x, w: x + w if w else 999, zero=999, one=0),
        line(5, 0, 9, dtype="i8"),
    ),
    "records": (
        sr.Semiring(min, lambda a, w: (a[0] + w, a[1] + 1), zero=(INF, 0), one=(0.0, 0)),
        line(5, INF, 9),
    ),
    "records, zero left unsaid": (
        sr.Semiring(min, lambda a, w: (a[0] + w, a[1] + 1), one=(0.0, 0)),
        line(5, INF, 9),
    ),
}


@pytest.mark.parametrize("case", BLOCKED)
def test_the_search_ends_at_the_second_edge(device, case):
    semiring, A = BLOCKED[case]
    found = alg.best_paths(A, 0, semiring)
    assert (list(entries(found.values)), entries(found.parents)) == ([0, 1], {0: 0, 1: 0})
    with pytest.raises(ValueError, match="no path"):
        found.path(2)


@pytest.mark.parametrize(
    ("semiring", "A", "right"),
    [
        (sr.max_plus, line(0, 0, dtype="u8"), [0, 0, 0]),
        (sr.Semiring(max, lambda x, w: x + w, zero=0, one=0), line(0, 2), [0, 0, 2]),
        (sr.Semiring(min, min, one=INF), line(INF, 2), [INF, INF, 2]),
    ],
)
def test_a_value_that_paths_start_from_is_no_zero(device, semiring, A, right):
    assert alg.best_paths(A, 0, semiring).values.to_numpy().tolist() == right


def test_a_fixpoint_keeps_the_entries_that_it_was_given(device):
    x = gb.Vector.from_coo([0, 3], [0, INF], size=5)
    assert entries(gb.fixpoint(x, line(5, INF, 9, 1), sr.min_plus)) == {0: 0, 1: 5, 3: INF}


def test_closing_and_opening_a_road(device, repaired):  # noqa: F811
    graph = gb.Graph(line(5, 1, 9))
    routes = alg.sssp(graph, 0)
    for weight, right in [(INF, {0: 0, 1: 5}), (2.0, {0: 0, 1: 5, 2: 7, 3: 16})]:
        graph.edge_attributes.update({"weight": [weight]}, at=([1], [2]))
        assert repaired(routes)
        assert entries(routes.distances) == right
        assert entries(routes.parents).keys() == right.keys()


def test_on_blocks(cpu):
    graph = gb.Graph(line(5, INF, 9)).distribute(["cpu"] * 2)
    assert entries(alg.sssp(graph, 0).parents) == {0: 0, 1: 0}


@each_method
def test_a_negative_cycle_behind_a_closed_road(device, method):
    A = matrix_of({(0, 1): -1, (1, 2): INF, (2, 3): 1, (3, 2): -2}, (4, 4))
    assert entries(alg.apsp(A, sources=[0], method=method).distances) == {(0, 0): 0, (0, 1): -1}


@pytest.mark.parametrize("centrality", [alg.closeness, alg.betweenness])
def test_centralities_pass_over_closed_roads(device, centrality):
    edges = {(0, 1): 0.5, (1, 2): 1, (3, 4): 1, (4, 0): 2}
    closed = dict.fromkeys([(0, 2), (2, 3), (1, 4)], INF)
    found, right = (centrality(matrix_of(a, (5, 5)), weight=True) for a in (edges | closed, edges))
    assert entries(found) == entries(right)
