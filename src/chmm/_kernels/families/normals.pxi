# Normal components: what Gaussian, mixture and Student's t emissions share.
# _engine/normals.pyx packs the parameters and reads the statistics.

include "families/distances.pxi"
include "families/moments.pxi"
include "families/gaps.pxi"


cdef struct Normals:
    const Block* block
    Py_ssize_t n_columns
    bint full
    Py_ssize_t n_scales  # for each component: one for each column, or a matrix
    const double* origin  # a zero for each column
    const double* peaks  # the log-density at the mean
    const double* means
    const double* scales
    const double* marginals  # each column's own peak or, if full, the precision
    const double* extras  # the family's own parameters
    # For a block with missing cells, under the component at hand:
    double* deviations
    double* row_peaks
    double* room
    double* spare  # the family's own scratch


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
    g.origin = part.parameters + 1
    g.peaks = g.origin + n
    g.means = g.peaks + count
    g.scales = g.means + count * n
    g.marginals = g.scales + count * g.n_scales
    g.extras = g.marginals + count * ((n + 1) * (n + 1) if g.full else n)
    g.deviations = block.scratch
    g.row_peaks = g.deviations + block.steps * n * LANES
    g.room = g.row_peaks + block.steps * LANES
    g.spare = g.room + g.full * (n + 1) * (n + 10) * 4
    return g


cdef inline Moments moments_of(const Normals* g, double* statistics, Py_ssize_t c) noexcept nogil:
    cdef Py_ssize_t n = g.n_columns
    cdef double* at = statistics + c * (2 + 4 * n + g.n_scales) + 2
    return Moments(at - 2, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n)


cdef inline vec where_seen(vec x, vec value) noexcept nogil:
    return if_equal(x, x, value, zeros())


cdef inline vec count_seen(const double* x, Py_ssize_t n_columns) noexcept nogil:
    cdef vec count = zeros()
    cdef Py_ssize_t d
    for d in range(n_columns):
        count = add(count, where_seen(load(x + d * LANES), splat(1)))
    return count


cdef void complete_rows(
    const Normals* g, Py_ssize_t c, RowWeights weights, const Moments* moments
) noexcept nogil:
    """Set `deviations`, with missing cells at their expected values, and `row_peaks`.

    If given, `moments` gains the weighted covariance of what was filled in.
    """
    cdef Py_ssize_t t, lane, d, n = g.n_columns
    cdef const double* precision = g.marginals + c * (n + 1) * (n + 1) * g.full
    cdef const double* x
    cdef double* deviations
    cdef vec value, peak, seen, weight
    cdef Gaps gaps
    place_gaps(&gaps, g.room, n)
    for t in range(g.block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            x = g.block.x + t * g.block.x_stride + lane
            deviations = g.deviations + t * n * LANES + lane
            peak = splat(g.peaks[c])
            for d in range(n):
                value = sub(load(x + d * LANES), splat(g.means[c * n + d]))
                store(deviations + d * LANES, where_seen(value, value))
                if not g.full:
                    peak = if_equal(value, value, peak, sub(peak, splat(g.marginals[c * n + d])))
            seen = count_seen(x, n)
            if g.full and any_less(seen, splat(n)):
                weight = splat(1)
                if moments != NULL:
                    weight = load(weights.values + t * weights.stride + lane)
                if any_less(zeros(), weight):
                    find_gaps(&gaps, x)
                    peak = fma(factor_gaps(&gaps, precision), splat(-0.5), peak)
                    peak = fma(sub(splat(n), seen), splat(0.9189385332046728), peak)  # log √(2π)
                    fill_gaps(&gaps, precision, deviations)
                    if moments != NULL:
                        add_gap_covariances(&gaps, weight, moments.second, moments.unseen)
            # A row with nothing in it says exactly nothing, but for a mixture's weight.
            peak = if_equal(seen, zeros(), splat(g.extras[c]), peak)
            store(g.row_peaks + t * LANES + lane, peak)


cdef inline Rows rows_for(
    const Normals* g, Py_ssize_t c, RowWeights weights, const Moments* moments
) noexcept nogil:
    cdef Py_ssize_t n = g.n_columns
    cdef const Block* block = g.block
    if not block.missing:
        return Rows(block.x, block.x_stride, block.steps, n, g.means + c * n, block.upcoming)
    complete_rows(g, c, weights, moments)
    return Rows(g.deviations, n * LANES, block.steps, n, g.origin, block.upcoming)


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
    cdef Py_ssize_t c, t
    cdef Rows rows
    for c in range(first, first + count):
        rows = rows_for(g, c, RowWeights(NULL, 0), NULL)
        if g.block.missing:
            component_logs(g, c, rows, 0, out, stride)
            for t in range(rows.steps):
                add_multiple(out + t * stride, splat(1), g.row_peaks + t * LANES, LANES // WIDTH)
        elif g.full:
            component_logs(g, c, rows, g.peaks[c], out, stride)
        else:
            diagonal_logs(count, rows, g.scales + c * g.n_scales, g.peaks + c, out, stride)
            return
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
                        seen, where_seen(x, load(weights.values + t * weights.stride + lane))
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
    cdef double total
    for c in range(first, first + count):
        own.values = weights.values + (c - first) * LANES
        moments = moments_of(g, statistics, c)
        total = total_weight(own, g.block.steps)
        moments.totals[0] += total
        if total > 0 and (g.full or g.block.missing):
            add_moments(g, rows_for(g, c, own, &moments), own, total, &moments)
        elif total > 0:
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
                diagonal_moments(
                    rows_for(g, waiting[i], own, NULL), d, own, moments.first, moments.second
                )
        n_waiting = 0
