# Logs and wide numbers take three quarters of a model's tables, and EM seldom reads either. So
# their memory is only reserved, and the first sweep that needs them fills it in.
#
# Threads may do that at once, since each writes nothing but the final values. A lock would be
# left shut by a fork.

cdef enum:
    CHUNK = 256
    WORTH_DEFERRING = 1024  # probabilities


cdef void derive(
    const Kernel* kernel, const double* exact, Py_ssize_t count, Weights forms
) noexcept nogil:
    """Fill in the logs of `forms` if it has them, and else its wide numbers."""
    cdef double spare[3 * CHUNK]
    cdef Weights chunk = weights_in(spare, CHUNK, False)
    cdef Py_ssize_t first, size
    for first from 0 <= first < count by CHUNK:
        size = min(count - first, <Py_ssize_t>CHUNK)
        memcpy(chunk.plain, exact + first, size * sizeof(double))
        if forms.logs != NULL:
            chunk.logs = forms.logs + first
        else:
            chunk.mantissas, chunk.exponents = forms.mantissas + first, forms.exponents + first
        kernel.derive_forms(&chunk, size)


cdef void derive_logs(const Deferred* deferred) noexcept nogil:
    cdef const Model* model = deferred.model
    cdef Py_ssize_t first, n = model.n_states, padded = round_up(n, SLICE)
    cdef double* table = <double*>model.log_table
    cdef Weights forms = model.incoming.weights
    derive(deferred.kernel, deferred.incoming, n_weights(&model.incoming, n), forms)
    if table != NULL:
        for first from 0 <= first < n by SLICE:
            transpose(
                forms.logs + first * n, SLICE, n, min(<Py_ssize_t>SLICE, n - first),
                table + first * padded, padded,
            )
        finish_table(table, n, n, -INFINITY)
    if model.likelihoods != NULL:
        derive_table(deferred.kernel, model.parts, model.likelihoods.parameters, n)


cdef void derive_table(
    const Kernel* kernel, const Part* part, const double* likelihoods, Py_ssize_t n_states
) noexcept nogil:
    cdef Weights forms = Weights(NULL, <double*>part.parameters, NULL, NULL)
    derive(kernel, likelihoods, table_size(n_states, part.size), forms)


cdef void derive_wide(
    const Deferred* deferred, const double* exact, const Links* links
) noexcept nogil:
    cdef Weights forms = links.weights
    forms.logs = NULL
    derive(deferred.kernel, exact, n_weights(links, deferred.model.n_states), forms)


cdef void complete(void* argument, bint best) noexcept nogil:
    cdef Deferred* deferred = <Deferred*>argument
    cdef long* done = &deferred.has_logs if best else &deferred.has_wide
    if chmm_read(done):
        return
    if best:
        derive_logs(deferred)
    else:
        derive_wide(deferred, deferred.incoming, &deferred.model.incoming)
        derive_wide(deferred, deferred.outgoing, &deferred.model.outgoing)
    chmm_add(done, 1)


cdef const double* exact_weights(Prepared prepared, const Links* links) except NULL:
    """If the fast form must drop specks from the plain weights, a copy that keeps them."""
    cdef Py_ssize_t k, count = n_weights(links, prepared.model.n_states)
    cdef double* plain = links.weights.plain
    if not prepared.model.faint:
        return plain
    cdef double* exact = prepared.reserve(count)
    for k in range(count):
        exact[k] = plain[k]
        plain[k] = 0 if plain[k] < SPECK else plain[k]
    return exact


cdef void defer(Prepared prepared) except *:
    cdef Model* model = &prepared.model
    cdef Py_ssize_t count = n_weights(&model.incoming, model.n_states)
    prepared.deferred = Deferred(
        prepared.kernel, model, exact_weights(prepared, &model.incoming),
        exact_weights(prepared, &model.outgoing), False, False,
    )
    model.deferred, model.complete = &prepared.deferred, complete
    if model.likelihoods != NULL:
        count += table_size(model.n_states, model.parts.size)
    if count < WORTH_DEFERRING:
        complete(model.deferred, True)
        complete(model.deferred, False)
