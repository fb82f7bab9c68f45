# The kernels, which each instruction set's module compiles from this one source.
# `cdef inline` is forced inline here, so constant arguments specialise a function.

from cpython.pycapsule cimport PyCapsule_New
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, NAN, fabs, isfinite, pow
from libc.stdint cimport (
    int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t,
)
from libc.string cimport memcpy, strcmp

from chmm._kernels.constants cimport *
from chmm._kernels.simd cimport *
from chmm._kernels.types cimport *

include "arithmetic.pxi"
include "transposition.pxi"
include "tables.pxi"
include "products.pxi"
include "sweep_state.pxi"
include "prefetch.pxi"
include "families/registry.pxi"
include "observations.pxi"
include "scaling.pxi"
include "memo.pxi"
include "keyed.pxi"
include "emissions.pxi"
include "links.pxi"
include "tiles.pxi"
include "transitions.pxi"
include "wide.pxi"
include "guard.pxi"
include "boundaries.pxi"
include "results.pxi"
include "moves.pxi"
include "forward.pxi"
include "backward.pxi"
include "predecessors.pxi"
include "traceback.pxi"
include "lattice.pxi"
include "workspace.pxi"
include "sweep.pxi"


cdef double multiply_adds(int64_t rounds, double* sink) noexcept nogil:
    """Run the processor at its peak, and return how many multiply-adds that took."""
    cdef vec totals[12]
    cdef vec factor = splat(sink[0])
    cdef int64_t _
    cdef int k
    for k in range(12):
        totals[k] = splat(k)
    for _ in range(rounds):
        for k in range(12):
            totals[k] = fma(totals[k], factor, factor)
    for k in range(12):
        sink[0] += sum_of(totals[k])
    return 12.0 * WIDTH * rounds


cdef Kernel functions = Kernel(
    workspace_size, lattice_span, sweep, derive_forms, backpointers, find_family, multiply_adds
)
capsule = PyCapsule_New(&functions, b"chmm.kernel", NULL)
