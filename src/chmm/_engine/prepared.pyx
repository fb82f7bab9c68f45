"""A model's tables, laid out once for the kernels."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uintptr_t
from libc.string cimport memcpy

from chmm._kernels.constants cimport FAINT, LEAST_EXACT, MIXING
from chmm._kernels.types cimport *

import numpy as np

cnp.import_array()

cdef extern from "cpu.h":
    int chmm_x86_level()

cdef const Kernel* active = NULL

include "slices.pxi"
include "python_family.pxi"


def x86_level():
    return chmm_x86_level()


def use_kernel(capsule):
    """Prepare models for these kernels from now on."""
    global active
    active = <const Kernel*>PyCapsule_GetPointer(capsule, b"chmm.kernel")


cdef const Kernel* active_kernel() except NULL:
    if active == NULL:
        raise RuntimeError("no instruction set has been chosen")
    return active


def multiply_adds(int64_t rounds):
    """Run one core at its peak, and return how many multiply-adds that took."""
    cdef double sink = 0.5
    return active_kernel().multiply_adds(rounds, &sink)


cdef double* doubles(cnp.ndarray array) except NULL:
    if cnp.PyArray_TYPE(array) != cnp.NPY_DOUBLE or not cnp.PyArray_ISCARRAY_RO(array):
        raise TypeError("the kernels take contiguous float64 arrays")
    return <double*>cnp.PyArray_DATA(array)


cdef inline Py_ssize_t table_size(Py_ssize_t n_states, Py_ssize_t n_keys) noexcept:
    cdef Py_ssize_t by_state = n_states * SMALL_TABLE if n_keys <= SMALL_TABLE else 0
    return (n_keys + 1) * round_up(n_states, SLICE) + by_state


cdef void finish_table(
    double* table, Py_ssize_t n_states, Py_ssize_t n_keys, double missing
) noexcept:
    """Given the rows of a table's keys, add the rest. See _kernels/tables.pxi."""
    cdef Py_ssize_t key, state, padded = round_up(n_states, SLICE)
    cdef double* by_state = table + (n_keys + 1) * padded
    for state in range(n_states):
        table[n_keys * padded + state] = missing
        for key in range(n_keys if n_keys <= SMALL_TABLE else 0):
            by_state[state * SMALL_TABLE + key] = table[key * padded + state]


def pack_table(const double[:, :] values, double missing):
    """A (states, keys) matrix as a lookup table, with `missing` for a missing key."""
    cdef Py_ssize_t n_states = values.shape[0], n_keys = values.shape[1]
    cdef Py_ssize_t key, state, padded = round_up(n_states, SLICE)
    cdef cnp.ndarray room = np.zeros(table_size(n_states, n_keys) + 8)
    cdef Py_ssize_t skip = -<uintptr_t>doubles(room) % 64 // sizeof(double)
    cdef double* table = doubles(room) + skip
    for key in range(n_keys):
        for state in range(n_states):
            table[key * padded + state] = values[state, key]
    finish_table(table, n_states, n_keys, missing)
    return room[skip:]


cdef bint has_below(const double* values, Py_ssize_t count, double bound) noexcept:
    """Whether any value lies between zero and the bound."""
    cdef Py_ssize_t k
    cdef long found = 0
    for k in range(count):
        found += (values[k] > 0) & (values[k] < bound)
    return found > 0


cdef Model reversed_model(const Model* model) noexcept nogil:
    """The model whose predicted vectors, on reversed input, are β. Wide form only."""
    cdef Model result = model[0]
    result.start = model.end
    result.incoming = model.outgoing
    result.outgoing = model.incoming
    result.has_end = False
    return result


