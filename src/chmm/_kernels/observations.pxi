# Reading the caller's array into a block: widened to float64, transposed and checked.
#
# A family always sees LANES observations side by side. For a lone piece they are LANES
# stretches of that piece.

ctypedef fused Number:
    double
    int64_t
    float
    int32_t
    int16_t
    int8_t
    uint64_t
    uint32_t
    uint16_t
    uint8_t


cdef inline void widen_as(const Number* values, Py_ssize_t count, double* target) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        target[k] = <double>values[k]


cdef void widen_values(
    const char* values, Element element, Py_ssize_t count, double* target
) noexcept nogil:
    if element == INT64:
        widen_as(<const int64_t*>values, count, target)
    elif element == FLOAT64:
        widen_as(<const double*>values, count, target)
    elif element == UINT8:
        widen_as(<const uint8_t*>values, count, target)
    elif element == FLOAT32:
        widen_as(<const float*>values, count, target)
    elif element == INT32:
        widen_as(<const int32_t*>values, count, target)
    elif element == INT16:
        widen_as(<const int16_t*>values, count, target)
    elif element == INT8:
        widen_as(<const int8_t*>values, count, target)
    elif element == UINT64:
        widen_as(<const uint64_t*>values, count, target)
    elif element == UINT32:
        widen_as(<const uint32_t*>values, count, target)
    else:
        widen_as(<const uint16_t*>values, count, target)


cdef inline void place_block(
    const Sweep* s, int64_t step, Py_ssize_t steps, Block* block
) noexcept nogil:
    """Say which rows of the input make up `steps` steps of the sweep."""
    cdef int lane
    cdef int64_t skipped
    block.steps = (steps + LANES - 1) // LANES if s.serial else steps
    cdef int64_t first = s.pieces[0].first + step
    cdef Py_ssize_t each = block.steps
    for lane in range(LANES if s.serial else 0):
        skipped = min(lane * each, steps)
        block.first[lane] = first + skipped
        block.count[lane] = min(steps - skipped, each)
    for lane in range(0 if s.serial else LANES):
        if lane < s.n_pieces:
            skipped = min(step, s.pieces[lane].length)
            block.first[lane] = s.pieces[lane].first + skipped
            block.count[lane] = <Py_ssize_t>min(s.pieces[lane].length - skipped, <int64_t>steps)
        else:
            block.first[lane] = 0
            block.count[lane] = 0


cdef void read_columns(
    const Block* block, const char* values, Element element, Py_ssize_t n_columns, double* target,
    double* spare,
) noexcept nogil:
    cdef const double* sources[LANES]
    cdef Py_ssize_t counts[LANES]
    cdef Py_ssize_t lane, size = block.steps * n_columns
    cdef Py_ssize_t row_bytes = n_columns * element_size(element)
    for lane in range(LANES):
        sources[lane] = <const double*>(values + block.first[lane] * row_bytes)
        counts[lane] = block.count[lane] * n_columns
    if element == INT64:
        integers_to_lanes(sources, counts, size, target)
        return
    if element != FLOAT64:
        for lane in range(LANES):
            widen_values(<const char*>sources[lane], element, counts[lane], spare + lane * size)
            sources[lane] = spare + lane * size
    doubles_to_lanes(sources, counts, size, target)


cdef inline bint in_support(
    const Support* support, const double* values, Block* block, bint floating, bint whole
) noexcept nogil:
    cdef Py_ssize_t t, lane
    cdef vec x, low = zeros(), high = zeros()
    cdef vec lowest = zeros(), highest = zeros(), fraction = zeros(), missing = zeros()
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            x = load(values + t * block.x_stride + lane)
            if floating:
                missing = if_equal(x, x, missing, splat(1))
                x = if_equal(x, x, x, zeros())
            if whole:
                fraction = if_equal(nearest(x), x, fraction, splat(1))
            low = smaller(low, x) if lane else x
            high = larger(high, x) if lane else x
        lowest = smaller(lowest, low)
        highest = larger(highest, high)
    block.missing |= any_less(zeros(), missing)
    return not (
        any_less(lowest, splat(support.low))
        or any_less(splat(support.high), highest)
        or any_less(zeros(), fraction)
    )


cdef inline bint all_finite(const Block* block, Py_ssize_t n_columns) noexcept nogil:
    """May also say no if a sum overflows."""
    cdef vec sums[LANES]
    cdef Py_ssize_t k
    cdef int v, vectors = <int>LANES // <int>WIDTH
    for v in range(vectors):
        sums[v] = zeros()
    for k from 0 <= k < block.steps * n_columns * LANES by LANES:
        for v in range(vectors):
            sums[v] = add(sums[v], load(block.x + k + v * WIDTH))
    for v in range(1, vectors):
        sums[0] = add(sums[0], sums[v])
    return isfinite(sum_of(sums[0]))


cdef inline bint takes_any_number(const Support* support) noexcept nogil:
    return support.low <= -DBL_MAX and support.high >= DBL_MAX and not support.whole


cdef Status check_support(const Model* model, Block* block, Element element) noexcept nogil:
    cdef Py_ssize_t column
    cdef const Support* support
    cdef const double* values
    cdef bint valid = True
    cdef bint finite = takes_any_number(model.supports) and all_finite(block, model.n_columns)
    block.missing = False
    for column in range(model.n_columns):
        support = model.supports + column
        values = block.x + column * LANES
        if finite and takes_any_number(support):
            continue
        if element != FLOAT64 and element != FLOAT32:
            valid &= in_support(support, values, block, False, False)
        elif support.whole:
            valid &= in_support(support, values, block, True, True)
        else:
            valid &= in_support(support, values, block, True, False)
    return OK if valid else BAD_OBSERVATION


cdef Status read_block(
    const Sweep* s, int64_t step, Py_ssize_t steps, Block* block
) noexcept nogil:
    cdef const Input* data = &s.task.input
    cdef Py_ssize_t column, n_columns = s.model.n_columns
    place_block(s, step, steps, block)
    block.n_states = s.model.n_states
    block.x = s.observations
    block.x_stride = n_columns * LANES
    block.scratch = s.scratch
    block.upcoming = <Upcoming*>&s.upcoming
    block.caller = s.task.caller
    if s.serial and steps == 1:
        # A stream's step: repeating it in every lane is much quicker than transposing.
        widen_values(
            data.values + block.first[0] * n_columns * element_size(data.element), data.element,
            n_columns, s.addends,
        )
        for column in range(n_columns):
            fill(s.observations + column * LANES, LANES, s.addends[column])
    else:
        read_columns(block, data.values, data.element, n_columns, s.observations, s.addends)
    return check_support(s.model, block, data.element)
