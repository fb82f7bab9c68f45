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


cdef inline void moves_tile(
    int columns, const double* alphas, const double* messages, Py_ssize_t steps, Py_ssize_t stride,
    const double* weights, double* moves,
) noexcept nogil:
    """From WIDTH states, whose sums lie side by side in `moves`, to `columns` states."""
    cdef vec totals[3][WIDTH]
    cdef vec later[3]
    cdef vec alpha
    cdef Py_ssize_t t, lane
    cdef int i, j
    for j in range(columns):
        for i in range(WIDTH):
            totals[j][i] = zeros()
    for t in range(steps):
        for lane from 0 <= lane < LANES by WIDTH:
            for j in range(columns):
                later[j] = load(messages + t * stride + j * LANES + lane)
            for i in range(WIDTH):
                alpha = load_once(alphas + t * stride + i * LANES + lane)
                for j in range(columns):
                    totals[j][i] = fma(alpha, later[j], totals[j][i])
    for j in range(columns):
        store(
            moves + j * SLICE,
            fma(sums_of(totals[j]), load(weights + j * SLICE), load(moves + j * SLICE)),
        )


cdef inline void moves_from(
    const double* alphas, Factor targets, Py_ssize_t steps, const double* weights, double* moves
) noexcept nogil:
    cdef Py_ssize_t columns
    while targets.count > 0:
        columns = 2 if targets.count == 4 else min(targets.count, 3)
        if columns == 3:
            moves_tile(3, alphas, targets.values, steps, targets.stride, weights, moves)
        elif columns == 2:
            moves_tile(2, alphas, targets.values, steps, targets.stride, weights, moves)
        else:
            moves_tile(1, alphas, targets.values, steps, targets.stride, weights, moves)
        targets.count -= columns
        targets.values += columns * LANES
        weights += columns * SLICE
        moves += columns * SLICE


cdef void dense_moves(
    const Sweep* s, const double* alphas, const double* messages, Py_ssize_t steps, double* moves
) noexcept nogil:
    cdef Py_ssize_t source, first, count, at, n = s.model.n_states, whole = n & -WIDTH
    cdef const double* weights = s.model.outgoing.weights.plain
    for first from 0 <= first < (n if whole else 0) by MOVES_PANEL:
        count = min(n - first, <Py_ssize_t>MOVES_PANEL)
        for source from 0 <= source < whole by WIDTH:
            at = source // SLICE * SLICE * n + source % SLICE + first * SLICE
            moves_from(
                alphas + source * LANES, Factor(messages + first * LANES, s.stride, count, SLICE),
                steps, weights + at, moves + at,
            )
    at = whole // SLICE * SLICE * n + whole % SLICE
    add_products(
        Factor(alphas + whole * LANES, s.stride, n - whole, 1),
        Factor(messages, s.stride, n, SLICE), steps, moves + at, weights + at,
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


cdef inline void dense_pairs(
    const Model* model, const double* alpha, const double* message, double* pairs
) noexcept nogil:
    cdef Py_ssize_t i, j, n = model.n_states
    cdef const double* weights = model.incoming.weights.plain
    cdef vec move
    for i in range(n):
        for j from 0 <= j < n by WIDTH:
            move = load(weights + (<size_t>j // SLICE * n + i) * SLICE + <size_t>j % SLICE)
            move = mul(mul(splat(alpha[i]), load(message + j)), move)
            store_some(pairs + i * n + j, move, part_of(n - j))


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
        if s.form == FAST and links.sources == NULL:
            dense_pairs(s.model, alphas + t * s.stride, messages + t * s.stride, pairs + t * n * n)
            continue
        fill(moves, s.model.emissions_at - s.model.moves_at, 0)
        add_moves(s, alphas + t * s.stride, messages + t * s.stride, 1, moves)
        for state in range(n):
            cursor = cursor_at(True, links, state)
            for entry in range(cursor.first, cursor.stop):
                pairs[(t * n + state) * n + source_state(links, cursor, entry)] += moves[
                    entry * SLICE + cursor.place
                ]
    return OK
