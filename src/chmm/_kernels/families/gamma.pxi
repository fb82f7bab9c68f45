# Gamma distributions with a point mass at zero, centred on their means. Parameters and
# statistics are laid out as [state][column].

cdef struct GammaColumn:
    double mean
    double log_mean
    double rate
    double log_peak  # of x times the density, at the mean
    double log_zero
    double narrow  # not 0 if the plain deviance would lose digits that matter

cdef struct GammaSums:
    double positives
    double zeros
    double values
    double log_ratios  # of the mean to x
    double deviances


cdef void take_logs(const Block* block, const double* x) noexcept nogil:
    cdef Py_ssize_t t, lane
    cdef vec value
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            value = load(x + t * block.x_stride + lane)
            value = if_less(zeros(), value, value, splat(1))
            store(block.scratch + t * LANES + lane, log_of(value))


cdef inline vec gamma_deviance(const GammaColumn* gamma, vec x, vec log_ratio) noexcept nogil:
    if gamma.narrow:
        return deviance(splat(gamma.mean), x, log_ratio)
    return plain_deviance(splat(gamma.mean), x, log_ratio)


cdef Status fill_centred_gamma(const Part* part, const Block* block) noexcept nogil:
    cdef Py_ssize_t column, state, t, lane, stride = block.stride, x_stride = block.x_stride
    cdef GammaColumn gamma
    cdef const double* values
    cdef const double* logs = block.scratch
    cdef double* cells
    cdef vec x, log_x, term
    for column in range(part.n_columns):
        values = block.x + column * LANES
        take_logs(block, values)
        for state in range(block.n_states):
            gamma = (<const GammaColumn*>part.parameters)[state * part.n_columns + column]
            cells = block.cells + state * LANES
            for t in range(block.steps):
                for lane from 0 <= lane < LANES by WIDTH:
                    x, log_x = load(values + t * x_stride + lane), load(logs + t * LANES + lane)
                    term = gamma_deviance(&gamma, x, sub(splat(gamma.log_mean), log_x))
                    term = fma(term, splat(-gamma.rate), sub(splat(gamma.log_peak), log_x))
                    term = if_seen(x, if_equal(x, zeros(), splat(gamma.log_zero), term))
                    if column:
                        term = add(term, load(cells + t * stride + lane))
                    store(cells + t * stride + lane, term)
    return OK


cdef Status fold_centred_gamma(
    const Part* part, const Block* block, double* statistics
) noexcept nogil:
    cdef Py_ssize_t column, state, t, lane
    cdef GammaColumn gamma
    cdef GammaSums* sums
    cdef vec x, weight, log_ratio, positives, nothings, values, log_ratios, deviances
    for column in range(part.n_columns):
        take_logs(block, block.x + column * LANES)
        for state in range(block.n_states):
            gamma = (<const GammaColumn*>part.parameters)[state * part.n_columns + column]
            positives = nothings = values = log_ratios = deviances = zeros()
            for t in range(block.steps):
                for lane from 0 <= lane < LANES by WIDTH:
                    x = load(block.x + t * block.x_stride + column * LANES + lane)
                    weight = load(block.cells + t * block.stride + state * LANES + lane)
                    nothings = add(nothings, if_equal(x, zeros(), weight, zeros()))
                    weight, x = if_less(zeros(), x, weight, zeros()), or_zero(x)
                    log_ratio = sub(splat(gamma.log_mean), load(block.scratch + t * LANES + lane))
                    positives = add(positives, weight)
                    values = fma(weight, x, values)
                    log_ratios = fma(weight, log_ratio, log_ratios)
                    deviances = fma(weight, gamma_deviance(&gamma, x, log_ratio), deviances)
            sums = <GammaSums*>statistics + state * part.n_columns + column
            sums.positives += sum_of(positives)
            sums.zeros += sum_of(nothings)
            sums.values += sum_of(values)
            sums.log_ratios += sum_of(log_ratios)
            sums.deviances += sum_of(deviances)
    return OK


cdef bint gamma_features(const Part* part, const Block* block, Factor* features) noexcept nogil:
    """log x and x, then whether x is positive or zero. False if the linear form will not do."""
    cdef Py_ssize_t t, k, size = part.n_columns * LANES
    cdef double* out
    cdef vec x, least = splat(1), most = zeros()
    if not part.size:
        return False
    for t in range(block.steps):
        for k from 0 <= k < size by WIDTH:
            x = or_zero(load(block.x + t * block.x_stride + k))
            least, most = smaller(least, x), larger(most, x)
    if any_less(splat(1e100), most):  # its term could pass for NEVER
        return False
    cdef bint complete = not any_less(least, splat(1e-300))
    features[0] = room_for_pairs(part, block, 2 if complete else 4)
    for t in range(block.steps):
        out = block.scratch + t * features.stride
        for k from 0 <= k < size by WIDTH:
            x = load(block.x + t * block.x_stride + k)
            store(out + size + k, or_zero(x))
            if complete:
                store(out + k, log_of_normal(x))
            else:
                store(out + k, log_of(if_less(zeros(), x, x, splat(1))))
                store(out + 2 * size + k, if_less(zeros(), x, splat(1), zeros()))
                store(out + 3 * size + k, if_equal(x, zeros(), splat(1), zeros()))
    return True


cdef Status fill_gamma(const Part* part, const Block* block) noexcept nogil:
    cdef Factor features
    if gamma_features(part, block, &features):
        return fill_pairs(part, block, features)
    return fill_centred_gamma(part, block)


cdef Status fold_gamma(const Part* part, const Block* block, double* statistics) noexcept nogil:
    cdef Py_ssize_t state, k, n = part.n_columns
    cdef const GammaColumn* gamma = <const GammaColumn*>part.parameters
    cdef GammaSums* sums = <GammaSums*>statistics
    cdef Factor features
    cdef double log_ratios
    if not gamma_features(part, block, &features):
        return fold_centred_gamma(part, block, statistics)
    cdef const double* plain = sums_of_pairs(part, block, features)
    for state in range(block.n_states):
        for k from 4 * n * state <= k < 4 * n * state + n:
            log_ratios = plain[2 * n + k] * gamma.log_mean - plain[k]
            sums.positives += plain[2 * n + k]
            sums.zeros += plain[3 * n + k]
            sums.values += plain[n + k]
            sums.log_ratios += log_ratios
            sums.deviances += plain[n + k] + gamma.mean * (log_ratios - plain[2 * n + k])
            gamma += 1
            sums += 1
    return OK
