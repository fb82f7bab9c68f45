# Ordering the sequences by length, and dealing the work out into units.

cdef enum:
    MOST_COUNTING_UNITS = 64
    STATISTICS_ROOM = 1 << 21  # doubles
    UNIT_WORK = 40_000  # cycles, at least


cdef void sort_segment(
    const Job* job, int64_t first, Py_ssize_t count, uint16_t* order, uint16_t* spare
) noexcept nogil:
    """A radix sort, longest first, with sequences that were cut counted as longest."""
    cdef Py_ssize_t places[257]
    cdef Py_ssize_t k, digit
    cdef int64_t top = min(job.longest, job.own)
    cdef int shift = 0
    for k in range(count):
        order[k] = <uint16_t>k
    while top >> shift:
        memset(places, 0, sizeof(places))
        for k in range(count):
            places[(max(top - length_of(job, first + k), 0) >> shift & 255) + 1] += 1
        for digit in range(256):
            places[digit + 1] += places[digit]
        memcpy(spare, order, count * sizeof(uint16_t))
        for k in range(count):
            digit = max(top - length_of(job, first + spare[k]), 0) >> shift & 255
            order[places[digit]] = spare[k]
            places[digit] += 1
        shift += 8


cdef Status sort_sequences(Job* job) noexcept nogil:
    cdef int64_t first, n = job.n_sequences
    job.order = <uint16_t*>malloc((n + min(n, SEGMENT)) * sizeof(uint16_t))
    if job.order == NULL:
        return NO_MEMORY
    for first from 0 <= first < n by SEGMENT:
        sort_segment(job, first, min(n - first, SEGMENT), job.order + first, job.order + n)
    return OK


cdef inline int64_t steps_at(const Job* job, bint of_pieces, int64_t position) noexcept nogil:
    if of_pieces:
        return min(job.queue[position].length, job.own)
    cdef int64_t length = length_of(job, sequence_at(job, position))
    return length if length <= job.own else 0


cdef void deal_units(Job* job, bint of_pieces, double steps_each) noexcept nogil:
    cdef const Model* model = job.task.model
    cdef int64_t position, first = 0, count = job.n_pieces if of_pieces else job.n_sequences
    # A unit ends between bundles, unless the pieces would go one at a time anyway.
    cdef bint bundled = job.with_lanes and (
        min(count, LANES) * model.serial_cost > 1.5 * model.lanes_cost
    )
    cdef int64_t steps = 0, grain = LANES if bundled else 1
    cdef bint even = not of_pieces and not job.ragged and job.n_pieces == 0
    position = 0
    while position < count:
        if even:
            position += round_up(<Py_ssize_t>(steps_each / max(job.longest, 1)) + 1, grain)
        else:
            steps += steps_at(job, of_pieces, position)
            position += 1
        if even or position == count or (position & (grain - 1) == 0 and steps >= steps_each):
            job.units[job.n_units] = Unit(of_pieces, first, min(position, count), NULL)
            job.n_units += 1
            first = position
            steps = 0


cdef Status plan_units(Job* job) noexcept nogil:
    cdef Py_ssize_t k, size = job.task.model.n_statistics
    cdef bint counting = job.task.operation in (COUNTS, PAIRS)
    cdef double wanted = min(<double>MOST_UNITS, work_of(job) / UNIT_WORK)
    if counting:
        wanted = min(wanted, <double>MOST_COUNTING_UNITS, max(2, STATISTICS_ROOM // size))
        wanted = min(wanted, work_of(job) / (20.0 * size))
    wanted = max(1, floor(wanted))
    job.units = <Unit*>malloc((<Py_ssize_t>wanted + 3) * sizeof(Unit))
    if job.units == NULL or (job.ragged and sort_sequences(job) != OK):
        return NO_MEMORY
    deal_units(job, True, job.total / wanted)
    deal_units(job, False, max(job.total, 1) / wanted)
    if not counting:
        return OK

    job.unit_statistics = size * (2 if job.total / wanted > max(1 << 18, 16 * size) else 1)
    job.statistics = <double*>malloc(job.n_units * job.unit_statistics * sizeof(double) + 64)
    if job.statistics == NULL:
        return NO_MEMORY
    for k in range(job.n_units):
        job.units[k].statistics = aligned(job.statistics) + k * job.unit_statistics
    return OK


cdef void sum_statistics(const Job* job, double* total) noexcept nogil:
    cdef Py_ssize_t first, k, size = job.task.model.n_statistics
    cdef const double* each = aligned(job.statistics)
    for first from 0 <= first < job.n_units * job.unit_statistics by size:
        for k in range(size):
            total[k] += each[first + k]
