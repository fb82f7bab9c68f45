# One sweep over a bundle of pieces: forward, then backward if the task needs it.


cdef Status write_emissions(Sweep* s) noexcept nogil:
    cdef int64_t step
    cdef Py_ssize_t steps
    cdef Status status = OK
    s.has_offsets = False
    for step from 0 <= step < s.longest by s.block:
        steps = <Py_ssize_t>min(<int64_t>s.block, s.longest - step)
        status = emit(s, step, steps, s.emissions)
        if status == OK:
            write_rows(s, step, steps, s.emissions, s.stride, s.model.n_states)
            status = poll(s, steps)
        if status != OK:
            break
    return status


cdef Status sweep_in_form(
    Sweep* s, Task* task, Piece** pieces, int count, Form form
) noexcept nogil:
    cdef int lane
    if form != FAST:
        task.model.complete(task.model.deferred, form == BEST)
    s.model = task.model
    s.task = task
    s.pieces = pieces
    s.n_pieces = count
    for lane in range(1 if count == 1 else LANES):
        s.firsts[lane] = pieces[min(lane, count - 1)].first
        s.lengths[lane] = pieces[lane].length if lane < count else 0
    s.form = form
    s.longest = pieces[0].length
    s.run = run_length(s)
    lay_out(s, task, count == 1, task.workspace)
    s.stride = s.size * (2 if form == WIDE else 1) + s.gap
    s.alphas += s.stride
    s.has_offsets = s.model.likelihoods == NULL
    s.lossy = s.model.faint or s.model.faint_emissions
    fill(s.floors, LANES, FIRST_FLOOR)
    s.frontier = 0
    s.streaming = can_stream(s)
    aim_prefetches(s)
    s.keyed = takes_keys(s)
    s.memorised = keys_in_memo(s)
    s.n_keys = s.read.missing = 0
    fill(<double*>&s.score, 3 * LANES, 0)
    if task.operation == STEP_SCORES:
        fill(s.previous_log, LANES, 0)
    if task.operation == EMISSION_TABLE:
        return write_emissions(s)
    return forward(s, 0, s.longest) if task.operation < POSTERIORS else sweep_both_ways(s)


cdef Status sweep(Task* task, Piece** pieces, int count) noexcept nogil:
    cdef Sweep s
    cdef Status status
    cdef int lane
    if not task.best:
        if not task.wide:
            # The guard fails before anything is counted, so nothing needs to be undone.
            status = sweep_in_form(&s, task, pieces, count, FAST)
            if status != OUT_OF_RANGE:
                return status
            task.wide = True
        return sweep_in_form(&s, task, pieces, count, WIDE)

    status = sweep_in_form(&s, task, pieces, count, BEST)
    if status != OK or task.operation != PATH:
        return status
    if count == 1:
        if isfinite(s.lost):
            pieces[0].score += s.lost
        return OK
    for lane in range(count):
        if status == OK and too_deep(&s, lane):
            status = sweep(task, pieces + lane, 1)
    return status
