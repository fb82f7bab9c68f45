# The recursions on wide numbers, which need no guard.
#
# Forward, each state's terms are summed relative to the largest. Backward there is no β: the
# posterior of the next state is shared out in proportion to those same terms, so the two
# directions agree to rounding however far apart the exponents are.


cdef inline void wide_predict_in_layout(
    bint serial, Py_ssize_t size, Links links, const double* source, double* predicted
) noexcept nogil:
    cdef Py_ssize_t k, entry
    cdef Cursor cursor
    cdef vec top, total
    cdef Wide term
    for k from 0 <= k < size by WIDTH:
        cursor = cursor_at(serial, &links, k)
        top = splat(-DBL_MAX)
        total = zeros()
        for entry in range(cursor.first, cursor.stop):
            top = larger(top, wide_term(serial, size, &links, cursor, entry, source).exponent)
        for entry in range(cursor.first, cursor.stop):
            term = wide_term(serial, size, &links, cursor, entry, source)
            total = fma(term.mantissa, pow2(sub(term.exponent, top)), total)
        store(predicted + k, total)
        store(predicted + size + k, top)


cdef inline Wide wide_term(
    bint serial, Py_ssize_t size, const Links* links, Cursor cursor, Py_ssize_t entry,
    const double* source,
) noexcept nogil:
    cdef Wide term
    term.mantissa = mul(
        source_at(serial, links, cursor, entry, source),
        weight_at(serial, links.weights.mantissas, cursor, entry),
    )
    term.exponent = add(
        source_at(serial, links, cursor, entry, source + size),
        weight_at(serial, links.weights.exponents, cursor, entry),
    )
    return term


cdef void wide_predict(const Sweep* s, const double* source, double* predicted) noexcept nogil:
    if s.serial:
        wide_predict_in_layout(True, s.size, s.model.incoming, source, predicted)
    else:
        wide_predict_in_layout(False, s.size, s.model.incoming, source, predicted)


cdef void wide_weigh(
    Sweep* s, const double* predicted, const double* emissions, double* alpha
) noexcept nogil:
    """α = predicted * emissions, with the largest exponent moved into the score."""
    cdef Py_ssize_t lane, k, size = s.size, width = s.width
    cdef vec top, product, exponent
    for k from 0 <= k < size by WIDTH:
        exponent = add(load(predicted + size + k), load(emissions + size + k))
        store(alpha + size + k, if_equal(load(predicted + k), zeros(), splat(-INFINITY), exponent))
    for lane from 0 <= lane < width by WIDTH:
        top = top_of(s, alpha + size, lane)
        add_exponent(&s.score, lane, top)
        for k from lane <= k < size by width:
            product = mul(load(predicted + k), load(emissions + k))
            store(alpha + k, mantissa_of(product))
            store(alpha + size + k, add(sub(load(alpha + size + k), top), exponent_of(product)))


cdef inline void wide_message(
    const Sweep* s, const double* posterior, const double* predicted, double* message
) noexcept nogil:
    """Each state's posterior for a unit of its predicted probability."""
    cdef Py_ssize_t k, size = s.size
    for k from 0 <= k < size by WIDTH:
        store(message + k, div(load(posterior + k), larger(load(predicted + k), splat(0.5))))
        store(message + size + k, load(predicted + size + k))


cdef inline vec wide_move(
    bint serial, Py_ssize_t size, const Links* links, Cursor cursor, Py_ssize_t entry,
    const double* alpha, const double* message,
) noexcept nogil:
    """ξ along one outgoing link. `alpha` points at the cursor's position in its row."""
    cdef vec exponent = sub(
        add(load(alpha + size), weight_at(serial, links.weights.exponents, cursor, entry)),
        source_at(serial, links, cursor, entry, message + size),
    )
    cdef vec mantissa = mul(load(alpha), weight_at(serial, links.weights.mantissas, cursor, entry))
    return mul(mul(mantissa, pow2(exponent)), source_at(serial, links, cursor, entry, message))


cdef inline void wide_smooth_in_layout(
    bint serial, Py_ssize_t size, Links links, const double* alpha, const double* message,
    double* posterior,
) noexcept nogil:
    cdef Py_ssize_t k, entry
    cdef Cursor cursor
    cdef vec total
    for k from 0 <= k < size by WIDTH:
        cursor = cursor_at(serial, &links, k)
        total = zeros()
        for entry in range(cursor.first, cursor.stop):
            total = add(total, wide_move(serial, size, &links, cursor, entry, alpha + k, message))
        store(posterior + k, total)


cdef void wide_smooth(
    const Sweep* s, const double* alpha, const double* message, double* posterior
) noexcept nogil:
    if s.serial:
        wide_smooth_in_layout(True, s.size, s.model.outgoing, alpha, message, posterior)
    else:
        wide_smooth_in_layout(False, s.size, s.model.outgoing, alpha, message, posterior)
