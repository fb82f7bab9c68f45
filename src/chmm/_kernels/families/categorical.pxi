# Symbols. The parameters are a table (see tables.pxi) with `size` keys, and the statistics
# are counts laid out like its [key][state] half.


cdef inline void small_alphabet(const Part* part, const Block* block, int size) noexcept nogil:
    cdef const double* table = table_by_state(part.parameters, part.size, block.n_states)
    cdef const double* x = block.x
    cdef double* cells = block.cells
    cdef Py_ssize_t n = block.n_states, x_stride = block.x_stride, stride = block.stride
    cdef Py_ssize_t t, state, lane
    cdef double values[SMALL_TABLE]  # a local copy can stay in registers
    for state in range(n):
        copy(values, table + state * SMALL_TABLE, size)
        for t in range(block.steps):
            for lane from 0 <= lane < LANES by WIDTH:
                store(
                    cells + t * stride + state * LANES + lane,
                    lookup(values, size, load(x + t * x_stride + lane)),
                )


cdef Status fill_categorical(const Part* part, const Block* block) noexcept nogil:
    cdef Py_ssize_t t
    if part.size > LOOKUP_LIMIT or block.missing:
        for t in range(block.steps):
            look_up_rows(
                part.parameters, part.size, block.n_states, block.x + t * block.x_stride,
                block.cells + t * block.stride,
            )
    elif part.size <= 8:
        small_alphabet(part, block, 8)
    elif part.size <= 16:
        small_alphabet(part, block, 16)
    else:
        small_alphabet(part, block, 32)
    return OK


cdef Status fold_categorical(const Part* part, const Block* block, double* counts) noexcept nogil:
    cdef int64_t symbols[LANES]
    cdef vec posteriors[WIDTH]
    cdef Py_ssize_t t, lane, state, i, n = block.n_states, padded = round_up(n, SLICE)
    cdef double* count
    for t in range(block.steps):
        key_rows(block.x + t * block.x_stride, part.size, symbols)
        for lane from 0 <= lane < LANES by WIDTH:
            for state from 0 <= state < n by WIDTH:
                load_transposed(
                    block.cells + t * block.stride + state * LANES + lane, n - state, posteriors
                )
                for i in range(WIDTH):
                    count = counts + symbols[lane + i] * padded + state
                    store(count, add(load(count), posteriors[i]))
    return OK
