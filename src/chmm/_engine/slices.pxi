# Building `Links` from a transition matrix, dense or sparse.


cdef struct Rows:  # CSR
    Py_ssize_t n
    const int64_t* starts
    const int64_t* columns
    const double* values


cdef inline Py_ssize_t n_weights(const Links* links, Py_ssize_t n_states) noexcept nogil:
    return links.starts[round_up(n_states, SLICE) // SLICE] * SLICE


cdef Py_ssize_t walk_slice(
    Rows rows, Py_ssize_t first, bint diagonal, Links* links, Py_ssize_t entry, int64_t* places
) noexcept:
    """Deal the links of one slice out to entries, and return how many entries that takes.

    Either each entry follows one diagonal, or it takes the next link of every state.
    `links` may be NULL to count only. `places` receives where each link went.
    """
    cdef int64_t taken[SLICE]
    cdef Py_ssize_t i, at, count = 0, size = min(<Py_ssize_t>SLICE, rows.n - first)
    cdef int64_t lowest
    cdef bint whole
    for i in range(size):
        taken[i] = rows.starts[first + i]
    while True:
        lowest = rows.n
        for i in range(size):
            if taken[i] < rows.starts[first + i + 1]:
                lowest = min(lowest, rows.columns[taken[i]] - i)
        if lowest == rows.n:
            return count
        # A diagonal can be loaded as one vector if the states that it skips exist too.
        whole = diagonal and lowest >= 0 and lowest + SLICE <= rows.n
        at = (entry + count) * SLICE
        if links != NULL:
            links.consecutive[entry + count] = whole
            for i in range(SLICE):
                links.sources[at + i] = <int32_t>(lowest + i if whole else 0)
        for i in range(size):
            if taken[i] == rows.starts[first + i + 1]:
                continue
            if diagonal and rows.columns[taken[i]] - i != lowest:
                continue
            if links != NULL:
                links.sources[at + i] = <int32_t>rows.columns[taken[i]]
                links.weights.plain[at + i] = rows.values[taken[i]]
            if places != NULL:
                places[taken[i]] = at + i
            taken[i] += 1
        count += 1


cdef inline bint follows_diagonals(Rows rows, Py_ssize_t first) noexcept:
    return (
        2 * walk_slice(rows, first, True, NULL, 0, NULL)
        <= 3 * walk_slice(rows, first, False, NULL, 0, NULL)
    )


cdef Links sparse_links(Prepared prepared, Rows rows, bint with_logs, int64_t* places) except *:
    cdef Links links
    cdef Py_ssize_t k, n_slices = round_up(rows.n, SLICE) // SLICE
    cdef uint8_t* diagonal = <uint8_t*>prepared.keep(n_slices)
    links.starts = <Py_ssize_t*>prepared.keep((n_slices + 1) * sizeof(Py_ssize_t))
    for k in range(n_slices):
        diagonal[k] = follows_diagonals(rows, k * SLICE)
        links.starts[k + 1] = links.starts[k] + walk_slice(
            rows, k * SLICE, diagonal[k], NULL, 0, NULL
        )
    cdef Py_ssize_t n_entries = links.starts[n_slices]
    links.sources = <int32_t*>prepared.keep(n_entries * SLICE * sizeof(int32_t))
    links.consecutive = <uint8_t*>prepared.keep(n_entries)
    k = n_entries * SLICE
    links.weights = weights_in(prepared.reserve((3 + with_logs) * k), k, with_logs)
    memset(links.weights.plain, 0, k * sizeof(double))
    for k in range(n_slices):
        walk_slice(rows, k * SLICE, diagonal[k], &links, links.starts[k], places)
    return links


cdef void set_dense(Prepared prepared, const double* matrix) except *:
    cdef Model* model = &prepared.model
    cdef Py_ssize_t first, source, i, size, n = model.n_states, padded = round_up(n, SLICE)
    cdef Py_ssize_t* starts = <Py_ssize_t*>prepared.keep((padded // SLICE + 1) * sizeof(Py_ssize_t))
    cdef double* incoming = prepared.reserve(7 * padded * n + table_size(n, n))
    cdef double* outgoing = incoming + 4 * padded * n
    model.incoming = Links(starts, NULL, NULL, weights_in(incoming, padded * n, True))
    model.outgoing = Links(starts, NULL, NULL, weights_in(outgoing, padded * n, False))
    model.log_table = outgoing + 3 * padded * n
    memset(incoming + (padded - SLICE) * n, 0, SLICE * n * sizeof(double))
    memset(outgoing + (padded - SLICE) * n, 0, SLICE * n * sizeof(double))
    for first from 0 <= first < n by SLICE:
        starts[first // SLICE + 1] = starts[first // SLICE] + n
        size = min(<Py_ssize_t>SLICE, n - first)
        transpose(matrix + first * n, n, size, n, outgoing + first * n, SLICE)
        for i from 0 <= i < n - n % SLICE by SLICE:
            for source in range(first, first + size):
                memcpy(incoming + i * n + source * SLICE, matrix + source * n + i, SLICE * 8)
    for source in range(n):
        for i in range(n - n % SLICE, n):
            incoming[(padded - SLICE) * n + source * SLICE + i % SLICE] = matrix[source * n + i]
    model.mixing = not has_below(matrix, n * n, MIXING, True)
    model.faint |= not model.mixing and has_below(matrix, n * n, FAINT, False)
    model.lanes_cost = 20.0 + n * n + 4 * n
    # A lone piece is bound by latency, or by the cache once the matrix is large.
    model.serial_cost = 20.0 + max(4.0 * n, n * n / (10.0 if n <= 64 else 5.0))


cdef void set_sparse(Prepared prepared, indptr, indices, cnp.ndarray data) except *:
    cdef Model* model = &prepared.model
    cdef Py_ssize_t k, n = model.n_states, gathered = 0
    cdef const int64_t[::1] starts = np.asarray(indptr, dtype=np.int64)
    cdef const int64_t[::1] columns = np.asarray(indices, dtype=np.int64)
    cdef int64_t[::1] places = np.empty(len(data), dtype=np.int64)
    model.outgoing = sparse_links(
        prepared, Rows(n, &starts[0], &columns[0], doubles(data)), False, &places[0]
    )
    prepared.move_places = np.asarray(places)

    order = np.argsort(indices, kind="stable")
    cdef cnp.ndarray values = data[order]
    starts = np.searchsorted(indices[order], np.arange(n + 1)).astype(np.int64)
    columns = np.repeat(np.arange(n, dtype=np.int64), np.diff(indptr))[order]
    model.incoming = sparse_links(
        prepared, Rows(n, &starts[0], &columns[0], doubles(values)), True, NULL
    )
    model.faint |= has_below(doubles(data), len(data), FAINT, False)
    cdef Py_ssize_t n_entries = n_weights(&model.incoming, n) // SLICE
    for k in range(n_entries):
        gathered += not model.incoming.consecutive[k]
    # Rows of many lanes fall out of the cache sooner than the row of a lone piece.
    model.lanes_cost = 20.0 + (20.0 * n_entries + 16 * n) * (1 if n <= 100 else 2)
    model.serial_cost = 40.0 + 3 * n_entries + 6 * gathered + 1.5 * n


cdef bint is_sparse(const double* matrix, Py_ssize_t n) noexcept:
    """Whether the zeros are many enough, or lie in few enough diagonals, to be skipped."""
    cdef Py_ssize_t i, j, links = 0, lowest = n, highest = -n
    for i in range(n):
        for j in range(n):
            if matrix[i * n + j] > 0:
                links += 1
                lowest = min(lowest, j - i)
                highest = max(highest, j - i)
        if 2 * links > n * n:
            return False
    return 8 * links <= n * n or 2 * (highest - lowest + 1) <= n


cdef void set_transitions(Prepared prepared, transitions) except *:
    cdef Py_ssize_t n = prepared.model.n_states
    if isinstance(transitions, tuple):
        set_sparse(prepared, transitions[0], transitions[1], transitions[2])
    elif not is_sparse(doubles(transitions), n):
        set_dense(prepared, doubles(transitions))
    else:
        links = np.flatnonzero(transitions > 0)
        indptr = np.searchsorted(links, np.arange(n + 1) * n)
        set_sparse(prepared, indptr, links % n, transitions.ravel()[links])
        prepared.links = links
