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
    if part.size > LOOKUP_LIMIT or block.missing:
        visit_block(False, <double*>part.parameters, part.size, block)
    elif part.size <= 8:
        small_alphabet(part, block, 8)
    elif part.size <= 16:
        small_alphabet(part, block, 16)
    else:
        small_alphabet(part, block, 32)
    return OK


cdef Status fold_categorical(const Part* part, const Block* block, double* counts) noexcept nogil:
    visit_block(True, counts, part.size, block)
    return OK
