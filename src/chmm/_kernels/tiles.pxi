# One tile of a transition step, held in registers:
#
#     predicted[j] = Σ_i source[i] * a[i][j]        weighted[j] = predicted[j] * emission[j]
#
# With `best`, Σ is a maximum and * is +.

cdef enum:
    MOST_TOTALS = 16
    MOST_VECTORS = 8


cdef struct Steps:
    # Each step's weighted row is the next one's source. Rows advance by `stride`.
    Py_ssize_t count
    Py_ssize_t stride
    const double* source
    const double* emissions  # NULL to predict only, for one step
    double* predicted  # NULL if not wanted
    double* weighted
    bint passing  # only the last weighted row is wanted, so the others may stay in registers
    double least  # weighted values below this become zero
    const double* alphas  # if set, they multiply the predicted rows: β becomes γ
    # If there are keys, the emissions are looked up and not read: see keyed.pxi.
    int n_keys
    const double* keys
    Py_ssize_t key_stride
    const double* table
    Upcoming* upcoming  # lanes prefetch these as they go


cdef inline double least_kept(const Sweep* s, bint backward) noexcept nogil:
    """A state that is dying would pass through the subnormals, which take Intel cores a hundred
    times as long. Once the guard is counting losses, it allows for dropping specks.
    """
    if s.form != FAST or s.model.mixing or not s.lossy:
        return 0
    return SPECK * s.least_weight if backward else SPECK


cdef inline Steps steps_from(
    const Sweep* s, Py_ssize_t t, Py_ssize_t count, int direction, const double* source,
    double* predicted, double* weighted, const double* alphas,
) noexcept nogil:
    """Steps that take their emissions from the current block's step t on."""
    cdef const double* emissions = weighted if s.n_keys else s.rows + t * s.stride
    # The guard reads every row of a model with small transitions.
    cdef bint passing = s.task.operation == SCORE and (s.form == BEST or s.model.mixing)
    return Steps(
        count, direction * s.stride, source, emissions, predicted, weighted, passing,
        least_kept(s, direction < 0), alphas, s.n_keys, s.keys + t * (LANES // 2),
        direction * (LANES // 2), s.table, queue_for(s, direction < 0),
    )


cdef inline const double* source_of(const Steps* steps, Py_ssize_t t) noexcept nogil:
    if t == 0:
        return steps.source
    return steps.weighted + (t - 1) * steps.stride


cdef inline vec times(bint best, vec a, vec b) noexcept nogil:
    return add(a, b) if best else mul(a, b)


cdef inline vec accumulate(bint best, vec total, vec a, vec b) noexcept nogil:
    return larger(total, add_by_multiplier(a, b)) if best else fma(a, b, total)


cdef inline void weigh(
    bint best, bint stores, int n_keys, const Steps* steps, Py_ssize_t t, size_t k, int rows,
    int vectors, vec* totals,
) noexcept nogil:
    """`n_keys` bounds the keys, or is 0 if the emissions are in rows."""
    cdef vec keys[MOST_VECTORS]
    cdef vec values[MOST_VECTORS]
    cdef const double* table = steps.table + k // LANES * MOST_KEYS if n_keys else NULL
    cdef const double* emissions = steps.emissions + t * steps.stride + k
    cdef double* weighted = steps.weighted + t * steps.stride + k
    cdef int r, v, i
    for v in range(vectors // 2 if n_keys else 0):
        keys[v] = load(steps.keys + t * steps.key_stride + k % LANES // 2 + v * WIDTH)
    for r in range(rows):
        for v in range(vectors // 2 if n_keys else 0):
            look_up_pair(table + r * MOST_KEYS, n_keys, keys[v], values + 2 * v)
        for v in range(0 if n_keys else vectors):
            values[v] = load(emissions + r * LANES + v * WIDTH)
        for v in range(vectors):
            i = r * vectors + v
            totals[i] = times(best, totals[i], values[v])
            if stores:
                store(weighted + r * LANES + v * WIDTH, totals[i])


cdef inline void finish(
    bint best, bint serial, bint stores, const Steps* steps, Py_ssize_t t, Py_ssize_t k, int rows,
    int vectors, vec* totals,
) noexcept nogil:
    """Weigh step t's tile of totals at position k, in place and, if it `stores`, in its row."""
    cdef int r, v
    cdef Py_ssize_t at, first = t * steps.stride + k
    cdef double* predicted = steps.predicted
    cdef const double* alphas = steps.alphas
    if not serial:
        prefetch_some(steps.upcoming, rows * vectors * WIDTH // 8)
    if not best and alphas != NULL:
        for r in range(rows):
            for v in range(vectors):
                at = first + r * LANES + v * WIDTH
                store(predicted + at, mul(totals[r * vectors + v], load(alphas + at)))
    elif predicted != NULL:
        for r in range(rows):
            for v in range(vectors):
                store(predicted + first + r * LANES + v * WIDTH, totals[r * vectors + v])
    if serial or MOST_KEYS == 0 or steps.n_keys == 0:
        if steps.emissions != NULL:
            weigh(best, stores, 0, steps, t, k, rows, vectors, totals)
    elif steps.n_keys <= MOST_KEYS // 2:
        weigh(best, stores, MOST_KEYS // 2, steps, t, k, rows, vectors, totals)
    else:
        weigh(best, stores, MOST_KEYS, steps, t, k, rows, vectors, totals)
    if not best and steps.least:
        for r in range(rows):
            for v in range(vectors):
                at = r * vectors + v
                totals[at] = if_less(totals[at], splat(steps.least), zeros(), totals[at])
                store(steps.weighted + first + r * LANES + v * WIDTH, totals[at])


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
