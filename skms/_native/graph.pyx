"""Turn lists of nearest neighbours into an undirected graph, and climb it."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

cdef double ROUNDING = 1e-6  # lengths this close are tied, so that moving the data changes nothing


cdef inline bint is_listed(
    const int32_t[:, ::1] index, const double[:, ::1] distance, Py_ssize_t k, Py_ssize_t by,
    int32_t i, double length,
) noexcept nogil:
    # Lists are sorted by distance and then by index, so the last entry decides.
    return length < distance[by, k - 1] or (length == distance[by, k - 1] and i <= index[by, k - 1])


def undirected(const int32_t[:, ::1] index, const double[:, ::1] distance, Py_ssize_t k):
    """Return (indptr, indices, lengths) of the edges to or from each point's first k neighbours."""
    cdef Py_ssize_t n = index.shape[0], i, r, j
    indptr_array = np.zeros(n + 1, np.int32)
    cdef int32_t[::1] indptr = indptr_array, end = np.empty(n, np.int32)
    cdef unsigned char[:, ::1] one_way = np.empty((n, k), np.uint8)
    with nogil:
        for i in range(n):
            for r in range(k):
                one_way[i, r] = not is_listed(index, distance, k, index[i, r], i, distance[i, r])
                indptr[index[i, r] + 1] += one_way[i, r]
        for i in range(n):
            end[i] = indptr[i] + k
            indptr[i + 1] += end[i]
    indices_array, lengths_array = np.empty(indptr[n], np.int32), np.empty(indptr[n])
    cdef int32_t[::1] indices = indices_array
    cdef double[::1] lengths = lengths_array
    with nogil:
        for i in range(n):
            for r in range(k):
                j = index[i, r]
                indices[indptr[i] + r], lengths[indptr[i] + r] = j, distance[i, r]
                if one_way[i, r]:
                    indices[end[j]], lengths[end[j]] = i, distance[i, r]
                    end[j] += 1
    return indptr_array, indices_array, lengths_array


def hops(
    graph, const double[:, ::1] points, const int32_t[:, ::1] index, const double[:, ::1] distance,
    const double[::1] reach, const double[::1] height,
):
    """Return each point's higher neighbour that is nearest to its mean step; itself if it has none.

    The step is that of the walk `graph`. A neighbour's squared distance may exceed the nearest
    one's by `reach` squared.
    """
    cdef const int32_t[::1] indptr = graph[0], indices = graph[1]
    cdef const double[::1] weights = graph[2]
    cdef Py_ssize_t n = points.shape[0], d = points.shape[1], i, j, r, e, c, n_higher
    cdef double limit, total, miss, best, gap
    cdef double[::1] step = np.empty(d)
    cdef int32_t[::1] higher = np.empty(index.shape[1], np.int32)
    result = np.arange(n, dtype=np.intp)
    cdef Py_ssize_t[::1] parent = result
    with nogil:
        for i in range(n if index.shape[1] else 0):
            limit, n_higher = (distance[i, 0] ** 2 + reach[i] ** 2) * (1 + ROUNDING), 0
            for r in range(index.shape[1]):
                if distance[i, r] ** 2 > limit:
                    break
                j = index[i, r]
                if height[j] > height[i] or (height[j] == height[i] and j < i):
                    parent[i] = higher[n_higher] = j
                    n_higher += 1
            if n_higher < 2:
                continue
            step[:] = 0
            total, best = 0, INFINITY
            for e in range(indptr[i], indptr[i + 1]):
                j, gap = indices[e], weights[e]
                total += gap
                for c in range(d):
                    step[c] += gap * (points[j, c] - points[i, c])
            for c in range(d):
                step[c] /= total
            for r in range(n_higher):
                j, miss = higher[r], 0
                for c in range(d):
                    gap = points[j, c] - points[i, c] - step[c]
                    miss += gap * gap
                if miss < best:
                    parent[i], best = j, miss * (1 - ROUNDING)
    return result
