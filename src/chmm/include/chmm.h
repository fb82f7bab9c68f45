/* The C interface of chmm. Add chmm.get_include() to the include path; nothing is linked.
 *
 * chmm_import, prepare and release need the GIL. No other function needs it, allocates, or
 * keeps state outside its arguments, so threads can share a model if each has its own
 * workspace. See docs/embedding.md. */
#ifndef CHMM_H
#define CHMM_H

#include <Python.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A later version only appends to chmm_api, so a module built against this one keeps working. */
#define CHMM_API_VERSION 1

typedef enum {
    CHMM_OK = 0,
    CHMM_IMPOSSIBLE = 1,      /* the sequence has probability zero; results are undefined */
    CHMM_BAD_OBSERVATION = 2, /* a value lies outside the family's support */
    CHMM_SMALL_WORKSPACE = 3,
    CHMM_BAD_ARGUMENT = 4     /* a null or misaligned pointer, a negative count, an unknown type */
} chmm_status;

typedef enum {
    CHMM_FLOAT64 = 0, CHMM_INT64 = 1, CHMM_FLOAT32 = 2, CHMM_INT32 = 3, CHMM_INT16 = 4,
    CHMM_INT8 = 5, CHMM_UINT64 = 6, CHMM_UINT32 = 7, CHMM_UINT16 = 8, CHMM_UINT8 = 9
} chmm_type;

typedef struct chmm_model chmm_model;

/* n_steps rows of n_columns values each, with no gaps. NaN is a missing value. */
typedef struct {
    const void *values;
    chmm_type type;
    int64_t n_steps;
} chmm_sequence;

/* Memory that a call may overwrite. It needs no alignment and no initial contents. */
typedef struct {
    void *memory;
    size_t size;
} chmm_workspace;

typedef struct {
    int version;

    /* From a chmm.HMM with compiled emissions. NULL, with an exception set, on failure. */
    chmm_model *(*prepare)(PyObject *hmm);
    void (*release)(chmm_model *model);

    int64_t (*n_states)(const chmm_model *model);
    int64_t (*n_columns)(const chmm_model *model);
    /* Bytes that are enough for any call below on up to max_steps steps. */
    size_t (*workspace_size)(const chmm_model *model, int64_t max_steps);

    /* An impossible sequence scores -inf, with CHMM_OK. */
    chmm_status (*score)(const chmm_model *model, chmm_sequence x, chmm_workspace workspace,
                         double *log_likelihood);
    /* These fill n_steps rows of n_states probabilities, or n_steps states. The last argument
     * may be NULL. */
    chmm_status (*filter)(const chmm_model *model, chmm_sequence x, chmm_workspace workspace,
                          double *probabilities, double *log_likelihood);
    chmm_status (*smooth)(const chmm_model *model, chmm_sequence x, chmm_workspace workspace,
                          double *probabilities, double *log_likelihood);
    chmm_status (*decode)(const chmm_model *model, chmm_sequence x, chmm_workspace workspace,
                          int64_t *states, double *log_prob);

    /* A stream is stream_size bytes, aligned for a double and all zero at first. It holds no
     * pointers, so it can be copied. */
    size_t (*stream_size)(const chmm_model *model);
    /* Filter the next steps and give the running total. On failure the stream is unchanged. */
    chmm_status (*step)(const chmm_model *model, void *stream, chmm_sequence x,
                        chmm_workspace workspace, double *probabilities, double *log_likelihood);
} chmm_api;

/* NULL, with an exception set, if chmm is missing or older than this header. */
static inline const chmm_api *chmm_import(void) {
    const chmm_api *api;
    PyObject *module = PyImport_ImportModule("chmm._engine.native");
    if (module == NULL) return NULL;
    Py_DECREF(module);
    api = (const chmm_api *)PyCapsule_Import("chmm._engine.native.api", 0);
    if (api != NULL && api->version < CHMM_API_VERSION) {
        PyErr_Format(PyExc_ImportError, "this module needs version %d of chmm's C interface, "
                     "but the installed chmm has version %d", CHMM_API_VERSION, api->version);
        return NULL;
    }
    return api;
}

#ifdef __cplusplus
}
#endif

#endif
