"""From words to tags: lay out a sentence's emissions as a lookup table, and sweep it.

Only a few states can emit any one word, and the kernels skip the others. Each call has its
own memory, so threads can share a `Decoder`.
"""

cimport cython
from cpython.unicode cimport PyUnicode_Check
from libc.math cimport INFINITY, exp
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from chmm._engine.alone cimport aligned, sweep_alone, task_for
from chmm._engine.caches cimport fetch
from chmm._engine.hashing cimport HashTable, hash_of, slot_of
from chmm._engine.prepared cimport Prepared
from chmm._engine.spelling cimport Guesser
from chmm._kernels.types cimport *

import numpy as np

cdef enum:
    LONG = 256  # words: from here on, equal words share a row, and the GIL is released

cdef double LAST_RESORT = -40  # the log-likelihood of other tags, if no candidates will do


cdef struct Candidate:
    double log_likelihood
    int64_t state


@cython.final
cdef class Decoder:
    """Each of `words` has the `states` and `log_likelihoods` that its entry of `spans` marks.

    Another word has the tags that `guesser` puts above `least_log_odds`, each in the state
    `open_states[is capitalised, tag]`. `log_priors` is each state's log frequency.
    """

    cdef Prepared prepared
    cdef tuple tags
    cdef const int64_t[::1] state_tags
    cdef HashTable spans  # a word's first candidate, and in the high half how many it has
    cdef Candidate* candidates
    cdef Guesser guesser
    cdef const int64_t[:, ::1] open_states
    cdef const double[::1] log_priors
    cdef double least_log_odds

    def __cinit__(
        self, Prepared prepared not None, tuple tags not None, state_tags, list words not None,
        spans, const int64_t[::1] states, const double[::1] log_likelihoods,
        Guesser guesser not None, open_states, log_priors, double least_log_odds,
    ):
        cdef Py_ssize_t k
        self.prepared = prepared
        self.tags = tags
        self.state_tags = state_tags
        self.spans = HashTable(np.array([hash_of(word) for word in words], np.uint64), spans)
        self.guesser = guesser
        self.open_states = open_states
        self.log_priors = log_priors
        self.least_log_odds = least_log_odds
        self.candidates = <Candidate*>prepared.keep(states.shape[0] * sizeof(Candidate))
        for k in range(states.shape[0]):
            self.candidates[k] = Candidate(log_likelihoods[k], states[k])

    cdef int fill_table(
        self, tuple words, double others, double* table, uint64_t* spans, double* scores
    ) except -1:
        """log P(word | state), up to a constant for each word. None is above 0."""
        cdef Py_ssize_t t, k, first, padded = round_up(self.prepared.model.n_states, SLICE)
        cdef double* row
        # In stages, so that the cache misses overlap.
        for t in range(len(words)):
            spans[t] = hash_of(<str>words[t])
            fetch(self.spans.slots + (spans[t] & self.spans.mask))
        for k in range(padded if words else 0):
            table[k] = others
        for t in range(len(words)):
            spans[t] = slot_of(self.spans, spans[t]).value
            fetch(self.candidates + <uint32_t>spans[t])
            if t:
                memcpy(table + t * padded, table, padded * sizeof(double))
        for t in range(len(words)):
            row, first = table + t * padded, <uint32_t>spans[t]
            if spans[t] == 0:
                self.guess_row(words[t], row, scores)
            for k in range(first, first + <Py_ssize_t>(spans[t] >> 32)):
                row[self.candidates[k].state] = self.candidates[k].log_likelihood
        return 0

    cdef int guess_row(self, word, double* row, double* scores) except -1:
        cdef Py_ssize_t tag, state, capitalised = self.guesser.score(word, scores)
        for tag in range(self.guesser.n_tags):
            if scores[tag] >= self.least_log_odds:
                state = self.open_states[capitalised, tag]
                row[state] = scores[tag] - self.log_priors[state]
        return 0

    def log_likelihoods(self, sentence):
        """The emissions that a sweep first tries, shape (T, N)."""
        cdef tuple words = words_of(sentence)
        cdef Py_ssize_t n = self.prepared.model.n_states
        cdef double[:, ::1] rows = np.empty((len(words), round_up(n, SLICE)))
        cdef double[::1] scores = np.empty(self.guesser.n_tags)
        cdef uint64_t[::1] spans = np.empty(len(words), dtype=np.uint64)
        self.fill_table(words, -INFINITY, &rows[0, 0], &spans[0], &scores[0])
        return np.asarray(rows)[:, :n]

    cdef int sweep(self, tuple words, Operation operation, void* output) except -1:
        """Forbidden pairs of tags may leave no path through the candidates."""
        if not (
            self.try_sweep(words, operation, output, -INFINITY)
            or self.try_sweep(words, operation, output, LAST_RESORT)
        ):
            raise ValueError(f"every way to tag {len(words)} word(s) takes a forbidden pair")
        return 0

    cdef int try_sweep(
        self, tuple words, Operation operation, void* output, double others
    ) except -1:
        """Return whether the sentence is possible."""
        cdef Model model = self.prepared.model
        cdef Py_ssize_t k, length = len(words), padded = round_up(model.n_states, SLICE)
        cdef tuple distinct = words
        cdef dict rows = None
        if length >= LONG:
            distinct = tuple(dict.fromkeys(words))
            rows = dict(zip(distinct, range(length)))

        cdef Task task = task_for(&model, operation, length)
        cdef Part part = model.parts[0]
        cdef Support support = Support(0, len(distinct) - 1, True)
        cdef Py_ssize_t room = self.prepared.kernel.workspace_size(&task, False)
        cdef Py_ssize_t n_cells = len(distinct) * padded
        cdef void* memory = malloc((8 + room + n_cells + self.guesser.n_tags + length) * 8)
        if memory == NULL:
            raise MemoryError(f"no memory is left to tag {length} words")
        task.workspace = aligned(memory)
        cdef double* table = task.workspace + room
        cdef double* scores = table + n_cells
        cdef int64_t* keys = <int64_t*>(scores + self.guesser.n_tags)
        cdef double score
        part.parameters = table
        part.size = len(distinct)
        model.parts = model.likelihoods = &part  # a sweep reads logs or likelihoods, never both
        model.supports = &support
        task.input = Input(<char*>keys, INT64, NULL)
        task.output = output
        try:
            self.fill_table(distinct, others, table, <uint64_t*>keys, scores)
            for k in range(n_cells if operation != PATH else 0):
                table[k] = exp(table[k]) if table[k] > -INFINITY else 0
            for k in range(length):
                keys[k] = k if rows is None else <int64_t>rows[words[k]]
            if length < LONG:
                sweep_alone(self.prepared.kernel, &task, &score)
            else:
                with nogil:
                    sweep_alone(self.prepared.kernel, &task, &score)
        finally:
            free(memory)
        return score > -INFINITY

    def tag(self, sentence):
        cdef tuple words = words_of(sentence)
        cdef int64_t short_path[LONG]
        cdef int64_t[::1] long_path
        cdef int64_t* path = short_path
        cdef Py_ssize_t k, length = len(words)
        if length == 0:
            return []
        if length > LONG:
            long_path = np.empty(length, dtype=np.int64)
            path = &long_path[0]
        self.sweep(words, PATH, path)
        cdef list tags = [None] * length
        for k in range(length):
            tags[k] = self.tags[self.state_tags[path[k]]]
        return tags

    def probabilities(self, sentence):
        cdef tuple words = words_of(sentence)
        cdef Py_ssize_t t, state, length = len(words), n = self.prepared.model.n_states
        result = np.zeros((length, self.guesser.n_tags))
        if length == 0:
            return result
        cdef double[:, ::1] of_tags = result
        cdef double[:, ::1] of_states = np.empty((length, n))
        self.sweep(words, POSTERIORS, &of_states[0, 0])
        for t in range(length):
            for state in range(n):
                of_tags[t, self.state_tags[state]] += of_states[t, state]
        return result


cdef tuple words_of(sentence):
    """A tuple, since another thread could change a list."""
    if type(sentence) is not list and (
        isinstance(sentence, (str, bytes, set, frozenset, dict))
        or not np.iterable(sentence)
        or hasattr(sentence, "columns")  # a frame would give its column names
    ):
        raise TypeError(f"a sentence must be a list of words, not {sentence!r:.80}")
    cdef tuple words = tuple(sentence)
    cdef Py_ssize_t k
    for k in range(len(words)):
        if not PyUnicode_Check(words[k]):
            raise TypeError(f"word {k} must be a string, not {words[k]!r:.80}")
    return words
