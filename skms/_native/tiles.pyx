"""The passes of a counting sort of row numbers into tiles. `skms/_tiles.py` runs them."""

import numpy as np

from libc.stdint cimport int32_t

cdef enum:
    FLIGHT = 16  # rows that descend the grid together, to overlap their loads


def box(const double[:, ::1] points, const int32_t[::1] rows):
    """Return the lowest and the highest corner of `points[rows]`."""
    cdef Py_ssize_t n = rows.shape[0], d = points.shape[1], i, c
    result = np.array([points[rows[0]]] * 2)
    cdef double[:, ::1] corners = result
    cdef double *low = &corners[0, 0]
    cdef double *high = &corners[1, 0]
    cdef const double *w
    cdef const double *x
    cdef const double *y
    cdef const double *z
    with nogil:
        for i in range(0, n, 4):  # four at a time, as each waits for the corners' last update
            w, x = &points[rows[i], 0], &points[rows[min(i + 1, n - 1)], 0]
            y, z = &points[rows[min(i + 2, n - 1)], 0], &points[rows[min(i + 3, n - 1)], 0]
            for c in range(d):
                low[c] = min(low[c], min(min(w[c], x[c]), min(y[c], z[c])))
                high[c] = max(high[c], max(max(w[c], x[c]), max(y[c], z[c])))
    return result


def tally(
    const double[:, ::1] points,
    const int32_t[::1] rows,
    const double[::1] weights,
    const Py_ssize_t[::1] axes,
    const double[::1] cuts,
    int32_t[::1] bins,  # out: that of each of `rows`
    int32_t[::1] count,  # out, from zeros
    double[::1] mass,  # out, from zeros, if there are weights
):
    """Find the bin of each row in a full binary tree that cuts along one of `axes` at each level.

    The root is `cuts[1]`, and the children of `cuts[k]` are `cuts[2 k]` and `cuts[2 k + 1]`.
    """
    cdef Py_ssize_t n = rows.shape[0], flight, first, i, level, axis
    cdef const double *point[FLIGHT]
    cdef Py_ssize_t at[FLIGHT]
    with nogil:
        for flight in range((n + FLIGHT - 1) // FLIGHT):
            first = flight * FLIGHT
            for i in range(FLIGHT):
                point[i], at[i] = &points[rows[min(first + i, n - 1)], 0], 1
            for level in range(axes.shape[0]):
                axis = axes[level]
                for i in range(FLIGHT):
                    at[i] = 2 * at[i] + (point[i][axis] > cuts[at[i]])
            for i in range(first, min(first + FLIGHT, n)):
                bins[i] = at[i - first] - count.shape[0]
                count[bins[i]] += 1
                if weights is not None:
                    mass[bins[i]] += weights[rows[i]]


def deal(
    const int32_t[::1] rows,
    const int32_t[::1] bins,
    const int32_t[::1] tile_of_bin,
    const Py_ssize_t[::1] starts,
    int32_t[::1] dealt,  # out
):
    """Write the `rows` of each tile into `dealt`, in their order, from the tile's start."""
    cdef Py_ssize_t[::1] end = np.array(starts)
    cdef Py_ssize_t i, tile
    with nogil:
        for i in range(rows.shape[0]):
            tile = tile_of_bin[bins[i]]
            dealt[end[tile]] = rows[i]
            end[tile] += 1


def collect(
    const int32_t[::1] rows,
    const int32_t[::1] values,
    const Py_ssize_t[::1] bounds,
    const Py_ssize_t[::1] offsets,
    Py_ssize_t first,
    Py_ssize_t last,
    int32_t[::1] of_row,  # out
):
    """Set `of_row[rows]` to `values` plus their tile's offset, for the rows `first:last` alone.

    The `rows` rise within each tile. A few at a time keep the scattered writes in cache.
    """
    cdef Py_ssize_t tile, at, above, middle
    with nogil:
        for tile in range(bounds.shape[0] - 1):
            at, above = bounds[tile], bounds[tile + 1]
            while at < above:
                middle = (at + above) // 2
                if rows[middle] < first:
                    at = middle + 1
                else:
                    above = middle
            while at < bounds[tile + 1] and rows[at] < last:
                of_row[rows[at]] = values[at] + offsets[tile]
                at += 1
