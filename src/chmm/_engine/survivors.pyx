"""Viterbi's undecided paths in a stream."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

import numpy as np

cdef enum:
    PARENT
    CHILDREN


cdef class Survivors:
    """The tree of best paths into the current states.

    A node that no path passes through any more is pruned, and a step with one node left is
    decided. Each node is pruned once, so a step costs O(N) however long the tree grows.
    """

    cdef int32_t[:, :, ::1] nodes  # [step][state][PARENT or CHILDREN]
    cdef int32_t[::1] alive  # nodes at each step
    cdef Py_ssize_t first
    cdef Py_ssize_t stop

    def __cinit__(self, Py_ssize_t n_states):
        self.nodes = np.empty((0, n_states, 2), dtype=np.int32)
        self.alive = np.empty(0, dtype=np.int32)

    def __reduce__(self):
        kept = slice(self.first, self.stop)
        state = np.array(self.nodes.base[kept]), np.array(self.alive.base[kept])
        return Survivors, (self.nodes.shape[1],), state

    def __setstate__(self, state):
        self.nodes, self.alive = state[0].copy(), state[1].copy()
        self.first, self.stop = 0, len(state[1])

    def make_room(self, Py_ssize_t n_steps):
        cdef Py_ssize_t held = self.stop - self.first
        if self.stop + n_steps <= self.alive.shape[0]:
            return
        nodes = np.empty((2 * held + n_steps + 64, self.nodes.shape[1], 2), dtype=np.int32)
        alive = np.empty(len(nodes), dtype=np.int32)
        nodes[:held] = self.nodes.base[self.first:self.stop]
        alive[:held] = self.alive.base[self.first:self.stop]
        self.nodes, self.alive, self.first, self.stop = nodes, alive, 0, held

    def extend(self, const double[:, ::1] deltas, const int64_t[:, ::1] pointers):
        """Add steps, after `make_room` for them, and return the states that are now decided."""
        cdef Py_ssize_t t, state, n = self.nodes.shape[1], first = self.first
        with nogil:
            for t in range(deltas.shape[0]):
                self.grow(&deltas[t, 0], &pointers[t, 0], n)
            while self.first < self.stop and self.alive[self.first] == 1:
                self.first += 1
        cdef int64_t[::1] decided = np.empty(self.first - first, dtype=np.int64)
        for t in range(first, self.first):
            state = 0
            while self.nodes[t, state, CHILDREN] == 0:
                state += 1
            decided[t - first] = state
        return decided.base

    cdef void grow(self, const double* delta, const int64_t* pointer, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t state, t = self.stop
        self.alive[t] = 0
        for state in range(n):
            # A current state counts itself as its child, until the next step.
            self.nodes[t, state, CHILDREN] = delta[state] > -INFINITY
            self.nodes[t, state, PARENT] = <int32_t>pointer[state]
            if delta[state] > -INFINITY:
                self.alive[t] += 1
                if t > self.first:
                    self.nodes[t - 1, pointer[state], CHILDREN] += 1
        self.stop += 1
        for state in range(n if t > self.first else 0):
            if self.nodes[t - 1, state, CHILDREN]:
                self.release(t - 1, state)

    cdef inline void release(self, Py_ssize_t t, Py_ssize_t state) noexcept nogil:
        while t >= self.first:
            self.nodes[t, state, CHILDREN] -= 1
            if self.nodes[t, state, CHILDREN]:
                return
            self.alive[t] -= 1
            state = self.nodes[t, state, PARENT]
            t -= 1

    def path_into(self, Py_ssize_t state):
        """The undecided steps of the best path into one current state."""
        cdef Py_ssize_t t
        cdef int64_t[::1] path = np.empty(self.stop - self.first, dtype=np.int64)
        for t in range(self.stop - 1, self.first - 1, -1):
            path[t - self.first] = state
            state = self.nodes[t, state, PARENT]
        return path.base
