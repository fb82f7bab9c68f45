# Lookup tables, as _kernels/tables.pxi reads them.


cdef void transpose(
    const double* source, Py_ssize_t stride, Py_ssize_t n_rows, Py_ssize_t n_columns,
    double* target, Py_ssize_t target_stride,
) noexcept nogil:
    """In tiles, so that each cache line is visited once."""
    cdef Py_ssize_t left, top, i, j, whole = n_rows - n_rows % SLICE
    for left from 0 <= left < n_columns by 64:
        for top from 0 <= top < whole by SLICE:
            for j in range(left, min(left + 64, n_columns)):
                for i in range(SLICE):
                    target[j * target_stride + top + i] = source[(top + i) * stride + j]
        for i in range(whole, n_rows):
            for j in range(left, min(left + 64, n_columns)):
                target[j * target_stride + i] = source[i * stride + j]


cdef inline Py_ssize_t table_size(Py_ssize_t n_states, Py_ssize_t n_keys) noexcept nogil:
    cdef Py_ssize_t by_state = n_states * SMALL_TABLE if n_keys <= SMALL_TABLE else 0
    return (n_keys + 1) * round_up(n_states, SLICE) + by_state


cdef void finish_table(
    double* table, Py_ssize_t n_states, Py_ssize_t n_keys, double missing
) noexcept nogil:
    """Given each key's value in each state, write everything else, and only once."""
    cdef Py_ssize_t key, state, padded = round_up(n_states, SLICE)
    cdef double* by_state = table + (n_keys + 1) * padded
    for state in range(n_states):
        table[n_keys * padded + state] = missing
        for key in range(SMALL_TABLE if n_keys <= SMALL_TABLE else 0):
            by_state[state * SMALL_TABLE + key] = table[key * padded + state] if key < n_keys else 0
    for key in range(n_keys + 1 if padded > n_states else 0):
        for state in range(padded - SLICE, padded):
            if state >= n_states:
                table[key * padded + state] = 0


def pack_table(cnp.ndarray probabilities not None):
    """A (states, keys) matrix as a lookup table, in which a missing key has probability 1."""
    cdef Py_ssize_t n_states = probabilities.shape[0], n_keys = probabilities.shape[1]
    cdef Py_ssize_t size = table_size(n_states, n_keys)
    cdef cnp.ndarray room = new_vector(size + 8)
    cdef double* table = aligned(doubles(room))
    transpose(doubles(probabilities), n_keys, n_states, n_keys, table, round_up(n_states, SLICE))
    finish_table(table, n_states, n_keys, 1)
    return room[table - doubles(room):table - doubles(room) + size]


def unpack_table(table, Py_ssize_t n_states, Py_ssize_t n_keys):
    """The (states, keys) matrix of values that are laid out like a table's rows."""
    cdef Py_ssize_t padded = round_up(n_states, SLICE)
    cdef cnp.ndarray rows = contiguous(table), matrix = new_matrix(n_states, n_keys)
    if cnp.PyArray_SIZE(rows) != (n_keys + 1) * padded:
        raise ValueError(f"these are not the statistics of {n_states} states and {n_keys} symbols")
    transpose(doubles(rows), padded, n_keys, n_states, doubles(matrix), n_keys)
    return matrix
