# The guard that vouches for the fast form.
#
# Underflow takes at most a speck from any state. That is harmless if every predicted state is
# far above a speck, or is a zero that no underflow can have caused. With large transitions
# this follows from the row's total alone. See docs/mathematics.md.


cdef inline bint below(vec values, double floor, Py_ssize_t lane, int live) noexcept nogil:
    """Whether any of the first `live` lanes is under the floor. The others hold padding."""
    cdef double each[WIDTH]
    cdef Py_ssize_t i
    if not any_less(values, splat(floor)):
        return False
    store(each, values)
    for i in range(min(<Py_ssize_t>WIDTH, live - lane)):
        if each[i] < floor:
            return True
    return False


cdef bint guard(
    const Sweep* s, const double* predicted, double* emissions, Py_ssize_t steps, int live
) noexcept nogil:
    """Check predicted rows, and clear the emissions of states that cannot be reached.

    β is unbounded for such a state, and must not spread to the others.
    """
    cdef Py_ssize_t lane, t, k, width = s.width
    cdef vec value, lowest
    cdef bint safe = True
    for lane from 0 <= lane < width by WIDTH:
        lowest = splat(1)
        for t from 0 <= t < steps * s.stride by s.stride:
            for k from lane <= k < s.size by width:
                value = load(predicted + t + k)
                if not s.lossy:
                    lowest = smaller(lowest, if_equal(value, zeros(), splat(1), value))
                elif s.serial:
                    lowest = smaller(lowest, add(value, load(s.model.padding + k)))
                else:
                    lowest = smaller(lowest, value)
                if emissions != NULL:
                    value = if_equal(value, zeros(), zeros(), load(emissions + t + k))
                    store(emissions + t + k, value)
        safe &= not below(lowest, LEAST_PREDICTED, lane, WIDTH if s.serial else live)
    return safe


cdef inline bint rescale(Sweep* s, const double* alpha, double* emissions, int live) noexcept nogil:
    """Bring the next row's total back near 1, by a factor folded into its emissions.

    The backward sweep then meets the same factor without being told of it.
    """
    cdef Py_ssize_t lane
    cdef vec total, shift
    cdef bint safe = True
    for lane from 0 <= lane < s.width by WIDTH:
        if s.form == BEST:
            shift = top_of(s, alpha, lane)
            add_offset(&s.score, lane, shift)
            shift_lanes(s, emissions, emissions, lane, sub(zeros(), shift))
        else:
            total = total_of(s, alpha, lane)
            safe &= not below(total, LEAST_TOTAL, lane, live)
            shift = exponent_of(larger(total, splat(LEAST_TOTAL)))
            add_exponent(&s.score, lane, shift)
            scale_lanes(s, emissions, emissions, lane, pow2(sub(zeros(), shift)))
    return safe
