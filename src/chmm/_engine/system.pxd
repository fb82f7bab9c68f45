cdef extern from "system.h" nogil:
    ctypedef struct chmm_thread:
        void (*run)(void*) noexcept nogil
        void* argument

    bint chmm_start(chmm_thread* thread)
    void chmm_sleep(long microseconds)
    void chmm_yield()
    void chmm_prefer_large_pages(void* memory, size_t size)
    long chmm_add(long* counter, long amount)
    long chmm_read(long* counter)
