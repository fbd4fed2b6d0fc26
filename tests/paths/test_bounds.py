"""A search with a target or a limit, where it drops the edges that lead beyond them."""

import numpy as np
import pytest
from scipy.sparse import csgraph

import gblas as gb
from gblas import algorithms as alg


@pytest.mark.parametrize("least", [0, 3])
@pytest.mark.parametrize("scale", [np.float32(1), np.float32(0.1), np.int32(2**23)])
def test_all_within_the_bounds_is_kept(device, tune, scale, least):
    tune(bounded_edges_from=0)
    A = gb.generators.kronecker(8).apply(lambda w: (least + w % 23).astype(scale.dtype) * scale)
    source, *targets = gb.generators.sources(A, 5)
    exact = csgraph.dijkstra(A.to_scipy().astype("f8"), indices=source)
    rounded = exact.astype("f4") if scale.dtype.kind == "f" else exact
    whole = alg.sssp(A, source)
    for target in [each for each in targets if np.isfinite(exact[each])]:
        to_target = alg.sssp(A, source, target=target)
        within = alg.sssp(A, source, limit=rounded[target])
        for found, kept in (
            (to_target, exact <= exact[target]),
            (within, rounded <= rounded[target]),
        ):
            assert (found.distances.to_numpy(-1) == np.where(kept, rounded, -1)).all()
            assert found.path(target) == whole.path(target)
            assert (found.parents.to_numpy(-1)[kept] == whole.parents.to_numpy(-1)[kept]).all()


def test_a_gpu_reads_no_edge_of_the_last_level(cuda, tune, caplog):
    tune(bounded_edges_from=0)
    A = gb.generators.kronecker(8, device=cuda)
    source, graph = gb.generators.sources(A, 1)[0], A.to_scipy()
    hops = csgraph.dijkstra(graph, indices=source, unweighted=True)
    with caplog.at_level("DEBUG", "gblas"):
        levels = alg.bfs(A, source, limit=2).levels
    assert (levels.to_numpy(-1) == np.where(hops <= 2, hops, -1)).all()
    assert f" {np.diff(graph.indptr)[hops < 2].sum()} edges" in caplog.text
