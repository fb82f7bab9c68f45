# Viterbi's undecided paths in a stream.

cdef enum:
    PARENT
    CHILDREN
    STRIDE = 16  # steps whose pointers are found together


@cython.final
cdef class Survivors:
    """The tree of best paths into the current states.

    A node that no path passes through any more is pruned, and a step with one node left is
    decided. Each node is pruned once, so a step costs O(N) however long the tree grows.
    """

    cdef Prepared prepared
    cdef int32_t[:, :, ::1] nodes  # [step][state][PARENT or CHILDREN]
    cdef int32_t[::1] alive  # nodes at each step
    cdef Py_ssize_t first
    cdef Py_ssize_t stop
    cdef int64_t[::1] decided
    cdef Py_ssize_t n_decided
    cdef readonly cnp.ndarray delta  # after the latest step
    cdef readonly cnp.ndarray vector  # where Viterbi goes on from
    cdef int64_t[:, ::1] pointers  # row 0 has the best predecessors at the next step
    cdef double[::1] spare

    def __cinit__(self, Prepared prepared not None):
        n = prepared.model.n_states
        self.prepared, self.spare = prepared, np.empty(round_up(n, SLICE))
        self.restore((
            np.empty((0, n, 2), dtype=np.int32), np.empty(0, dtype=np.int32),
            np.empty(0, dtype=np.int64), np.zeros(n), np.zeros(2 * n),
            np.zeros((STRIDE + 1, n), dtype=np.int64),
        ))

    def saved(self):
        kept = slice(self.first, self.stop)
        return tuple(map(np.array, (
            self.nodes.base[kept], self.alive.base[kept], self.decided.base[:self.n_decided],
            self.delta, self.vector, self.pointers.base,
        )))

    def restore(self, saved):
        self.nodes, self.alive, self.decided, self.delta, self.vector, self.pointers = map(
            np.array, saved
        )
        self.first, self.stop, self.n_decided = 0, self.alive.shape[0], self.decided.shape[0]

    def take_decided(self):
        states = self.decided.base[:self.n_decided].copy()
        self.n_decided = 0
        return states

    def extend(self, const double[:, ::1] deltas, const double[::1] vector):
        """Add rows of log δ, and the vector after them. A failure changes nothing."""
        self.make_room(deltas.shape[0])
        with nogil:
            self.add(&deltas[0, 0], deltas.shape[0], &vector[0])

    cdef int make_room(self, Py_ssize_t n_steps) except -1:
        cdef Py_ssize_t held = self.stop - self.first
        if self.n_decided + held + n_steps > self.decided.shape[0]:
            decided = np.empty(2 * (self.n_decided + held) + n_steps + 64, dtype=np.int64)
            decided[:self.n_decided] = self.decided.base[:self.n_decided]
            self.decided = decided
        if self.stop + n_steps > self.alive.shape[0]:
            nodes = np.empty((2 * held + n_steps + 256, self.nodes.shape[1], 2), dtype=np.int32)
            alive = np.empty(len(nodes), dtype=np.int32)
            nodes[:held] = self.nodes.base[self.first:self.stop]
            alive[:held] = self.alive.base[self.first:self.stop]
            self.nodes, self.alive, self.first, self.stop = nodes, alive, 0, held
        return 0

    cdef void add(
        self, const double* deltas, Py_ssize_t n_steps, const double* vector
    ) noexcept nogil:
        cdef const Model* model = &self.prepared.model
        cdef Py_ssize_t first, count, t, state, n = model.n_states
        for first from 0 <= first < n_steps by STRIDE:
            count = min(<Py_ssize_t>STRIDE, n_steps - first)
            self.prepared.kernel.backpointers(
                model, deltas + first * n, count, &self.pointers[1, 0], &self.spare[0]
            )
            for t in range(count):
                self.grow(deltas + (first + t) * n, &self.pointers[t, 0], n)
            memcpy(&self.pointers[0, 0], &self.pointers[count, 0], n * sizeof(int64_t))
        memcpy(cnp.PyArray_DATA(self.delta), deltas + (n_steps - 1) * n, n * sizeof(double))
        memcpy(cnp.PyArray_DATA(self.vector), vector, n * sizeof(double))
        while self.first < self.stop and self.alive[self.first] == 1:
            state = 0
            while self.nodes[self.first, state, CHILDREN] == 0:
                state += 1
            self.decided[self.n_decided] = state
            self.n_decided += 1
            self.first += 1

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
