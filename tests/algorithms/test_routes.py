"""Routes by label: their edges and sources, times as weights, and tables of distances."""

from datetime import UTC, date, datetime, timedelta

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csgraph

import gblas as gb
from gblas import algorithms as alg
from gblas import semirings as sr
from gblas.primitives import Primitives


def trips(device, directed=True):
    random = np.random.default_rng(5)
    ends = random.integers(0, 24, (2, 40)).repeat(2, axis=1) * 3
    table = pd.DataFrame({"source": ends[0], "target": ends[1], "km": random.integers(1, 30, 80)})
    table["when"] = pd.Timestamp("2024-01-01", tz="CET") + random.permutation(80) * timedelta(
        hours=1
    )
    kind = nx.MultiDiGraph if directed else nx.MultiGraph
    H = nx.from_pandas_edgelist(table, edge_attr=True, create_using=kind)
    return gb.Graph.from_table(table, weight="km", directed=directed, device=device), H, table


def legs_of(routes, vertex, table):
    legs, stops = table.iloc[routes.edges(vertex)], routes.path(vertex)
    assert [*map(set, zip(legs.source, legs.target, strict=True))] == [
        *map(set, nx.utils.pairwise(stops))
    ]
    return legs


@pytest.mark.parametrize("directed", [True, False])
def test_edges_and_nearest_source(device, directed):
    G, H, table = trips(device, directed)
    hubs = table.source.unique()[:3].tolist()
    routes, widest = alg.sssp(G, hubs), alg.best_paths(G, hubs[0], sr.max_min)
    wanted = nx.multi_source_dijkstra_path_length(H, hubs, weight="km")
    assert list(routes.nearest) == sorted(wanted)
    for v, km in wanted.items():
        assert legs_of(routes, v, table).km.sum() == km
        assert nx.dijkstra_path_length(H, routes.nearest[v], v, "km") == km
        assert routes.nearest[v] == routes.path(v)[0]
    for v, width in widest.values.items():
        assert min(legs_of(widest, v, table).km, default=np.inf) == width
    near = alg.bfs(G, hubs[0], limit=2)
    assert near.levels == nx.single_source_shortest_path_length(H, hubs[0], 2)
    assert near.nearest == dict.fromkeys(near.levels, hubs[0])


def test_edge_numbers_are_never_stale():
    G = gb.Graph.from_edges([*"xaa"], [*"ybb"], attributes={"km": [1, 5, 4]}, device="cpu")
    routes, near = alg.sssp(G, "a"), alg.bfs(G, "a", limit=1)
    G.edge_attributes["note"] = "new"
    assert routes.edges("b") == [2]
    G.remove_edges(["x"], ["y"])
    G.add_edges(["b"], ["x"], attributes={"km": [1]})
    with pytest.raises(ValueError, match="refresh"):
        routes.edges("b")
    routes.refresh()
    near.refresh()
    assert (routes.edges("x"), near.levels) == ([1, 2], {"a": 0, "b": 1})


def earliest_arrivals(table, source, start, gap):
    """One pass over the edges in order of time."""
    reached = {source: start}
    for edge in table.sort_values("when").itertuples():
        if edge.source in reached and edge.when >= reached[edge.source] + gap:
            reached.setdefault(edge.target, edge.when)
    return reached


def test_paths_in_order_of_time(device):
    G, _, table = trips(device)
    source, gap = G.degree().top(1).popitem()[0], timedelta(hours=2)
    start = datetime(2024, 1, 1, 1, tzinfo=UTC)
    in_order = sr.Semiring(min, lambda t, when: when if when >= t + gap else None, one=start)
    reach = alg.best_paths(G, source, in_order, weight="when")
    wanted = earliest_arrivals(table, source, start, gap)
    assert len(wanted) > 5
    assert reach.values.to_pandas().to_dict() == wanted
    for v in wanted.keys() - {source}:
        times = legs_of(reach, v, table).when
        assert (times.diff().dropna() >= gap).all()
        assert times.iloc[-1] == wanted[v]
    G.vertex_attributes["reached"] = reach.values
    assert G.to_pandas("vertices").set_index("id").reached.dropna().to_dict() == wanted
    G.add_edges([source], [1], attributes={"when": [start + gap]})
    reach.refresh()
    assert reach.values[1] == np.datetime64("2024-01-01T03")


