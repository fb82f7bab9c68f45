# Checking the seams between pieces, and redoing the pieces whose guess was wrong.
#
# A step never widens the gap between two vectors' ratios, so agreement at a seam bounds the
# error in everything after it. The same holds backward for posteriors.


cdef bint vectors_agree(const Job* job, const double* a, const double* b) noexcept nogil:
    cdef Py_ssize_t state, n = job.task.model.n_states
    cdef double gap
    for state in range(n):
        if job.task.best:
            gap = fabs(a[state] - b[state])
            if a[state] != b[state] and not gap <= SEAM_TOLERANCE * (8 - max(a[state], b[state])):
                return False
        elif a[n + state] != -INFINITY or b[n + state] != -INFINITY:
            gap = a[n + state] - b[n + state]
            if not fabs(gap) <= 1:
                return False
            gap = a[state] * (1 + gap if gap >= 0 else 0.5) - b[state]
            if not fabs(gap) <= SEAM_TOLERANCE * b[state]:
                return False
    return True


cdef bint posteriors_agree(const Job* job, const double* a, const double* b) noexcept nogil:
    cdef Py_ssize_t state
    cdef double slack
    if job.task.best:
        return a[0] == b[0]
    for state in range(job.task.model.n_states):
        # A state that the future rules out must come out as exactly zero.
        slack = SEAM_TOLERANCE * b[state] + NEGLIGIBLE if b[state] else 0
        if not fabs(a[state] - b[state]) <= slack:
            return False
    return True


cdef Py_ssize_t queue_wrong_entries(Job* job, bint eager, Piece** queue) noexcept nogil:
    """Give each piece with a wrong entry its predecessor's exit.

    Unless `eager`, a piece waits if its predecessor is about to be redone.
    """
    cdef Py_ssize_t k, count = 0
    cdef Piece* piece
    cdef bint impossible = False, follows_failure = False, failed
    for k in range(1, job.n_pieces):
        piece = job.pieces + k
        impossible = not piece.opens and (impossible or (piece - 1).score == -INFINITY)
        failed = not (
            piece.opens
            or impossible
            or job.marks[k] & ENTRY_AGREES
            or vectors_agree(job, (piece - 1).exit, piece.entry)
        )
        if failed and (eager or not follows_failure):
            memcpy(piece.entry, (piece - 1).exit, 2 * job.task.model.n_states * sizeof(double))
            job.marks[k] = STALE | ENTRY_AGREES
            queue[count] = piece
            count += 1
        elif not (failed or impossible):
            job.marks[k] |= ENTRY_AGREES
        follows_failure = failed
    for k in range(count):
        if not is_last(job, queue[k]):
            job.marks[queue[k] - job.pieces + 1] &= ~ENTRY_AGREES
    return count


cdef Py_ssize_t queue_wrong_tails(Job* job, bint eager, Piece** queue) noexcept nogil:
    """The same backward: a piece with a wrong tail takes its successor's head."""
    cdef Py_ssize_t k, count = 0
    cdef Piece* piece
    cdef bint follows_failure = False, failed
    for k in range(job.n_pieces - 2, -1, -1):
        piece = job.pieces + k
        failed = not (
            is_last(job, piece)
            or job.marks[k] & TAIL_AGREES
            or posteriors_agree(job, piece.tail, piece[1].head)
        )
        if failed and (eager or not follows_failure):
            memcpy(piece.tail, piece[1].head, job.task.model.n_states * sizeof(double))
            piece.tail_known = True
            piece.closes = False
            piece.length = job.own + 1
            job.marks[k] = STALE | TAIL_AGREES
            queue[count] = piece
            count += 1
        elif not failed:
            job.marks[k] |= TAIL_AGREES
        follows_failure = failed
    for k in range(count):
        if not queue[k].opens:
            job.marks[queue[k] - job.pieces - 1] &= ~TAIL_AGREES
    return count


cdef bint any_impossible(const Job* job) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(job.n_pieces):
        if job.pieces[k].score == -INFINITY:
            return True
    return False


cdef Status redo_wrong_pieces(Worker* worker, Unit* units) noexcept nogil:
    cdef Job* job = worker.job
    cdef Py_ssize_t k, count
    cdef int backward
    cdef bint eager
    cdef Status status = OK
    job.units = units
    for backward in range(2 if goes_back(job) else 1):
        eager = True
        while status == OK and not (backward and eager and any_impossible(job)):
            if backward:
                count = queue_wrong_tails(job, eager, job.queue)
            else:
                count = queue_wrong_entries(job, eager, job.queue)
            if count == 0:
                break
            sort_queue(job.queue, count)
            job.n_units = (count + LANES - 1) // LANES
            for k in range(job.n_units):
                units[k] = Unit(True, k * LANES, min(count, (k + 1) * LANES), NULL)
            status = do_units(worker, work_of(job, count * job.own))
            eager = False
    return status


cdef Status mend_seams(Worker* worker) noexcept nogil:
    """After the first pass: make every seam agree, then count again where counts are stale."""
    cdef Job* job = worker.job
    cdef Unit* units = job.units
    cdef Piece** queue = job.queue
    cdef Py_ssize_t k, n_units = job.n_units
    cdef Operation operation = job.task.operation
    cdef Status status = NO_MEMORY
    cdef Unit* spare = <Unit*>malloc((job.n_pieces // LANES + n_units + 1) * sizeof(Unit))
    job.queue = <Piece**>malloc(job.n_pieces * sizeof(Piece*))
    if operation == COUNTS:
        job.task.operation = SEAMS
    if spare != NULL and job.queue != NULL:
        status = redo_wrong_pieces(worker, spare)
    free(job.queue)
    job.queue = queue
    job.task.operation = operation

    job.n_units = 0
    for k in range(n_units if operation == COUNTS and status == OK else 0):
        if is_stale(job, units + k):
            sort_queue(queue + units[k].first, <Py_ssize_t>(units[k].stop - units[k].first))
            spare[job.n_units] = units[k]
            job.n_units += 1
    if job.n_units:
        status = do_units(worker, job.work * job.n_units / n_units)
    free(spare)
    job.units = units
    job.n_units = n_units
    return status


cdef bint is_stale(const Job* job, const Unit* unit) noexcept nogil:
    cdef int64_t position
    for position in range(unit.first, unit.stop if unit.of_pieces else 0):
        if job.marks[job.queue[position] - job.pieces] & STALE:
            return True
    return False
