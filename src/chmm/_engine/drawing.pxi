# Paths from the posterior: the state before j is i in proportion to α(i) a_ij.

cdef enum:
    TOGETHER = 64  # draws that go back side by side, and share each step's sums
    FEW = 8  # links that are counted sooner than they are bisected


cdef inline double uniform_at(uint64_t key, uint64_t place) noexcept nogil:
    """SplitMix64 at any place in its stream, so that a draw does not depend on the threads."""
    cdef uint64_t z = key + place * 0x9E3779B97F4A7C15ULL
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return <int64_t>((z ^ (z >> 31)) >> 11) / 9007199254740992.0


cdef inline bint accumulate(
    const Walk* walk, const double* alpha, int64_t state, bint logs, double* sums
) noexcept nogil:
    """Running sums over the links into a state. False if underflow may have spoilt them."""
    cdef int64_t link, first = walk.starts[state], stop = walk.starts[state + 1]
    cdef double score, total = 0, top = -INFINITY
    if logs:
        for link in range(first, stop):
            top = max(top, score_by(walk, alpha, link))
    for link in range(first, stop):
        if logs:
            score = score_by(walk, alpha, link) - top
            total += exp(score) if score > -50 else 0
        else:
            total += alpha[walk.sources[link]] * walk.weights[link]
        sums[link] = total
    return total > 1e-100


cdef inline int64_t pick(
    const Walk* walk, const double* sums, int64_t state, double uniform
) noexcept nogil:
    cdef int64_t half, first = walk.starts[state], count = walk.starts[state + 1] - first
    cdef double target = uniform * sums[first + count - 1]
    while count > FEW:
        half = count >> 1
        first += half * (sums[first + half - 1] <= target)
        count -= half
    cdef int64_t link, chosen = first
    for link in range(first, first + count - 1):
        chosen += sums[link] <= target
    return walk.sources[chosen]


def draw_paths(
    Graph incoming, const double[:, ::1] alpha, bint logs, const int64_t[::1] bounds,
    int64_t[:, ::1] paths, int64_t first_draw, int64_t stop_draw, uint64_t key,
    const uint8_t[::1] stop,
):
    """Fill some rows of `paths`. Returns False if the table and weights must be given as logs."""
    cdef Walk walk = walk_of(incoming, alpha, stop)
    cdef double[::1] sums = np.empty(incoming.weights.shape[0])
    cdef int64_t[::1] summed_at = np.full(incoming.n_states, -1, dtype=np.int64)
    cdef int64_t states[TOGETHER]
    cdef int64_t s, row, first, k, count, state, n = walk.n_states
    with nogil:
        for first from first_draw <= first < stop_draw by TOGETHER:
            count = min(TOGETHER, stop_draw - first)
            for s in range(bounds.shape[0] - 1):
                for k in range(count):
                    states[k] = n
                for row in range(bounds[s + 1] - 1, bounds[s] - 1, -1):
                    for k in range(count):
                        state = states[k]
                        if summed_at[state] != row:
                            summed_at[state] = row
                            if not accumulate(&walk, walk.table + row * n, state, logs, &sums[0]):
                                with gil:
                                    return False
                        states[k] = paths[first + k, row] = pick(
                            &walk, &sums[0], state,
                            uniform_at(key, (first + k) * paths.shape[1] + row),
                        )
                    pace(&walk, n + 4 * count)
            summed_at[:] = -1
    return True
