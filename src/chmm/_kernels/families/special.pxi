# Special functions on vectors.

from libc.math cimport lgamma, log

cdef enum:
    SMALL_COUNT = 1024  # from here on, the terms of a plain log-density cancel too much
    STIRLING_FROM = 32

cdef double minus_log_factorials[SMALL_COUNT]
cdef double small_log_peaks[STIRLING_FROM]


cdef void tabulate_factorials() noexcept nogil:
    cdef int k
    for k in range(1, SMALL_COUNT):
        minus_log_factorials[k] = -lgamma(k + 1)
    for k in range(1, STIRLING_FROM):
        small_log_peaks[k] = k * log(k) - k + minus_log_factorials[k]


tabulate_factorials()


cdef inline vec looked_up(const double* table, int size, vec keys) noexcept nogil:
    """table[keys], for whole keys below `size`."""
    cdef double values[WIDTH]
    cdef int32_t indices[WIDTH]
    cdef int i
    if size <= LOOKUP_LIMIT:
        return lookup(table, size, keys)
    if size == 64 and LOOKUP_LIMIT == 32:  # lookup ignores the keys' higher bits
        return if_less(keys, splat(32), lookup(table, 32, keys), lookup(table + 32, 32, keys))
    store(values, keys)
    for i in range(WIDTH):
        indices[i] = <int32_t>values[i]
    return gather(table, indices)


cdef inline vec log_of_count(vec count) noexcept nogil:
    """Zero for a count of zero, which multiplies it away."""
    return log_of_normal(larger(count, splat(1)))


cdef inline vec log_peak(vec count, vec log_count) noexcept nogil:
    """log(count^count exp(-count) / count!): a count's Poisson probability at its own rate."""
    cdef vec inverse = div(splat(1), larger(count, splat(1)))
    cdef vec square = mul(inverse, inverse)
    cdef vec series = fma(square, splat(1.0 / 1680), splat(-1.0 / 1260))
    series = fma(fma(series, square, splat(1.0 / 360)), square, splat(-1.0 / 12))
    series = fma(series, inverse, fma(log_count, splat(-0.5), splat(-0.9189385332046728)))
    cdef vec small = looked_up(
        small_log_peaks, STIRLING_FROM, smaller(count, splat(STIRLING_FROM - 1))
    )
    return if_less(count, splat(STIRLING_FROM), small, series)


cdef inline vec plain_deviance(vec x, vec mean, vec log_ratio) noexcept nogil:
    """x log(x / mean) + mean - x, given that logarithm."""
    return fma(x, log_ratio, sub(mean, x))


cdef inline vec deviance(vec x, vec mean, vec log_ratio) noexcept nogil:
    """The same, but as a series where x is near the mean and the terms would cancel."""
    cdef vec gap = sub(x, mean)
    cdef vec v = div(gap, add(x, mean))
    cdef vec square = mul(v, v)
    cdef vec series = splat(2.0 / 17)
    cdef int k
    for k in range(15, 1, -2):
        series = fma(series, square, splat(2.0 / k))
    series = mul(v, fma(mul(x, square), series, gap))
    return if_less(square, splat(1.0 / 64), series, plain_deviance(x, mean, log_ratio))


cdef inline void half_angle(vec x, vec* sine, vec* cosine) noexcept nogil:
    """sin(x / 2) and cos(x / 2), up to one sign for both, for |x| up to a few million."""
    cdef vec turns = nearest(mul(x, splat(0.15915494309189535)))
    # 2 pi in two parts, the first short enough that its product is exact.
    cdef vec rest = fma(turns, splat(-6.2831853069365025), x)
    cdef vec half = mul(fma(turns, splat(-2.430840202602477e-10), rest), splat(0.5))
    cdef vec square = mul(half, half), odd = zeros(), even = zeros()
    cdef double term = 1 / 51090942171709440000.0  # 1 / 21!
    cdef int k
    for k in range(21, 1, -2):
        odd = fma(odd, square, splat(term))
        even = fma(even, square, splat(term * k))
        term *= -k * (k - 1)
    sine[0] = mul(half, fma(odd, square, splat(1)))
    cosine[0] = fma(even, square, splat(1))
