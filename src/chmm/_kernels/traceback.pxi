# Viterbi's way back. The forward sweep keeps δ alone; the best predecessor is found here, for
# the one state on the path.
#
# Each step rounds δ in proportion to its size. That matters only for a path that was far
# behind for very long and then won. A lone piece therefore adds the lost digits back to its
# score, and lanes report the case so that the piece is decoded again alone.


cdef void trace_steps(
    Sweep* s, int64_t begin, Py_ssize_t top, Py_ssize_t count, int live, const double* deltas,
    const double* emissions, double* path,
) noexcept nogil:
    """Choose the states of `count` rows, from row `top` down."""
    cdef Py_ssize_t t, state, source, n = s.model.n_states
    cdef const double* delta
    cdef int64_t chosen
    cdef double weight, shift
    cdef int lane
    if not s.serial and s.model.log_table != NULL:
        if n == 2:
            trace_two(s, deltas, top, count, path)
        elif n > LOOKUP_LIMIT:
            trace_dense(s, n, 0, deltas, top, count, path)
        elif n == 3:
            trace_dense(s, 3, 8, deltas, top, count, path)
        elif n == 4:
            trace_dense(s, 4, 8, deltas, top, count, path)
        elif n <= 8:
            trace_dense(s, n, 8, deltas, top, count, path)
        elif n <= 16:
            trace_dense(s, n, 16, deltas, top, count, path)
        else:
            trace_dense(s, n, 32, deltas, top, count, path)
        return
    for t in range(top, top - count, -1):
        delta = deltas + t * s.stride
        for lane in range(live):
            state = <Py_ssize_t>s.states[lane]
            chosen = source = best_source(s, delta, lane, state, &weight)
            s.states[lane] = source
            memcpy(path + t * s.width + lane, &chosen, sizeof(int64_t))
            if not s.serial:
                s.depth[lane] += fabs(delta[source * LANES + lane])
                continue
            if begin + t + 1 < s.task.own:
                shift = largest_of(top_of(s, delta, 0)) if into_run(s, begin + t + 1) == 0 else 0
                s.lost += (delta[source] - s.later_delta) + (weight + s.later_emission - shift)
            s.later_delta = delta[source]
            s.later_emission = emissions[t * s.stride + source]


cdef void start_paths(
    Sweep* s, const double* delta, const double* emissions, int64_t length, int first, int stop,
    double* path,
) noexcept nogil:
    """Choose the last state of pieces `first` to `stop`."""
    cdef double logs[LANES]
    cdef double chosen[LANES]
    cdef Py_ssize_t state, n = s.model.n_states
    cdef int64_t whole
    cdef int lane, with_end
    cdef vec best, index
    for with_end in range(s.model.has_end + 1):
        final_shares(s, delta, with_end, s.spare, NULL, logs)
        if s.serial:
            for state in range(n - 1, -1, -1):
                if s.spare[state] == logs[0]:
                    chosen[0] = state
        for lane from 0 <= lane < (0 if s.serial else LANES) by WIDTH:
            best = load(logs + lane)
            index = zeros()
            for state in range(n - 1, -1, -1):
                index = if_equal(load(s.spare + state * LANES + lane), best, splat(state), index)
            store(chosen + lane, index)
        for lane in range(first, stop):
            if ends_here(s, lane, length) == with_end:
                s.states[lane] = chosen[lane]
    for lane in range(first, stop):
        if s.pieces[lane].tail_known:
            s.states[lane] = s.pieces[lane].tail[0]
        s.depth[lane] = 0
        whole = <int64_t>s.states[lane]
        memcpy(path + lane, &whole, sizeof(int64_t))
    if s.serial:
        s.later_delta = delta[<Py_ssize_t>s.states[0]]
        s.later_emission = emissions[<Py_ssize_t>s.states[0]]


cdef void record_states(const Sweep* s, const double* states, bint head) noexcept nogil:
    cdef int64_t state
    cdef int lane
    for lane in range(live_after(s, 0 if head else s.task.own) if s.pieces[0].head else 0):
        memcpy(&state, states + lane, sizeof(int64_t))
        if head:
            s.pieces[lane].head[0] = state
        else:
            s.pieces[lane].tail[0] = state


cdef Status trace_block(
    Sweep* s, int64_t begin, Py_ssize_t steps, const double* deltas, const double* emissions
) noexcept nogil:
    cdef double* path = s.staging  # [step][lane], holding int64
    cdef Py_ssize_t count, t = steps
    cdef int first, live = live_after(s, begin + steps)
    while t > 0:
        count = t
        if live < s.n_pieces:
            count = <Py_ssize_t>min(<int64_t>t, begin + t - s.lengths[live] + 1)
        if live:
            trace_steps(s, begin, t - 1, count, live, deltas, emissions, path)
        t -= count
        first, live = live, live_after(s, begin + t)
        if live > first:
            start_paths(
                s, deltas + t * s.stride, emissions + t * s.stride if s.serial else NULL,
                begin + t + 1, first, live, path + t * s.width,
            )
    if begin == 0:
        record_states(s, path, True)
    if begin <= s.task.own < begin + steps:
        record_states(s, path + (s.task.own - begin) * s.width, False)
    if begin < s.task.own:
        write_rows(s, begin, steps, path, s.width, 1)
    return OK


cdef inline bint too_deep(const Sweep* s, int lane) noexcept nogil:
    """Whether rounding along the path might exceed a tenth of the promised error."""
    return s.depth[lane] > VITERBI_DEPTH * max(1.0, fabs(s.pieces[lane].score))
