"""A graph as the moves between communities see it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

import gblas as gb
from gblas.authoring import GraphInput
from gblas.primitives import Array, Primitives

Volumes = tuple[Array, ...]  # out- and in-weights, or one array for both if A is symmetric


class TieNetwork(NamedTuple):
    """The vertices of a graph, or groups of them."""

    ties: gb.Matrix  # A if that is symmetric, or else A + Aᵀ
    volumes: Volumes
    total: int  # of A

    @classmethod
    def of(cls, g: GraphInput, A: gb.Matrix) -> TieNetwork:
        """`A` has whole weights."""
        is_symmetric = not g.directed or gb.equal(A, A.T)
        p, axes = Primitives.unchecked(A), (1,) if is_symmetric else (1, 0)
        volumes = tuple(p.cells(A.reduce(np.add, axis=axis)).values for axis in axes)
        total = p.reduce(np.add, g.size, lambda v, out: out[v], volumes[0])
        return cls(A if is_symmetric else gb.union(A, A.T, np.add), volumes, int(total or 0))

    @property
    def size(self) -> int:
        return self.ties.shape[0]

    def volumes_by(self, groups: Array, count: int) -> Volumes:
        p = Primitives.unchecked(self.ties)
        sums = tuple(p.zeros(count, np.int64) for _ in self.volumes)
        for into, each in zip(sums, self.volumes, strict=True):
            p.scatter(into, self.size, lambda v, at, x: (at[v], x[v]), groups, each, add=np.add)
        return sums

    def merged(self, groups: Array, count: int) -> TieNetwork:
        """Sᵀ A S. The loops are left out, since they go wherever their vertex goes."""
        p = Primitives.unchecked(self.ties)
        ties = p.contract(self.ties, groups, count, np.add, loops=False)
        return TieNetwork(ties, self.volumes_by(groups, count), self.total)
