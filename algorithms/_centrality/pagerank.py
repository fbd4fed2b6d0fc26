"""PageRank by power iteration.

After a graph changes, the iteration goes on from the old ranks. By default it stops when no rank
changes by more than a small share of itself: the total change says nothing about one vertex among
millions.
"""

# ruff: noqa: B023 - an operator is used up in the pass that makes it

from __future__ import annotations

import math
import operator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import gblas as gb
from gblas import Matrix, Vector
from gblas.authoring import (
    GraphInput,
    GraphLike,
    RefreshableResult,
    VertexResult,
    Weight,
    batches,
    jit_pays,
)
from gblas.primitives import Primitives
from gblas.semirings import Semiring

_DEFAULT_TOL = {np.dtype(np.float32): 1e-6, np.dtype(np.float64): 1e-10}
_SPARE_ITERATIONS = 10
_UNDAMPED_ITERATIONS = 1000
# Within this factor of 1, a rank over an out-weight is a normal float32.
_TAME_OUT_WEIGHT = 2.0**60
# A hub adds up millions of terms that are each too small to change a float32.
_WIDE_PLUS_TIMES = Semiring(np.add, lambda a, b: a.astype(np.float64) * b)


class _Walk(NamedTuple):
    damping: float
    tol: float | None
    iterations: int | None
    teleport: VertexResult | None  # or None for the same chance everywhere


class _Stop(NamedTuple):
    most: int  # iterations
    tol: float = 0.0
    # If positive, `tol` is a share of each rank, or of this where the rank is lower. Else of all.
    floor: float = 0.0
    noise: float = 0.0  # a change that rounding alone may keep up
    strict: bool = False  # whether running out of iterations is an error

    def negligible(self, damping: float) -> float:
        """Within the noise, wait only until exact arithmetic would have made the change this."""
        return min(self.noise, self.tol * damping**_SPARE_ITERATIONS)


def pagerank(
    graph: GraphLike,
    damping: float = 0.85,
    *,
    personalization: Any = None,
    weight: Weight = None,
    tol: float | None = None,
    iterations: int | None = None,
) -> RefreshableResult:
    """The share of time that a random walk spends at each vertex. Ranks sum to 1.

    The result's `refresh()` follows a graph that changes.

    Parameters
    ----------
    damping
        The chance of following an edge. Otherwise, and at a dead end, the walk teleports.
    personalization
        Where it teleports to: a mapping from vertex to weight, or one weight a vertex as an array
        or a `Vector`. By default, anywhere.
    weight
        How likely each out-edge is, as for `sssp`. By default every edge counts 1.
    tol
        Stop once an iteration moves less rank than this in all. Raises `RuntimeError` if that
        is not reached. By default it stops once no vertex's rank changes by more than 1e-6 of
        itself for float32 scores, or 1e-10 for float64, or as near to that as rounding allows.
    iterations
        Run exactly this many instead.

    Notes
    -----
    Weights must be finite and not negative. Parallel edges add up, and a loop is an out-edge that
    counts once. Each iteration is one product. The first starts from the teleport distribution, or
    with `tol`, `iterations` or ``damping=1``, from equal ranks.

    For a million vertices in float64, settling takes at most about 250 iterations, but 44,000 with
    ``damping=0.999``. With `personalization` it also takes an iteration for each hop to the
    farthest vertex, until ranks become too small for their type. With ``damping=1``, ranks below
    the mean settle relative to the mean. Such a walk may never settle, and 1,000 iterations without
    doing so raise `RuntimeError`.

    `refresh()` iterates from the old ranks, except with `iterations` or ``damping=1``, where the
    start decides the ranks. New vertices have no personalization.

    Examples
    --------
    >>> import gblas as gb
    >>> gb.algorithms.pagerank(gb.Matrix([[0, 1], [1, 0]])).to_numpy().round(6).tolist()
    [0.5, 0.5]
    """
    g = GraphInput(graph)
    teleport = None if personalization is None else _teleport(g, personalization)
    return _ranks(_Walk(damping, tol, iterations, teleport), g, weight, None)


