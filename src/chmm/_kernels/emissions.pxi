# The seam to the emission families: they fill a block, and fold a block of posteriors into
# their statistics. Everything else about emissions is here, once for all of them.


cdef Status fill_logs(const Sweep* s, Block* block) noexcept nogil:
    """The sum of the parts' log-densities."""
    cdef const Part* part
    cdef double* cells = block.cells
    cdef Py_ssize_t index, t, k
    cdef Status status = OK
    for index in range(s.model.n_parts):
        part = s.model.parts + index
        block.x = s.observations + part.column * LANES
        block.cells = s.addends if index else cells
        status = part.fill(part, block)
        if status != OK:
            break
        for t in range(block.steps if index else 0):
            for k from t * block.stride <= k < t * block.stride + block.n_states * LANES by WIDTH:
                store(cells + k, add(load(cells + k), load(s.addends + k)))
    block.cells = cells
    return status


cdef void keep_labelled(const Sweep* s, const Block* block, double nothing) noexcept nogil:
    """Where a step's state is known, rule out the others."""
    cdef Py_ssize_t t, lane, state
    cdef double* value
    cdef vec label, kept
    read_columns(block, <const char*>s.task.input.labels, INT64, 1, s.addends, NULL)
    for t in range(block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            label = load(s.addends + t * LANES + lane)
            for state in range(block.n_states):
                value = block.cells + t * block.stride + state * LANES + lane
                kept = if_equal(label, splat(state), load(value), splat(nothing))
                store(value, if_less(label, zeros(), load(value), kept))


cdef void unstage(const Sweep* s, const Block* block, double* rows) noexcept nogil:
    """Turn a lone piece's block into consecutive rows, whose padding is no state at all."""
    cdef double* targets[LANES]
    cdef Py_ssize_t counts[LANES]
    cdef Py_ssize_t t, lane, used = block.n_states * LANES, plane = s.size * LANES
    cdef double* cells
    for t in range(block.steps):
        cells = block.cells + t * block.stride
        fill(cells + used, plane - used, -INFINITY if s.form == BEST else 0)
        if s.form == WIDE:
            fill(cells + plane + used, plane - used, -INFINITY)
    for lane in range(LANES):
        targets[lane] = rows + lane * block.steps * s.stride
        counts[lane] = block.count[lane] * s.stride
    from_lanes(block.cells, targets, counts, False, False)
    if s.has_offsets:
        for lane in range(LANES):
            for t in range(block.count[lane]):
                s.offsets[lane * block.steps + t] = s.addends[t * LANES + lane]


cdef Status emit_table_rows(Sweep* s, int64_t step, Py_ssize_t steps, double* rows) noexcept nogil:
    """A table holds a lone piece's rows as they are, so nothing needs transposing."""
    cdef const Input* data = &s.task.input
    cdef const Part* table = s.model.parts if s.form == BEST else s.model.likelihoods
    cdef const double* source
    cdef double* keys = s.observations
    cdef Py_ssize_t t, k, size = s.size, padded = round_up(s.model.n_states, SLICE)
    cdef Block block
    cdef Wide wide
    block.x = keys
    block.x_stride = LANES
    block.steps = (steps + LANES - 1) // LANES
    fill(keys + (block.steps - 1) * LANES, LANES, 0)
    widen_values(
        data.values + (s.pieces[0].first + step) * element_size(data.element), data.element,
        steps, keys,
    )
    if check_support(s.model, &block, data.element, INFINITY) != OK:
        return BAD_OBSERVATION
    for t in range(steps):
        source = table.parameters + padded * (
            <Py_ssize_t>keys[t] if keys[t] == keys[t] else table.size
        )
        for k from 0 <= k < size by WIDTH:
            if s.form == WIDE:
                wide = widen(load(source + k))
                store(rows + k, wide.mantissa)
                store(rows + size + k, wide.exponent)
            else:
                store(
                    rows + k,
                    without_specks(load(source + k)) if s.form == FAST else load(source + k),
                )
        rows += s.stride
    return OK


cdef Status fill_rows(Sweep* s, Block* block, double* rows) noexcept nogil:
    """Fill `rows` with a block's emissions, in the sweep's form and layout."""
    cdef const Part* direct = s.model.likelihoods
    cdef bint plain = direct != NULL and s.form != BEST
    cdef Py_ssize_t plane = s.size * LANES if s.serial else s.size
    cdef double* offsets = s.addends if s.serial else s.offsets
    block.cells = s.staging if s.serial else rows
    block.stride = s.stride * LANES if s.serial else s.stride
    cdef Status status = direct.fill(direct, block) if plain else fill_logs(s, block)
    if status != OK:
        return status
    if s.task.input.labels != NULL:
        keep_labelled(s, block, 0 if plain else -INFINITY)

    if plain:
        if s.form == WIDE or s.model.faint_emissions:
            from_likelihoods(s.form, block, plane)
    elif s.form == FAST and s.serial and block.count[1] == 0:
        scale_one_step(s, block, rows)
        return OK
    elif s.has_offsets:
        find_tops(block, offsets)
        if s.form == FAST:
            s.lossy = s.lossy or (not s.model.mixing and any_faint(block, offsets))
            from_logs(FAST, block, plane, offsets)
        elif s.form == WIDE:
            from_logs(WIDE, block, plane, offsets)
        else:
            from_logs(BEST, block, plane, offsets)
    if s.serial:
        unstage(s, block, rows)
    return OK


cdef Status emit(Sweep* s, int64_t step, Py_ssize_t steps, double* rows) noexcept nogil:
    """Make `steps` steps the current block, with its emissions in `rows` unless it has keys."""
    s.rows = rows
    if s.serial and s.model.likelihoods != NULL and s.task.input.labels == NULL:
        return emit_table_rows(s, step, steps, rows)
    if s.keyed and s.task.input.element == INT64 and s.task.operation != COUNTS:
        if read_keys(s, step, steps):
            return OK
    cdef Status status = read_block(s, step, steps, &s.read)
    if status != OK:
        return status
    if s.keyed:
        find_keys(s, &s.read)
    if s.n_keys:
        return OK
    if s.memorised and s.read.highest < s.memorised:
        recall(s, &s.read, rows)
        return OK
    return fill_rows(s, &s.read, rows)


cdef Status fold_posteriors(
    Sweep* s, int64_t step, Py_ssize_t steps, double* rows
) noexcept nogil:
    cdef Block* block = &s.read
    cdef const double* sources[LANES]
    cdef Py_ssize_t counts[LANES]
    cdef const Part* part
    cdef Py_ssize_t index, lane
    cdef Status status = OK
    if s.records == NULL:
        status = read_block(s, step, steps, block)
    else:
        open_block(s, step, steps, block)
    block.cells = rows
    block.stride = s.stride
    if s.serial:
        for lane in range(LANES):
            sources[lane] = rows + lane * block.steps * s.stride
            counts[lane] = block.count[lane] * s.stride
        reals_to_lanes(sources, counts, block.steps * s.stride, s.staging)
        block.cells = s.staging
        block.stride = s.stride * LANES
    for index in range(s.model.n_parts):
        if status != OK:
            break
        part = s.model.parts + index
        block.x = s.observations + part.column * LANES
        status = part.fold(part, block, s.task.statistics + part.statistics)
    return status
