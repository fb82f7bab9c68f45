# Asking for the caller's memory early. Sixteen short or descending streams are more than the
# processor's own prefetcher follows.

cdef enum:
    SHORT = 256  # steps: such pieces' results stay in the cache until the backward sweep
    WIDEST_PREFETCH = 512  # bytes in a row; wider rows are streams in themselves


cdef inline void prefetch_rows(
    const Sweep* s, const void* rows, Py_ssize_t row_bytes, int64_t step, Py_ssize_t steps
) noexcept nogil:
    """The addresses may lie outside the array, which a prefetch allows."""
    cdef Py_ssize_t lane, k
    cdef uintptr_t address
    for lane in range(0 if s.serial or row_bytes > WIDEST_PREFETCH else s.n_pieces):
        address = <uintptr_t>rows + (s.pieces[lane].first + step) * row_bytes
        for k from 0 <= k < steps * row_bytes by 64:
            prefetch(<const void*>(address + k))


cdef inline void expect_input(Sweep* s, int64_t step, Py_ssize_t steps) noexcept nogil:
    """Queue rows for `prefetch_some`. Asked for all at once, most would be dropped."""
    cdef Py_ssize_t lane, row_bytes = s.model.n_columns * element_size(s.task.input.element)
    s.upcoming.asked = s.upcoming.count = 0
    if s.serial or s.n_pieces < LANES:
        return
    for lane in range(LANES):
        s.upcoming.firsts[lane] = (
            <size_t>s.task.input.values + (s.pieces[lane].first + step) * row_bytes
        )
    s.upcoming.count = (<size_t>(steps * row_bytes) + 63) // 64 * LANES


cdef inline void prefetch_some(Upcoming* upcoming, size_t lines) noexcept nogil:
    cdef size_t k, asked = upcoming.asked
    if asked < upcoming.count:
        for k in range(lines):
            prefetch(<const void*>(upcoming.firsts[(asked + k) % LANES] + asked // LANES * 64))
        upcoming.asked = asked + lines


cdef inline void prefetch_share(Upcoming* upcoming, size_t steps, size_t of_steps) noexcept nogil:
    """Catch up with the share of the lines that belongs to these steps."""
    cdef size_t due = upcoming.count * steps
    while upcoming.asked * of_steps < due:
        prefetch_some(upcoming, LANES)


cdef inline void prefetch_output(const Sweep* s, int64_t step, Py_ssize_t steps) noexcept nogil:
    if s.task.operation == POSTERIORS:
        prefetch_rows(s, s.task.output, s.model.n_states * sizeof(double), step, steps)
    elif s.task.operation == PATH:
        prefetch_rows(s, s.task.output, sizeof(int64_t), step, steps)
