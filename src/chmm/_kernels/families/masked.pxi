# Missing cells under diagonal covariances, where each column is simply left out.


cdef inline void masked_tile(
    int count, Rows rows, const double* scales, const double* marginals, const double* bases,
    double* out, Py_ssize_t stride,
) noexcept nogil:
    cdef vec totals[4][2]
    cdef vec x, z
    cdef Py_ssize_t t, lane, d, k, n = rows.n_columns
    cdef int c, v
    for t in range(rows.steps):
        for lane from 0 <= lane < LANES by 2 * WIDTH:
            for c in range(count):
                totals[c][0] = totals[c][1] = splat(bases[c])
            for d in range(n):
                for v in range(2):
                    x = load(rows.values + t * rows.stride + d * LANES + lane + v * WIDTH)
                    for c in range(count):
                        k = c * n + d
                        z = mul(sub(x, splat(rows.means[k])), splat(scales[k]))
                        z = sub(totals[c][v], fma(z, z, splat(-marginals[k])))
                        totals[c][v] = if_equal(x, x, z, totals[c][v])
            for c in range(count):
                for v in range(2):
                    store(out + t * stride + c * LANES + lane + v * WIDTH, totals[c][v])


cdef void masked_logs(
    Py_ssize_t count, Rows rows, const double* scales, const double* marginals,
    const double* bases, double* out, Py_ssize_t stride,
) noexcept nogil:
    """Like `diagonal_logs`, but each seen column adds its own peak to the component's base."""
    cdef Py_ssize_t done
    while count > 0:
        done = tile_height() if count >= tile_height() else 2 if count > 1 else 1
        if done == 4:
            masked_tile(4, rows, scales, marginals, bases, out, stride)
        elif done == 2:
            masked_tile(2, rows, scales, marginals, bases, out, stride)
        else:
            masked_tile(1, rows, scales, marginals, bases, out, stride)
        count -= done
        rows.means += done * rows.n_columns
        scales += done * rows.n_columns
        marginals += done * rows.n_columns
        bases += done
        out += done * LANES


cdef void masked_moments(
    Rows rows, Py_ssize_t column, RowWeights weights, double* masses, double* first, double* second
) noexcept nogil:
    """Like `diagonal_moments`, and each column's weight too."""
    cdef vec sums[3][4]
    cdef vec weight, x, weighted
    cdef Py_ssize_t t, lane, last = rows.n_columns - 1
    cdef int i
    for i in range(column_tile()):
        sums[0][i] = sums[1][i] = sums[2][i] = zeros()
    for t in range(rows.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            weight = load(weights.values + t * weights.stride + lane)
            for i in range(column_tile()):
                x = centred(rows, min(column + i, last), t * rows.stride + lane)
                sums[0][i] = add(sums[0][i], if_seen(x, weight))
                x = if_seen(x, x)
                weighted = mul(weight, x)
                sums[1][i] = add(sums[1][i], weighted)
                sums[2][i] = fma(weighted, x, sums[2][i])
    for i in range(column_tile()):
        if column + i <= last:
            masses[column + i] += sum_of(sums[0][i])
            first[column + i] += sum_of(sums[1][i])
            second[column + i] += sum_of(sums[2][i])
