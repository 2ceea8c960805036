"""Estimate one bandwidth for a whole data set."""

import numpy as np

from ._kernel import DEVIATIONS_PER_RADIUS
from ._particles import Particles

N_PROBES = 128  # enough for a median
BALL_MASS = 2.0  # times √n rows: the count grows, to average noise, while its share shrinks


def estimate_bandwidth(particles: Particles, gaussian: bool) -> float:
    """Return the bandwidth whose kernel typically covers `BALL_MASS * √n` of the `n` rows."""
    if len(particles) == 1:
        return 1.0
    cumulative = particles.mass.cumsum()
    probes = cumulative.searchsorted((np.arange(N_PROBES) + 0.5) * (cumulative[-1] / N_PROBES))
    k = int(BALL_MASS * np.sqrt(len(particles))) + 2
    index, distance = particles.nearest(particles.positions[probes], k)
    covered = particles.mass[index[:, 1:]].cumsum(axis=1) >= BALL_MASS * np.sqrt(cumulative[-1])
    covered[:, -1] = True
    radius = np.median(distance[np.arange(N_PROBES), 1 + covered.argmax(axis=1)])
    return float(radius / DEVIATIONS_PER_RADIUS if gaussian else radius)
