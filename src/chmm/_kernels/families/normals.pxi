# Normal components: what Gaussian, mixture and Student's t emissions share.
# _engine/normals.pyx packs the parameters and reads the statistics.

include "families/distances.pxi"
include "families/moments.pxi"
include "families/masked.pxi"
include "families/patterns.pxi"
include "families/gaps.pxi"


cdef struct Normals:
    const Block* block
    Py_ssize_t n_columns
    bint full
    Py_ssize_t n_scales  # for each component: one for each column, or a matrix
    const double* origin  # a zero for each column
    const double* peaks  # the log-density at the mean
    const double* means
    const double* shifts  # see `Rows`
    const double* scales
    const double* marginals  # each column's own peak or, if full, the precision
    const double* extras  # the family's own parameters
    # For a block with missing cells, under the component at hand:
    double* deviations
    double* row_peaks
    double* room
    double* spare  # the family's own scratch
    double* gaps  # if full
    Py_ssize_t n_gaps


# One component's statistics.
cdef struct Moments:
    double* totals  # its weight, and one sum that is the family's own
    double* counts  # the weight of each column
    double* masses  # the same, under the weights that the moments take
    double* unseen  # the share of the squares that missing cells are expected to have
    double* first
    double* second


cdef inline Normals normals_of(const Part* part, const Block* block) noexcept nogil:
    cdef Normals g
    cdef Py_ssize_t n = part.n_columns, count = block.n_states * part.size
    g.block = block
    g.n_columns = n
    g.full = part.parameters[0] != 0
    g.n_scales = n * n if g.full else n
    g.origin = part.parameters + 2
    g.peaks = g.origin + n
    g.means = g.peaks + count
    g.shifts = g.means + count * n if part.parameters[1] else NULL
    g.scales = g.means + 2 * count * n
    g.marginals = g.scales + count * g.n_scales
    g.extras = g.marginals + count * ((n + 1) * (n + 1) if g.full else n)
    g.deviations = block.scratch
    g.row_peaks = g.deviations + block.steps * n * LANES
    g.room = g.row_peaks + block.steps * LANES
    g.spare = g.room + g.full * (n + 1) * (n + 14) * 4
    g.gaps, g.n_gaps = g.spare + block.steps * part.size * LANES, 0
    if g.full and block.missing:
        g.n_gaps = sort_gaps(block, n, g.gaps, g.row_peaks, <int32_t*>g.room)
    return g


cdef inline Moments moments_of(const Normals* g, double* statistics, Py_ssize_t c) noexcept nogil:
    cdef Py_ssize_t n = g.n_columns
    cdef double* at = statistics + c * (2 + 4 * n + g.n_scales) + 2
    return Moments(at - 2, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n)


