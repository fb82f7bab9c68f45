# Poisson and multinomial counts. The weights (see linear.pxi) are the logs of the rates or
# probabilities, and then their negatives. Large counts take a centred form instead, in which
# a multinomial is Poisson counts given their total.


cdef inline vec row_total(const Part* part, const double* x) noexcept nogil:
    cdef vec total = zeros()
    cdef Py_ssize_t column
    for column in range(part.n_columns):
        total = add(total, or_zero(load(x + column * LANES)))
    return total


cdef inline vec seen_probability(
    const Part* part, Py_ssize_t state, const double* x
) noexcept nogil:
    """Of the columns that are not missing. It is kept positive, to divide by."""
    cdef const double* negatives = weights_of(part, state) + part.n_columns
    cdef vec total = zeros()
    cdef Py_ssize_t column
    for column in range(part.n_columns):
        total = sub(total, if_seen(load(x + column * LANES), splat(negatives[column])))
    return larger(total, splat(1e-290))


cdef inline void fill_centred(
    bint given_total, const Part* part, const Block* block
) noexcept nogil:
    cdef Py_ssize_t t, lane, state, column, n_columns = part.n_columns
    cdef const double* x
    cdef const double* weights
    cdef double* logs = block.scratch
    cdef vec count, log_count, shared, cell, term, scale, log_scale
    cdef vec total = splat(1), log_total = zeros()
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            x = block.x + t * block.x_stride + lane
            shared = zeros()
            if given_total:
                total = row_total(part, x)
                log_total = log_of(larger(total, splat(1)))
                shared = sub(shared, log_peak(total, log_total))
            for column in range(n_columns):
                count = or_zero(load(x + column * LANES))
                log_count = log_of(larger(count, splat(1)))
                store(logs + column * WIDTH, log_count)
                shared = add(shared, log_peak(count, log_count))
            for state in range(block.n_states):
                weights = weights_of(part, state)
                scale, log_scale, cell = total, log_total, shared
                if given_total and block.missing:
                    term = seen_probability(part, state, x)
                    scale, log_scale = div(total, term), sub(log_total, log_of(term))
                for column in range(n_columns):
                    count = load(x + column * LANES)
                    term = deviance(
                        count,
                        mul(scale, splat(-weights[n_columns + column])),
                        sub(load(logs + column * WIDTH), add(log_scale, splat(weights[column]))),
                    )
                    cell = sub(cell, if_seen(count, term))
                store(block.cells + t * block.stride + state * LANES + lane, or_impossible(cell))


cdef inline void sum_factorials(
    int size, Factor counts, Py_ssize_t steps, double* sums
) noexcept nogil:
    cdef Py_ssize_t t, lane, k
    cdef const double* row
    cdef vec total
    for t in range(steps):
        for lane from 0 <= lane < LANES by WIDTH:
            row = counts.values + t * counts.stride + lane
            total = looked_up(minus_log_factorials, size, load(row))
            for k in range(1, counts.count):
                total = add(total, looked_up(minus_log_factorials, size, load(row + k * LANES)))
            store(sums + t * LANES + lane, total)


cdef bint factorial_terms(Factor counts, Py_ssize_t steps, double* sums) noexcept nogil:
    """Minus the sum of each row's log-factorials, unless some count is large."""
    cdef Py_ssize_t t, k
    cdef vec top = zeros(), other = zeros()
    for t in range(steps):
        for k from t * counts.stride <= k < t * counts.stride + counts.count * LANES by 2 * WIDTH:
            top = larger(top, load(counts.values + k))
            other = larger(other, load(counts.values + k + WIDTH))
    cdef double largest = largest_of(larger(top, other))
    if largest < 32 and LOOKUP_LIMIT == 32:
        sum_factorials(32, counts, steps, sums)
    elif largest < 64 and LOOKUP_LIMIT == 32:
        sum_factorials(64, counts, steps, sums)
    elif largest < SMALL_COUNT:
        sum_factorials(SMALL_COUNT, counts, steps, sums)
    return largest < SMALL_COUNT


cdef Status fill_poisson(const Part* part, const Block* block) noexcept nogil:
    cdef double* shared = block.scratch + block.steps * 2 * part.n_columns * LANES
    cdef Factor features = (
        paired_features(part, block, 0) if block.missing else observed_values(part, block)
    )
    cdef Factor counts = Factor(features.values, features.stride, part.n_columns, 1)
    if factorial_terms(counts, block.steps, shared):
        fill_linear(part, block, features, shared)
    else:
        fill_centred(False, part, block)
    return OK


cdef Status fold_poisson(const Part* part, const Block* block, double* sums) noexcept nogil:
    fold_linear(part, block, block.cells, block.stride, paired_features(part, block, 0), sums)
    return OK


cdef Status fill_multinomial(const Part* part, const Block* block) noexcept nogil:
    cdef Py_ssize_t t, k, size = block.steps * LANES
    cdef double* shared = block.scratch
    cdef double* totals = block.scratch + size
    for t in range(block.steps):
        for k from 0 <= k < LANES by WIDTH:
            store(totals + t * LANES + k, row_total(part, block.x + t * block.x_stride + k))
    if block.missing or not factorial_terms(Factor(totals, LANES, 1, 1), block.steps, totals):
        fill_centred(True, part, block)
        return OK
    factorial_terms(observed_values(part, block), block.steps, shared)
    for k from 0 <= k < size by WIDTH:
        store(shared + k, sub(load(shared + k), load(totals + k)))
    fill_linear(part, block, observed_values(part, block), shared)
    return OK


cdef Status fold_multinomial(const Part* part, const Block* block, double* sums) noexcept nogil:
    """A missing cell's expected count is its probability times the second sum."""
    if not block.missing:
        fold_linear(part, block, block.cells, block.stride, observed_values(part, block), sums)
        return OK
    cdef Py_ssize_t t, lane, k, size = part.n_columns * LANES, stride = block.n_states * LANES
    cdef double* draws = block.scratch + 2 * block.steps * size
    cdef double* unseen
    cdef const double* x
    cdef vec total, weight
    cdef Factor features = paired_features(part, block, 0)
    for t in range(block.steps):
        unseen = block.scratch + (2 * t + 1) * size
        for k from 0 <= k < size by WIDTH:
            store(unseen + k, sub(splat(1), load(unseen + k)))
        for lane from 0 <= lane < LANES by WIDTH:
            x = block.x + t * block.x_stride + lane
            total = row_total(part, x)
            for k in range(block.n_states):
                weight = mul(total, load(block.cells + t * block.stride + k * LANES + lane))
                store(
                    draws + t * stride + k * LANES + lane, div(weight, seen_probability(part, k, x))
                )
    features.count = part.n_columns
    fold_linear(part, block, block.cells, block.stride, features, sums)
    features.values += size
    fold_linear(part, block, draws, stride, features, sums + part.n_columns)
    return OK