@gb.jit
def _power_iteration(
    links: Matrix, share: Vector, teleport: Vector, start: Vector, damping: float, stop: _Stop
) -> tuple[Vector, bool]:
    """rank = d (rank share) +.× links + (1 - d + d stranded) teleport, and whether it settled.

    `share` is one over each out-weight. At a dead end it is 0, and the rank is stranded.
    """
    most, tol, floor, noise, _ = stop
    real = share.dtype
    rank, exact, negligible = start.astype(real), noise, stop.negligible(damping)
    for _ in range(most):
        stranded = gb.intersect(rank, share, _if_stranded).reduce(np.add)
        arriving = gb.matmul(gb.intersect(rank, share, np.multiply), links, _WIDE_PLUS_TIMES)
        restart = 1 - damping + damping * stranded
        old = rank
        rank = gb.union(
            arriving, teleport, lambda a, t: (damping * a + restart * t).astype(real), fill=(0, 0)
        )
        if not tol:
            continue
        if floor:
            change = gb.intersect(rank, old, lambda r, o: _moved(r, o) / max(r, floor)).reduce(max)
        else:
            change = gb.intersect(rank, old, _moved).reduce(np.add)
        exact = _if_exact(exact, float(change), noise, damping)
        if change < tol or exact < negligible:
            return rank, True
    return rank, False


def _if_stranded(rank: Any, share: Any) -> Any:
    return np.where(share == 0, rank, 0).astype(np.float64)


def _moved(new: Any, old: Any) -> Any:
    return abs(new - old).astype(np.float64)


def _if_exact(before: float, change: float, noise: float, damping: float) -> float:
    """The change that exact arithmetic would have got to, since the change fell below `noise`."""
    return damping * min(before, change) if min(before, change) < noise else before


def _fused_iteration(
    links: Matrix, share: Vector, teleport: Vector, start: Vector, damping: float, stop: _Stop
) -> tuple[Vector, bool]:
    """The same with one pass over the vertices, for where memory is the limit and not launches."""
    p, size, exact = Primitives.unchecked(links), links.shape[0], stop.noise
    shares, teleports, first = (p.cells(each, None).values for each in (share, teleport, start))
    dead_ends = p.compact(size, lambda v, shares: shares[v] == 0, shares)
    rank, sent = p.map(size, lambda v, of, shares: _and_sent(of[v], shares[v]), first, shares)

    def at_dead_ends(values: Any) -> np.float64:
        return np.float64(p.reduce(np.add, dead_ends.size, _of_listed, values, dead_ends) or 0)

    # If no edge leads to a dead end, as in an undirected graph, only teleports land on one.
    landing, linked = at_dead_ends(teleports), None
    stranded = landing if start is teleport else at_dead_ends(rank)
    for _ in batches(links, stop.most, 1, "iterations"):
        arriving = p.cells(gb.matmul(p.vector(sent), links, _WIDE_PLUS_TIMES), None)
        if linked := at_dead_ends(arriving.present) if linked is None else linked:
            stranded = p.reduce_on_device(np.add, dead_ends.size, _of_listed, rank, dead_ends)
        old, (rank, sent) = rank, p.map(size, _next, arriving, damping, stranded, teleports, shares)
        if not linked:
            stranded = (1 - damping + damping * stranded) * landing
        if not stop.tol:
            continue
        if stop.floor:
            change = p.reduce(max, size, _moved_share, rank, old, stop.floor)
        else:
            change = p.reduce(np.add, size, lambda v, new, old: _moved(new[v], old[v]), rank, old)
        exact = _if_exact(exact, change, stop.noise, damping)
        if change < stop.tol or exact < stop.negligible(damping):
            return p.vector(rank), True
    return p.vector(rank), False


def _and_sent(rank: Any, share: Any) -> Any:
    return rank.astype(share.dtype), rank.astype(share.dtype) * share


def _of_listed(k: Any, values: Any, vertices: Any) -> Any:
    return values[vertices[k]].astype(np.float64)


def _next(v: Any, arriving: Any, damping: Any, stranded: Any, teleports: Any, shares: Any) -> Any:
    followed = np.where(arriving.present[v], arriving.values[v], 0)
    restart = 1 - damping + damping * stranded[0]
    return _and_sent(damping * followed + restart * teleports[v], shares[v])


def _moved_share(v: Any, new: Any, old: Any, floor: Any) -> Any:
    return _moved(new[v], old[v]) / np.maximum(new[v].astype(np.float64), floor)