def test_the_first_day_on_which_a_route_exists():
    days = [date(2024, 1, day) for day in (9, 3, 5)]
    G = gb.Graph.from_edges([*"aab"], [*"cbc"], attributes={"opened": days}, device="cpu")
    first = alg.best_paths(G, "a", sr.min_max, weight="opened").values
    assert first.to_numpy().tolist() == [None, days[1], days[2]]
    assert first.top(1) == {"c": np.datetime64(days[2])}
    with pytest.raises(TypeError, match="a time"):
        alg.best_paths(
            G, "a", sr.Semiring(min, lambda t, day: day > t, one=days[1]), weight="opened"
        )


def test_distances_by_label(device, monkeypatch):
    G, H, _ = trips(device)
    wanted = dict(nx.all_pairs_dijkstra_path_length(H, weight="km"))
    origins, destinations = np.random.default_rng(1).choice(G.labels, (2, 50)).tolist()
    each = [wanted[u].get(v, np.inf) for u, v in zip(origins, destinations, strict=True)]
    monkeypatch.setattr("gblas.authoring.path_table._BLOCK", 2000)
    found = alg.distances(G, origins, destinations, fill=np.inf)
    assert Primitives(device).to_numpy(found).tolist() == each
    assert alg.distances(G, [], []).size == 0
    with pytest.raises(ValueError, match=r"no path from .*fill="):
        alg.distances(G, origins, destinations)
    table = alg.apsp(G, sources=origins[:9], targets=destinations[:9])
    frame = table.to_pandas()
    assert (frame.index.tolist(), frame.columns.tolist()) == (origins[:9], destinations[:9])
    for (i, j), cell in np.ndenumerate(frame.to_numpy(na_value=None)):
        assert cell == wanted[origins[i]].get(destinations[j])
        if cell is not None:
            assert table.distance(origins[i], destinations[j]) == cell
    with pytest.raises(KeyError, match="not among the table's sources"):
        table.distance(min(set(H) - set(origins[:9])), destinations[0])


def test_edge_results_become_attributes(device):
    H = nx.karate_club_graph()
    G = gb.Graph.from_networkx(H, device=device)
    G.edge_attributes["load"] = alg.edge_betweenness(G)
    G.edge_attributes["lower"] = gb.Matrix.from_coo([1], [0], [7], shape=(34, 34), device=device)
    stored = G.to_networkx()
    assert nx.get_edge_attributes(stored, "load") == pytest.approx(
        nx.edge_betweenness_centrality(H)
    )
    assert nx.get_edge_attributes(stored, "lower") == {(0, 1): 7}


