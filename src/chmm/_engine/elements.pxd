cimport numpy as cnp

from chmm._kernels.types cimport *


cdef inline int readable_element(cnp.ndarray values) noexcept:
    """The `Element` as which the kernels can read this array in place, or -1."""
    cdef int kind = cnp.PyArray_TYPE(values)
    cdef Py_ssize_t size = cnp.PyArray_ITEMSIZE(values)
    if not cnp.PyArray_ISCARRAY_RO(values):
        return -1
    if kind == cnp.NPY_DOUBLE:
        return FLOAT64
    if kind == cnp.NPY_FLOAT:
        return FLOAT32
    if cnp.PyTypeNum_ISSIGNED(kind):
        return INT64 if size == 8 else INT32 if size == 4 else INT16 if size == 2 else INT8
    if cnp.PyTypeNum_ISUNSIGNED(kind):
        return UINT64 if size == 8 else UINT32 if size == 4 else UINT16 if size == 2 else UINT8
    return -1


cdef inline Element element_of(cnp.ndarray values) except *:
    cdef int element = readable_element(values)
    if element < 0:
        raise TypeError("the kernels take contiguous arrays of native numbers")
    return <Element>element
