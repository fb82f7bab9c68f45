from cpython.object cimport PyObject

from chmm._kernels.types cimport Kernel, Model, Part, Support


# What a kernel hands back to the engine when it polls, or calls a Python family.
cdef struct Caller:
    PyObject* errors  # a list, for exceptions raised without a way to propagate
    long* stopped
    bint checks_signals
    double cycles  # since the last check


# What it takes to fill in the rest of a model's tables. See deferred.pxi.
cdef struct Deferred:
    const Kernel* kernel
    const Model* model
    const double* incoming  # the exact weights of the links
    const double* outgoing
    long has_logs
    long has_wide


cdef class Prepared:
    cdef Model model
    cdef Deferred deferred
    cdef const Kernel* kernel
    cdef list owned
    cdef Part* parts
    cdef Support* supports
    cdef object move_places  # sparse only: where each link's count lies in the statistics
    cdef object links  # and where it lies in the matrix, if that was given dense
    cdef Py_ssize_t n_emission_statistics
    cdef bint has_python_parts
    cdef bint reads_numbers  # the kernels alone can take an array of numbers

    cdef double* reserve(self, Py_ssize_t n_doubles) except NULL
    cdef void* keep(self, Py_ssize_t n_bytes) except NULL


cdef const Kernel* active_kernel() except NULL
cdef Model reversed_model(const Model* model) noexcept nogil
