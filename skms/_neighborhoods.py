"""Each particle's neighbours, and the random walk among them whose mean step is the mean shift."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from . import _density
from ._graph import Graph
from ._kernel import Kernel
from ._native import graph as native
from ._particles import Particles

SEARCHED = 4 / 3  # times n_neighbors: density needs a wider sample than the walk does
# A hop goes this many radii past the nearest neighbour at most. A longer one can cross a thin gap.
HOP = 0.45
# An adaptive Gaussian walk weighs a step by exp(-SHARPNESS dist² / (r_i r_j)). It is narrower than
# the flow's kernel because a walk takes many steps, and each long one can leak across a gap.
SHARPNESS = 10.0
FAINT = 1e-6  # weight of a step beyond the kernel's reach, so that every particle can move
MAX_EXPONENT = 200.0  # keeps weights, and their products, above zero
SHORTEST = 1e-140  # stands in for a radius whose square underflows


@dataclass(frozen=True)
class Neighborhoods:
    """The nearest neighbours of every particle. Lengths are between points of the working space.

    Attributes
    ----------
    index, distance : ndarray of shape (n, K)
        The nearest other particles, nearest first. `K` is a third more than `n_neighbors`.
    radius : ndarray of shape (n,)
        The distance to the `n_neighbors`-th of them.
    particles : Particles
    kernel : Kernel
    blurred : ndarray of shape (n, d) or None
        With blurring, the positions after one step. The walk's lengths are measured there.
    """

    index: np.ndarray
    distance: np.ndarray
    radius: np.ndarray
    particles: Particles
    kernel: Kernel
    blurred: np.ndarray | None = None

    @classmethod
    def of(cls, particles: Particles, kernel: Kernel) -> "Neighborhoods":
        k = round(SEARCHED * kernel.n_neighbors)
        index, distance = particles.nearest(particles.positions, k + 1)
        index, distance = index[:, 1:].copy(), distance[:, 1:].copy()  # the nearest is itself
        return cls(index, distance, radius_of(distance, kernel), particles, kernel)

    def after_blurring(self, positions: np.ndarray) -> "Neighborhoods":
        return replace(self, blurred=positions)

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(indptr, indices, lengths): the edges to or from each particle's `n_neighbors`."""
        k = min(self.kernel.n_neighbors, self.index.shape[1])
        return native.undirected(self.index, self.distance, k)

    @cached_property
    def stretch(self) -> np.ndarray:
        """Each edge's squared length, in its two ends' radii."""
        _, heads, lengths = self.edges
        return self._stretch(lengths, self.radius.repeat(self._n_edges), self.radius[heads])

    @cached_property
    def walk(self) -> csr_array:
        """The `graph`, as a sparse array."""
        return self.graph.matrix()

    @cached_property
    def graph(self) -> Graph:
        """The symmetric weights `m_i m_j K(i, j)` of the edges; each row's shares are a step."""
        indptr, heads, lengths = self.edges
        mass, stretch, n_edges = self.particles.mass, self.stretch, self._n_edges
        if self.blurred is not None:
            gaps = (x[heads] - x.repeat(n_edges) for x in self.blurred.T.copy())
            lengths = np.sqrt(sum(gap**2 for gap in gaps))
            stretch = self._stretch(lengths, self.radius.repeat(n_edges), self.radius[heads])
        weights = self._weigh(lengths, stretch)
        weights *= mass.repeat(n_edges) * mass[heads]
        return Graph(indptr, heads, weights)

    @cached_property
    def dimension(self) -> float:
        """The intrinsic dimension of the data."""
        return _density.intrinsic_dimension(self.distance, self.particles.n_varying)

    @cached_property
    def categorical(self) -> bool:
        """Whether the data is a few repeated values, each of which is a mode."""
        return _density.are_categories(self.particles.positions, self.particles.mass, self.distance)

    @cached_property
    def log_density(self) -> np.ndarray:
        """Each particle's log density, smoothed by half a step of the walk, up to a constant."""
        mass = self.particles.mass
        rough = _density.log_density(mass, mass[self.index], self.distance, self.dimension)
        if len(mass) == 1:
            return rough
        indptr, heads, weights = self.graph
        around = np.add.reduceat(weights * rough[heads], indptr[:-1]) / self.graph.degrees()
        smooth = (rough + around) / 2
        return (smooth - smooth.max()).round(6)  # so that the last bit cannot break a tie

    @cached_property
    def hops(self) -> np.ndarray:
        """Where the adaptive flow takes each particle: the denser neighbour nearest to T(x)."""
        if self.categorical:
            return np.arange(len(self.radius))
        reach = self.radius * (HOP * self.kernel.scale)
        near = self.particles.positions, self.index, self.distance
        return native.hops(self.graph, *near, reach, self.log_density)

    def entering(self, index: np.ndarray, distance: np.ndarray) -> csr_array:
        """Return the chances of a first step from new points to their nearest particles."""
        radius, mass = radius_of(distance, self.kernel)[:, None], self.particles.mass
        weights = self._weigh(distance, self._stretch(distance, radius, self.radius[index]))
        weights *= mass[index]
        weights /= weights.sum(axis=1, keepdims=True)
        indptr = np.arange(0, index.size + 1, index.shape[1], dtype=np.int32)
        return csr_array((weights.ravel(), index.ravel(), indptr), (len(index), len(mass)))

    @cached_property
    def _n_edges(self) -> np.ndarray:
        return self.edges[0][1:] - self.edges[0][:-1]

    def _stretch(self, lengths: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return lengths * lengths / (first * second * self.kernel.scale**2)

    def _weigh(self, lengths: np.ndarray, stretch: np.ndarray) -> np.ndarray:
        kernel, adaptive = self.kernel, np.exp(-np.minimum(SHARPNESS * stretch, MAX_EXPONENT))
        if kernel.width is None and kernel.gaussian:
            return adaptive
        u = stretch if kernel.width is None else (lengths / kernel.width) ** 2
        return (np.exp(-u / 2) if kernel.gaussian else u <= 1 + 1e-7) + FAINT * adaptive


def radius_of(distance: np.ndarray, kernel: Kernel) -> np.ndarray:
    """Return the distance to the `n_neighbors`-th neighbour, or to the last there is."""
    if not distance.shape[1]:
        return np.ones(len(distance))
    return np.maximum(distance[:, min(kernel.n_neighbors, distance.shape[1]) - 1], SHORTEST)
