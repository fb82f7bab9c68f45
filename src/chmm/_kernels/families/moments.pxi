# Weighted first and second moments of a block's rows about one component's means.


# [step][lane]
cdef struct RowWeights:
    const double* values
    Py_ssize_t stride


cdef inline double total_weight(RowWeights weights, Py_ssize_t steps) noexcept nogil:
    cdef vec total = zeros(), of_step
    cdef Py_ssize_t t, lane
    for t in range(steps):
        of_step = load(weights.values + t * weights.stride)
        for lane from WIDTH <= lane < LANES by WIDTH:
            of_step = add(of_step, load(weights.values + t * weights.stride + lane))
        total = add(total, of_step)
    return sum_of(total)


cdef inline Rows columns_from(Rows rows, Py_ssize_t column) noexcept nogil:
    rows.values += column * LANES
    rows.means += column
    return rows


cdef inline void own_moments(
    int size, bint full, Rows rows, RowWeights weights, double* first, double* second
) noexcept nogil:
    """For `size` columns: their sums, and their squares or the lower triangle of products."""
    cdef vec sums[2][4]
    cdef vec products[2][4][4]
    cdef vec x[4]
    cdef vec weight, weighted
    cdef Py_ssize_t t, lane
    # Too few sums would wait on each other, so alternate between two sets where they fit.
    cdef int i, j, k, sets = 2 if size <= 2 or (REGISTERS >= 32 and not full) else 1
    for k in range(2):
        for i in range(size):
            sums[k][i] = zeros()
            for j in range(size):
                products[k][i][j] = zeros()
    for t in range(rows.steps):
        for lane from 0 <= lane < LANES by sets * WIDTH:
            for k in range(sets):
                weight = load(weights.values + t * weights.stride + lane + k * WIDTH)
                for i in range(size):
                    x[i] = centred(rows, i, t * rows.stride + lane + k * WIDTH)
                    weighted = mul(weight, x[i])
                    sums[k][i] = add(sums[k][i], weighted)
                    for j in range(size):
                        if j == i or (full and j < i):
                            products[k][i][j] = fma(weighted, x[j], products[k][i][j])
    for i in range(size):
        first[i] += sum_of(add(sums[0][i], sums[1][i]))
        for j in range(size):
            if j == i or (full and j < i):
                weighted = add(products[0][i][j], products[1][i][j])
                second[i * rows.n_columns * full + j] += sum_of(weighted)


cdef inline void own_moments_of(
    Py_ssize_t size, bint full, Rows rows, RowWeights weights, double* first, double* second
) noexcept nogil:
    if size == 4:
        own_moments(4, full, rows, weights, first, second)
    elif size == 3:
        own_moments(3, full, rows, weights, first, second)
    elif size == 2:
        own_moments(2, full, rows, weights, first, second)
    elif size == 1:
        own_moments(1, full, rows, weights, first, second)


cdef inline void cross_moments(
    int height, int width, Rows left, Rows right, RowWeights weights, double* second
) noexcept nogil:
    cdef vec products[4][4]
    cdef vec weighted[4]
    cdef vec weight, x
    cdef Py_ssize_t t, lane
    cdef int i, j
    for i in range(height):
        for j in range(width):
            products[i][j] = zeros()
    for t in range(left.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            weight = load(weights.values + t * weights.stride + lane)
            for j in range(width):
                weighted[j] = mul(weight, centred(right, j, t * left.stride + lane))
            for i in range(height):
                x = centred(left, i, t * left.stride + lane)
                for j in range(width):
                    products[i][j] = fma(x, weighted[j], products[i][j])
    for i in range(height):
        for j in range(width):
            second[i * left.n_columns + j] += sum_of(products[i][j])


cdef inline int column_tile() noexcept nogil:
    return 4 if REGISTERS >= 32 else 2


cdef void diagonal_moments(
    Rows rows, Py_ssize_t column, RowWeights weights, double* first, double* second
) noexcept nogil:
    """For one tile of columns."""
    own_moments_of(
        min(<Py_ssize_t>column_tile(), rows.n_columns - column), False, columns_from(rows, column),
        weights, first + column, second + column,
    )


cdef void full_moments(Rows rows, RowWeights weights, double* first, double* second) noexcept nogil:
    """Only the lower triangle of `second` is touched."""
    cdef int size = 4 if REGISTERS >= 32 else 3
    cdef Py_ssize_t top, d, n = rows.n_columns, odd = n % size
    cdef Rows left
    own_moments_of(odd, True, rows, weights, first, second)
    for top from odd <= top < n by size:
        left = columns_from(rows, top)
        own_moments(size, True, left, weights, first + top, second + top * n + top)
        if odd == 1:
            cross_moments(size, 1, left, rows, weights, second + top * n)
        elif odd == 2:
            cross_moments(size, 2, left, rows, weights, second + top * n)
        elif odd == 3:
            cross_moments(size, 3, left, rows, weights, second + top * n)
        for d from odd <= d < top by size:
            cross_moments(size, size, left, columns_from(rows, d), weights, second + top * n + d)
