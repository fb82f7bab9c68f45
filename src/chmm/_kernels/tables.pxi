# Looking up a value for every state by a key in every lane.
#
# A table is [key][state], with states padded to a SLICE and one more row for a missing key.
# With at most SMALL_TABLE keys, the same values follow as [state][SMALL_TABLE].


cdef inline const double* table_by_state(
    const double* table, Py_ssize_t n_keys, Py_ssize_t n_states
) noexcept nogil:
    return table + (n_keys + 1) * round_up(n_states, SLICE)


cdef inline void place_keys(
    const double* keys, Py_ssize_t n_keys, Py_ssize_t n_states, int64_t* places
) noexcept nogil:
    """Where each lane's row of the table begins."""
    cdef Py_ssize_t lane
    cdef vec key
    for lane from 0 <= lane < LANES by WIDTH:
        key = load(keys + lane)
        key = mul(if_equal(key, key, key, splat(n_keys)), splat(round_up(n_states, SLICE)))
        key = to_int64(key)
        memcpy(places + lane, &key, sizeof(vec))


cdef void look_up_rows(
    const double* table, Py_ssize_t n_keys, Py_ssize_t n_states, const double* keys, double* cells
) noexcept nogil:
    """cells[state][lane] = table[keys[lane]][state]."""
    cdef int64_t places[LANES]
    cdef vec rows[WIDTH]
    cdef Py_ssize_t lane, state, i
    place_keys(keys, n_keys, n_states, places)
    for lane from 0 <= lane < LANES by WIDTH:
        for state from 0 <= state < n_states by WIDTH:
            for i in range(WIDTH):
                rows[i] = load(table + places[lane + i] + state)
            store_transposed(cells + state * LANES + lane, n_states - state, rows)
