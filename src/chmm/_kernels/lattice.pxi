# Sweeping both ways. The lattice keeps what the way back needs, for as many steps as fit; the
# rest are repeated from checkpoints.


cdef inline Record* open_record(Sweep* s, Py_ssize_t index) noexcept nogil:
    """Make a record the place where blocks are read to, or found."""
    cdef double* record = s.records + index * s.record_size
    s.keys = record + 8
    if s.task.operation == COUNTS:
        s.observations = s.keys + round_up(s.block, WIDTH) * LANES // 2
    return <Record*>record


cdef inline double* kept_rows(const Sweep* s, Py_ssize_t t) noexcept nogil:
    return NULL if s.lattice_emissions == NULL else s.lattice_emissions + t * s.stride


cdef Status fill_lattice(Sweep* s, int64_t begin, Py_ssize_t length) noexcept nogil:
    """Go forward from the row before `s.alphas`."""
    cdef Py_ssize_t t, index = 0
    cdef Record* record
    cdef Status status
    if begin > 0:
        copy(s.lattice_alphas - s.stride, s.alphas - s.stride, s.stride)
    for t from 0 <= t < length by s.block:
        record = NULL if s.records == NULL else open_record(s, index)
        status = forward_block(
            s, begin + t, min(s.block, length - t), s.lattice_alphas + t * s.stride, kept_rows(s, t)
        )
        if status != OK:
            return status
        if record != NULL:
            record[0] = Record(s.read.missing, s.n_keys)
        index += 1
    return OK


cdef Status go_back(Sweep* s, int64_t begin, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t index, t, steps
    cdef const double* alphas
    cdef Record* record
    cdef Status status
    for index in range((length - 1) // s.block, -1, -1):
        t = index * s.block
        steps = min(s.block, length - t)
        alphas = s.lattice_alphas + t * s.stride
        expect_backward(s, begin + t, steps)
        if s.records != NULL:
            record = open_record(s, index)
            s.read.missing, s.n_keys = record.missing, record.n_keys
        if s.form == BEST:
            status = trace_block(s, begin + t, steps, alphas, kept_rows(s, t))
        else:
            status = backward_block(s, begin + t, steps, alphas, kept_rows(s, t))
        prefetch_rest(s)
        if status == OK:
            status = poll(s, steps)
        if status != OK:
            return status
    return OK


cdef int64_t number_of_parts(int64_t n_spans, Py_ssize_t n_checkpoints) noexcept nogil:
    """Cut into as few levels as the checkpoints allow, since each level repeats the work."""
    cdef int levels = 1
    while pow(n_checkpoints // levels + 1, levels) < n_spans:
        levels += 1
    return min(n_spans, <int64_t>(n_checkpoints // levels + 1))


cdef Status smooth(
    Sweep* s, int64_t begin, int64_t end, double* checkpoints, Py_ssize_t n_checkpoints
) noexcept nogil:
    """What does not fit the lattice is cut into parts, last part first."""
    cdef Status status = OK
    if end - begin <= s.span:
        status = fill_lattice(s, begin, <Py_ssize_t>(end - begin))
        return go_back(s, begin, <Py_ssize_t>(end - begin)) if status == OK else status

    cdef int64_t n_spans = (end - begin + s.span - 1) // s.span
    cdef int64_t n_parts = number_of_parts(n_spans, n_checkpoints)
    cdef int64_t length = (n_spans + n_parts - 1) // n_parts * s.span
    cdef Py_ssize_t part, last = <Py_ssize_t>((end - begin - 1) // length)
    cdef double* previous = s.alphas - s.stride
    for part in range(last):
        copy(checkpoints + part * s.stride, previous, s.stride)
        status = forward(s, begin + part * length, begin + (part + 1) * length)
        if status != OK:
            return status
    for part in range(last, -1, -1):
        if part < last:
            copy(previous, checkpoints + part * s.stride, s.stride)
        status = smooth(
            s, begin + part * length, min(end, begin + (part + 1) * length),
            checkpoints + part * s.stride, n_checkpoints - part,
        )
        if status != OK:
            break
    return status


cdef inline Status sweep_both_ways(Sweep* s) noexcept nogil:
    cdef int lane
    s.lattice_alphas += s.stride
    if s.keyed and s.form == FAST and always_keyed(s.task):
        s.lattice_emissions = NULL  # its room follows that of α
        s.room *= 2
    s.span = s.room // s.stride // s.block * s.block
    fill(s.weights, LANES, s.pieces[0].weight if s.serial else 0)
    s.least_weight = 1
    for lane in range(s.n_pieces):
        s.weights[lane] = s.pieces[lane].weight
        if 0 < s.weights[lane] < s.least_weight:
            s.least_weight = s.weights[lane]
    s.lost = 0
    fill(s.states, LANES, 0)
    fill(s.depth, LANES, 0)
    return smooth(s, 0, s.longest, s.checkpoints, s.n_checkpoints)
