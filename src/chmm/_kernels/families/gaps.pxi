# Missing cells under a full covariance, for WIDTH rows at once, each with its own gaps.
#
# With P the precision, m a row's missing cells and o the rest, the cells m are normal with
# covariance inv(P_mm) and mean -inv(P_mm) P_mo d_o. Filled with that mean, the row has the
# distance of its observed part, and det Σ_oo = det Σ det P_mm. So only P_mm is factored, as
# L D L'. Rows with fewer gaps than their neighbours are padded with the identity.


cdef struct Gaps:
    Py_ssize_t n_columns
    Py_ssize_t size  # the most gaps in any row
    Py_ssize_t n_affected
    int32_t counts[WIDTH]
    int32_t* affected  # the columns with a gap in some row
    int32_t* columns  # [gap][row], or n_columns for padding
    double* pulls  # P d, by column
    double* solution
    double* spare
    double* factor  # a packed lower triangle: L, with 1 / D on its diagonal


cdef inline void place_gaps(Gaps* gaps, double* room, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t size = (n_columns + 1) * WIDTH
    gaps.n_columns = n_columns
    gaps.affected = <int32_t*>room
    gaps.columns = <int32_t*>(room + size)
    gaps.pulls = room + 2 * size
    gaps.solution = room + 3 * size
    gaps.spare = room + 4 * size
    gaps.factor = room + 5 * size


cdef inline double* factor_row(const Gaps* gaps, Py_ssize_t i) noexcept nogil:
    return gaps.factor + i * (i + 1) // 2 * WIDTH


cdef inline vec dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef vec totals[4]
    cdef Py_ssize_t k, whole = count & ~3
    cdef int i
    for i in range(4):
        totals[i] = zeros()
    for k in range(0, whole, 4):
        for i in range(4):
            totals[i] = fma(load(a + (k + i) * WIDTH), load(b + (k + i) * WIDTH), totals[i])
    totals[0] = add(add(totals[0], totals[1]), add(totals[2], totals[3]))
    for k in range(whole, count):
        totals[0] = fma(load(a + k * WIDTH), load(b + k * WIDTH), totals[0])
    return totals[0]


cdef inline void add_multiple(
    double* target, vec factor, const double* source, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t k
    for k from 0 <= k < count * WIDTH by WIDTH:
        store(target + k, fma(factor, load(source + k), load(target + k)))


cdef void find_gaps(Gaps* gaps, const double* x) noexcept nogil:
    cdef Py_ssize_t d, row, i, count
    cdef vec values
    gaps.n_affected = gaps.size = 0
    for d in range(gaps.n_columns):
        values = load(x + d * LANES)
        gaps.affected[gaps.n_affected] = <int32_t>d
        gaps.n_affected += any_less(zeros(), if_equal(values, values, zeros(), splat(1)))
    for row in range(WIDTH):
        count = 0
        for i in range(gaps.n_affected):
            d = gaps.affected[i]
            gaps.columns[count * WIDTH + row] = <int32_t>d
            count += x[d * LANES + row] != x[d * LANES + row]
        gaps.counts[row] = <int32_t>count
        gaps.size = max(gaps.size, count)
    for row in range(WIDTH):
        for i in range(gaps.counts[row], gaps.size):
            gaps.columns[i * WIDTH + row] = <int32_t>gaps.n_columns


cdef vec factor_gaps(const Gaps* gaps, const double* precision) noexcept nogil:
    """Factor P_mm and return its log-determinant. P has a last row and column of zeros."""
    cdef int32_t places[WIDTH]
    cdef Py_ssize_t i, j, row
    cdef double* entries
    cdef vec entry, pivot
    cdef Wide determinant = split(splat(1))
    for i in range(gaps.size):
        entries = factor_row(gaps, i)
        for j in range(i + 1):
            for row in range(WIDTH):
                places[row] = (
                    gaps.columns[i * WIDTH + row] * <int32_t>(gaps.n_columns + 1)
                    + gaps.columns[j * WIDTH + row]
                )
            store(entries + j * WIDTH, gather(precision, places))
    for j in range(gaps.size):
        entries = factor_row(gaps, j)
        # Row j holds L D so far.
        for i in range(j):
            entry = load(entries + i * WIDTH)
            store(gaps.spare + i * WIDTH, entry)
            store(entries + i * WIDTH, mul(entry, load(factor_row(gaps, i) + i * WIDTH)))
        entry = load(entries + j * WIDTH)
        pivot = larger(sub(entry, dot(entries, gaps.spare, j)), mul(entry, splat(1e-17)))
        pivot = if_equal(entry, zeros(), splat(1), pivot)
        store(entries + j * WIDTH, div(splat(1), pivot))
        pivot = mul(pivot, determinant.mantissa)
        determinant.mantissa = mantissa_of(pivot)
        determinant.exponent = add(determinant.exponent, exponent_of(pivot))
        for i in range(j + 1, gaps.size):
            entry = sub(load(factor_row(gaps, i) + j * WIDTH), dot(factor_row(gaps, i), entries, j))
            store(factor_row(gaps, i) + j * WIDTH, entry)
    return wide_log(determinant)


cdef void pull_gaps(
    const Gaps* gaps, const double* precision, const double* deviations
) noexcept nogil:
    cdef vec totals[8]
    cdef const double* entries[8]
    cdef Py_ssize_t top, d, last = gaps.n_affected - 1
    cdef int i
    for top in range(0, gaps.n_affected, 8):
        for i in range(8):
            totals[i] = zeros()
            entries[i] = precision + gaps.affected[min(top + i, last)] * (gaps.n_columns + 1)
        for d in range(gaps.n_columns):
            for i in range(8):
                totals[i] = fma(load(deviations + d * LANES), splat(entries[i][d]), totals[i])
        for i in range(8):
            store(gaps.pulls + gaps.affected[min(top + i, last)] * WIDTH, totals[i])
    store(gaps.pulls + gaps.n_columns * WIDTH, zeros())


cdef void fill_gaps(const Gaps* gaps, const double* precision, double* deviations) noexcept nogil:
    """Replace the zeros that stand in the gaps by their conditional means."""
    cdef int32_t places[WIDTH]
    cdef double* u = gaps.solution
    cdef Py_ssize_t i, row
    pull_gaps(gaps, precision, deviations)
    for i in range(gaps.size):
        for row in range(WIDTH):
            places[row] = <int32_t>(gaps.columns[i * WIDTH + row] * WIDTH + row)
        store(u + i * WIDTH, sub(gather(gaps.pulls, places), dot(factor_row(gaps, i), u, i)))
    for i in range(gaps.size):
        store(u + i * WIDTH, mul(load(u + i * WIDTH), load(factor_row(gaps, i) + i * WIDTH)))
    for i in range(gaps.size - 1, 0, -1):
        add_multiple(u, sub(zeros(), load(u + i * WIDTH)), factor_row(gaps, i), i)
    for row in range(WIDTH):
        for i in range(gaps.counts[row]):
            deviations[gaps.columns[i * WIDTH + row] * LANES + row] = -u[i * WIDTH + row]


cdef void add_gap_covariances(
    const Gaps* gaps, vec weights, double* second, double* unseen
) noexcept nogil:
    """Add weights * inv(P_mm) to the lower triangle `second`, and its diagonal to `unseen`.

    The inverse Z replaces the factor, last column first, from Z L = inv(D L').
    """
    cdef Py_ssize_t i, j, k, row, n = gaps.size
    cdef double* column = gaps.spare
    cdef double* result = gaps.solution
    cdef double* entries
    cdef const int32_t* columns
    cdef vec factor
    for j in range(n - 1, -1, -1):
        k = n - 1 - j  # Z is known for the k gaps after j
        for i in range(k):
            store(column + i * WIDTH, sub(zeros(), load(factor_row(gaps, j + 1 + i) + j * WIDTH)))
        for i in range(k):
            entries = factor_row(gaps, j + 1 + i) + (j + 1) * WIDTH
            factor = load(column + i * WIDTH)
            store(result + i * WIDTH, dot(entries, column, i + 1))
            add_multiple(result, factor, entries, i)
        for i in range(k):
            store(factor_row(gaps, j + 1 + i) + j * WIDTH, load(result + i * WIDTH))
        entries = factor_row(gaps, j) + j * WIDTH
        store(entries, add(load(entries), dot(result, column, k)))
    for i in range(n):
        entries = factor_row(gaps, i)
        for j in range(i + 1):
            store(result + j * WIDTH, mul(weights, load(entries + j * WIDTH)))
        for row in range(WIDTH):
            if i < gaps.counts[row]:
                columns = gaps.columns + row
                unseen[columns[i * WIDTH]] += result[i * WIDTH + row]
                entries = second + columns[i * WIDTH] * gaps.n_columns
                for j in range(i + 1):
                    entries[columns[j * WIDTH]] += result[j * WIDTH + row]
