"""Turn lists of nearest neighbours into an undirected graph."""

import numpy as np

from libc.stdint cimport int32_t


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
