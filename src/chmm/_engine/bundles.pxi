# Doing one unit: its pieces go to the kernel in bundles of similar length.


cdef Status sweep_pieces(Worker* worker, Piece** pieces, int count) noexcept nogil:
    """Up to LANES pieces, longest first. Those that would leave the lanes idle go alone."""
    cdef const Model* model = worker.task.model
    cdef int64_t steps = 0
    cdef int k, together
    cdef Status status = OK
    for k in range(count):
        steps += pieces[k].length
    while count > 0 and status == OK:
        together = count
        if not worker.job.with_lanes or (
            steps * model.serial_cost < pieces[0].length * model.lanes_cost
        ):
            together = 1
        worker.task.wide = worker.job.task.wide or skips_fast_form(worker.failures)
        status = reserve(worker, together > 1)
        if status == OK:
            status = worker.job.kernel.sweep(&worker.task, pieces, together)
        worker.failures = worker.failures + 1 if worker.task.wide else 0
        steps -= pieces[0].length
        pieces += together
        count -= together
    return status


cdef Status advance(Worker* worker, Piece* pieces, int count) noexcept nogil:
    """Carry each piece's entry vector to its exit, with no other result. Lengths are equal."""
    cdef Piece* bundle[LANES]
    cdef Operation operation = worker.task.operation
    cdef int k
    for k in range(count):
        bundle[k] = pieces + k
    worker.task.operation = SCORE
    cdef Status status = sweep_pieces(worker, bundle, count)
    worker.task.operation = operation
    return status


cdef Status sweep_cut_pieces(Worker* worker, Piece** pieces, int count) noexcept nogil:
    cdef Job* job = worker.job
    cdef Piece leads[LANES]
    cdef int k, n_leads = 0
    for k in range(count):
        if job.marks[pieces[k] - job.pieces] & WARM:
            leads[n_leads] = passage(
                pieces[k].first - job.overlap, job.overlap, job.flat, pieces[k].entry
            )
            n_leads += 1
    cdef Status status = advance(worker, leads, n_leads)
    return sweep_pieces(worker, pieces, count) if status == OK else status


cdef Status sweep_sequences(Worker* worker, int64_t first, int64_t stop) noexcept nogil:
    """Those among up to LANES sequences that were not cut."""
    cdef Job* job = worker.job
    cdef Piece pieces[LANES]
    cdef Piece* bundle[LANES]
    cdef int64_t sequences[LANES]
    cdef int64_t position, sequence, length
    cdef int k, count = 0
    cdef Piece whole = passage(0, 0, job.entry, job.exit)
    whole.opens = True
    whole.closes = job.with_end
    for position in range(first, stop):
        sequence = sequence_at(job, position)
        length = length_of(job, sequence)
        if length == 0:
            job.scores[sequence] = empty_score(job.task.model, job.with_end)
        elif length <= job.own:
            pieces[count] = whole
            pieces[count].first = job.bounds[sequence]
            pieces[count].length = length
            if job.weights != NULL:
                pieces[count].weight = job.weights[sequence]
            if job.pair_bounds != NULL:
                pieces[count].first_pair = job.pair_bounds[sequence]
            bundle[count] = pieces + count
            sequences[count] = sequence
            count += 1
    cdef Status status = sweep_pieces(worker, bundle, count)
    for k in range(count):
        job.scores[sequences[k]] = pieces[k].score
    return status


cdef inline int64_t* find_next(
    const Job* job, const Unit* unit, int64_t first, int64_t* firsts
) noexcept nogil:
    """Where the bundle at `first` begins, if sorting has scattered it and is done; or NULL."""
    cdef int k
    if job.order == NULL or unit.of_pieces or first + LANES > unit.stop:
        return NULL
    if job.units_sort and first % SHORT_SEGMENT == 0:
        return NULL
    for k in range(LANES):
        firsts[k] = job.bounds[sequence_at(job, first + k)]
    return firsts


cdef Status do_unit(Worker* worker, const Unit* unit) noexcept nogil:
    cdef Job* job = worker.job
    cdef Py_ssize_t size = job.task.model.n_statistics
    cdef int64_t stop, first = unit.first
    cdef int64_t upcoming[LANES]
    cdef uint16_t spare[SHORT_SEGMENT]
    cdef Status status = OK
    worker.failures = 0
    worker.task.operation = job.task.operation
    worker.task.statistics = unit.statistics
    worker.task.settled = unit.statistics + size if job.unit_statistics > size else NULL
    worker.task.unsettled = 0
    if unit.statistics != NULL:
        memset(unit.statistics, 0, job.unit_statistics * sizeof(double))
    while first < unit.stop and status == OK:
        if job.units_sort and first % SHORT_SEGMENT == 0:
            sort_segment(job, first, spare)
        # A bundle must not straddle two segments, which are sorted separately.
        stop = min(first + LANES, unit.stop, (first // LONG_SEGMENT + 1) * LONG_SEGMENT)
        worker.task.next_firsts = find_next(job, unit, stop, upcoming)
        if unit.of_pieces:
            status = sweep_cut_pieces(worker, job.queue + first, <int>(stop - first))
        else:
            status = sweep_sequences(worker, first, stop)
        first = stop
    worker.task.next_firsts = NULL
    return status
