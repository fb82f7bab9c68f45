# Families with a struct for each state and column, whose log-density is also linear in a pair of
# features of each cell. That form is quicker, but cancels for a narrow distribution.
#
# If the part's `size` is not 0, weights for linear.pxi begin that far into its parameters. The
# features are [first, second][column], then [seen, other][column]. A complete block has only the
# first two, and a row of ones after them.


cdef inline Part as_linear(const Part* part) noexcept nogil:
    cdef Part linear = part[0]
    linear.parameters += part.size
    linear.n_columns *= 2
    return linear


cdef inline Factor room_for_pairs(
    const Part* part, const Block* block, Py_ssize_t n_kinds
) noexcept nogil:
    cdef Py_ssize_t t, count = n_kinds * part.n_columns, stride = (count + 1) * LANES
    for t in range(block.steps):
        fill(block.scratch + t * stride + count * LANES, LANES, 1)
    return Factor(block.scratch, stride, count, 1)


cdef inline Status fill_pairs(const Part* part, const Block* block, Factor features) noexcept nogil:
    cdef Part linear = as_linear(part)
    fill_linear(&linear, block, features, NULL)
    return OK


cdef const double* sums_of_pairs(
    const Part* part, const Block* block, Factor features
) noexcept nogil:
    """The block's weighted sums of all four features, as [state][feature][column]."""
    cdef Py_ssize_t state, column, n = part.n_columns
    cdef Part linear = as_linear(part)
    cdef double* sums = block.scratch + block.steps * features.stride
    cdef bint complete = features.count == 2 * n
    fill(sums, round_up(4 * n * block.n_states, SLICE), 0)
    features.count += complete
    fold_linear(&linear, block, block.cells, block.stride, features, sums)
    for state in range(block.n_states if complete else 0):
        for column in range(1, n):
            sums[(4 * state + 2) * n + column] = sums[(4 * state + 2) * n]
    return sums
