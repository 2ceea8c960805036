"""Cut rows into cells by halving boxes, describe the cells, and find the cell of a new row.

A tile's rows are copied into `columns`, of shape (d, n), and reordered there so that each cell is a
range. A cut depends on its box alone, so the cells do not depend on the order of the rows.
"""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t, int64_t

from . import search


cdef extern from "simd.h" nogil:
    void extent_at(int, const double *, int64_t, double *, double *)
    int64_t count_at(int, const double *, int64_t, double)
    void prefetch(const void *)


cdef enum:
    BLOCK = 256  # rows examined at once, without branching
    AHEAD = 32  # rows between asking memory for one and copying it
    FLIGHT = 64  # rows that descend the tree together, to overlap their loads

# Just off the middle, so that rounding cannot move a row of a regular grid across the cut.
cdef double MIDDLE = 0.5 + 2.0 ** -20 / 3
# A side must be this much wider to displace an earlier one, for the same reason.
cdef double WIDER = 1 + 1e-6
# An empty middle this wide is very unlikely in a cell of one cluster: the cell holds two.
cdef double GAP = 0.3
cdef Py_ssize_t GAP_MIN_ROWS = 16

OFF_MIDDLE, WIDER_BY = MIDDLE - 0.5, WIDER


cdef struct Cut:
    int32_t depth, axis
    double value


cdef struct Range:
    int32_t start, stop, depth
    Cut after


cdef struct Limits:
    double max_width, max_mass, min_width


cdef Py_ssize_t divide(
    double[:, ::1] columns, int32_t[::1] order, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t axis, double cut, int level,
) noexcept nogil:
    """Move the rows at or below `cut` to the front of the range, and return where they end."""
    cdef double *x = &columns[axis, 0]
    cdef double *column
    cdef int32_t ups[BLOCK]
    cdef int32_t downs[BLOCK]
    cdef Py_ssize_t i, c, n_up = 0, n_down = 0
    cdef Py_ssize_t middle = start + count_at(level, x + start, stop - start, cut)
    cdef Py_ssize_t left = start, right = middle
    while True:
        while n_up < BLOCK and left < middle:
            ups[n_up] = left
            n_up += x[left] > cut
            left += 1
        if n_up == 0:
            return middle
        while n_down < n_up:
            downs[n_down] = right
            n_down += x[right] <= cut
            right += 1
        for c in range(columns.shape[0]):
            column = &columns[c, 0]
            for i in range(n_up):
                column[ups[i]], column[downs[i]] = column[downs[i]], column[ups[i]]
        for i in range(n_up):
            order[ups[i]], order[downs[i]] = order[downs[i]], order[ups[i]]
        n_up = n_down = 0


cdef bint is_crowded(
    const int32_t[::1] order, const double[::1] weights, Range r, double max_mass
) noexcept nogil:
    cdef double mass = 0
    cdef Py_ssize_t i
    if weights is None:
        return r.stop - r.start > max_mass
    for i in range(r.start, r.stop):
        mass += weights[order[i]]
        if mass > max_mass:
            return True
    return False


cdef bint is_mixed(const int32_t[::1] order, const int32_t[::1] tags, Range r) noexcept nogil:
    cdef int32_t seen = -1, tag
    cdef Py_ssize_t i
    for i in range(r.start, r.stop):
        tag = tags[order[i]]
        if tag >= 0:
            if seen >= 0 and tag != seen:
                return True
            seen = tag
    return False


cdef bint has_gap(const double *x, Py_ssize_t n, double cut, double width) noexcept nogil:
    cdef double below = -INFINITY, above = INFINITY
    cdef Py_ssize_t i
    for i in range(n):
        if x[i] <= cut:
            below = max(below, x[i])
        else:
            above = min(above, x[i])
        if above - below < GAP * width:
            return False
    return True


