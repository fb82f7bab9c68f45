"""The C interface of include/chmm.h."""

from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uintptr_t
from libc.stdlib cimport free, malloc

from chmm._engine.alone cimport (
    FilterState, aligned, filter_state_size, step_filter, sweep_alone, task_for,
)
from chmm._engine.prepared cimport Prepared
from chmm._kernels.types cimport *
from chmm.capi cimport *


cdef struct Handle:
    const Model* model
    const Kernel* kernel
    PyObject* owner


cdef chmm_model* prepare(hmm) except NULL:
    owner = getattr(hmm, "_prepared", None)
    if not isinstance(owner, Prepared):
        raise TypeError(f"the C interface takes a chmm.HMM, not {type(hmm).__name__}")
    cdef Prepared prepared = owner
    if prepared.has_python_parts:
        raise TypeError("a family written in Python needs the GIL; use chmm.Precomputed instead")
    cdef Handle* handle = <Handle*>malloc(sizeof(Handle))
    if handle == NULL:
        raise MemoryError
    Py_INCREF(prepared)
    handle[0] = Handle(&prepared.model, prepared.kernel, <PyObject*>prepared)
    return <chmm_model*>handle


cdef void release(chmm_model* model) noexcept:
    if model != NULL:
        Py_XDECREF((<Handle*>model).owner)
        free(model)


cdef int64_t n_states(const chmm_model* model) noexcept nogil:
    return (<const Handle*>model).model.n_states


cdef int64_t n_columns(const chmm_model* model) noexcept nogil:
    return (<const Handle*>model).model.n_columns


cdef inline size_t bytes_for(const Handle* handle, const Task* task) noexcept nogil:
    return handle.kernel.workspace_size(task, False) * sizeof(double) + 64


cdef size_t workspace_size(const chmm_model* model, int64_t max_steps) noexcept nogil:
    cdef const Handle* handle = <const Handle*>model
    cdef Task task = task_for(handle.model, POSTERIORS, max(max_steps, 1))
    return bytes_for(handle, &task)


cdef size_t stream_size(const chmm_model* model) noexcept nogil:
    return filter_state_size((<const Handle*>model).model)


cdef inline chmm_status describe(
    Task* task, const Handle* handle, Operation operation, chmm_sequence x,
    chmm_workspace workspace, void* output,
) noexcept nogil:
    if handle == NULL or x.n_steps < 0 or <unsigned>x.type > CHMM_UINT8:
        return CHMM_BAD_ARGUMENT
    task[0] = task_for(handle.model, operation, x.n_steps)
    if x.n_steps == 0:
        return CHMM_OK
    # The public types are numbered like `Element`.
    task.input = Input(<const char*>x.values, <Element>x.type, NULL)
    task.output = output
    task.workspace = aligned(workspace.memory)
    if x.values == NULL or <uintptr_t>x.values & (element_size(task.input.element) - 1):
        return CHMM_BAD_ARGUMENT
    if output == NULL or <uintptr_t>output % 8 or workspace.memory == NULL:
        return CHMM_BAD_ARGUMENT
    return CHMM_OK if workspace.size >= bytes_for(handle, task) else CHMM_SMALL_WORKSPACE


cdef chmm_status answer(
    const chmm_model* model, Operation operation, chmm_sequence x, chmm_workspace workspace,
    void* output, double* score,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>model
    cdef Task task
    cdef double found
    cdef chmm_status status = describe(&task, handle, operation, x, workspace, output)
    if status != CHMM_OK:
        return status
    if sweep_alone(handle.kernel, &task, &found) != OK:
        return CHMM_BAD_OBSERVATION
    if score != NULL:
        score[0] = found
    return CHMM_IMPOSSIBLE if found == -INFINITY and operation != SCORE else CHMM_OK


cdef chmm_status score(
    const chmm_model* model, chmm_sequence x, chmm_workspace workspace, double* log_likelihood
) noexcept nogil:
    if log_likelihood == NULL:
        return CHMM_BAD_ARGUMENT
    return answer(model, SCORE, x, workspace, log_likelihood, log_likelihood)


cdef chmm_status filter_steps(
    const chmm_model* model, chmm_sequence x, chmm_workspace workspace, double* probabilities,
    double* log_likelihood,
) noexcept nogil:
    return answer(model, FILTER, x, workspace, probabilities, log_likelihood)


cdef chmm_status smooth(
    const chmm_model* model, chmm_sequence x, chmm_workspace workspace, double* probabilities,
    double* log_likelihood,
) noexcept nogil:
    return answer(model, POSTERIORS, x, workspace, probabilities, log_likelihood)


cdef chmm_status decode(
    const chmm_model* model, chmm_sequence x, chmm_workspace workspace, int64_t* states,
    double* log_prob,
) noexcept nogil:
    return answer(model, PATH, x, workspace, states, log_prob)


cdef chmm_status step(
    const chmm_model* model, void* stream, chmm_sequence x, chmm_workspace workspace,
    double* probabilities, double* log_likelihood,
) noexcept nogil:
    cdef const Handle* handle = <const Handle*>model
    cdef FilterState* state = <FilterState*>stream
    cdef Task task
    cdef bint possible = True
    if stream == NULL or <uintptr_t>stream % 8:
        return CHMM_BAD_ARGUMENT
    cdef chmm_status status = describe(&task, handle, FILTER, x, workspace, probabilities)
    if status != CHMM_OK:
        return status
    if x.n_steps and step_filter(handle.kernel, &task, state, &possible) != OK:
        return CHMM_BAD_OBSERVATION
    if not possible:
        return CHMM_IMPOSSIBLE
    if log_likelihood != NULL:
        log_likelihood[0] = state.log_likelihood + state.error
    return CHMM_OK


cdef chmm_api functions = chmm_api(
    CHMM_API_VERSION, prepare, release, n_states, n_columns, workspace_size, score, filter_steps,
    smooth, decode, stream_size, step,
)
api = PyCapsule_New(&functions, b"chmm._engine.native.api", NULL)
