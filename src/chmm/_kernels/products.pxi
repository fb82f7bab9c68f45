# Sums of products over steps and lanes: the matrix product behind expected counts.

cdef enum:
    PRODUCT_TILE = 4


cdef struct Factor:
    const double* values  # [step][index][lane]
    Py_ssize_t stride
    Py_ssize_t count
    Py_ssize_t out_stride  # from one index to the next in the result


cdef inline void product_tile(
    int rows, int columns, Factor left, Factor right, Py_ssize_t steps, double* sums
) noexcept nogil:
    cdef vec totals[PRODUCT_TILE][PRODUCT_TILE]
    cdef vec others[PRODUCT_TILE]
    cdef vec one
    cdef Py_ssize_t t, lane
    cdef int i, j
    for i in range(rows):
        for j in range(columns):
            totals[i][j] = zeros()
    for t in range(steps):
        for lane from 0 <= lane < LANES by WIDTH:
            for j in range(columns):
                others[j] = load(right.values + t * right.stride + j * LANES + lane)
            for i in range(rows):
                one = load(left.values + t * left.stride + i * LANES + lane)
                for j in range(columns):
                    totals[i][j] = fma(one, others[j], totals[i][j])
    for i in range(rows):
        for j in range(columns):
            sums[i * PRODUCT_TILE + j] = sum_of(totals[i][j])


cdef inline void product_tile_of_rows(
    int rows, Factor left, Factor right, Py_ssize_t steps, double* sums
) noexcept nogil:
    if right.count == 1:
        product_tile(rows, 1, left, right, steps, sums)
    elif right.count == 2:
        product_tile(rows, 2, left, right, steps, sums)
    elif right.count == 3 or REGISTERS < 32:
        product_tile(rows, 3, left, right, steps, sums)
    else:
        product_tile(rows, 4, left, right, steps, sums)


cdef void add_products(
    Factor left, Factor right, Py_ssize_t steps, double* out, const double* scales
) noexcept nogil:
    """out[i, j] += scales[i, j] * Σ left[step][i][lane] * right[step][j][lane].

    `scales` is laid out like `out`, or NULL for ones.
    """
    cdef double sums[PRODUCT_TILE * PRODUCT_TILE]
    cdef Py_ssize_t columns = 4 if REGISTERS >= 32 else 3
    cdef Py_ssize_t top, first, i, j, place
    cdef Factor lefts = left, rights = right
    for top from 0 <= top < left.count by PRODUCT_TILE:
        lefts.values = left.values + top * LANES
        lefts.count = min(<Py_ssize_t>PRODUCT_TILE, left.count - top)
        for first from 0 <= first < right.count by columns:
            rights.values = right.values + first * LANES
            rights.count = min(columns, right.count - first)
            if lefts.count == 1:
                product_tile_of_rows(1, lefts, rights, steps, sums)
            elif lefts.count == 2:
                product_tile_of_rows(2, lefts, rights, steps, sums)
            elif lefts.count == 3:
                product_tile_of_rows(3, lefts, rights, steps, sums)
            else:
                product_tile_of_rows(4, lefts, rights, steps, sums)
            for j in range(rights.count):
                for i in range(lefts.count):
                    place = (top + i) * left.out_stride + (first + j) * right.out_stride
                    out[place] += sums[i * PRODUCT_TILE + j] * (
                        1.0 if scales == NULL else scales[place]
                    )
