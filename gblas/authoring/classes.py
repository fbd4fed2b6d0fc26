"""An argument that sorts vertices into classes, such as communities, in any of its usual forms."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping, Set
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from gblas.authoring.inputs import GraphInput, checked_input
from gblas.graph.results import VertexValues
from gblas.ops.vector import Vector
from gblas.primitives import Array, Primitives
from gblas.tables.series import by_label


class Classes:
    """A class for some or all vertices.

    Parameters
    ----------
    given
        Each vertex's class: a result, a vertex attribute's name, a mapping or a Series by label, or
        an array by position. Or a list of sets of vertices. None and NaN are gaps. A result may be
        from before vertices were added or removed.
    name
        The argument's, for errors.

    Attributes
    ----------
    numbers
        An int32 `Vector` of the classes, numbered from 0 in the order of their first vertices.

    Examples
    --------
    >>> import gblas as gb
    >>> from gblas.authoring import Classes, GraphInput
    >>> g = GraphInput(gb.Graph.from_edges(["a", "c"], ["b", "d"]))
    >>> teams = Classes(g, {"d": "blue", "b": "red", "a": "red"}, "teams")
    >>> teams.numbers.to_numpy(fill=-1).tolist(), teams.names.tolist()
    ([0, 0, -1, 1], ['red', 'blue'])
    """

    def __init__(self, graph: GraphInput, given: Any, name: str) -> None:
        self._graph, self._name = checked_input(graph), name
        self._codes: dict[Hashable, int] = {}
        self._given = self._coded(given)
        values = graph._vector(self._given, name, of_classes=True)
        if values.dtype.kind == "f":  # as pandas makes of integers with gaps
            values = values.select(lambda value: value == value)
        are_scores = isinstance(given, VertexValues) and values.dtype.kind == "f"
        if values.dtype.kind not in "biuf" or (are_scores and values.select(_has_fraction).nnz):
            raise TypeError(f"{name} must be named by integers or text, not by {values.dtype}")
        self._values = values
        self.numbers, self._firsts = _numbered(values)

    @cached_property
    def names(self) -> np.ndarray:
        """What each number stands for. They must be all text or all numbers."""
        given, graph = self._given, self._graph
        values = self._values.extract(self._firsts).to_numpy()
        if self._codes:
            known = [*self._codes]
            names = [known[code] for code in values]
        elif isinstance(given, str):
            firsts = graph.labels(self._firsts.to_numpy()).tolist()
            names = graph._as_graph().vertex_attributes.take(given, firsts).to_pylist()
        elif isinstance(given, VertexValues) and given._of_vertices:
            names = given._named(values).tolist()
        else:
            return values
        if all(isinstance(each, str) for each in names):
            return np.array(names, object)
        if all(isinstance(each, Real | np.bool_) for each in names):
            return np.array(names)
        raise TypeError(f"the classes in {self._name} must be all text or all numbers")

    def _coded(self, given: Any) -> Any:
        """On the host, anything hashable names a class."""
        graph, name, codes = self._graph, self._name, self._codes
        pairs: Iterable[tuple[Any, Any]]
        is_array = isinstance(given, np.ndarray) and given.dtype.kind in "biuf"
        if is_array or isinstance(given, VertexValues):  # a result stays on its device
            return given
        if isinstance(given, Iterator):  # as many of NetworkX's functions give
            given = list(given)
        if isinstance(given, list | tuple | np.ndarray):
            if len(given) and isinstance(given[0], Set | list | tuple):
                members = {v: number for number, each in enumerate(given) for v in each}
                if len(members) < sum(map(len, given)):
                    raise ValueError(f"a vertex is in {name} more than once")
                return members
            if len(given) != graph.size:
                raise ValueError(f"{name} has {len(given)} values for {graph.size} vertices")
            pairs = zip(graph.labels(np.arange(graph.size)).tolist(), given, strict=True)
        elif isinstance(given, Mapping) or hasattr(given, "items"):
            pairs = by_label(given, name).items()
        else:
            return given
        return {v: codes.setdefault(each, len(codes)) for v, each in pairs if _is_known(each)}


def _is_known(value: Any) -> bool:
    equal = value == value  # which for pandas' NA is neither true nor false
    return value is not None and (equal is True or equal is np.True_)


def _has_fraction(value: Any) -> Any:
    return value != np.floor(value)


def _numbered(values: Vector) -> tuple[Vector, Vector]:
    """The numbers, and each class's first vertex."""
    p, size = Primitives.unchecked(values), values.size
    cells = p.cells(values)
    keys = p.sort_keys(cells.values)
    members = p.compact(size, lambda v, present: present[v], cells.present)
    members = p.take(members, p.argsort(p.take(keys, members)))
    firsts = p.full(size, np.int32(-1))
    p.scatter(firsts, members.size, _first_of_run, members, p.take(keys, members))
    starts = p.compact(size, lambda v, firsts: firsts[v] == v, firsts)
    numbers = p.map(size, _place_among, starts, starts.size, firsts)
    return p.vector(numbers, cells.present), p.vector(starts)


def _first_of_run(k: Any, members: Array, keys: Array) -> Any:
    return members[k], members[keys.search(keys[k], 0, k)].astype(np.int32)


def _place_among(v: Any, starts: Array, count: Any, firsts: Array) -> Any:
    return starts.search(firsts[v], 0, count).astype(np.int32)