cdef class Prepared:
    """Takes validated float64 parameters, and the emissions as a list of `Part`.

    `transitions` is a matrix, or the (indptr, indices, data) of a CSR one with sorted columns.
    """

    def __cinit__(self, cnp.ndarray start, transitions, end, parts, bint reads_numbers=False):
        cdef Model* model = &self.model
        cdef Py_ssize_t n = len(start), padded = round_up(n, SLICE), state
        self.kernel = active_kernel()
        self.owned = [parts]
        model.n_states = n
        model.has_end = end is not None
        model.faint = has_below(doubles(start), n, LEAST_EXACT)

        cdef double* padding = <double*>self.keep(padded * sizeof(double))
        model.padding = padding
        model.start = new_weights(self, padded, True)
        model.end = new_weights(self, padded, True)
        memcpy(model.start.plain, doubles(start), n * sizeof(double))
        for state in range(padded):
            padding[state] = state >= n
            model.end.plain[state] = state < n
        if model.has_end:
            memcpy(model.end.plain, doubles(end), n * sizeof(double))
        self.kernel.derive_forms(&model.start, padded)
        self.kernel.derive_forms(&model.end, padded)

        set_transitions(self, transitions)
        model.moves_at = 2 * padded
        model.emissions_at = model.moves_at + model.outgoing.starts[padded // SLICE] * SLICE
        set_emissions(self, parts)
        self.reads_numbers = reads_numbers and not self.has_python_parts

    cdef void* keep(self, Py_ssize_t n_bytes) except NULL:
        """Zeroed memory on a cache line, which lives as long as this object."""
        cdef cnp.npy_intp size = n_bytes + 64
        cdef cnp.ndarray room = cnp.PyArray_ZEROS(1, &size, cnp.NPY_UINT8, 0)
        cdef char* data = <char*>cnp.PyArray_DATA(room)
        self.owned.append(room)
        return data + -<uintptr_t>data % 64

    def split_statistics(self, cnp.ndarray statistics):
        """Starts, ends, moves (shaped like the given matrix or CSR data) and the emissions'."""
        cdef Py_ssize_t n = self.model.n_states, padded = round_up(n, SLICE)
        moves = statistics[self.model.moves_at:self.model.emissions_at]
        if self.move_places is None:
            moves = moves.reshape(-1, n, SLICE).transpose(0, 2, 1).reshape(padded, n)[:n]
        else:
            moves = moves[self.move_places]
        if self.links is not None:
            counted, moves = moves, np.zeros((n, n))
            moves.flat[self.links] = counted
        emissions = statistics[self.model.emissions_at:][:self.n_emission_statistics]
        return statistics[:n], statistics[n:2 * n], moves, emissions

    def backpointers(self, cnp.ndarray deltas, cnp.ndarray pointers):
        """Fill each row of `pointers` with ψ for the step after that row of log δ."""
        cdef cnp.ndarray row = np.empty(round_up(self.model.n_states, SLICE))
        cdef const double* source = doubles(deltas)
        cdef double* spare = doubles(row)
        cdef int64_t* target = <int64_t*>cnp.PyArray_DATA(pointers)
        cdef int64_t steps = min(len(deltas), len(pointers))
        with nogil:
            self.kernel.backpointers(&self.model, source, steps, target, spare)


cdef Weights new_weights(Prepared prepared, Py_ssize_t count, bint with_logs) except *:
    cdef double* room = <double*>prepared.keep((3 + with_logs) * count * sizeof(double))
    cdef double* logs = room + 3 * count if with_logs else NULL
    return Weights(room, logs, room + count, room + 2 * count)


cdef void set_emissions(Prepared prepared, parts) except *:
    cdef Model* model = &prepared.model
    cdef Part* part
    cdef Py_ssize_t index, column = 0, n = model.n_states
    cdef double cost = 0
    model.n_parts = len(parts)
    model.n_columns = sum([len(description.supports) for description in parts])
    model.n_statistics = model.emissions_at
    model.parts = prepared.parts = <Part*>prepared.keep((model.n_parts + 1) * sizeof(Part))
    model.supports = prepared.supports = <Support*>prepared.keep(model.n_columns * sizeof(Support))
    for index, description in enumerate(parts):
        part = prepared.parts + index
        part.column = column
        part.size = description.size
        part.statistics = model.n_statistics
        for support in description.supports:
            prepared.supports[column] = Support(support.low, support.high, support.whole)
            column += 1
        part.n_columns = column - part.column
        model.n_statistics += description.n_statistics
        model.scratch_fixed = max(model.scratch_fixed, description.scratch_fixed)
        model.scratch_per_step = max(model.scratch_per_step, description.scratch_per_step)
        cost += description.cost
        if isinstance(description.kernel, str):
            if not prepared.kernel.find_family(description.kernel.encode(), part):
                raise ValueError(f"no kernel is named {description.kernel!r}")
            part.parameters = doubles(description.parameters)
        else:
            part.fill = fill_in_python
            part.fold = fold_in_python
            part.family = <void*>description.kernel
            prepared.has_python_parts = True
            model.least_block = max(1, min(256, (1 << 14) // (n + model.n_columns)))
    prepared.n_emission_statistics = model.n_statistics - model.emissions_at
    model.n_statistics = round_up(model.n_statistics, SLICE)

    likelihoods = parts[0].likelihoods if model.n_parts == 1 else None
    if likelihoods is None:
        cost += 16 * n
    else:
        model.likelihoods = part = prepared.parts + 1
        part[0] = prepared.parts[0]
        part.parameters = doubles(likelihoods)
        model.faint_emissions = has_below(part.parameters, len(likelihoods), FAINT)
    cost += 4 * model.n_columns
    model.lanes_cost += cost
    # A lone piece's computed emissions come in short blocks, and have to be transposed.
    model.serial_cost += cost / (10 if likelihoods is None else LANES)
