# Asking for a cache line ahead of its use. Any address will do.

cdef extern from *:
    """
    #if defined(__GNUC__)
    #define chmm_fetch(address) __builtin_prefetch(address)
    #else
    #define chmm_fetch(address) ((void)0)
    #endif
    """
    void fetch "chmm_fetch"(const void* address) nogil
