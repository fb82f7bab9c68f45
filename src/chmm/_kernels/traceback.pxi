# Viterbi's way back. The forward sweep keeps δ alone; the best predecessor is found here, for
# the one state on the path. Ties go to the lowest state.
#
# Each step rounds δ in proportion to its size. That matters only for a path that was far
# behind for very long and then won. A lone piece therefore adds the lost digits back to its
# score, and lanes report the case so that the piece is decoded again alone.


cdef inline Py_ssize_t position_of_largest(
    const double* delta, const double* weights, Py_ssize_t size
) noexcept nogil:
    """The first position of the largest delta + weights."""
    cdef double counting[WIDTH]
    cdef Py_ssize_t k
    for k in range(WIDTH):
        counting[k] = -k  # negated, so that the first position is the largest
    cdef vec value, index = load(counting), chosen = index, best = splat(-INFINITY)
    for k from 0 <= k < size by WIDTH:
        value = add(load(delta + k), load(weights + k))
        chosen = if_less(best, value, index, chosen)
        best = larger(best, value)
        index = sub(index, splat(WIDTH))
    return <Py_ssize_t>-largest_of(if_equal(best, splat(largest_of(best)), chosen, index))


cdef inline Py_ssize_t best_source(
    const Sweep* s, const double* delta, int lane, Py_ssize_t state, double* weight
) noexcept nogil:
    cdef const Links* links = &s.model.incoming
    cdef Cursor cursor = cursor_at(True, links, state)
    cdef const double* weights = links.weights.logs + cursor.place
    cdef Py_ssize_t entry, chosen = cursor.first
    cdef double value, best = -INFINITY
    if cursor.first == cursor.stop:
        weight[0] = -INFINITY
        return 0
    if s.model.log_table != NULL:
        weights = s.model.log_table + state * round_up(s.model.n_states, SLICE)
        chosen = position_of_largest(delta, weights, s.size)
        weight[0] = weights[chosen]
        return chosen
    for entry in range(cursor.first, cursor.stop):
        value = delta[cell(s, source_state(links, cursor, entry), lane)] + weights[entry * SLICE]
        chosen = entry if value > best else chosen
        best = max(best, value)
    weight[0] = weights[chosen * SLICE]
    return source_state(links, cursor, chosen)


cdef inline vec candidate(
    const double* table, int lookup_size, const double* looked_up, const double* delta,
    Py_ssize_t source, int vector, vec states,
) noexcept nogil:
    """The score of reaching each lane's state from `source`."""
    cdef Py_ssize_t at = source * LANES + vector * WIDTH
    if lookup_size:
        return add(load(delta + at), lookup(table + source * SMALL_TABLE, lookup_size, states))
    return add(load(delta + at), load(looked_up + at))


cdef inline void trace_dense(
    Sweep* s, Py_ssize_t n, int lookup_size, const double* deltas, Py_ssize_t top, Py_ssize_t count,
    double* path,
) noexcept nogil:
    """All the lanes at once. `lookup_size` is 0 if the table is too large for registers."""
    cdef const double* table = table_by_state(s.model.log_table, n, n)
    cdef vec states[MOST_VECTORS]
    cdef vec depth[MOST_VECTORS]
    cdef vec best[MOST_VECTORS]
    cdef vec chosen[MOST_VECTORS]
    cdef vec value, index
    cdef const double* delta
    cdef const double* spare = s.spare
    cdef Py_ssize_t t, i, stride = s.stride
    cdef int v, vectors = LANES // WIDTH
    for v in range(vectors):
        states[v] = load(s.states + v * WIDTH)
        depth[v] = load(s.depth + v * WIDTH)
    for t in range(top, top - count, -1):
        if not lookup_size:
            for v in range(vectors):
                store(s.states + v * WIDTH, states[v])
            look_up_rows(s.model.log_table, n, n, s.states, s.spare)
        prefetch_some(&s.output if s.longest > SHORT else &s.input, 2)
        index = zeros()
        delta = deltas + t * stride
        for v in range(vectors):
            best[v] = candidate(table, lookup_size, spare, delta, 0, v, states[v])
            chosen[v] = index
        for i in range(1, n):
            index = add(index, splat(1))
            if lookup_size in (0, 32):  # the next row may lie far out in the cache
                prefetch(delta - stride + i * LANES)
                prefetch(delta - stride + i * LANES + 8)
            for v in range(vectors):
                value = candidate(table, lookup_size, spare, delta, i, v, states[v])
                chosen[v] = if_less(best[v], value, index, chosen[v])
                best[v] = larger(best[v], value)
        for v in range(vectors):
            states[v] = chosen[v]
            depth[v] = add(depth[v], magnitude(best[v]))
            store(path + t * LANES + v * WIDTH, to_int64(chosen[v]))
    for v in range(vectors):
        store(s.states + v * WIDTH, states[v])
        store(s.depth + v * WIDTH, depth[v])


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
        if n > LOOKUP_LIMIT:
            trace_dense(s, n, 0, deltas, top, count, path)
        elif n == 2:
            trace_dense(s, 2, 8, deltas, top, count, path)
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
                shift = largest_of(top_of(s, delta, 0)) if (begin + t + 1) % RUN == 0 else 0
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


cdef void backpointers(
    const Model* model, const double* deltas, int64_t steps, int64_t* pointers, double* row
) noexcept nogil:
    """ψ for the `steps` steps that follow rows of log δ. `row` has room for a padded row."""
    cdef const Links* links = &model.incoming
    cdef Py_ssize_t k, entry, i, n = model.n_states
    cdef double chosen[WIDTH]
    cdef int64_t t
    cdef Cursor cursor
    cdef vec best, value, index
    fill(row, round_up(n, SLICE), -INFINITY)
    for t in range(steps):
        memcpy(row, deltas + t * n, n * sizeof(double))
        for k from 0 <= k < n by WIDTH:
            cursor = cursor_at(True, links, k)
            best = splat(-INFINITY)
            index = splat(-1)
            for entry in range(cursor.first, cursor.stop):
                value = add(
                    source_at(True, links, cursor, entry, row),
                    weight_at(True, links.weights.logs, cursor, entry),
                )
                index = if_less(best, value, splat(entry), index)
                best = larger(best, value)
            store(chosen, index)
            for i in range(part_of(n - k)):
                entry = <Py_ssize_t>chosen[i]
                pointers[t * n + k + i] = 0 if entry < 0 else source_state(links, cursor, entry)
                cursor.place += 1
