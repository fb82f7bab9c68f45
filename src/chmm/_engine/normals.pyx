"""The arithmetic of normal components between two E-steps.

Means have shape (C, D), and covariances (C, D) or (C, D, D). The layouts of the parameters and
of the statistics are those of _kernels/families/normals.pxi.
"""

cimport numpy as cnp
from libc.math cimport INFINITY, M_PI, fabs, log, sqrt
from libc.string cimport memcpy, memset

from chmm._engine.buffers cimport contiguous, doubles, new_like, new_vector

cnp.import_array()

include "triangles.pxi"

cdef double LEAST = 1e-80  # below this weight, weighted squares may have underflowed
cdef double RESOLUTION = 1e-13  # a variance this small beside a squared offset is lost to rounding
cdef double NEAR = 16  # scaled means up to this cost a density less than one digit

LEAST_WEIGHT = LEAST


cdef struct Stack:
    Py_ssize_t count
    Py_ssize_t n  # columns
    Py_ssize_t size  # of one covariance
    Py_ssize_t diagonal  # from one variance to the next
    const double* means
    const double* covariances


# One component's statistics, which are taken about its mean.
cdef struct Moments:
    double* totals
    double* counts
    double* masses
    double* unseen
    double* first
    double* second


cdef Stack stack_of(cnp.ndarray means, cnp.ndarray covariances) except *:
    cdef Py_ssize_t n = means.shape[1], full = covariances.ndim == 3
    return Stack(
        means.shape[0], n, n * n if full else n, 1 + n * full, doubles(means), doubles(covariances)
    )


cdef cnp.ndarray statistics_for(Stack stack, statistics):
    cdef cnp.ndarray array = contiguous(statistics)
    if cnp.PyArray_SIZE(array) != stack.count * (2 + 4 * stack.n + stack.size):
        raise ValueError("these are not the statistics of this family")
    return array


cdef inline Moments moments_of(Stack stack, double* statistics, Py_ssize_t c) noexcept:
    cdef Py_ssize_t n = stack.n
    cdef double* at = statistics + c * (2 + 4 * n + stack.size) + 2
    return Moments(at - 2, at, at + n, at + 2 * n, at + 3 * n, at + 4 * n)


cdef bint set_shift(
    const double* scales, const double* means, Py_ssize_t count, double* shift
) noexcept:
    """Return whether its terms are small enough for the kernels to use it."""
    cdef Py_ssize_t k
    cdef double size = 0
    for k in range(count):
        shift[0] -= scales[k] * means[k]
        size += fabs(scales[k] * means[k])
    return size <= NEAR


def packed(cnp.ndarray means, cnp.ndarray covariances, cnp.ndarray log_weights=None):
    """The kernels' parameters. A family's own may follow them."""
    cdef Stack stack = stack_of(means, covariances)
    cdef Py_ssize_t c, i, j, n = stack.n, count = stack.count, full = stack.diagonal > 1
    cdef Py_ssize_t n_marginals = (n + 1) * (n + 1) if full else n
    cdef cnp.npy_intp size = 2 + n + count * (2 + 2 * n + stack.size + n_marginals)
    cdef cnp.ndarray result = cnp.PyArray_ZEROS(1, &size, cnp.NPY_DOUBLE, 0)
    cdef cnp.ndarray spare = new_vector(2 * stack.size)
    cdef double* root = doubles(spare)
    cdef double* upper = root + stack.size
    cdef double* peaks = doubles(result) + 2 + n
    cdef double* shifts = peaks + count * (1 + n)
    cdef double* scales = shifts + count * n
    cdef double* marginals = scales + count * stack.size
    cdef double* extras = marginals + count * n_marginals
    cdef double peak
    cdef bint near = True
    doubles(result)[0] = full
    memcpy(peaks + count, stack.means, count * n * sizeof(double))
    if log_weights is not None:
        memcpy(extras, doubles(log_weights), count * sizeof(double))
    for c in range(count):
        if full:
            if not factor(stack.covariances + c * stack.size, n, root):
                raise ValueError("a covariance is not positive definite")
            invert(root, n, upper)
        for i in range(n):
            if not full:
                root[i] = sqrt(stack.covariances[c * n + i])
                scales[i] = sqrt(0.5) / root[i]
            peak = -0.5 * log(2 * M_PI) - log(root[i * stack.diagonal])
            peaks[c] += peak
            marginals[i * (n + 2 if full else 1)] = peak
            for j in range(i + 1 if full else 0):
                scales[i * n + j] = sqrt(0.5) * upper[j * n + i]
                marginals[i * (n + 1) + j] = marginals[j * (n + 1) + i] = dot(
                    upper + i * n + i, upper + j * n + i, n - i
                )
            near &= set_shift(
                scales + i * (n if full else 1), stack.means + c * n + (0 if full else i),
                i + 1 if full else 1, shifts + c * n + i,
            )
        peaks[c] += extras[c]
        scales += stack.size
        marginals += n_marginals
    doubles(result)[1] = near
    return result


