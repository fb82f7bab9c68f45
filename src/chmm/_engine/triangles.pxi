# Cholesky factors of small row-major matrices, for which a call to LAPACK costs more than the work.


cdef inline double dot(const double* a, const double* b, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k, i, whole = count - count % 8
    cdef double total = 0
    cdef double sums[8]
    if whole:
        for i in range(8):
            sums[i] = 0
        for k in range(0, whole, 8):
            for i in range(8):
                sums[i] += a[k + i] * b[k + i]
        for i in range(4):
            total += sums[i] + sums[i + 4]
    for k in range(whole, count):
        total += a[k] * b[k]
    return total


cdef bint factor(const double* matrix, Py_ssize_t n, double* root) noexcept nogil:
    """Fill the lower triangle of `root`, unless the matrix is not positive definite."""
    cdef Py_ssize_t i, j
    cdef double pivot
    for j in range(n):
        pivot = matrix[j * n + j] - dot(root + j * n, root + j * n, j)
        if not pivot > 0:
            return False
        root[j * n + j] = pivot = sqrt(pivot)
        for i in range(j + 1, n):
            root[i * n + j] = (matrix[i * n + j] - dot(root + i * n, root + j * n, j)) / pivot
    return True


cdef void invert(const double* root, Py_ssize_t n, double* upper) noexcept nogil:
    """Fill an upper triangle with the transposed inverse of a lower one."""
    cdef Py_ssize_t i, j
    cdef double inverse
    for i in range(n):
        upper[i * n + i] = inverse = 1 / root[i * n + i]
        for j in range(i):
            upper[j * n + i] = -dot(root + i * n + j, upper + j * n + j, i - j) * inverse


def roots_of(matrices):
    """The factors of a stack (C, D, D), with zeros for a matrix that is not positive definite."""
    cdef cnp.ndarray given = contiguous(matrices), roots = new_like(given)
    cdef Py_ssize_t at, n = given.shape[1], size = cnp.PyArray_SIZE(given)
    memset(doubles(roots), 0, size * sizeof(double))
    for at from 0 <= at < size by n * n:
        if not factor(doubles(given) + at, n, doubles(roots) + at):
            memset(doubles(roots) + at, 0, n * n * sizeof(double))
    return roots
