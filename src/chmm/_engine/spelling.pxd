cimport cython
from libc.stdint cimport int32_t

from chmm._engine.hashing cimport HashTable


@cython.final
cdef class Speller:
    cdef HashTable forms


@cython.final
cdef class Guesser:
    cdef Speller speller
    cdef HashTable spans  # a feature's first weight, and in the high half how many it has
    cdef const int32_t[::1] tags
    cdef const double[::1] weights
    cdef Py_ssize_t n_tags

    cdef int score(self, object word, double* scores) except -1
