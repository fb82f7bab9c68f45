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
    cdef int64_t skipped, each = (steps + LANES - 1) // LANES if s.serial else steps
    block.steps = <Py_ssize_t>each
    for lane in range(LANES if s.serial else 0):
        skipped = min(lane * each, <int64_t>steps)
        block.first[lane] = s.firsts[0] + step + skipped
        block.count[lane] = <Py_ssize_t>min(steps - skipped, each)
    for lane in range(0 if s.serial else LANES):
        skipped = min(step, s.lengths[lane])
        block.first[lane] = s.firsts[lane] + skipped
        block.count[lane] = <Py_ssize_t>min(s.lengths[lane] - skipped, each)


cdef double read_columns(
    const Block* block, const char* values, Element element, Py_ssize_t n_columns, double* target,
    double* spare,
) noexcept nogil:
    """Return a bound for `check_support`."""
    cdef const double* sources[LANES]
    cdef Py_ssize_t counts[LANES]
    cdef Py_ssize_t lane, size = block.steps * n_columns
    cdef Py_ssize_t row_bytes = n_columns * element_size(element)
    for lane in range(LANES):
        sources[lane] = <const double*>(values + block.first[lane] * row_bytes)
        counts[lane] = block.count[lane] * n_columns
    for lane in range(0 if element in (INT64, FLOAT64) else LANES):
        widen_values(<const char*>sources[lane], element, counts[lane], spare + lane * size)
        sources[lane] = spare + lane * size
    if is_floating(element):
        return DBL_MAX if reals_to_lanes(sources, counts, size, target) else INFINITY
    return integers_to_lanes(sources, counts, size, target, element == INT64)


cdef inline bint is_floating(Element element) noexcept nogil:
    return element in (FLOAT64, FLOAT32)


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
    block.highest = largest_of(highest)
    block.missing |= any_less(zeros(), missing)
    return not (
        any_less(lowest, splat(support.low))
        or any_less(splat(support.high), highest)
        or any_less(zeros(), fraction)
    )


cdef inline bint covers(const Support* support, bint floating, double bound) noexcept nogil:
    if floating:
        return bound <= support.high and support.low <= -bound and not support.whole
    return bound <= support.high and support.low <= 0


cdef inline Status check_support(
    const Model* model, Block* block, Element element, double bound
) noexcept nogil:
    """Reals are known to lie within `bound` of zero, and integers from zero to it, if finite."""
    cdef Py_ssize_t column
    cdef const Support* support
    cdef bint valid = True, floating = is_floating(element)
    block.missing = False
    block.highest = bound
    for column in range(model.n_columns):
        support = model.supports + column
        if not (bound < INFINITY and covers(support, floating, bound)):
            valid &= check_column(support, block.x + column * LANES, block, floating)
    return OK if valid else BAD_OBSERVATION


cdef bint check_column(
    const Support* support, const double* values, Block* block, bint floating
) noexcept nogil:
    if not floating:
        return in_support(support, values, block, False, False)
    if support.whole:
        return in_support(support, values, block, True, True)
    return in_support(support, values, block, True, False)


cdef inline void open_block(
    const Sweep* s, int64_t step, Py_ssize_t steps, Block* block
) noexcept nogil:
    place_block(s, step, steps, block)
    block.n_states = s.model.n_states
    block.x = s.observations
    block.x_stride = s.model.n_columns * LANES
    block.scratch = s.scratch
    block.upcoming = <Upcoming*>&s.input
    block.caller = s.task.caller


cdef Status read_block(
    const Sweep* s, int64_t step, Py_ssize_t steps, Block* block
) noexcept nogil:
    cdef const Input* data = &s.task.input
    cdef Py_ssize_t column, n_columns = s.model.n_columns
    cdef double bound = 0
    open_block(s, step, steps, block)
    if s.serial and steps == 1:
        # A stream's step: repeating it in every lane is much quicker than transposing.
        widen_values(
            data.values + block.first[0] * n_columns * element_size(data.element), data.element,
            n_columns, s.addends,
        )
        for column in range(n_columns):
            fill(s.observations + column * LANES, LANES, s.addends[column])
            bound += fabs(s.addends[column])
        bound = bound if is_floating(data.element) else INFINITY
    else:
        bound = read_columns(block, data.values, data.element, n_columns, s.observations, s.addends)
    return check_support(s.model, block, data.element, bound)
