"""Decide which candidate groups the names claim, and which are new clusters."""

import numpy as np

from ._borders import Borders
from ._votes import Votes, largest

# A group is claimed by this much of a vote, as a share of the name's strongest. So neither a label
# on its border, which may belong next door, nor the tail of a sink is enough.
CLAIM = 0.5
DEPTH_POWER = 2


def is_claimed(votes: Votes, group: np.ndarray, borders: Borders) -> np.ndarray:
    """Return which particles are in a group that names claim. Each name claims at least one."""
    where, name, pair = votes.tally(group)
    claimed = np.zeros(group.max() + 1, bool)
    if len(name) == len(np.unique(name)):
        claimed[where] = True
        return claimed[group]
    weight = votes.share / largest(votes.name, votes.share)
    total = np.bincount(pair, weight * borders.depth(group)[votes.particle] ** DEPTH_POWER)
    claimed[
        where[(np.bincount(where, total)[where] >= CLAIM) | (total == largest(name, total))]
    ] = 1
    return claimed[group]
