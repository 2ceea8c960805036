"""Reduce rows to weighted particles: one per distinct row, or one per small cell of rows."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from threading import get_ident
from typing import NamedTuple

import numpy as np

from ._native import cells, search
from ._parallel import ROWS_PER_TASK, concatenate, run, run_slices
from ._sketch import Sketch
from ._tiles import Tile, Tiling

MAX_CELL_COLUMNS = 6  # in more, a cell of a few rows is as wide as a cluster
# A task of this many multiplications lasts a twentieth of a second if no box can be skipped. Most
# can be, and shorter tasks would mostly wait for the GIL.
WORK_PER_TASK = 1 << 30
MIN_WORK_PER_TASK = 1 << 22  # less is done before another thread wakes
PACKET, MAX_QUERIES_PER_TASK = 16, 512  # one vector of queries; few enough to share among cores
MIN_SIFTED = 1000  # particles; among fewer, a query's neighbours are much of the search
TASKS_PER_SEARCH = 16  # if there is work enough, so that the threads end together


class Cuts(NamedTuple):
    """A binary tree of cuts. Cut `k` lies between cells `k` and `k + 1`; child `~k` is cell `k`."""

    root: int
    children: np.ndarray
    axis: np.ndarray
    cut: np.ndarray


class Extent(NamedTuple):
    """The `spread` and `reach` of rows that already summarise others."""

    spread: np.ndarray
    reach: np.ndarray


@dataclass(frozen=True)
class Particles:
    """Weighted points, in an order that depends on their positions alone and keeps near ones near.

    Attributes
    ----------
    positions : ndarray of shape (n, d)
    mass : ndarray of shape (n,)
        The summed weight of each particle's rows.
    spread, reach : ndarray of shape (n,)
        The root-mean-square and the largest distance to those rows; 0 if they are equal.
    cuts : Cuts
        The cell around each particle.
    """

    positions: np.ndarray
    mass: np.ndarray
    spread: np.ndarray
    reach: np.ndarray
    cuts: Cuts

    def __len__(self) -> int:
        return len(self.mass)

    @cached_property
    def tree(self) -> search.Tree:
        return search.Tree(self.positions, *self.cuts)

    @cached_property
    def sketch(self) -> Sketch:
        return Sketch.of(self.positions)

    @cached_property
    def n_varying(self) -> int:
        """The number of columns that are not constant, and at least 1."""
        return max(count_varying(self.positions), 1)

    def queries_per_task(self, n_queries: int) -> int:
        work = self.positions.size
        even = max(n_queries // TASKS_PER_SEARCH, MIN_WORK_PER_TASK // work)
        return max(min(even, WORK_PER_TASK // work, MAX_QUERIES_PER_TASK) // PACKET, 1) * PACKET

    def evenly(self, count: int) -> np.ndarray:
        """Return the particles at `count` equal steps of mass; a heavy one can come twice."""
        cumulative = self.mass.cumsum()
        # Off the middle, so that no step ends exactly between two particles.
        return cumulative.searchsorted((np.arange(count) + 0.49) * (cumulative[-1] / count))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the particle whose cell holds each point, and the distance to it."""
        cell, distance = np.empty(len(points), np.int32), np.empty(len(points))
        tree = *self.cuts, self.positions
        run_slices(
            lambda part: cells.locate(points[part], *tree, cell[part], distance[part]),
            len(points),
            ROWS_PER_TASK // 8,
        )
        return cell, distance

    def coherent_order(self, points: np.ndarray) -> np.ndarray:
        """Return an order of `points` in which consecutive ones search the same boxes."""
        if points is self.positions or len(points) <= PACKET:
            return np.arange(len(points), dtype=np.int32)
        return np.argsort(self.locate(points)[0]).astype(np.int32)

    def nearest(self, points: np.ndarray, k: int, skip: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of and distances to each point's nearest `k` after `skip`, or all."""
        shape = len(points), min(k, len(self) - skip)
        index, distance = np.empty(shape, np.int32), np.empty(shape)
        tree, order = self.tree, self.coherent_order(points)
        size = self.queries_per_task(len(points))
        if len(self) >= MIN_SIFTED and search.can_sift(points.shape[1]):
            asking = self.sketch if points is self.positions else self.sketch.alike(points)
            sift = partial(tree.sift, self.sketch, points, asking)
            sure = np.empty(len(points), np.uint8)
            run_slices(
                lambda part: sift(order[part], skip, index, distance, sure), len(order), size
            )
            order = order[sure[order] == 0]
        run_slices(
            lambda part: tree.nearest(points, order[part], skip, index, distance), len(order), size
        )
        return index, distance

    def peaks(self, height: np.ndarray, radius: np.ndarray) -> np.ndarray:
        """Return which particles are within no higher peak's `radius`. Heights are at most 1."""
        own, owner = np.arange(len(self)), np.full(len(self), -1, np.int32)
        if len(self) >= MIN_SIFTED and self.n_varying > MAX_CELL_COLUMNS:
            # There each peak looks at nearly all the rest, on one thread. A search is much faster.
            alone = self.nearest(self.positions, 1, skip=1)[1][:, 0] > radius.max() * (1 + 1e-6)
            owner[alone] = own[alone]
        # Rounded, so that equal heights are decided by position and not by the last bit.
        self.tree.claim(np.argsort(-height.astype(np.float32), kind="stable"), radius, owner)
        return owner == own


def count_varying(points: np.ndarray) -> int:
    """Return the number of columns that are not constant."""
    sample = points[:: len(points) // 100 + 1]  # nearly always settles it
    varies = (sample != points[0]).any(axis=0)
    if varies.all():
        return len(varies)
    return int(np.count_nonzero(varies | (points != points[0]).any(axis=0)))


def gather(
    points: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    max_width: float = 0.0,
    max_mass: float = np.inf,
    min_width: float = 0.0,
    tags: np.ndarray | None = None,
    extent: Extent | None = None,
    repeats: bool = False,
) -> tuple[Particles, np.ndarray]:
    """Gather rows into particles, and return these with the particle of each row.

    Parameters
    ----------
    points : ndarray of shape (n_rows, d)
    weights : ndarray of shape (n_rows,), optional
        Positive weights.
    max_width, max_mass : float
        Limits on a cell's diagonal and mass. By default only equal rows share a cell.
    min_width : float
        A cell that is no wider than this may have any mass.
    tags : ndarray of shape (n_rows,), optional
        Distinct rows with different non-negative tags never share a cell.
    extent : Extent, optional
        Added to that of the particles. It needs `weights`.
    repeats : bool
        Whether weighted rows must give the very cells that repeated rows would. The first cuts of
        many rows then follow a grid, as they do whenever cells have a width in few columns.
    """
    grid = repeats or (max_width > 0 and count_varying(points) <= MAX_CELL_COLUMNS)
    tiling = Tiling(points, weights if repeats else None, grid)
    limits = max_width, max_mass, min_width
    room = cells.room(max(t.part.stop - t.part.start for t in tiling.tiles), points.shape[1])
    memory = defaultdict[int, np.ndarray](lambda: np.empty(room))  # fresh pages would cost a third

    def cut(tile: Tile) -> tuple[np.ndarray, ...]:
        rows, cell = tiling.order[tile.part], tiling.spare[tile.part]
        place = tile.depth, tile.after
        return cells.gather(points, rows, weights, tags, *place, limits, cell, memory[get_ident()])

    found = run(cut, tiling.tiles)
    sizes = [len(arrays[0]) for arrays in found]
    if sum(sizes) > search.MAX_POINTS:
        raise ValueError(
            f"X leaves {sum(sizes):,} distinct particles, and the limit is {search.MAX_POINTS:,}. "
            "Use a larger bandwidth or a lower precision."
        )
    of_row = tiling.to_rows(sizes)
    positions, mass, spread, reach, depth, axis, value = map(concatenate, zip(*found, strict=True))
    if extent is not None:
        spread = np.sqrt(spread**2 + np.bincount(of_row, weights * extent.spread**2) / mass)
        widest = np.zeros(len(mass))
        np.maximum.at(widest, of_row, extent.reach)
        reach += widest
    cuts = Cuts(*cells.link(depth[:-1]), axis[:-1], value[:-1])
    return Particles(positions, mass, spread, reach, cuts), of_row


def gather_some(
    points: np.ndarray, chosen: np.ndarray, weights: np.ndarray | None = None
) -> tuple[Particles, np.ndarray]:
    """Return the distinct `points[chosen]` as particles, and one of `chosen` for each."""
    particles, number = gather(points[chosen], weights)
    original = np.empty(len(particles), np.intp)
    original[number] = chosen
    return particles, original


def nearest_of(
    points: np.ndarray, asking: np.ndarray, others: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return which of the points `others` is nearest to each one `asking`, and how far it is."""
    tree, original = gather_some(points, others)
    index, distance = tree.nearest(points[asking], 1)
    return original[index[:, 0]], distance[:, 0]
