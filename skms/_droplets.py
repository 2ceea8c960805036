"""The adaptive flow without blurring: each step lands on a particle and follows its path."""

import numpy as np

from ._neighborhoods import Neighborhoods
from ._particles import Particles


def hops(particles: Particles, neighborhoods: Neighborhoods) -> tuple[np.ndarray, np.ndarray]:
    """Return the particle that each one hops to (itself at a mode), and its log density.

    A hop goes to the denser neighbour nearest to T(x).
    """
    n, x = len(particles), particles.positions
    if n == 1:
        return np.zeros(1, np.intp), np.zeros(1)
    walk, index = neighborhoods.walk, neighborhoods.index[:, : neighborhoods.kernel.n_neighbors]
    degree = walk.sum(axis=1)
    density = -0.5 * np.log((neighborhoods.distance**2).mean(axis=1))
    density = (density + walk @ density / degree) / 2
    target = walk @ x / degree[:, None]
    miss = ((x[index] - target[:, None]) ** 2).sum(axis=2)
    miss[density[index] <= density[:, None]] = np.inf
    best = miss.argmin(axis=1)
    own = np.arange(n)
    return np.where(np.isfinite(miss[own, best]), index[own, best], own), density
