"""Each particle's neighbours, and the random walk among them whose mean step is the mean shift."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from ._kernel import Kernel
from ._native.graph import undirected
from ._particles import Particles

SEARCHED = 2  # times n_neighbors: density needs a wider sample than the walk does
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
        The nearest other particles, nearest first. `K` is `2 * n_neighbors`, or `n - 1` if less.
    radius : ndarray of shape (n,)
        The distance to the `n_neighbors`-th of them.
    mass : ndarray of shape (n,)
    kernel : Kernel
    blurred : ndarray of shape (n, d) or None
        With blurring, the positions after one step. The walk's lengths are measured there.
    """

    index: np.ndarray
    distance: np.ndarray
    radius: np.ndarray
    mass: np.ndarray
    kernel: Kernel
    blurred: np.ndarray | None = None

    @classmethod
    def of(cls, particles: Particles, kernel: Kernel) -> "Neighborhoods":
        index, distance = particles.nearest(particles.positions, SEARCHED * kernel.n_neighbors + 1)
        index, distance = index[:, 1:].copy(), distance[:, 1:].copy()  # the nearest is itself
        return cls(index, distance, radius_of(distance, kernel), particles.mass, kernel)

    def after_blurring(self, positions: np.ndarray) -> "Neighborhoods":
        return replace(self, blurred=positions)

    @cached_property
    def edges(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """(indptr, indices, lengths): the edges to or from each particle's `n_neighbors`."""
        k = min(self.kernel.n_neighbors, self.index.shape[1])
        return undirected(self.index, self.distance, k)

    @cached_property
    def walk(self) -> csr_array:
        """The symmetric weights `m_i m_j K(i, j)` of the edges; each row's shares are a step."""
        indptr, heads, lengths = self.edges
        n = len(self.mass)
        tails = np.arange(n).repeat(np.diff(indptr))
        if self.blurred is not None:
            lengths = np.sqrt(sum((x[heads] - x[tails]) ** 2 for x in self.blurred.T.copy()))
        weights = self.weigh(lengths, self.radius[tails] * self.radius[heads])
        weights *= self.mass[tails] * self.mass[heads]
        return csr_array((weights, heads, indptr), shape=(n, n))

    def weigh(self, lengths: np.ndarray, radii: np.ndarray) -> np.ndarray:
        """Return K for steps of these lengths, whose two ends' radii multiply to `radii`."""
        kernel, squared = self.kernel, lengths * lengths
        local = squared / (radii * kernel.scale**2)
        adaptive = np.exp(-np.minimum(SHARPNESS * local, MAX_EXPONENT))
        if kernel.width is None and kernel.gaussian:
            return adaptive
        u = local if kernel.width is None else squared / kernel.width**2
        return (np.exp(-u / 2) if kernel.gaussian else u <= 1 + 1e-7) + FAINT * adaptive

    def entering(self, index: np.ndarray, distance: np.ndarray) -> csr_array:
        """Return the chances of a first step from new points to their nearest particles."""
        radii = radius_of(distance, self.kernel)[:, None] * self.radius[index]
        weights = self.weigh(distance, radii) * self.mass[index]
        weights /= weights.sum(axis=1, keepdims=True)
        indptr = np.arange(0, index.size + 1, index.shape[1], dtype=np.int32)
        return csr_array((weights.ravel(), index.ravel(), indptr), (len(index), len(self.mass)))


def radius_of(distance: np.ndarray, kernel: Kernel) -> np.ndarray:
    """Return the distance to the `n_neighbors`-th neighbour, or to the last there is."""
    if not distance.shape[1]:
        return np.ones(len(distance))
    return np.maximum(distance[:, min(kernel.n_neighbors, distance.shape[1]) - 1], SHORTEST)
