# Student's t: a normal whose precision is scaled by a hidden gamma variable u.
#
# Its own parameters are the degrees of freedom ν, then for each state and each number p of
# observed cells: what turns the normal's peak into this one's, and ψ(h) - log h at (ν + p) / 2.


cdef struct Tails:
    double dof
    const double* peaks
    const double* digammas


cdef inline Tails tails_of(const Normals* g, Py_ssize_t state) noexcept nogil:
    cdef Py_ssize_t n = g.block.n_states, size = g.n_columns + 1
    cdef const double* tables = g.extras + 2 * n + state * size
    return Tails(g.extras[n + state], tables, tables + n * size)


cdef inline vec seen_entry(
    const Normals* g, const double* table, Py_ssize_t t, Py_ssize_t lane, vec* seen
) noexcept nogil:
    """Count each row's observed cells, and look the count up."""
    cdef double entries[WIDTH]
    cdef int row
    if not g.block.missing:
        seen[0] = splat(g.n_columns)
        return splat(table[g.n_columns])
    seen[0] = count_seen(g.block.x + t * g.block.x_stride + lane, g.n_columns)
    store(entries, seen[0])
    for row in range(WIDTH):
        entries[row] = table[<Py_ssize_t>entries[row]]
    return load(entries)


cdef inline vec log_of_one_plus(vec x) noexcept nogil:
    cdef vec rounded = add(x, splat(1))
    cdef vec lost = sub(x, sub(rounded, splat(1)))
    # The correction matters only near 1, where this is close enough to dividing by `rounded`.
    return fma(lost, larger(sub(splat(1), x), zeros()), log_of_normal(rounded))


cdef inline vec relative_distance(const double* logs, double dof) noexcept nogil:
    return smaller(mul(load(logs), splat(-2 / dof)), splat(DBL_MAX))


cdef Status fill_student(const Part* part, const Block* block) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    cdef Py_ssize_t state, t, lane
    cdef double* cells
    cdef Tails tails
    cdef vec seen, peak, decay, distance, farthest = zeros()
    for state in range(block.n_states):
        tails = tails_of(&g, state)
        component_logs(&g, state, rows_for(&g, state, RowWeights(NULL, 0), NULL), 0, g.spare, LANES)
        for t in range(block.steps):
            cells = block.cells + t * block.stride + state * LANES
            for lane from 0 <= lane < LANES by WIDTH:
                peak = splat(g.peaks[state])
                if block.missing:
                    peak = load(g.row_peaks + t * LANES + lane)
                peak = add(peak, seen_entry(&g, tails.peaks, t, lane, &seen))
                distance = relative_distance(g.spare + t * LANES + lane, tails.dof)
                farthest = larger(farthest, distance)
                decay = log_of_one_plus(distance)
                store(cells + lane, fma(decay, mul(add(seen, splat(tails.dof)), splat(-0.5)), peak))
    # The density is still finite where the distance overflows, so there is no right value.
    return OK if largest_of(farthest) < DBL_MAX else BAD_OBSERVATION


cdef Status fold_student(const Part* part, const Block* block, double* statistics) noexcept nogil:
    """Weigh the moments by E[u], and sum E[log u - u + 1] for the degrees of freedom."""
    cdef Normals g = normals_of(part, block)
    cdef RowWeights posteriors, scaled = RowWeights(g.spare, LANES)
    cdef Py_ssize_t state, t, lane
    cdef double total
    cdef Moments moments
    cdef Tails tails
    cdef Rows rows
    cdef vec seen, excess, excesses, u, weight
    for state in range(block.n_states):
        posteriors = RowWeights(block.cells + state * LANES, block.stride)
        total = total_weight(posteriors, block.steps)
        if total == 0:
            continue
        tails = tails_of(&g, state)
        moments = moments_of(&g, statistics, state)
        rows = rows_for(&g, state, posteriors, &moments)
        component_logs(&g, state, rows, 0, g.spare, LANES)
        excesses = zeros()
        for t in range(block.steps):
            for lane from 0 <= lane < LANES by WIDTH:
                excess = seen_entry(&g, tails.digammas, t, lane, &seen)
                u = div(
                    fma(seen, splat(1 / tails.dof), splat(1)),
                    add(relative_distance(g.spare + t * LANES + lane, tails.dof), splat(1)),
                )
                excess = add(excess, add(log_of_normal(u), sub(splat(1), u)))
                weight = load(posteriors.values + t * block.stride + lane)
                excesses = fma(weight, excess, excesses)
                store(g.spare + t * LANES + lane, mul(weight, u))
        moments.totals[0] += total
        moments.totals[1] += sum_of(excesses)
        add_column_weights(&g, posteriors, total, moments.counts)
        add_moments(&g, rows, scaled, total_weight(scaled, block.steps), &moments)
    return OK
