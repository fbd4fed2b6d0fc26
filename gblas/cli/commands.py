"""The algorithms that have a command. Add one with a line in `COMMANDS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gblas import algorithms as alg
from gblas.cli import listings
from gblas.graph.graph import Graph


@dataclass(frozen=True)
class Option:
    """``--keyword VALUE``, passed as that keyword. Left out, the function's default holds."""

    keyword: str
    help: str
    # None: the value is a vertex. bool: there is no value, but --keyword and --no-keyword.
    convert: Callable[[str], Any] | None = None
    required: bool = False
    repeats: bool = False
    spelling: str | None = None  # in place of the keyword, on the command line
    in_file: bool = False  # required, unless the graph's metadata has the keyword
    gather: Callable[[list[Any]], Any] = list  # makes one argument of repeated values

    @property
    def flag(self) -> str:
        return f"--{(self.spelling or self.keyword).replace('_', '-')}"


@dataclass(frozen=True)
class Command:
    """Named after its function, and described by the first line of that function's docstring.

    A function with a `weight` parameter gets --weighted, --unweighted and --fill. What is shown is
    per-vertex values, a scalar, a Matrix of pairs, an array by edge number, a dict of columns, or
    the result of `apsp`.
    """

    function: Callable[..., Any]
    options: tuple[Option, ...] = ()
    # The result's heading, by default the function's name; or its parts as {heading: attribute}.
    # An empty attribute stands for the result itself.
    show: str | Mapping[str, str] = ""
    # For a result with both kinds of rows: the per-edge parts, which --edges lists instead.
    edges: Mapping[str, str] = field(default_factory=dict)
    ranked: bool = False  # the last column is a score: offer --top
    grouped: bool = False  # the last column names a group: offer --sizes
    summary: str = ""  # in place of the docstring's line

    @property
    def name(self) -> str:
        return self.function.__name__.replace("_", "-")


def number(text: str) -> int | float:
    try:
        return int(text)
    except ValueError:
        return float(text)


def _equal_shares(vertices: list[Any]) -> dict[Any, int]:
    return dict.fromkeys(vertices, 1)


SOURCE = Option("source", "where to start; repeat it for several", required=True, repeats=True)
# Also passed to the function, if that takes it.
TARGET = Option("target", "print only the path to this vertex")
LIMIT = Option("limit", "go no farther than this distance", number)
ITERATIONS = Option("iterations", "run exactly this many", int)
SOURCES = Option("sources", "only paths from here; repeatable", repeats=True, spelling="source")
PAIRS = (
    SOURCES,
    Option("targets", "only paths to here; repeatable", repeats=True, spelling="target"),
    Option("method", "floyd_warshall, johnson or squaring (default: the fastest)", str),
)
SAMPLE = (
    SOURCES,
    Option("k", "estimate from this many sources, drawn at random", int),
    Option("seed", "makes that draw repeatable", int),
)
COUNTING = (
    *SAMPLE,
    Option("normalized", "divide by the number of pairs (default: yes)", bool),
    Option("tie_rtol", "path lengths within this share count as equal", float),
)
ENDPOINTS = Option("endpoints", "count a path for its two ends too (default: no)", bool)
WALK = (
    Option("damping", "the chance of following an edge (default: 0.85)", float),
    Option(
        "personalization",
        "teleport only to here; repeatable",
        repeats=True,
        spelling="source",
        gather=_equal_shares,
    ),
    Option("tol", "stop once an iteration moves less rank than this", float),
    ITERATIONS,
)
ENDS = (
    Option("source", "where the flow starts (default: the file's)", in_file=True),
    Option("sink", "where it ends (default: the file's)", in_file=True),
)
BALANCE = (
    Option("k", "how many parts", int, required=True),
    Option("imbalance", "how far above the mean a part may weigh (default: 0.03)", float),
    Option("vertex_weight", "the vertex attribute to balance (default: 1 each)", str),
    Option("seed", "another one gives another partition (default: 0)", int),
)
MEASURE = (
    Option(
        "measure",
        "jaccard (default), overlap, sorensen, cosine, adamic_adar, resource_allocation or common",
        str,
    ),
    Option("direction", "the neighbours to compare: both (default), out or in", str),
)
PARTNERS = (
    Option("k", "how many for each vertex", int, required=True),
    Option("some", "only for this vertex; repeatable", repeats=True, spelling="source"),
    Option("include_neighbors", "let a vertex's own neighbours be among them (default: no)", bool),
    *MEASURE,
)
DRAW = Option("seed", "another one gives another draw (default: 0)", int)
STEPS = (
    Option("length", "the steps of each walk", int, required=True),
    Option("starts", "start only here; repeatable", repeats=True, spelling="source"),
    Option("walks", "how many from each start (default: 1)", int),
    Option("p", "node2vec's: the step back weighs 1 / P (default: 1)", float),
    Option("q", "node2vec's: a step away weighs 1 / Q (default: 1)", float),
    DRAW,
)
HOPS = (
    Option("some", SOURCE.help, required=True, repeats=True, spelling="source"),
    Option(
        "fanouts",
        "the most edges from a vertex, or -1 for all; repeat it for each hop",
        int,
        required=True,
        repeats=True,
        spelling="fanout",
    ),
    DRAW,
)
SETTLE = (
    Option("tol", "the error to allow in each score, as a share of it (default: 1e-8)", float),
    Option("max_iterations", "give up after this many (default: 100000)", int),
)
DECAY = (
    Option("alpha", "what each edge of a walk multiplies it by (default: 0.1)", float),
    Option("normalized", "scale so that the squares sum to 1 (default: yes)", bool),
)
CLASSES = (
    Option("known", "the vertex attribute that holds the known classes", str, required=True),
    Option("alpha", "the share of its strength that a class keeps each step (default: 0.9)", float),
)

