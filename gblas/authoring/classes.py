"""An argument that sorts vertices into classes, such as communities, in any of its usual forms."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Set
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from gblas.authoring.inputs import GraphInput, checked_input
from gblas.graph.labels import Vertex, as_list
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
        if hasattr(given, "to_pylist"):
            given = given.to_pylist()
        elif isinstance(given, np.ndarray) and given.dtype.kind not in "biufc":
            given = given.tolist()
        if isinstance(given, str) or callable(given) or hasattr(given, "__dlpack__"):
            return given  # numbers, which stay on their device
        if hasattr(given, "items"):
            pairs = by_label(given, name)
        elif not np.iterable(given):
            raise TypeError(f"{name} must give vertices classes, but is {given!r}")
        elif (listed := list(given)) and _is_group(listed[0]):
            return _members(listed, name)
        elif isinstance(given, Set):
            raise TypeError(f"{name} is one set: pass a list of sets, or a class for each vertex")
        elif len(listed) != graph.size:
            raise ValueError(f"{name} has {len(listed)} values for {graph.size} vertices")
        else:
            pairs = dict(zip(graph.labels(np.arange(graph.size)).tolist(), listed, strict=True))
        if kinds := [kind for kind in set(map(type, pairs.values())) if kind.__hash__ is None]:
            raise TypeError(
                f"{name} must give each vertex one class, not a {kinds[0].__name__}: if those are "
                "the classes' members, pass a list of them"
            )
        return {v: codes.setdefault(c, len(codes)) for v, c in pairs.items() if _is_known(c)}


def _is_group(value: Any) -> bool:
    return np.iterable(value) and not isinstance(value, str | bytes)


def _members(groups: list[Iterable[Vertex]], name: str) -> dict[Vertex, int]:
    numbers: dict[Vertex, int] = {}
    for number, group in enumerate(groups):
        for vertex in as_list(group):
            if vertex in numbers:
                raise ValueError(
                    f"vertex {vertex!r} is in {name} more than once. It is read as the members of "
                    "each class: for pairs of a vertex and its class, pass dict(pairs)"
                )
            numbers[vertex] = number
    return numbers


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
