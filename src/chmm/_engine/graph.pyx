"""Passes over the links of a chain. Callers keep each one short, so that Ctrl-C is heard."""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

import numpy as np


cdef class Graph:
    """A square CSR matrix with sorted columns."""

    def __cinit__(self, starts, columns, const double[::1] weights):
        self.starts = np.ascontiguousarray(starts, dtype=np.int64)
        self.columns = np.ascontiguousarray(columns, dtype=np.int64)
        self.weights = weights
        self.n_states = self.starts.shape[0] - 1

    def spread(self, const int64_t[::1] seeds, uint8_t[::1] marks):
        """Mark what each seed in turn leads to, never passing through a marked state.

        Returns the last seed that was still unmarked at its turn, or -1.
        """
        cdef int64_t[::1] stack = np.empty(self.n_states, dtype=np.int64)
        cdef int64_t k, link, state, depth, last = -1
        with nogil:
            for k in range(seeds.shape[0]):
                if marks[seeds[k]]:
                    continue
                last = stack[0] = seeds[k]
                marks[last] = depth = 1
                while depth:
                    depth -= 1
                    state = stack[depth]
                    for link in range(self.starts[state], self.starts[state + 1]):
                        if not marks[self.columns[link]]:
                            marks[self.columns[link]] = 1
                            stack[depth] = self.columns[link]
                            depth += 1
        return last

    def look_up(self, const int64_t[::1] path, double[::1] moves):
        """The weight of each move along a path, or -inf where there is no link."""
        cdef int64_t t, first, count, half, target
        with nogil:
            for t in range(path.shape[0] - 1):
                first, target = self.starts[path[t]], path[t + 1]
                count = self.starts[path[t] + 1] - first
                if count == self.n_states:
                    moves[t] = self.weights[first + target]
                    continue
                while count > 1:
                    half = count >> 1
                    first += half * (self.columns[first + half] <= target)
                    count -= half
                if count and self.columns[first] == target:
                    moves[t] = self.weights[first]
                else:
                    moves[t] = -INFINITY

    def propagate(self, double[:, :, :] table):
        """Fill table[k, t] with table[k, t - 1] times the matrix. Rows must be contiguous."""
        cdef Py_ssize_t k, t, state, link, first, stop, n = self.n_states
        cdef double share
        cdef double* row
        with nogil:
            for k in range(table.shape[0]):
                for t in range(1, table.shape[1]):
                    row = &table[k, t, 0]
                    memset(row, 0, n * sizeof(double))
                    for state in range(n):
                        share = table[k, t - 1, state]
                        first, stop = self.starts[state], self.starts[state + 1]
                        # A subnormal share is slow, and rounding would keep it from dying out.
                        if share < 2.3e-308:
                            continue
                        if stop - first == n:
                            for link in range(n):
                                row[link] += share * self.weights[first + link]
                        else:
                            for link in range(first, stop):
                                row[self.columns[link]] += share * self.weights[link]
