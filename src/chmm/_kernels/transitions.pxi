# Transition steps, tile by tile, for each layout and each kind of links. Over the incoming links
# they are the forward recursion, and over the outgoing links the backward one.

cdef enum:
    LEAST_SKIPPING = 32  # states: with fewer, finding the possible ones takes too long
    MOST_LISTED = 128
    MOST_HELD = 6  # states whose row may stay in registers
    LEAST_LARGE = 40  # states whose weights and rows overflow the nearest cache


cdef inline void dense_tile(
    bint best, bint serial, bint large, int rows, int vectors, Py_ssize_t n, const double* weights,
    const Steps* steps, Py_ssize_t t, Py_ssize_t k, vec* held,
) noexcept nogil:
    """Compute `rows` by `vectors` registers of step t, from position k on.

    If the tile has every state, `held` may carry it from step to step in registers.
    """
    cdef vec totals[MOST_TOTALS]
    cdef const double* source = source_of(steps, t) + (0 if serial else <size_t>k % LANES)
    # The rows that `finish` will need. They are null in a step that only predicts.
    cdef size_t emissions = <size_t>steps.emissions
    cdef size_t others = <size_t>steps.weighted if steps.alphas == NULL else <size_t>steps.alphas
    cdef Py_ssize_t i, at = 8 * (t * steps.stride + k), ahead = 16 if n <= 256 else 128
    add_term(best, serial, rows, vectors, n, weights, source, held, 0, True, totals)
    for i in range(1, n):
        if large:
            prefetch(weights + (i + ahead) * SLICE)
            if i <= rows * vectors * WIDTH // 8:
                prefetch(<const void*>(emissions + at + 64 * (i - 1)))
                prefetch(<const void*>(others + at + 64 * (i - 1)))
        add_term(best, serial, rows, vectors, n, weights, source, held, i, False, totals)
    finish(best, serial, held == NULL or not steps.passing, steps, t, k, rows, vectors, totals)
    for i in range(rows * vectors if held != NULL else 0):
        held[i] = totals[i]


cdef inline int tile_rows() noexcept nogil:
    return 8 if WIDTH == 8 else 4


cdef inline void lanes_tile(
    bint best, bint large, int rows, Py_ssize_t n, const double* weights, const Steps* steps,
    Py_ssize_t t, size_t state,
) noexcept nogil:
    cdef int vectors = 2 if WIDTH == 8 or (REGISTERS < 32 and rows > 2) else 4
    cdef Py_ssize_t lane
    weights += state // SLICE * SLICE * n + state % SLICE
    for lane from 0 <= lane < LANES by vectors * WIDTH:
        dense_tile(
            best, False, large, rows, vectors, n, weights, steps, t, state * LANES + lane, NULL
        )


cdef inline void dense_lanes(
    bint best, Py_ssize_t n, const double* weights, const Steps* steps
) noexcept nogil:
    cdef Py_ssize_t t, state, rest = <size_t>n % tile_rows()
    for t in range(steps.count):
        for state from 0 <= state < n - rest by tile_rows():
            if n >= LEAST_LARGE:
                lanes_tile(best, True, tile_rows(), n, weights, steps, t, state)
            else:
                lanes_tile(best, False, tile_rows(), n, weights, steps, t, state)
        state = n - rest
        # Each height is written out, so that the tile stays in registers.
        if rest == 1:
            lanes_tile(best, False, 1, n, weights, steps, t, state)
        elif rest == 2:
            lanes_tile(best, False, 2, n, weights, steps, t, state)
        elif rest == 3:
            lanes_tile(best, False, 3, n, weights, steps, t, state)
        elif rest == 4:
            lanes_tile(best, False, 4, n, weights, steps, t, state)
        elif rest == 5:
            lanes_tile(best, False, 5, n, weights, steps, t, state)
        elif rest == 6:
            lanes_tile(best, False, 6, n, weights, steps, t, state)
        elif rest == 7:
            lanes_tile(best, False, 7, n, weights, steps, t, state)


