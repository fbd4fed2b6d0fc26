"""Jet refinement: propagate labels whatever the balance, restore it, and keep the best seen.

Moves that overfill a part or lengthen the cut for a while lead out of local minima. On a large
level, only a band along the cut takes part.
"""

from __future__ import annotations

from bisect import bisect_left, insort
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from gblas.algorithms._partition.coarsening import Arcs, Level, totals
from gblas.algorithms._partition.moves import Mover, Salts, Zone
from gblas.primitives import Array, Primitives

_PATIENCE = 10  # steps without better balance or a notably smaller cut
_NOTABLE = 0.999
# Lenient steps pass load on through neighbouring parts, where strict ones would leave islands.
_LENIENT_STEPS, _STRICT_STEPS = 2, 6
_BAND_HOPS = 3  # with the cut edge itself: a level seldom moves the cut farther
_BAND_FROM = 1 << 12  # vertices: on a smaller level, finding the band costs more than it saves
_MOST_STEPS = 200  # once the parts are balanced


class Effort(NamedTuple):
    daring: float  # see `Mover.improve`
    light: int  # a heavier vertex moves only for balance
    strict: bool = False  # never overfill a part, so that each step improves the balance


def refined(
    level: Level, parts: Array, limits: np.ndarray, effort: Effort, salts: Salts
) -> tuple[Array, bool]:
    """Better parts, and whether their loads are within `limits`."""
    p, arcs, size = Primitives.unchecked(level.matrix), Arcs.of(level.matrix), level.size
    band = _band(p, arcs, parts) if size >= _BAND_FROM else None
    if band is not None and 0 < band.size < size // 2:
        zone, start, places = _zone_of_band(p, arcs, level.loads, parts, band, limits.size)
        found, is_balanced = _search(Mover(p, zone, start, limits[None], salts), effort)
        parts = p.take(found, places)
        if is_balanced:
            return parts, True
    return _search(Mover(p, Zone(arcs, level.loads, size), parts, limits[None], salts), effort)


def _search(mover: Mover, effort: Effort) -> tuple[Array, bool]:
    """The best parts that the steps pass through, and whether they are balanced."""
    best, least, idle, reliefs = mover.parts, (np.inf, np.inf), 0, 0
    for steps in count():
        (excess,), (cut,) = mover.measure()
        idle = 0 if (excess, cut) < (least[0], _NOTABLE * least[1]) else idle + 1
        if (excess, cut) < least:
            best, least = mover.parts, (excess, cut)
        if idle >= _PATIENCE or (not least[0] and (steps >= _MOST_STEPS or not least[1])):
            break
        if excess:
            turn = reliefs % (_LENIENT_STEPS + _STRICT_STEPS)
            mover.relieve(strict=effort.strict or turn >= _LENIENT_STEPS)
        else:
            mover.improve(effort.daring, effort.light)
        reliefs = reliefs + 1 if excess else 0
    return best, not least[0]


def _band(p: Primitives, arcs: Arcs, parts: Array) -> Array:
    near = p.zeros(arcs.size, np.int32)
    for _ in range(_BAND_HOPS):
        nearer, near = near, p.zeros(arcs.size, np.int32)
        p.scatter(near, arcs.nnz, _end_if_near, arcs, parts, nearer, add=max)
    return p.compact(arcs.size, lambda v, near: near[v] > 0, near)


def _end_if_near(k: Any, arcs: Arcs, parts: Any, near: Any) -> Any:
    """Each near vertex has a near neighbour, and so stays near."""
    v, u = arcs.rows[k], arcs.columns[k]
    return (u, 1) if near[v] or parts[v] != parts[u] else None


def _zone_of_band(
    p: Primitives, arcs: Arcs, loads: Array, parts: Array, band: Array, width: int
) -> tuple[Zone, Array, Array]:
    """The band and one vertex for the rest of each part; their parts; each vertex's place."""
    free, size = band.size, band.size + width
    places = p.map(arcs.size, lambda v, at, free: (free + at[v]).astype(np.int32), parts, free)
    p.scatter(places, free, lambda k, vertices: (vertices[k], k), band)
    kept = p.compact(arcs.nnz, lambda k, of, at, n: at[of[k]] < n, arcs.rows, places, free)
    rows, columns, weights = p.map(kept.size, _placed_arc, kept, arcs, places)
    offsets = p.map(size + 1, lambda v, rows, nnz: rows.search(v, 0, nnz), rows, kept.size)
    zone = Zone(Arcs(offsets, rows, columns, weights), totals(p, size, places, loads), free)
    return zone, p.map(size, _part_at_place, band, parts, free), places


