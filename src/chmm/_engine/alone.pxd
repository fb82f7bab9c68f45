# One sequence on the calling thread, with no planning and no allocation. Short calls, streams
# and the C interface all come through here.

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, int64_t, uintptr_t
from libc.string cimport memcpy, memset

from chmm._kernels.types cimport *


# A filter between two observations. Two vectors of 2N doubles follow it: the predicted
# vector, and room for the next one.
cdef struct FilterState:
    double log_likelihood
    double error  # what rounding has taken from it
    int64_t n_steps
    int64_t failures  # of the fast form, in a row


cdef inline double* aligned(void* memory) noexcept nogil:
    return <double*>(<char*>memory + -<uintptr_t>memory % 64)


cdef inline Piece passage(
    int64_t first, int64_t length, double* entry, double* exit
) noexcept nogil:
    return Piece(first, length, 0, False, False, False, 1, 0, entry, exit, NULL, NULL)


cdef inline Task task_for(const Model* model, Operation operation, int64_t longest) noexcept nogil:
    cdef Task task
    memset(&task, 0, sizeof(Task))
    task.model = model
    task.operation = operation
    task.best = operation == PATH or operation == EMISSION_TABLE
    task.wide = operation == FORWARD_TABLE or operation == PREDICTED_TABLE
    task.own = INT64_MAX
    task.longest = longest
    return task


cdef inline bint skips_fast_form(int64_t failures) noexcept nogil:
    """Where the fast form keeps failing, it is tried only now and then."""
    return failures % 16 >= 2


cdef inline double empty_score(const Model* model, bint with_end) noexcept nogil:
    return -INFINITY if with_end and model.has_end else 0


cdef inline void add_exactly(double* total, double* error, double amount) noexcept nogil:
    cdef double before = total[0], after = before + amount
    cdef double taken = after - before
    if after > -INFINITY:
        error[0] += (before - (after - taken)) + (amount - taken)
    total[0] = after


cdef inline Status sweep_alone(const Kernel* kernel, Task* task, double* score) noexcept nogil:
    """The task's `longest` steps, as a whole sequence."""
    cdef Piece piece = passage(0, task.longest, NULL, NULL)
    cdef Piece* bundle = &piece
    piece.closes = task.operation != FILTER
    piece.score = empty_score(task.model, piece.closes)
    cdef Status status = kernel.sweep(task, &bundle, 1) if task.longest else OK
    score[0] = piece.score
    return status


cdef inline Py_ssize_t filter_state_size(const Model* model) noexcept nogil:
    return sizeof(FilterState) + 4 * model.n_states * sizeof(double)


cdef inline void commit_steps(
    FilterState* state, const double* vector, Py_ssize_t n_states, double score, int64_t n_steps
) noexcept nogil:
    memcpy(state + 1, vector, 2 * n_states * sizeof(double))
    add_exactly(&state.log_likelihood, &state.error, score)
    state.n_steps += n_steps


cdef inline Status step_filter(
    const Kernel* kernel, Task* task, FilterState* state, bint* possible
) noexcept nogil:
    """Take in the task's `longest` steps. Unless they are valid and possible, nothing changes."""
    cdef Py_ssize_t n = task.model.n_states
    cdef double* vector = <double*>(state + 1)
    cdef Piece piece = passage(0, task.longest, NULL, vector + 2 * n)
    cdef Piece* bundle = &piece
    if state.n_steps:
        piece.entry = vector
    task.wide = skips_fast_form(state.failures)
    cdef Status status = kernel.sweep(task, &bundle, 1)
    possible[0] = piece.score > -INFINITY
    if status == OK and possible[0]:
        state.failures = state.failures + 1 if task.wide else 0
        commit_steps(state, piece.exit, n, piece.score, task.longest)
    return status
