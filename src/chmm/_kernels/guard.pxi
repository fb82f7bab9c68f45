# The guard that vouches for the fast form. docs/mathematics.md has the argument.
#
# Underflow takes at most a speck from any state. Each lane has a floor, far above all that it
# can have lost, which grows as rescaling magnifies the loss. The total must stay above it.
# Whenever every predicted state is above it too, the loss is harmless for good, and the floor
# drops back. With large transitions that is so at every step, and needs no check.


cdef inline bint below(vec values, vec floors, Py_ssize_t lane, int live) noexcept nogil:
    """Whether any of the first `live` lanes is under its floor. The others hold padding."""
    cdef double under[WIDTH]
    cdef Py_ssize_t i
    if not any_less(values, floors):
        return False
    store(under, if_less(values, floors, splat(1), zeros()))
    for i in range(min(<Py_ssize_t>WIDTH, live - lane)):
        if under[i]:
            return True
    return False


cdef inline vec least_total(const Sweep* s, Py_ssize_t lane) noexcept nogil:
    return larger(load(s.floors + lane), splat(LEAST_TOTAL))


cdef inline vec least_state(const Sweep* s, const double* row, Py_ssize_t lane) noexcept nogil:
    cdef Py_ssize_t k, width = s.width
    cdef vec value, least = splat(1)
    for k from lane <= k < s.size by width:
        value = load(row + k)
        least = smaller(least, add(value, load(s.model.padding + k)) if s.serial else value)
    return splat(-largest_of(sub(zeros(), least))) if s.serial else least


cdef bint is_whole(const Sweep* s, const double* predicted, int live) noexcept nogil:
    """Whether every state of a predicted row is right, not just their total."""
    cdef Py_ssize_t lane
    for lane from 0 <= lane < (s.width if s.lossy and not s.model.mixing else 0) by WIDTH:
        if below(least_state(s, predicted, lane), load(s.floors + lane), lane, live):
            return False
    return True


cdef bint bears_tail(const Sweep* s, const double* alpha, int lane) noexcept nogil:
    """Whether α is right wherever a piece's given last posterior has any weight."""
    cdef const double* tail = s.pieces[lane].tail
    cdef Py_ssize_t state
    for state in range(s.model.n_states):
        if tail[state] > NEGLIGIBLE and alpha[cell(s, state, lane)] < s.floors[lane]:
            return False
    return True


cdef void watch_run(
    Sweep* s, const double* alphas, const double* predicted, double* emissions, Py_ssize_t steps,
    int live,
) noexcept nogil:
    """After a run of a model with small transitions. `predicted` is its last such row, if any.

    β is unbounded for a state that cannot be reached, so such states lose their emissions.
    """
    cdef Py_ssize_t lane, t, k, width = s.width
    cdef vec value, least, floor
    cdef bint smoothing = s.task.operation >= POSTERIORS
    for lane from 0 <= lane < width by WIDTH:
        least = splat(1)
        for t from 0 <= t < (steps * s.stride if smoothing or not s.lossy else 0) by s.stride:
            for k from t + lane <= k < t + s.size by width:
                value = load(alphas + k)
                least = smaller(least, if_equal(value, zeros(), splat(1), value))
                if smoothing:
                    store(emissions + k, if_equal(value, zeros(), zeros(), load(emissions + k)))
        s.lossy |= below(least, splat(LEAST_EXACT), lane, WIDTH if s.serial else live)
    for lane from 0 <= lane < width by WIDTH:
        floor = splat(FIRST_FLOOR)
        if s.lossy:
            value = load(s.floors + lane)
            least = zeros() if predicted == NULL else least_state(s, predicted, lane)
            floor = if_less(least, value, value, floor)
        store(s.floors + lane, floor)


cdef inline int run_length(const Sweep* s) noexcept nogil:
    if s.form == BEST:
        # δ grows along a run, and so does its rounding, which seams can bear less of.
        return 2 * RUN if s.pieces[0].entry == NULL and s.pieces[0].exit == NULL else RUN
    return s.model.run if s.task.input.labels == NULL else RUN


cdef inline vec shift_of(vec total) noexcept nogil:
    return exponent_of(larger(total, splat(LEAST_TOTAL)))


cdef inline bint rescale(Sweep* s, const double* alpha, double* scaled, int live) noexcept nogil:
    """Copy a row with its total brought back near 1. Return whether the guard held."""
    cdef Py_ssize_t lane
    cdef vec total, shift, factor
    cdef bint safe = True
    for lane from 0 <= lane < s.width by WIDTH:
        if s.form == BEST:
            shift = top_of(s, alpha, lane)
            add_offset(&s.score, lane, shift)
            shift_lanes(s, scaled, alpha, lane, sub(zeros(), shift))
            continue
        total = total_of(s, alpha, lane)
        safe &= not below(total, least_total(s, lane), lane, live)
        shift = shift_of(total)
        factor = pow2(sub(zeros(), shift))
        add_exponent(&s.score, lane, shift)
        scale_lanes(s, scaled, alpha, lane, factor)
        if s.lossy and not s.model.mixing:
            store(s.floors + lane, mul(load(s.floors + lane), factor))
    return safe


cdef inline void rescale_message(
    const Sweep* s, const double* alpha, double* message
) noexcept nogil:
    """Give the message for the step after `alpha` the factor that `rescale` gave that row."""
    cdef Py_ssize_t lane
    cdef vec factor
    for lane from 0 <= lane < s.width by WIDTH:
        factor = pow2(sub(zeros(), shift_of(total_of(s, alpha, lane))))
        scale_lanes(s, message, message, lane, factor)
