# NumPy arrays as plain memory, which is much quicker to take than a memoryview.

cimport numpy as cnp


cdef inline double* doubles(cnp.ndarray array) except NULL:
    if cnp.PyArray_TYPE(array) != cnp.NPY_DOUBLE or not cnp.PyArray_ISCARRAY_RO(array):
        raise TypeError("the kernels take contiguous float64 arrays")
    return <double*>cnp.PyArray_DATA(array)


cdef inline cnp.ndarray contiguous(values):
    return cnp.PyArray_FROMANY(values, cnp.NPY_DOUBLE, 0, 0, cnp.NPY_ARRAY_CARRAY_RO)


cdef inline cnp.ndarray new_vector(cnp.npy_intp size):
    return cnp.PyArray_EMPTY(1, &size, cnp.NPY_DOUBLE, 0)


cdef inline cnp.ndarray new_matrix(Py_ssize_t n_rows, Py_ssize_t n_columns):
    cdef cnp.npy_intp[2] shape = [n_rows, n_columns]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)


cdef inline cnp.ndarray new_like(cnp.ndarray array):
    return cnp.PyArray_EMPTY(cnp.PyArray_NDIM(array), cnp.PyArray_DIMS(array), cnp.NPY_DOUBLE, 0)
