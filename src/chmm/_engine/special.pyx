"""The special functions behind the gamma, von Mises and Student's t families, and their inverses.

Each takes an array of any shape.
"""

cimport numpy as cnp
from libc.math cimport M_PI, exp, fabs, lgamma, log, log1p, sqrt

from chmm._engine.buffers cimport contiguous, doubles, new_like

cnp.import_array()

ctypedef double (*Function)(double) noexcept

cdef enum:
    STIRLING_FROM = 12  # where his series become exact to rounding
    HANKEL_FROM = 22  # and those for Bessel functions

cdef double[7] BERNOULLI_NUMBERS = [
    1.0 / 6, -1.0 / 30, 1.0 / 42, -1.0 / 30, 5.0 / 66, -691.0 / 2730, 7.0 / 6
]


cdef cnp.ndarray mapped(Function function, values):
    cdef cnp.ndarray given = contiguous(values), result = new_like(given)
    cdef Py_ssize_t k
    for k in range(cnp.PyArray_SIZE(given)):
        doubles(result)[k] = function(doubles(given)[k])
    return result


cdef double solve(Function function, double target, double x) noexcept:
    """Newton's method from x, for a smooth function that is nearly linear."""
    cdef double here, scale, change, step = 1.0 / (1 << 20)
    for _ in range(40):
        here, scale = function(x), max(fabs(x), 1.0)
        change = (target - here) * step / (function(x + step * scale) - here)
        x += change * scale
        if fabs(change) < 1e-9:
            break
    return x


cdef double stirling(double x, bint integrated) noexcept:
    cdef double total = 0, square = 1 / (x * x)
    cdef int k
    for k in range(14, 0, -2):
        total += BERNOULLI_NUMBERS[k // 2 - 1] / (k * (k - 1) if integrated else k)
        total *= square
    return total


cdef double gamma_peak(double k) noexcept:
    if k < STIRLING_FROM:
        return k * (log(k) - 1) - lgamma(k)
    return log(k / (2 * M_PI)) / 2 - k * stirling(k, True)


cdef double gap(double k) noexcept:
    cdef double total = 0
    cdef int i
    if k >= STIRLING_FROM or k != k:
        return 0.5 / k + stirling(k, False)
    # Each term is 1 / k - log(1 + 1 / k), which for large k is better left to the series.
    for i in range(STIRLING_FROM):
        total += 1 / (k + i)
    return gap(k + <double>STIRLING_FROM) + (total - log1p(<double>STIRLING_FROM / k))


cdef double log_gap_at_log(double u) noexcept:
    return log(gap(exp(u)))


cdef double inverse_gap(double g) noexcept:
    cdef double guess = (3 - g + sqrt((g - 3) * (g - 3) + 24 * g)) / (12 * g)
    return exp(solve(log_gap_at_log, log(g), log(guess if g < 1e6 else 1 / g)))


cdef double digamma_at_log(double u) noexcept:
    return u - gap(exp(u))


cdef double inverse_of_digamma(double y) noexcept:
    y = min(y, 70.0)
    return exp(solve(digamma_at_log, y, log(exp(y) + 0.5 if y > -2 else -1 / (y + 0.58))))


cdef double deviance_near_one(double d) noexcept:
    if fabs(d) < 1e-3:
        return d * d * (1.0 / 2 - d * (1.0 / 3 - d * (1.0 / 4 - d / 5)))
    return d - log1p(d)


cdef (double, double) bessels(double k) noexcept:
    """I₀ and I₀ - I₁ or, for large k, those over exp(k) / √(2πk)."""
    cdef double zeroth = 1, first = k / 2 if k < HANKEL_FROM else 1
    cdef double total = 1, difference = zeroth - first
    cdef int m
    for m in range(1, 44):
        if k < HANKEL_FROM:
            zeroth *= k * k / (4 * m * m)
            first = zeroth * k / (2 * m + 2)
        else:
            zeroth *= (2 * m - 1) * (2 * m - 1) / (8 * k * m)
            first *= ((2 * m - 1) * (2 * m - 1) - 4) / (8 * k * m)
        total += zeroth
        difference += zeroth - first
        if zeroth < 1e-17 * difference:
            break
    return total, difference


cdef double von_mises_peak(double k) noexcept:
    return (k - log(2 * M_PI) if k < HANKEL_FROM else log(k / (2 * M_PI)) / 2) - log(bessels(k)[0])


cdef double variance(double k) noexcept:
    cdef (double, double) both = bessels(k)
    return both[1] / both[0]


cdef double precision(double k) noexcept:
    return 1 / variance(k)


cdef double inverse_variance(double v) noexcept:
    cdef double length = 1 - v
    return solve(precision, 1 / v, length * (2 - length * length) / (v * (1 + length)))


def log_gamma_peak(shapes):
    """k log k - k - log Γ(k), without the cancellation."""
    return mapped(gamma_peak, shapes)


def digamma_gap(shapes):
    """log k - ψ(k): by how much the log of a gamma's mean exceeds the mean of its log."""
    return mapped(gap, shapes)


def shape_for_gap(gaps):
    return mapped(inverse_gap, gaps)


def inverse_digamma(values):
    return mapped(inverse_of_digamma, values)


def deviance(values, centres):
    """r - 1 - log r, for the ratio r of each value to its centre. They have one shape."""
    cdef cnp.ndarray tops = contiguous(values), bottoms = contiguous(centres)
    cdef cnp.ndarray result = contiguous((tops - bottoms) / bottoms)
    cdef double* d = doubles(result)
    cdef Py_ssize_t k
    for k in range(min(cnp.PyArray_SIZE(tops), cnp.PyArray_SIZE(bottoms))):
        if fabs(d[k]) <= 0.5:
            d[k] = deviance_near_one(d[k])
        else:
            d[k] -= log(doubles(tops)[k]) - log(doubles(bottoms)[k])
    return result


def log_von_mises_peak(concentrations):
    """κ - log(2π I₀(κ))."""
    return mapped(von_mises_peak, concentrations)


def circular_variance(concentrations):
    """1 - I₁(κ) / I₀(κ)."""
    return mapped(variance, concentrations)


def concentration_for_variance(variances):
    return mapped(inverse_variance, variances)
