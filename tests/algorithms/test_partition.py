import itertools
import weakref
from collections import Counter
from statistics import geometric_mean

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import gblas as gb
from gblas import algorithms as alg
from gblas.algorithms import _partition
from gblas.algorithms._partition import bisection, refinement
from gblas.primitives import Primitives
from tests.algorithms.samples import by_label, edgeless, twins, untidy
from tests.data import data_path

# For k = 2, 8 and 64 without weights: pymetis 2025.2.2, k-way, ufactor=30, seed=1.
METIS_CUTS = {
    "mtx/jagmesh7.mtx": (26, 165, 844),
    "metis/3elt.graph": (94, 387, 1643),
    "metis/4elt.graph.gz": (156, 602, 2869),
    "dimacs/rome99.gr": (43, 137, 482),
}


def checked(matrix, k, imbalance=0.03, vertex_weight=None, **options):
    """The cut of a symmetric SciPy matrix, after checking it and the balance."""
    result = alg.partition(matrix, k, imbalance, vertex_weight=vertex_weight, **options)
    parts, entries = result.parts.to_numpy(), scipy.sparse.triu(matrix).tocoo()
    assert set(parts.tolist()) == set(range(k))
    loads = np.bincount(parts, vertex_weight)
    assert loads.max() <= max(np.ceil(loads.mean()), (1 + imbalance) * loads.mean() + 1e-9)
    assert result.cut == pytest.approx(entries.data[parts[entries.row] != parts[entries.col]].sum())
    return result.cut


def sparse(network):
    return nx.to_scipy_sparse_array(network, dtype=np.int64)


def grid(rows, cols):
    return sparse(nx.grid_2d_graph(rows, cols))


def test_every_device_finds_the_same_parts(cuda, monkeypatch):
    monkeypatch.setattr(refinement, "_BAND_FROM", 200)
    monkeypatch.setattr(bisection, "_MOST_TRIES", 4)
    pieces = [grid(8, 60), sparse(nx.star_graph(150)), sparse(nx.empty_graph(9))]
    S = scipy.sparse.block_diag(pieces, "csr")
    uneven = np.random.default_rng(0).integers(1, 4, S.shape[0])
    uneven[:3] = 150
    for matrix, k, imbalance, loads in (
        (S, 5, 0, uneven),
        (pieces[0], 3, 0.03, None),
        (grid(3, 3), 7, 1, None),
    ):
        checked(matrix, k, imbalance, loads)
        on_cpu, on_gpu = (
            alg.partition(gb.Matrix(matrix, device=device), k, imbalance, vertex_weight=loads)
            for device in ("cpu", cuda)
        )
        assert on_gpu.parts.device == cuda
        assert on_gpu.parts.to_numpy().tolist() == on_cpu.parts.to_numpy().tolist()
        assert on_gpu.cut == on_cpu.cut


@pytest.mark.parametrize("directed", [True, False])
def test_direction_loops_and_parallel_edges(device, directed):
    graph, twin = untidy(0, directed=directed)
    result = alg.partition(graph, 3)
    parts, one_way = by_label(result.parts), Counter()
    for u, v, weight in twin.edges(data="weight"):
        one_way[(u, v) if directed else (min(u, v), max(u, v))] += weight
    crossing = {frozenset(pair) for pair in one_way if parts[pair[0]] != parts[pair[1]]}
    assert result.cut == sum(max(one_way[u, v], one_way[v, u]) for u, v in crossing)
    assert type(result.cut) is float
    assert sorted(Counter(parts.values()).items()) == [(0, 8), (1, 8), (2, 8)]


def test_without_weights_parallel_edges_count(cpu):
    graph, _ = twins([(0, 1, 1)] * 3 + [(1, 2, 50), (2, 3, 1), (2, 3, 1), (3, 0, 50)])
    assert (
        repr(alg.partition(graph, 2, weight=None)) == "<partition into 2 with a cut of 2, on cpu>"
    )
    assert alg.partition(graph, 2).cut == 5


@given(st.integers(0, 2**32), st.integers(1, 160), st.sampled_from([0, 0.03, 0.5]), st.data())
def test_any_k_is_balanced(seed, size, imbalance, data):
    random, k = np.random.default_rng(seed), data.draw(st.integers(1, size))
    S = sparse(nx.gnm_random_graph(size, int(random.integers(3 * size)), seed))
    S.data = random.integers(0, 9, S.nnz)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GBLAS_DEVICE", "cpu")
        patch.setattr(bisection, "_MOST_TRIES", 2)
        checked(S + S.T, k, imbalance, seed=seed)


@given(st.lists(st.integers(0, 40), min_size=6, max_size=30), st.integers(2, 6))
def test_it_packs_whatever_heaviest_first_packs(loads, k):
    bins = [0] * k
    for load in sorted(loads, reverse=True):
        bins[bins.index(min(bins))] += load
    imbalance = max(bins) * k / sum(bins) - 1 + 1e-9 if sum(bins) else 0
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GBLAS_DEVICE", "cpu")
        checked(sparse(nx.cycle_graph(len(loads))), k, imbalance, loads)


