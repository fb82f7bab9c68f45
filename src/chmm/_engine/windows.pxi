# Fixed-lag smoothing: each step's posterior, given the `lag` steps after it.
#
# The rows are shared among the lanes in stretches. A window owns its first step alone, so its
# exit vector is the entry of the next window in its stretch.


cdef Status smooth_stretches(
    Worker* worker, int64_t n_rows, int64_t lag, double* vectors, bint opening
) noexcept nogil:
    """`vectors` has room for 2 * LANES + 1. The first is the entry, and becomes the next one."""
    cdef Piece windows[LANES]
    cdef Piece* bundle[LANES]
    cdef Py_ssize_t size = 2 * worker.task.model.n_states
    cdef int64_t step, stretch = (n_rows + LANES - 1) // LANES
    cdef int k, count = 0
    cdef Status status = OK
    worker.task.longest = stretch
    while count * stretch < n_rows and status == OK:
        windows[count] = passage(
            count * stretch, min(stretch, n_rows - count * stretch),
            NULL if opening and count == 0 else vectors + count * size,
            vectors + (count + 1) * size,
        )
        status = advance(worker, windows + count, 1)
        bundle[count] = windows + count
        count += 1
    cdef const double* next_entry = vectors + count * size

    worker.task.own = 1
    worker.task.longest = lag + 1
    for step in range(stretch if status == OK else 0):
        count -= windows[count - 1].first == n_rows
        for k in range(count):
            windows[k].length = lag + 1
            windows[k].exit = vectors + (k if step % 2 else LANES + 1 + k) * size
            if step + 1 == stretch:
                windows[k].exit = NULL
        status = sweep_pieces(worker, bundle, count)
        if status != OK:
            break
        for k in range(count):
            windows[k].first += 1
            windows[k].entry = windows[k].exit
    memmove(vectors, next_entry, size * sizeof(double))
    return status


def smooth_windows(
    Prepared prepared not None, cnp.ndarray values not None, int64_t lag, cnp.ndarray entry,
    cnp.ndarray output not None,
):
    """Fill each row of `output` from a window of `values`, and return the next entry vector."""
    cdef Job job
    cdef Worker worker
    cdef list errors = []
    cdef Status status
    cdef int64_t n_rows = len(output)
    cdef bint opening = entry is None
    cdef cnp.ndarray vectors = new_matrix(2 * LANES + 1, 2 * prepared.model.n_states)
    cdef double* room = <double*>data_of(vectors)
    if not opening:
        vectors[0] = entry
    describe(&job, prepared, &prepared.model, POSTERIORS, values, output)
    hire(&worker, &job, <PyObject*>errors, True)
    if n_rows * (lag + 1) * prepared.model.serial_cost < GIL_WORTHY:
        status = smooth_stretches(&worker, n_rows, lag, room, opening)
    else:
        with nogil:
            status = smooth_stretches(&worker, n_rows, lag, room, opening)
    free(worker.memory)
    raise_for(status, errors)
    return vectors[0].copy()
