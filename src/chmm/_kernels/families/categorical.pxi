# Symbols. The parameters are a table (see tables.pxi) with `size` keys, and the statistics
# are counts laid out like its [key][state] half.


cdef inline void look_up_states(
    int count, int size, const double* table, const Block* block, double* cells
) noexcept nogil:
    cdef const double* x = block.x
    cdef Py_ssize_t _, lane, x_stride = block.x_stride, stride = block.stride
    cdef double values[4 * SMALL_TABLE]  # a local copy can stay in registers
    cdef vec keys
    cdef int i
    for i in range(count):
        copy(values + i * SMALL_TABLE, table + i * SMALL_TABLE, size)
    for _ in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            keys = load(x + lane)
            for i in range(count):
                store(cells + i * LANES + lane, lookup(values + i * SMALL_TABLE, size, keys))
        x += x_stride
        cells += stride


cdef inline void small_alphabet(const Part* part, const Block* block, int size) noexcept nogil:
    cdef const double* table = table_by_state(part.parameters, part.size, block.n_states)
    cdef Py_ssize_t state, left
    for state from 0 <= state < block.n_states by 4:
        left = block.n_states - state
        if left == 1:
            look_up_states(1, size, table + state * SMALL_TABLE, block, block.cells + state * LANES)
        elif left == 2:
            look_up_states(2, size, table + state * SMALL_TABLE, block, block.cells + state * LANES)
        elif left == 3:
            look_up_states(3, size, table + state * SMALL_TABLE, block, block.cells + state * LANES)
        else:
            look_up_states(4, size, table + state * SMALL_TABLE, block, block.cells + state * LANES)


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


cdef inline void count_states(
    int count, const double* posteriors, const int64_t* places, double* counts
) noexcept nogil:
    cdef vec rows[WIDTH]
    cdef int lane, i
    for lane from 0 <= lane < LANES by WIDTH:
        load_transposed(posteriors + lane, count, rows)
        for i in range(WIDTH):
            add_to(counts + places[lane + i], rows[i], count)


cdef Status fold_categorical(const Part* part, const Block* block, double* counts) noexcept nogil:
    cdef int64_t places[LANES]
    cdef Py_ssize_t t, state, n = block.n_states, whole = n & -WIDTH
    cdef const double* posteriors
    for t in range(block.steps):
        place_keys(block.x + t * block.x_stride, part.size, n, places)
        posteriors = block.cells + t * block.stride
        for state from 0 <= state < whole by WIDTH:
            count_states(WIDTH, posteriors + state * LANES, places, counts + state)
        posteriors += whole * LANES
        if n - whole > 4:
            count_states(<int>(n - whole), posteriors, places, counts + whole)
        elif n > whole:
            count_states(min(<int>(n - whole), 4), posteriors, places, counts + whole)
    return OK
