"""The weighted graph of a random walk."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from ._native import coarsen
from ._parallel import concatenate, run_slices, share_of


class Graph(NamedTuple):
    """The arrays of a symmetric CSR matrix with positive weights and no diagonal."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, matrix: csr_array) -> "Graph":
        indptr, indices = (a.astype(np.int32, copy=False) for a in (matrix.indptr, matrix.indices))
        return cls(indptr, indices, matrix.data)

    @property
    def n_nodes(self) -> int:
        return len(self.indptr) - 1

    def matrix(self) -> csr_array:
        return csr_array(self[::-1], shape=(self.n_nodes, self.n_nodes))

    def degrees(self) -> np.ndarray:
        return coarsen.degrees(self)

    def typical_degree(self) -> float:
        """Return the median degree, which a few heavy or lonely particles cannot sway."""
        middle = self.n_nodes // 2
        return float(np.partition(self.degrees(), middle)[middle]) or 1.0

    def with_edges(self, ends: np.ndarray, weight: float) -> "Graph":
        """Return the graph with more edges, between the distinct nodes in each row of `ends`."""
        added = csr_array((np.full(len(ends), weight), ends.T), (self.n_nodes, self.n_nodes))
        return Graph.of(self.matrix() + added + added.T)

    def components(self) -> tuple[np.ndarray, int]:
        """Return each node's connected component, and their count."""
        return coarsen.components(self.indptr, self.indices)

    def contract(self, group: np.ndarray, n_groups: int) -> "Graph":
        """Return the graph of the summed weights between groups, without the nodes of group -1."""
        lists = group, *coarsen.members(group, n_groups)
        parts = run_slices(partial(coarsen.contract, self, *lists), n_groups, share_of(n_groups))
        counts, indices, weights = map(concatenate, zip(*parts, strict=True))
        indptr = np.zeros(n_groups + 1, np.int32)
        counts.cumsum(out=indptr[1:])
        return Graph(indptr, indices, weights)

    def among(self, kept: np.ndarray) -> "Graph":
        """Return the graph of the nodes in the mask `kept`."""
        if kept.all():
            return self
        number = kept.cumsum(dtype=np.int32)
        return self.contract(np.where(kept, number - 1, -1), int(number[-1]))
