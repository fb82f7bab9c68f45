# The forward recursion: α_1 = π b_1, then α_t = (α_{t-1} A) b_t. In the BEST form this is
# Viterbi's δ.
#
# It goes a block of emissions at a time, and within a block in runs. A run stops wherever a
# piece ends, and at regular steps, where the rows are rescaled.


cdef inline void add_offsets(Sweep* s, Py_ssize_t first, Py_ssize_t steps) noexcept nogil:
    cdef Py_ssize_t lane, t
    cdef vec total
    if not s.has_offsets:
        return
    if s.n_keys:
        sum_keyed_offsets(s, first, steps, s.offsets)
        first, steps = 0, 1
    for lane from 0 <= lane < s.width by WIDTH:
        total = zeros()
        for t in range(first, first + steps):
            total = add(
                total, splat(s.offsets[t]) if s.serial else load(s.offsets + t * LANES + lane)
            )
        add_offset(&s.score, lane, total)


cdef inline bint plain_run(
    Sweep* s, int64_t step, Py_ssize_t t, Py_ssize_t count, double* alphas, int live
) noexcept nogil:
    """Take `count` steps from the block's step t, in the FAST or BEST form.

    Return whether the guard held.
    """
    cdef Py_ssize_t k
    cdef bint safe = True, watched = s.form == FAST and not s.model.mixing
    cdef double* emissions = s.rows + t * s.stride
    cdef double* predicted = s.gammas if watched and s.lossy else NULL
    cdef const double* source = alphas - s.stride
    cdef Py_ssize_t done = step == 0
    if step == 0:
        load_entries(s, s.spare)
        emissions = emission_row(s, 0)
        for k from 0 <= k < s.size by WIDTH:
            store(alphas + k, times(s.form == BEST, load(s.spare + k), load(emissions + k)))
        source = alphas
    elif into_run(s, step) == 0:
        safe = rescale(s, source, s.spare, live)
        source = s.spare
    cdef Steps steps = steps_from(
        s, t + done, count - done, 1, source, predicted, alphas + done * s.stride, NULL
    )
    take_steps(s, &s.model.incoming, &steps)
    if watched:
        if predicted != NULL:
            predicted = predicted + (steps.count - 1) * s.stride if steps.count else NULL
        watch_run(s, alphas, predicted, emissions, count, live)
    return safe


cdef inline void wide_run(
    Sweep* s, int64_t step, Py_ssize_t count, double* emissions, double* alphas, double* predicted,
    double* table,
) noexcept nogil:
    """`predicted` keeps those rows for the backward sweep, and `table` their logs, if set."""
    cdef Py_ssize_t t
    cdef double* row = s.spare
    for t in range(count):
        if predicted != NULL:
            row = predicted + t * s.stride
        if step + t == 0:
            load_entries(s, row)
        else:
            wide_predict(s, alphas + (t - 1) * s.stride, row)
        if table != NULL:
            stage_logs(s, row, table)
        wide_weigh(s, row, emissions + t * s.stride, alphas + t * s.stride)


cdef Status forward_block(
    Sweep* s, int64_t begin, Py_ssize_t steps, double* alphas, double* kept
) noexcept nogil:
    """Fill `alphas` from the row before it. `kept` receives what the backward sweep needs."""
    cdef Operation operation = s.task.operation
    cdef double* emissions = s.emissions
    if s.form != WIDE and kept != NULL:
        emissions = kept
    elif s.form != WIDE and alphas == s.alphas and operation < POSTERIORS:
        emissions = alphas  # working in place leaves more of the cache
    cdef bint repeated = begin < s.frontier, safe = True
    # These results need the running score at every step.
    cdef bint stepwise = operation in (STEP_SCORES, FORWARD_TABLE, PREDICTED_TABLE)
    cdef Py_ssize_t count, at, run, t = 0
    cdef int64_t step, event, own = s.task.own
    cdef int first, live = live_after(s, begin)
    expect_forward(s, begin, steps)
    cdef Status status = emit(s, begin, steps, emissions)

    while t < steps and status == OK:
        step = begin + t
        event = s.lengths[live - 1]
        if step < own:
            event = min(event, own)
        run = 1 if stepwise else s.run - into_run(s, step)
        count = <Py_ssize_t>min(<int64_t>min(run, steps - t), event - step)
        at = t * s.stride
        if operation == STEP_SCORES:
            set_score_aside(s)
        if s.form == WIDE:
            wide_run(
                s, step, count, emissions + at, alphas + at, kept + at if kept != NULL else NULL,
                s.staging + t * s.size if operation == PREDICTED_TABLE else NULL,
            )
        else:
            safe = plain_run(s, step, t, count, alphas + at, live)
        if not (safe or repeated):
            return OUT_OF_RANGE
        add_offsets(s, t, count)
        if operation == FORWARD_TABLE:
            stage_logs(s, alphas + at, s.staging + t * s.size)
        elif operation == STEP_SCORES:
            stage_step_score(s, alphas + at, s.staging + t * s.width)
        t += count
        if step + count == event:
            first = live_after(s, event)
            if not repeated:
                status = close_pieces(
                    s, alphas + (t - 1) * s.stride, event, 0 if event == own else first, live
                )
            live = first

    if status != OK:
        return status
    prefetch_rest(s)
    if operation == FILTER and s.form == BEST:
        write_rows(s, begin, steps, alphas, s.stride, s.model.n_states)
    elif operation == FILTER:
        write_probabilities(s, begin, steps, alphas, s.form == WIDE)
    elif operation == STEP_SCORES:
        write_rows(s, begin, steps, s.staging, s.width, 1)
    elif stepwise:
        write_rows(s, begin, steps, s.staging, s.size, s.model.n_states)
    s.frontier = max(s.frontier, begin + steps)
    return poll(s, steps)


cdef Status forward(Sweep* s, int64_t begin, int64_t end) noexcept nogil:
    """Go on from the row before `s.alphas`, which ends up holding the last step's α."""
    cdef int64_t step
    cdef Py_ssize_t steps
    cdef Status status
    for step from begin <= step < end by s.block:
        steps = <Py_ssize_t>min(<int64_t>s.block, end - step)
        status = forward_block(s, step, steps, s.alphas, NULL)
        if status != OK:
            return status
        copy(s.alphas - s.stride, s.alphas + (steps - 1) * s.stride, s.stride)
    return OK