cdef void scatter_about(
    Stack old, Moments sums, Py_ssize_t c, const double* means, double* shift, double* out
) noexcept:
    """Component c's second moments about its row of new `means`, and how far those moved."""
    cdef Py_ssize_t i, j, n = old.n
    cdef double pull
    for i in range(n):
        shift[i] = means[c * n + i] - old.means[c * n + i]
        pull = sums.first[i] - sums.masses[i] * shift[i] / 2
        out[i * old.diagonal] = sums.second[i * old.diagonal] - 2 * shift[i] * pull
        for j in range(i if old.diagonal > 1 else 0):
            out[i * n + j] = out[j * n + i] = sums.second[i * n + j] - (
                shift[i] * (sums.first[j] - sums.masses[j] * shift[j] / 2) + shift[j] * pull
            )


def recentred(statistics, cnp.ndarray old_means, cnp.ndarray covariances, cnp.ndarray means):
    """The statistics as if they had been taken about `means`."""
    cdef Stack old = stack_of(old_means, covariances)
    cdef cnp.ndarray result = statistics_for(old, statistics).copy(), shift = new_vector(old.n)
    cdef Py_ssize_t c, i
    cdef Moments sums
    if not cnp.PyArray_SAMESHAPE(means, old_means):
        raise ValueError("these are not the statistics of this family")
    for c in range(old.count):
        sums = moments_of(old, doubles(result), c)
        scatter_about(old, sums, c, doubles(means), doubles(shift), sums.second)
        for i in range(old.n):
            sums.first[i] -= sums.masses[i] * doubles(shift)[i]
            if old.diagonal > 1:
                memset(sums.second + i * old.n + i + 1, 0, (old.n - i - 1) * sizeof(double))
    return result


def best_means(statistics, cnp.ndarray old_means, cnp.ndarray covariances, prior):
    """A mean with no weight stays. `prior` is a `NormalPrior` or None."""
    cdef Stack old = stack_of(old_means, covariances)
    cdef cnp.ndarray given = statistics_for(old, statistics), result = new_like(old_means)
    cdef cnp.ndarray centres = None if prior is None else contiguous(prior.mean)
    cdef cnp.ndarray weights = None if prior is None else contiguous(prior.mean_weight)
    cdef double* means = doubles(result)
    cdef double pull, mass
    cdef Py_ssize_t c, d, at
    cdef Moments sums
    for c in range(old.count):
        sums = moments_of(old, doubles(given), c)
        for d in range(old.n):
            at, pull, mass = c * old.n + d, sums.first[d], sums.masses[d]
            if prior is not None:
                pull += doubles(weights)[c] * (doubles(centres)[at] - old.means[at])
                mass += doubles(weights)[c]
            means[at] = old.means[at] + (pull / mass if sums.masses[d] > LEAST else 0)
    return result


cdef void share(
    double* values, Py_ssize_t count, Py_ssize_t size, Py_ssize_t n_tied, bint spherical
) noexcept:
    """Sum over the components and columns that share a variance, and give each the sum."""
    cdef Py_ssize_t first, k
    for first from 0 <= first < (count * size if n_tied > 1 or spherical else 0) by n_tied * size:
        for k in range(first + n_tied * size - 1, first + size - 1, -1):
            values[k - size] += values[k]
        for k in range(first + 1, first + size if spherical else 0):
            values[first] += values[k]
        for k in range(first + (1 if spherical else size), first + n_tied * size):
            values[k] = values[first if spherical else k - size]


cdef double spread_of(Stack old, double* statistics, Py_ssize_t heaviest, Py_ssize_t d) noexcept:
    """A column's variance over all the components' data: exactly 0 if it is constant."""
    cdef double origin = old.means[heaviest * old.n + d]
    cdef double offset, own, mass = 0, centre = 0, squares = 0, total = 0
    cdef Py_ssize_t c
    cdef Moments sums
    for c in range(old.count):
        sums = moments_of(old, statistics, c)
        mass += sums.masses[d]
        centre += sums.first[d] + sums.masses[d] * (old.means[c * old.n + d] - origin)
    mass = max(mass, LEAST)
    for c in range(old.count):
        sums = moments_of(old, statistics, c)
        offset = (old.means[c * old.n + d] - origin) - centre / mass
        own = sums.second[d * old.diagonal]
        squares += own
        total += own - sums.unseen[d] + offset * (2 * sums.first[d] + sums.masses[d] * offset)
    return total / mass if total > RESOLUTION * squares else 0


