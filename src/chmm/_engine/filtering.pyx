"""The compiled part of a stream: the filter's state, and a quick way to take one step."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from libc.string cimport memcpy

from chmm._engine.alone cimport (
    FilterState, aligned, commit_steps, filter_state_size, step_filter, task_for,
)
from chmm._engine.elements cimport read_number, read_numbers, readable_element
from chmm._engine.prepared cimport Prepared
from chmm._engine.system cimport chmm_add, chmm_sleep
from chmm._kernels.types cimport *

import numpy as np

cnp.import_array()


cdef class Filter:
    """A subclass supplies `_update` for whatever the quick way does not take."""

    cdef Prepared prepared
    cdef cnp.ndarray memory  # the state, a row of observations, and the workspace
    cdef FilterState* state
    cdef double* row
    cdef Task task
    cdef bint quick
    cdef dict numbers  # of named symbols
    cdef long users

    def __init__(self, Prepared prepared not None, bint quick, dict numbers):
        if self.prepared is not None:
            raise TypeError("a stream cannot be initialised twice")
        cdef const Model* model = &prepared.model
        cdef Py_ssize_t used = filter_state_size(model) // sizeof(double)
        self.task = task_for(model, FILTER, 1)
        self.memory = np.zeros(
            used + model.n_columns + prepared.kernel.workspace_size(&self.task, False) + 8
        )
        self.state = <FilterState*>cnp.PyArray_DATA(self.memory)
        self.row = <double*>self.state + used
        self.task.workspace = aligned(self.row + model.n_columns)
        self.prepared = prepared
        self.numbers = numbers
        self.quick = quick and model.serial_cost < GIL_WORTHY and (
            prepared.reads_numbers or numbers is not None
        )

    cdef inline int lock(self) except -1:
        if self.prepared is None:
            raise TypeError("the stream was not initialised")
        while chmm_add(&self.users, 1):
            chmm_add(&self.users, -1)
            with nogil:
                chmm_sleep(20)
            PyErr_CheckSignals()
        return 0

    cdef inline bint read(self, observation) except -1:
        cdef Py_ssize_t n_columns = self.task.model.n_columns
        cdef int element
        self.task.input = Input(<char*>self.row, FLOAT64, NULL)
        if self.numbers is not None:
            plain = type(observation) is str or type(observation) is int
            return plain and read_number(self.numbers.get(observation), self.row)
        if n_columns == 1:
            return read_number(observation, self.row)
        if type(observation) is not cnp.ndarray:
            return read_numbers(observation, self.row, n_columns) == n_columns
        cdef cnp.ndarray array = <cnp.ndarray>observation
        element = readable_element(array)
        if element < 0 or cnp.PyArray_NDIM(array) != 1 or cnp.PyArray_DIM(array, 0) != n_columns:
            return False
        self.task.input = Input(<char*>cnp.PyArray_DATA(array), <Element>element, NULL)
        return True

    def update(self, observation):
        """Take in one observation or a block, and return the state probabilities.

        One observation gives shape (N,), and a block of T gives (T, N). With a lag, they are
        those of the steps that have just become `lag` steps old; until there is one, a single
        observation gives None. A refused observation or block leaves the stream as it was.
        """
        cdef cnp.npy_intp n_states
        cdef cnp.ndarray result
        cdef bint possible
        self.lock()
        try:
            if self.quick and self.read(observation):
                n_states = self.task.model.n_states
                result = cnp.PyArray_SimpleNew(1, &n_states, cnp.NPY_DOUBLE)
                self.task.output = cnp.PyArray_DATA(result)
                if step_filter(self.prepared.kernel, &self.task, self.state, &possible) == OK:
                    if possible:
                        return result
            return self._update(observation)
        finally:
            chmm_add(&self.users, -1)

    def _locked(self, function, *arguments):
        self.lock()
        try:
            return function(*arguments)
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
