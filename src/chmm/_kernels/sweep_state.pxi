# The state of one sweep, and operations on its rows.
#
# A row holds one step's state vectors, in one of two layouts. In lanes it is [state][lane],
# for LANES pieces at once. For a lone piece ("serial") it is [state], padded to whole vectors.
# Most code treats both as a flat array; per-piece values are arrays of LANES, and a serial
# sweep repeats its value across the first vector.

cdef enum Form:
    FAST  # plain probabilities, rescaled now and then, under a guard
    WIDE  # wide numbers: a row is a plane of mantissas, then a plane of exponents
    BEST  # logs, with the maximum in place of the sum


cdef struct Score:
    # offset + error + exponent * ln(2): what rescaling has taken out of the rows so far.
    double offset[LANES]
    double error[LANES]
    double exponent[LANES]


# What the forward sweep learnt of a block. Its keys follow, and for counting its observations.
cdef struct Record:
    bint missing
    int n_keys


cdef struct Sweep:
    const Model* model
    Task* task
    Piece** pieces
    int n_pieces
    int64_t firsts[LANES]  # theirs, side by side; in lanes, padded with empty pieces
    int64_t lengths[LANES]
    double weights[LANES]
    double least_weight  # of those that are not zero, and at most 1
    Form form
    bint serial
    Py_ssize_t width  # doubles from one state (in lanes) or vector of states to the next
    Py_ssize_t size  # doubles in a plane
    Py_ssize_t gap  # unused doubles after a row
    Py_ssize_t stride  # doubles from one row to the next
    Py_ssize_t block  # steps whose emissions are computed at once
    Py_ssize_t room  # doubles in the lattice
    Py_ssize_t span  # steps that it holds
    int64_t longest
    int run  # rows are rescaled at multiples of this step

    double* alphas  # a block of rows; the row before it holds the step before
    double* emissions
    double* gammas  # or, going forward, the predicted rows for the guard
    double* messages  # β·b; the row after the block holds the step after
    double* lattice_alphas
    double* lattice_emissions  # in the wide form, the predicted rows
    double* records  # one for each block of the lattice, or NULL if it is read again
    Py_ssize_t record_size
    double* checkpoints
    Py_ssize_t n_checkpoints
    double* spare  # two rows
    double* observations
    double* staging  # a block in the families' layout
    double* addends
    double* scratch
    double* offsets  # [step][lane]: what was subtracted from the log-densities
    bint has_offsets
    Block read  # the current block's observations
    double* rows  # and its emissions, unless it has keys: see keyed.pxi
    bint keyed
    int n_keys
    double* keys
    double* table
    int memorised  # the keys that this sweep may find in `memo`
    double* memo
    Upcoming input
    Upcoming output
    bint streaming  # the output bypasses the cache

    bint lossy  # something may have underflowed
    double floors[LANES]  # see guard.pxi
    int64_t frontier  # steps before this are being repeated from a checkpoint
    Score score
    Score previous  # for step scores
    double previous_log[LANES]
    double states[LANES]  # the best path, as it is traced back
    double depth[LANES]
    double lost  # digits that rounding took from a lone path's score
    double later_delta  # δ and the emission of that path, one step later
    double later_emission


cdef inline vec of_state(bint serial, const double* values, Py_ssize_t k) noexcept nogil:
    """The per-state values that line up with position k of a row."""
    return load(values + k) if serial else splat(values[<size_t>k // LANES])


cdef inline Py_ssize_t cell(const Sweep* s, Py_ssize_t state, int lane) noexcept nogil:
    return state if s.serial else state * LANES + lane


cdef inline void fill(double* values, Py_ssize_t count, double value) noexcept nogil:
    cdef Py_ssize_t k
    for k from 0 <= k < count by WIDTH:
        store(values + k, splat(value))


cdef inline void copy(double* target, const double* source, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k from 0 <= k < count by WIDTH:
        store(target + k, load(source + k))


cdef inline vec total_of(const Sweep* s, const double* row, Py_ssize_t lane) noexcept nogil:
    """The sum over states, for the vector of lanes that begins at `lane`."""
    cdef Py_ssize_t k, width = s.width
    cdef vec total = load(row + lane)
    for k from lane + width <= k < s.size by width:
        total = add(total, load(row + k))
    return splat(sum_of(total)) if s.serial else total


cdef inline vec top_of(const Sweep* s, const double* row, Py_ssize_t lane) noexcept nogil:
    """The maximum over states, or 0 where there is no finite one, so it can be subtracted."""
    cdef Py_ssize_t k, width = s.width
    cdef vec top = load(row + lane)
    for k from lane + width <= k < s.size by width:
        top = larger(top, load(row + k))
    return finite_or_zero(splat(largest_of(top)) if s.serial else top)


cdef inline vec finite_or_zero(vec x) noexcept nogil:
    return if_equal(x, splat(-INFINITY), zeros(), x)


cdef inline void scale_lanes(
    const Sweep* s, double* target, const double* row, Py_ssize_t lane, vec factor
) noexcept nogil:
    cdef Py_ssize_t k, width = s.width
    for k from lane <= k < s.size by width:
        store(target + k, mul(load(row + k), factor))


cdef inline void shift_lanes(
    const Sweep* s, double* target, const double* row, Py_ssize_t lane, vec shift
) noexcept nogil:
    cdef Py_ssize_t k, width = s.width
    for k from lane <= k < s.size by width:
        store(target + k, add(load(row + k), shift))


cdef inline vec reciprocal(vec total) noexcept nogil:
    """Zero for an empty lane, which then stays empty."""
    return if_less(total, splat(DBL_MIN), zeros(), div(splat(1), total))


cdef inline void normalise(const Sweep* s, double* row) noexcept nogil:
    cdef Py_ssize_t lane
    for lane from 0 <= lane < s.width by WIDTH:
        scale_lanes(s, row, row, lane, reciprocal(total_of(s, row, lane)))


cdef inline void add_offset(Score* score, Py_ssize_t lane, vec amount) noexcept nogil:
    """A compensated sum, so that a billion steps lose nothing."""
    cdef vec before = load(score.offset + lane)
    cdef vec after = add(before, amount)
    cdef vec taken = sub(after, before)
    cdef vec lost = add(sub(before, sub(after, taken)), sub(amount, taken))
    store(score.offset + lane, after)
    lost = if_less(magnitude(after), splat(INFINITY), lost, zeros())
    store(score.error + lane, add(load(score.error + lane), lost))


cdef inline void add_exponent(Score* score, Py_ssize_t lane, vec amount) noexcept nogil:
    store(score.exponent + lane, add(load(score.exponent + lane), amount))


cdef inline vec score_of(const Score* score, Py_ssize_t lane) noexcept nogil:
    cdef vec offset = add(load(score.offset + lane), load(score.error + lane))
    return fma(load(score.exponent + lane), splat(LN2), offset)


cdef inline Py_ssize_t into_run(const Sweep* s, int64_t step) noexcept nogil:
    return <Py_ssize_t>(step & (s.run - 1))


cdef inline int live_after(const Sweep* s, int64_t step) noexcept nogil:
    """How many pieces have more than `step` steps. They are the first ones."""
    cdef int live = s.n_pieces
    while live > 0 and s.lengths[live - 1] <= step:
        live -= 1
    return live


cdef inline Status poll(const Sweep* s, Py_ssize_t steps) noexcept nogil:
    if s.task.poll == NULL:
        return OK
    cdef double cost = s.model.serial_cost if s.serial else s.model.lanes_cost
    return s.task.poll(s.task.caller, steps * cost * (8 if s.form == WIDE else 1))
