# Which cells of a block are missing. The rows with gaps are sorted by their number of them, once
# for all the components, so that each vector of rows has about the same work to do.


# WIDTH rows, most gaps first. It is followed by their values, as [column][row]; each one's missing
# columns, as [gap][row] and padded with the number of columns; and the columns that any one lacks.
cdef struct Gaps:
    int32_t counts[WIDTH]
    int32_t places[WIDTH]  # step * LANES + lane
    int32_t n_affected


cdef inline Gaps* gaps_at(double* room, Py_ssize_t n_columns, Py_ssize_t index) noexcept nogil:
    return <Gaps*>(room + index * (2 * n_columns + 3) * WIDTH)


cdef inline double* values_of(const Gaps* gaps) noexcept nogil:
    return <double*>gaps + 2 * WIDTH


cdef inline int32_t* missing_of(const Gaps* gaps, Py_ssize_t n_columns) noexcept nogil:
    return <int32_t*>(values_of(gaps) + n_columns * WIDTH)


cdef inline int32_t* affected_of(const Gaps* gaps, Py_ssize_t n_columns) noexcept nogil:
    return missing_of(gaps, n_columns) + n_columns * WIDTH


cdef inline Py_ssize_t offset_of(int32_t place, Py_ssize_t stride) noexcept nogil:
    return <size_t>place // LANES * stride + <size_t>place % LANES


cdef inline vec count_seen(const double* x, Py_ssize_t n_columns) noexcept nogil:
    cdef vec count = zeros()
    cdef Py_ssize_t d
    for d in range(n_columns):
        count = add(count, if_seen(load(x + d * LANES), splat(1)))
    return count


cdef void list_gaps(Gaps* gaps, const Block* block, Py_ssize_t n) noexcept nogil:
    """Fill in the rest, given the counts and places."""
    cdef int32_t* missing = missing_of(gaps, n)
    cdef double* values = values_of(gaps)
    cdef Py_ssize_t d, row, count, n_affected = 0
    cdef const double* x
    cdef vec column
    for row in range(WIDTH):
        x, count = block.x + offset_of(gaps.places[row], block.x_stride), 0
        for d in range(n):
            values[d * WIDTH + row] = x[d * LANES]
            missing[count * WIDTH + row] = <int32_t>d
            count += x[d * LANES] != x[d * LANES]
        for d in range(count, gaps.counts[0]):
            missing[d * WIDTH + row] = <int32_t>n
    for d in range(n):
        column = load(values + d * WIDTH)
        affected_of(gaps, n)[n_affected] = <int32_t>d
        n_affected += any_less(if_seen(column, splat(1)), splat(1))
    gaps.n_affected = <int32_t>n_affected


cdef Py_ssize_t sort_gaps(
    const Block* block, Py_ssize_t n, double* room, double* seen, int32_t* starts
) noexcept nogil:
    """Fill `room` with the rows that are partly missing, and return how many `Gaps` they make.

    `seen` is spare room for each row, and `starts` for each number of cells.
    """
    cdef Py_ssize_t t, lane, k, at, total = 0
    cdef Gaps* gaps = NULL
    for k in range(n + 1):
        starts[k] = 0
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            store(seen + t * LANES + lane, count_seen(block.x + t * block.x_stride + lane, n))
    for k in range(block.steps * LANES):
        starts[<Py_ssize_t>seen[k]] += 1
    for k in range(1, n):
        starts[k], total = <int32_t>total, total + starts[k]
    for k in range(block.steps * LANES):
        if 0 < seen[k] < n:
            at = starts[<Py_ssize_t>seen[k]]
            starts[<Py_ssize_t>seen[k]] += 1
            gaps = gaps_at(room, n, at // WIDTH)
            gaps.places[at % WIDTH], gaps.counts[at % WIDTH] = <int32_t>k, <int32_t>(n - seen[k])
    for at from 0 <= at < total by WIDTH:
        gaps = gaps_at(room, n, at // WIDTH)
        for k in range(total - at, WIDTH):  # idle lanes repeat a row, but write nothing back
            gaps.places[k], gaps.counts[k] = gaps.places[0], 0
        list_gaps(gaps, block, n)
    return (total + WIDTH - 1) // WIDTH


cdef void lack_everything(Gaps* gaps, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t d, row
    for row in range(WIDTH):
        gaps.counts[row] = <int32_t>n
        for d in range(n):
            missing_of(gaps, n)[d * WIDTH + row] = <int32_t>d
