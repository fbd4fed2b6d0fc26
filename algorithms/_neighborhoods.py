"""What the algorithms that compare or draw neighbours share."""

from __future__ import annotations

from typing import Any

import numpy as np

import gblas as gb
from gblas.primitives import Primitives, Rows


def by_degree(rows: Rows, u: Any, v: Any) -> tuple[Any, Any]:
    """Two rows, the shorter or else the earlier one first."""
    ours, theirs = rows.length(u), rows.length(v)
    in_order = (ours < theirs) | ((ours == theirs) & (u < v))
    return np.where(in_order, u, v), np.where(in_order, v, u)


def upward(symmetric: gb.Matrix) -> gb.Matrix:
    """Each edge once, from its end of lower degree. So no row is long, however large the hubs."""
    arrays = Primitives.unchecked(symmetric)
    return arrays.edge_map(symmetric, _if_upward, arrays.csr(symmetric))


def _if_upward(edge: Any, rows: Rows) -> Any:
    return True if by_degree(rows, edge.source, edge.target)[0] == edge.source else None
