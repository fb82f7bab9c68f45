"""Counts as probabilities: the M-step of a distribution."""

cimport numpy as cnp
from libc.math cimport sqrt
from libc.string cimport memcpy

from chmm._engine.buffers cimport contiguous, doubles, new_like

cnp.import_array()


cdef double total_of(const double* values, Py_ssize_t count) noexcept nogil:
    """In blocks, so that the error stays within what `_checks.divisors` takes for rounding."""
    cdef Py_ssize_t first, k, i, whole = count - count % 8, size = 8 * (1 + <int>sqrt(count) // 2)
    cdef double total = 0
    cdef double sums[8]
    for first from 0 <= first < whole by size:
        for i in range(8):
            sums[i] = 0
        for k in range(first, min(first + size, whole), 8):
            for i in range(8):
                sums[i] += values[k + i]
        for i in range(4):
            sums[i] += sums[i + 4]
        total += (sums[0] + sums[2]) + (sums[1] + sums[3])
    for k in range(whole, count):
        total += values[k]
    return total


def shares(counts, cnp.ndarray old not None, bint keeps_zeros=False):
    """Counts over their total along the last axis. Where there are none, `old` is kept."""
    cdef cnp.ndarray given = contiguous(counts), result = new_like(old)
    cdef Py_ssize_t first, k, size = cnp.PyArray_SIZE(old), n = old.shape[old.ndim - 1]
    cdef const double* before = doubles(old)
    cdef const double* row
    cdef double* after = doubles(result)
    cdef double total, count
    if not cnp.PyArray_SAMESHAPE(given, old):
        raise ValueError("the counts are not shaped like the probabilities")
    for first from 0 <= first < size by n:
        row = doubles(given) + first
        if keeps_zeros:
            for k in range(n):
                count = row[k]
                after[first + k] = count if before[first + k] != 0 else 0
            row = after + first
        total = total_of(row, n)
        if total > 0:
            for k in range(n):
                after[first + k] = row[k] / total
        else:
            memcpy(after + first, before + first, n * sizeof(double))
    return result
