# Between the caller's layout, where each lane has its own stretch of memory, and
# [position][lane], where a vector holds one position of several lanes.


cdef inline void to_lanes(
    const double** sources, const Py_ssize_t* counts, Py_ssize_t size, double* target, bint whole
) noexcept nogil:
    """Read counts[lane] values from each source, and pad with zeros up to `size`.

    With `whole` the sources hold int64. With no counts, every source can be read up to the
    end of a vector.
    """
    cdef vec rows[WIDTH]
    cdef Py_ssize_t first, k, least, i
    for first from 0 <= first < LANES by WIDTH:
        least = size + WIDTH
        if counts != NULL:
            for i in range(WIDTH):
                least = min(least, counts[first + i])
        for k from 0 <= k < size by WIDTH:
            if k + WIDTH <= least:
                for i in range(WIDTH):
                    rows[i] = load(sources[first + i] + k)
            else:
                for i in range(WIDTH):
                    rows[i] = zeros()
                    if counts[first + i] > k:
                        rows[i] = load_some(sources[first + i] + k, part_of(counts[first + i] - k))
            transpose(rows)
            for i in range(WIDTH):
                if k + i < size:
                    store(
                        target + (k + i) * LANES + first, from_int64(rows[i]) if whole else rows[i]
                    )


cdef inline int part_of(Py_ssize_t count) noexcept nogil:
    return <int>min(count, <Py_ssize_t>WIDTH)


cdef inline void load_transposed(const double* source, Py_ssize_t count, vec* rows) noexcept nogil:
    """Turn up to WIDTH positions of WIDTH lanes into one vector for each lane."""
    cdef Py_ssize_t i
    for i in range(WIDTH):
        rows[i] = load(source + i * LANES) if i < count else zeros()
    transpose(rows)


cdef void from_lanes(
    const double* source, double** targets, const Py_ssize_t* counts
) noexcept nogil:
    """Write the first counts[lane] positions to each target."""
    cdef vec rows[WIDTH]
    cdef Py_ssize_t first, k, least, most, i
    for first from 0 <= first < LANES by WIDTH:
        least = most = counts[first]
        for i in range(WIDTH):
            least = min(least, counts[first + i])
            most = max(most, counts[first + i])
        for k from 0 <= k < most by WIDTH:
            if k + WIDTH <= least:
                load_transposed(source + k * LANES + first, WIDTH, rows)
                for i in range(WIDTH):
                    store(targets[first + i] + k, rows[i])
            else:
                load_transposed(source + k * LANES + first, most - k, rows)
                for i in range(WIDTH):
                    if counts[first + i] > k:
                        store_some(targets[first + i] + k, rows[i], part_of(counts[first + i] - k))


cdef void doubles_to_lanes(
    const double** sources, const Py_ssize_t* counts, Py_ssize_t size, double* target
) noexcept nogil:
    to_lanes(sources, counts, size, target, False)


cdef void integers_to_lanes(
    const double** sources, const Py_ssize_t* counts, Py_ssize_t size, double* target
) noexcept nogil:
    to_lanes(sources, counts, size, target, True)
