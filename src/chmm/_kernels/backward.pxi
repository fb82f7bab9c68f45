# The backward recursion: β_t = A (b_{t+1} β_{t+1}), and γ_t = α_t β_t.
#
# β is scaled so that γ sums to the piece's weight. A lane holds zeros until its piece's last
# step, so padding adds nothing to any count. The forward guard bounds β, which needs no guard
# of its own.


cdef void last_posteriors(
    const Sweep* s, const double* alpha, int64_t length, int first, int stop, double* gamma
) noexcept nogil:
    """γ at the last step of pieces `first` to `stop`, and zero in the other lanes."""
    cdef double totals[LANES]
    cdef double factors[LANES]
    cdef double* shares = s.spare + s.size
    cdef Py_ssize_t k, state, width = s.width
    cdef int lane, with_end
    cdef Piece* piece
    cdef vec factor
    fill(gamma, s.size, 0)
    for with_end in range(s.model.has_end + 1):
        final_shares(s, alpha, with_end, shares, totals, NULL)
        fill(factors, LANES, 0)
        for lane in range(first, stop):
            if ends_here(s, lane, length) == with_end:
                factors[lane] = s.pieces[lane].weight
        for lane from 0 <= lane < width by WIDTH:
            factor = splat(factors[0]) if s.serial else load(factors + lane)
            factor = mul(factor, reciprocal(load(totals + lane)))
            for k from lane <= k < s.size by width:
                store(gamma + k, fma(load(shares + k), factor, load(gamma + k)))
    for lane in range(first, stop):
        piece = s.pieces[lane]
        for state in range(s.model.n_states if piece.tail_known else 0):
            gamma[cell(s, state, lane)] = piece.tail[state] * piece.weight


cdef void join(
    const Sweep* s, const double* alpha, const double* kept, int64_t length, int first, int stop,
    double* posterior, double* message,
) noexcept nogil:
    """Bring in pieces `first` to `stop`, at their last step."""
    cdef Py_ssize_t k
    cdef double* gamma = s.spare
    cdef vec beta
    last_posteriors(s, alpha, length, first, stop, gamma)
    if s.task.operation == COUNTS and length <= s.task.own:
        count_lanes(s, gamma, False, s.task.statistics + s.model.n_states)
    for k from 0 <= k < s.size by WIDTH:
        store(posterior + k, add(load(posterior + k), load(gamma + k)))
        if s.form == FAST:
            beta = div(load(gamma + k), larger(load(alpha + k), splat(DBL_MIN)))
            store(message + k, fma(beta, load(kept + k), load(message + k)))
    if s.form == WIDE:
        wide_message(s, posterior, kept, message)


cdef void count_lanes(
    const Sweep* s, const double* gamma, bint opening, double* counts
) noexcept nogil:
    """Add γ over all the pieces, or with `opening` over those that begin a sequence."""
    cdef double chosen[LANES]
    cdef Py_ssize_t state, lane
    cdef vec total
    for lane in range(LANES):
        chosen[lane] = lane < s.n_pieces and (s.pieces[lane].opens or not opening)
    for state in range(s.model.n_states):
        if s.serial:
            counts[state] += gamma[state] * chosen[0]
            continue
        total = zeros()
        for lane from 0 <= lane < LANES by WIDTH:
            total = fma(load(gamma + state * LANES + lane), load(chosen + lane), total)
        counts[state] += sum_of(total)


cdef inline void step_back(
    const Sweep* s, Py_ssize_t top, Py_ssize_t count, const double* alphas
) noexcept nogil:
    """Fill `count` rows of γ and of messages, from row `top` down."""
    cdef Py_ssize_t _, at = top * s.stride
    cdef double* message = s.messages + at
    cdef Steps steps = steps_from(
        s, top, count, -1, message + s.stride, s.gammas + at, message, alphas + at
    )
    if s.form == FAST:
        take_steps(s, &s.model.outgoing, &steps)
        return
    for _ in range(count):
        wide_smooth(s, alphas + at, s.messages + at + s.stride, s.gammas + at)
        wide_message(s, s.gammas + at, s.rows + at, s.messages + at)
        at -= s.stride


