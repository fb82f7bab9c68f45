# Ordering the sequences by length, and dealing the work out into units.

cdef enum:
    MOST_COUNTING_UNITS = 64
    STATISTICS_ROOM = 1 << 21  # doubles
    UNIT_WORK = 40_000  # cycles, at least


cdef void sort_segment(const Job* job, int64_t first, uint16_t* spare) noexcept nogil:
    """A radix sort, longest first."""
    cdef Py_ssize_t places[257]
    cdef Py_ssize_t k, digit, count = min(job.n_sequences - first, job.segment)
    cdef uint16_t* order = job.order + first
    cdef int64_t top = 0
    cdef int shift = 0
    for k in range(count):
        order[k] = <uint16_t>k
        top = max(top, whole_length(job, first + k))
    while top >> shift:
        memset(places, 0, sizeof(places))
        for k in range(count):
            places[((top - whole_length(job, first + k)) >> shift & 255) + 1] += 1
        for digit in range(256):
            places[digit + 1] += places[digit]
        memcpy(spare, order, count * sizeof(uint16_t))
        for k in range(count):
            digit = (top - whole_length(job, first + spare[k])) >> shift & 255
            order[places[digit]] = spare[k]
            places[digit] += 1
        shift += 8


cdef Status sort_sequences(Job* job) noexcept nogil:
    cdef int64_t first, n = job.n_sequences
    # Sorting a host of short sequences is a fair share of the work, so the threads do it.
    job.units_sort = job.longest <= min(job.own, job.total // (32 * SHORT_SEGMENT))
    job.segment = SHORT_SEGMENT if job.units_sort else LONG_SEGMENT
    job.order = <uint16_t*>malloc((n + min(n, job.segment)) * sizeof(uint16_t))
    if job.order == NULL:
        return NO_MEMORY
    if not job.units_sort:
        for first from 0 <= first < n by job.segment:
            sort_segment(job, first, job.order + n)
    return OK


cdef inline int64_t steps_at(const Job* job, bint of_pieces, int64_t position) noexcept nogil:
    if of_pieces:
        return min(job.queue[position].length, job.own)
    return whole_length(job, sequence_at(job, position))


cdef void deal_units(Job* job, bint of_pieces, double steps_each) noexcept nogil:
    cdef const Model* model = job.task.model
    cdef int64_t position = 0, first = 0, count = job.n_pieces if of_pieces else job.n_sequences
    # A unit ends between bundles, unless the pieces would go one at a time anyway.
    cdef bint bundled = job.with_lanes and (
        min(count, LANES) * model.serial_cost > 1.5 * model.lanes_cost
    )
    cdef int64_t steps = 0, grain = LANES if bundled else 1
    cdef bint even = not of_pieces and not job.ragged and job.n_pieces == 0 and job.total > 0
    while position < count:
        if even:
            position += round_up(<Py_ssize_t>ceil(steps_each / job.longest), grain)
        elif job.units_sort:
            position = min(position + job.segment, count)
            steps = job.bounds[position] - job.bounds[first]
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
    cdef double wanted = min(<double>MOST_UNITS, job.work / UNIT_WORK)
    if counting:
        wanted = min(wanted, <double>MOST_COUNTING_UNITS, max(2, STATISTICS_ROOM // size))
        wanted = min(wanted, job.work / (20.0 * size))
    wanted = max(1, floor(wanted))
    job.units = <Unit*>malloc((<Py_ssize_t>wanted + 3) * sizeof(Unit))
    if job.units == NULL or (job.ragged and sort_sequences(job) != OK):
        return NO_MEMORY
    deal_units(job, True, job.total / wanted)
    deal_units(job, False, max(job.total, 1) / wanted)
    if not counting:
        return OK

    job.unit_statistics = size * (2 if job.total / wanted > max(1 << 18, 16 * size) else 1)
    # The first unit counts straight into the totals, since fresh memory is slow to come by.
    cdef Py_ssize_t direct = job.totals != NULL and job.n_units and job.unit_statistics == size
    cdef size_t n_bytes = (job.n_units - direct) * job.unit_statistics * sizeof(double)
    job.statistics = malloc(n_bytes + 64)
    if job.statistics == NULL:
        return NO_MEMORY
    chmm_prefer_large_pages(job.statistics, n_bytes)
    if direct:
        job.units[0].statistics = job.totals
    for k in range(direct, job.n_units):
        job.units[k].statistics = aligned(job.statistics) + (k - direct) * job.unit_statistics
    return OK


cdef void sum_statistics(const Job* job) noexcept nogil:
    cdef Py_ssize_t unit, first, k, size = job.task.model.n_statistics
    cdef Py_ssize_t direct = job.n_units and job.units[0].statistics == job.totals
    cdef double* totals = job.totals
    cdef const double* each
    if not direct:
        memset(totals, 0, size * sizeof(double))
    for unit in range(direct, job.n_units):
        for first from 0 <= first < job.unit_statistics by size:
            each = job.units[unit].statistics + first
            for k in range(size):
                totals[k] += each[k]
