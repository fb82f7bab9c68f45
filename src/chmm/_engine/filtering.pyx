"""The compiled part of a stream: the filter's state, and a quick way to take a few steps."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from chmm._engine.alone cimport (
    FilterState, aligned, commit_steps, filter_state_size, passage, skips_fast_form, step_filter,
    task_for,
)
from chmm._engine.elements cimport read_number, read_numbers, readable_element
from chmm._engine.prepared cimport Prepared
from chmm._engine.system cimport chmm_add, chmm_sleep
from chmm._kernels.types cimport *

import numpy as np

cnp.import_array()

include "survivors.pxi"

cdef enum:
    MOST_STEPS = 16  # of a block that is taken the quick way


cdef class Filter:
    """A subclass supplies `_update` for whatever the quick way does not take."""

    cdef Prepared prepared
    cdef dict numbers  # of named symbols
    cdef long users
    cdef Task task
    cdef Py_ssize_t most  # steps that the quick way takes at once
    cdef cnp.ndarray memory  # the next four, and the workspace
    cdef FilterState* state
    cdef double* rows  # of observations: `_waiting`, and then the new ones
    cdef double* vector
    cdef double* deltas

    cdef readonly object _lag
    cdef Py_ssize_t lag  # the same, if there is a quick way
    cdef public cnp.ndarray _waiting  # the steps that are not yet `lag` old
    cdef public cnp.ndarray _waiting_entry  # the predicted vector at the first, or None
    cdef readonly Survivors _survivors

    def __init__(self, Prepared prepared not None, lag, bint viterbi, dict numbers):
        if self.prepared is not None:
            raise TypeError("a stream cannot be initialised twice")
        cdef const Model* model = &prepared.model
        cdef Py_ssize_t n = model.n_states, used = filter_state_size(model) // sizeof(double)
        if prepared.reads_numbers or numbers is not None:
            sweeps = 1 + viterbi + 3 * min(lag, GIL_WORTHY)
            self.most = min(MOST_STEPS, int(GIL_WORTHY / model.serial_cost / sweeps))
        self.lag = lag if self.most else 0
        cdef Py_ssize_t cells = (self.lag + self.most) * model.n_columns
        self.task = task_for(model, POSTERIORS if self.lag else FILTER, self.lag + self.most + 1)
        cdef Py_ssize_t room = prepared.kernel.workspace_size(&self.task, False)
        self.memory = np.zeros(used + cells + (2 + self.most) * n + room + 8)
        self.state = <FilterState*>cnp.PyArray_DATA(self.memory)
        self.rows = <double*>self.state + used
        self.vector = self.rows + cells
        self.deltas = self.vector + 2 * n
        self.task = task_for(model, FILTER, 1)
        self.task.workspace = aligned(self.deltas + self.most * n)
        self._lag, self._waiting = lag, np.zeros((0, model.n_columns))
        self._survivors = Survivors(prepared) if viterbi else None
        self.numbers, self.prepared = numbers, prepared

    cdef inline int lock(self) except -1:
        if self.prepared is None:
            raise TypeError("the stream was not initialised")
        while chmm_add(&self.users, 1):
            chmm_add(&self.users, -1)
            with nogil:
                chmm_sleep(20)
            PyErr_CheckSignals()
        return 0

    cdef inline int read(self, observation) except -1:
        """Give the task its steps. Returns the result's number of axes, or 0 to decline."""
        cdef Py_ssize_t n_columns = self.task.model.n_columns
        cdef double* row = self.rows + self.lag * n_columns
        self.task.input = Input(<char*>row, FLOAT64, NULL)
        self.task.longest = 1
        if self.numbers is not None:
            plain = type(observation) is str or type(observation) is int
            return plain and read_number(self.numbers.get(observation), row)
        if type(observation) is not cnp.ndarray:
            if n_columns == 1:
                return read_number(observation, row)
            return read_numbers(observation, row, n_columns) == n_columns

        cdef cnp.ndarray array = <cnp.ndarray>observation
        cdef int ndim = cnp.PyArray_NDIM(array), element = readable_element(array)
        cdef bint block = ndim == 2 or n_columns == 1
        if not 1 <= ndim <= 2 or not (cnp.PyArray_ISINTEGER(array) or cnp.PyArray_ISFLOAT(array)):
            return 0
        cdef Py_ssize_t steps = cnp.PyArray_DIM(array, 0) if block else 1
        if not 0 < steps <= self.most or cnp.PyArray_SIZE(array) != steps * n_columns:
            return 0
        self.task.longest = steps
        if element >= 0 and not self.lag and self._survivors is None:
            self.task.input = Input(<char*>cnp.PyArray_DATA(array), <Element>element, NULL)
        else:
            if element != FLOAT64:
                array = array.astype(np.float64, order="C")
            memcpy(row, cnp.PyArray_DATA(array), steps * n_columns * sizeof(double))
        return 1 + block

    cdef inline void sweep(
        self, Task* task, int64_t first, int64_t length, double* entry, double* exit
    ) noexcept:
        """Steps that the filter has accepted, so nothing can fail."""
        cdef Piece piece = passage(first, length, entry, exit)
        cdef Piece* bundle = &piece
        self.prepared.kernel.sweep(task, &bundle, 1)

    cdef void decode(self, bint opening) noexcept:
        cdef Task task = self.task
        cdef double* entry = NULL if opening else <double*>cnp.PyArray_DATA(self._survivors.vector)
        task.best, task.wide, task.output = True, False, self.deltas
        self.sweep(&task, 0, task.longest, entry, self.vector)
        self._survivors.add(self.deltas, task.longest, self.vector)

    cdef void smooth(self) noexcept:
        """Replace each new step's row of the result with that of the step `lag` before."""
        cdef Task task = self.task
        cdef Py_ssize_t t, n_columns = task.model.n_columns
        cdef size_t size = self.lag * n_columns * sizeof(double)
        cdef double* entry = <double*>cnp.PyArray_DATA(self._waiting_entry)
        memcpy(self.rows, cnp.PyArray_DATA(self._waiting), size)
        task.input.values, task.own, task.longest = <char*>self.rows, 1, self.lag + 1
        task.wide = skips_fast_form(self.state.failures)
        for t in range(self.task.longest):
            task.operation = POSTERIORS
            self.sweep(&task, t, self.lag + 1, entry, NULL)
            task.operation = SCORE
            self.sweep(&task, t, 1, entry, self.vector)
            memcpy(entry, self.vector, 2 * task.model.n_states * sizeof(double))
        memcpy(cnp.PyArray_DATA(self._waiting), self.rows + self.task.longest * n_columns, size)

    cdef inline object take_quickly(self, observation):
        """The result, or None with nothing changed."""
        if not self.most or (self.lag and self._waiting_entry is None):
            return None
        cdef int ndim = self.read(observation)
        if not ndim:
            return None
        cdef cnp.npy_intp shape[2]
        shape[0], shape[1] = self.task.longest, self.task.model.n_states
        cdef cnp.ndarray result = cnp.PyArray_SimpleNew(ndim, shape + 2 - ndim, cnp.NPY_DOUBLE)
        cdef bint possible, opening = self.state.n_steps == 0
        if self._survivors is not None:
            self._survivors.make_room(shape[0])
        self.task.output = cnp.PyArray_DATA(result)
        if step_filter(self.prepared.kernel, &self.task, self.state, &possible) or not possible:
            return None
        if self._survivors is not None:
            self.decode(opening)
        if self.lag:
            self.smooth()
        return result

    # A built-in method is called faster. Its signature then comes from the docstring.
    @cython.binding(False)
    def update(self, observation):
        """update($self, observation)\n--\n
        Take in one observation or a block, and return the state probabilities.

        One observation gives shape (N,), and a block of T gives (T, N). With a lag, they are
        those of the steps that have just become `lag` steps old; until there is one, a single
        observation gives None. A refused observation or block leaves the stream as it was.
        """
        self.lock()
        try:
            result = self.take_quickly(observation)
            return self._update(observation) if result is None else result
        finally:
            chmm_add(&self.users, -1)

    def _locked(self, function):
        self.lock()
        try:
            return function()
        finally:
            chmm_add(&self.users, -1)

    @property
    def log_likelihood(self):
        """Of everything taken in so far, with end probabilities left out."""
        return 0.0 if self.state == NULL else self.state.log_likelihood + self.state.error

    @property
    def n_steps(self):
        return 0 if self.state == NULL else self.state.n_steps

    # The rest is for callers that hold the lock.

    def _bytes(self):
        return self.memory.view(np.uint8)[:filter_state_size(self.task.model)]

    def _entry(self):
        """A copy of the predicted vector, or None before the first step."""
        cdef cnp.ndarray vector = np.empty(2 * self.task.model.n_states)
        memcpy(cnp.PyArray_DATA(vector), self.state + 1, vector.nbytes)
        return vector if self.state.n_steps else None

    def _commit(self, const double[::1] vector, double score, long long n_steps):
        commit_steps(self.state, &vector[0], self.task.model.n_states, score, n_steps)
