# The observations are the log-densities themselves, with a column for each state.


cdef Status fill_precomputed(const Part* part, const Block* block) noexcept nogil:
    cdef Py_ssize_t t, lane, k
    cdef const double* row
    cdef vec x, seen, uneven = zeros()
    for t in range(block.steps):
        row = block.x + t * block.x_stride
        for lane from 0 <= lane < LANES by WIDTH:
            seen = if_seen(load(row + lane), splat(1))
            for k from lane <= k < part.n_columns * LANES by LANES:
                x = load(row + k)
                if block.missing:
                    uneven = if_equal(if_seen(x, splat(1)), seen, uneven, splat(1))
                store(block.cells + t * block.stride + k, or_zero(x))
    return BAD_OBSERVATION if any_less(zeros(), uneven) else OK


cdef Status fold_nothing(const Part* part, const Block* block, double* statistics) noexcept nogil:
    return OK
