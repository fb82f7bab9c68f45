from libc.stdint cimport intptr_t


cdef extern from "<fenv.h>" nogil:
    ctypedef struct fenv_t:
        pass

    int fegetenv(fenv_t* environment)
    int fesetenv(const fenv_t* environment)


cdef extern from "system.h" nogil:
    ctypedef struct chmm_thread:
        void (*run)(void*) noexcept nogil
        void* argument

    bint chmm_start(chmm_thread* thread)
    void chmm_sleep(long microseconds)
    void chmm_yield()
    double chmm_microseconds()
    void chmm_prefer_large_pages(void* memory, size_t size)
    bint chmm_offer_pages(void* memory, size_t size)
    long chmm_add(long* counter, long amount)
    long chmm_read(long* counter)
    intptr_t chmm_peek(intptr_t* word)
    bint chmm_replace(intptr_t* word, intptr_t old, intptr_t new)
