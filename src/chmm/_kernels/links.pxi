# Walking the links into the states at one position of a row, in either layout.


cdef struct Cursor:
    Py_ssize_t first  # entries
    Py_ssize_t stop
    Py_ssize_t place  # within the slice
    Py_ssize_t lane


cdef inline Cursor cursor_at(bint serial, const Links* links, size_t k) noexcept nogil:
    cdef Cursor cursor
    cdef size_t state = k if serial else k // LANES
    cursor.first = links.starts[state // SLICE]
    cursor.stop = links.starts[state // SLICE + 1]
    cursor.place = state % SLICE
    cursor.lane = 0 if serial else k % LANES
    return cursor


cdef inline vec weight_at(
    bint serial, const double* weights, Cursor cursor, Py_ssize_t entry
) noexcept nogil:
    cdef const double* weight = weights + entry * SLICE + cursor.place
    return load(weight) if serial else splat(weight[0])


cdef inline Py_ssize_t source_state(
    const Links* links, Cursor cursor, Py_ssize_t entry
) noexcept nogil:
    if links.sources == NULL:
        return entry - cursor.first
    return links.sources[entry * SLICE + cursor.place]


cdef inline vec source_at(
    bint serial, const Links* links, Cursor cursor, Py_ssize_t entry, const double* row
) noexcept nogil:
    cdef Py_ssize_t state = source_state(links, cursor, entry)
    if not serial:
        return load(row + state * LANES + cursor.lane)
    if links.sources == NULL:
        return splat(row[state])
    if links.consecutive[entry]:
        return load(row + state)
    return gather(row, links.sources + entry * SLICE + cursor.place)
