"""Tables keyed by a 63-bit hash. A search is one cache miss, and several can overlap.

The hash stands for the thing itself: a stranger passes for one of a million known words once
in 10^13 times.
"""

cimport cython
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free


@cython.final
cdef class HashTable:
    """From non-zero keys to values. An absent key gives 0, and a repeated one its last."""

    def __cinit__(self, const uint64_t[::1] keys, const uint64_t[::1] values):
        cdef Py_ssize_t k
        self.mask = (2 << len(keys).bit_length()) - 1
        self.slots = <Slot*>calloc(self.mask + 1, sizeof(Slot))
        if self.slots == NULL:
            raise MemoryError("no memory is left for the tagger's tables")
        for k in range(keys.shape[0]):
            slot_of(self, keys[k])[0] = Slot(keys[k], values[k])

    def __dealloc__(self):
        free(self.slots)
