# A family written in Python: it takes the GIL, and sees a block as ordinary rows.


cdef cnp.ndarray block_rows(
    const Block* block, const double* values, Py_ssize_t stride, Py_ssize_t columns
):
    cdef Py_ssize_t lane, t, column, n_rows = 0
    for lane in range(LANES):
        n_rows += block.count[lane]
    cdef cnp.ndarray rows = np.empty((n_rows, columns))
    cdef double* row = doubles(rows)
    for lane in range(LANES):
        for t in range(block.count[lane]):
            for column in range(columns):
                row[column] = values[t * stride + column * LANES + lane]
            row += columns
    return rows


cdef Status fill_in_python(const Part* part, const Block* block) noexcept with gil:
    cdef Py_ssize_t lane, t, state
    cdef const double* row
    try:
        x = block_rows(block, block.x, block.x_stride, part.n_columns)
        logs = (<object>part.family).log_density(x)
        row = doubles(logs)
    except BaseException as error:
        return stop_for(block, error)
    for lane in range(LANES):
        for t in range(block.steps):
            for state in range(block.n_states):
                block.cells[t * block.stride + state * LANES + lane] = (
                    row[state] if t < block.count[lane] else 0
                )
            if t < block.count[lane]:
                row += block.n_states
    return OK


cdef Status fold_in_python(
    const Part* part, const Block* block, double* statistics
) noexcept with gil:
    cdef Py_ssize_t k
    cdef const double* added
    try:
        x = block_rows(block, block.x, block.x_stride, part.n_columns)
        weights = block_rows(block, block.cells, block.stride, block.n_states)
        result = (<object>part.family).statistics(x, weights)
        added = doubles(result)
    except BaseException as error:
        return stop_for(block, error)
    for k in range(cnp.PyArray_SIZE(result)):
        statistics[k] += added[k]
    return OK


cdef Status stop_for(const Block* block, error) noexcept:
    (<list>(<Caller*>block.caller).errors).append(error)
    return STOPPED
