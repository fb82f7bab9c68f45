# Recognising input that the kernels can read as it is.

cimport numpy as cnp
from cpython.float cimport PyFloat_AsDouble
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport Py_TYPE, PyTypeObject

from chmm._kernels.types cimport *


cdef extern from "numpy/arrayobject.h":
    PyTypeObject PyLongArrType_Type, PyLongLongArrType_Type, PyIntArrType_Type
    PyTypeObject PyUByteArrType_Type, PyFloatArrType_Type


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


cdef inline bint read_number(item, double* target) noexcept:
    """Whether the item is a plain Python or NumPy number that float64 holds."""
    cdef int overflow = 0
    if isinstance(item, float):
        target[0] = <double>item
        return True
    if type(item) is int:
        target[0] = <double>PyLong_AsLongLongAndOverflow(item, &overflow)
        return not overflow
    # NumPy counts a timedelta as an integer too, so its types are named one by one.
    cdef PyTypeObject* kind = Py_TYPE(item)
    if kind in (&PyLongArrType_Type, &PyLongLongArrType_Type, &PyIntArrType_Type,
                &PyUByteArrType_Type, &PyFloatArrType_Type):
        target[0] = PyFloat_AsDouble(item)
        return True
    return False


cdef inline Py_ssize_t read_numbers(items, double* target, Py_ssize_t room) except -2:
    """Copy a list of plain numbers and return its length, or -1 for anything else."""
    cdef Py_ssize_t count = 0
    if type(items) is not list or len(<list>items) > room:
        return -1
    for item in <list>items:
        if count == room or not read_number(item, target + count):
            return -1
        count += 1
    return count