cdef inline void held_steps(
    bint best, int n, int n_keys, bint plain, bint passing, const double* weights, Steps steps
) noexcept nogil:
    """With so few states, waiting for a row to pass through memory would take half the time."""
    cdef vec held[LANES][2 * MOST_HELD]
    cdef Py_ssize_t t
    cdef int pair, k
    cdef double* last = steps.weighted + (steps.count - 1) * steps.stride
    cdef double own[MOST_HELD * SLICE]  # no store can change a copy, so it can stay in registers
    if n * (n + 4) <= REGISTERS:
        for k in range(n * n):
            own[k // n * SLICE + k % n] = weights[k // n * SLICE + k % n]
        weights = own
    # As constants, these take their tests out of the loop.
    steps.n_keys = n_keys
    steps.passing = passing
    if plain:
        steps.predicted = NULL
        steps.alphas = NULL
        steps.least = 0
    for pair in range(LANES // (2 * WIDTH)):
        for k in range(2 * n):
            held[pair][k] = load(steps.source + k // 2 * LANES + (2 * pair + k % 2) * WIDTH)
    for t in range(steps.count):
        for pair in range(LANES // (2 * WIDTH)):
            k = 2 * pair * WIDTH
            dense_tile(best, False, False, n, 2, n, weights, &steps, t, k, held[pair])
    for pair in range(LANES // (2 * WIDTH) if passing and steps.count else 0):
        for k in range(2 * n):
            store(last + k // 2 * LANES + (2 * pair + k % 2) * WIDTH, held[pair][k])


cdef inline void tiny_lanes_of(
    bint best, int n, int n_keys, const double* weights, const Steps* steps
) noexcept nogil:
    if steps.passing:
        held_steps(best, n, n_keys, True, True, weights, steps[0])
    elif steps.predicted == NULL:
        held_steps(best, n, n_keys, True, False, weights, steps[0])
    else:
        held_steps(best, n, n_keys, False, False, weights, steps[0])


cdef inline void tiny_lanes(
    bint best, int n, const double* weights, const Steps* steps
) noexcept nogil:
    if MOST_KEYS == 0 or steps.n_keys == 0:
        tiny_lanes_of(best, n, 0, weights, steps)
    elif steps.n_keys <= MOST_KEYS // 2:
        tiny_lanes_of(best, n, MOST_KEYS // 2, weights, steps)
    else:
        tiny_lanes_of(best, n, MOST_KEYS, weights, steps)


cdef inline int list_possible(
    bint best, Py_ssize_t n, const double* source, int* listed
) noexcept nogil:
    """List the states that are possible, and return their count, or 0 unless they are few."""
    cdef double nothing = -INFINITY if best else 0
    cdef Py_ssize_t k, v, most = min(n // 2, <Py_ssize_t>MOST_LISTED - WIDTH)
    cdef int vectors[MOST_LISTED]
    cdef int i, n_vectors = 0, count = 0
    if n < LEAST_SKIPPING or (source[0] > nothing and source[n - 1] > nothing):
        return 0
    # First the vectors and then their states, since a branch on either would be mispredicted.
    for k from 0 <= k < n by WIDTH:
        vectors[n_vectors] = <int>k
        n_vectors += any_less(splat(nothing), load(source + k))
        if n_vectors > most:
            return 0
    for v in range(n_vectors):
        k = vectors[v]
        for i in range(WIDTH):
            listed[count] = <int>k + i
            count += (source[k + i] > nothing) & (k + i < n)
        if count > most:
            return 0
    return count


cdef inline void listed_tile(
    bint best, int vectors, Py_ssize_t n, const double* weights, const Steps* steps, Py_ssize_t t,
    size_t k, const int* listed, int count,
) noexcept nogil:
    cdef vec totals[MOST_TOTALS]
    cdef const double* source = source_of(steps, t)
    cdef int i
    weights += k // SLICE * SLICE * n + k % SLICE
    add_term(best, True, 1, vectors, n, weights, source, NULL, listed[0], True, totals)
    for i in range(1, count):
        add_term(best, True, 1, vectors, n, weights, source, NULL, listed[i], False, totals)
    finish(best, True, True, steps, t, k, 1, vectors, totals)


cdef inline bint step_from_few(
    bint best, Py_ssize_t n, const double* weights, const Steps* steps, Py_ssize_t t
) noexcept nogil:
    """Where an observation rules out most states, skip them. It changes no bit of the result."""
    cdef int listed[MOST_LISTED]
    cdef int count = list_possible(best, n, source_of(steps, t), listed)
    cdef Py_ssize_t k, size = round_up(n, WIDTH), whole = size - <size_t>size % (8 * WIDTH)
    if count == 0:
        return False
    for k from 0 <= k < whole by 8 * WIDTH:
        listed_tile(best, 8, n, weights, steps, t, k, listed, count)
    for k from whole <= k < size by WIDTH:
        listed_tile(best, 1, n, weights, steps, t, k, listed, count)
    return True


cdef inline void dense_serial(
    bint best, Py_ssize_t n, const double* weights, const Steps* steps
) noexcept nogil:
    cdef Py_ssize_t t, k, size = round_up(n, WIDTH)
    cdef const double* panel
    for t in range(steps.count):
        k = size if step_from_few(best, n, weights, steps, t) else 0
        while k < size:
            panel = weights + <size_t>k // SLICE * SLICE * n + <size_t>k % SLICE
            if size - k >= 8 * WIDTH:
                dense_tile(best, True, False, 1, 8, n, panel, steps, t, k, NULL)
                k += 8 * WIDTH
            elif size - k >= 4 * WIDTH:
                dense_tile(best, True, False, 1, 4, n, panel, steps, t, k, NULL)
                k += 4 * WIDTH
            elif size - k >= 2 * WIDTH:
                dense_tile(best, True, False, 1, 2, n, panel, steps, t, k, NULL)
                k += 2 * WIDTH
            else:
                dense_tile(best, True, False, 1, 1, n, panel, steps, t, k, NULL)
                k += WIDTH


cdef inline void sparse_steps(
    bint best, bint serial, Py_ssize_t size, Links links, const Steps* steps
) noexcept nogil:
    cdef const double* weights = links.weights.logs if best else links.weights.plain
    cdef const double* source
    cdef Py_ssize_t t, k, entry
    cdef int v, vectors = 1 if serial else LANES // WIDTH
    cdef vec totals[MOST_VECTORS]
    cdef vec weight
    cdef Cursor cursor
    for t in range(steps.count):
        source = source_of(steps, t)
        for k from 0 <= k < size by vectors * WIDTH:
            cursor = cursor_at(serial, &links, k)
            for v in range(vectors):
                totals[v] = splat(-INFINITY if best else 0)
            for entry in range(cursor.first, cursor.stop):
                weight = weight_at(serial, weights, cursor, entry)
                for v in range(vectors):
                    totals[v] = accumulate(
                        best, totals[v], weight,
                        source_at(serial, &links, cursor, entry, source + v * WIDTH),
                    )
            finish(best, serial, True, steps, t, k, 1, vectors, totals)


cdef inline void steps_in_form(
    bint best, const Sweep* s, const Links* links, const Steps* steps
) noexcept nogil:
    cdef Py_ssize_t n = s.model.n_states
    cdef const double* weights = links.weights.logs if best else links.weights.plain
    cdef Steps own = steps[0]  # no store can change a copy, so it need not be read again
    if links.sources != NULL:
        if s.serial:
            sparse_steps(best, True, s.size, links[0], &own)
        else:
            sparse_steps(best, False, s.size, links[0], &own)
    elif s.serial:
        dense_serial(best, n, weights, &own)
    elif n == 2 and 2 * (LANES // WIDTH) <= REGISTERS - 4:
        tiny_lanes(best, 2, weights, steps)
    elif n == 3 and 3 * (LANES // WIDTH) <= REGISTERS - 4:
        tiny_lanes(best, 3, weights, steps)
    elif n == 4 and 4 * (LANES // WIDTH) <= REGISTERS - 4:
        tiny_lanes(best, 4, weights, steps)
    elif n == 5 and 5 * (LANES // WIDTH) <= REGISTERS - 4:
        tiny_lanes(best, 5, weights, steps)
    elif n == 6 and 6 * (LANES // WIDTH) <= REGISTERS - 4:
        tiny_lanes(best, 6, weights, steps)
    else:
        dense_lanes(best, n, weights, steps)


cdef void take_steps(const Sweep* s, const Links* links, const Steps* steps) noexcept nogil:
    if s.form == BEST:
        steps_in_form(True, s, links, steps)
    else:
        steps_in_form(False, s, links, steps)
