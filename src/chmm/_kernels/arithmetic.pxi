# exp and log on vectors, and wide numbers.
#
# A wide number is mantissa * 2^exponent, with the exponent a whole double. It never
# underflows, and unlike a logarithm it keeps every digit however small it gets. An exponent
# of -inf means zero, whatever the mantissa.


cdef struct Wide:
    vec mantissa
    vec exponent


cdef inline vec zeros() noexcept nogil:
    return splat(0)


cdef inline vec if_seen(vec x, vec value) noexcept nogil:
    """Zero where x is missing."""
    return if_equal(x, x, value, zeros())


cdef inline void horner(int count, vec* totals, const vec* r, double coefficient) noexcept nogil:
    cdef int i
    for i in range(count):
        totals[i] = fma(totals[i], r[i], splat(coefficient))


cdef inline void exps_near_zero(int count, const vec* r, vec* totals) noexcept nogil:
    """A Chebyshev fit with an error of 2e-17 for |r| up to ln(2) / 2."""
    cdef int i
    for i in range(count):
        totals[i] = splat(2.5105215165649368e-08)
    horner(count, totals, r, 2.7620086491464514e-07)
    horner(count, totals, r, 2.75572554044176e-06)
    horner(count, totals, r, 2.4801521299750923e-05)
    horner(count, totals, r, 0.00019841269874817515)
    horner(count, totals, r, 0.001388888891721154)
    horner(count, totals, r, 0.008333333333326136)
    horner(count, totals, r, 0.04166666666662413)
    horner(count, totals, r, 0.1666666666666667)
    horner(count, totals, r, 0.5000000000000001)
    horner(count, totals, r, 1)
    horner(count, totals, r, 1)


cdef inline vec exp_near_zero(vec r) noexcept nogil:
    cdef vec total
    exps_near_zero(1, &r, &total)
    return total


cdef double sixteenths[16]


cdef void tabulate_sixteenths() noexcept nogil:
    cdef int k
    for k in range(16):
        sixteenths[k] = pow(2, k / 16.0)


tabulate_sixteenths()


cdef inline void exps_nearer_zero(int count, const vec* r, vec* totals) noexcept nogil:
    """A Chebyshev fit with an error of 1e-17 for |r| up to ln(2) / 32."""
    cdef int i
    for i in range(count):
        totals[i] = splat(1.0 / 720)
    horner(count, totals, r, 0.008333496247359863)
    horner(count, totals, r, 0.041666666666666664)
    horner(count, totals, r, 0.16666666662844765)
    horner(count, totals, r, 0.5)
    horner(count, totals, r, 1.0000000000000022)
    horner(count, totals, r, 1)


cdef inline void exps_of(int count, vec* x) noexcept nogil:
    """exp of up to 8 vectors, in place. One alone leaves the processor waiting on its chain.

    For x up to 709. Below 2^-700 it gives zero, to keep clear of subnormals.
    """
    cdef vec rests[8]
    cdef vec totals[8]
    cdef vec bounded, rounded, k, power
    # exp(x) = 2^k exp(rest), where k is whole or, if a table fits the registers, in sixteenths.
    cdef bint by_table = LOOKUP_LIMIT >= 16
    cdef vec rounder = splat(ROUNDER / 16 if by_table else ROUNDER + 1023)
    cdef int i
    for i in range(count):
        bounded = larger(x[i], splat(-490))
        rounded = fma(bounded, splat(1 / LN2), rounder)
        k = sub(rounded, rounder)
        rests[i] = fma(k, splat(-LN2), bounded)  # as exact as x itself
        power = power_of_two(sixteenths, rounded, k)
        x[i] = if_less(x[i], splat(-485), zeros(), power)
    if by_table:
        exps_nearer_zero(count, rests, totals)
    else:
        exps_near_zero(count, rests, totals)
    for i in range(count):
        x[i] = mul(x[i], totals[i])


cdef inline vec exp_of(vec x) noexcept nogil:
    exps_of(1, &x)
    return x


