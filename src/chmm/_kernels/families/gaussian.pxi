# One normal component for each state, or a mixture of `part.size` of them.

include "families/normals.pxi"


cdef Status fill_gaussian(const Part* part, const Block* block) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    normal_logs(&g, 0, block.n_states, block.cells, block.stride)
    return OK


cdef Status fold_gaussian(const Part* part, const Block* block, double* statistics) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    cdef Py_ssize_t state
    for state in range(block.n_states):
        fold_normal(&g, state, RowWeights(block.cells + state * LANES, block.stride), statistics)
    return OK


cdef inline vec exponentiate(double* logs, Py_ssize_t count, vec* total) noexcept nogil:
    """Turn the components' logs into shares of the largest, and return its log."""
    cdef Py_ssize_t k
    cdef vec share, top = load(logs)
    for k in range(1, count):
        top = larger(top, load(logs + k * LANES))
    cdef vec offset = larger(top, splat(-DBL_MAX))
    total[0] = zeros()
    for k in range(count):
        share = exp_of(sub(load(logs + k * LANES), offset))
        store(logs + k * LANES, share)
        total[0] = add(total[0], share)
    total[0] = larger(total[0], splat(1))
    return top


cdef Status fill_mixture(const Part* part, const Block* block) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    cdef Py_ssize_t state, t, lane, stride = part.size * LANES
    cdef vec top, total
    for state in range(block.n_states):
        normal_logs(&g, state * part.size, part.size, g.spare, stride)
        for t in range(block.steps):
            for lane from 0 <= lane < LANES by WIDTH:
                top = exponentiate(g.spare + t * stride + lane, part.size, &total)
                store(
                    block.cells + t * block.stride + state * LANES + lane,
                    add(top, log_of_normal(total)),
                )
    return OK


cdef Status fold_mixture(const Part* part, const Block* block, double* statistics) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    cdef Py_ssize_t state, t, lane, k, stride = part.size * LANES
    cdef RowWeights posteriors
    cdef double* shares
    cdef vec total, scale
    for state in range(block.n_states):
        posteriors = RowWeights(block.cells + state * LANES, block.stride)
        if total_weight(posteriors, block.steps) == 0:
            continue
        normal_logs(&g, state * part.size, part.size, g.spare, stride)
        for t in range(block.steps):
            for lane from 0 <= lane < LANES by WIDTH:
                shares = g.spare + t * stride + lane
                exponentiate(shares, part.size, &total)
                scale = div(load(posteriors.values + t * block.stride + lane), total)
                for k from 0 <= k < stride by LANES:
                    store(shares + k, without_specks(mul(load(shares + k), scale)))
        for k in range(part.size):
            fold_normal(
                &g, state * part.size + k, RowWeights(g.spare + k * LANES, stride), statistics
            )
    return OK
