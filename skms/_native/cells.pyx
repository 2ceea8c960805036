"""Cut rows into cells by halving boxes, describe the cells, and find the cell of a new row.

Rows are held as `columns`, of shape (d, n), and are reordered in place so that each cell is a
range. A cut depends on its box alone, so the cells do not depend on the order of the rows.
"""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc

cdef enum:
    BLOCK = 256  # rows examined at once, without branching
    FLIGHT = 8  # rows that descend the tree together, to overlap their loads

# Just off the middle, so that rounding cannot move a row of a regular grid across the cut.
cdef double MIDDLE = 0.5 + 2.0 ** -20 / 3
# A side must be this much wider to displace an earlier one, for the same reason.
cdef double WIDER = 1 + 1e-6
# An empty middle this wide is very unlikely in a cell of one cluster: the cell holds two.
cdef double GAP = 0.3
cdef Py_ssize_t GAP_MIN_ROWS = 16


cdef struct Range:
    int32_t start, stop, parent


cdef inline void extent(const double *x, Py_ssize_t n, double *low, double *high) noexcept nogil:
    cdef double lo[4]
    cdef double hi[4]
    cdef Py_ssize_t i = 0, k
    for k in range(4):
        lo[k] = hi[k] = x[0]
    while i + 4 <= n:
        for k in range(4):
            lo[k] = min(lo[k], x[i + k])
            hi[k] = max(hi[k], x[i + k])
        i += 4
    for k in range(i, n):
        lo[0] = min(lo[0], x[k])
        hi[0] = max(hi[0], x[k])
    low[0] = min(min(lo[0], lo[1]), min(lo[2], lo[3]))
    high[0] = max(max(hi[0], hi[1]), max(hi[2], hi[3]))


cdef Py_ssize_t divide(
    double[:, ::1] columns, int32_t[::1] order, Py_ssize_t start, Py_ssize_t stop,
    Py_ssize_t axis, double cut,
) noexcept nogil:
    """Move the rows at or below `cut` to the front of the range, and return where they end."""
    cdef double *x = &columns[axis, 0]
    cdef double *column
    cdef int32_t ups[BLOCK]
    cdef int32_t downs[BLOCK]
    cdef Py_ssize_t i, c, n, n_up = 0, n_down = 0, middle = start
    for i in range(start, stop):
        middle += x[i] <= cut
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


def split(
    double[:, ::1] columns,  # in, out
    int32_t[::1] order,  # in, out
    const double[::1] weights,
    const int32_t[::1] tags,
    tuple task,
    double max_width,
    double max_mass,
    double min_width,
    bint once,
):
    """Halve the range `task = (start, stop, parent)`, once or until its cells are fine enough.

    A cell is halved while its diagonal exceeds `max_width` or its rows have different `tags`; and,
    above `min_width` and if `max_mass` is finite, while it is heavier than that or has a gap.
    Returns one row (position, parent's position, axis, cut) per cut.
    """
    cdef Range r = Range(task[0], task[1], task[2])
    cdef Py_ssize_t size = 2 if once else r.stop - r.start + 1
    cdef double[:, ::1] cuts = np.empty((size, 4))
    cdef Range *stack = <Range *> malloc(size * sizeof(Range))
    if stack == NULL:
        raise MemoryError
    cdef Py_ssize_t n_cuts = 0, top = 1, c, axis, middle, n
    cdef double low, high, width, diagonal, cut
    with nogil:
        stack[0] = r
        while top and not (once and n_cuts):
            top -= 1
            r = stack[top]
            n = r.stop - r.start
            if n < 2:
                continue
            axis = 0
            width = diagonal = cut = 0
            for c in range(columns.shape[0]):
                extent(&columns[c, r.start], n, &low, &high)
                diagonal += (high - low) * (high - low)
                if high - low > WIDER * width:
                    axis, width, cut = c, high - low, low + MIDDLE * (high - low)
                    if cut >= high:  # adjacent floats
                        cut = low
            if diagonal == 0 or not (
                diagonal > max_width * max_width * WIDER
                or (
                    max_mass < INFINITY
                    and diagonal > min_width * min_width * WIDER
                    and (
                        is_crowded(order, weights, r, max_mass * WIDER)
                        or is_crowded(order, weights, r, GAP_MIN_ROWS * WIDER)
                        and has_gap(&columns[axis, r.start], n, cut, width)
                    )
                )
                or (tags is not None and is_mixed(order, tags, r))
            ):
                continue
            middle = divide(columns, order, r.start, r.stop, axis, cut)
            cuts[n_cuts, 0], cuts[n_cuts, 1] = middle, r.parent
            cuts[n_cuts, 2], cuts[n_cuts, 3] = axis, cut
            n_cuts += 1
            stack[top] = Range(middle, r.stop, middle)
            stack[top + 1] = Range(r.start, middle, middle)
            top += 2
    free(stack)
    return np.array(cuts[:n_cuts])


def describe(
    const double[:, ::1] columns,
    const int32_t[::1] order,
    const double[::1] weights,
    const Py_ssize_t[::1] bounds,
    Py_ssize_t first,
    Py_ssize_t last,
    double[:, ::1] centroid,  # out
    double[::1] mass,  # out
    double[::1] spread,  # out: root-mean-square distance of a cell's rows from its centroid
    double[::1] reach,  # out: the largest such distance
    int32_t[::1] cell_of_row,  # out
):
    """Describe the cells `first:last`, of which cell `k` is the range `bounds[k]:bounds[k + 1]`."""
    cdef Py_ssize_t k, i, c, start, stop
    cdef double total, moment, origin, squared, farthest
    cdef bint weighted = weights is not None
    with nogil:
        for k in range(first, last):
            start, stop = bounds[k], bounds[k + 1]
            total = 0
            for i in range(start, stop):
                cell_of_row[order[i]] = k
                total += weights[order[i]] if weighted else 1
            for c in range(columns.shape[0]):
                origin, moment = columns[c, start], 0  # keeps equal rows exact
                for i in range(start + 1, stop):
                    moment += (columns[c, i] - origin) * (weights[order[i]] if weighted else 1)
                centroid[k, c] = origin + moment / total
            moment = farthest = 0
            for i in range(start, stop):
                squared = 0
                for c in range(columns.shape[0]):
                    squared += (columns[c, i] - centroid[k, c]) * (columns[c, i] - centroid[k, c])
                moment += squared * (weights[order[i]] if weighted else 1)
                farthest = max(farthest, squared)
            mass[k], spread[k], reach[k] = total, sqrt(moment / total), sqrt(farthest)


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
    cdef int32_t node
    cdef Py_ssize_t first = 0, i, c, n
    cdef double squared, gap
    cdef bint descending
    with nogil:
        while first < rows.shape[0]:
            n = min(<Py_ssize_t> FLIGHT, rows.shape[0] - first)
            for i in range(n):
                at[i] = root
            descending = root >= 0
            while descending:
                descending = False
                for i in range(n):
                    node = at[i]
                    if node >= 0:
                        at[i] = children[node, <int> (rows[first + i, axis[node]] > cut[node])]
                        descending = True
            for i in range(n):
                squared = 0
                for c in range(rows.shape[1]):
                    gap = rows[first + i, c] - centroid[~at[i], c]
                    squared += gap * gap
                cell[first + i], distance[first + i] = ~at[i], sqrt(squared)
            first += n