def test_a_matrix_that_the_edges_cannot_hold_is_refused(device):
    G = gb.Graph.from_edges([*"abc"], [*"bca"], attributes={"weight": [1, 9, 2]}, device=device)
    forest, U = alg.minimum_spanning_forest(G), G.to_undirected(merge=False)
    with pytest.raises(ValueError, match="per_edge=True"):
        G.edge_attributes["tree"] = forest
    U.edge_attributes["tree"] = forest
    assert U.edge_attributes["tree"].to_pylist() == [1, None, 2]
    G.edge_attributes["back"] = G.matrix().T
    assert G.edge_attributes["back"].null_count == 3
    with pytest.raises(ValueError, match="two directions"):
        U.edge_attributes["flow"] = alg.max_flow(U, "c", "a").flow


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize("weight", [None, "km"])
def test_parallel_edges_get_their_own_results(device, directed, weight):
    table = pd.DataFrame(np.random.default_rng(2).integers(1, [9, 9, 4], (60, 3)))
    table = table.set_axis(["source", "target", "km"], axis=1).rename_axis("key").reset_index()
    kind = nx.MultiDiGraph if directed else nx.MultiGraph
    H = nx.from_pandas_edgelist(table, edge_attr="km", edge_key="key", create_using=kind)
    G = gb.Graph.from_table(table, directed=directed, device=device)
    G.edge_attributes["load"] = alg.edge_betweenness(G, weight=weight, per_edge=True)
    loads = {key: x for (*_, key), x in nx.edge_betweenness_centrality(H, weight=weight).items()}
    assert dict(enumerate(G.edge_attributes["load"].to_pylist())) == pytest.approx(loads)

    G.edge_attributes["tree"] = alg.minimum_spanning_forest(G, weight=weight, per_edge=True)
    chosen = G.to_pandas().dropna()
    assert nx.is_tree(nx.from_pandas_edgelist(chosen, create_using=nx.MultiGraph))
    assert chosen.tree.tolist() == (chosen.km.tolist() if weight else [1] * 7)
    assert chosen.tree.sum() == nx.minimum_spanning_tree(H.to_undirected(), weight).size(weight)

    with pytest.raises(ValueError, match=r"parallel edges would repeat.*per_edge=True"):
        G.edge_attributes["load"] = alg.edge_betweenness(G)


def test_a_list_of_vertices_is_no_personalization():
    G = gb.Graph.from_edges([*"ab"], [*"bc"], device="cpu")
    for given in (["a"], [0]):
        with pytest.raises((TypeError, ValueError), match="vertex: 1"):
            alg.pagerank(G, personalization=given)


@pytest.mark.parametrize("dtype", ["i4", "f4", "f8"])
def test_pairs_in_many_components_share_searches(device, tune, caplog, dtype):
    tune(most_lanes=2)
    random, size = np.random.default_rng(0), 2400
    starts = random.integers(size, size=2 * size)
    ends = starts // 6 * 6 + random.integers(6, size=starts.size)
    lengths = (random.integers(40, size=starts.size) / 4).astype(dtype)
    A = gb.Matrix.from_coo(starts, ends, lengths, (size, size), dup=min)
    origins = random.integers(size, size=900)
    destinations = np.minimum(origins + random.integers(-2, 3, origins.size), size - 1).clip(0)
    with caplog.at_level("DEBUG", "gblas"):
        found = Primitives().to_numpy(alg.distances(A, origins, destinations, fill=np.inf))
    table = csgraph.dijkstra(A.to_scipy().astype("f8"), indices=origins)
    assert found.tolist() == table[np.arange(origins.size), destinations].tolist()
    assert "components share" in caplog.text


def test_searches_in_lanes_keep_their_buckets(device, caplog):
    """On a ladder, they take more rounds between them than there are vertices."""
    size = 3000
    at, sources = np.arange(size), np.arange(8) * (size // 40)
    ends = np.r_[at[:-2], at[::2]], np.r_[at[2:], at[1::2]]
    km = np.random.default_rng(0).integers(1, 100, ends[0].size)
    G = gb.Graph.from_edges(*ends, attributes={"km": km}, directed=False)
    with caplog.at_level("DEBUG", "gblas"):
        found = alg.apsp(G, sources=sources, method="johnson").distances.to_numpy()
    assert (found == csgraph.dijkstra(G.matrix().to_scipy(), indices=sources)).all()
    visited = [int(line.split()[-2]) for line in caplog.messages if line.startswith("relax kernel")]
    assert max(visited) < 10 * found.size * 3


@pytest.mark.parametrize("bound", [{"target": "d"}, {"limit": 2}])
def test_parents_are_a_tree_where_paths_leave_the_bounds(device, bound):
    G = gb.Graph.from_edges(list("abc"), list("bcd"), attributes={"weight": [5, 5, -9]})
    routes = alg.sssp(G, "a", **bound)
    assert dict(routes.distances.items()) == {"a": 0, "d": 1}
    assert dict(routes.parents.items()) == {"a": "a", "b": "a", "c": "b", "d": "c"}
    assert alg.list_rank(routes.parents)["d"] == 3
