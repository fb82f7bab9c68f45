# Log-densities that are linear in a few features of the observation.
#
# Such a family's parameters have a row for each state: two weights for each column, as
# [first feature][column] and [second feature][column], and then a bias. Its statistics are the
# features' sums, laid out like the weights. A weight of -inf is given as NEVER, since a feature
# of zero must cancel it.

cdef extern from *:
    const double NEVER "(-0x1p900)"

cdef enum:
    LINEAR_TILE = 4


cdef inline vec or_zero(vec x) noexcept nogil:
    return if_equal(x, x, x, zeros())


cdef inline vec or_impossible(vec total) noexcept nogil:
    return if_less(total, splat(NEVER / 2), splat(-INFINITY), total)


cdef inline const double* weights_of(const Part* part, Py_ssize_t state) noexcept nogil:
    return part.parameters + state * (2 * part.n_columns + 1)


cdef inline Factor observed_values(const Part* part, const Block* block) noexcept nogil:
    return Factor(block.x, block.x_stride, part.n_columns, 1)


cdef Factor paired_features(const Part* part, const Block* block, double slope) noexcept nogil:
    """x and 1 + slope * x, both zero where x is missing, at the start of the scratch space."""
    cdef Py_ssize_t t, k, size = part.n_columns * LANES
    cdef double* features
    cdef vec x
    for t in range(block.steps):
        features = block.scratch + 2 * t * size
        for k from 0 <= k < size by WIDTH:
            x = load(block.x + t * block.x_stride + k)
            store(features + k, or_zero(x))
            store(features + size + k, if_seen(x, fma(x, splat(slope), splat(1))))
    return Factor(block.scratch, 2 * size, 2 * part.n_columns, 1)


cdef inline void linear_tile(
    int rows, const Part* part, const Block* block, Py_ssize_t state, Factor features,
    const double* shared,
) noexcept nogil:
    cdef vec totals[LINEAR_TILE][2]
    cdef vec biases[LINEAR_TILE]
    cdef vec values[2]
    cdef const double* weights = weights_of(part, state)
    cdef double* cells = block.cells + state * LANES
    cdef Py_ssize_t t, lane, k, stride = block.stride, row = 2 * part.n_columns + 1
    cdef int i, j
    for i in range(rows):
        biases[i] = splat(weights[i * row + row - 1] if features.count == part.n_columns else 0)
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by 2 * WIDTH:
            for j in range(2):
                values[j] = zeros() if shared == NULL else load(
                    shared + t * LANES + lane + j * WIDTH
                )
                for i in range(rows):
                    totals[i][j] = add(biases[i], values[j])
            for k in range(features.count):
                for j in range(2):
                    values[j] = load(
                        features.values + t * features.stride + k * LANES + lane + j * WIDTH
                    )
                    for i in range(rows):
                        totals[i][j] = fma(values[j], splat(weights[i * row + k]), totals[i][j])
            for i in range(rows):
                for j in range(2):
                    store(
                        cells + t * stride + i * LANES + lane + j * WIDTH,
                        or_impossible(totals[i][j]),
                    )


cdef void fill_linear(
    const Part* part, const Block* block, Factor features, const double* shared
) noexcept nogil:
    """Without second features the bias stands in for them. `shared` is added in every state."""
    cdef Py_ssize_t state, left
    for state from 0 <= state < block.n_states by LINEAR_TILE:
        left = block.n_states - state
        if left == 1:
            linear_tile(1, part, block, state, features, shared)
        elif left == 2:
            linear_tile(2, part, block, state, features, shared)
        elif left == 3:
            linear_tile(3, part, block, state, features, shared)
        else:
            linear_tile(4, part, block, state, features, shared)


cdef inline void fold_linear(
    const Part* part, const Block* block, const double* posteriors, Py_ssize_t stride,
    Factor features, double* sums,
) noexcept nogil:
    cdef Factor weights = Factor(posteriors, stride, block.n_states, 2 * part.n_columns)
    add_products(weights, features, block.steps, sums, NULL)


cdef Status fill_bernoulli(const Part* part, const Block* block) noexcept nogil:
    fill_linear(part, block, paired_features(part, block, -1), NULL)
    return OK


cdef Status fold_bernoulli(const Part* part, const Block* block, double* sums) noexcept nogil:
    fold_linear(part, block, block.cells, block.stride, paired_features(part, block, -1), sums)
    return OK
