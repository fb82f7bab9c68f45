# One sweep over a bundle of pieces: forward, then backward if the task needs it.


cdef Status backward(Sweep* s, int64_t begin, int64_t end) noexcept nogil:
    """Go back over the steps that the lattice holds."""
    cdef Py_ssize_t at, steps, t = <Py_ssize_t>(end - begin - 1) // s.block * s.block
    cdef double* kept
    cdef Record* record
    cdef Py_ssize_t index = t // s.block
    cdef bint rereads = s.task.operation == COUNTS and s.records == NULL
    cdef Status status = OK
    while t >= 0 and status == OK:
        at = t * s.stride
        steps = <Py_ssize_t>min(<int64_t>s.block, end - begin - t)
        kept = s.lattice_emissions + at if s.lattice_emissions != NULL else NULL
        if reads_ahead_backward(s):
            expect(&s.input, s.longest - t - steps, steps, True)
        elif s.longest > SHORT and 0 < begin + t < s.task.own + s.block:
            expect(&s.output, begin + t - s.block, s.block, False)
        if rereads and s.longest > SHORT and begin + t >= 2 * s.block:
            expect(&s.input, begin + t - 2 * s.block, s.block, False)
        if s.records != NULL:
            record = open_record(s, index)
            s.read.missing, s.n_keys = record.missing, record.n_keys
            index -= 1
        if s.form == BEST:
            status = trace_block(s, begin + t, steps, s.lattice_alphas + at, kept)
        else:
            status = backward_block(s, begin + t, steps, s.lattice_alphas + at, kept)
        prefetch_rest(&s.input)
        prefetch_rest(&s.output)
        if status == OK:
            status = poll(s, steps)
        t -= s.block
    return status


cdef int64_t number_of_parts(int64_t n_spans, Py_ssize_t n_checkpoints) noexcept nogil:
    """Cut into as few levels as the checkpoints allow, since each level repeats the work."""
    cdef int levels = 1
    while pow(n_checkpoints // levels + 1, levels) < n_spans:
        levels += 1
    return min(n_spans, <int64_t>(n_checkpoints // levels + 1))


cdef Status smooth(
    Sweep* s, int64_t begin, int64_t end, double* checkpoints, Py_ssize_t n_checkpoints
) noexcept nogil:
    """Sweep both ways. What does not fit the lattice is cut into parts, last part first."""
    cdef Status status = OK
    if end - begin <= s.span:
        status = forward(s, begin, end, True)
        return backward(s, begin, end) if status == OK else status

    cdef int64_t n_spans = (end - begin + s.span - 1) // s.span
    cdef int64_t n_parts = number_of_parts(n_spans, n_checkpoints)
    cdef int64_t length = (n_spans + n_parts - 1) // n_parts * s.span
    cdef Py_ssize_t part, last = <Py_ssize_t>((end - begin - 1) // length)
    cdef double* previous = s.alphas - s.stride
    for part in range(last):
        copy(checkpoints + part * s.stride, previous, s.stride)
        status = forward(s, begin + part * length, begin + (part + 1) * length, False)
        if status != OK:
            return status
    for part in range(last, -1, -1):
        if part < last:
            copy(previous, checkpoints + part * s.stride, s.stride)
        status = smooth(
            s, begin + part * length, min(end, begin + (part + 1) * length),
            checkpoints + part * s.stride, n_checkpoints - part,
        )
        if status != OK:
            break
    return status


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
    lay_out(s, task, count == 1, task.workspace)
    s.stride = s.size * (2 if form == WIDE else 1) + s.gap
    s.alphas += s.stride
    s.has_offsets = s.model.likelihoods == NULL
    s.lossy = s.model.faint or s.model.faint_emissions
    fill(s.floors, LANES, FIRST_FLOOR)
    s.frontier = s.input.asked = s.input.stop = s.output.asked = s.output.stop = 0
    s.streaming = can_stream(s)
    aim_prefetches(s)
    s.keyed = takes_keys(s)
    s.n_keys = 0
    fill(<double*>&s.score, 3 * LANES, 0)
    if task.operation == STEP_SCORES:
        fill(s.previous_log, LANES, 0)
    if task.operation == EMISSION_TABLE:
        return write_emissions(s)
    if task.operation < POSTERIORS:
        return forward(s, 0, s.longest, False)

    s.lattice_alphas += s.stride
    if s.keyed and form == FAST and always_keyed(task):
        s.lattice_emissions = NULL
        s.room *= 2
    s.span = s.room // s.stride // s.block * s.block
    s.lost = 0
    fill(s.states, LANES, 0)
    fill(s.depth, LANES, 0)
    return smooth(s, 0, s.longest, s.checkpoints, s.n_checkpoints)


cdef Status sweep(Task* task, Piece** pieces, int count) noexcept nogil:
    cdef Status status = sweep_in_some_form(task, pieces, count)
    if task.large_output:
        end_streams()
    return status


cdef inline Status sweep_in_some_form(Task* task, Piece** pieces, int count) noexcept nogil:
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
            end_streams()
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
            end_streams()
            status = sweep(task, pieces + lane, 1)
    return status
