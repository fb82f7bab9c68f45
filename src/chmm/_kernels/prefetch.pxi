# Asking for the caller's memory early. Sixteen short or descending streams are more than the
# processor's own prefetcher follows. Addresses may lie outside the arrays, which a prefetch allows.

cdef enum:
    SHORT = 256  # steps: such pieces' results stay in the cache until the backward sweep
    WIDEST_PREFETCH = 512  # bytes in a row; wider rows are streams in themselves


cdef inline void aim_at(
    Upcoming* upcoming, const Sweep* s, const void* rows, Py_ssize_t row_bytes, int64_t lead
) noexcept nogil:
    cdef int lane
    # Short neighbours are one stretch of memory, which is quickest to fetch in order.
    cdef bint adjacent = row_bytes and s.longest <= SHORT and (
        s.firsts[LANES - 1] == s.firsts[0] + (LANES - 1) * s.longest
    )
    upcoming.row_bytes = row_bytes
    upcoming.pitch = 64 * LANES if adjacent else 64
    for lane in range(LANES if row_bytes else 0):
        upcoming.firsts[lane] = <size_t>rows + (s.firsts[lane] + lead) * row_bytes
        if adjacent:
            upcoming.firsts[lane] = upcoming.firsts[0] + 64 * lane
        upcoming.firsts[lane + LANES] = upcoming.firsts[lane] + upcoming.pitch


cdef inline void aim_prefetches(Sweep* s) noexcept nogil:
    cdef Py_ssize_t read = s.model.n_columns * element_size(s.task.input.element)
    cdef Py_ssize_t written = result_columns(s.task) * sizeof(double)
    if s.streaming or s.task.operation < POSTERIORS or written > WIDEST_PREFETCH:
        written = 0
    if s.serial:
        read = written = 0
    # Short sequences are likely to be followed by the next bundle's.
    aim_at(
        &s.input, s, s.task.input.values, read, s.longest * LANES if s.longest <= SHORT else s.block
    )
    aim_at(&s.output, s, s.task.output, written, 0)


cdef inline bint reads_ahead_backward(const Sweep* s) noexcept nogil:
    """Short pieces ask for their output going forward, which leaves the way back for the input."""
    return s.longest <= SHORT and s.output.row_bytes >= s.input.row_bytes


cdef inline void expect(
    Upcoming* upcoming, int64_t step, Py_ssize_t steps, bint rising
) noexcept nogil:
    """Queue these steps' lines. A row may straddle two, so a rising stream keeps one ahead."""
    cdef size_t first = step * upcoming.row_bytes + (127 if rising and upcoming.row_bytes else 0)
    upcoming.asked = first // 64 * LANES
    upcoming.stop = (first + steps * upcoming.row_bytes) // 64 * LANES


cdef inline void prefetch_some(Upcoming* upcoming, size_t lines) noexcept nogil:
    """A few lines, from within a long loop. Asked for all at once, most would be dropped."""
    cdef size_t k, asked = upcoming.asked
    cdef const size_t* firsts = upcoming.firsts + asked % LANES
    if asked < upcoming.stop:
        for k in range(lines):
            prefetch(<const void*>(firsts[k] + asked // LANES * upcoming.pitch))
        upcoming.asked = asked + lines


cdef inline void prefetch_rest(Upcoming* upcoming) noexcept nogil:
    while upcoming.asked < upcoming.stop:
        prefetch_some(upcoming, LANES)
