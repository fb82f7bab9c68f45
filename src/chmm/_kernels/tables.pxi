# Looking up a value for every state by a key in every lane.
#
# A table is [key][state], with states padded to a SLICE and one more row for a missing key.
# With at most SMALL_TABLE keys, the same values follow as [state][SMALL_TABLE].


cdef inline const double* table_by_state(
    const double* table, Py_ssize_t n_keys, Py_ssize_t n_states
) noexcept nogil:
    return table + (n_keys + 1) * round_up(n_states, SLICE)


cdef inline void key_rows(const double* keys, Py_ssize_t n_keys, int64_t* rows) noexcept nogil:
    cdef Py_ssize_t lane
    cdef vec key
    for lane from 0 <= lane < LANES by WIDTH:
        key = load(keys + lane)
        key = to_int64(if_equal(key, key, key, splat(n_keys)))
        memcpy(rows + lane, &key, sizeof(vec))


cdef void look_up_rows(
    const double* table, Py_ssize_t n_keys, Py_ssize_t n_states, const double* keys, double* cells
) noexcept nogil:
    """cells[state][lane] = table[keys[lane]][state]."""
    cdef int64_t rows[LANES]
    cdef const double* sources[LANES]
    cdef Py_ssize_t lane, padded = round_up(n_states, SLICE)
    key_rows(keys, n_keys, rows)
    for lane in range(LANES):
        sources[lane] = table + rows[lane] * padded
    to_lanes(sources, NULL, n_states, cells, False)
