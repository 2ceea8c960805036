"""The finished clusters of a cloud, and the way from any row to one of them."""

from contextlib import nullcontext
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from ._cloud import Cloud
from ._flow import follow
from ._native.relax import sum_rows
from ._noise import REMOTE, absorb_small, remoteness, small_size
from ._parallel import run_slices, take
from ._particles import ROWS_PER_TASK, Particles, gather
from ._sink_list import checked_sinks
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
        In the working space.
    centers : ndarray of shape (n_clusters, n_features)
    free : ndarray of shape (n_particles,)
        The share that no sink absorbed.
    """

    def __init__(self, cloud: Cloud, steering: Steering, outcome: Outcome) -> None:
        self.cloud, self.steering, self.droplets = cloud, steering, outcome.droplets
        self.names, self.free = list(outcome.account.column), outcome.account.free
        self._known = outcome.known
        mass, n_names = cloud.particles.mass, len(self.names)
        memberships = outcome.memberships
        if memberships is None:
            memberships = _one_hot(self.droplets.of_particle, len(self.droplets.modes))
        # Only a plain flow in a fixed density can be followed exactly from a new row.
        self._follows = (
            outcome.memberships is None and cloud.kernel.width is not None and not steering.blurring
        )

        best = likeliest(memberships)
        size = np.bincount(best, mass, memberships.shape[1])
        size[:n_names] = np.inf
        small = size[best] < small_size(steering)
        noise = np.zeros(len(mass), bool) if steering.cluster_all else small | self._strays(outcome)
        if small.any() and not small.all():
            stand_in = absorb_small(cloud.particles, small)
            memberships, best = memberships[stand_in], best[stand_in]

        self.memberships, best = _in_order(memberships, best, mass * ~noise, n_names)
        self.of_particle = np.where(noise, NOISE, best)
        self.mass = np.bincount(best, mass * ~noise, self.memberships.shape[1])
        self.means, self.centers = self._centers(best, noise, small, outcome)

    @cached_property
    def default(self) -> "Clusters":
        """The clusters that the defaults find with the same particles, labels and pairs."""
        return crystallize(self.cloud.adaptive(), self._known)[0]

    def of_rows(self, X: np.ndarray, of_row: np.ndarray) -> np.ndarray:
        """Return the cluster of each training row. One of zero weight has no particle, -1."""
        cluster = take(self.of_particle.astype(np.int32), of_row)
        if of_row.min() < 0:
            cluster[of_row < 0] = self.assign(X[of_row < 0])
        return cluster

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
        if self._follows:
            ends, nearest, stranded = follow(cloud, points, steering.max_iter, steering.tol)
            modes, particle_of_mode = self._modes
            alone = nearest < 0
            nearest[alone] = particle_of_mode[modes.nearest(ends[alone], 1)[0][:, 0]]
            nearest[stranded] = cloud.particles.nearest(points[stranded], 1)[0][:, 0]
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
    def _modes(self) -> tuple[Particles, np.ndarray]:
        """The droplets' modes as a search tree, and a particle of each."""
        modes, number = gather(self.droplets.modes.T.copy())
        particle = np.empty(len(modes), np.intp)
        particle[number[self.droplets.of_particle]] = np.arange(len(self.of_particle))
        return modes, particle

    def _strays(self, outcome: Outcome) -> np.ndarray:
        """Return the particles that are far from the rest or background, and that no sink took."""
        if self._follows:
            return np.zeros(len(self.cloud.particles), bool)
        account, near = outcome.account, self.cloud.neighborhoods
        stray = remoteness(self.cloud, near.index, near.distance) > REMOTE
        stray &= self.cloud.particles.mass < self.cloud.kernel.n_neighbors
        if account.groups is not None and account.groups[1].stray is not None:
            stray |= account.groups[1].stray
        return stray & (account.free == 1)

    def _centers(
        self, best: np.ndarray, noise: np.ndarray, small: np.ndarray, outcome: Outcome
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the means; and the same in X's units, but the mode of any whole droplet."""
        particles, droplet = self.cloud.particles, self.droplets.of_particle
        n, k = len(best), len(self.mass)
        share = particles.mass * ~noise / np.where(self.mass > 0, self.mass, 1)[best]
        member = np.zeros(k, np.intp)
        own = np.flatnonzero(~small) if not small.all() else np.arange(n)
        member[best[own]] = own
        origin = particles.positions[member]  # keeps a constant column exact
        offsets = particles.positions - origin[best]
        offsets *= share[:, None]
        means = origin + sum_rows(offsets, best.astype(np.int32), k)
        centers = means.copy()

        cluster_of_droplet = np.empty(len(self.droplets.modes), np.intp)
        cluster_of_droplet[droplet[own]] = best[own]
        whole = np.ones(k, bool)
        whole[best[own][droplet[own] != droplet[member[best[own]]]]] = False
        shared = droplet[own][cluster_of_droplet[droplet[own]] != best[own]]
        whole &= ~np.isin(droplet[member], shared)
        centers[whole] = self.droplets.modes[droplet[member[whole]]]

        centers = self.cloud.space.restore(centers)
        for column in np.flatnonzero(self.mass == 0).tolist():
            centers[column] = outcome.account.centers.get(column, np.nan)
        return means, centers


def crystallize(cloud: Cloud, known: dict[str, Any]) -> tuple[Clusters, Groups]:
    """Return the clusters that the defaults find in a cloud, and the crystals behind them."""
    steering = Steering(checked_sinks(None, []))
    outcome = steer(cloud, steering, known, nullcontext)
    assert outcome.account.groups is not None
    return Clusters(cloud, steering, outcome), outcome.account.groups[1]


def likeliest(memberships: csr_array) -> np.ndarray:
    """Return the column of each row's largest entry. No row may be empty."""
    data, columns, indptr = memberships.data, memberships.indices, memberships.indptr
    is_largest = data == np.maximum.reduceat(data, indptr[:-1]).repeat(np.diff(indptr))
    return np.minimum.reduceat(np.where(is_largest, columns, memberships.shape[1]), indptr[:-1])


def _one_hot(column: np.ndarray, n_columns: int) -> csr_array:
    n = len(column)
    return csr_array((np.ones(n), column, np.arange(n + 1)), (n, n_columns))


def _in_order(
    memberships: csr_array, best: np.ndarray, mass: np.ndarray, n_names: int
) -> tuple[csr_array, np.ndarray]:
    """Sort the unnamed clusters by mass, then by position, and drop those that are empty."""
    n, k = memberships.shape
    size, first = np.bincount(best, mass, k), np.full(k, n)
    np.minimum.at(first, best, np.arange(n))
    rank = (size / max(size.max(), 1)).astype(np.float32)  # equal masses, summed in any order
    order = n_names + np.lexsort((first[n_names:], -rank[n_names:]))
    order = order[: max(np.count_nonzero(size[n_names:]), 0 if n_names else 1)]
    number = np.full(k, -1, memberships.indices.dtype)
    number[:n_names], number[order] = np.arange(n_names), n_names + np.arange(len(order))

    columns, data, indptr = number[memberships.indices], memberships.data, memberships.indptr
    shape = n, n_names + len(order)
    if columns.min() >= 0:
        return csr_array((data, columns, indptr), shape), number[best]
    data = np.where(columns >= 0, data, np.finfo(float).tiny)
    data /= np.add.reduceat(data, indptr[:-1]).repeat(np.diff(indptr))
    memberships = csr_array((data, np.maximum(columns, 0), indptr.copy()), shape)
    memberships.sum_duplicates()
    return memberships, likeliest(memberships)
