"""Drawing from rows of probabilities, given uniform numbers in [0, 1)."""

cimport cython
from libc.stdint cimport int64_t

import numpy as np

cdef enum:
    GUIDE_ROOM = 1 << 15  # cells that stay in the cache


@cython.final
cdef class Distributions:
    """Rows of a CSR matrix. An outcome of probability zero is never drawn.

    A guide cuts [0, 1) into equal parts, and most of them lie within one outcome.
    """

    cdef readonly Py_ssize_t n_rows
    cdef const int64_t[::1] outcomes
    cdef double[::1] cumulative
    cdef int64_t[::1] guide  # [row][part]: the entry that is drawn at the part's lower edge
    cdef int shift  # a row has 2^shift parts, so that their edges are exact

    def __cinit__(self, const int64_t[::1] starts, outcomes, const double[::1] probabilities):
        cdef Py_ssize_t row, k, part, size = probabilities.shape[0]
        cdef double total
        self.n_rows = starts.shape[0] - 1
        self.shift = int(max(min(64 * size, GUIDE_ROOM), size) // self.n_rows >> 1).bit_length()
        self.outcomes = np.asarray(outcomes, dtype=np.int64)
        self.cumulative = np.empty(size)
        self.guide = np.empty(self.n_rows << self.shift, dtype=np.int64)
        cdef double width = 1.0 / (<int64_t>1 << self.shift)
        for row in range(self.n_rows):
            total = 0
            for k in range(starts[row], starts[row + 1]):
                total += probabilities[k]
                self.cumulative[k] = total
            for k in range(starts[row], starts[row + 1]):
                self.cumulative[k] /= total
            k = starts[row]
            for part in range(<int64_t>1 << self.shift):
                while self.cumulative[k] <= part * width:
                    k += 1
                self.guide[(row << self.shift) + part] = k

    cdef inline int64_t one(self, int64_t row, double uniform) noexcept nogil:
        cdef int64_t part = (row << self.shift) + <int64_t>(uniform * (<int64_t>1 << self.shift))
        cdef int64_t k = self.guide[part]
        # There are about as many parts as entries or more, so this seldom goes far.
        while self.cumulative[k] <= uniform:
            k += 1
        return self.outcomes[k]

    def draw(self, const int64_t[::1] rows, const double[::1] uniforms, int64_t[::1] drawn):
        """One outcome from each of the given rows."""
        cdef Py_ssize_t t
        with nogil:
            for t in range(rows.shape[0]):
                if not 0 <= rows[t] < self.n_rows:
                    raise ValueError(f"there is no state {rows[t]} among {self.n_rows}")
                drawn[t] = self.one(rows[t], uniforms[t])

    def walk(
        self, const double[::1] uniforms, const int64_t[::1] limits, int64_t[::1] states,
        int64_t[::1] lengths, int64_t[::1] place,
    ):
        """Walk a chain whose last row is the start, and whose outcome of that number the end.

        Sequence k has at most limits[k] steps. `place` holds the current sequence, the steps
        written and the current state, so the walk can go on with more uniform numbers.
        """
        cdef int64_t outside = self.n_rows - 1
        cdef int64_t sequence = place[0], written = place[1], state = place[2]
        cdef int64_t first, stop, used = 0
        with nogil:
            while sequence < limits.shape[0] and used < uniforms.shape[0]:
                first = written
                stop = first + min(limits[sequence] - lengths[sequence], uniforms.shape[0] - used)
                while written < stop:
                    state = self.one(state, uniforms[used])
                    used += 1
                    if state == outside:
                        break
                    states[written] = state
                    written += 1
                lengths[sequence] += written - first
                if state == outside or lengths[sequence] == limits[sequence]:
                    sequence += 1
                    state = outside
        place[0], place[1], place[2] = sequence, written, state
