# Sharing a job's units among threads, and stopping them on a signal or an error.

cdef enum:
    THREAD_WORTHY = 400_000  # cycles of work that repay starting one more thread
    SIGNAL_INTERVAL = 200_000_000  # cycles

cdef long busy_threads = 0  # in all the large calls of this process


def forget_threads():
    """After a fork, the other callers and the helpers are gone."""
    global busy_threads
    busy_threads = 0
    memset(posts, 0, sizeof(posts))


cdef Status check_signals(Caller* caller) noexcept with gil:
    try:
        PyErr_CheckSignals()
    except BaseException as error:
        (<list>caller.errors).append(error)
        chmm_add(caller.stopped, 1)
        return STOPPED
    return OK


cdef Status poll(void* context, double cycles) noexcept nogil:
    cdef Caller* caller = <Caller*>context
    caller.cycles += cycles
    if caller.checks_signals and caller.cycles > SIGNAL_INTERVAL:
        caller.cycles = 0
        check_signals(caller)
    return STOPPED if chmm_read(caller.stopped) else OK


cdef void hire(Worker* worker, Job* job, PyObject* errors, bint calling) noexcept nogil:
    memset(worker, 0, sizeof(Worker))
    worker.job = job
    worker.caller = Caller(errors, &job.stopped, calling, 0)
    worker.task = job.task
    worker.task.poll = poll
    worker.task.caller = &worker.caller


cdef void take_units(Worker* worker) noexcept nogil:
    """Begin with the worker's own share, then help with the others'.

    Shares keep the threads apart in the result, where they would fault in the same pages.
    """
    cdef Job* job = worker.job
    cdef long k, share, unit
    for k in range(job.n_shares):
        share = (worker.share + k) % job.n_shares
        while worker.status == OK:
            unit = share * job.n_units // job.n_shares + chmm_add(job.taken + share, 1)
            if unit >= (share + 1) * job.n_units // job.n_shares:
                break
            worker.status = do_unit(worker, job.units + unit)
    if worker.status != OK:
        chmm_add(&job.stopped, 1)


cdef void wait_for_helpers(Worker* worker) noexcept nogil:
    cdef long waits = 0
    while chmm_read(&worker.job.running):
        waits += 1
        if waits < 2000:
            chmm_yield()
        else:
            chmm_sleep(min(waits - 2000, 1000))
            poll(&worker.caller, 1e6)


cdef int claim_helpers(const Job* job, int wanted) noexcept nogil:
    """By default, callers share the cores instead of each taking all of them."""
    cdef long before = chmm_add(&busy_threads, wanted)
    cdef long granted = max(0, min(wanted, job.threads - before)) if job.shares_cores else wanted
    chmm_add(&busy_threads, granted - wanted)
    return <int>granted


cdef Status do_units(Worker* worker, double work) noexcept nogil:
    """Do the job's units, which take about `work` cycles, with the calling thread's help."""
    cdef Job* job = worker.job
    cdef double most = min(job.threads, job.n_units, MOST_UNITS)
    cdef int k, count = <int>min(most, work / THREAD_WORTHY + 1) - 1
    cdef Worker* helpers = NULL
    if count > 0:
        helpers = <Worker*>malloc(count * sizeof(Worker))
        fegetenv(&job.rounding)
    count = claim_helpers(job, count) if helpers != NULL else 0
    job.n_shares = count + 1
    memset(job.taken, 0, job.n_shares * sizeof(long))
    for k in range(count):
        hire(helpers + k, job, worker.caller.errors, False)
        helpers[k].share = k + 1
        send_helper(helpers + k)
    take_units(worker)
    for k in range(count):
        withdraw(helpers + k)
    wait_for_helpers(worker)
    for k in range(count):
        if worker.status in (OK, STOPPED) and helpers[k].status != OK:
            worker.status = helpers[k].status
        free(helpers[k].memory)
    chmm_add(&busy_threads, -count)
    free(helpers)
    return STOPPED if worker.status == OK and chmm_read(&job.stopped) else worker.status