DIRECTION = Option("direction", "the edges to count: out (default), in or both", str)
RESOLUTION = Option("resolution", "a greater one gives smaller communities (default: 1)", float)
TIES = (
    RESOLUTION,
    DRAW,
    Option("start", "the vertex attribute with communities to improve on", str),
    Option("iterations", "the most times to run the method (default: 1)", int),
)
GROUPS = Option("communities", "the vertex attribute that has them", str, required=True)
COMMUNITIES = {"modularity": "modularity", "community": ""}

COMMANDS = (
    Command(Graph.degree, (DIRECTION,), ranked=True),
    Command(alg.bfs, (SOURCE, TARGET), {"level": "levels", "parent": "parents"}),
    Command(alg.sssp, (SOURCE, TARGET, LIMIT), {"distance": "distances", "parent": "parents"}),
    Command(alg.apsp, PAIRS, "distance", summary="Shortest paths between all pairs of vertices."),
    Command(alg.betweenness, (*COUNTING, ENDPOINTS), ranked=True),
    Command(listings.edge_betweenness, COUNTING, "betweenness", ranked=True),
    Command(alg.closeness, SAMPLE, ranked=True),
    Command(alg.pagerank, WALK, ranked=True),
    Command(alg.eigenvector, SETTLE, ranked=True, summary="Eigenvector centrality."),
    Command(alg.katz, (*DECAY, *SETTLE), ranked=True, summary="Katz centrality."),
    Command(alg.hits, SETTLE, {"hub": "hubs", "authority": "authorities"}, ranked=True),
    Command(alg.harmonic, SAMPLE, ranked=True),
    Command(alg.eccentricity, ranked=True),
    Command(alg.diameter),
    Command(alg.assortativity),
    Command(alg.spread_labels, CLASSES, "class", grouped=True),
    Command(alg.independent_set, (DRAW,), "independent"),
    Command(alg.coloring, (DRAW,), "color", grouped=True),
    Command(alg.topological_levels, show="level"),
    Command(alg.triangle_count, show="triangles"),
    Command(alg.clustering, ranked=True),
    Command(alg.connected_components, show="component", grouped=True),
    Command(alg.strong_components, show="component", grouped=True),
    Command(alg.minimum_spanning_forest, show="weight"),
    Command(alg.core_number, show="core", ranked=True),
    Command(alg.label_propagation, (ITERATIONS,), "community", grouped=True),
    Command(alg.leiden, TIES, COMMUNITIES, grouped=True),
    Command(alg.louvain, TIES, COMMUNITIES, grouped=True),
    Command(alg.modularity, (GROUPS, RESOLUTION)),
    Command(listings.similarity, MEASURE, ranked=True),
    Command(listings.most_similar, PARTNERS, ranked=True),
    Command(listings.k_truss, (Option("k", "2 or more", int, required=True),)),
    Command(listings.random_walks, STEPS),
    Command(listings.sample_neighbors, HOPS),
    Command(alg.list_rank, show="rank"),
    Command(
        alg.max_flow, ENDS, {"value": "value", "source_side": "source_side"}, {"flow": "edge_flow"}
    ),
    Command(
        alg.maximum_bipartite_matching,
        show="mate",
        summary="A largest matching between the two sides of a bipartite graph.",
    ),
    Command(alg.maximal_matching, show="mate"),
    Command(
        alg.partition,
        BALANCE,
        {"cut": "cut", "part": "parts"},
        grouped=True,
        summary="Divide the vertices into k balanced parts, with a small cut.",
    ),
)