def _placed_arc(k: Any, kept: Any, arcs: Arcs, places: Any) -> Any:
    arc = kept[k]
    return places[arcs.rows[arc]], places[arcs.columns[arc]], arcs.weights[arc]


def _part_at_place(k: Any, band: Any, parts: Any, free: Any) -> Any:
    return parts[band[k]] if k < free else (k - free).astype(np.int32)


Rooms = list[tuple[int, int]]  # (room, part), sorted
Rule = Callable[[Rooms, int, tuple[int, int]], int]  # (rooms, load, own part's) -> index in rooms


def repack(level: Level, parts: Array, limits: np.ndarray, light: int) -> bool:
    """Change `parts` so that the loads above `light` alone keep to `limits`, if a way is found.

    This is bin packing, which is serial. It sees only those loads, and no edge.
    """
    p = Primitives.unchecked(level.matrix)
    heavy = p.compact(level.size, lambda v, loads, light: loads[v] > light, level.loads, light)
    if not heavy.size:
        return True
    loads, homes = (p.to_numpy(p.take(x, heavy)) for x in (level.loads, parts))
    for rule in (_own_or_roomiest, _roomiest, _tightest):
        packed = _packed(loads, homes, limits, rule)
        if packed is not None:
            _move(p, parts, heavy, packed)
            return True
    return False


def _packed(
    loads: np.ndarray, homes: np.ndarray, limits: np.ndarray, rule: Rule
) -> np.ndarray | None:
    """Heaviest first."""
    parts, room_of = homes.copy(), limits.tolist()
    rooms = sorted((room, part) for part, room in enumerate(room_of))
    for item in np.argsort(-loads, kind="stable").tolist():
        load, home = loads.item(item), homes.item(item)
        if rooms[-1][0] < load:
            return None
        room, part = rooms.pop(rule(rooms, load, (room_of[home], home)))
        parts[item], room_of[part] = part, room - load
        insort(rooms, (room - load, part))
    return parts


def _own_or_roomiest(rooms: Rooms, load: int, own: tuple[int, int]) -> int:
    return bisect_left(rooms, own) if own[0] >= load else -1


def _roomiest(rooms: Rooms, load: int, own: tuple[int, int]) -> int:
    return bisect_left(rooms, own) if own[0] == rooms[-1][0] else -1


def _tightest(rooms: Rooms, load: int, own: tuple[int, int]) -> int:
    return bisect_left(rooms, (load, 0))


def _move(p: Primitives, parts: Array, vertices: Array, targets: np.ndarray) -> None:
    """The first of `vertices` go to `targets`."""
    p.scatter(parts, targets.size, lambda k, v, to: (v[k], to[k]), vertices, p.array(targets))


def fill_empty_parts(level: Level, parts: Array, k: int) -> None:
    """Each empty part gets one of the vertices that are least tied to their own."""
    p = Primitives.unchecked(level.matrix)
    lasts = p.zeros(k, np.int32)
    p.scatter(lasts, level.size, _one_past, parts, level.size, add=max)
    empty = np.flatnonzero(p.to_numpy(lasts) == 0).astype(np.int32)
    if empty.size:
        arcs = Arcs.of(level.matrix)
        ties = totals(p, level.size, arcs.rows, p.map(arcs.nnz, _if_uncut, arcs, parts))
        _move(p, parts, p.argsort(p.map(level.size, _cost_of_leaving, ties, parts, lasts)), empty)


def _one_past(k: Any, parts: Any, size: Any) -> Any:
    """Backward, so that a part's greatest vertex comes early and the rest change nothing."""
    return parts[size - 1 - k], size - k


def _if_uncut(k: Any, arcs: Arcs, parts: Any) -> Any:
    return np.where(parts[arcs.rows[k]] == parts[arcs.columns[k]], arcs.weights[k], 0)


def _cost_of_leaving(v: Any, ties: Any, parts: Any, lasts: Any) -> Any:
    """The last vertex of each part stays."""
    return np.where(lasts[parts[v]] == v + 1, np.iinfo(np.int64).max, ties[v])
