# Block sizes, and where each buffer lies in the caller's workspace.
#
# The layout depends on the task alone, not on the pieces at hand or on the form, so one
# workspace serves every sweep of a task.

cdef enum:
    CHECKPOINT_ROOM = 1 << 18
    LEAST_CHECKPOINTS = 64


cdef inline Py_ssize_t lattice_room(Py_ssize_t n_states) noexcept nogil:
    """Doubles that a thread may keep for the backward sweep."""
    return max(16, min(n_states, 256)) << 15


cdef int64_t lattice_span(const Task* task) noexcept nogil:
    cdef Py_ssize_t n = task.model.n_states, lattices = 1 if task.best or always_keyed(task) else 2
    return lattice_room(n) // ((n + 1) * LANES * lattices) * 7 // 8  # less a margin for blocks


cdef inline double* take(double* base, Py_ssize_t* used, Py_ssize_t count) noexcept nogil:
    """The next `count` doubles, on a cache line."""
    cdef double* taken = <double*>(<uintptr_t>base + used[0] * sizeof(double))
    used[0] += (count + 7) & ~7
    return taken


cdef inline Py_ssize_t steps_for_each_lane(const Task* task) noexcept nogil:
    """As many as repay a block's fixed cost, yet leave it in the nearest cache."""
    cdef const Model* model = task.model
    cdef Py_ssize_t steps, rows = model.n_states + model.n_columns // 4
    if rows > 512:
        # With still more rows, such blocks would take hundreds of megabytes.
        steps = 8 if task.operation == COUNTS and rows <= 4096 else 1
    elif task.operation == COUNTS:
        steps = 64 if rows <= 3 else 32  # the sums of products pay much for each block
    elif rows <= 8 or (rows <= 64 and has_keys(model)):
        # Posteriors are written a block at a time, and long bursts stall.
        steps = 16 if task.operation == POSTERIORS or rows > 32 else 64 if rows <= 3 else 32
    else:
        steps = 8 if rows <= 64 else 4
    return max(steps, model.least_block)


cdef Py_ssize_t lay_out(Sweep* s, const Task* task, bint serial, double* base) noexcept nogil:
    """Set the sweep's sizes and buffers, and return the doubles needed. `base` may be NULL."""
    cdef const Model* model = task.model
    cdef Py_ssize_t n = model.n_states, used = 0, room = lattice_room(n)
    cdef Py_ssize_t each = 1 if serial and task.longest <= LANES else steps_for_each_lane(task)
    cdef Py_ssize_t row, staged, lattices, n_spans, n_blocks
    s.serial = serial
    s.width = WIDTH if serial else LANES
    s.size = round_up(n, WIDTH) if serial else n * LANES
    if serial:
        each = min(each, max(model.least_block, 8))
    s.block = <Py_ssize_t>min(<int64_t>(each * LANES if serial else each), task.longest)
    each = (s.block + LANES - 1) // LANES if serial else s.block
    # Rows a power of two apart would compete for the same few cache lines.
    s.gap = LANES if not serial and n % 16 == 0 else 0
    row = s.size * (1 if task.best else 2) + s.gap
    staged = each * row * (LANES if serial else 1)

    s.table = take(base, &used, (n + 1) * MOST_KEYS if has_keys(model) else 0)
    s.memo = take(base, &used, 0 if serial else memo_size(model))
    s.keys = take(base, &used, round_up(each, WIDTH) * LANES // 2)
    s.alphas = take(base, &used, (s.block + 1) * row)
    s.emissions = take(base, &used, s.block * row)
    s.gammas = take(base, &used, s.block * row)
    s.spare = take(base, &used, 2 * s.size)
    s.staging = take(base, &used, staged)
    s.observations = take(base, &used, each * model.n_columns * LANES)
    s.addends = take(base, &used, max(staged, each * model.n_columns * LANES))
    s.offsets = take(base, &used, each * LANES)
    s.scratch = take(base, &used, model.scratch_fixed + each * model.scratch_per_step)
    if task.operation < POSTERIORS:
        return used

    s.messages = take(base, &used, (s.block + 1) * row)
    lattices = 1 if task.best and not serial else 2
    s.room = round_up(<Py_ssize_t>min(task.longest, <int64_t>room), s.block) * row
    s.n_checkpoints = 0
    if s.room > room // lattices or task.longest > room:
        s.room = max(room // lattices, s.block * row)
        n_spans = <Py_ssize_t>min(task.longest // (s.room // row // s.block * s.block), 1 << 30)
        s.n_checkpoints = min(n_spans + 1, max(CHECKPOINT_ROOM // row, LEAST_CHECKPOINTS))
    s.records = NULL
    if not (serial or task.best) and (
        model.n_columns <= 2 * n if task.operation == COUNTS else suits_keys(task)
    ):
        s.record_size = 8 + round_up(s.block, WIDTH) * LANES // 2
        if task.operation == COUNTS:
            s.record_size += s.block * LANES * model.n_columns
        n_blocks = s.room * (1 + always_keyed(task)) // (s.size + s.gap) // s.block
        n_blocks = <Py_ssize_t>min(<int64_t>n_blocks, (task.longest - 1) // s.block + 1)
        s.records = take(base, &used, n_blocks * s.record_size)
    s.checkpoints = take(base, &used, s.n_checkpoints * row)
    s.lattice_alphas = take(base, &used, s.room + row)
    s.lattice_emissions = take(base, &used, s.room) if lattices == 2 else NULL
    return used


cdef Py_ssize_t workspace_size(const Task* task, bint lanes) noexcept nogil:
    cdef Sweep s
    return max(lay_out(&s, task, True, NULL), lay_out(&s, task, False, NULL) if lanes else 0)