cdef inline bint needs_cut(
    const double[:, ::1] columns, const int32_t[::1] order, const double[::1] weights,
    const int32_t[::1] tags, Range r, Limits limit, Cut *cut, int level,
) noexcept nogil:
    cdef Py_ssize_t n = r.stop - r.start, c
    cdef double low, high, width = 0, diagonal = 0
    if n < 2:
        return False
    for c in range(columns.shape[0]):
        extent_at(level, &columns[c, r.start], n, &low, &high)
        diagonal += (high - low) * (high - low)
        if high - low > WIDER * width:
            width = high - low
            cut.depth, cut.axis, cut.value = r.depth, c, low + MIDDLE * width
            if cut.value >= high:  # adjacent floats
                cut.value = low
    return diagonal > 0 and (
        diagonal > limit.max_width * limit.max_width * WIDER
        or (
            limit.max_mass < INFINITY
            and diagonal > limit.min_width * limit.min_width * WIDER
            and (
                is_crowded(order, weights, r, limit.max_mass * WIDER)
                or is_crowded(order, weights, r, GAP_MIN_ROWS * WIDER)
                and has_gap(&columns[cut.axis, r.start], n, cut.value, width)
            )
        )
        or (tags is not None and is_mixed(order, tags, r))
    )


cdef inline void describe(
    const double[:, ::1] columns, const int32_t[::1] order, const double[::1] weights, Range r,
    double *centroid, double *mass, double *spread, double *reach,
) noexcept nogil:
    cdef Py_ssize_t i, c
    cdef double total = 0, moment, origin, squared, farthest = 0
    cdef bint weighted = weights is not None
    for i in range(r.start, r.stop):
        total += weights[order[i]] if weighted else 1
    for c in range(columns.shape[0]):
        origin, moment = columns[c, r.start], 0  # keeps equal rows exact
        for i in range(r.start + 1, r.stop):
            moment += (columns[c, i] - origin) * (weights[order[i]] if weighted else 1)
        centroid[c] = origin + moment / total if moment else origin
    moment = 0
    for i in range(r.start, r.stop if r.stop - r.start > 1 else 0):
        squared = 0
        for c in range(columns.shape[0]):
            squared += (columns[c, i] - centroid[c]) * (columns[c, i] - centroid[c])
        moment += squared * (weights[order[i]] if weighted else 1)
        farthest = max(farthest, squared)
    mass[0], spread[0], reach[0] = total, sqrt(moment / total), sqrt(farthest)


