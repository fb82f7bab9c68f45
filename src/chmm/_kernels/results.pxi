# Writing per-step results into the caller's array.


cdef inline bint can_stream(const Sweep* s) noexcept nogil:
    """Whether a cold result's blocks are whole cache lines, which then need not be read first."""
    cdef Py_ssize_t row_bytes = sizeof(double) * result_columns(s.task)
    cdef size_t offsets = <size_t>s.task.output | s.block * row_bytes * (s.block < s.longest)
    cdef int lane
    if s.serial or WIDTH < 4 or not s.task.cold_output:
        return False
    for lane in range(LANES):
        offsets |= s.firsts[lane] * row_bytes
    return offsets % 64 == 0


cdef void write_rows(
    const Sweep* s, int64_t step, Py_ssize_t steps, const double* rows, Py_ssize_t stride,
    Py_ssize_t columns,
) noexcept nogil:
    """Copy `columns` values from each row, for the steps that the pieces own."""
    cdef double* output = <double*>s.task.output
    cdef double* targets[LANES]
    cdef Py_ssize_t counts[LANES]
    cdef Py_ssize_t t, k, lane, together
    cdef Block block
    cdef vec value
    # Rounding can leave a certain state's posterior a little over 1.
    cdef bint capped = s.task.operation == POSTERIORS
    steps = <Py_ssize_t>min(<int64_t>steps, s.task.own - step)
    if s.serial:
        output += (s.pieces[0].first + step) * columns
        for t in range(steps):
            for k from 0 <= k < columns by WIDTH:
                value = load(rows + t * stride + k)
                value = smaller(value, splat(1)) if capped else value
                store_some(output + t * columns + k, value, part_of(columns - k))
        return
    place_block(s, step, steps, &block)
    # Rows with no gap between them are transposed as one, which fills the vectors.
    together = max(steps, 1) if stride == columns * LANES else 1
    cdef bint streaming = s.streaming and (stride == columns * LANES or columns % 8 == 0)
    for t from 0 <= t < steps by together:
        for lane in range(LANES):
            counts[lane] = max(0, min(block.count[lane] - t, together)) * columns
            targets[lane] = output + (block.first[lane] + min(t, block.count[lane])) * columns
        from_lanes(rows + t * stride, targets, counts, capped, streaming)


cdef void write_probabilities(
    const Sweep* s, int64_t step, Py_ssize_t steps, const double* rows, bint wide
) noexcept nogil:
    cdef Py_ssize_t t, k, lane, size = s.size
    cdef const double* row
    cdef double* result
    for t in range(steps):
        row = rows + t * s.stride
        result = s.staging + t * size
        if wide:
            for k from 0 <= k < size by WIDTH:
                store(result + k, mul(load(row + k), pow2(load(row + size + k))))
            row = result
        for lane from 0 <= lane < s.width by WIDTH:
            scale_lanes(s, result, row, lane, reciprocal(total_of(s, row, lane)))
    write_rows(s, step, steps, s.staging, size, s.model.n_states)


cdef void stage_logs(const Sweep* s, const double* row, double* result) noexcept nogil:
    """The row as logs, with what rescaling took out put back."""
    cdef Py_ssize_t lane, k, width = s.width
    cdef vec score, value
    cdef Wide wide
    for lane from 0 <= lane < width by WIDTH:
        score = score_of(&s.score, lane)
        for k from lane <= k < s.size by width:
            value = load(row + k)
            if s.form == WIDE:
                wide = widen(value)
                wide.exponent = add(wide.exponent, load(row + s.size + k))
                value = wide_log(wide)
            store(result + k, add(value, score))


cdef void set_score_aside(Sweep* s) noexcept nogil:
    """Score the next step from zero, since a total that outliers have swollen would swallow it."""
    s.previous = s.score
    fill(<double*>&s.score, 3 * LANES, 0)


cdef void stage_step_score(Sweep* s, const double* alpha, double* result) noexcept nogil:
    """log P(this step | the earlier ones). It then joins the score that was set aside."""
    cdef Py_ssize_t lane
    cdef vec change
    cdef double logs[LANES]
    cdef double totals[LANES]
    final_shares(s, alpha, False, s.spare, totals, logs)
    for lane from 0 <= lane < s.width by WIDTH:
        change = sub(load(logs + lane), load(s.previous_log + lane))
        store(result + lane, add(score_of(&s.score, lane), change))
        store(s.previous_log + lane, load(logs + lane))
        add_offset(&s.previous, lane, load(s.score.offset + lane))
        add_exponent(&s.previous, lane, load(s.score.exponent + lane))
    s.score = s.previous
