"""What the algorithms that compare neighbours share."""

from __future__ import annotations

from typing import Any

from gblas import Matrix, Vector
from gblas.primitives import Primitives


def row_lengths(A: Matrix) -> Vector:
    p = Primitives.unchecked(A)
    return p.vector(p.row_lengths(A))


def upward(symmetric: Matrix, degree: Vector) -> Matrix:
    """Each edge once, from its end of lower degree. So no row is long, however large the hubs."""
    return symmetric.select(lambda _, u, v: is_upward(u, v, degree[u], degree[v]))


def is_upward(u: Any, v: Any, of_u: Any, of_v: Any) -> Any:
    return (of_u < of_v) | ((of_u == of_v) & (u <= v))