def room(Py_ssize_t n, Py_ssize_t d):
    """Return how many numbers `gather` works in, for `n` rows."""
    return (n + 8) * (d + sizeof(Range) // sizeof(double))


def gather(
    const double[:, ::1] points,
    const int32_t[::1] rows,
    const double[::1] weights,
    const int32_t[::1] tags,
    int32_t depth,
    tuple after,
    tuple limits,
    int32_t[::1] cell,  # out: that of each of `rows`
    memory,  # for work: `room(len(rows), d)` numbers
):
    """Halve the tile `points[rows]` until its cells are within the `limits`, and describe them.

    The limits are (max_width, max_mass, min_width). A cell is halved while its diagonal exceeds
    `max_width` or its rows have different `tags`; and, above `min_width` and if `max_mass` is
    finite, while it is heavier than that or has a gap.

    Returns each cell's centroid, mass, spread and reach, and the depth, axis and value of the cut
    that follows it. The first cut has `depth`, and the last cell is followed by `after`.
    """
    cdef Py_ssize_t n = rows.shape[0], d = points.shape[1], i, c, k, top = 1, n_cells = 0
    cdef Limits limit = Limits(limits[0], limits[1], limits[2])
    cdef int level = search.level
    cdef Py_ssize_t length = n | 8  # columns a power of two apart would evict each other
    cdef double[:, ::1] columns = memory[: d * length].reshape(d, length)
    cdef int32_t[::1] order = np.empty(n, np.int32)
    cdef double[::1] own_weights = None if weights is None else np.empty(n)
    cdef int32_t[::1] own_tags = None if tags is None else np.empty(n, np.int32)
    # The cells fill it from the front, and the ranges that wait from the back.
    cdef double[::1] rest = memory[d * length :]
    cdef Range *ranges = <Range *> &rest[0]
    cdef Cut cut = Cut(after[0], after[1], after[2])
    cdef Range r = Range(0, n, depth, cut)
    with nogil:
        for i in range(n):
            order[i], k = i, rows[min(i + AHEAD, n - 1)]
            prefetch(&points[k, 0])
            prefetch(&points[k, d - 1])
            for c in range(d):
                columns[c, i] = points[rows[i], c]
            if weights is not None:
                own_weights[i] = weights[rows[i]]
            if tags is not None:
                own_tags[i] = tags[rows[i]]
        ranges[n - 1] = r
        while top:
            r = ranges[n - top]
            if not needs_cut(columns, order, own_weights, own_tags, r, limit, &cut, level):
                ranges[n_cells] = r
                n_cells += 1
                top -= 1
                continue
            i = divide(columns, order, r.start, r.stop, cut.axis, cut.value, level)
            ranges[n - top] = Range(i, r.stop, r.depth + 1, r.after)
            top += 1
            ranges[n - top] = Range(r.start, i, r.depth + 1, cut)

    result = (
        np.empty((n_cells, d)), np.empty(n_cells), np.empty(n_cells), np.empty(n_cells),
        np.empty(n_cells, np.int32), np.empty(n_cells, np.int32), np.empty(n_cells),
    )
    cdef double[:, ::1] centroid = result[0]
    cdef double[::1] mass = result[1], spread = result[2], reach = result[3], values = result[6]
    cdef int32_t[::1] depths = result[4], axes = result[5]
    with nogil:
        for k in range(n_cells):
            r = ranges[k]
            depths[k], axes[k], values[k] = r.after.depth, r.after.axis, r.after.value
            for i in range(r.start, r.stop):
                cell[order[i]] = k
            describe(
                columns, order, own_weights, r, &centroid[k, 0], &mass[k], &spread[k], &reach[k]
            )
    return result


def link(const int32_t[::1] depth):
    """Return the root and the children of cuts that are listed from left to right."""
    cdef Py_ssize_t n = depth.shape[0], k, top = 0
    result = np.empty((n, 2), np.int32)
    cdef int32_t[:, ::1] children = result
    cdef int32_t[::1] edge = np.empty(n, np.int32)  # the path from the root to the last cut
    for k in range(n):
        children[k, 0], children[k, 1] = ~k, ~(k + 1)
        while top and depth[edge[top - 1]] > depth[k]:
            top -= 1
            children[k, 0] = edge[top]
        if top:
            children[edge[top - 1], 1] = k
        edge[top] = k
        top += 1
    return edge[0] if n else ~0, result


def locate(
    const double[:, ::1] rows,
    int32_t root,
    const int32_t[:, ::1] children,
    const int32_t[::1] axis,
    const double[::1] cut,
    const double[:, ::1] centroid,
    int32_t[::1] cell,  # out
    double[::1] distance,  # out: from the row to its cell's centroid
):
    """Find the cell whose region holds each row. A child `~k` is cell `k`."""
    cdef int32_t at[FLIGHT]
    cdef int32_t descending[FLIGHT]
    cdef int32_t node
    cdef Py_ssize_t first = 0, i, k, c, n, n_descending, kept
    cdef double squared, gap
    with nogil:
        while first < rows.shape[0]:
            n = min(<Py_ssize_t> FLIGHT, rows.shape[0] - first)
            for i in range(n):
                at[i], descending[i] = root, i
            n_descending = n if root >= 0 else 0
            while n_descending:
                kept = 0
                for k in range(n_descending):
                    i = descending[k]
                    node = at[i]
                    at[i] = children[node, <int> (rows[first + i, axis[node]] > cut[node])]
                    descending[kept] = i
                    kept += at[i] >= 0
                n_descending = kept
            for i in range(n):
                prefetch(&centroid[~at[i], 0])
            for i in range(n):
                squared = 0
                for c in range(rows.shape[1]):
                    gap = rows[first + i, c] - centroid[~at[i], c]
                    squared += gap * gap
                cell[first + i], distance[first + i] = ~at[i], sqrt(squared)
            first += n
