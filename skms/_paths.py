"""Follow new rows through a fixed density, until they meet the path of a particle."""

from functools import cached_property

import numpy as np

from ._cloud import Cloud
from ._flow import Droplets, fusion_width, longest_round
from ._particles import Particles, gather_some

ROUGH_STEPS = 3  # in the rough density, if there is one; nearly all rows meet a particle by then


class Paths:
    """What a plain flow left behind. Each new row is followed on its own."""

    def __init__(self, cloud: Cloud, droplets: Droplets, max_iter: int, tol: float) -> None:
        self.cloud, self.droplets, self.max_iter, self.tol = cloud, droplets, max_iter, tol

    def follow(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return a particle that ends where each point does, and which have no mass in reach."""
        cloud, particles, n = self.cloud, self.cloud.particles, len(points)
        ends, bandwidth = points.copy(), cloud.bandwidth_at(points)
        met, stranded = np.full(n, -1), np.zeros(n, bool)
        moving, step, meeting = particles.coherent_order(points), 0, fusion_width(cloud)
        while len(moving) and step < self.max_iter:
            met[moving] = self._meet(ends.take(moving, 0), meeting)
            moving, left = moving[met[moving] < 0], self.max_iter - step
            if not len(moving):
                break
            n_steps = min(1 + step // 2 if meeting else left, longest_round(particles), left)
            rough = cloud.rough_field if step < ROUGH_STEPS and n_steps < left else None
            field = rough or cloud.field
            shift = field.shift(ends.take(moving, 0), bandwidth[moving], n_steps, self.tol)
            ends[moving], stranded[moving] = shift.positions, shift.total == 0
            moving, step = moving if rough else moving[shift.moving], step + n_steps

        if (alone := met < 0).any():
            modes, particle = self._modes
            met[alone] = particle[modes.nearest(ends[alone], 1)[0][:, 0]]
            met[stranded] = particles.nearest(points[stranded], 1)[0][:, 0]
        return met, stranded

    def _meet(self, points: np.ndarray, width: float) -> np.ndarray:
        """Return a particle that started or passed within `width` of each point, or -1."""
        cell, distance = self.cloud.particles.locate(points)
        met = np.where(distance <= self.cloud.particles.reach[cell] + width, cell, -1)
        if self.droplets.trail:
            places, particle = self._trail
            cell, distance = places.locate(points)
            met = np.where(distance <= width, particle[cell], met)
        return met

    @cached_property
    def _modes(self) -> tuple[Particles, np.ndarray]:
        """The droplets' modes as a search tree, and a particle of each."""
        modes, of_particle = self.droplets.modes, self.droplets.of_particle
        particle = np.empty(len(modes), np.intp)
        particle[of_particle] = np.arange(len(of_particle))
        return _landmarks(modes, particle)

    @cached_property
    def _trail(self) -> tuple[Particles, np.ndarray]:
        """The same for the places where paths met."""
        return _landmarks(*map(np.concatenate, zip(*self.droplets.trail, strict=True)))


def _landmarks(places: np.ndarray, particle: np.ndarray) -> tuple[Particles, np.ndarray]:
    tree, place = gather_some(places, np.arange(len(places)))
    return tree, particle[place]
