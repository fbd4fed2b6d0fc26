"""Graphs with little parallelism, beside the serial routines that suit them."""

import numba
import numpy as np
import scipy.sparse
from scipy.sparse import csgraph

import gblas as gb
from benchmarks.harness import Row, check, timed
from gblas import algorithms as alg
from gblas.backends.devices import backend_for

TIMES_PEER, SPARE_MS = 5, 50
# For 10,000 triangles, where igraph is not installed.
IGRAPH_MS = {"betweenness": 7, "closeness": 7}


def _sparse(tails, heads, weights=1):
    size = int(max(tails.max(), heads.max())) + 1
    weights = np.broadcast_to(weights, tails.shape).astype(np.int32)
    ends = tails.astype(np.int32), heads.astype(np.int32)
    return scipy.sparse.csr_array((weights, ends), shape=(size, size))


def path(size):
    return _sparse(np.arange(size - 1), np.arange(1, size))


def cycles(count):
    tails = np.arange(3 * count)
    return _sparse(tails, tails - tails % 3 + (tails + 1) % 3)


def chain_of_cycles(count):
    lasts = np.arange(2, 3 * count - 1, 3)
    links = _sparse(lasts, lasts + 1)
    links.resize(3 * count, 3 * count)
    return cycles(count) + links


def ak_network(k):
    """After Cherkassky and Goldberg's hard family: 4k + 6 vertices, from 0 to 1.

    In one half, each vertex of a path sheds a unit to the start of a second path. In the other,
    each vertex in the first half of a path sheds a unit to its mirror image.
    """
    steps, upper, lower, long = np.arange(k), 2, k + 3, 2 * k + 4
    links, ample = np.arange(2 * k + 1), 1_000_000
    parts = [
        (upper + steps, upper + steps + 1, k - steps + 1),
        (upper + steps, lower, 1),
        (upper + k, [lower, lower + k], 1),
        (lower + steps, lower + steps + 1, k + 1),
        (long + links, long + links + 1, k),
        (long + steps, long + 2 * k + 1 - steps, 1),
        (0, [upper, long], ample),
        ([lower + k, long + 2 * k + 1], 1, ample),
    ]
    return _sparse(*np.hstack([np.broadcast_arrays(*part) for part in parts]))


def falling_ladder(size):
    """Vertex 0 leads to all of a path that runs down to 1. Each round improves most values."""
    steps, rest = np.arange(2, size), np.arange(1, size)
    tails, heads = np.concatenate([0 * rest, steps]), np.concatenate([rest, steps - 1])
    return _sparse(tails, heads, -1)


@numba.njit
def _one_pass(offsets, heads, weights):
    distances = np.full(offsets.size - 1, np.inf)
    distances[0] = 0
    for step in range(distances.size):
        tail = -step % distances.size
        for k in range(offsets[tail], offsets[tail + 1]):
            distances[heads[k]] = min(distances[heads[k]], distances[tail] + weights[k])
    return distances


def _row(work, name, device, ours, peer, theirs, same, runs=3):
    """`theirs` is a call, or a recorded time."""
    backend, answers = backend_for(device), []
    if callable(theirs):
        host = backend_for("cpu")
        theirs = timed(host, lambda _, call=theirs: answers.append(call()), [None] * runs, 0)
    check(same(ours(), *answers[:1]), f"{work} of {name}")
    time = timed(backend, lambda _: ours(), [None] * runs, int(runs > 1))
    row = Row(f"{work}, narrow", name, time, "ms", TIMES_PEER * theirs + SPARE_MS)
    (row.peers if answers else row.recorded)[peer] = theirs
    return row


def _strong_components(device, scale):
    graph = chain_of_cycles(100_000 // scale).astype(np.float64)
    matrix = gb.Matrix(graph, device=device)

    def same(ours, theirs):
        return (ours.to_numpy() == np.unique(theirs[1], return_index=True)[1][theirs[1]]).all()

    yield _row(
        "strong_components",
        "cycle chain",
        device,
        lambda: alg.strong_components(matrix),
        "SciPy",
        lambda: csgraph.connected_components(graph, connection="strong"),
        same,
    )


def _flow(name, graph, sink, device, runs):
    matrix = gb.Matrix(graph, device=device)
    return _row(
        "max_flow",
        name,
        device,
        lambda: alg.max_flow(matrix, 0, sink),
        "SciPy",
        lambda: csgraph.maximum_flow(graph, 0, sink),
        lambda ours, theirs: ours.value == theirs.flow_value,
        runs,
    )


def _flows(device, scale):
    size = 300_000 // scale
    yield _flow("path", path(size), size - 1, device, 3)
    yield _flow("AK", ak_network(4102 // scale), 1, device, 1)


def _levels_of_path(work, levels, size, peer, device):
    graph = path(size).astype(np.float64)
    matrix = gb.Matrix(graph, device=device)
    return _row(
        work,
        "path",
        device,
        lambda: levels(matrix),
        peer,
        lambda: csgraph.breadth_first_order(graph, 0, return_predecessors=False),
        lambda ours, order: (ours.to_numpy()[order] == np.arange(graph.shape[0])).all(),
    )


def _levels(device, scale):
    yield _levels_of_path("bfs", lambda A: alg.bfs(A, 0).levels, 300_000 // scale, "SciPy", device)
    # SciPy has no such routine, and a search of a path does the same work.
    yield _levels_of_path(
        "topological_levels", alg.topological_levels, 100_000 // scale, "SciPy's search", device
    )


def _sssp(device, scale):
    graph = falling_ladder(30_000 // scale)
    matrix = gb.Matrix(graph, device=device)
    yield _row(
        "sssp, negative weights",
        "deep DAG",
        device,
        lambda: alg.sssp(matrix, 0).distances,
        "one pass",
        lambda: _one_pass(graph.indptr, graph.indices, graph.data),
        lambda ours, theirs: (ours.to_numpy() == theirs).all(),
    )


def _centralities(device, scale):
    graph = cycles(10_000 // scale)
    graph = graph + graph.T
    matrix, size = gb.Matrix(graph, device=device), graph.shape[0]
    try:
        import igraph

        peer = igraph.Graph(size, np.transpose(scipy.sparse.triu(graph).nonzero()).tolist())
    except ImportError:
        peer = None
    for work, score in (("betweenness", 0), ("closeness", 2 / (size - 1))):
        yield _row(
            work,
            "triangles",
            device,
            lambda work=work: getattr(alg, work)(matrix),
            "igraph",
            getattr(peer, work) if peer else IGRAPH_MS[work],
            lambda ours, *_, score=score: np.allclose(ours.to_numpy(), score, atol=1e-12),
        )


def narrow(device, scale=1):
    """`scale` divides the sizes."""
    for rows in (_levels, _sssp, _strong_components, _centralities, _flows):
        yield from rows(device, scale)
