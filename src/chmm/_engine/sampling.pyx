"""Drawing from rows of probabilities, given uniform numbers in [0, 1)."""

from libc.stdint cimport int64_t

import numpy as np


cdef class Distributions:
    """Rows of a CSR matrix. An outcome of probability zero is never drawn."""

    cdef const int64_t[::1] starts
    cdef const int64_t[::1] outcomes
    cdef double[::1] cumulative

    def __cinit__(self, starts, outcomes, const double[::1] probabilities):
        cdef Py_ssize_t row, k
        cdef double total
        self.starts = np.asarray(starts, dtype=np.int64)
        self.outcomes = np.asarray(outcomes, dtype=np.int64)
        self.cumulative = np.empty(probabilities.shape[0])
        for row in range(self.starts.shape[0] - 1):
            total = 0
            for k in range(self.starts[row], self.starts[row + 1]):
                total += probabilities[k]
                self.cumulative[k] = total
            for k in range(self.starts[row], self.starts[row + 1]):
                self.cumulative[k] /= total

    @property
    def n_rows(self):
        return self.starts.shape[0] - 1

    cdef inline int64_t one(self, int64_t row, double uniform) noexcept nogil:
        # A binary search without branches, since they could not be predicted.
        cdef int64_t half, first = self.starts[row], count = self.starts[row + 1] - first
        while count > 1:
            half = count >> 1
            first += half * (self.cumulative[first + half - 1] <= uniform)
            count -= half
        return self.outcomes[first]

    def draw(self, const int64_t[::1] rows, const double[::1] uniforms, int64_t[::1] drawn):
        """One outcome from each of the given rows."""
        cdef Py_ssize_t t
        with nogil:
            for t in range(rows.shape[0]):
                drawn[t] = self.one(rows[t], uniforms[t])

    def walk(
        self, const double[::1] uniforms, const int64_t[::1] limits, int64_t[::1] states,
        int64_t[::1] lengths, int64_t[::1] place,
    ):
        """Walk a chain whose last row is the start, and whose outcome of that number the end.

        Sequence k has at most limits[k] steps. `place` holds the current sequence, the steps
        written and the current state, so the walk can go on with more uniform numbers.
        """
        cdef int64_t outside = self.starts.shape[0] - 2
        cdef int64_t sequence = place[0], written = place[1], state = place[2]
        cdef Py_ssize_t used = 0
        with nogil:
            while sequence < limits.shape[0] and used < uniforms.shape[0]:
                if lengths[sequence] < limits[sequence]:
                    state = self.one(state, uniforms[used])
                    used += 1
                else:
                    state = outside
                if state == outside:
                    sequence += 1
                else:
                    states[written] = state
                    written += 1
                    lengths[sequence] += 1
        place[0], place[1], place[2] = sequence, written, state
