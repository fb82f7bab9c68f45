"""A model's tables, laid out once for the kernels."""

cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from chmm._engine.alone cimport aligned
from chmm._engine.buffers cimport contiguous, doubles, new_matrix, new_vector
from chmm._engine.system cimport chmm_add, chmm_read
from chmm._kernels.constants cimport FAINT, LEAST_EXACT, MIXING, SPECK
from chmm._kernels.types cimport *

import numpy as np

cnp.import_array()

cdef extern from "cpu.h":
    int chmm_x86_level()

cdef const Kernel* active = NULL

include "packing.pxi"
include "slices.pxi"
include "deferred.pxi"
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


cdef bint has_below(const double* values, Py_ssize_t count, double bound, bint zero) noexcept:
    """Whether any lies under the bound, counting zero or not. Integers let this vectorise."""
    cdef uint64_t bits, limit, found = 0, skip = not zero
    cdef Py_ssize_t k
    memcpy(&limit, &bound, sizeof(double))
    for k in range(count):
        memcpy(&bits, values + k, sizeof(double))
        bits = (bits << 1 >> 1) - skip
        found |= (bits - (limit - skip)) & ~bits
    return found >> 63


cdef int longest_run(const Model* model) noexcept:
    """Rescaling costs a small model much, so put it off while no input could make it urgent."""
    cdef const Part* table = model.likelihoods
    cdef const double* weights = model.outgoing.weights.plain
    cdef Py_ssize_t i, j, key, n = model.n_states
    cdef double kept, least = 1  # the share of the total that a step keeps
    if n > SLICE or not model.mixing or (table != NULL and table.size > 256):
        return RUN
    for i in range(n):
        for j in range(n if table == NULL else 0):
            least = min(least, weights[j * SLICE + i])  # some state's scaled emission is 1
        for key in range(0 if table == NULL else table.size):
            kept = 0
            for j in range(n):
                kept += weights[j * SLICE + i] * table.parameters[key * SLICE + j]
            least = min(least, kept)
    # Over a run these leave 2^-384, which is more than LEAST_TOTAL.
    return 4 * RUN if least >= 1.0 / 64 else 2 * RUN if least >= 1.0 / 4096 else RUN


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
        model.faint = has_below(doubles(start), n, LEAST_EXACT, False)

        cdef double* padding = <double*>self.keep(9 * padded * sizeof(double))
        model.padding = padding
        model.start = weights_in(padding + padded, padded, True)
        model.end = weights_in(padding + 5 * padded, padded, True)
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
        model.emissions_at = model.moves_at + n_weights(&model.outgoing, n)
        set_emissions(self, parts)
        model.run = longest_run(model)
        defer(self)
        self.reads_numbers = reads_numbers and not self.has_python_parts

    cdef double* reserve(self, Py_ssize_t n_doubles) except NULL:
        """Untouched memory on a cache line, which lives as long as this object."""
        room = new_vector(n_doubles + 8)
        self.owned.append(room)
        return aligned(doubles(room))

    cdef void* keep(self, Py_ssize_t n_bytes) except NULL:
        """The same, zeroed."""
        return memset(self.reserve(n_bytes // 8 + 1), 0, n_bytes)

    def split_statistics(self, cnp.ndarray statistics):
        """Starts, ends, moves (shaped like the given matrix or CSR data) and the emissions'."""
        cdef Py_ssize_t first, n = self.model.n_states, at = self.model.emissions_at
        if self.move_places is None:
            moves = new_matrix(n, n)
            for first from 0 <= first < n by SLICE:
                transpose(
                    doubles(statistics) + self.model.moves_at + first * n, SLICE, n,
                    min(<Py_ssize_t>SLICE, n - first), doubles(moves) + first * n, n,
                )
        else:
            moves = statistics[self.model.moves_at:][self.move_places]
        if self.links is not None:
            counted, moves = moves, np.zeros((n, n))
            moves.flat[self.links] = counted
        emissions = statistics[at:at + self.n_emission_statistics]
        return statistics[:n], statistics[n:2 * n], moves, emissions

    def backpointers(self, cnp.ndarray deltas, cnp.ndarray pointers):
        """Fill each row of `pointers` with ψ for the step after that row of log δ."""
        cdef cnp.ndarray row = np.empty(round_up(self.model.n_states, SLICE))
        cdef const double* source = doubles(deltas)
        cdef double* spare = doubles(row)
        cdef int64_t* target = <int64_t*>cnp.PyArray_DATA(pointers)
        cdef int64_t steps = min(len(deltas), len(pointers))
        with nogil:
            complete(&self.deferred, True)
            self.kernel.backpointers(&self.model, source, steps, target, spare)


cdef Weights weights_in(double* room, Py_ssize_t count, bint with_logs) noexcept nogil:
    cdef double* logs = room + 3 * count if with_logs else NULL
    return Weights(room, logs, room + count, room + 2 * count)


cdef void set_emissions(Prepared prepared, parts) except *:
    cdef Model* model = &prepared.model
    cdef Part* part
    cdef Py_ssize_t index, column = 0, n = model.n_states
    cdef const double* likelihoods = NULL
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
            if description.is_table:
                likelihoods = part.parameters
                part.parameters = prepared.reserve(table_size(n, part.size))
                if model.n_parts > 1:
                    derive_table(prepared.kernel, part, likelihoods, n)
                    likelihoods = NULL
        else:
            part.fill = fill_in_python
            part.fold = fold_in_python
            part.family = <void*>description.kernel
            prepared.has_python_parts = True
            model.least_block = max(1, min(256, (1 << 14) // (n + model.n_columns)))
    prepared.n_emission_statistics = model.n_statistics - model.emissions_at
    model.n_statistics = round_up(model.n_statistics, SLICE)

    if likelihoods == NULL:
        cost += 16 * n
    else:
        model.likelihoods = part = prepared.parts + 1
        part[0] = prepared.parts[0]
        part.parameters = likelihoods
        model.faint_emissions = has_below(likelihoods, table_size(n, part.size), FAINT, False)
    cost += 4 * model.n_columns
    model.lanes_cost += cost
    # A lone piece's computed emissions come in short blocks, and have to be transposed.
    model.serial_cost += cost / (10 if likelihoods == NULL else LANES)
