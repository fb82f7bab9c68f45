# The transition step, for plain probabilities and for Viterbi's logs:
#
#     predicted[j] = Σ_i source[i] * a[i][j]        weighted[j] = predicted[j] * emission[j]
#
# Over the incoming links this is the forward recursion, and over the outgoing links the
# backward one. With `best`, Σ is a maximum and * is +.

cdef enum:
    MOST_TOTALS = 16
    MOST_VECTORS = 8
    LEAST_SKIPPING = 32  # states: with fewer, finding the possible ones takes too long
    MOST_LISTED = 128


cdef struct Steps:
    # Each step's weighted row is the next one's source. Rows advance by `stride`.
    Py_ssize_t count
    Py_ssize_t stride
    const double* source
    const double* emissions  # NULL to predict only, for one step
    double* predicted  # NULL if not wanted
    double* weighted
    const double* alphas  # if set, they multiply the predicted rows: β becomes γ


cdef inline vec times(bint best, vec a, vec b) noexcept nogil:
    return add(a, b) if best else mul(a, b)


cdef inline vec accumulate(bint best, vec total, vec a, vec b) noexcept nogil:
    return larger(total, add_by_multiplier(a, b)) if best else fma(a, b, total)


cdef inline void finish(
    bint best, const Steps* steps, Py_ssize_t k, int rows, int vectors, vec* totals
) noexcept nogil:
    """Store a tile of totals, and leave the weighted values in their place."""
    cdef int r, v, i
    cdef Py_ssize_t at
    if not best and steps.alphas != NULL:
        for r in range(rows):
            for v in range(vectors):
                i, at = r * vectors + v, k + r * LANES + v * WIDTH
                store(steps.predicted + at, mul(totals[i], load(steps.alphas + at)))
    elif steps.predicted != NULL:
        for r in range(rows):
            for v in range(vectors):
                store(steps.predicted + k + r * LANES + v * WIDTH, totals[r * vectors + v])
    if steps.emissions != NULL:
        for r in range(rows):
            for v in range(vectors):
                i, at = r * vectors + v, k + r * LANES + v * WIDTH
                totals[i] = times(best, totals[i], load(steps.emissions + at))
                store(steps.weighted + at, totals[i])


cdef inline void next_step(Steps* steps) noexcept nogil:
    steps.source = steps.weighted
    if steps.emissions != NULL:
        steps.emissions += steps.stride
        steps.weighted += steps.stride
    if steps.predicted != NULL:
        steps.predicted += steps.stride
    if steps.alphas != NULL:
        steps.alphas += steps.stride


