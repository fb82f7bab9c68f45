# Finding the best predecessor of a state from the row of δ before it. Ties go to the lowest state.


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


cdef inline Py_ssize_t position_among_few(
    const double* delta, const double* weights, Py_ssize_t n
) noexcept nogil:
    """Each step waits for the last, and finding the largest in a vector takes longer than this."""
    cdef Py_ssize_t k, chosen = 0
    cdef double value, best = delta[0] + weights[0]
    for k in range(1, n):
        value = delta[k] + weights[k]
        chosen = k if value > best else chosen
        best = value if value > best else best
    return chosen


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
        if s.model.n_states <= 10:
            chosen = position_among_few(delta, weights, s.model.n_states)
        else:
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
    cdef int64_t places[LANES]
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
            place_keys(s.states, n, round_up(n, SLICE), places)
            visit_rows(False, <double*>s.model.log_table, n, places, s.spare)
        prefetch_some(queue_for(s, True), 2)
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


cdef void trace_two(
    Sweep* s, const double* deltas, Py_ssize_t top, Py_ssize_t count, double* path
) noexcept nogil:
    """With two states it is quicker to find both predecessors than to wait for the one."""
    cdef const double* table = s.model.log_table
    cdef vec states[MOST_VECTORS]
    cdef vec depth[MOST_VECTORS]
    cdef vec chosen[2]
    cdef vec best[2]
    cdef vec first, second
    cdef Py_ssize_t t, stride = s.stride
    cdef int v, j, vectors = LANES // WIDTH
    for v in range(vectors):
        states[v] = load(s.states + v * WIDTH)
        depth[v] = load(s.depth + v * WIDTH)
    for t in range(top, top - count, -1):
        prefetch_some(queue_for(s, True), 2)
        for v in range(vectors):
            for j in range(2):
                first = add(load(deltas + t * stride + v * WIDTH), splat(table[j * SLICE]))
                second = load(deltas + t * stride + LANES + v * WIDTH)
                second = add(second, splat(table[j * SLICE + 1]))
                chosen[j] = if_less(first, second, splat(1), zeros())
                best[j] = larger(first, second)
            depth[v] = add(depth[v], magnitude(if_equal(states[v], zeros(), best[0], best[1])))
            states[v] = fma(states[v], sub(chosen[1], chosen[0]), chosen[0])
            store(path + t * LANES + v * WIDTH, to_int64(states[v]))
    for v in range(vectors):
        store(s.states + v * WIDTH, states[v])
        store(s.depth + v * WIDTH, depth[v])


cdef inline vec best_entries(const Links* links, Cursor cursor, const double* row) noexcept nogil:
    """For a vector of states, each one's best entry, or -1 if it cannot be reached."""
    cdef Py_ssize_t entry
    cdef vec value, best = splat(-INFINITY), chosen = splat(-1), index = splat(cursor.first)
    for entry in range(cursor.first, cursor.stop):
        value = add(
            source_at(True, links, cursor, entry, row),
            weight_at(True, links.weights.logs, cursor, entry),
        )
        chosen = if_less(best, value, index, chosen)
        best = larger(best, value)
        index = add(index, splat(1))
    return chosen


cdef void backpointers(
    const Model* model, const double* deltas, int64_t steps, int64_t* pointers, double* row
) noexcept nogil:
    """ψ for the `steps` steps that follow rows of log δ. `row` has room for a padded row."""
    cdef Links links = model.incoming
    cdef Py_ssize_t k, entry, i, n = model.n_states
    cdef double chosen[WIDTH]
    cdef int64_t t
    cdef Cursor cursor
    cdef vec index
    fill(row, round_up(n, SLICE), -INFINITY)
    for t in range(steps):
        memcpy(row, deltas + t * n, n * sizeof(double))
        for k from 0 <= k < n by WIDTH:
            cursor = cursor_at(True, &links, k)
            if links.sources == NULL:
                index = larger(sub(best_entries(&links, cursor, row), splat(cursor.first)), zeros())
                store_some(<double*>(pointers + t * n + k), to_int64(index), part_of(n - k))
                continue
            store(chosen, best_entries(&links, cursor, row))
            for i in range(part_of(n - k)):
                entry = <Py_ssize_t>chosen[i]
                pointers[t * n + k + i] = 0 if entry < 0 else source_state(&links, cursor, entry)
                cursor.place += 1
