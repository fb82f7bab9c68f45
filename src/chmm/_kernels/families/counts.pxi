# Poisson and multinomial counts. The weights (see linear.pxi) are the logs of the rates or
# probabilities, and then their negatives. Large counts take a centred form instead, in which
# a multinomial is Poisson counts given their total.
#
# A multinomial's missing cells merge into one outcome, which takes the rest of the part's `size`
# trials. That is -1 if they are unknown.


cdef inline vec row_total(const Part* part, const double* x) noexcept nogil:
    cdef vec total = zeros()
    cdef Py_ssize_t column
    for column in range(part.n_columns):
        total = add(total, or_zero(load(x + column * LANES)))
    return total


cdef inline vec unseen_trials(const Part* part, const double* x) noexcept nogil:
    """Zero if the row is complete or wholly missing; negative if its total cannot be right."""
    cdef vec seen = zeros(), rest = sub(splat(part.size), row_total(part, x))
    cdef Py_ssize_t column
    for column in range(part.n_columns):
        seen = add(seen, if_seen(load(x + column * LANES), splat(1)))
    return if_equal(mul(seen, sub(seen, splat(part.n_columns))), zeros(), zeros(), rest)


cdef inline vec unseen_probability(
    const Part* part, Py_ssize_t state, const double* x
) noexcept nogil:
    cdef const double* negatives = weights_of(part, state) + part.n_columns
    cdef vec count, total = zeros()
    cdef Py_ssize_t column
    for column in range(part.n_columns):
        count = load(x + column * LANES)
        total = sub(total, if_equal(count, count, zeros(), splat(negatives[column])))
    return total


cdef void fill_centred(const Part* part, const Block* block, const double* totals) noexcept nogil:
    """`totals` is a multinomial's, or NULL. The start of the scratch space is overwritten."""
    cdef Py_ssize_t t, lane, state, column, n_columns = part.n_columns
    cdef const double* x
    cdef const double* weights
    cdef double* logs = block.scratch
    cdef vec count, log_count, shared, cell, term
    cdef vec total = splat(1), log_total = zeros()
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            x = block.x + t * block.x_stride + lane
            shared = zeros()
            if totals != NULL:
                total = load(totals + t * LANES + lane)
                log_total = log_of_count(total)
                shared = sub(shared, log_peak(total, log_total))
            for column in range(n_columns):
                count = or_zero(load(x + column * LANES))
                log_count = log_of_count(count)
                store(logs + column * WIDTH, sub(log_count, log_total))
                shared = add(shared, log_peak(count, log_count))
            for state in range(block.n_states):
                weights = weights_of(part, state)
                cell = shared
                for column in range(n_columns):
                    count = load(x + column * LANES)
                    term = deviance(
                        count,
                        mul(total, splat(-weights[n_columns + column])),
                        sub(load(logs + column * WIDTH), splat(weights[column])),
                    )
                    cell = sub(cell, if_seen(count, term))
                store(block.cells + t * block.stride + state * LANES + lane, or_impossible(cell))


cdef void add_unseen(
    bint centred, const Part* part, const Block* block, const double* totals, const double* rests
) noexcept nogil:
    """Add the merged outcome's term, in the form that the other outcomes' took."""
    cdef Py_ssize_t t, lane, state
    cdef double* cell
    cdef vec total, rest, shared, probability, term, log_share = zeros()
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            total, rest = load(totals + t * LANES + lane), load(rests + t * LANES + lane)
            if centred:
                shared = log_peak(rest, log_of_count(rest))
                log_share = sub(log_of_count(rest), log_of_count(total))
            else:
                shared = looked_up(minus_log_factorials, SMALL_COUNT, rest)
            for state in range(block.n_states):
                probability = unseen_probability(part, state, block.x + t * block.x_stride + lane)
                term = larger(log_of(probability), splat(NEVER))
                if centred:
                    term = deviance(rest, mul(total, probability), sub(log_share, term))
                    term = sub(shared, term)
                else:
                    term = fma(rest, term, shared)
                cell = block.cells + t * block.stride + state * LANES + lane
                store(cell, or_impossible(add(load(cell), term)))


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
        fill_centred(part, block, NULL)
    return OK


cdef Status fold_poisson(const Part* part, const Block* block, double* sums) noexcept nogil:
    fold_linear(part, block, block.cells, block.stride, paired_features(part, block, 0), sums)
    return OK


cdef Status fill_multinomial(const Part* part, const Block* block) noexcept nogil:
    cdef Py_ssize_t t, k, size = block.steps * LANES
    cdef double* totals = block.scratch + 2 * part.n_columns * size
    cdef double* rests = totals + size
    cdef double* shared = rests + size
    cdef double* of_totals = shared + size
    cdef const double* x
    cdef vec rest, least = zeros()
    for t in range(block.steps):
        for k from 0 <= k < LANES by WIDTH:
            x = block.x + t * block.x_stride + k
            rest = unseen_trials(part, x) if block.missing else zeros()
            least = smaller(least, rest)
            store(rests + t * LANES + k, rest)
            store(totals + t * LANES + k, add(rest, row_total(part, x)))
    if any_less(least, zeros()):
        return BAD_OBSERVATION

    cdef Factor counts
    cdef bint small = factorial_terms(Factor(totals, LANES, 1, 1), block.steps, of_totals)
    if small:
        counts = paired_features(part, block, 0) if block.missing else observed_values(part, block)
        counts.count = part.n_columns
        factorial_terms(counts, block.steps, shared)
        for k from 0 <= k < size by WIDTH:
            store(shared + k, sub(load(shared + k), load(of_totals + k)))
        fill_linear(part, block, counts, shared)
    else:
        fill_centred(part, block, totals)
    if block.missing:
        add_unseen(not small, part, block, totals, rests)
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
    cdef vec rest, weight, probability
    cdef Factor features = paired_features(part, block, 0)
    for t in range(block.steps):
        unseen = block.scratch + (2 * t + 1) * size
        for k from 0 <= k < size by WIDTH:
            store(unseen + k, sub(splat(1), load(unseen + k)))
        for lane from 0 <= lane < LANES by WIDTH:
            x = block.x + t * block.x_stride + lane
            rest = unseen_trials(part, x)
            for k in range(block.n_states):
                weight = mul(rest, load(block.cells + t * block.stride + k * LANES + lane))
                probability = larger(unseen_probability(part, k, x), splat(1e-290))
                store(draws + t * stride + k * LANES + lane, div(weight, probability))
    features.count = part.n_columns
    fold_linear(part, block, block.cells, block.stride, features, sums)
    features.values += size
    fold_linear(part, block, draws, stride, features, sums + part.n_columns)
    return OK
