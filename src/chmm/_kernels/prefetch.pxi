# Asking for the caller's memory early. Sixteen short or descending streams are more than the
# processor's own prefetcher follows. Addresses may lie outside the arrays, which a prefetch allows.

cdef enum:
    SHORT = 256  # steps: such pieces' results stay in the cache until the backward sweep
    WIDEST_PREFETCH = 512  # bytes in a row; wider rows are streams in themselves


cdef inline void aim_at(
    Upcoming* upcoming, const void* rows, Py_ssize_t row_bytes, const int64_t* firsts,
    int64_t lead, bint adjacent,
) noexcept nogil:
    """Adjacent pieces are one stretch of memory, which is quickest to fetch in order."""
    cdef int lane
    upcoming.row_bytes = row_bytes
    upcoming.pitch = 64 * LANES if adjacent else 64
    upcoming.asked = upcoming.stop = 0
    for lane in range(LANES if row_bytes else 0):
        upcoming.firsts[lane] = <size_t>rows + (
            (firsts[0] + lead) * row_bytes + 64 * lane if adjacent
            else (firsts[lane] + lead) * row_bytes
        )
        upcoming.firsts[lane + LANES] = upcoming.firsts[lane] + upcoming.pitch


cdef inline void aim_prefetches(Sweep* s) noexcept nogil:
    """Long pieces fetch their own next block, and short ones the next bundle."""
    cdef const Task* task = s.task
    cdef Py_ssize_t read = s.model.n_columns * element_size(task.input.element)
    cdef Py_ssize_t written = result_columns(task) * sizeof(double)
    cdef bint adjacent = not s.serial and s.longest <= SHORT and (
        s.firsts[LANES - 1] == s.firsts[0] + (LANES - 1) * s.longest
    )
    if s.streaming or task.operation < POSTERIORS or written > WIDEST_PREFETCH:
        written = 0
    if s.serial:
        read = written = 0
    aim_at(&s.output, task.output, written, s.firsts, 0, adjacent)
    if s.longest > SHORT:
        aim_at(&s.input, task.input.values, read, s.firsts, s.block, False)
    elif task.next_firsts != NULL:
        aim_at(&s.input, task.input.values, read, task.next_firsts, 0, False)
    else:
        aim_at(&s.input, task.input.values, read, s.firsts, s.longest * LANES, adjacent)


cdef inline void expect(
    Upcoming* upcoming, int64_t step, Py_ssize_t steps, bint rising
) noexcept nogil:
    """Queue these steps' lines. A row may straddle two, so a rising stream keeps one ahead."""
    cdef size_t first = step * upcoming.row_bytes + (127 if rising and upcoming.row_bytes else 0)
    upcoming.asked = first // 64 * LANES
    upcoming.stop = (first + steps * upcoming.row_bytes) // 64 * LANES


cdef inline bint reads_ahead_backward(const Sweep* s) noexcept nogil:
    """Short pieces ask for their output going forward, which leaves the way back for the input."""
    return s.longest <= SHORT and s.output.row_bytes >= s.input.row_bytes


cdef inline void expect_forward(Sweep* s, int64_t step, Py_ssize_t steps) noexcept nogil:
    if s.longest <= SHORT:
        expect(&s.output, step, steps, False)
    if not reads_ahead_backward(s):
        expect(&s.input, step, steps, True)


cdef inline void expect_backward(Sweep* s, int64_t step, Py_ssize_t steps) noexcept nogil:
    if reads_ahead_backward(s):
        expect(&s.input, s.longest - step - steps, steps, True)
    if s.longest <= SHORT:
        return
    if step > 0 and step - s.block < s.task.own:
        expect(&s.output, step - s.block, s.block, False)
    if s.task.operation == COUNTS and s.records == NULL and step >= 2 * s.block:
        expect(&s.input, step - 2 * s.block, s.block, False)  # it is aimed a block ahead


cdef inline Upcoming* queue_for(const Sweep* s, bint backward) noexcept nogil:
    """The lines that the steps in this direction ask for."""
    if s.output.row_bytes and backward == (s.longest > SHORT):
        return <Upcoming*>&s.output
    return <Upcoming*>&s.input


cdef inline void prefetch_some(Upcoming* upcoming, size_t lines) noexcept nogil:
    """A few lines, from within a long loop. Asked for all at once, most would be dropped."""
    cdef size_t k, asked = upcoming.asked
    cdef const size_t* firsts = upcoming.firsts + asked % LANES
    if asked < upcoming.stop:
        for k in range(lines):
            prefetch(<const void*>(firsts[k] + asked // LANES * upcoming.pitch))
        upcoming.asked = asked + lines


cdef inline void prefetch_rest(Sweep* s) noexcept nogil:
    while s.input.asked < s.input.stop:
        prefetch_some(&s.input, LANES)
    while s.output.asked < s.output.stop:
        prefetch_some(&s.output, LANES)
