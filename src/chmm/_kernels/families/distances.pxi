# Squared distances from each row of a block to normal components, in their own metric.
#
# Each row is centred on the component before anything is multiplied, so nothing cancels
# however far apart the components lie. If all of them lie near zero, little can cancel, and
# the scaled mean is subtracted instead, within a multiply-add.

cdef enum:
    GROUP = 4  # vectors of rows that share each load of a parameter


# [step][column][lane], and what to subtract from each column.
cdef struct Rows:
    const double* values
    Py_ssize_t stride
    Py_ssize_t steps
    Py_ssize_t n_columns
    const double* means
    const double* shifts  # -scales @ means, or NULL unless all of those are small
    Upcoming* upcoming


cdef inline int tile_height() noexcept nogil:
    return 4 if REGISTERS >= 32 else 2


cdef inline int group_steps() noexcept nogil:
    return 2 if GROUP * WIDTH > LANES else 1


cdef inline Py_ssize_t in_group(int v, Py_ssize_t stride) noexcept nogil:
    return v * WIDTH if v * WIDTH < LANES else stride + v * WIDTH - LANES


cdef inline vec standardised(
    bint near, vec x, Rows rows, const double* scales, Py_ssize_t k
) noexcept nogil:
    if near:
        return fma(x, splat(scales[k]), splat(rows.shifts[k]))
    return mul(sub(x, splat(rows.means[k])), splat(scales[k]))


cdef inline void diagonal_tile(
    bint near, int count, Rows rows, const double* scales, const double* peaks, double* out,
    Py_ssize_t stride,
) noexcept nogil:
    cdef vec totals[4][GROUP]
    cdef vec x[GROUP]
    cdef vec z
    cdef Py_ssize_t t, lane, d, more, n = rows.n_columns
    cdef const double* values
    cdef int c, v
    for t from 0 <= t < rows.steps by group_steps():
        more = t + 1 < rows.steps  # an odd last step is done twice
        for lane from 0 <= lane < LANES by GROUP * WIDTH:
            values = rows.values + t * rows.stride + lane
            for c in range(count):
                for v in range(GROUP):
                    totals[c][v] = splat(peaks[c])
            for d in range(n):
                prefetch_some(rows.upcoming, 2)
                for v in range(GROUP):
                    x[v] = load(values + d * LANES + in_group(v, more * rows.stride))
                for c in range(count):
                    for v in range(GROUP):
                        z = standardised(near, x[v], rows, scales, c * n + d)
                        totals[c][v] = fnma(z, z, totals[c][v])
            for c in range(count):
                for v in range(GROUP):
                    store(
                        out + t * stride + c * LANES + lane + in_group(v, more * stride),
                        totals[c][v],
                    )


