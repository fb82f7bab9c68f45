"""From symbols to their numbers. Each function stops at an unknown symbol and returns its row."""

cimport numpy as cnp
from cpython.dict cimport PyDict_GetItemWithError
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

cnp.import_array()

ctypedef fused Point:
    uint8_t
    uint32_t
    uint64_t


def encode_points(const Point[::1] points, const uint8_t[::1] table, uint8_t[::1] codes):
    """Characters or small integers, through a table that holds 255 for an unknown one."""
    cdef Py_ssize_t row, unknown = -1
    cdef uint64_t size = table.shape[0]
    for row in range(points.shape[0]):
        if points[row] >= size or table[points[row]] == 255:
            unknown = row
            break
        codes[row] = table[points[row]]
    return unknown


def encode_objects(list symbols, dict numbers, int32_t[::1] codes, is_missing):
    """Any objects, through a dictionary. A missing one gets -1."""
    cdef Py_ssize_t row
    cdef PyObject* number
    for row in range(len(symbols)):
        symbol = symbols[row]
        try:
            number = PyDict_GetItemWithError(numbers, symbol)
        except TypeError:
            number = NULL
        if number != NULL:
            codes[row] = <object>number
        elif symbol is None or is_missing(symbol):
            codes[row] = -1
        else:
            return row
    return -1
