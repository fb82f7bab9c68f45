"""Running one operation over a batch: cutting, threads and seams, all without the GIL."""

cimport numpy as cnp
from cpython.exc cimport PyErr_CheckSignals
from cpython.object cimport PyObject
from libc.math cimport INFINITY, ceil, fabs, floor
from libc.stdint cimport INT64_MAX, int64_t, intptr_t, uint8_t, uint16_t
from libc.stdlib cimport calloc, free, malloc, qsort
from libc.string cimport memcpy, memmove, memset

from chmm._engine.alone cimport (
    add_exactly, aligned, empty_score, passage, skips_fast_form, task_for,
)
from chmm._engine.buffers cimport new_matrix, new_vector
from chmm._engine.elements cimport element_of
from chmm._engine.prepared cimport Caller, Prepared, reversed_model
from chmm._engine.system cimport *
from chmm._kernels.constants cimport NEGLIGIBLE, SEAM_TOLERANCE
from chmm._kernels.types cimport *

from contextlib import contextmanager

from chmm._engine.cores import default_threads
from chmm._engine.rooms import is_cold

cnp.import_array()

include "job.pxi"
include "helpers.pxi"
include "workers.pxi"
include "bundles.pxi"
include "cutting.pxi"
include "seams.pxi"
include "units.pxi"
include "windows.pxi"

cdef enum:
    MOST_STATES_IN_LANES = 4096

cdef bint serial = False


class Op:
    """The operations, for Python."""

    score = SCORE
    step_scores = STEP_SCORES
    filter = FILTER
    forward_table = FORWARD_TABLE
    backward_table = PREDICTED_TABLE
    emission_table = EMISSION_TABLE
    posteriors = POSTERIORS
    pairs = PAIRS
    counts = COUNTS
    path = PATH


class BadObservationError(Exception):
    """Some value lies outside its column's support. The caller finds and names it."""


@contextmanager
def serial_only():
    """Sweep every sequence whole and alone: the baseline that cutting is measured against."""
    global serial
    serial = True
    try:
        yield
    finally:
        serial = False


cdef void measure(Job* job) noexcept nogil:
    cdef int64_t sequence, longest = 0
    for sequence in range(job.n_sequences):
        longest = max(longest, length_of(job, sequence))
    job.total = job.bounds[job.n_sequences] - job.bounds[0]
    job.work = work_of(job, job.total)
    job.longest = longest
    job.ragged = longest > 0 and job.total // longest < job.n_sequences


cdef Status do_job(Job* job, PyObject* errors) noexcept nogil:
    cdef Worker worker
    cdef Status status = OK
    hire(&worker, job, errors, True)
    if not serial and job.task.operation != PAIRS and job.task.operation != EMISSION_TABLE:
        status = choose_cuts(&worker)
    if status == OK and job.own < job.longest:
        status = cut_pieces(job)
    worker.task.own = job.task.own = job.own
    worker.task.longest = job.task.longest = (
        job.own + job.overlap if job.n_pieces else job.longest
    )
    if status == OK:
        status = plan_units(job)
    if status == OK:
        status = do_units(&worker, job.work)
    if status == OK and job.n_pieces:
        status = mend_seams(&worker)
    if status == OK and job.n_pieces:
        join_pieces(job)
    if status == OK and job.totals != NULL:
        sum_statistics(job)
    free(worker.memory)
    free(job.order)
    free(job.pieces)
    free(job.queue)
    free(job.seams)
    free(job.marks)
    free(job.units)
    free(job.statistics)
    return status


cdef inline void* data_of(cnp.ndarray array) noexcept:
    return NULL if array is None else cnp.PyArray_DATA(array)


cdef cnp.ndarray aligned_vector(Py_ssize_t size):
    cdef cnp.ndarray room = new_vector(size + 7)
    cdef Py_ssize_t skip = aligned(data_of(room)) - <double*>data_of(room)
    return room[skip:skip + size]


cdef int describe(
    Job* job, Prepared prepared, const Model* model, int operation, cnp.ndarray values,
    cnp.ndarray output,
) except -1:
    memset(job, 0, sizeof(Job))
    job.kernel = prepared.kernel
    job.task = task_for(model, <Operation>operation, 0)
    job.task.input = Input(<char*>data_of(values), element_of(values), NULL)
    job.task.output = data_of(output)
    job.own = INT64_MAX
    job.with_lanes = not serial and operation != PAIRS and model.n_states <= MOST_STATES_IN_LANES
    return 0


cdef int raise_for(Status status, list errors) except -1:
    if errors:
        raise errors.pop(0)
    if status == BAD_OBSERVATION:
        raise BadObservationError
    if status == NO_MEMORY:
        raise MemoryError("no memory is left for the sweep's workspace")
    return 0


def run(
    Prepared prepared not None,
    int operation,
    cnp.ndarray values not None,
    cnp.ndarray bounds not None,
    cnp.ndarray output=None,
    *,
    bint best=False,
    bint with_end=True,
    cnp.ndarray labels=None,
    cnp.ndarray weights=None,
    cnp.ndarray pair_bounds=None,
    cnp.ndarray entry=None,
    cnp.ndarray exit=None,
    int threads=0,
):
    """Return each sequence's score, and the summed statistics if the operation counts.

    The arrays are contiguous and of the right sizes: `bounds`, `labels` and `pair_bounds`
    int64, and `weights` float64. The backward table takes the values, and gives its rows,
    in reverse order. One sequence may go on from an `entry` vector and fill an `exit`,
    each of 2N doubles. With `threads` 0 the count is automatic.
    """
    cdef Job job
    cdef Model model = prepared.model
    cdef list errors = []
    cdef Status status
    cdef Py_ssize_t size = cnp.PyArray_SIZE(bounds) - 1
    cdef cnp.ndarray scores = new_vector(size)
    cdef cnp.ndarray statistics = None
    if (<int64_t*>data_of(bounds))[size] > cnp.PyArray_SIZE(values) // model.n_columns:
        raise ValueError("the observations were changed after their lengths were checked")
    describe(&job, prepared, &model, operation, values, output)
    job.n_sequences = size
    if operation == COUNTS:
        statistics = aligned_vector(model.n_statistics)
        job.totals = <double*>data_of(statistics)
    if operation == PREDICTED_TABLE:
        model = reversed_model(&model)
    job.task.best |= best
    job.task.input.labels = <int64_t*>data_of(labels)
    job.with_end = with_end
    job.entry = <double*>data_of(entry)
    job.exit = <double*>data_of(exit)
    job.bounds = <int64_t*>data_of(bounds)
    job.pair_bounds = <int64_t*>data_of(pair_bounds)
    job.weights = <double*>data_of(weights)
    job.scores = <double*>data_of(scores)
    measure(&job)

    cdef bint large = job.work > THREAD_WORTHY
    job.task.cold_output = large and output is not None and is_cold(output)
    job.shares_cores = threads == 0
    job.threads = threads or (default_threads() if large else 1)
    if not large and job.total * model.serial_cost < GIL_WORTHY:
        status = do_job(&job, <PyObject*>errors)
    else:
        with nogil:
            chmm_add(&busy_threads, 1)
            status = do_job(&job, <PyObject*>errors)
            chmm_add(&busy_threads, -1)
    raise_for(status, errors)
    return scores, statistics
