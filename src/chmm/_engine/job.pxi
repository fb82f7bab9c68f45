# One call's work, cut into units that threads take in turn.
#
# Pieces and units depend on the input alone, and statistics are summed unit by unit in order,
# so the bits do not depend on the threads.

cdef enum:
    LONG_SEGMENT = 1 << 16
    SHORT_SEGMENT = 1 << 12
    MOST_UNITS = 256


cdef struct Unit:
    bint of_pieces  # else of whole sequences
    int64_t first  # positions in the sorted order
    int64_t stop
    double* statistics


cdef struct Job:
    const Kernel* kernel
    Task task  # the pattern for each thread's own
    bint with_end
    bint with_lanes

    int64_t n_sequences
    const int64_t* bounds
    const int64_t* pair_bounds
    const double* weights
    double* entry  # for a lone sequence that continues a stream
    double* exit
    double* scores
    int64_t total
    double work  # for all those steps
    int64_t longest
    bint ragged
    uint16_t* order  # NULL if the sequences are in order as they are
    int64_t segment  # they are sorted by length within runs of this many
    bint units_sort  # each unit holds whole segments, and sorts them itself

    # Sequences longer than `own` are cut into pieces of that many steps.
    int64_t own
    int64_t overlap
    Py_ssize_t n_pieces
    Piece* pieces
    Piece** queue
    double* seams
    double* flat  # the entry vector of a warm-up
    uint8_t* marks  # one for each piece

    Unit* units
    Py_ssize_t n_units
    double* totals  # the statistics, summed
    void* statistics  # the units' own
    Py_ssize_t unit_statistics  # doubles for each unit

    int threads
    bint shares_cores  # with other callers, as the default thread count does
    fenv_t rounding  # the caller's
    long n_shares
    long taken[MOST_UNITS]  # units, from each thread's share
    long running
    long stopped


cdef struct Worker:
    Job* job
    Task task
    Caller caller
    Status status
    int share
    int failures  # of the fast form, in a row
    void* memory
    Py_ssize_t room
    int64_t reserved_for  # the kind of task that the memory was last found to fit
    chmm_thread thread
    intptr_t* post  # where it was handed to a waiting helper, or NULL


cdef enum Mark:
    WARM = 1  # its entry vector comes from a warm-up
    STALE = 2  # its unit's statistics came from a wrong guess
    ENTRY_AGREES = 4
    TAIL_AGREES = 8


cdef inline int64_t length_of(const Job* job, int64_t sequence) noexcept nogil:
    return job.bounds[sequence + 1] - job.bounds[sequence]


cdef inline int64_t sequence_at(const Job* job, int64_t position) noexcept nogil:
    return position if job.order == NULL else (position & -job.segment) + job.order[position]


cdef inline int64_t whole_length(const Job* job, int64_t sequence) noexcept nogil:
    """Zero for a sequence that was cut."""
    cdef int64_t length = length_of(job, sequence)
    return length if length <= job.own else 0


cdef int64_t next_longer(const Job* job, int64_t sequence, int64_t steps) noexcept nogil:
    """The first from `sequence` on with more than `steps` steps, or `n_sequences`."""
    cdef int64_t stop
    while sequence < job.n_sequences and length_of(job, sequence) <= steps:
        stop = min(sequence + 64, job.n_sequences)
        sequence = stop if job.bounds[stop] - job.bounds[sequence] <= steps else sequence + 1
    return sequence


cdef inline bint is_last(const Job* job, const Piece* piece) noexcept nogil:
    return piece + 1 == job.pieces + job.n_pieces or piece[1].opens


cdef inline double bundle_cost(const Job* job) noexcept nogil:
    """Cycles for a step of LANES pieces, together or one after another."""
    cdef const Model* model = job.task.model
    cdef double in_turn = LANES * model.serial_cost
    return min(model.lanes_cost, in_turn) if job.with_lanes else in_turn


cdef inline bint goes_back(const Job* job) noexcept nogil:
    return job.task.operation >= POSTERIORS


cdef inline double passes(const Job* job) noexcept nogil:
    return 3 if goes_back(job) else 1


cdef inline double work_of(const Job* job, int64_t steps) noexcept nogil:
    """Cycles, if the lanes are kept full."""
    return steps * passes(job) * bundle_cost(job) / LANES


cdef Status reserve(Worker* worker, bint lanes) noexcept nogil:
    """Give the worker's task a workspace."""
    cdef int64_t kind = (worker.task.longest * 16 + worker.task.operation) * 2 + lanes
    if kind == worker.reserved_for and worker.memory != NULL:
        return OK
    worker.reserved_for = kind
    cdef Py_ssize_t size = worker.job.kernel.workspace_size(&worker.task, lanes)
    if size > worker.room:
        free(worker.memory)
        worker.task.tabulated = worker.task.memorised = 0
        worker.memory = malloc(size * sizeof(double) + 64)
        chmm_prefer_large_pages(worker.memory, size * sizeof(double))
        worker.room = 0 if worker.memory == NULL else size
    if worker.memory == NULL:
        return NO_MEMORY
    worker.task.workspace = aligned(worker.memory)
    return OK
