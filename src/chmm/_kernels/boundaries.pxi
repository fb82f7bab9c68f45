# The two ends of a piece: its entry vector going in, its score and exit vector coming out.


cdef inline double narrow(double mantissa, double exponent) noexcept nogil:
    cdef uint64_t bits = <uint64_t><int64_t>(max(exponent, -1023.0) + 1023) << 52
    cdef double power
    memcpy(&power, &bits, sizeof(double))
    return mantissa * power


cdef void load_entries(Sweep* s, double* row) noexcept nogil:
    """The predicted row for each piece's first step."""
    cdef const Weights* start = &s.model.start
    cdef const double* values = start.mantissas
    cdef const double* entry
    cdef Py_ssize_t k, state, at, n = s.model.n_states
    cdef int lane
    if s.form != WIDE:
        values = start.logs if s.form == BEST else start.plain
    for k from 0 <= k < s.size by WIDTH:
        store(row + k, of_state(s.serial, values, k))
        if s.form == WIDE:
            store(row + s.size + k, of_state(s.serial, start.exponents, k))
    for lane in range(s.n_pieces):
        entry = s.pieces[lane].entry
        for state in range(n if entry != NULL else 0):
            at = cell(s, state, lane)
            row[at] = entry[state]
            if s.form == WIDE:
                row[s.size + at] = entry[n + state]
            elif s.form == FAST:
                row[at] = narrow(entry[state], entry[n + state])
                s.lossy |= row[at] < LEAST_EXACT and entry[n + state] > -INFINITY


cdef void final_shares(
    const Sweep* s, const double* alpha, bint with_end, double* shares, double* totals,
    double* logs,
) noexcept nogil:
    """How a piece's probability is shared among its last states.

    `shares` sums to `totals`, whose log is `logs` once the wide form's exponents are counted.
    For Viterbi the shares are logs, and `logs` is their maximum.
    """
    cdef const Weights* end = &s.model.end
    cdef Py_ssize_t lane, k, size = s.size, width = s.width
    cdef vec value, total, shift
    with_end = with_end and s.model.has_end
    for lane from 0 <= lane < width by WIDTH:
        shift = zeros()
        if s.form == BEST:
            total = splat(-INFINITY)
            for k from lane <= k < size by width:
                value = load(alpha + k)
                if with_end:
                    value = add(value, of_state(s.serial, end.logs, k))
                store(shares + k, value)
                total = larger(total, value)
            store(logs + lane, splat(largest_of(total)) if s.serial else total)
            continue
        if s.form == WIDE:
            for k from lane <= k < size by width:
                value = of_state(s.serial, end.exponents, k) if with_end else zeros()
                store(shares + k, add(load(alpha + size + k), value))
            if with_end:
                shift = top_of(s, shares, lane)
        for k from lane <= k < size by width:
            value = load(alpha + k)
            if s.form == WIDE:
                value = mul(value, pow2(sub(load(shares + k), shift)))
            if with_end:
                value = mul(
                    value, of_state(s.serial, end.mantissas if s.form == WIDE else end.plain, k)
                )
            store(shares + k, value)
        total = total_of(s, shares, lane)
        store(totals + lane, total)
        if logs != NULL:
            store(logs + lane, fma(shift, splat(LN2), log_of(total)))


cdef Status write_exits(
    Sweep* s, const double* alpha, int first, int stop, const double* totals, const double* logs
) noexcept nogil:
    """Give pieces `first` to `stop` the predicted vector for the step after `alpha`."""
    cdef Py_ssize_t k, state, lane, size = s.size, width = s.width, n = s.model.n_states
    cdef double* row = s.spare
    cdef double* exit
    cdef Steps step = Steps(
        1, 0, alpha, NULL, row, NULL, False, 0, NULL, 0, NULL, 0, NULL, &s.input
    )
    cdef Wide wide
    if s.form == WIDE:
        wide_predict(s, alpha, row)
    else:
        take_steps(s, &s.model.incoming, &step)
    if s.form == FAST and not is_whole(s, row, stop):
        return OUT_OF_RANGE
    for lane from 0 <= lane < width by WIDTH:
        if s.form == BEST:
            shift_lanes(s, row, row, lane, sub(zeros(), finite_or_zero(load(logs + lane))))
            continue
        for k from lane <= k < size by width:
            wide = widen(mul(load(row + k), reciprocal(load(totals + lane))))
            if s.form == WIDE:
                wide.exponent = add(wide.exponent, load(row + size + k))
            store(row + k, wide.mantissa)
            store(row + size + k, wide.exponent)
    for lane in range(first, stop):
        exit = s.pieces[lane].exit
        for state in range(n if exit != NULL else 0):
            exit[state] = row[cell(s, state, <int>lane)]
            if s.form != BEST:
                exit[n + state] = row[size + cell(s, state, <int>lane)]
    return OK


cdef inline bint ends_here(const Sweep* s, int lane, int64_t step) noexcept nogil:
    """Whether the end probabilities apply to this piece after `step` steps."""
    return s.model.has_end and s.pieces[lane].closes and s.pieces[lane].length == step


cdef Status close_pieces(
    Sweep* s, const double* alpha, int64_t step, int first, int stop
) noexcept nogil:
    """Score pieces `first` to `stop`, which have had `step` steps, the last with row `alpha`.

    Past `own` the pieces have their scores already, and are only checked.
    """
    cdef double totals[LANES]
    cdef double logs[LANES]
    cdef double scores[LANES]
    cdef int lane, with_end
    cdef bint exits = False
    for with_end in range(s.model.has_end, -1, -1):
        final_shares(s, alpha, with_end, s.spare, totals, logs)
        for lane from 0 <= lane < s.width by WIDTH:
            store(scores + lane, add(score_of(&s.score, lane), load(logs + lane)))
        for lane in range(first, stop):
            if ends_here(s, lane, step) != with_end:
                continue
            if s.form == FAST and not totals[lane] >= max(s.floors[lane], LEAST_TOTAL):
                return OUT_OF_RANGE
            if step <= s.task.own:
                s.pieces[lane].score = scores[lane]
                exits |= s.pieces[lane].exit != NULL
            elif s.form == FAST and s.pieces[lane].tail_known and not bears_tail(s, alpha, lane):
                return OUT_OF_RANGE
    return write_exits(s, alpha, first, stop, totals, logs) if exits else OK
