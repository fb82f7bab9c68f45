"""From a table's columns to rows of steps, and back."""

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from chmm._engine.caches cimport fetch

import numpy as np

cnp.import_array()

cdef enum:
    TILE = 64  # rows that are transposed together


cdef inline void move_tile(
    char* column, Py_ssize_t stride, char* cells, const Py_ssize_t* offsets, Py_ssize_t count,
    size_t size, bint to_rows,
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        if to_rows:
            memcpy(cells + offsets[k], column + k * stride, size)
        else:
            memcpy(column + k * stride, cells + offsets[k], size)


def transpose(list columns, cnp.ndarray rows not None, const int64_t[::1] places, bint to_rows):
    """Copy flat arrays into the columns of contiguous `rows` of the same type, or out of them.

    Item k of each goes with row places[k], or with row k if there are no places.
    """
    cdef Py_ssize_t first, count, k, ahead, stride, n_rows = len(rows), n_columns = len(columns)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(rows), per_line = min(n_columns, 8)
    cdef Py_ssize_t[:, ::1] layout = np.empty((n_columns, 2), dtype=np.intp)
    cdef Py_ssize_t offsets[2 * TILE]
    cdef cnp.ndarray column
    cdef char* items
    cdef char* cells
    cdef bint placed = places is not None
    # The processor cannot foresee many streams, so each then asks for its next tile.
    cdef Py_ssize_t reach = 2 * TILE if placed or n_columns > 8 else TILE
    for k, column in enumerate(columns):
        if len(column) != n_rows or placed and len(places) != n_rows:
            raise ValueError("the columns were changed while they were being read")
        layout[k, 0] = <Py_ssize_t>cnp.PyArray_DATA(column)
        layout[k, 1] = cnp.PyArray_STRIDE(column, 0)
    with nogil:
        for first from 0 <= first < n_rows by TILE:
            count = min(reach, n_rows - first)
            for k in range(count):
                offsets[k] = (places[first + k] if placed else first + k) * n_columns * size
            for k in range(n_columns):
                stride = layout[k, 1]
                items = <char*>layout[k, 0] + first * stride
                cells = <char*>cnp.PyArray_DATA(rows) + k * size
                for ahead from TILE <= ahead < count by 8:
                    fetch(items + ahead * stride)
                for ahead from TILE + k % per_line <= ahead < count by per_line:
                    fetch(cells + offsets[ahead])
                # A constant size makes each copy one instruction.
                if size == 8:
                    move_tile(items, stride, cells, offsets, min(count, TILE), 8, to_rows)
                elif size == 4:
                    move_tile(items, stride, cells, offsets, min(count, TILE), 4, to_rows)
                elif size == 1:
                    move_tile(items, stride, cells, offsets, min(count, TILE), 1, to_rows)
                else:
                    move_tile(items, stride, cells, offsets, min(count, TILE), size, to_rows)


def group_rows(const int64_t[::1] codes, Py_ssize_t n_codes, const int64_t[::1] rows):
    """A counting sort by code, with the groups in the order of their first rows.

    Within a group the rows follow `rows`, or else their own order. Returns each row's place,
    or None if that is its own; each group's first row; and each group's length.
    """
    cdef Py_ssize_t k, row, n_rows = codes.shape[0], n_groups = 0, n_runs = 0
    cdef int64_t[::1] counts = np.zeros(n_codes, dtype=np.int64)
    cdef int64_t[::1] firsts = np.empty(min(n_codes, n_rows), dtype=np.int64)
    cdef int64_t code, previous = -1
    cdef bint ordered = rows is not None
    with nogil:
        for row in range(n_rows):
            code = codes[row]
            if counts[code] == 0:
                firsts[n_groups] = row
                n_groups += 1
            counts[code] += 1
            n_runs += code != previous
            previous = code
    found = firsts.base[:n_groups]
    own_codes = np.asarray(codes).take(found)
    lengths = counts.base.take(own_codes)
    if n_runs == n_groups and not ordered:
        return None, found, lengths
    counts.base[own_codes] = lengths.cumsum() - lengths
    cdef int64_t[::1] places = np.empty(n_rows, dtype=np.int64)
    cdef bint moved = False
    with nogil:
        for k in range(n_rows):
            row = rows[k] if ordered else k
            places[row] = counts[codes[row]]
            counts[codes[row]] += 1
            moved |= places[row] != row
    return places.base if moved else None, found, lengths
