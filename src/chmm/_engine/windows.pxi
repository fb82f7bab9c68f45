# Fixed-lag smoothing: each step's posterior, given the `lag` steps after it.


cdef Status smooth_bundle(
    Worker* worker, int64_t first, int count, int64_t lag, double* vectors, bint opening
) noexcept nogil:
    """Carry the first vector on through `count` steps, then smooth a window from each."""
    cdef Piece windows[LANES]
    cdef Piece* bundle[LANES]
    cdef Py_ssize_t size = 2 * worker.task.model.n_states
    cdef int k
    cdef Status status
    for k in range(count):
        windows[k] = passage(first + k, 1, vectors + k * size, vectors + (k + 1) * size)
        if opening and k == 0:
            windows[k].entry = NULL
        status = advance(worker, windows + k, 1)
        if status != OK:
            return status
        windows[k].length = lag + 1
        windows[k].exit = NULL
        bundle[k] = windows + k
    status = sweep_pieces(worker, bundle, count)
    memcpy(vectors, vectors + count * size, size * sizeof(double))
    return status


cdef Status smooth_bundles(
    Worker* worker, int64_t n_rows, int64_t lag, double* vectors, bint opening
) noexcept nogil:
    cdef int64_t first = 0
    cdef Status status = OK
    while first < n_rows and status == OK:
        status = smooth_bundle(
            worker, first, <int>min(n_rows - first, LANES), lag, vectors, opening and first == 0
        )
        first += LANES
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
    cdef cnp.ndarray vectors = np.empty((LANES + 1, 2 * prepared.model.n_states))
    cdef double* room = <double*>data_of(vectors)
    if not opening:
        vectors[0] = entry
    describe(&job, prepared, &prepared.model, POSTERIORS, values, output)
    job.task.own = 1
    job.task.longest = lag + 1
    hire(&worker, &job, <PyObject*>errors, True)
    if n_rows * (lag + 1) * prepared.model.serial_cost < GIL_WORTHY:
        status = smooth_bundles(&worker, n_rows, lag, room, opening)
    else:
        with nogil:
            status = smooth_bundles(&worker, n_rows, lag, room, opening)
    free(worker.memory)
    raise_for(status, errors)
    return vectors[0].copy()
