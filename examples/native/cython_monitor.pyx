# cython: language_level=3, boundscheck=False, freethreading_compatible=True
"""A Cython class that holds a chmm model and a workspace, and calls it without the GIL."""

from libc.stdlib cimport calloc, free, malloc

from chmm.capi cimport *

import numpy as np

cdef const chmm_api* api = chmm_import()


cdef int check(chmm_status status) except -1:
    if status != CHMM_OK:
        raise ValueError(f"chmm returned status {<int>status}")
    return 0


cdef class Monitor:
    """Watches readings of shape (steps, columns). Give each thread its own."""

    cdef chmm_model* model
    cdef chmm_workspace workspace
    cdef void* stream
    cdef readonly double log_likelihood

    def __cinit__(self, hmm, Py_ssize_t max_steps):
        self.model = api.prepare(hmm)
        self.workspace.size = api.workspace_size(self.model, max_steps)
        self.workspace.memory = malloc(self.workspace.size)
        self.stream = calloc(1, api.stream_size(self.model))
        if self.workspace.memory == NULL or self.stream == NULL:
            raise MemoryError

    def __dealloc__(self):
        free(self.stream)
        free(self.workspace.memory)
        api.release(self.model)

    cdef chmm_sequence sequence(self, const double[:, ::1] readings) except *:
        if readings.shape[1] != api.n_columns(self.model):
            raise ValueError(f"the model takes {api.n_columns(self.model)} columns")
        return chmm_sequence(&readings[0, 0], CHMM_FLOAT64, readings.shape[0])

    def score(self, const double[:, ::1] readings, int repeats=1):
        """`repeats` is there to time the call without Python's share."""
        cdef chmm_sequence x = self.sequence(readings)
        cdef chmm_status status = CHMM_OK
        cdef double log_likelihood = 0
        cdef int _
        with nogil:
            for _ in range(repeats):
                status = api.score(self.model, x, self.workspace, &log_likelihood)
        check(status)
        return log_likelihood

    def probabilities(self, const double[:, ::1] readings, bint smoothed):
        cdef chmm_sequence x = self.sequence(readings)
        cdef double[:, ::1] result = np.empty((x.n_steps, api.n_states(self.model)))
        cdef chmm_status status
        with nogil:
            if smoothed:
                status = api.smooth(self.model, x, self.workspace, &result[0, 0], NULL)
            else:
                status = api.filter(self.model, x, self.workspace, &result[0, 0], NULL)
        check(status)
        return result.base

    def watch(self, const double[:, ::1] readings):
        """Feed the stream one reading at a time, and return the latest probabilities."""
        cdef chmm_sequence x = self.sequence(readings)
        cdef double[::1] latest = np.zeros(api.n_states(self.model))
        cdef chmm_status status = CHMM_OK
        cdef Py_ssize_t t
        x.n_steps = 1
        with nogil:
            for t in range(readings.shape[0]):
                x.values = &readings[t, 0]
                status = api.step(
                    self.model, self.stream, x, self.workspace, &latest[0], &self.log_likelihood
                )
                if status != CHMM_OK:
                    break
        check(status)
        return latest.base
