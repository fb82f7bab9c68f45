# One column of small whole numbers, such as symbols or counts. The family is asked once for
# every such key, and the transition step then looks emissions up in registers, so that they
# never pass through memory.
#
# The table has a row for each state and then one of offsets, each in the form `look_up_pair`
# reads. The key after the last one stands for a missing value.


cdef inline int missing_key(const Model* model) noexcept nogil:
    return <int>min(model.supports.high + 1, <double>(MOST_KEYS - 1))


cdef inline bint has_keys(const Model* model) noexcept nogil:
    return (
        MOST_KEYS > 0 and is_discrete(model)
        and (model.likelihoods == NULL or model.supports.high < missing_key(model))
    )


cdef inline void put_keyed(double* row, int first, const double* values) noexcept nogil:
    cdef uint64_t bits
    cdef uint32_t half
    cdef int lane, part
    for lane in range(LANES):
        memcpy(&bits, values + lane, 8)
        for part in range(2):
            half = <uint32_t>(bits >> 32 * part)
            memcpy(<char*>row + 4 * (part * MOST_KEYS + first + lane), &half, 4)


cdef bint tabulate(Sweep* s) noexcept nogil:
    """Return whether the table will do."""
    cdef Py_ssize_t state, n = s.model.n_states
    cdef int first
    for first from 0 <= first < MOST_KEYS by LANES:
        if not emit_keys(s, first, missing_key(s.model)):
            return False
        for state in range(n):
            put_keyed(s.table + state * MOST_KEYS, first, s.emissions + state * LANES)
        if s.has_offsets:
            put_keyed(s.table + n * MOST_KEYS, first, s.offsets)
    return True


cdef inline bint suits_keys(const Task* task) noexcept nogil:
    # Labels edit rows of emissions, and so does the guard before a backward sweep.
    return (
        has_keys(task.model) and task.operation != EMISSION_TABLE and task.input.labels == NULL
        and (task.best or task.operation < POSTERIORS or task.model.mixing)
    )


cdef inline bint always_keyed(const Task* task) noexcept nogil:
    """Whether every valid observation is in the table, so that no block will need rows."""
    return suits_keys(task) and task.model.supports.high < missing_key(task.model)


cdef inline bint takes_keys(Sweep* s) noexcept nogil:
    """Whether this sweep can use the table, which the task's first such sweep makes."""
    if s.serial or s.form == WIDE or not suits_keys(s.task):
        return False
    if not s.task.tabulated:
        s.task.tabulated = 1 if tabulate(s) else -1
    return s.task.tabulated > 0


cdef inline void pack_keys(Sweep* s, const Block* block, bint missing) noexcept nogil:
    cdef Py_ssize_t k, size = block.steps * LANES
    cdef const double* x = block.x
    cdef double* keys = s.keys
    cdef vec pair[2]
    cdef vec spare = splat(missing_key(s.model))
    cdef int i
    for k from 0 <= k < size by 2 * WIDTH:
        for i in range(2):
            pair[i] = load(x + k + i * WIDTH)
            pair[i] = if_equal(pair[i], pair[i], pair[i], spare) if missing else pair[i]
        store(keys + <size_t>k // 2, key_pair(pair))


cdef void find_keys(Sweep* s, const Block* block) noexcept nogil:
    """Set `keys` and `n_keys`, which is 0 if the block holds a number beyond the table."""
    cdef int missing = missing_key(s.model)
    s.n_keys = 0
    if block.highest >= missing:
        return
    s.n_keys = (missing if block.missing else <int>block.highest) + 1
    if block.missing:
        pack_keys(s, block, True)
    else:
        pack_keys(s, block, False)


cdef inline vec transpose_keys(
    bint whole, const double** sources, const Py_ssize_t* counts, Py_ssize_t t, double* keys,
    vec highest,
) noexcept nogil:
    """WIDTH steps of 2 WIDTH lanes, in the order of `key_pair`."""
    cdef vec rows[WIDTH]
    cdef vec pair[2]
    cdef int i, k, lane
    for i in range(WIDTH):
        for k in range(2):
            lane = i % 2 * WIDTH + i // 2 * 2 + k
            pair[k] = (
                load_once(sources[lane] + t) if whole else load_rest(sources[lane], t, counts[lane])
            )
        highest = larger_keys(highest, larger_keys(pair[0], pair[1]))
        rows[i] = join_keys(pair[0], pair[1])
    transpose(rows)
    for i in range(WIDTH):
        store(keys + (t + i) * (LANES // 2), rows[i])
    return highest


cdef bint read_keys(Sweep* s, int64_t step, Py_ssize_t steps) noexcept nogil:
    """Go from int64 straight to keys, at a third of the cost. False if some value is no key."""
    cdef const double* sources[LANES]
    cdef Block* block = &s.read
    cdef Py_ssize_t t, lane, shared
    cdef vec highest = zeros()
    place_block(s, step, steps, block)
    for lane in range(LANES):
        sources[lane] = <const double*>s.task.input.values + block.first[lane]
    for lane from 0 <= lane < LANES by 2 * WIDTH:
        shared = block.count[lane + 2 * WIDTH - 1] & -WIDTH
        for t from 0 <= t < shared by WIDTH:
            highest = transpose_keys(True, sources + lane, NULL, t, s.keys + lane // 2, highest)
        for t from shared <= t < steps by WIDTH:
            highest = transpose_keys(
                False, sources + lane, block.count + lane, t, s.keys + lane // 2, highest
            )
    cdef double top = largest_of(from_int64(highest))
    if top >= missing_key(s.model) or any_less(from_int64(highest), zeros()):
        return False
    s.n_keys = <int>top + 1
    return True


cdef inline void look_up_step(
    const Sweep* s, Py_ssize_t row, Py_ssize_t t, double* values
) noexcept nogil:
    cdef vec pair[2]
    cdef int lane
    for lane from 0 <= lane < LANES by 2 * WIDTH:
        look_up_pair(
            s.table + row * MOST_KEYS, MOST_KEYS, load(s.keys + (t * LANES + lane) // 2), pair
        )
        store(values + lane, pair[0])
        store(values + lane + WIDTH, pair[1])


cdef inline void sum_keyed_offsets(
    const Sweep* s, Py_ssize_t first, Py_ssize_t steps, double* totals
) noexcept nogil:
    cdef const double* table = s.table + s.model.n_states * MOST_KEYS
    cdef const double* keys = s.keys + first * (LANES // 2)
    cdef vec pair[2]
    cdef vec sums[2]
    cdef Py_ssize_t t
    cdef int lane, i
    for lane from 0 <= lane < LANES by 2 * WIDTH:
        sums[0] = sums[1] = zeros()
        for t in range(steps):
            look_up_pair(table, MOST_KEYS, load(keys + (t * LANES + lane) // 2), pair)
            for i in range(2):
                sums[i] = add(sums[i], pair[i])
        for i in range(2):
            store(totals + lane + i * WIDTH, sums[i])


cdef inline double* emission_row(Sweep* s, Py_ssize_t t) noexcept nogil:
    """The emissions of the current block's step t, whether they are keyed or not."""
    cdef Py_ssize_t state
    if not s.n_keys:
        return s.rows + t * s.stride
    for state in range(s.model.n_states):
        look_up_step(s, state, t, s.emissions + state * LANES)
    return s.emissions
