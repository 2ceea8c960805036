"""The kernel, and the mean-shift operator that it defines on a set of particles."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ._native.search import Tree
from ._parallel import run_slices
from ._particles import Particles

KERNELS = ("gaussian", "flat")
GAUSSIAN_CUTOFF = 6.0  # standard deviations; the weight there is 1.5e-8
# In a plane, a Gaussian of half a ball's radius takes the same step as the ball.
DEVIATIONS_PER_RADIUS = 2.0
PAST_RIM = 1 + 2e-8  # distances to neighbours are rounded, and the last must stay inside the kernel
SHARP_RIM = 1e30  # the slope of a flat kernel's rim for a particle that is a single point


@dataclass(frozen=True)
class Kernel:
    """A kernel's shape and size.

    `width` is the fixed bandwidth, as a length between points. If it is None the kernel adapts: it
    fills `scale` times the ball that reaches a particle's `n_neighbors`-th neighbour.
    """

    gaussian: bool
    width: float | None
    scale: float
    n_neighbors: int

    @property
    def name(self) -> str:
        return "gaussian" if self.gaussian else "flat"

    @property
    def support(self) -> float:
        """How many bandwidths away the kernel ends."""
        if not self.gaussian:
            return 1.0
        return DEVIATIONS_PER_RADIUS if self.width is None else GAUSSIAN_CUTOFF

    def filling(self, radius: np.ndarray) -> np.ndarray:
        """Return the bandwidth of points whose neighbours lie within `radius`."""
        if self.width is not None:
            return np.full(len(radius), self.width)
        return radius * (PAST_RIM * self.scale / self.support)


class Shift(NamedTuple):
    """Where points went, and what their kernel covered before the last step."""

    positions: np.ndarray
    total: np.ndarray  # Σ K w, with K(0) = 1
    moment: np.ndarray  # Σ K w dist² / Σ K w
    moving: np.ndarray  # whether the last step was longer than the tolerance
    n_steps: int


class Field:
    """The operator T(x) = Σ K(x, s) w(s) s / Σ K(x, s) w(s) over `particles`.

    K depends on dist² / (h(x) h(s)), where h(s) is the particle's `bandwidth`. It ends at the
    kernel's `support`, unless another is given.
    """

    def __init__(
        self,
        particles: Particles,
        bandwidth: np.ndarray,
        kernel: Kernel,
        on_sphere: bool,
        support: float | None = None,
    ) -> None:
        self.particles, self.bandwidth, self.on_sphere = particles, bandwidth, on_sphere
        self.kernel, support = kernel, support or kernel.support
        # A flat kernel's rim cuts through a cell, and takes a share of it. The cell is treated as
        # a uniform slab of its own variance, and the ramp is linear in dist² / h².
        half_slab = particles.spread * np.sqrt(3 / particles.n_varying) / bandwidth
        edge = 1 / np.maximum(4 * half_slab, 1 / SHARP_RIM)
        cutoff = support**2 + 1e-10 + (0 if kernel.gaussian else 2 * half_slab.max())
        weighing = particles.mass, 1 / bandwidth, edge, kernel.gaussian, cutoff
        self._tree = Tree(particles.positions, *particles.cuts, weighing)

    def shift(
        self, points: np.ndarray, bandwidth: np.ndarray, max_steps: int = 1, tol: float = 0.0
    ) -> Shift:
        """Step each point until it moves less than `tol` times its `bandwidth`.

        Any order of the points gives the same result; near ones side by side is the fastest.
        """
        n = len(points)
        positions, inverse = points.copy(), 1 / bandwidth
        total, moment, moving = np.empty(n), np.empty(n), np.empty(n, np.uint8)

        def advance(part: slice) -> int:
            outputs = total[part], moment[part], moving[part]
            return self._tree.shift(
                positions[part], inverse[part], max_steps, tol, self.on_sphere, *outputs
            )

        steps = run_slices(advance, n, self.particles.queries_per_task(n))
        return Shift(positions, total, moment, moving.view(bool), max(steps, default=0))
