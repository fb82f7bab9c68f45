# One column of counts. Their densities are dear and their values few, so the family is asked
# once for each small count, and the answers are kept in a table (see tables.pxi). Each key's
# offset follows the table.

cdef enum:
    MEMO_KEYS = 256
    MOST_MEMO_STATES = 256


cdef inline bint is_discrete(const Model* model) noexcept nogil:
    """A family in Python is left out, as it should see only real observations."""
    return (
        model.n_columns == 1 and model.parts.family == NULL and model.supports.whole
        and model.supports.low == 0
    )


cdef inline Py_ssize_t memo_size(const Model* model) noexcept nogil:
    if model.likelihoods != NULL or model.n_states > MOST_MEMO_STATES or not is_discrete(model):
        return 0
    return (MEMO_KEYS + 1) * (round_up(model.n_states, SLICE) + 1)


cdef inline double* memo_offsets(const Sweep* s) noexcept nogil:
    return s.memo + (MEMO_KEYS + 1) * round_up(s.model.n_states, SLICE)


cdef bint emit_keys(Sweep* s, int first, double stop) noexcept nogil:
    """Make one row of emissions for the keys from `first` on, which from `stop` on are missing.

    Return whether it may be kept. It may not if it would alarm the guard.
    """
    cdef Block* block = &s.read
    cdef bint was_lossy = s.lossy
    cdef int lane
    open_block(s, 0, 1, block)
    for lane in range(LANES):
        s.observations[lane] = first + lane if first + lane < stop else NAN
    block.missing = first + LANES > stop
    block.highest = first + LANES - 1
    cdef bint usable = fill_rows(s, block, s.emissions) == OK and s.lossy == was_lossy
    s.lossy = was_lossy
    return usable


cdef void keep_keys(Sweep* s, int first, int count) noexcept nogil:
    cdef double* rows[LANES]
    cdef Py_ssize_t counts[LANES]
    cdef Py_ssize_t lane, n = s.model.n_states
    for lane in range(LANES):
        rows[lane] = s.memo + (first + min(lane, count - 1)) * round_up(n, SLICE)
        counts[lane] = n if lane < count else 0
    from_lanes(s.emissions, rows, counts, False, False)
    memcpy(memo_offsets(s) + first, s.offsets, count * sizeof(double))


cdef int memorise(Sweep* s) noexcept nogil:
    """Return how many keys are known, or -1 for none."""
    cdef int known = 0
    if not emit_keys(s, 0, 0):
        return -1
    keep_keys(s, MEMO_KEYS, 1)
    while known < MEMO_KEYS and known <= s.model.supports.high:
        if not emit_keys(s, known, s.model.supports.high + 1):
            break
        keep_keys(s, known, LANES)
        known += LANES
    return known or -1


cdef inline int keys_in_memo(Sweep* s) noexcept nogil:
    """For this sweep. The task's first that can use the table makes it."""
    cdef Task* task = s.task
    if s.serial:
        task.memorised = 0  # this layout has no room for it
    if s.serial or s.form == WIDE or task.operation == EMISSION_TABLE or task.input.labels != NULL:
        return 0
    if not task.memorised:
        task.memorised = memorise(s) if memo_size(s.model) else -1
    return max(task.memorised, 0)


cdef void recall(Sweep* s, const Block* block, double* rows) noexcept nogil:
    cdef const double* offsets = memo_offsets(s)
    cdef int64_t keys[LANES]
    cdef Py_ssize_t t, lane
    cdef Block filled = block[0]
    filled.cells = rows
    filled.stride = s.stride
    visit_block(False, s.memo, MEMO_KEYS, &filled)
    for t in range(block.steps):
        place_keys(block.x + t * LANES, MEMO_KEYS, 1, keys)
        for lane in range(LANES):
            s.offsets[t * LANES + lane] = offsets[keys[lane]]
