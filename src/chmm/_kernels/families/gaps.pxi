# Missing cells under a full covariance, for WIDTH rows at once, each with its own gaps.
#
# With P the precision, m a row's missing cells and o the rest, the cells m are normal with
# covariance inv(P_mm) and mean -inv(P_mm) P_mo d_o. Filled with that mean, the row has the
# distance of its observed part, and det Σ_oo = det Σ det P_mm. So only P_mm is factored, as
# L D L'. Rows with fewer gaps than their neighbours are padded with the identity.


cdef struct Solver:
    Py_ssize_t n_columns
    const double* precision  # with a last row and column of zeros
    double* pulls  # P d, by column
    double* solution
    double* spare
    double* factor  # a packed lower triangle: L, with 1 / D on its diagonal; then one more row


cdef inline Solver solver_in(double* room, Py_ssize_t n, const double* precision) noexcept nogil:
    cdef Py_ssize_t size = (n + 1) * WIDTH
    return Solver(n, precision, room, room + size, room + 2 * size, room + 3 * size)


cdef inline double* factor_row(const Solver* solver, Py_ssize_t i) noexcept nogil:
    return solver.factor + <size_t>(i * (i + 1)) // 2 * WIDTH


cdef inline void add_multiple(
    double* target, vec factor, const double* source, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t k
    for k from 0 <= k < count * WIDTH by WIDTH:
        store(target + k, fma(factor, load(source + k), load(target + k)))


cdef inline void gather_precision(const Solver* solver, const Gaps* gaps) noexcept nogil:
    cdef const int32_t* missing = missing_of(gaps, solver.n_columns)
    cdef const double* sources[WIDTH]
    cdef double* entries = solver.factor
    cdef Py_ssize_t i, j, row
    for i in range(gaps.counts[0]):
        for row in range(WIDTH):
            sources[row] = solver.precision + missing[i * WIDTH + row] * (solver.n_columns + 1)
        for j in range(i + 1):
            for row in range(WIDTH):
                entries[row] = sources[row][missing[j * WIDTH + row]]
            entries += WIDTH


cdef inline void eliminate(
    int count, const Solver* solver, Py_ssize_t top, Py_ssize_t j
) noexcept nogil:
    """Turn column j of `count` rows into L D, given minus row j of L in `spare`."""
    cdef vec totals[8]
    cdef vec entry
    cdef Py_ssize_t k
    cdef int i
    for i in range(count):
        totals[i] = load(factor_row(solver, top + i) + j * WIDTH)
    for k from 0 <= k < j * WIDTH by WIDTH:
        entry = load(solver.spare + k)
        for i in range(count):
            totals[i] = fma(load(factor_row(solver, top + i) + k), entry, totals[i])
    for i in range(count):
        store(factor_row(solver, top + i) + j * WIDTH, totals[i])


cdef vec factor_gaps(const Solver* solver, Py_ssize_t size) noexcept nogil:
    """Factor P_mm and return its log-determinant. The row after it is divided by L'."""
    cdef Py_ssize_t i, j
    cdef double* entries
    cdef vec entry, own, pivot
    cdef Wide determinant = split(splat(1))
    for j in range(size):
        entries = factor_row(solver, j)
        pivot = own = load(entries + j * WIDTH)
        for i in range(j):  # the row holds L D so far
            entry = mul(load(entries + i * WIDTH), load(factor_row(solver, i) + i * WIDTH))
            store(solver.spare + i * WIDTH, sub(zeros(), entry))
            pivot = fma(sub(zeros(), entry), load(entries + i * WIDTH), pivot)
            store(entries + i * WIDTH, entry)
        pivot = if_equal(own, zeros(), splat(1), larger(pivot, mul(own, splat(1e-17))))
        store(entries + j * WIDTH, div(splat(1), pivot))
        pivot = mul(pivot, determinant.mantissa)
        determinant.mantissa = mantissa_of(pivot)
        determinant.exponent = add(determinant.exponent, exponent_of(pivot))
        i = j + 1 if j else size + 1
        while i + 7 <= size:
            eliminate(8, solver, i, j)
            i += 8
        while i + 1 <= size:
            eliminate(2, solver, i, j)
            i += 2
        if i <= size:
            eliminate(1, solver, i, j)
    return wide_log(determinant)


cdef inline void pull_tile(
    int count, const Solver* solver, const int32_t* columns, Py_ssize_t n_left
) noexcept nogil:
    cdef vec totals[8]
    cdef const double* entries[8]
    cdef Py_ssize_t d
    cdef int i
    for i in range(count):
        totals[i] = zeros()
        entries[i] = solver.precision + columns[min(i, n_left - 1)] * (solver.n_columns + 1)
    for d in range(solver.n_columns):
        for i in range(count):
            totals[i] = fma(load(solver.spare + d * WIDTH), splat(entries[i][d]), totals[i])
    for i in range(count):
        store(solver.pulls + columns[min(i, n_left - 1)] * WIDTH, totals[i])


cdef inline void gather_pulls(
    const Solver* solver, const Gaps* gaps, const double* means
) noexcept nogil:
    """Put P_mo d_o in the row after P_mm."""
    cdef Py_ssize_t i, row, n = solver.n_columns
    cdef double* entries = factor_row(solver, gaps.counts[0])
    cdef vec deviation
    for i in range(n):
        deviation = sub(load(values_of(gaps) + i * WIDTH), splat(means[i]))
        store(solver.spare + i * WIDTH, if_seen(deviation, deviation))
    for i in range(0, gaps.n_affected, 8):
        if gaps.n_affected - i > 4:
            pull_tile(8, solver, affected_of(gaps, n) + i, gaps.n_affected - i)
        else:
            pull_tile(4, solver, affected_of(gaps, n) + i, gaps.n_affected - i)
    store(solver.pulls + n * WIDTH, zeros())
    for i from 0 <= i < gaps.counts[0] * WIDTH by WIDTH:
        for row in range(WIDTH):
            entries[i + row] = solver.pulls[missing_of(gaps, n)[i + row] * WIDTH + row]


cdef void fill_gaps(
    const Solver* solver, const Gaps* gaps, const double* means, double* deviations, double* peaks
) noexcept nogil:
    """Put conditional means in the gaps of a block's deviations, and correct its rows' peaks."""
    cdef Py_ssize_t i, row, size = gaps.counts[0], n = solver.n_columns
    cdef const int32_t* missing = missing_of(gaps, n)
    cdef double* u = factor_row(solver, size)
    cdef double* out
    cdef double logs[WIDTH]
    gather_precision(solver, gaps)
    gather_pulls(solver, gaps, means)
    store(logs, factor_gaps(solver, size))
    for i in range(size):
        store(u + i * WIDTH, mul(load(u + i * WIDTH), load(factor_row(solver, i) + i * WIDTH)))
    for i in range(size - 1, 0, -1):
        add_multiple(u, sub(zeros(), load(u + i * WIDTH)), factor_row(solver, i), i)
    for row in range(WIDTH):
        if not gaps.counts[row]:
            break
        peaks[gaps.places[row]] += gaps.counts[row] * 0.9189385332046728 - logs[row] / 2  # log √2π
        out = deviations + offset_of(gaps.places[row], n * LANES)
        for i in range(gaps.counts[row]):
            out[missing[i * WIDTH + row] * LANES] = -u[i * WIDTH + row]


cdef inline void add_symmetric_rows(
    int count, const Solver* solver, Py_ssize_t first, Py_ssize_t top
) noexcept nogil:
    """Add some rows' share of `solution` = Z `spare`, where Z begins at row and column `first`."""
    cdef vec totals[4]
    cdef vec factors[4]
    cdef const double* rows[4]
    cdef vec entry, result
    cdef Py_ssize_t k
    cdef int i, j
    for i in range(count):
        rows[i] = factor_row(solver, first + top + i) + first * WIDTH
        factors[i] = load(solver.spare + (top + i) * WIDTH)
        totals[i] = mul(load(rows[i] + (top + i) * WIDTH), factors[i])
        for j in range(i):
            entry = load(rows[i] + (top + j) * WIDTH)
            totals[i] = fma(entry, factors[j], totals[i])
            totals[j] = fma(entry, factors[i], totals[j])
    for k from 0 <= k < top * WIDTH by WIDTH:
        result = load(solver.solution + k)
        for i in range(count):
            entry = load(rows[i] + k)
            totals[i] = fma(entry, load(solver.spare + k), totals[i])
            result = fma(entry, factors[i], result)
        store(solver.solution + k, result)
    for i in range(count):
        store(solver.solution + (top + i) * WIDTH, totals[i])


cdef void invert_factor(const Solver* solver, Py_ssize_t size) noexcept nogil:
    """The inverse Z replaces the factor, last column first, from Z L = inv(D L')."""
    cdef Py_ssize_t i, j, k
    cdef double* entries
    cdef vec total
    for j in range(size - 1, -1, -1):
        k = size - 1 - j  # Z is known for the k gaps after j
        for i in range(k):
            entries = factor_row(solver, j + 1 + i) + j * WIDTH
            store(solver.spare + i * WIDTH, sub(zeros(), load(entries)))
        for i in range(k % 4):
            add_symmetric_rows(1, solver, j + 1, i)
        for i in range(k % 4, k, 4):
            add_symmetric_rows(4, solver, j + 1, i)
        total = load(factor_row(solver, j) + j * WIDTH)
        for i in range(k):
            store(factor_row(solver, j + 1 + i) + j * WIDTH, load(solver.solution + i * WIDTH))
            total = fma(load(solver.solution + i * WIDTH), load(solver.spare + i * WIDTH), total)
        store(factor_row(solver, j) + j * WIDTH, total)


cdef void add_gap_covariances(
    const Solver* solver, const Gaps* gaps, const double* weights, double* second, double* unseen
) noexcept nogil:
    """Add weights * inv(P_mm) to the lower triangle `second`, and its diagonal to `unseen`."""
    cdef Py_ssize_t i, j, row
    cdef const int32_t* missing
    cdef const double* entries
    cdef double* out
    cdef double weight
    invert_factor(solver, gaps.counts[0])
    for row in range(WIDTH):
        missing, weight = missing_of(gaps, solver.n_columns) + row, weights[row]
        entries = solver.factor + row
        for i in range(gaps.counts[row] if weight > 0 else 0):
            out = second + missing[i * WIDTH] * solver.n_columns
            unseen[missing[i * WIDTH]] += weight * entries[i * WIDTH]
            for j in range(i + 1):
                out[missing[j * WIDTH]] += weight * entries[j * WIDTH]
            entries += (i + 1) * WIDTH