cdef inline void add_term(
    bint best, bint serial, int rows, int vectors, Py_ssize_t n, const double* weights,
    const double* source, const vec* held, Py_ssize_t i, bint first, vec* totals,
) noexcept nogil:
    """Add source state i to a tile.

    In lanes the weights are broadcast against vectors of the source. For a lone piece the
    roles swap, and there is one row.
    """
    cdef vec loaded[MOST_VECTORS]
    cdef vec factor
    cdef Py_ssize_t at
    cdef int r, v
    for v in range(vectors):
        at = v * WIDTH
        if serial:
            loaded[v] = load(weights + (at // SLICE * n + i) * SLICE + at % SLICE)
        else:
            loaded[v] = load(source + i * LANES + at) if held == NULL else held[i * vectors + v]
    for r in range(rows):
        factor = splat(source[i] if serial else weights[i * SLICE + r])
        for v in range(vectors):
            at = r * vectors + v
            if first:
                totals[at] = times(best, loaded[v], factor)
            else:
                totals[at] = accumulate(best, totals[at], loaded[v], factor)


cdef inline void dense_tile(
    bint best, bint serial, int rows, int vectors, Py_ssize_t n, const double* weights,
    const Steps* steps, Py_ssize_t k, vec* held,
) noexcept nogil:
    """Compute `rows` by `vectors` registers of the result, from position k on.

    If the tile is the whole row, `held` may carry it from step to step in registers.
    """
    cdef vec totals[MOST_TOTALS]
    cdef const double* source = steps.source + (0 if serial else <size_t>k % LANES)
    cdef Py_ssize_t i
    add_term(best, serial, rows, vectors, n, weights, source, held, 0, True, totals)
    for i in range(1, n):
        if not serial and rows >= 4 and n > 128:
            prefetch(weights + (i + 128) * SLICE)
            if i < 64 and i & 3 == 1 and steps.emissions != NULL:
                # The tile's own rows of the lattice lie far out in the cache too.
                prefetch(steps.emissions + k + 2 * (i - 1))
                if steps.alphas != NULL:
                    prefetch(steps.alphas + k + 2 * (i - 1))
                else:
                    prefetch(steps.weighted + k + 2 * (i - 1))
        add_term(best, serial, rows, vectors, n, weights, source, held, i, False, totals)
    finish(best, steps, k, rows, vectors, totals)
    for i in range(rows * vectors if held != NULL else 0):
        held[i] = totals[i]


cdef inline int tile_rows() noexcept nogil:
    return 8 if WIDTH == 8 else 4


cdef inline void lanes_tile(
    bint best, int rows, Py_ssize_t n, const double* weights, const Steps* steps, size_t state
) noexcept nogil:
    cdef int vectors = 2 if WIDTH == 8 or (REGISTERS < 32 and rows > 2) else 4
    cdef Py_ssize_t lane
    weights += state // SLICE * SLICE * n + state % SLICE
    for lane from 0 <= lane < LANES by vectors * WIDTH:
        dense_tile(best, False, rows, vectors, n, weights, steps, state * LANES + lane, NULL)


cdef inline void dense_lanes(
    bint best, Py_ssize_t n, const double* weights, Steps steps
) noexcept nogil:
    cdef Py_ssize_t _, state, rest = <size_t>n % tile_rows()
    for _ in range(steps.count):
        for state from 0 <= state < n - rest by tile_rows():
            lanes_tile(best, tile_rows(), n, weights, &steps, state)
        state = n - rest
        if rest & 4:
            lanes_tile(best, 4, n, weights, &steps, state)
            state += 4
        if rest & 3 == 3:
            lanes_tile(best, 3, n, weights, &steps, state)
        elif rest & 3 == 2:
            lanes_tile(best, 2, n, weights, &steps, state)
        elif rest & 3 == 1:
            lanes_tile(best, 1, n, weights, &steps, state)
        next_step(&steps)


cdef inline void tiny_lanes(bint best, int n, const double* weights, Steps steps) noexcept nogil:
    """With so few states, waiting for a row to pass through memory would take half the time."""
    cdef vec held[MOST_TOTALS]
    cdef int _, k, vectors = LANES // WIDTH
    if n * vectors > REGISTERS // 4:
        dense_lanes(best, n, weights, steps)
        return
    for k in range(n * vectors):
        held[k] = load(steps.source + k * WIDTH)
    for _ in range(steps.count):
        dense_tile(best, False, n, vectors, n, weights, &steps, 0, held)
        next_step(&steps)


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
    bint best, int vectors, Py_ssize_t n, const double* weights, const Steps* steps, size_t k,
    const int* listed, int count,
) noexcept nogil:
    cdef vec totals[MOST_TOTALS]
    cdef int i
    weights += k // SLICE * SLICE * n + k % SLICE
    add_term(best, True, 1, vectors, n, weights, steps.source, NULL, listed[0], True, totals)
    for i in range(1, count):
        add_term(best, True, 1, vectors, n, weights, steps.source, NULL, listed[i], False, totals)
    finish(best, steps, k, 1, vectors, totals)


cdef inline bint step_from_few(
    bint best, Py_ssize_t n, const double* weights, const Steps* steps
) noexcept nogil:
    """Where an observation rules out most states, skip them. It changes no bit of the result."""
    cdef int listed[MOST_LISTED]
    cdef int count = list_possible(best, n, steps.source, listed)
    cdef Py_ssize_t k, size = round_up(n, WIDTH), whole = size - <size_t>size % (8 * WIDTH)
    if count == 0:
        return False
    for k from 0 <= k < whole by 8 * WIDTH:
        listed_tile(best, 8, n, weights, steps, k, listed, count)
    for k from whole <= k < size by WIDTH:
        listed_tile(best, 1, n, weights, steps, k, listed, count)
    return True


cdef inline void dense_serial(
    bint best, Py_ssize_t n, const double* weights, Steps steps
) noexcept nogil:
    cdef Py_ssize_t _, k, size = round_up(n, WIDTH)
    cdef const double* panel
    for _ in range(steps.count):
        k = size if step_from_few(best, n, weights, &steps) else 0
        while k < size:
            panel = weights + <size_t>k // SLICE * SLICE * n + <size_t>k % SLICE
            if size - k >= 8 * WIDTH:
                dense_tile(best, True, 1, 8, n, panel, &steps, k, NULL)
                k += 8 * WIDTH
            elif size - k >= 4 * WIDTH:
                dense_tile(best, True, 1, 4, n, panel, &steps, k, NULL)
                k += 4 * WIDTH
            elif size - k >= 2 * WIDTH:
                dense_tile(best, True, 1, 2, n, panel, &steps, k, NULL)
                k += 2 * WIDTH
            else:
                dense_tile(best, True, 1, 1, n, panel, &steps, k, NULL)
                k += WIDTH
        next_step(&steps)


cdef inline void sparse_steps(
    bint best, bint serial, Py_ssize_t size, Links links, Steps steps
) noexcept nogil:
    cdef const double* weights = links.weights.logs if best else links.weights.plain
    cdef Py_ssize_t _, k, entry
    cdef int v, vectors = 1 if serial else LANES // WIDTH
    cdef vec totals[MOST_VECTORS]
    cdef vec weight
    cdef Cursor cursor
    for _ in range(steps.count):
        for k from 0 <= k < size by vectors * WIDTH:
            cursor = cursor_at(serial, &links, k)
            for v in range(vectors):
                totals[v] = splat(-INFINITY if best else 0)
            for entry in range(cursor.first, cursor.stop):
                weight = weight_at(serial, weights, cursor, entry)
                for v in range(vectors):
                    totals[v] = accumulate(
                        best, totals[v], weight,
                        source_at(serial, &links, cursor, entry, steps.source + v * WIDTH),
                    )
            finish(best, &steps, k, 1, vectors, totals)
        next_step(&steps)


cdef inline void steps_in_form(
    bint best, const Sweep* s, const Links* links, Steps steps
) noexcept nogil:
    cdef Py_ssize_t n = s.model.n_states
    cdef const double* weights = links.weights.logs if best else links.weights.plain
    if links.sources != NULL:
        if s.serial:
            sparse_steps(best, True, s.size, links[0], steps)
        else:
            sparse_steps(best, False, s.size, links[0], steps)
    elif s.serial:
        dense_serial(best, n, weights, steps)
    elif n == 2:
        tiny_lanes(best, 2, weights, steps)
    elif n == 3:
        tiny_lanes(best, 3, weights, steps)
    elif n == 4:
        tiny_lanes(best, 4, weights, steps)
    else:
        dense_lanes(best, n, weights, steps)


cdef void take_steps(const Sweep* s, const Links* links, const Steps* steps) noexcept nogil:
    if s.form == BEST:
        steps_in_form(True, s, links, steps[0])
    else:
        steps_in_form(False, s, links, steps[0])
