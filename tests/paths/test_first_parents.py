"""Parents and paths from the kernels that stop at a row's first match."""

import numpy as np
import pytest
from scipy.sparse import csgraph

import gblas as gb
from gblas import algorithms as alg
from gblas.paths import first_parents


def graph_of(kind):
    A = gb.generators.road(8) if kind == "road" else gb.generators.kronecker(9)
    A = A.select(lambda w, i, j: (i * 7 + j) % 4 > 0) if kind == "directed" else A
    A = A.apply(lambda w: w % 5 + 1)  # with many ties
    A._view.T.rows()
    return A


def smallest_parents(lengths, sources):
    distances = csgraph.dijkstra(lengths, indices=sources, min_only=True)
    expected = ((lengths > 0) & (distances[:, None] + lengths == distances)).argmax(axis=0)
    expected[np.isinf(distances)], expected[sources] = -1, sources
    return expected


def path_by(parents, vertex):
    path = [vertex]
    while parents[path[-1]] != path[-1]:
        path.append(parents[path[-1]])
    return path[::-1]


@pytest.mark.parametrize("kind", ["kronecker", "directed", "road"])
@pytest.mark.parametrize("search", [alg.bfs, alg.sssp])
def test_ties_go_to_the_first_vertex(device, tune, monkeypatch, kind, search):
    tune(first_parents_from=0, range_edges=8)
    monkeypatch.setattr(first_parents, "_FIRST_HOPS", 2)
    A = graph_of(kind)
    lengths = A.toarray() if search is alg.sssp else (A.toarray() > 0) * 1.0
    for sources in np.array_split(gb.generators.sources(A, 4), 3):
        expected = smallest_parents(lengths, sources)
        assert search(A, sources).parents.to_numpy(-1).tolist() == expected.tolist()
        for target in [*np.flatnonzero(expected >= 0)[::101], sources[0]]:
            found = search(A, sources, **({"target": target} if search is alg.sssp else {}))
            assert found.path(target) == path_by(expected, target)
            assert "_all_parents" not in vars(found)


@pytest.mark.parametrize("kind", ["kronecker", "directed"])
def test_a_search_counts_the_edges_of_its_opening(device, tune, kind):
    """The push that finds their children has room for no more."""
    tune(first_parents_from=0, slice_rounds=2)
    A, pushed = graph_of(kind), 0
    degrees = np.diff(A.indptr)
    for sources in np.array_split(gb.generators.sources(A, 12), 8):
        found = alg.bfs(A, sources)
        levels, edges = found._solution._outcome.opening
        assert edges == degrees[found.levels.to_numpy(fill=levels) < levels].sum()
        expected = smallest_parents((A.toarray() > 0) * 1.0, sources)
        assert found.parents.to_numpy(-1).tolist() == expected.tolist()
        pushed += edges
    assert pushed


def test_many_paths_end_in_finding_every_parent(device, tune):
    tune(first_parents_from=0)
    A = graph_of("road")
    source = gb.generators.sources(A, 1)
    expected, found = smallest_parents(A.toarray(), source), alg.sssp(A, source)
    for target in np.flatnonzero(expected >= 0):
        assert found.path(target) == path_by(expected, target)
    assert "_all_parents" in vars(found)


@pytest.mark.parametrize("weights", [(0, 0, 1, 2), (0, 1, np.inf), (-1, 0, 1, 3)])
def test_lengths_that_let_parents_form_cycles(device, tune, weights):
    rng = np.random.default_rng(0)
    ends = rng.integers(40, size=(2, 160))
    lengths = rng.choice(np.array(weights, "f4"), 160)
    if min(weights) < 0:
        heights = rng.integers(3, size=40).astype("f4")
        lengths = np.maximum(lengths, 0) + heights[ends[0]] - heights[ends[1]]
    G = gb.Graph.from_edges(*ends, attributes={"km": lengths})
    expected = dict(alg.sssp(G, [0, 1]).parents.items())
    tune(first_parents_from=0)
    for _ in range(2):  # the second has the transpose
        assert dict(alg.sssp(G, [0, 1]).parents.items()) == expected
    for target in expected:
        assert alg.sssp(G, [0, 1]).path(target) == path_by(expected, target)