cdef inline void one_column(
    bint near, Rows rows, double scale, double peak, double* out, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t t, lane
    cdef double own = rows.shifts[0] if near else rows.means[0]  # no store can change a copy
    cdef vec z
    rows.means = rows.shifts = &own
    for t in range(rows.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            z = standardised(near, load(rows.values + t * rows.stride + lane), rows, &scale, 0)
            store(out + t * stride + lane, fnma(z, z, splat(peak)))


cdef inline void diagonal_tiles(
    bint near, Py_ssize_t count, Rows rows, const double* scales, const double* peaks, double* out,
    Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t done
    while count > 0:
        done = min(count, <Py_ssize_t>tile_height())
        if rows.n_columns == 1:
            done = 1
            one_column(near, rows, scales[0], peaks[0], out, stride)
        elif done == 4:
            diagonal_tile(near, 4, rows, scales, peaks, out, stride)
        elif done == 3:
            diagonal_tile(near, 3, rows, scales, peaks, out, stride)
        elif done == 2:
            diagonal_tile(near, 2, rows, scales, peaks, out, stride)
        else:
            diagonal_tile(near, 1, rows, scales, peaks, out, stride)
        count -= done
        rows.means += done * rows.n_columns
        if near:
            rows.shifts += done * rows.n_columns
        scales += done * rows.n_columns
        peaks += done
        out += done * LANES


cdef void diagonal_logs(
    Py_ssize_t count, Rows rows, const double* scales, const double* peaks, double* out,
    Py_ssize_t stride,
) noexcept nogil:
    """out[step][c][lane] = peaks[c] - |scales[c] * (row - means[c])|², for `count` components."""
    if rows.shifts != NULL:
        diagonal_tiles(True, count, rows, scales, peaks, out, stride)
    else:
        diagonal_tiles(False, count, rows, scales, peaks, out, stride)


cdef inline void add_column(
    bint near, int first, int height, bint begins, Rows rows, Py_ssize_t d, const double* matrix,
    vec* z,
) noexcept nogil:
    """Add column d's terms to entries `first` to `height` of a tile."""
    cdef vec x[GROUP]
    cdef vec entry
    cdef Py_ssize_t at
    cdef int i, v
    if first >= height:
        return
    for v in range(GROUP):
        at = in_group(v, rows.stride)
        x[v] = load_once(rows.values + at + d * LANES) if near else centred(rows, d, at)
    for i in range(first, height):
        entry = splat(matrix[i * rows.n_columns + d])
        for v in range(GROUP):
            z[i * GROUP + v] = mul(x[v], entry) if begins else fma(x[v], entry, z[i * GROUP + v])


cdef inline void whitened_tile(
    bint near, int height, Py_ssize_t top, Rows rows, const double* matrix, vec* totals
) noexcept nogil:
    """Add the squares of `height` entries of matrix @ (row - means), for one group of rows."""
    cdef vec z[16]
    cdef Py_ssize_t d
    cdef int i, v
    matrix += top * rows.n_columns
    prefetch_some(rows.upcoming, 2)
    for i in range(height if near else 0):
        for v in range(GROUP):
            z[i * GROUP + v] = splat(rows.shifts[top + i])
    # The triangle is written out, as compilers leave a loop over it rolled.
    add_column(near, 0, height, not near, rows, top, matrix, z)
    add_column(near, 1, height, False, rows, top + 1, matrix, z)
    add_column(near, 2, height, False, rows, top + 2, matrix, z)
    add_column(near, 3, height, False, rows, top + 3, matrix, z)
    for d in range(top):
        add_column(near, 0, height, False, rows, d, matrix, z)
    for i in range(height):
        for v in range(GROUP):
            totals[v] = fma(z[i * GROUP + v], z[i * GROUP + v], totals[v])


cdef inline vec centred(Rows rows, Py_ssize_t column, Py_ssize_t at) noexcept nogil:
    return sub(load(rows.values + at + column * LANES), splat(rows.means[column]))


cdef inline void whitened_tiles(
    bint near, Rows rows, const double* matrix, double peak, double* out, Py_ssize_t stride
) noexcept nogil:
    cdef vec totals[GROUP]
    cdef Py_ssize_t t, lane, top, more, odd = rows.n_columns % tile_height()
    cdef Rows group = rows
    cdef int v
    for t from 0 <= t < rows.steps by group_steps():
        more = t + 1 < rows.steps
        group.stride = more * rows.stride
        for lane from 0 <= lane < LANES by GROUP * WIDTH:
            group.values = rows.values + t * rows.stride + lane
            for v in range(GROUP):
                totals[v] = zeros()
            if odd == 1:
                whitened_tile(near, 1, 0, group, matrix, totals)
            elif odd == 2:
                whitened_tile(near, 2, 0, group, matrix, totals)
            elif odd == 3:
                whitened_tile(near, 3, 0, group, matrix, totals)
            for top from odd <= top < rows.n_columns by tile_height():
                whitened_tile(near, tile_height(), top, group, matrix, totals)
            for v in range(GROUP):
                # Overflows of opposite signs leave NaN.
                store(
                    out + t * stride + lane + in_group(v, more * stride),
                    if_equal(totals[v], totals[v], sub(splat(peak), totals[v]), splat(-INFINITY)),
                )


cdef void full_logs(
    Rows rows, const double* matrix, double peak, double* out, Py_ssize_t stride
) noexcept nogil:
    """out[step][lane] = peak - |matrix @ (row - means)|², for a lower triangular matrix."""
    if rows.shifts != NULL:
        whitened_tiles(True, rows, matrix, peak, out, stride)
    else:
        whitened_tiles(False, rows, matrix, peak, out, stride)
