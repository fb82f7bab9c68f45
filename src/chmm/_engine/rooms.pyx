"""Memory for large results.

The system zeroes every page that it hands out, which takes longer than computing the posteriors
of a small model. So the last large result to be freed is kept for the next call, marked so that
the system may take its pages back whenever it needs them.
"""

cimport numpy as cnp
from cpython.buffer cimport PyBuffer_FillInfo

from chmm._engine.alone cimport aligned
from chmm._engine.system cimport chmm_offer_pages

from collections import deque

import numpy as np

cnp.import_array()

cdef enum:
    LEAST_COLD = 1 << 19  # values
    LEAST_KEPT = (1 << 22) - 1024  # glibc reuses smaller blocks by itself
    MOST_KEPT = 1 << 25

cdef object spare = deque(maxlen=1)


cdef class Room:
    """The base of a result, and of every view of it."""

    cdef cnp.ndarray memory
    cdef Py_ssize_t size
    cdef object keep
    cdef bint cold

    def __getbuffer__(self, Py_buffer* view, int flags):
        # Vector stores are much faster when they do not straddle cache lines.
        PyBuffer_FillInfo(
            view, self, aligned(cnp.PyArray_DATA(self.memory)), 8 * self.size, False, flags
        )

    def __dealloc__(self):
        if self.keep is not None and self.memory is not None and chmm_offer_pages(
            cnp.PyArray_DATA(self.memory), cnp.PyArray_NBYTES(self.memory)
        ):
            self.keep(self.memory)


cdef cnp.ndarray spare_for(Py_ssize_t size):
    try:
        memory = spare.pop()
    except IndexError:
        return None
    return memory if size <= len(memory) <= size + size // 4 else None


def large_vector(Py_ssize_t size, dtype, bint zeroed):
    """`size` values of eight bytes each."""
    cdef Room room = Room()
    room.size = size
    room.cold = size >= LEAST_COLD
    if size >= LEAST_KEPT and not zeroed:
        room.memory = spare_for(size + 7)
        room.cold = room.memory is not None
        room.keep = spare.append if size <= MOST_KEPT else None
    if room.memory is None:
        room.memory = np.zeros(size + 7) if zeroed else np.empty(size + 7)
    return np.frombuffer(room, dtype)


def is_cold(cnp.ndarray result):
    """Whether it is too large for the cache. New pages are not, as zeroing brings each one in."""
    base = result
    while isinstance(base, cnp.ndarray):
        base = base.base
    return type(base) is Room and (<Room>base).cold
