"""The commonest lists as arrays. Anything else gives None, and is left to NumPy."""

cimport numpy as cnp
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject
from cpython.ref cimport Py_INCREF
from libc.stdint cimport int64_t
from libc.string cimport memcpy

cnp.import_array()

cdef enum:
    LARGE = 1 << 16  # bytes of an array that NumPy copies as fast, and without the GIL


cdef inline bint read_step(item, int kind, void* steps, Py_ssize_t at) noexcept:
    cdef int overflow = 0
    if kind == cnp.NPY_INT64 and type(item) is int:
        (<int64_t*>steps)[at] = PyLong_AsLongLongAndOverflow(item, &overflow)
    elif kind == cnp.NPY_DOUBLE and isinstance(item, float):
        (<double*>steps)[at] = <double>item
    elif kind == cnp.NPY_OBJECT and type(item) is str:
        Py_INCREF(item)
        (<PyObject**>steps)[at] = <PyObject*>item
    else:
        return False
    return not overflow


def joined_lists(list sequences not None):
    """The items of lists that hold only ints, only floats or only strings."""
    cdef cnp.npy_intp size = 0, at = 0
    cdef int kind = -1
    for items in sequences:
        if type(items) is not list:
            return None
        size += len(<list>items)
        if kind < 0:
            for item in <list>items:
                kind = (
                    cnp.NPY_INT64 if type(item) is int
                    else cnp.NPY_OBJECT if type(item) is str else cnp.NPY_DOUBLE
                )
                break
    if kind < 0:
        return None
    cdef cnp.ndarray steps = cnp.PyArray_SimpleNew(1, &size, kind)
    for items in sequences:
        for item in <list?>items:
            if at == size or not read_step(item, kind, cnp.PyArray_DATA(steps), at):
                return None
            at += 1
    return steps if at == size else None


cdef inline bint is_like(item, cnp.ndarray first) noexcept:
    """Whether it is a contiguous array with the same kind of step."""
    cdef cnp.ndarray array = <cnp.ndarray>item
    cdef int ndim = cnp.PyArray_NDIM(first)
    return (
        type(item) is cnp.ndarray
        and cnp.PyArray_TYPE(array) == cnp.PyArray_TYPE(first)
        and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_NDIM(array) == ndim
        and (ndim == 1 or ndim == 2 and cnp.PyArray_DIM(array, 1) == cnp.PyArray_DIM(first, 1))
    )


def joined_arrays(list sequences not None):
    """The steps of small contiguous arrays of numbers, all of one type and width."""
    first = sequences[0] if sequences else None
    if type(first) is not cnp.ndarray or not cnp.PyArray_ISNUMBER(first):
        return None
    cdef cnp.npy_intp shape[2]
    cdef Py_ssize_t size, left
    shape[0] = 0
    for array in sequences:
        if not is_like(array, first):
            return None
        shape[0] += cnp.PyArray_DIM(<cnp.ndarray>array, 0)
    cdef int ndim = cnp.PyArray_NDIM(first)
    shape[1] = cnp.PyArray_DIM(first, 1) if ndim == 2 else 1
    cdef Py_ssize_t row_size = shape[1] * cnp.PyArray_ITEMSIZE(first)
    left = shape[0] * row_size
    if left > LARGE * len(sequences):
        return None
    cdef cnp.ndarray steps = cnp.PyArray_SimpleNew(ndim, shape, cnp.PyArray_TYPE(first))
    cdef char* target = <char*>cnp.PyArray_DATA(steps)
    for array in sequences:
        # Another thread may have changed the list.
        if not is_like(array, first):
            return None
        size = cnp.PyArray_DIM(<cnp.ndarray>array, 0) * row_size
        if size > left:
            return None
        memcpy(target, cnp.PyArray_DATA(<cnp.ndarray>array), size)
        target += size
        left -= size
    return None if left else steps
