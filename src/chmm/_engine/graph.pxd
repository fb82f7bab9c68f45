from libc.stdint cimport int64_t


cdef class Graph:
    cdef readonly Py_ssize_t n_states
    cdef const int64_t[::1] starts
    cdef const int64_t[::1] columns
    cdef const double[::1] weights
