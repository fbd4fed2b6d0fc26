from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

import gblas as gb
from gblas import algorithms as alg
from tests.algorithms.samples import edgeless, twins, untidy

EDGES = [(0, 1, 1), (0, 2, 3), (1, 2, 2), (1, 2, 1), (1, 3, 0.5), (2, 0, 1), (2, 3, 2), (3, 3, 1)]
EDGES += [(1, 0, 2), (3, 1, 4), (2, 4, 1)]
WALKS = 20_000


def chances(twin, walk, steps, p, q, weighted):
    """Of each way to go on, by node2vec's definition."""
    odds = Counter()
    for _, there, weight in twin.edges(walk[-1], data="weight") if steps else ():
        bias = 1 if len(walk) < 2 else 1 / p if there == walk[-2] else 1 / q
        is_near = len(walk) > 1 and there != walk[-2] and twin.has_edge(walk[-2], there)
        odds[there] += (weight if weighted else 1) * (1 if is_near else bias)
    if not odds:
        return {walk: 1}
    return {
        whole: chance * odds[there] / odds.total()
        for there in odds
        for whole, chance in chances(twin, (*walk, there), steps - 1, p, q, weighted).items()
    }


@pytest.mark.parametrize(("p", "q"), [(1, 1), (0.5, 2), (3, 0.25), (1e-3, 1), (200, 150)])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("directed", [False, True])
def test_whole_walks_have_their_chances(cpu, directed, weighted, p, q):
    graph, twin = twins(EDGES, directed=directed)
    walks = alg.random_walks(graph, np.zeros(WALKS, int), 3, p, q, weighted, seed=1)
    seen, expected = Counter(map(tuple, walks.tolist())), chances(twin, (0,), 3, p, q, weighted)
    assert set(seen) <= set(expected)
    pooled = {walk: walk if expected[walk] * WALKS > 5 else None for walk in expected}
    ours, theirs = Counter(), Counter()
    for walk, cell in pooled.items():
        ours[cell] += seen[walk]
        theirs[cell] += expected[walk] * WALKS
    assert chisquare(list(ours.values()), list(theirs.values())).pvalue > 1e-3


@pytest.mark.parametrize("q", [2, 1e9])
def test_a_seed_gives_the_same_walks_everywhere(device, q):
    graph = untidy(0)[0]
    found, again, other = (
        alg.random_walks(each, graph.labels, 9, 0.5, q, True, seed).tolist()
        for each, seed in ((graph, -3), (graph.to("cpu"), -3), (graph, 4))
    )
    assert found == again != other
    assert [walk[0] for walk in found] == graph.labels.tolist()


@pytest.mark.kernels
@pytest.mark.parametrize("length", [3, 8, 19, 1035])
def test_plain_walks_end_at_any_step(device, length):
    starts, size = [0, *range(1010, 1040)], 1040
    path = gb.Matrix.from_coo(range(size - 1), range(1, size), shape=(size, size))
    wanted = [[*range(start, min(start + length + 1, size))] for start in starts]
    assert alg.random_walks(path, starts, length).tolist() == wanted
    graph = untidy(0)[0]
    for weight in (None, True):
        found, again = (
            alg.random_walks(each, graph.labels, length % 100, weight=weight).tolist()
            for each in (graph, graph.to("cpu"))
        )
        assert found == again


def test_the_table(cpu):
    graph = gb.Graph.from_edges(["a", "b", "a"], ["b", "c", "c"], attributes={"weight": [1, 2, 0]})
    walks = alg.random_walks(graph, ["b", "a"], 2, weight=True)
    assert (len(walks), walks.shape, walks.positions.dtype) == (2, (2, 3), np.int64)
    assert np.from_dlpack(walks).tolist() == [[1, 2, -1], [0, 1, 2]]
    assert np.shares_memory(np.from_dlpack(walks), walks.positions)
    assert walks.to_numpy("-").tolist() == [["b", "c", "-"], ["a", "b", "c"]]
    assert walks.to_pandas()[2].isna().tolist() == [True, False]
    assert np.asarray(alg.random_walks(graph, ["b"], 1)).tolist() == [["b", "c"]]
    with pytest.raises(ValueError, match="end early"):
        np.asarray(walks)


@pytest.mark.parametrize("q", [1, 2, 1e9])
def test_nothing_to_walk(cpu, q):
    assert alg.random_walks(edgeless(0), [], 3, q=q).shape == (0, 4)
    assert alg.random_walks(edgeless(2), [1, 1], 3, q=q).tolist() == [[1], [1]]
    assert alg.random_walks(edgeless(2), [1], 0, q=q).tolist() == [[1]]


def test_wrong_arguments(cpu):
    A = gb.Matrix([[0, -1], [1, 0]])
    for options in ({"length": -1}, {"p": 0}, {"q": np.nan}, {"weight": True}):
        with pytest.raises(ValueError, match=r"negative|positive"):
            alg.random_walks(A, [0], **{"length": 2, **options})
    with pytest.raises(IndexError, match="vertex 2"):
        alg.random_walks(A, np.full(50, 2), 1)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.uint64])
def test_many_starts_are_all_checked(cpu, dtype):
    starts = np.arange(100).astype(dtype)
    assert alg.random_walks(edgeless(300), starts, 0).to_numpy().ravel().tolist() == [*range(100)]
    for wrong in np.array([-1, 2**32 + 1]).astype(dtype)[: 1 + (starts.itemsize == 8)]:
        with pytest.raises(IndexError, match=f"vertex {wrong} is out of range"):
            alg.random_walks(edgeless(300), np.append(starts, wrong), 0)


@pytest.mark.gpu
def test_starts_on_the_gpu(cuda):
    import cupy

    ring, starts = gb.Matrix(np.roll(np.eye(50), 1, axis=1), device=cuda), np.arange(50)
    found = alg.random_walks(ring, cupy.asarray(starts), 1).to_numpy()
    assert found[:, 1].tolist() == np.roll(starts, -1).tolist()