cdef void exponentiate(double* values, Py_ssize_t count) noexcept nogil:
    """exp of consecutive values, in place. `count` is a multiple of LANES."""
    cdef vec x[8]
    cdef int i, together = 8 if REGISTERS >= 32 else 4
    cdef Py_ssize_t k, whole = count - <size_t>count % (together * WIDTH)
    for k from 0 <= k < whole by together * WIDTH:
        for i in range(together):
            x[i] = load(values + k + i * WIDTH)
        exps_of(together, x)
        for i in range(together):
            store(values + k + i * WIDTH, x[i])
    for k from whole <= k < count by WIDTH:
        store(values + k, exp_of(load(values + k)))


cdef inline Wide wide_exp(vec x) noexcept nogil:
    cdef Wide result
    result.exponent = nearest(mul(x, splat(1 / LN2)))
    cdef vec rest = fma(result.exponent, splat(-LN2_HIGH), x)
    rest = fma(result.exponent, splat(-LN2_LOW), rest)
    # The rest is NaN for -inf, and rounding noise once x has no fractional digits.
    result.mantissa = exp_near_zero(if_less(magnitude(rest), splat(1), rest, zeros()))
    return result


cdef inline Wide split(vec x) noexcept nogil:
    """A positive, normal x."""
    cdef Wide result
    result.mantissa = mantissa_of(x)
    result.exponent = exponent_of(x)
    return result


cdef inline Wide widen(vec x) noexcept nogil:
    """Any finite x >= 0, subnormals too."""
    cdef Wide result
    cdef vec lifted = if_less(x, splat(1), mul(x, splat(18446744073709551616.0)), x)
    cdef vec lift = if_less(x, splat(1), splat(64), zeros())
    cdef vec exponent = sub(exponent_of(magnitude(lifted)), lift)
    result.mantissa = mantissa_of(lifted)
    result.exponent = if_equal(x, zeros(), splat(-INFINITY), exponent)
    return result


cdef inline vec wide_log(Wide x) noexcept nogil:
    """The mantissa must lie in [1, 2)."""
    cdef vec root2 = splat(1.4142135623730951)
    cdef vec mantissa = if_less(x.mantissa, root2, x.mantissa, mul(x.mantissa, splat(0.5)))
    cdef vec exponent = if_less(x.mantissa, root2, x.exponent, add(x.exponent, splat(1)))
    # log(m) = 2 atanh(s), summed as a series in s^2.
    cdef vec f = sub(mantissa, splat(1))
    cdef vec s = div(f, add(mantissa, splat(1)))
    cdef vec square = mul(s, s)
    cdef vec series = splat(2.0 / 21)
    cdef int k
    for k in range(19, 1, -2):
        series = fma(series, square, splat(2.0 / k))
    # 2s = f - sf, which keeps the leading term exact.
    series = fma(s, sub(mul(series, square), f), f)
    return fma(exponent, splat(LN2_HIGH), fma(exponent, splat(LN2_LOW), series))


cdef inline vec log_of(vec x) noexcept nogil:
    """log(x) for finite x >= 0."""
    return wide_log(widen(x))


cdef inline vec log_of_normal(vec x) noexcept nogil:
    """log(x) for finite x > 0, and quicker; a subnormal counts as about the least normal."""
    return wide_log(split(x))


cdef void derive_forms(Weights* weights, Py_ssize_t count) noexcept nogil:
    """Fill in the other forms from the plain one. `count` is a multiple of SLICE."""
    cdef Py_ssize_t k
    cdef vec plain
    cdef Wide wide
    for k from 0 <= k < count by WIDTH:
        plain = load(weights.plain + k)
        wide = widen(plain)
        store(weights.mantissas + k, wide.mantissa)
        store(weights.exponents + k, wide.exponent)
        if weights.logs != NULL:
            store(weights.logs + k, wide_log(wide))
        store(weights.plain + k, without_specks(plain))


cdef inline vec without_specks(vec x) noexcept nogil:
    """Drop what the guard does not need, since subnormal products are very slow."""
    return if_less(x, splat(SPECK), zeros(), x)
