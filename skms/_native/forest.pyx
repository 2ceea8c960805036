"""Loops over a forest of merges, in which merge `k` joins two earlier nodes into `n_leaves + k`."""

import numpy as np


def totals(const Py_ssize_t[:, ::1] merges, const double[::1] leaves):
    """Return the sum of the values of the leaves under each node."""
    cdef Py_ssize_t n = leaves.shape[0], k
    result = np.concatenate([leaves, np.empty(merges.shape[0])])
    cdef double[::1] total = result
    with nogil:
        for k in range(merges.shape[0]):
            total[n + k] = total[merges[k, 0]] + total[merges[k, 1]]
    return result


def meetings(const Py_ssize_t[:, ::1] merges, Py_ssize_t n_leaves, const Py_ssize_t[:, ::1] pairs):
    """Return the lowest node above both leaves of each pair, or -1 if there is none."""
    cdef Py_ssize_t k, a, b
    cdef Py_ssize_t[::1] parent = np.full(n_leaves + merges.shape[0], -1, np.intp)
    result = np.empty(pairs.shape[0], np.intp)
    cdef Py_ssize_t[::1] meeting = result
    with nogil:
        for k in range(merges.shape[0]):
            parent[merges[k, 0]] = parent[merges[k, 1]] = n_leaves + k
        for k in range(pairs.shape[0]):
            a, b = pairs[k, 0], pairs[k, 1]
            while a != b and a >= 0:
                a, b = parent[min(a, b)], max(a, b)
            meeting[k] = a
    return result


def best_cut(const Py_ssize_t[:, ::1] merges, Py_ssize_t n_leaves, const double[::1] gain):
    """Undo the merges of highest total `gain`, each with all above it. Return each leaf's root."""
    cdef Py_ssize_t n_merges = merges.shape[0], k
    cdef double[::1] best = np.zeros(n_leaves + n_merges)
    result = np.arange(n_leaves + n_merges, dtype=np.intp)
    cdef Py_ssize_t[::1] root = result
    with nogil:
        for k in range(n_merges):
            best[n_leaves + k] = max(gain[k] + best[merges[k, 0]] + best[merges[k, 1]], 0.0)
        for k in range(n_merges - 1, -1, -1):
            if best[n_leaves + k] == 0 or root[n_leaves + k] != n_leaves + k:
                root[merges[k, 0]] = root[merges[k, 1]] = root[n_leaves + k]
    return result[:n_leaves]


def lasting(
    const Py_ssize_t[:, ::1] merges, const double[::1] size, const double[::1] height,
    double end, double discount,
):
    """Return the `gain` for `best_cut` that keeps the nodes of most size times lifetime.

    A node lives from its own height, 0 for a leaf, to its parent's, or `end` for a root. No node is
    lower than its children. One that can be split counts only `discount` of its value.
    """
    cdef Py_ssize_t n_leaves = size.shape[0] - merges.shape[0], k, v
    cdef double[::1] birth = np.zeros(size.shape[0]), value = np.full(size.shape[0], end)
    result = np.empty(merges.shape[0])
    cdef double[::1] gain = result
    with nogil:
        for k in range(merges.shape[0]):
            birth[n_leaves + k] = max(height[k], birth[merges[k, 0]], birth[merges[k, 1]])
            value[merges[k, 0]] = value[merges[k, 1]] = birth[n_leaves + k]
        for v in range(size.shape[0]):
            value[v] = size[v] * (value[v] - birth[v]) * (discount if birth[v] > 0 else 1.0)
        for k in range(merges.shape[0]):
            gain[k] = value[merges[k, 0]] + value[merges[k, 1]] - value[n_leaves + k]
    return result
