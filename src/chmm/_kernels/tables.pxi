# Looking up a value for every state by a key in every lane.
#
# A table is [key][state], with states padded to a SLICE and one more row for a missing key.
# With at most SMALL_TABLE keys, the same values follow as [state][SMALL_TABLE].

cdef enum:
    STEPS_AHEAD = 16


cdef inline const double* table_by_state(
    const double* table, Py_ssize_t n_keys, Py_ssize_t n_states
) noexcept nogil:
    return table + (n_keys + 1) * round_up(n_states, SLICE)


cdef inline void place_keys(
    const double* keys, Py_ssize_t n_keys, Py_ssize_t row_size, int64_t* places
) noexcept nogil:
    """Where each lane's row of the table begins."""
    cdef Py_ssize_t lane
    cdef vec key
    for lane from 0 <= lane < LANES by WIDTH:
        key = load(keys + lane)
        key = mul(if_equal(key, key, key, splat(n_keys)), splat(row_size))
        key = to_int64(key)
        memcpy(places + lane, &key, sizeof(vec))


cdef inline void read_states(
    Py_ssize_t count, const double* table, const int64_t* places, double* cells
) noexcept nogil:
    cdef vec rows[WIDTH]
    cdef int lane, i
    for lane from 0 <= lane < LANES by WIDTH:
        for i in range(WIDTH):
            rows[i] = load_once(table + places[lane + i])
        store_transposed(cells + lane, count, rows)


cdef inline void add_to_states(
    Py_ssize_t count, double* table, const int64_t* places, const double* cells
) noexcept nogil:
    cdef vec rows[WIDTH]
    cdef int lane, i
    for lane from 0 <= lane < LANES by WIDTH:
        load_transposed(cells + lane, count, rows)
        for i in range(WIDTH):
            add_to(table + places[lane + i], rows[i], <int>count)


cdef inline void visit_states(
    bint adding, Py_ssize_t count, double* table, const int64_t* places, double* cells
) noexcept nogil:
    if adding:
        add_to_states(count, table, places, cells)
    else:
        read_states(count, table, places, cells)


cdef inline void visit_rows(
    bint adding, double* table, Py_ssize_t n_states, const int64_t* places, double* cells
) noexcept nogil:
    """Set cells[state][lane] from the row at each lane's place, or add the cells to those rows."""
    cdef Py_ssize_t state, whole = n_states & -WIDTH, rest = n_states - whole
    for state from 0 <= state < whole by WIDTH:
        visit_states(adding, WIDTH, table + state, places, cells + state * LANES)
    # Told that the count is small, the compiler drops half the work.
    if rest > WIDTH // 2:
        visit_states(adding, rest, table + whole, places, cells + whole * LANES)
    elif rest > 0:
        visit_states(adding, min(rest, WIDTH // 2), table + whole, places, cells + whole * LANES)


cdef inline void visit_block(
    bint adding, double* table, Py_ssize_t n_keys, const Block* block
) noexcept nogil:
    """Places are found some steps ahead, as each takes long to come back from its vector."""
    cdef int64_t places[STEPS_AHEAD][LANES]
    cdef Py_ssize_t first, t, steps, n = block.n_states, stride = block.stride
    cdef const double* keys
    cdef double* cells = block.cells
    for first from 0 <= first < block.steps by STEPS_AHEAD:
        steps = min(block.steps - first, <Py_ssize_t>STEPS_AHEAD)
        for t in range(steps):
            keys = block.x + (first + t) * block.x_stride
            place_keys(keys, n_keys, round_up(n, SLICE), places[t])
        for t in range(steps):
            visit_rows(adding, table, n, places[t], cells + (first + t) * stride)
