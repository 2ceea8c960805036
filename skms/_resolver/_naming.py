"""Give every particle one of the names that absorbed something."""

from typing import NamedTuple

import numpy as np

from .._graph import Graph
from .._native import coarsen
from ._bridges import bridges
from ._contest import Contest
from ._votes import Votes, is_credible, sole_name

# An edge's weight is divided by the geometric mean of its ends' radii, within this factor of the
# typical one. An adaptive kernel crosses a sparse valley as easily as a dense ridge; this does not.
MAX_CONTRAST = 400.0
WALL = 0.03  # the share of its weight that an edge keeps between groups of different sole names
FLOOR = 1e-9  # the lightest edge, in typical degrees, so that the system stays well conditioned
BRIDGE = 1e-6  # the weight of an edge to a part that no sink reaches, in typical degrees


class Terrain(NamedTuple):
    """The walk, and what else is known of each particle."""

    graph: Graph
    points: np.ndarray
    mass: np.ndarray
    radius: np.ndarray
    group: np.ndarray

    def among(self, kept: np.ndarray) -> "Terrain":
        """Return the terrain of the particles in the mask `kept`."""
        if kept.all():
            return self
        return Terrain(self.graph.among(kept), *(values[kept] for values in self[1:]))


def name_particles(terrain: Terrain, votes: Votes) -> np.ndarray:
    """Return each particle's name. A connected part with a single name needs no walk."""
    unit = terrain.graph.typical_degree()
    credible = is_credible(votes, terrain.group)
    side = sole_name(votes.select(credible), terrain.group)
    graph, part = _connected(terrain, votes.select(credible), BRIDGE * unit)
    entrant = votes.tally(part)[2]
    votes = votes.select(np.bincount(entrant, credible)[entrant] > 0)

    name = sole_name(votes, part)
    contested = name < 0
    if contested.any():
        graph, log_radius = graph.among(contested), np.log(terrain.radius[contested])
        density = np.exp(log_radius.mean() - log_radius).clip(1 / MAX_CONTRAST, MAX_CONTRAST)
        weights = coarsen.reweigh(graph, np.sqrt(density), FLOOR * unit, side[contested], WALL)
        own = terrain.mass[contested], part[contested], votes.among(contested)
        contest = Contest(graph._replace(weights=weights), *own)
        name[contested] = contest.winners(is_credible(votes, part)[contested[votes.particle]])
    return name


def _connected(terrain: Terrain, votes: Votes, weight: float) -> tuple[Graph, np.ndarray]:
    """Return a graph in which every particle can reach a vote, and its connected parts.

    A part without one is tied to a vote in its own group, or failing that to the nearest part.
    """
    graph, group = terrain.graph, terrain.group
    part, reached = _reached_parts(graph, votes)
    if reached.all():
        return graph, part
    voter = np.full(group.max() + 1, -1)
    voter[group[votes.particle]] = votes.particle
    first = np.unique(part, return_index=True)[1][~reached]
    ends = np.column_stack([first, voter[group[first]]])
    graph = graph.with_edges(ends[sole_name(votes, group)[first] >= 0], weight)

    part, reached = _reached_parts(graph, votes)
    if reached.all():
        return graph, part
    graph = graph.with_edges(bridges(terrain.points, part, reached), weight)
    return graph, graph.components()[0]


def _reached_parts(graph: Graph, votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    part, n_parts = graph.components()
    return part, np.bincount(part[votes.particle], minlength=n_parts) > 0
