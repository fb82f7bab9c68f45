# Expected moves: ξ summed over a block of steps, with no array of N × N for each step.

cdef enum:
    MOVES_PANEL = 64  # destination states whose messages stay in the cache together


cdef inline void moves_by_link(
    bint serial, bint wide, const Sweep* s, const double* alphas, const double* messages,
    Py_ssize_t steps, double* moves,
) noexcept nogil:
    cdef Links links = s.model.outgoing
    cdef Py_ssize_t k, entry, t, lane, size = s.size, stride = s.stride
    cdef Py_ssize_t width = WIDTH if serial else LANES
    cdef const double* alpha
    cdef const double* message
    cdef double* count
    cdef Cursor cursor
    cdef vec total
    for k from 0 <= k < size by width:
        cursor = cursor_at(serial, &links, k)
        for entry in range(cursor.first, cursor.stop):
            total = zeros()
            for t in range(steps):
                for lane from 0 <= lane < width by WIDTH:
                    alpha = alphas + t * stride + k + lane
                    message = messages + t * stride + lane
                    if wide:
                        total = add(
                            total, wide_move(serial, size, &links, cursor, entry, alpha, message)
                        )
                    else:
                        total = fma(
                            load(alpha), source_at(serial, &links, cursor, entry, message), total
                        )
            if not wide:
                total = mul(total, weight_at(serial, links.weights.plain, cursor, entry))
            count = moves + entry * SLICE + cursor.place
            if serial:
                store(count, add(load(count), total))
            else:
                count[0] += sum_of(total)


cdef void dense_moves(
    const Sweep* s, const double* alphas, const double* messages, Py_ssize_t steps, double* moves
) noexcept nogil:
    cdef Py_ssize_t source, target, at, n = s.model.n_states
    for target from 0 <= target < n by MOVES_PANEL:
        for source from 0 <= source < n by SLICE:
            at = source * n + target * SLICE
            add_products(
                Factor(alphas + source * LANES, s.stride, min(n - source, <Py_ssize_t>SLICE), 1),
                Factor(
                    messages + target * LANES, s.stride,
                    min(n - target, <Py_ssize_t>MOVES_PANEL), SLICE,
                ),
                steps, moves + at, s.model.outgoing.weights.plain + at,
            )


cdef void add_moves(
    const Sweep* s, const double* alphas, const double* messages, Py_ssize_t steps, double* moves
) noexcept nogil:
    """`messages` begins one step after `alphas`. `moves` is laid out like the outgoing links."""
    if s.form == WIDE:
        if s.serial:
            moves_by_link(True, True, s, alphas, messages, steps, moves)
        else:
            moves_by_link(False, True, s, alphas, messages, steps, moves)
    elif s.serial:
        moves_by_link(True, False, s, alphas, messages, steps, moves)
    elif s.model.outgoing.sources != NULL:
        moves_by_link(False, False, s, alphas, messages, steps, moves)
    else:
        dense_moves(s, alphas, messages, steps, moves)


cdef Status write_pairs(
    const Sweep* s, const double* alphas, const double* messages, Py_ssize_t steps, double* pairs
) noexcept nogil:
    """ξ for each step of a lone piece, into zeroed N × N matrices."""
    cdef const Links* links = &s.model.outgoing
    cdef Py_ssize_t t, state, entry, n = s.model.n_states
    cdef double* moves = s.task.statistics + s.model.moves_at
    cdef Cursor cursor
    for t in range(steps):
        # Writing a large matrix to fresh memory costs as much as a hundred steps of the sweep.
        if n >= 64 and poll(s, 100) != OK:
            return STOPPED
        fill(moves, s.model.emissions_at - s.model.moves_at, 0)
        add_moves(s, alphas + t * s.stride, messages + t * s.stride, 1, moves)
        for state in range(n):
            cursor = cursor_at(True, links, state)
            for entry in range(cursor.first, cursor.stop):
                pairs[(t * n + state) * n + source_state(links, cursor, entry)] += moves[
                    entry * SLICE + cursor.place
                ]
    return OK
