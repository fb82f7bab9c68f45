# The C interface, for Cython: `from chmm.capi cimport *`. include/chmm.h documents it.

from libc.stdint cimport int64_t


cdef extern from "chmm.h":
    enum:
        CHMM_API_VERSION

    ctypedef enum chmm_status:
        CHMM_OK
        CHMM_IMPOSSIBLE
        CHMM_BAD_OBSERVATION
        CHMM_SMALL_WORKSPACE
        CHMM_BAD_ARGUMENT

    ctypedef enum chmm_type:
        CHMM_FLOAT64
        CHMM_INT64
        CHMM_FLOAT32
        CHMM_INT32
        CHMM_INT16
        CHMM_INT8
        CHMM_UINT64
        CHMM_UINT32
        CHMM_UINT16
        CHMM_UINT8

    ctypedef struct chmm_model

    ctypedef struct chmm_sequence:
        const void* values
        chmm_type type
        int64_t n_steps

    ctypedef struct chmm_workspace:
        void* memory
        size_t size

    ctypedef struct chmm_api:
        int version
        chmm_model* (*prepare)(object hmm) except NULL
        void (*release)(chmm_model*) noexcept
        int64_t (*n_states)(const chmm_model*) noexcept nogil
        int64_t (*n_columns)(const chmm_model*) noexcept nogil
        size_t (*workspace_size)(const chmm_model*, int64_t max_steps) noexcept nogil
        chmm_status (*score)(
            const chmm_model*, chmm_sequence, chmm_workspace, double* log_likelihood
        ) noexcept nogil
        chmm_status (*filter)(
            const chmm_model*, chmm_sequence, chmm_workspace, double* probabilities,
            double* log_likelihood,
        ) noexcept nogil
        chmm_status (*smooth)(
            const chmm_model*, chmm_sequence, chmm_workspace, double* probabilities,
            double* log_likelihood,
        ) noexcept nogil
        chmm_status (*decode)(
            const chmm_model*, chmm_sequence, chmm_workspace, int64_t* states, double* log_prob
        ) noexcept nogil
        size_t (*stream_size)(const chmm_model*) noexcept nogil
        chmm_status (*step)(
            const chmm_model*, void* stream, chmm_sequence, chmm_workspace,
            double* probabilities, double* log_likelihood,
        ) noexcept nogil

    const chmm_api* chmm_import() except NULL
