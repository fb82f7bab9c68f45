# Helper threads. Starting one costs a tenth of a quick call, so one that has finished waits a
# moment at a post, where the next call can hand it a worker. None outlives that moment.

cdef enum:
    N_POSTS = 64
    LINGER = 200  # microseconds

# A post holds one of these, or the address of a worker that its helper has yet to take.
cdef enum:
    VACANT
    WAITING
    WITHDRAWN

cdef intptr_t posts[N_POSTS]


cdef intptr_t* change_a_post(intptr_t old, intptr_t new) noexcept nogil:
    cdef int k
    for k in range(N_POSTS):
        if chmm_peek(posts + k) == old and chmm_replace(posts + k, old, new):
            return posts + k
    return NULL


cdef Worker* linger() noexcept nogil:
    cdef intptr_t* post = change_a_post(VACANT, WAITING)
    if post == NULL:
        return NULL
    cdef double deadline = chmm_microseconds() + LINGER
    while chmm_peek(post) == WAITING and chmm_microseconds() < deadline:
        chmm_yield()
    cdef intptr_t found = chmm_peek(post)
    while not chmm_replace(post, found, VACANT):
        found = chmm_peek(post)
    return NULL if found in (WAITING, WITHDRAWN) else <Worker*>found


cdef void help_out(void* first) noexcept nogil:
    cdef Worker* worker = <Worker*>first
    while worker != NULL:
        # Rounding must be the caller's, which need not be the thread that started this one.
        fesetenv(&worker.job.rounding)
        take_units(worker)
        chmm_add(&worker.job.running, -1)
        worker = linger()


cdef void send_helper(Worker* worker) noexcept nogil:
    """If no thread can be had, the other workers do this one's share."""
    chmm_add(&worker.job.running, 1)
    worker.post = change_a_post(WAITING, <intptr_t>worker)
    worker.thread = chmm_thread(help_out, worker)
    if worker.post == NULL and not chmm_start(&worker.thread):
        chmm_add(&worker.job.running, -1)


cdef void withdraw(Worker* worker) noexcept nogil:
    """Do not wait for a helper that never left its post: it lost its core, or a fork lost it."""
    if worker.post != NULL and chmm_replace(worker.post, <intptr_t>worker, WITHDRAWN):
        chmm_add(&worker.job.running, -1)