def test_small_graphs_are_cut_as_well_as_can_be(cpu):
    for seed in range(5):
        network = nx.gnm_random_graph(10, 20, seed)
        least = min(nx.cut_size(network, half) for half in itertools.combinations(network, 5))
        assert checked(sparse(network), 2) == least


@pytest.mark.parametrize(
    ("network", "k", "most"),
    [
        (nx.ring_of_cliques(6, 30), 6, 6),
        (nx.disjoint_union_all([nx.cycle_graph(100)] * 12), 3, 0),
        (nx.empty_graph(5000), 7, 0),
        (nx.path_graph(6000), 5, 6),
        (nx.star_graph(3999), 4, 2970),
        (nx.grid_2d_graph(80, 80), 4, 190),
    ],
)
def test_known_cuts(cpu, network, k, most):
    assert checked(sparse(network), k) <= most


def test_exact_balance_on_a_level_with_a_band(cpu):
    checked(grid(20, 300), 6, 0)
    checked(grid(20, 300), 6, 0, np.random.default_rng(0).integers(1, 100, 6000))
    # The band along the cut is too light to even these out.
    checked(
        grid(20, 300), 2, 0, np.random.default_rng(0).random(6000).round() * np.repeat([9, 1], 3000)
    )


def test_very_heavy_vertices_do_not_spoil_the_cut(cpu):
    loads = np.ones(3600, int)
    loads[np.random.default_rng(0).choice(3600, 6, replace=False)] = 1000
    assert checked(grid(60, 60), 8, vertex_weight=loads) <= checked(grid(60, 60), 8)


@pytest.mark.parametrize("shape", ["rising path", "star", "power law", "isolated"])
def test_levels_keep_shrinking(cpu, monkeypatch, shape):
    size, sizes, coarsened = 4096, [], _partition.coarsened
    S = {
        "rising path": lambda: scipy.sparse.diags_array(
            [np.arange(1.0, size)] * 2, offsets=[1, -1]
        ),
        "star": lambda: sparse(nx.star_graph(size - 1)),
        "power law": lambda: sparse(nx.barabasi_albert_graph(size, 2, seed=0)),
        "isolated": lambda: sparse(nx.empty_graph(size)),
    }[shape]()
    monkeypatch.setattr(
        _partition, "coarsened", lambda *a: sizes.append(a[0].size) or coarsened(*a)
    )
    checked(S, 2)
    assert sizes[-1] < 250
    assert sum(sizes) < 4 * size


def test_levels_that_hardly_shrink_are_not_kept(cpu, monkeypatch):
    matrix, made, held, contract = gb.generators.kronecker(10), [], [], Primitives.contract

    def watched(self, *args, **options):
        held.append(sum(each().size for each in made if each() is not None))
        coarser = contract(self, *args, **options)
        made.append(weakref.ref(self.csr(coarser).columns))
        return coarser

    monkeypatch.setattr(Primitives, "contract", watched)
    checked(matrix.to_scipy(), 4)
    assert max(held) < 1.3 * matrix.nnz


def test_a_road_graph_takes_few_steps(cpu, monkeypatch):
    """Each step costs a GPU several launches, whatever its size."""
    steps, top_keys = itertools.count(), Primitives.top_keys

    def counted(*args, **options):
        next(steps)
        return top_keys(*args, **options)

    monkeypatch.setattr(Primitives, "top_keys", counted)
    checked(gb.generators.road(16).to_scipy(), 64)
    assert 0 < next(steps) < 380


def test_the_graph_stays_on_its_device(cpu, monkeypatch):
    matrix, sizes = gb.Matrix(grid(100, 100)), []
    backend = matrix._view.backend
    monkeypatch.setattr(backend, "to_host", lambda array: sizes.append(array.size) or array.copy())
    alg.partition(matrix, 4)
    assert 0 < max(sizes) < 5000


@pytest.mark.parametrize(("index", "k"), [(0, 2), (1, 8), (2, 64)])
def test_cuts_beside_metis(cpu, index, k):
    ratios = []
    for name, cuts in METIS_CUTS.items():
        arcs = gb.read(data_path(f"graphs/{name}")).matrix(None).to_scipy()
        ratios.append(checked((arcs + arcs.T).astype(bool).astype(int), k) / cuts[index])
    assert geometric_mean(ratios) < 1.05


def test_seeds(cpu):
    def parts(**options):
        return alg.partition(grid(12, 12), 5, **options).parts.to_numpy().tolist()

    assert parts() == parts(seed=0) != parts(seed=-1)
    assert len(parts(seed=None)) == 144


