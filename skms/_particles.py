"""Reduce rows to weighted particles: one per distinct row, or one per small cell of rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ._native import cells, search
from ._parallel import run, run_slices

ROWS_PER_TASK = 1 << 16
# A task of this many multiplications lasts a twentieth of a second if no box can be skipped. Most
# can be, and shorter tasks would mostly wait for the GIL.
WORK_PER_TASK = 1 << 30
QUERIES_PER_TASK = (16, 512)  # one packet at least; small enough to share among cores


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
    def n_varying(self) -> int:
        """The number of columns that are not constant, and at least 1."""
        return max(int(np.count_nonzero((self.positions != self.positions[0]).any(axis=0))), 1)

    @property
    def queries_per_task(self) -> int:
        fewest, most = QUERIES_PER_TASK
        return min(max(WORK_PER_TASK // self.positions.size // fewest, 1) * fewest, most)

    def evenly(self, count: int) -> np.ndarray:
        """Return the particles at `count` equal steps of mass; a heavy one can come twice."""
        cumulative = self.mass.cumsum()
        # Off the middle, so that no step ends exactly between two particles.
        return cumulative.searchsorted((np.arange(count) + 0.49) * (cumulative[-1] / count))

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the particle whose cell holds each point, and the distance to it."""
        cell, distance = np.empty(len(points), np.int32), np.empty(len(points))
        cells.locate(points, *self.cuts, self.positions, cell, distance)
        return cell, distance

    def coherent_order(self, points: np.ndarray) -> np.ndarray:
        """Return an order of `points` in which consecutive ones search the same boxes."""
        if points is self.positions or len(points) <= QUERIES_PER_TASK[0]:
            return np.arange(len(points), dtype=np.int32)
        return np.argsort(self.locate(points)[0]).astype(np.int32)

    def nearest(self, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the indices of and distances to each point's nearest `k` particles, or all."""
        shape = len(points), min(k, len(self))
        index, distance = np.empty(shape, np.int32), np.empty(shape)
        tree, order = self.tree, self.coherent_order(points)
        run_slices(
            lambda part: tree.nearest(points, order[part], index, distance),
            len(points),
            self.queries_per_task,
        )
        return index, distance


def gather(
    columns: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    max_width: float = 0.0,
    max_mass: float = np.inf,
    min_width: float = 0.0,
    tags: np.ndarray | None = None,
    extent: Extent | None = None,
) -> tuple[Particles, np.ndarray]:
    """Gather rows into particles, and return these with the particle of each row.

    Parameters
    ----------
    columns : ndarray of shape (d, n_rows)
        The transposed rows. It is scrambled.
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
    """
    d, n_rows = columns.shape
    order = np.arange(n_rows, dtype=np.int32)
    bounds, cuts = _cut(columns, order, weights, tags, (max_width, max_mass, min_width))
    n = len(bounds) - 1
    if n > search.MAX_POINTS:
        raise ValueError(
            f"X leaves {n:,} distinct particles, and the limit is {search.MAX_POINTS:,}. "
            "Use a larger bandwidth or a lower precision."
        )
    described = np.empty((n, d)), np.empty(n), np.empty(n), np.empty(n)
    of_row = np.empty(n_rows, np.int32)
    run_slices(
        lambda part: cells.describe(
            columns, order, weights, bounds, part.start, part.stop, *described, of_row
        ),
        n,
        max(n * ROWS_PER_TASK // n_rows, 1),
    )
    positions, mass, spread, reach = described
    if extent is not None:
        spread = np.sqrt(spread**2 + np.bincount(of_row, weights * extent.spread**2) / mass)
        widest = np.zeros(n)
        np.maximum.at(widest, of_row, extent.reach)
        reach += widest
    return Particles(positions, mass, spread, reach, cuts), of_row


def _cut(
    columns: np.ndarray,
    order: np.ndarray,
    weights: np.ndarray | None,
    tags: np.ndarray | None,
    limits: tuple[float, float, float],
) -> tuple[np.ndarray, Cuts]:
    """Sort the rows into cells. Return where each cell starts and ends, and the cuts."""
    n_rows = len(order)

    def is_long(task: tuple[int, int, int]) -> bool:
        return task[1] - task[0] > max(ROWS_PER_TASK, n_rows // 64)

    def split(task: tuple[int, int, int]) -> np.ndarray:
        return cells.split(columns, order, weights, tags, task, *limits, is_long(task))

    # A long range is halved only once, so that its halves can go to different threads.
    found, tasks = [], [(0, n_rows, 0)]
    while tasks:
        wave = run(split, tasks)
        found += wave
        halved = [
            (t, int(c[0, 0])) for t, c in zip(tasks, wave, strict=True) if is_long(t) and len(c)
        ]
        tasks = [half for t, m in halved for half in ((t[0], m, m), (m, t[1], m))]
        tasks.sort(key=lambda task: task[0] - task[1])  # longest first, so threads end together

    table = np.concatenate(found)
    table = table[table[:, 0].argsort()]
    n = len(table)
    bounds = np.concatenate(([0], table[:, 0], [n_rows])).astype(np.intp)
    node = np.arange(n, dtype=np.int32)
    parent = bounds.searchsorted(table[:, 1].astype(np.intp)) - 1
    # The root's parent is -1, so it lands in the spare last row.
    children = np.invert(np.arange(n + 1, dtype=np.int32)[:, None] + np.arange(2, dtype=np.int32))
    children[parent, (node > parent).astype(np.intp)] = node
    root = int(children[n, 1]) if n else ~0
    return bounds, Cuts(root, children[:n], table[:, 2].astype(np.int32), table[:, 3].copy())
