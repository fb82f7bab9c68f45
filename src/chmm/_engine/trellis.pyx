"""Going back through a forward table: the next best paths, and paths drawn at random.

`incoming` has a row of links into each state, and one more row for the end of a sequence.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, exp
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, qsort, realloc
from libc.string cimport memcpy

from chmm._engine.graph cimport Graph

import numpy as np

cdef enum:
    SIGNAL_INTERVAL = 20_000_000  # links or steps visited


cdef struct Walk:
    const int64_t* starts
    const int64_t* sources
    const double* weights
    Py_ssize_t n_states
    const double* table
    const uint8_t* stop  # set once another thread has failed
    int64_t work


cdef Walk walk_of(Graph incoming, const double[:, ::1] table, const uint8_t[::1] stop):
    return Walk(
        &incoming.starts[0], &incoming.columns[0], &incoming.weights[0], table.shape[1],
        &table[0, 0], &stop[0], 0,
    )


cdef inline int pace(Walk* walk, int64_t work) except -1 nogil:
    walk.work += work
    if walk.work > SIGNAL_INTERVAL:
        walk.work = 0
        with gil:
            PyErr_CheckSignals()
            if walk.stop[0]:
                raise InterruptedError
    return 0


include "ranking.pxi"
include "drawing.pxi"


def largest_in_rows(const double[:, ::1] table, int64_t[::1] places):
    """NumPy's argmax, which is slow along short rows."""
    cdef Py_ssize_t row, k, place
    cdef double largest
    with nogil:
        for row in range(table.shape[0]):
            place, largest = 0, table[row, 0]
            for k in range(1, table.shape[1]):
                place += (k - place) * (table[row, k] > largest)
                largest = max(largest, table[row, k])
            places[row] = place
