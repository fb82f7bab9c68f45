cimport cython
from libc.stdint cimport uint64_t


cdef struct Slot:
    uint64_t key  # 0 if the slot is empty
    uint64_t value


@cython.final
cdef class HashTable:
    cdef Slot* slots
    cdef size_t mask


cdef inline uint64_t mix(uint64_t key, uint64_t value) noexcept:
    """Never 0."""
    key = (key ^ value) * 0x9E3779B97F4A7C15ULL + 0x632BE59BD9B4E019ULL
    return (key ^ (key >> 29)) | (1ULL << 63)


cdef inline uint64_t hash_of(str text) except 0:
    cdef uint64_t key = mix(0, len(text))
    cdef Py_UCS4 character
    for character in text:
        key = mix(key, <uint64_t>character)
    return key


cdef inline Slot* slot_of(HashTable table, uint64_t key) noexcept:
    cdef size_t at = key & table.mask
    while table.slots[at].key != key and table.slots[at].key != 0:
        at = (at + 1) & table.mask
    return table.slots + at
