"""Passes over arrays that NumPy would make slower or larger."""

cimport numpy as cnp
from libc.stdint cimport uint64_t

cnp.import_array()


def running_totals(lengths):
    """0 and the partial sums of a flat, contiguous int64 array.

    None for anything else, for a negative length, and for a sum that overflows.
    """
    if type(lengths) is not cnp.ndarray:
        return None
    cdef cnp.ndarray given = <cnp.ndarray>lengths
    if not cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(given), cnp.NPY_INT64):
        return None
    if cnp.PyArray_NDIM(given) != 1 or not cnp.PyArray_ISCARRAY_RO(given):
        return None
    cdef cnp.npy_intp k, size = cnp.PyArray_DIM(given, 0) + 1
    cdef cnp.ndarray totals = cnp.PyArray_EMPTY(1, &size, cnp.NPY_INT64, 0)
    cdef const uint64_t* source = <uint64_t*>cnp.PyArray_DATA(given)
    cdef uint64_t* bound = <uint64_t*>cnp.PyArray_DATA(totals)
    cdef uint64_t length, total = 0, signs = 0
    bound[0] = 0
    for k in range(size - 1):
        length = source[k]
        total += length
        signs |= length | total
        bound[k + 1] = total
    return None if signs >> 63 else totals


def reverse_rows(double[:, ::1] table):
    """In place, since the table may fill the memory."""
    cdef Py_ssize_t row, k, last = table.shape[0] - 1
    with nogil:
        for row in range(table.shape[0] // 2):
            for k in range(table.shape[1]):
                table[row, k], table[last - row, k] = table[last - row, k], table[row, k]