def _ranks(
    walk: _Walk, g: GraphInput, weight: Weight, old: VertexResult | None
) -> RefreshableResult:
    damping, links = float(walk.damping), g.strengths(weight, "PageRank")
    dtype = g.score_type(weight, links)
    stop = _stopping_rule(walk, g.size, dtype)
    start = teleport = g.full(1 / max(1, g.size))
    if walk.teleport is not None:
        if (left := _normalized(walk.teleport.carried_to(g, 0.0))) is None:
            raise ValueError("no vertex that has a positive personalization is left")
        teleport = left
    resumed = None
    if old is not None and walk.iterations is None and damping < 1:  # or the start decides
        resumed = _normalized(old.carried_to(g, (1 - damping) / max(1, old.nnz)))
    loop = _power_iteration if jit_pays(links, full_products=True) else _fused_iteration
    iterate = partial(loop, *_with_shares(g, links, dtype), teleport)
    ranks, settled = g.full(dtype.type(0)), not g.size
    if walk.teleport is not None and stop.floor and damping < 1:
        # Rank that starts where no walk arrives only fades, and never settles relative to itself.
        # So old ranks get a short try, and otherwise all rank starts at the teleports.
        if resumed is not None:
            short = stop._replace(most=_iterations_to_shrink(2, stop.tol, damping))
            ranks, settled = iterate(resumed, damping, short)
        start = teleport
    elif resumed is not None:
        start = resumed
    if not settled:
        ranks, settled = iterate(start, damping, stop)
    if stop.strict and not settled:
        raise RuntimeError(
            f"PageRank did not settle to tol={stop.tol} in {stop.most} iterations: raise tol=, "
            "lower damping=, or pass iterations="
        )
    return RefreshableResult(g, ranks, "pagerank", weight, partial(_ranks, walk))


def _with_shares(g: GraphInput, links: Matrix, dtype: np.dtype) -> tuple[Matrix, Vector]:
    """If some out-weight is extreme, the rows are first scaled to sum to 1."""
    if links.dtype.kind in "bi" and links.dtype.itemsize < 8:  # whose sums cannot wrap
        sums = links.reduce(np.add, axis=1)
    else:
        sums = gb.matmul(links, g.full(1.0))
    if links.dtype.kind == "f":
        extreme = sums.select(
            lambda s: (s > _TAME_OUT_WEIGHT) | ((s > 0) & (s < 1 / _TAME_OUT_WEIGHT))
        )
        if extreme.nnz and extreme.reduce(max) == np.inf:
            raise OverflowError(
                "the weights of one vertex's edges add up to more than a float holds"
            )
        if extreme.nnz:
            scaled = links.apply(
                lambda w, i, _: np.where(sums[i] > 0, w / sums[i], 0).astype(w.dtype)
            )
            return _with_shares(g, scaled, dtype)
    return links, gb.union(
        sums, g.full(0), lambda s, _: np.where(s > 0, 1 / s, 0).astype(dtype), fill=(0, 0)
    )


def _stopping_rule(walk: _Walk, size: int, dtype: np.dtype) -> _Stop:
    damping, tol, iterations = walk.damping, walk.tol, walk.iterations
    if not 0 <= damping <= 1:
        raise ValueError(f"damping must be from 0 to 1, not {damping}")
    if iterations is not None:
        if tol is not None:
            raise ValueError("pass tol= or iterations=, not both")
        if operator.index(iterations) < 0:
            raise ValueError(f"iterations must not be negative, but is {iterations}")
        return _Stop(int(iterations))
    # The total change starts below 2 and shrinks by `damping` each time, but for rounding.
    if tol is not None:
        if not 0 < tol < math.inf:
            raise ValueError(f"tol must be a positive number, not {tol}")
        return _Stop(_iterations_to_shrink(2, tol, damping), float(tol), strict=True)
    tol, mean = _DEFAULT_TOL[dtype], 1 / max(1, size)
    if damping == 1:  # ranks may tend to 0, or never settle
        return _Stop(_UNDAMPED_ITERATIONS, tol, mean, strict=True)
    eps, tiny = float(np.finfo(dtype).eps), float(np.finfo(dtype).tiny)
    floor = (1 - damping) * mean if walk.teleport is None else tiny / eps
    # An iteration rounds a rank and its share, and those errors fade by `damping` too.
    noise = 4 * eps / (1 - damping)
    return _Stop(_iterations_to_shrink(2, tol * floor, damping), tol, floor, noise)


def _iterations_to_shrink(change: float, goal: float, damping: float) -> int:
    if damping == 1:
        return _UNDAMPED_ITERATIONS
    needed = (math.log(goal) - math.log(change)) / math.log(damping) if damping else 0
    return max(0, math.ceil(needed)) + _SPARE_ITERATIONS


def _teleport(g: GraphInput, given: Any) -> VertexResult:
    weights = g.vector(given, "personalization")
    if weights.dtype.kind not in "biuf" or weights.select(lambda w: not 0 <= w < np.inf).nnz:
        raise ValueError("personalization needs finite weights that are not negative")
    if not (greatest := float(weights.reduce(max) if weights.nnz else 0)):
        raise ValueError("personalization needs at least one positive weight")
    scaled = gb.union(weights.astype(np.float64), g.full(0.0), np.add).apply(lambda w: w / greatest)
    return VertexResult(g, scaled, "personalization")


def _normalized(weights: Vector) -> Vector | None:
    weights = weights.astype(np.float64)
    total = weights.reduce(np.add)
    return weights.apply(lambda w: w / total) if total else None
