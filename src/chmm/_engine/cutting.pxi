# Cutting long sequences into pieces that can be swept together.
#
# A filter forgets its start, so a piece can begin `overlap` steps early from a flat vector.
# A probe measures how long that takes. It is only a guess: seams.pxi checks every seam.

cdef enum:
    BUNDLE_WORK = 400_000  # cycles that dwarf the cost of a bundle's seams
    CACHED_STEPS = 1500  # a longer lattice leaves the cache, even with few states
    SEAM_ROOM = 1 << 20  # doubles
    MOST_PIECES = 1 << 14


cdef void set_vector(const Job* job, double* vector, bint skewed) noexcept nogil:
    cdef Py_ssize_t state, n = job.task.model.n_states
    cdef double exponent
    for state in range(n):
        exponent = -(state * 15 % 23) if skewed else 0
        vector[state] = exponent if job.task.best else 1.0 / n
        vector[n + state] = exponent


cdef inline double round_cost(const Job* job) noexcept nogil:
    """What a round of the probe spends on its vectors, in steps."""
    return (2000.0 + 120 * job.task.model.n_states) / bundle_cost(job)


cdef Status probe(Worker* worker, int64_t sequence, int64_t limit) noexcept nogil:
    """Set the overlap from how soon two different starts agree, at several places.

    It stays zero if they do not within `limit` steps.
    """
    cdef Job* job = worker.job
    cdef Py_ssize_t size = 2 * job.task.model.n_states
    cdef int64_t done = 0, steps, spacing = (length_of(job, sequence) - limit) // (LANES // 2)
    cdef int64_t least = 16 if round_cost(job) > 12 else 8 if round_cost(job) > 4 else 4
    cdef Piece pieces[LANES]
    cdef int k
    cdef bint agreed = False
    cdef Status status = OK
    cdef double* vectors = <double*>malloc(LANES * size * sizeof(double))
    if vectors == NULL:
        return NO_MEMORY
    for k in range(LANES):
        set_vector(job, vectors + k * size, k % 2)
    worker.task.longest = limit
    while done < limit and not agreed and status == OK:
        steps = min(max(least, done // 32 * 8), limit - done)
        for k in range(LANES):
            pieces[k] = passage(
                job.bounds[sequence] + k // 2 * spacing + done, steps,
                vectors + k * size, vectors + k * size,
            )
        status = advance(worker, pieces, LANES)
        done += steps
        agreed = True
        for k in range(0, 16, 2):
            agreed &= vectors_agree(job, pieces[k].exit, pieces[k + 1].exit)
    if agreed:
        # Viterbi paths merge after a time that varies more than a filter's decay does.
        job.overlap = round_up(2 * done if job.task.best else done + done // 3, 8)
    free(vectors)
    return status


cdef int64_t piece_length(const Job* job) noexcept nogil:
    """Short enough to fill the lanes of two threads and to stay in the cache, yet long enough
    that the overlap and the seams cost little.
    """
    cdef const Model* model = job.task.model
    cdef bint backward = goes_back(job)
    cdef int64_t most_pieces = max(2 * LANES, min(MOST_PIECES, SEAM_ROOM // (6 * model.n_states)))
    cdef int64_t overlap = job.overlap, span = job.kernel.lattice_span(&job.task)
    cdef int64_t length = max(48 * overlap, <int64_t>(BUNDLE_WORK / passes(job) / bundle_cost(job)))
    # Posteriors pass through the cache too.
    cdef int64_t cached = CACHED_STEPS * (3 if job.task.operation == POSTERIORS else 4) // 4
    if backward:
        length = min(length, max(16 * overlap, cached))
    length = max(length, 8 * model.least_block)
    # The lattices of many states leave the cache, which is worse than a fair amount of overlap.
    if model.n_states > 16 and 5 * overlap <= span * 16 // model.n_states:
        span = min(span, max(span * 16 // model.n_states, 8 * overlap))
    if backward and 4 * overlap <= span:
        length = min(length, span - overlap)
    length = max(length, job.total // most_pieces + 1)
    cdef int64_t bundles = (job.total + length * LANES - 1) // (length * LANES)
    if job.work > THREAD_WORTHY and job.total >= 2 * LANES * overlap:
        bundles += bundles % 2
    return round_up(max(overlap, (job.total + bundles * LANES - 1) // (bundles * LANES)), RUN)


cdef Status choose_cuts(Worker* worker) noexcept nogil:
    """Set the job's `own` and `overlap`, if cutting pays."""
    cdef Job* job = worker.job
    cdef const Model* model = job.task.model
    cdef bint spills = goes_back(job) and job.longest > job.kernel.lattice_span(&job.task)
    if job.longest < SHORTEST_CUT or not (spills or 4 * LANES * job.longest > job.total):
        return OK
    # A chain that never forgets loses a small share of its time to the probe.
    cdef double uncut = max(job.longest * passes(job) * model.serial_cost, job.work)
    cdef double tenth = uncut / 10 / bundle_cost(job)
    cdef double limit = min(job.longest / 6.0, tenth, 4096 + tenth / 4)
    if limit < 2 * round_cost(job):
        return OK
    cdef Status status = probe(worker, next_longer(job, 0, job.longest - 1), <int64_t>limit)
    if job.overlap and job.task.best:
        # Among hundreds of seams some paths merge late, and long pieces can afford to wait.
        job.overlap = max(job.overlap, min(2 * job.overlap, piece_length(job) // 256 * 8))
    if job.overlap:
        job.own = piece_length(job)
        if job.longest < job.own + job.own // 2:
            job.own = INT64_MAX
    return status


cdef Status cut_pieces(Job* job) noexcept nogil:
    cdef Py_ssize_t k = 0, n = job.task.model.n_states
    cdef int64_t first, left, sequence = next_longer(job, 0, job.own)
    cdef int64_t ahead = job.overlap if goes_back(job) else 0
    cdef double* seam
    cdef Piece* piece
    while sequence < job.n_sequences:
        job.n_pieces += <Py_ssize_t>((length_of(job, sequence) + job.own - 1) // job.own)
        sequence = next_longer(job, sequence + 1, job.own)
    job.pieces = <Piece*>malloc(job.n_pieces * sizeof(Piece))
    job.queue = <Piece**>malloc(job.n_pieces * sizeof(Piece*))
    job.marks = <uint8_t*>malloc(job.n_pieces)
    job.seams = <double*>calloc((job.n_pieces * 6 + 2) * n, sizeof(double))
    if job.pieces == NULL or job.queue == NULL or job.marks == NULL or job.seams == NULL:
        return NO_MEMORY
    job.flat = job.seams + job.n_pieces * 6 * n
    set_vector(job, job.flat, False)
    sequence = -1
    while k < job.n_pieces:
        sequence = next_longer(job, sequence + 1, job.own)
        for first from job.bounds[sequence] <= first < job.bounds[sequence + 1] by job.own:
            left = job.bounds[sequence + 1] - first
            seam = job.seams + k * 6 * n
            piece = job.queue[k] = job.pieces + k
            piece[0] = passage(first, min(left, job.own + ahead), NULL, NULL)
            piece.opens = first == job.bounds[sequence]
            piece.closes = job.with_end and left <= job.own + ahead
            piece.weight = 1 if job.weights == NULL else job.weights[sequence]
            piece.entry = job.entry if piece.opens else seam
            piece.exit = seam + 2 * n if left > job.own else job.exit
            piece.head = seam + 4 * n
            piece.tail = seam + 5 * n
            job.marks[k] = 0 if piece.opens else WARM
            k += 1
    sort_queue(job.queue, job.n_pieces)
    return OK


cdef int longer_first(const void* left, const void* right) noexcept nogil:
    cdef const Piece* a = (<Piece**>left)[0]
    cdef const Piece* b = (<Piece**>right)[0]
    if a.length != b.length:
        return -1 if a.length > b.length else 1
    return (a > b) - (a < b)


cdef inline void sort_queue(Piece** queue, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(1, count):
        if queue[k].length > queue[k - 1].length:
            qsort(queue, count, sizeof(Piece*), longer_first)
            return


cdef void join_pieces(Job* job) noexcept nogil:
    """Sum each cut sequence's score, and shift its tables by the score before each piece."""
    cdef Py_ssize_t k = 0, n = job.task.model.n_states
    cdef int64_t cell, sequence = -1
    cdef double total, error
    cdef Piece* piece
    cdef double* table = <double*>job.task.output
    while k < job.n_pieces:
        sequence = next_longer(job, sequence + 1, job.own)
        total = error = 0
        while True:
            piece = job.pieces + k
            k += 1
            if job.task.operation in (FORWARD_TABLE, PREDICTED_TABLE):
                for cell in range(piece.first * n, (piece.first + piece.length) * n):
                    table[cell] += total + error
            add_exactly(&total, &error, piece.score)
            if is_last(job, piece):
                break
        job.scores[sequence] = total + error
