"""Eigenvector, Katz and HITS scores, with NetworkX's starts and stopping rules."""

from __future__ import annotations

import math
from collections.abc import Hashable, Mapping
from numbers import Real
from types import NoneType

import networkx as nx
import numpy as np

from gblas import Matrix, Vector, algorithms, authoring, intersect, matmul, union
from gblas.nx._conversion import Converted
from gblas.nx._offers import ANY_LENGTHS, DIJKSTRA_LENGTHS, Arguments, Check, number, offered
from gblas.nx._weights import Declined

Scores = dict[Hashable, float]

# NetworkX's `max_iter` counts ARPACK's restarts, each of which is worth many plain iterations.
_ITERATIONS_PER_RESTART = 100


def _by_node(parameter: str, *, alone: type = NoneType) -> Check:
    """The argument has a number for each node and nothing else, or is of the type `alone`."""

    def check(graph: Converted, arguments: Arguments) -> None:
        given = arguments[parameter]
        whole = isinstance(given, Mapping) and given.keys() == graph.nodes.positions.keys()
        if not (isinstance(given, alone) or whole):
            raise Declined(f"{parameter}= is not a dictionary of exactly the graph's nodes")

    return check


def _vector(graph: Converted, given: Mapping[Hashable, float] | float) -> Vector:
    if not isinstance(given, Mapping):
        return Vector.full(graph.size, float(given), device=graph.backend.name)
    values = np.array([given[node] for node in graph.nodes.all], float)
    return Vector(values, device=graph.backend.name)


def _links(graph: Converted, weight: Hashable) -> Matrix:
    return graph.matrix(graph.weights(weight), np.add, float)


def _divided(x: Vector, divisor: float) -> Vector:
    return x.apply(lambda value: value / divisor)


def _change(old: Vector, new: Vector) -> float:
    return intersect(old, new, lambda a, b: abs(a - b)).reduce(np.add)


@offered(number("tol"), _by_node("nstart"), ANY_LENGTHS)
def eigenvector_centrality(
    graph: Converted, max_iter: int, tol: float, nstart: Scores | None, weight: Hashable
) -> Scores:
    if not graph.size:
        raise nx.NetworkXPointlessConcept("cannot compute centrality for the null graph")
    if nstart is not None and not any(nstart.values()):
        raise nx.NetworkXError("initial vector cannot have all zero values")
    scale = 1 / (graph.size if nstart is None else sum(nstart.values()))
    x = _vector(graph, nstart or 1).apply(lambda value: value * scale)
    links = _links(graph, weight or None)
    for _ in range(max_iter):
        old, x = x, authoring.normalized(union(x, matmul(x, links), np.add))
        if _change(old, x) < graph.size * tol:
            return graph.nodes.keyed(x.to_numpy())
    raise nx.PowerIterationFailedConvergence(max_iter)


@offered(
    number("alpha"), number("tol"), _by_node("beta", alone=Real), _by_node("nstart"), ANY_LENGTHS
)
def katz_centrality(
    graph: Converted,
    alpha: float,
    beta: Scores | float,
    max_iter: int,
    tol: float,
    nstart: Scores | None,
    normalized: bool,
    weight: Hashable,
) -> Scores:
    if not graph.size:
        return {}
    links, base, x = _links(graph, weight), _vector(graph, beta), _vector(graph, nstart or 0)
    for _ in range(max_iter):
        old, x = x, union(matmul(x, links), base, lambda walks, b: alpha * walks + b, fill=(0, 0))
        change = _change(old, x)
        if change < graph.size * tol:
            return graph.nodes.keyed((authoring.normalized(x) if normalized else x).to_numpy())
        if math.isnan(change):  # the scores have overflowed
            break
    raise nx.PowerIterationFailedConvergence(max_iter)


def _has_hubs(graph: Converted, arguments: Arguments) -> None:
    DIJKSTRA_LENGTHS(graph, {"weight": "weight"})
    if graph.size and (graph.size < 2 or not graph.weights("weight").total):
        raise Declined("the graph has one node, or no edge with any weight")
    if arguments.get("method", "svd") not in ("svd", "power_iteration"):
        raise Declined("method= is not known")


@offered(number("tol"), _by_node("nstart"), _has_hubs)
def hits(
    graph: Converted,
    max_iter: int,
    tol: float,
    nstart: Scores | None,
    normalized: bool,
    method: str = "svd",
) -> tuple[Scores, Scores]:
    if not graph.size:
        return {}, {}
    if max_iter <= 0:
        raise nx.PowerIterationFailedConvergence(max_iter)
    links = _links(graph, "weight")
    if method == "svd":
        authorities = _singular_vector(links, max_iter, tol)
        hubs = matmul(links, authorities)
    else:
        hubs, authorities = _alternated(links, _vector(graph, nstart or 1), max_iter, tol)
    h, a = (scores.to_numpy(fill=0) for scores in (hubs, authorities))
    if normalized:
        h, a = h / h.sum(), a / a.sum()
    return graph.nodes.keyed(h), graph.nodes.keyed(a)


def _singular_vector(links: Matrix, max_iter: int, tol: float) -> Vector:
    limits: Arguments = {"max_iterations": _ITERATIONS_PER_RESTART * max_iter}
    try:
        found = algorithms.hits(links, weight=True, tol=min(max(tol, 1e-10), 1e-8), **limits)
    except RuntimeError:
        raise Declined("the two greatest singular values are too close for iteration") from None
    return authoring.normalized(found.authorities.vector)


def _alternated(links: Matrix, hubs: Vector, max_iter: int, tol: float) -> tuple[Vector, Vector]:
    """Hubs and authorities, each scaled to a greatest score of 1."""
    if not (total := hubs.reduce(np.add)):
        raise nx.NetworkXError("nstart values must not sum to zero")
    hubs, zeros = _divided(hubs, total), hubs.apply(lambda _: 0.0)
    for _ in range(max_iter):
        authorities = matmul(hubs, links)
        old, hubs = hubs, union(matmul(links, authorities), zeros, np.add)
        hubs = _divided(hubs, hubs.reduce(max))
        if _change(old, hubs) < tol:
            return hubs, _divided(authorities, authorities.reduce(max))
    raise nx.PowerIterationFailedConvergence(max_iter)
