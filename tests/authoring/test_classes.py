import numpy as np
import pandas as pd
import pytest

import gblas as gb
from gblas import algorithms as alg
from gblas.authoring import Classes, GraphInput


def read(graph, given):
    classes = Classes(GraphInput(graph), given, "kinds")
    return classes.numbers.to_numpy(fill=-1).tolist(), classes.names.tolist()


@pytest.mark.parametrize("names", [("z", "a"), (7, -2), (2.5, -0.0), (True, False)])
def test_every_form_gives_the_same(device, names):
    graph, (first, second) = gb.Graph.from_edges([*"abc"], [*"bcd"], vertices=[*"abcde"]), names
    column = [None, first, second, first, second]
    graph.vertex_attributes["kind"] = column
    by_label = dict(zip("edcba", column[::-1], strict=True))
    series = pd.Series(by_label)
    for given in (
        "kind",
        column,
        by_label,
        by_label | {"a": np.nan},
        by_label | {"a": pd.NA},
        series,
        series.convert_dtypes(),
        series.astype("category"),
        series.to_frame(),
        pd.Categorical(column),
        np.array(column, object),
        graph.vertex_attributes["kind"],
    ):
        assert read(graph, given) == ([-1, 0, 1, 0, 1], [first, second])


def test_results_and_sets(device):
    graph = gb.Graph.from_edges(["a", "c"], ["d", "b"])
    assert read(graph, alg.connected_components(graph)) == ([0, 1, 1, 0], ["a", "b"])
    assert read(graph, alg.bfs(graph, "c").levels) == ([-1, 0, 1, -1], [1, 0])
    assert read(graph, alg.spread_labels(graph, {"c": "x"})) == ([-1, 0, 0, -1], ["x"])
    assert read(graph, [{"d"}, {"a", "b"}]) == ([0, 0, -1, 1], [1, 0])
    assert read(graph, {}) == ([-1] * 4, [])


def test_members_in_any_collection(cpu):
    graph, table = gb.Matrix.empty((4, 4)), pd.DataFrame({"kind": [*"xxyy"]})
    for given in (
        [range(2), np.array([2, 3])],
        {frozenset({0, 1}), frozenset({2, 3})},
        table.groupby("kind").groups.values(),
        (part for part in [[1, 0], (3, 2)]),
    ):
        assert read(graph, given)[0] == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (pd.DataFrame({0: [1, 2], 1: [3, 4]}), TypeError, "DataFrame of 2 columns"),
        ({"x": {0}, "y": {1}}, TypeError, "not a set: if those are the classes' members"),
        ([(0, 1), (1, 1)], ValueError, r"vertex 1 is in kinds more than once.*dict\(pairs\)"),
        ({0, 1}, TypeError, "one set"),
        (None, TypeError, "but is None"),
    ],
)
def test_what_is_unclear_is_refused(cpu, given, error, message):
    with pytest.raises(error, match=message):
        read(gb.Matrix.empty((2, 2)), given)


def test_random_classes(device):
    given = np.random.default_rng(0).integers(-40, 40, 500) * 2**50
    numbers, names = pd.factorize(given)
    assert read(gb.Matrix.empty((500, 500)), given) == (numbers.tolist(), names.tolist())


def test_only_the_names_need_to_be_plain(cpu):
    classes = Classes(GraphInput(gb.Matrix.empty((3, 3))), {0: (1, 2), 1: "x", 2: (1, 2)}, "kinds")
    assert classes.numbers.to_numpy().tolist() == [0, 1, 0]
    with pytest.raises(TypeError, match="kinds must be all text or all numbers"):
        _ = classes.names
