# One normal component for each state, or a mixture of `part.size` of them.

include "families/normals.pxi"


cdef Status fill_gaussian(const Part* part, const Block* block) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    normal_logs(&g, 0, block.n_states, block.cells, block.stride)
    return OK


cdef Status fold_gaussian(const Part* part, const Block* block, double* statistics) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    fold_normals(&g, 0, block.n_states, RowWeights(block.cells, block.stride), statistics)
    return OK


cdef void relative_densities(
    const Normals* g, Py_ssize_t state, Py_ssize_t count, double* tops, Py_ssize_t stride
) noexcept nogil:
    """Fill `spare` with the components' densities over the largest, whose log goes to `tops`."""
    cdef Py_ssize_t t, lane, k, size = count * LANES
    cdef double* logs
    cdef vec top
    normal_logs(g, state * count, count, g.spare, size)
    for t in range(g.block.steps):
        for lane from 0 <= lane < LANES by WIDTH:
            logs = g.spare + t * size + lane
            top = load(logs)
            for k from LANES <= k < size by LANES:
                top = larger(top, load(logs + k))
            store(tops + t * stride + lane, top)
            top = larger(top, splat(-DBL_MAX))
            for k from 0 <= k < size by LANES:
                store(logs + k, sub(load(logs + k), top))
    exponentiate(g.spare, g.block.steps * size)


cdef inline vec total_density(const double* shares, Py_ssize_t size) noexcept nogil:
    """At least 1, also where every component is impossible."""
    cdef vec total = load(shares)
    cdef Py_ssize_t k
    for k from LANES <= k < size by LANES:
        total = add(total, load(shares + k))
    return larger(total, splat(1))


cdef Status fill_mixture(const Part* part, const Block* block) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    cdef Py_ssize_t state, t, lane, stride = part.size * LANES
    cdef double* cells
    cdef vec total
    for state in range(block.n_states):
        relative_densities(&g, state, part.size, block.cells + state * LANES, block.stride)
        for t in range(block.steps):
            for lane from 0 <= lane < LANES by WIDTH:
                cells = block.cells + t * block.stride + state * LANES + lane
                total = total_density(g.spare + t * stride + lane, stride)
                store(cells, add(load(cells), log_of_normal(total)))
    return OK


cdef Status fold_mixture(const Part* part, const Block* block, double* statistics) noexcept nogil:
    cdef Normals g = normals_of(part, block)
    cdef Py_ssize_t state, t, lane, k, stride = part.size * LANES
    cdef RowWeights posteriors
    cdef double unused[LANES]
    cdef double* shares
    cdef vec total, scale
    for state in range(block.n_states):
        posteriors = RowWeights(block.cells + state * LANES, block.stride)
        if total_weight(posteriors, block.steps) == 0:
            continue
        relative_densities(&g, state, part.size, unused, 0)
        for t in range(block.steps):
            for lane from 0 <= lane < LANES by WIDTH:
                shares = g.spare + t * stride + lane
                total = total_density(shares, stride)
                scale = div(load(posteriors.values + t * block.stride + lane), total)
                for k from 0 <= k < stride by LANES:
                    store(shares + k, without_specks(mul(load(shares + k), scale)))
        fold_normals(&g, state * part.size, part.size, RowWeights(g.spare, stride), statistics)
    return OK