@pytest.mark.parametrize(
    ("dtype", "light", "heavy"),
    [
        ("?", False, True),
        ("i1", 100, 127),
        ("i8", 2**61 + 1, 2**63 - 1),
        ("u8", 3, 2**64 - 1),
        ("f4", 0.25, 0.375),
        ("f8", 5e-324, 2e-323),
        ("f8", 1e-300, 1e300),
    ],
)
def test_edge_weights_of_any_size(cpu, dtype, light, heavy):
    weights = np.array([heavy, light] * 2, dtype)
    cut = alg.partition(gb.Matrix.from_coo([0, 1, 2, 3], [1, 2, 3, 0], weights), 2).cut
    assert cut == 2 * light
    assert type(cut) is type(2 * light)


def test_ways_to_give_vertex_weights(cpu):
    graph, _ = twins([("a", "b", 1), ("b", "c", 1), ("c", "d", 1)])
    loads = dict(zip("dcba", [1, 1, 1, 3], strict=True))
    graph.vertex_attributes["size"] = [3, 1, 1, 1]
    forms = ["size", lambda v: v.size * 0.1, loads, pd.Series(loads), [0.3, 0.1, 0.1, 0.1]]
    forms += [np.array([3, 1, 1, 1], "u1"), gb.Vector([3e300, 1e300, 1e300, 1e300])]
    forms += [np.array([3, 1, 1, 1]) << 61]
    for given_ in forms:
        first, *others = alg.partition(graph, 2, 0, vertex_weight=given_).parts.to_numpy()
        assert others == [1 - first] * 3
    for same in (graph, graph.to("cpu").filter(vertices=lambda v: v.size > 0)):
        levels = alg.bfs(same, "a").levels
        assert alg.partition(graph, 2, 0, vertex_weight=levels).cut == 1
    assert checked(grid(3, 3), 4, vertex_weight=np.zeros(9)) > 0


def test_trivial_partitions(cpu, tune):
    assert alg.partition(edgeless(0), 1).parts.to_numpy().size == 0
    assert checked(grid(3, 3), 1) == 0
    assert checked(grid(3, 3), 9) == 12
    assert checked(grid(3, 3), 2, np.inf) == 2
    tune(wide_offsets=True)
    assert checked(grid(4, 40), 2) == 4


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"k": 0}, ValueError, "from 1 to the number of vertices, 3, not 0"),
        ({"k": 4}, ValueError, "not 4"),
        ({"k": 2.0}, TypeError, "k must be an integer"),
        ({"imbalance": -0.1}, ValueError, "0 or more"),
        ({"imbalance": np.nan}, ValueError, "0 or more"),
        ({"imbalance": "3%"}, TypeError, "must be a number"),
        ({"weight": lambda e: -e.weight}, ValueError, "not negative"),
        ({"weight": lambda e: e.weight * np.inf}, ValueError, "finite"),
        ({"weight": lambda e: e.weight * np.nan}, ValueError, "NaN"),
        ({"k": 3, "weight": lambda e: e.weight * 1e308}, OverflowError, "more than a float holds"),
        ({"k": 3, "weight": lambda e: 2**62}, OverflowError, "64 bits"),
        ({"k": 3, "weight": lambda e: np.uint64(2**63 + 1)}, OverflowError, "64 bits"),
        ({"vertex_weight": [1, 1]}, ValueError, "2 values for 3 vertices"),
        ({"vertex_weight": [1, -1, 1]}, ValueError, "vertex 'b' is missing, negative"),
        ({"vertex_weight": [1, 1, np.nan]}, ValueError, "vertex 'c'"),
        ({"vertex_weight": {"a": 1, "c": 1}}, ValueError, "vertex 'b'"),
        ({"vertex_weight": {"z": 1}}, KeyError, "no vertex 'z'"),
        ({"vertex_weight": [1j, 1, 1]}, TypeError, "real numbers"),
        ({"vertex_weight": True}, TypeError, "each vertex a value"),
        ({"vertex_weight": "size"}, KeyError, "no vertex attribute"),
        ({"vertex_weight": "kind"}, TypeError, "holds text"),
        ({"vertex_weight": [1, 8, 1]}, ValueError, "vertex 'b' alone weighs more than the 5 "),
        ({"vertex_weight": [4, 4, 4]}, ValueError, "no way to pack"),
    ],
)
def test_errors(cpu, arguments, error, message):
    graph, _ = twins([("a", "b", 1), ("b", "c", 1)])
    graph.vertex_attributes["kind"] = "town"
    with pytest.raises(error, match=message):
        alg.partition(graph, **{"k": 2, **arguments})


def test_a_matrix_has_no_vertex_attributes(cpu):
    with pytest.raises(TypeError, match="pass an array"):
        alg.partition(grid(2, 2), 2, vertex_weight="size")


def test_weights_whose_sum_is_beyond_a_float(cpu):
    weights = {"weight": [1e308, 1e300, 1e308, 2e300]}
    ring = gb.Graph.from_edges([*"abcd"], [*"bcda"], attributes=weights)
    assert alg.partition(ring, 2, vertex_weight=[1e308] * 4).cut == pytest.approx(3e300)
