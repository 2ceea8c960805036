"""The finished clusters of a cloud, and the way from any row to one of them."""

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from ._cloud import Cloud
from ._memberships import Memberships, likeliest, renumbered
from ._native.relax import moments
from ._noise import REMOTE, absorb_small, remoteness, small_size
from ._parallel import ROWS_PER_TASK, run_slices, take
from ._paths import Paths
from ._sample import Sample
from ._steering import Outcome, Steering, steer
from .sinks import Groups

NOISE = -1


class Clusters:
    """The clusters of a steered flow: the named ones, then the others from largest to smallest.

    Attributes
    ----------
    names : list
    memberships : sparse array of shape (n_particles, n_clusters)
    of_particle : ndarray of shape (n_particles,)
        The likeliest cluster, or `NOISE`.
    mass : ndarray of shape (n_clusters,)
    means : ndarray of shape (n_clusters, d)
    variances : ndarray of shape (n_clusters,)
        In the working space, and summed over its columns.
    centers : ndarray of shape (n_clusters, n_features)
    free : ndarray of shape (n_particles,)
        The share that no sink absorbed.
    """

    def __init__(self, cloud: Cloud, steering: Steering, outcome: Outcome) -> None:
        droplets, account, found, self._known = outcome
        self.cloud, self.steering = cloud, steering
        self.names, self.free = list(account.column), account.free
        particles, n_names = cloud.particles, len(self.names)
        # Only a plain flow in a fixed density can be followed exactly from a new row.
        follows = found is None and cloud.kernel.width is not None and not steering.blurring
        self._paths = Paths(cloud, droplets, steering.max_iter, steering.tol) if follows else None
        best, n_found, self._chances = found or Memberships.certain(droplets.of_particle)

        size = np.bincount(best, particles.mass, n_found)
        size[:n_names] = np.inf
        small = (size < small_size(steering))[best]
        noise = np.zeros(len(best), bool) if steering.cluster_all else small | self._strays(outcome)
        self._stand_in = None
        if small.any() and not small.all():
            self._stand_in = absorb_small(particles, small)
            best = best[self._stand_in]

        mass = particles.mass * ~noise
        self._number = _in_order(best, mass, n_found, n_names)
        best = self._number[best]  # -1 for noise whose whole cluster was dropped
        own, best = (best >= 0) & ~small, np.maximum(best, 0)
        self.of_particle = np.where(noise, NOISE, best)
        self.mass = np.bincount(best, mass, self._number.max() + 1)
        self.means, self.variances = moments(particles.positions, mass, best, len(self.mass))
        own = own if own.any() else ~own
        self.centers = self._centers(best[own], droplets.of_particle[own], outcome)

    @cached_property
    def memberships(self) -> csr_array:
        chances = self._chances()
        if self._stand_in is not None:
            chances = chances[self._stand_in]
        return renumbered(chances, self._number)

    @property
    def default(self) -> "Clusters":
        """The clusters that the defaults find with the same particles, labels and pairs."""
        if self.steering.is_default and self.cloud.adaptive() is self.cloud:
            return self
        return self._refitted

    def of_rows(self, sample: Sample, of_row: np.ndarray, spelling: np.ndarray) -> np.ndarray:
        """Return the cluster of each training row, in a `spelling` that ends with that of noise."""
        labels, weightless = take(spelling[self.of_particle], of_row), sample.weightless
        if len(weightless):
            labels[weightless] = spelling[self.assign(sample.X[weightless])]
        return labels

    def assign(self, X: np.ndarray) -> np.ndarray:
        """Return the cluster of each row, or `NOISE`."""
        clusters, rows, points = self.look_up(X, self.of_particle)
        for start in range(0, len(rows), ROWS_PER_TASK):
            part = slice(start, start + ROWS_PER_TASK)
            memberships, noise = self._enter(points[part])
            clusters[rows[part]] = np.where(noise, NOISE, likeliest(memberships))
        return clusters

    def chances(self, X: np.ndarray) -> csr_array:
        """Return each row's memberships."""
        n = len(self.of_particle)
        source, rows, points = self.look_up(X, np.arange(n))
        if not len(rows):
            return self.memberships[source]
        starts = range(0, len(rows), ROWS_PER_TASK)
        entered = [self._enter(points[start : start + ROWS_PER_TASK])[0] for start in starts]
        if len(rows) == len(X):
            return entered[0] if len(entered) == 1 else vstack(entered, "csr")
        source[rows] = n + np.arange(len(rows))
        return vstack([self.memberships, *entered], "csr")[source]

    def look_up(self, X: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the value of each row's cell; and the rows, and points, outside every particle."""
        found = np.empty(len(X), values.dtype)

        def look_up(part: slice) -> tuple[np.ndarray, np.ndarray]:
            points = self.cloud.space.embed(X[part], part.start)
            cell, known = self.cloud.find(points)
            found[part] = values[cell]
            others = np.flatnonzero(~known)
            return part.start + others, points[others]

        rows, points = zip(*run_slices(look_up, len(X), ROWS_PER_TASK), strict=True)
        return found, np.concatenate(rows), np.concatenate(points)

    def _enter(self, points: np.ndarray) -> tuple[csr_array, np.ndarray]:
        """Return the memberships of points that are not particles, and which are noise."""
        cloud, steering = self.cloud, self.steering
        if self._paths:
            nearest, stranded = self._paths.follow(points)
            noise = stranded | (self.of_particle[nearest] == NOISE)
            return self.memberships[nearest], noise & (not steering.cluster_all)

        index, distance = cloud.particles.nearest(points, cloud.kernel.n_neighbors)
        memberships = cloud.neighborhoods.entering(index, distance) @ self.memberships
        if steering.has_followers:
            memberships = self._after_sinks(points, memberships)
        if steering.cluster_all:
            return memberships, np.zeros(len(points), bool)
        remote = remoteness(cloud, index, distance) > REMOTE
        return memberships, remote | (self.of_particle[index[:, 0]] == NOISE)

    def _after_sinks(self, points: np.ndarray, memberships: csr_array) -> csr_array:
        """Let the sinks that follow the flow take their share of new points first."""
        n = len(points)
        bandwidth = self.cloud.bandwidth_at(points)
        account = self.steering.start(self.cloud, points, np.ones(n), np.zeros(n), bandwidth)
        account.column = {name: k for k, name in enumerate(self.names)}
        account.ask(True)
        if account.absorbed is None:
            return memberships
        if len(account.column) > len(self.names):
            raise ValueError(f"A sink answered with names unknown to fit: {list(account.column)}.")
        account.absorbed.resize(memberships.shape)
        return csr_array(memberships.multiply(account.free[:, None])) + account.absorbed

    @cached_property
    def _refitted(self) -> "Clusters":
        return crystallize(self.cloud.adaptive(), self._known)[0]

    def _strays(self, outcome: Outcome) -> np.ndarray:
        """Return the particles that are far from the rest or background, and that no sink took."""
        if self._paths:
            return np.zeros(len(self.cloud.particles), bool)
        account, near = outcome.account, self.cloud.neighborhoods
        stray = remoteness(self.cloud, near.index, near.distance) > REMOTE
        stray &= self.cloud.particles.mass < self.cloud.kernel.n_neighbors
        if account.groups is not None and account.groups[1].stray is not None:
            stray |= account.groups[1].stray
        return stray & (account.free == 1)

    def _centers(self, cluster: np.ndarray, droplet: np.ndarray, outcome: Outcome) -> np.ndarray:
        """Return the means in X's units, but the mode of a cluster that is one whole droplet."""
        modes, centers = outcome.droplets.modes, self.means.copy()
        its_droplet, its_cluster = np.zeros(len(centers), np.intp), np.zeros(len(modes), np.intp)
        its_droplet[cluster], its_cluster[droplet] = droplet, cluster
        shared = np.bincount(droplet, its_cluster[droplet] != cluster, len(modes))
        mixed = np.bincount(cluster, its_droplet[cluster] != droplet, len(centers))
        whole = mixed + shared[its_droplet] == 0
        centers[whole] = modes[its_droplet[whole]]

        centers = self.cloud.space.restore(centers)
        for column in np.flatnonzero(self.mass == 0).tolist():
            centers[column] = outcome.account.centers.get(column, np.nan)
        return centers


def crystallize(cloud: Cloud, known: dict[str, Any]) -> tuple[Clusters, Groups]:
    """Return the clusters that the defaults find in a cloud, and the crystals behind them."""
    steering = Steering.default()
    outcome = steer(cloud, steering, known, nullcontext)
    assert outcome.account.groups is not None
    return Clusters(cloud, steering, outcome), outcome.account.groups[1]


def _in_order(best: np.ndarray, mass: np.ndarray, k: int, n_names: int) -> np.ndarray:
    """Number the unnamed clusters by mass, then by position, and those that are empty -1."""
    n = len(best)
    size, first = np.bincount(best, mass, k), np.full(k, n)
    np.minimum.at(first, best, np.arange(n))
    rank = (size / max(size.max(), 1)).astype(np.float32)  # equal masses, summed in any order
    order = n_names + np.lexsort((first[n_names:], -rank[n_names:]))
    order = order[: max(np.count_nonzero(size[n_names:]), 0 if n_names else 1)]
    number = np.full(k, -1, np.intp)
    number[:n_names], number[order] = np.arange(n_names), n_names + np.arange(len(order))
    return number
