# Angles. With d the angle from the mean, cos(d) - 1 = -2 sin²(d / 2), which does not cancel.
# Parameters and statistics are laid out as [state][column].

cdef struct VonMisesColumn:
    double sine  # of half the mean
    double cosine
    double concentration
    double log_peak

cdef struct VonMisesSums:
    double weights
    double versines  # 1 - cos(d)
    double sines


cdef void take_half_angles(const Block* block, const double* x) noexcept nogil:
    """As [step][sine, cosine][lane], NaN where x is missing."""
    cdef Py_ssize_t t, lane
    cdef vec sine, cosine
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            half_angle(load(x + t * block.x_stride + lane), &sine, &cosine)
            store(block.scratch + 2 * t * LANES + lane, sine)
            store(block.scratch + (2 * t + 1) * LANES + lane, cosine)


cdef inline vec combined(const double* halves, double of_sine, double of_cosine) noexcept nogil:
    return fma(load(halves), splat(of_sine), mul(load(halves + LANES), splat(of_cosine)))


cdef Status fill_centred_angles(const Part* part, const Block* block) noexcept nogil:
    cdef Py_ssize_t column, state, t, lane, stride = block.stride
    cdef VonMisesColumn angle
    cdef const double* halves = block.scratch
    cdef double* cells
    cdef vec sine, term
    for column in range(part.n_columns):
        take_half_angles(block, block.x + column * LANES)
        for state in range(block.n_states):
            angle = (<const VonMisesColumn*>part.parameters)[state * part.n_columns + column]
            cells = block.cells + state * LANES
            for t in range(block.steps):
                for lane from 0 <= lane < LANES by WIDTH:
                    sine = combined(halves + 2 * t * LANES + lane, angle.cosine, -angle.sine)
                    term = or_zero(
                        fma(mul(sine, sine), splat(-2 * angle.concentration), splat(angle.log_peak))
                    )
                    if column:
                        term = add(term, load(cells + t * stride + lane))
                    store(cells + t * stride + lane, term)
    return OK


cdef Status fold_centred_angles(
    const Part* part, const Block* block, double* statistics
) noexcept nogil:
    cdef Py_ssize_t column, state, t, lane
    cdef VonMisesColumn angle
    cdef VonMisesSums* sums
    cdef const double* halves
    cdef vec sine, cosine, weight, weights, squares, products
    for column in range(part.n_columns):
        take_half_angles(block, block.x + column * LANES)
        for state in range(block.n_states):
            angle = (<const VonMisesColumn*>part.parameters)[state * part.n_columns + column]
            weights = squares = products = zeros()
            for t in range(block.steps):
                for lane from 0 <= lane < LANES by WIDTH:
                    halves = block.scratch + 2 * t * LANES + lane
                    sine = combined(halves, angle.cosine, -angle.sine)
                    cosine = or_zero(combined(halves, angle.sine, angle.cosine))
                    weight = load(block.cells + t * block.stride + state * LANES + lane)
                    weights = add(weights, if_seen(sine, weight))
                    sine = or_zero(sine)
                    squares = fma(mul(weight, sine), sine, squares)
                    products = fma(mul(weight, sine), cosine, products)
            sums = <VonMisesSums*>statistics + state * part.n_columns + column
            sums.weights += sum_of(weights)
            sums.versines += 2 * sum_of(squares)
            sums.sines += 2 * sum_of(products)
    return OK


cdef Factor angle_features(const Part* part, const Block* block) noexcept nogil:
    """cos x and sin x, then whether x is seen."""
    cdef Py_ssize_t t, k, size = part.n_columns * LANES
    cdef Factor features = room_for_pairs(part, block, 2 + block.missing)
    cdef double* out
    cdef vec sine, cosine
    for t in range(block.steps):
        out = block.scratch + t * features.stride
        for k from 0 <= k < size by WIDTH:
            half_angle(load(block.x + t * block.x_stride + k), &sine, &cosine)
            store(out + k, or_zero(mul(sub(cosine, sine), add(cosine, sine))))
            store(out + size + k, or_zero(mul(add(sine, sine), cosine)))
            if block.missing:
                store(out + 2 * size + k, if_seen(sine, splat(1)))
    return features


cdef Status fill_von_mises(const Part* part, const Block* block) noexcept nogil:
    if part.size:
        return fill_pairs(part, block, angle_features(part, block))
    return fill_centred_angles(part, block)


cdef Status fold_von_mises(const Part* part, const Block* block, double* statistics) noexcept nogil:
    cdef Py_ssize_t state, k, n = part.n_columns
    cdef const VonMisesColumn* angle = <const VonMisesColumn*>part.parameters
    cdef VonMisesSums* sums = <VonMisesSums*>statistics
    cdef double sine, cosine
    if not part.size:
        return fold_centred_angles(part, block, statistics)
    cdef const double* plain = sums_of_pairs(part, block, angle_features(part, block))
    for state in range(block.n_states):
        for k from 4 * n * state <= k < 4 * n * state + n:
            sine, cosine = 2 * angle.sine * angle.cosine, 1 - 2 * angle.sine * angle.sine
            sums.weights += plain[2 * n + k]
            sums.versines += plain[2 * n + k] - (cosine * plain[k] + sine * plain[n + k])
            sums.sines += cosine * plain[n + k] - sine * plain[k]
            angle += 1
            sums += 1
    return OK