cdef void complete_rows(
    const Normals* g, Py_ssize_t c, RowWeights weights, const Moments* moments
) noexcept nogil:
    """Set `deviations`, with missing cells at their expected values, and `row_peaks`.

    If given, `moments` gains the weighted covariance of what was filled in.
    """
    cdef Py_ssize_t t, lane, d, n = g.n_columns
    cdef const double* x
    cdef double* deviations
    cdef vec value, peak, seen, empty = zeros()
    for t in range(g.block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            x = g.block.x + t * g.block.x_stride + lane
            deviations = g.deviations + t * n * LANES + lane
            peak, seen = splat(g.peaks[c]), zeros()
            for d in range(n):
                value = sub(load(x + d * LANES), splat(g.means[c * n + d]))
                store(deviations + d * LANES, if_seen(value, value))
                seen = if_equal(value, value, splat(1), seen)
                if not g.full:
                    peak = if_equal(value, value, peak, sub(peak, splat(g.marginals[c * n + d])))
            # A row with nothing in it says exactly nothing, but for a mixture's weight.
            store(g.row_peaks + t * LANES + lane, if_equal(seen, zeros(), splat(g.extras[c]), peak))
            if moments != NULL:
                value = load(weights.values + t * weights.stride + lane)
                empty = add(empty, if_equal(seen, zeros(), value, zeros()))
    if g.full:
        solve_gaps(g, c, weights, moments, sum_of(empty))


cdef void solve_gaps(
    const Normals* g, Py_ssize_t c, RowWeights weights, const Moments* moments, double empty
) noexcept nogil:
    """`empty` is the weight of the rows that are wholly missing."""
    cdef Py_ssize_t index, row, n = g.n_columns
    cdef Gaps* gaps
    cdef Solver solver = solver_in(
        <double*>gaps_at(g.room, n, 1), n, g.marginals + c * (n + 1) * (n + 1)
    )
    cdef double own[WIDTH]
    for index in range(g.n_gaps):
        gaps = gaps_at(g.gaps, n, index)
        if moments != NULL:
            for row in range(WIDTH):
                own[row] = weights.values[offset_of(gaps.places[row], weights.stride)]
            if not any_less(zeros(), load(own)):
                continue
        fill_gaps(&solver, gaps, g.means + c * n, g.deviations, g.row_peaks)
        if moments != NULL:
            add_gap_covariances(&solver, gaps, own, moments.second, moments.unseen)
    if empty > 0:
        gaps = gaps_at(g.room, n, 0)
        lack_everything(gaps, n)
        gather_precision(&solver, gaps)
        for row in range(n):
            store(factor_row(&solver, n) + row * WIDTH, zeros())
        factor_gaps(&solver, n)
        store(own, zeros())
        own[0] = empty
        add_gap_covariances(&solver, gaps, own, moments.second, moments.unseen)


cdef inline Rows raw_rows(const Normals* g, Py_ssize_t c) noexcept nogil:
    cdef const Block* block = g.block
    cdef Py_ssize_t n = g.n_columns
    cdef const double* shifts = g.shifts
    if shifts != NULL:
        shifts += c * n
    return Rows(block.x, block.x_stride, block.steps, n, g.means + c * n, shifts, block.upcoming)


cdef inline Rows rows_for(
    const Normals* g, Py_ssize_t c, RowWeights weights, const Moments* moments
) noexcept nogil:
    cdef Py_ssize_t n = g.n_columns
    cdef const Block* block = g.block
    if not block.missing:
        return raw_rows(g, c)
    complete_rows(g, c, weights, moments)
    return Rows(g.deviations, n * LANES, block.steps, n, g.origin, g.origin, block.upcoming)


cdef inline void component_logs(
    const Normals* g, Py_ssize_t c, Rows rows, double peak, double* out, Py_ssize_t stride
) noexcept nogil:
    """The given peak, less half the squared Mahalanobis distance."""
    if g.full:
        full_logs(rows, g.scales + c * g.n_scales, peak, out, stride)
    else:
        diagonal_logs(1, rows, g.scales + c * g.n_scales, &peak, out, stride)


cdef void normal_logs(
    const Normals* g, Py_ssize_t first, Py_ssize_t count, double* out, Py_ssize_t stride
) noexcept nogil:
    """The log-densities of `count` components, as [step][component][lane]."""
    cdef Py_ssize_t c, t, at = first * g.n_scales
    cdef Rows rows = raw_rows(g, first)
    if not g.full and g.block.missing:
        masked_logs(count, rows, g.scales + at, g.marginals + at, g.extras + first, out, stride)
    elif not g.full:
        diagonal_logs(count, rows, g.scales + at, g.peaks + first, out, stride)
    for c in range(first, first + count * g.full):
        rows = rows_for(g, c, RowWeights(NULL, 0), NULL)
        component_logs(g, c, rows, 0 if g.block.missing else g.peaks[c], out, stride)
        for t in range(rows.steps * g.block.missing):
            add_multiple(out + t * stride, splat(1), g.row_peaks + t * LANES, LANES // WIDTH)
        out += LANES


cdef void add_column_weights(
    const Normals* g, RowWeights weights, double total, double* out
) noexcept nogil:
    """Under a full covariance, cells that were filled in count as well."""
    cdef Py_ssize_t t, lane, d
    cdef vec seen, x
    for d in range(g.n_columns):
        if g.block.missing and not g.full:
            seen = zeros()
            for t in range(g.block.steps):
                for lane from 0 <= lane < LANES by WIDTH:
                    x = load(g.block.x + t * g.block.x_stride + d * LANES + lane)
                    seen = add(
                        seen, if_seen(x, load(weights.values + t * weights.stride + lane))
                    )
            total = sum_of(seen)
        out[d] += total


cdef inline void add_moments(
    const Normals* g, Rows rows, RowWeights weights, double total, const Moments* moments
) noexcept nogil:
    cdef Py_ssize_t d
    add_column_weights(g, weights, total, moments.masses)
    if g.full:
        full_moments(rows, weights, moments.first, moments.second)
    else:
        for d from 0 <= d < g.n_columns by column_tile():
            diagonal_moments(rows, d, weights, moments.first, moments.second)


cdef void fold_normals(
    const Normals* g, Py_ssize_t first, Py_ssize_t count, RowWeights weights, double* statistics
) noexcept nogil:
    """The weights are [step][component][lane]. `counts` is left alone, as it equals `masses`."""
    cdef Py_ssize_t waiting[LANES]
    cdef Py_ssize_t c, d, i, n_waiting = 0
    cdef RowWeights own = weights
    cdef Moments moments
    cdef Rows rows
    cdef double total
    for c in range(first, first + count):
        own.values = weights.values + (c - first) * LANES
        moments = moments_of(g, statistics, c)
        total = total_weight(own, g.block.steps)
        moments.totals[0] += total
        if total > 0 and g.full:
            add_moments(g, rows_for(g, c, own, &moments), own, total, &moments)
        elif total > 0:
            if not g.block.missing:
                add_column_weights(g, own, total, moments.masses)
            waiting[n_waiting] = c
            n_waiting += 1
        if n_waiting < LANES and c < first + count - 1:
            continue
        # Several components share each few columns while those are in the nearest cache.
        for d from 0 <= d < g.n_columns by column_tile():
            for i in range(n_waiting):
                own.values = weights.values + (waiting[i] - first) * LANES
                moments = moments_of(g, statistics, waiting[i])
                rows = raw_rows(g, waiting[i])
                if g.block.missing:
                    masked_moments(rows, d, own, moments.masses, moments.first, moments.second)
                else:
                    diagonal_moments(rows, d, own, moments.first, moments.second)
        n_waiting = 0