cdef void record_seam(const Sweep* s, const double* gamma, bint head) noexcept nogil:
    cdef Py_ssize_t state
    cdef int lane
    cdef Piece* piece
    cdef double* seam
    if s.pieces[0].head == NULL:
        return
    copy(s.spare, gamma, s.size)
    normalise(s, s.spare)
    for lane in range(s.n_pieces):
        piece = s.pieces[lane]
        seam = piece.head if head else piece.tail
        for state in range(s.model.n_states if head or not piece.tail_known else 0):
            seam[state] = s.spare[cell(s, state, lane)]


cdef void carry_message(const Sweep* s) noexcept nogil:
    """Put the block's first message after the next block, corrected so that rounding cannot
    build up in γ's sum.
    """
    cdef double* carry = s.messages + s.block * s.stride
    cdef int lane
    cdef vec factor
    for lane from 0 <= lane < s.width by WIDTH:
        factor = mul(load(s.weights + lane), reciprocal(total_of(s, s.gammas, lane)))
        scale_lanes(s, carry, s.messages, lane, factor)
    if s.form == WIDE:
        copy(carry + s.size, s.messages + s.size, s.size)


cdef void drop_subnormals(const Sweep* s, Py_ssize_t steps) noexcept nogil:
    """From γ, with a margin for the products that a family will make of it."""
    cdef Py_ssize_t t, k, size = s.size
    cdef vec least = splat(LEAST_FOLDED * s.least_weight)
    cdef double* row
    for t in range(steps):
        row = s.gammas + t * s.stride
        for k from 0 <= k < size by WIDTH:
            store(row + k, if_less(load(row + k), least, zeros(), load(row + k)))


cdef void settle(Sweep* s, Py_ssize_t steps) noexcept nogil:
    cdef Py_ssize_t k
    s.task.unsettled += steps if s.serial else steps * LANES
    if s.task.settled == NULL or s.task.unsettled < max(1 << 17, s.model.n_statistics):
        return
    s.task.unsettled = 0
    for k in range(s.model.n_statistics):
        s.task.settled[k] += s.task.statistics[k]
        s.task.statistics[k] = 0


cdef Status backward_block(
    Sweep* s, int64_t begin, Py_ssize_t steps, const double* alphas, double* kept
) noexcept nogil:
    cdef Task* task = s.task
    cdef Py_ssize_t k, count, owned, paired, t = steps, stride = s.stride
    cdef int first, live = live_after(s, begin + steps)
    cdef Status status = OK

    s.rows = kept
    while t > 0:
        # Rows t and up are done. Go down to the next piece's last step, or the run's first.
        count = min(t, into_run(s, begin + t - 1) + 1)
        if live < s.n_pieces:
            count = <Py_ssize_t>min(<int64_t>count, begin + t - s.lengths[live] + 1)
        if live:
            step_back(s, t - 1, count, alphas)
        else:
            fill(s.gammas + (t - 1) * stride, s.size, 0)
            fill(s.messages + (t - 1) * stride, s.size, 0)
        t -= count
        first, live = live, live_after(s, begin + t)
        k = t * stride
        if live > first:
            join(
                s, alphas + k, emission_row(s, t), begin + t + 1, first, live, s.gammas + k,
                s.messages + k,
            )
        if s.form == FAST and into_run(s, begin + t) == 0 and begin + t > 0:
            rescale_message(s, alphas + k - stride, s.messages + k)

    if begin == 0:
        record_seam(s, s.gammas, True)
    if begin <= task.own < begin + steps:
        record_seam(s, s.gammas + (task.own - begin) * stride, False)

    owned = <Py_ssize_t>min(<int64_t>steps, task.own - begin)
    paired = <Py_ssize_t>min(<int64_t>owned, s.longest - 1 - begin)
    if owned > 0 and task.operation == POSTERIORS:
        write_rows(s, begin, owned, s.gammas, stride, s.model.n_states)
    elif owned > 0 and task.operation == PAIRS:
        k = s.model.n_states * s.model.n_states
        status = write_pairs(
            s, alphas, s.messages + stride, paired,
            <double*>task.output + (s.pieces[0].first_pair + begin) * k,
        )
    elif owned > 0 and task.operation == COUNTS:
        if begin == 0:
            count_lanes(s, s.gammas, True, task.statistics)
        add_moves(s, alphas, s.messages + stride, paired, task.statistics + s.model.moves_at)
        if s.form == WIDE or least_kept(s, True):
            drop_subnormals(s, owned)
        status = fold_posteriors(s, begin, owned, s.gammas)
        settle(s, owned)
    if begin > 0:
        carry_message(s)
    return status
