"""Calls so short that reading the arguments in Python would be most of their time."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdlib cimport free, malloc

from chmm._engine.alone cimport aligned, sweep_alone, task_for
from chmm._engine.elements cimport read_numbers, readable_element
from chmm._engine.prepared cimport Prepared
from chmm._kernels.types cimport *

cnp.import_array()

cdef enum:
    STACK_ROOM = 4096  # doubles


def short_call(Prepared prepared not None, int operation, x, threads):
    """The score, or for other operations (result, score), if `x` is short, plain and possible.

    Otherwise None: the general path then takes over, and explains any error.
    """
    cdef double stack[STACK_ROOM + 8]
    cdef double listed[SHORTEST_CUT]
    cdef const Model* model = &prepared.model
    cdef cnp.npy_intp shape[2]
    cdef Input data = Input(<char*>listed, FLOAT64, NULL)
    cdef int element, ndim
    if type(x) is cnp.ndarray:
        element, ndim = readable_element(<cnp.ndarray>x), cnp.PyArray_NDIM(<cnp.ndarray>x)
        if element < 0 or not 1 <= ndim <= 2:
            return None
        if (cnp.PyArray_DIM(<cnp.ndarray>x, 1) if ndim == 2 else 1) != model.n_columns:
            return None
        shape[0] = cnp.PyArray_DIM(<cnp.ndarray>x, 0)
        data = Input(<char*>cnp.PyArray_DATA(<cnp.ndarray>x), <Element>element, NULL)
    else:
        shape[0] = read_numbers(x, listed, SHORTEST_CUT) if model.n_columns == 1 else -1
    if not 0 < shape[0] < SHORTEST_CUT or shape[0] * model.serial_cost > GIL_WORTHY:
        return None
    if not prepared.reads_numbers or not (threads is None or type(threads) is int and threads > 0):
        return None

    cdef Task task = task_for(model, <Operation>operation, shape[0])
    cdef cnp.ndarray result = None
    task.input = data
    shape[1] = model.n_states
    if operation != SCORE:
        if operation == PATH:
            result = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INT64, 0)
        else:
            result = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
        task.output = cnp.PyArray_DATA(result)

    cdef double score
    cdef Py_ssize_t size = prepared.kernel.workspace_size(&task, False)
    cdef void* memory = <void*>stack if size <= STACK_ROOM else malloc((size + 8) * sizeof(double))
    if memory == NULL:
        return None
    task.workspace = aligned(memory)
    cdef Status status = sweep_alone(prepared.kernel, &task, &score)
    if memory != stack:
        free(memory)
    if status != OK or (operation != SCORE and score == -INFINITY):
        return None
    if operation == SCORE:
        return score
    return result, score
