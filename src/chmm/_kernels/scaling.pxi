# Giving a family's log-densities or likelihoods the sweep's form.


cdef inline void find_tops(const Block* block, double* tops) noexcept nogil:
    cdef Py_ssize_t t, k, size = block.n_states * LANES, stride = block.stride
    cdef const double* cells = block.cells
    cdef vec top[LANES]
    cdef int v, vectors = <int>LANES // <int>WIDTH
    for t in range(block.steps):
        for v in range(vectors):
            top[v] = load(cells + v * WIDTH)
        for k from LANES <= k < size by LANES:
            for v in range(vectors):
                top[v] = larger(top[v], load(cells + k + v * WIDTH))
        for v in range(vectors):
            store(tops + t * LANES + v * WIDTH, finite_or_zero(top[v]))
        cells += stride


cdef bint any_faint(const Block* block, const double* tops) noexcept nogil:
    cdef Py_ssize_t t, k
    cdef vec x, lowest = zeros()
    for t in range(block.steps):
        for k from 0 <= k < block.n_states * LANES by WIDTH:
            x = sub(load(block.cells + t * block.stride + k), load(tops + t * LANES + k % LANES))
            lowest = smaller(lowest, finite_or_zero(x))
    return any_less(lowest, splat(LOG_FAINT))


cdef inline void scale_steps(
    Form form, int steps, double* cells, Py_ssize_t size, Py_ssize_t stride, Py_ssize_t plane,
    const double* tops,
) noexcept nogil:
    """As many steps as make up to eight vectors for each state."""
    cdef vec x[8]
    cdef double* at[8]
    cdef Wide wide
    cdef Py_ssize_t k
    cdef int v, vectors = <int>LANES // <int>WIDTH
    for k from 0 <= k < size by LANES:
        for v in range(steps * vectors):
            at[v] = cells + v // vectors * stride + k + v % vectors * WIDTH
            x[v] = sub(load(at[v]), load(tops + v * WIDTH))
        if form == FAST:
            exps_of(steps * vectors, x)
        for v in range(steps * vectors):
            if form == WIDE:
                wide = wide_exp(x[v])
                x[v] = wide.mantissa
                store(at[v] + plane, wide.exponent)
            store(at[v], x[v])


cdef inline void from_logs(
    Form form, const Block* block, Py_ssize_t plane, const double* tops
) noexcept nogil:
    """Take each step's largest log-density out, and give the rest the sweep's form."""
    cdef int together = 4 if WIDTH == 8 and form == FAST else 1
    cdef Py_ssize_t t, size = block.n_states * LANES, stride = block.stride
    cdef Py_ssize_t grouped = block.steps & -together
    for t from 0 <= t < grouped by together:
        scale_steps(form, together, block.cells + t * stride, size, stride, plane, tops + t * LANES)
    for t in range(grouped, block.steps):
        scale_steps(form, 1, block.cells + t * stride, size, stride, plane, tops + t * LANES)


cdef void from_likelihoods(Form form, const Block* block, Py_ssize_t plane) noexcept nogil:
    cdef Py_ssize_t t, k
    cdef double* cells
    cdef Wide wide
    for t in range(block.steps):
        cells = block.cells + t * block.stride
        for k from 0 <= k < block.n_states * LANES by WIDTH:
            if form == WIDE:
                wide = widen(load(cells + k))
                store(cells + k, wide.mantissa)
                store(cells + plane + k, wide.exponent)
            else:
                store(cells + k, without_specks(load(cells + k)))


cdef inline void scale_one_step(Sweep* s, const Block* block, double* row) noexcept nogil:
    """The fast form of a block with one step, without the exponentials of 15 idle lanes."""
    cdef int32_t places[WIDTH]
    cdef Py_ssize_t k
    cdef vec x, lowest = zeros()
    fill(block.cells + block.n_states * LANES, (s.size - block.n_states) * LANES, -INFINITY)
    for k in range(WIDTH):
        places[k] = <int32_t>k * LANES
    for k from 0 <= k < s.size by WIDTH:
        store(row + k, gather(block.cells + k * LANES, places))
    cdef vec top = top_of(s, row, 0)
    store(s.offsets, top)
    for k from 0 <= k < s.size by WIDTH:
        x = sub(load(row + k), top)
        lowest = smaller(lowest, finite_or_zero(x))
        store(row + k, exp_of(x))
    s.lossy |= any_less(lowest, splat(LOG_FAINT))
