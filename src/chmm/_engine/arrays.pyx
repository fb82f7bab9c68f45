"""Passes over arrays that NumPy would make slower or larger."""

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, int64_t

cnp.import_array()


def running_totals(cnp.ndarray lengths):
    """0 and the partial sums of contiguous int64 lengths; None for a negative or huge one."""
    cdef cnp.npy_intp k, size = cnp.PyArray_SIZE(lengths) + 1
    cdef cnp.ndarray totals = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INT64, 0)
    cdef const int64_t* length = <int64_t*>cnp.PyArray_DATA(lengths)
    cdef int64_t* bound = <int64_t*>cnp.PyArray_DATA(totals)
    cdef int64_t total = 0
    bound[0] = 0
    for k in range(size - 1):
        if length[k] < 0 or length[k] > INT64_MAX - total:
            return None
        total += length[k]
        bound[k + 1] = total
    return totals


def reverse_rows(double[:, ::1] table):
    """In place, since the table may fill the memory."""
    cdef Py_ssize_t row, k, last = table.shape[0] - 1
    with nogil:
        for row in range(table.shape[0] // 2):
            for k in range(table.shape[1]):
                table[row, k], table[last - row, k] = table[last - row, k], table[row, k]