def best_covariances(
    statistics, cnp.ndarray old_means, cnp.ndarray covariances, cnp.ndarray means, prior,
    Py_ssize_t n_tied, bint spherical, bint has_counts,
):
    """The estimates, and the spread, noise and live cells that `floored` takes with them.

    Each `n_tied` components share a covariance. Without `has_counts`, the masses are the counts.
    """
    cdef Stack old = stack_of(old_means, covariances)
    cdef Py_ssize_t c, d, k, n = old.n, cells = old.count * n, row = old.size // n, heaviest = 0
    cdef cnp.ndarray given = statistics_for(old, statistics), result = new_like(covariances)
    cdef cnp.ndarray spread = new_vector(n), noise = new_like(means), spare = new_vector(2 * cells)
    cdef cnp.ndarray live = cnp.PyArray_EMPTY(2, cnp.PyArray_DIMS(means), cnp.NPY_BOOL, 0)
    cdef cnp.ndarray imagined = None if prior is None else contiguous(prior.scatter_weight)
    cdef double* estimates = doubles(result)
    cdef double* lost = doubles(noise)
    cdef double* counts = doubles(spare)
    cdef double* weights = counts + cells
    cdef cnp.npy_bool* is_live = <cnp.npy_bool*>cnp.PyArray_DATA(live)
    cdef Moments sums
    for c in range(old.count):
        sums = moments_of(old, doubles(given), c)
        if sums.totals[0] > moments_of(old, doubles(given), heaviest).totals[0]:
            heaviest = c
        scatter_about(old, sums, c, doubles(means), lost + c * n, estimates + c * old.size)
        for d in range(n):
            k = c * n + d
            lost[k] = sums.masses[d] * lost[k] * lost[k]
            counts[k] = sums.counts[d] if has_counts else sums.masses[d]
            weights[k] = counts[k] + (0 if prior is None else doubles(imagined)[c])
    if prior is not None:
        result += prior.scatter_about(means)
    share(estimates, old.count, old.size, n_tied, spherical)
    share(lost, old.count, n, n_tied, spherical)
    share(counts, 2 * old.count, n, n_tied, spherical)
    for k in range(cells):
        is_live[k] = counts[k] > LEAST and weights[k] > LEAST
        lost[k] = lost[k] * RESOLUTION / (weights[k] if is_live[k] else INFINITY)
        for d in range(k * row, (k + 1) * row):
            estimates[d] = estimates[d] / weights[k] if is_live[k] else old.covariances[d]
    for d in range(n):
        doubles(spread)[d] = spread_of(old, doubles(given), heaviest, d) / (n if spherical else 1)
    share(doubles(spread), 1, n, 1, spherical)
    return result, spread, noise, live


def least_pivots(
    cnp.ndarray estimates, cnp.ndarray spread, cnp.ndarray noise, cnp.ndarray live,
    double of_spread, double of_variance,
):
    """Each pivot's floor, from the noise and those shares; None if no floor needs applying."""
    cdef Stack stack = stack_of(noise, estimates)
    cdef cnp.ndarray result = new_like(noise), root = new_vector(stack.size)
    cdef const cnp.npy_bool* is_live = <cnp.npy_bool*>cnp.PyArray_DATA(live)
    cdef const double* spreads = doubles(spread)
    cdef const double* noises = doubles(noise)
    cdef const double* own
    cdef double* least = doubles(result)
    cdef double pivot
    cdef Py_ssize_t c, d, k
    cdef bint clear = True, full = stack.diagonal > 1
    for c in range(stack.count):
        own = stack.covariances + c * stack.size
        clear = clear and (not full or factor(own, stack.n, doubles(root)))
        for d in range(stack.n):
            k, pivot = c * stack.n + d, own[d * stack.diagonal]
            least[k] = max(of_spread * spreads[d], 1e-300, noises[k])
            if full:
                least[k] = max(least[k], of_variance * pivot)
                pivot = doubles(root)[d * stack.diagonal] ** 2 if clear else 0
            clear = clear and spreads[d] > 0 and (pivot > least[k] or not is_live[k])
    return None if clear else result
