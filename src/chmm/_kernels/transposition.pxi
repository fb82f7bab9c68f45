# Between the caller's layout, where each lane has its own stretch of memory, and
# [position][lane], where a vector holds one position of several lanes.
#
# Counts never grow from one lane to the next, since pieces come longest first.

cdef enum Source:
    REALS
    INTEGERS  # as doubles
    INTEGER_BITS  # as int64


# What is known of the values that were read: the range of integers, or the sum of reals.
cdef struct Summary:
    vec lowest
    vec highest
    vec totals[2]


cdef inline int part_of(Py_ssize_t count) noexcept nogil:
    return <int>min(count, <Py_ssize_t>WIDTH)


cdef inline vec load_rest(const double* source, Py_ssize_t k, Py_ssize_t count) noexcept nogil:
    """From position k of `count` values, padded with zeros."""
    return load_some(source + k, part_of(count - k)) if count > k else zeros()


cdef inline void load_transposed(const double* source, Py_ssize_t count, vec* rows) noexcept nogil:
    """Turn up to WIDTH positions of WIDTH lanes into one vector for each lane."""
    cdef Py_ssize_t i
    for i in range(WIDTH):
        rows[i] = load_once(source + i * LANES) if i < count else zeros()
    transpose(rows)


cdef inline void store_transposed(double* target, Py_ssize_t count, vec* rows) noexcept nogil:
    """The reverse of `load_transposed`."""
    cdef Py_ssize_t i
    transpose(rows)
    for i in range(WIDTH):
        if i < count:
            store(target + i * LANES, rows[i])


cdef inline void take_in(Source kind, vec* rows, Summary* summary) noexcept nogil:
    """Make the rows doubles, and add them to the summary while they are in registers."""
    cdef int i
    for i in range(WIDTH):
        if kind == INTEGER_BITS:
            rows[i] = from_int64(rows[i])
        if kind == REALS:
            summary.totals[i % 2] = add(summary.totals[i % 2], rows[i])
        else:
            summary.lowest = smaller(summary.lowest, rows[i])
            summary.highest = larger(summary.highest, rows[i])


cdef inline Summary to_lanes(
    const double** sources, const Py_ssize_t* counts, Py_ssize_t size, double* target, Source kind
) noexcept nogil:
    """Read counts[lane] values from each source, and pad with zeros up to `size`."""
    cdef vec rows[WIDTH]
    cdef const double* own[WIDTH]
    cdef Py_ssize_t first, k, shared, i
    cdef Summary summary
    summary.lowest = summary.highest = summary.totals[0] = summary.totals[1] = zeros()
    for first from 0 <= first < LANES by WIDTH:
        shared = counts[first + WIDTH - 1] & -WIDTH
        for i in range(WIDTH):
            own[i] = sources[first + i]
        for k from 0 <= k < shared by WIDTH:
            for i in range(WIDTH):
                rows[i] = load_once(own[i] + k)
            take_in(kind, rows, &summary)
            store_transposed(target + k * LANES + first, WIDTH, rows)
        for k from shared <= k < size by WIDTH:
            for i in range(WIDTH):
                rows[i] = load_rest(own[i], k, counts[first + i])
            take_in(kind, rows, &summary)
            store_transposed(target + k * LANES + first, size - k, rows)
    return summary


cdef inline void cap(bint capped, vec* rows) noexcept nogil:
    cdef int i
    if capped:
        for i in range(WIDTH):
            rows[i] = smaller(rows[i], splat(1))


cdef inline void stream_lines(
    const double* source, double** targets, Py_ssize_t k, bint capped
) noexcept nogil:
    """A cache line for each of WIDTH lanes. One that is left half written may go out twice."""
    cdef vec rows[8]
    cdef int i, part
    for part from 0 <= part < 8 by WIDTH:
        load_transposed(source + part * LANES, WIDTH, rows + part)
        cap(capped, rows + part)
    for i in range(WIDTH):
        for part from 0 <= part < 8 by WIDTH:
            stream(targets[i] + k + part, rows[part + i])


cdef void from_lanes(
    const double* source, double** targets, const Py_ssize_t* counts, bint capped, bint streaming
) noexcept nogil:
    """Write the first counts[lane] positions to each target. If `capped`, none is over 1."""
    cdef vec rows[WIDTH]
    cdef double* own[WIDTH]
    cdef Py_ssize_t first, k, shared, streamed, i
    for first from 0 <= first < LANES by WIDTH:
        shared = counts[first + WIDTH - 1] & -WIDTH
        for i in range(WIDTH):
            own[i] = targets[first + i]
        streamed = shared & -8 if streaming else 0
        for k from 0 <= k < streamed by 8:
            stream_lines(source + k * LANES + first, own, k, capped)
        for k from streamed <= k < shared by WIDTH:
            load_transposed(source + k * LANES + first, WIDTH, rows)
            cap(capped, rows)
            for i in range(WIDTH):
                store(own[i] + k, rows[i])
        for k from shared <= k < counts[first] by WIDTH:
            load_transposed(source + k * LANES + first, counts[first] - k, rows)
            cap(capped, rows)
            for i in range(WIDTH):
                if counts[first + i] > k:
                    store_some(own[i] + k, rows[i], part_of(counts[first + i] - k))


cdef bint reals_to_lanes(
    const double** sources, const Py_ssize_t* counts, Py_ssize_t size, double* target
) noexcept nogil:
    """Return whether all are finite. It may also say no if their sum overflows."""
    cdef Summary summary = to_lanes(sources, counts, size, target, REALS)
    return isfinite(sum_of(add(summary.totals[0], summary.totals[1])))


cdef double integers_to_lanes(
    const double** sources, const Py_ssize_t* counts, Py_ssize_t size, double* target, bint as_bits
) noexcept nogil:
    """Return the largest, or infinity if any is negative."""
    cdef Summary summary
    if as_bits:
        summary = to_lanes(sources, counts, size, target, INTEGER_BITS)
    else:
        summary = to_lanes(sources, counts, size, target, INTEGERS)
    return INFINITY if any_less(summary.lowest, zeros()) else largest_of(summary.highest)
