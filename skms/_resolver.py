"""Turn the sinks' answers into each particle's membership of each cluster."""

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.linalg import splu

from ._absorption import Evidence
from ._cloud import Cloud
from ._flow import Droplets
from ._neighborhoods import Neighborhoods


def resolve(
    evidence: Evidence,
    cloud: Cloud,
    neighborhoods: Neighborhoods,
    droplets: Droplets,
    discover: bool,
) -> csr_array:
    """Return memberships of shape (n_particles, n_clusters), whose rows sum to 1.

    The first columns are `evidence.names`, and any others are discovered clusters.
    """
    n = len(cloud.particles)
    group = droplets.of_particle if evidence.groups is None else evidence.groups.group
    if not evidence.absorbed.nnz:
        return csr_array((np.ones(n), group + len(evidence.names), np.arange(n + 1)))
    step = (
        diags_array(evidence.free * (1 - 1e-9) / neighborhoods.walk.sum(axis=1))
        @ neighborhoods.walk
    )
    chance = splu((diags_array(np.ones(n)) - step).tocsc()).solve(evidence.absorbed.toarray())
    chance = np.maximum(chance, 0) / np.maximum(chance.mean(axis=0), 1e-300) + 1e-300
    return csr_array(chance / chance.sum(axis=1, keepdims=True))
