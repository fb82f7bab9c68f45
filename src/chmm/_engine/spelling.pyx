"""P(tag | spelling): a log-linear model of a word's affixes, shape and known relatives.

A feature is a 64-bit hash. It has weights only for the tags that it was seen with, so the
model's size follows the training data, whatever the number of tags. Nothing changes after
construction, so threads can share every object here.
"""

cimport cython
from libc.math cimport exp, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memset

from chmm._engine.caches cimport fetch
from chmm._engine.hashing cimport HashTable, mix, slot_of

import unicodedata

import numpy as np

cdef enum:
    PLANE = 0x10000
    LONGEST = 32  # characters: a longer word is read without its middle
    LONGEST_SUFFIX = 5
    LONGEST_PREFIX = 3
    LONGEST_ENDING = 3  # what is taken off a word to look for its stem
    N_FEATURES = 4 + LONGEST_SUFFIX + LONGEST_PREFIX + 2 * LONGEST_ENDING

cdef enum:  # the kinds of character; others stand for themselves in a shape
    OTHER
    UPPER
    LOWER
    UNCASED
    DIGIT

cdef uint8_t kinds[PLANE]
cdef uint32_t lowered[PLANE]


cdef void classify_characters() except *:
    named = {"Lu": UPPER, "Lt": UPPER, "Ll": LOWER, "Lo": UNCASED, "Mn": UNCASED, "Mc": UNCASED,
             "Nd": DIGIT}
    cdef int code
    for code in range(PLANE):
        character = chr(code)
        kinds[code] = named.get(unicodedata.category(character), OTHER)
        lowered[code] = ord(character.lower()[0]) if kinds[code] == UPPER else code


classify_characters()


cdef struct Letters:
    Py_ssize_t length
    uint32_t lower[LONGEST]
    uint64_t prefixes[LONGEST + 1]  # the hash of the first so many lower-case letters
    uint64_t shape  # the kinds of character, with repeats dropped
    bint capitalised
    bint has_upper


cdef int read_letters(object word, Letters* letters) except -1:
    cdef Py_ssize_t k, whole = len(<str>word), length = min(whole, <Py_ssize_t>LONGEST)
    cdef uint32_t code, kind, previous = OTHER
    letters.length = length
    letters.prefixes[0] = letters.shape = 1
    letters.capitalised = letters.has_upper = False
    for k in range(length):
        code = <Py_UCS4>(<str>word)[k if k < LONGEST // 2 else whole - length + k]
        # Beyond the first plane, a block of 4,096 tells emoji from ideographs well enough.
        kind = kinds[code] if code < PLANE else PLANE + (code >> 12)
        letters.capitalised |= kind == UPPER and k == 0
        letters.has_upper |= kind == UPPER
        letters.lower[k] = lowered[code] if code < PLANE else code
        letters.prefixes[k + 1] = mix(letters.prefixes[k], letters.lower[k])
        kind = DIGIT + 1 + code if kind == OTHER else kind
        if kind != previous:
            letters.shape = mix(letters.shape, kind)
        previous = kind
    return 0


cdef inline uint64_t form_key(const Letters* letters, Py_ssize_t length, bint has_upper) noexcept:
    return mix(letters.prefixes[length], has_upper)


cdef void list_features(HashTable forms, const Letters* letters, uint64_t* features) noexcept:
    """`features` must be zeroed: those that a short word lacks stay 0."""
    cdef Py_ssize_t k, n = letters.length
    cdef uint64_t stem, suffix = 2
    cdef uint64_t* endings = features + 4 + LONGEST_SUFFIX + LONGEST_PREFIX
    cdef uint64_t recased = slot_of(forms, form_key(letters, n, not letters.has_upper)).value
    features[0] = mix(3, 0)
    features[1] = mix(mix(4, 0), letters.shape)
    features[2] = mix(mix(mix(5, 0), min(n, 10)), letters.capitalised)
    features[3] = mix(mix(mix(6, 0), recased), letters.has_upper)
    for k in range(min(n, <Py_ssize_t>LONGEST_SUFFIX)):
        suffix = mix(suffix if k else mix(2, 0), letters.lower[n - 1 - k])
        features[4 + k] = suffix
        if k < LONGEST_ENDING:
            endings[k] = mix(mix(suffix, letters.shape), 7)
        if k < LONGEST_ENDING and k + 1 < n:
            stem = slot_of(forms, form_key(letters, n - 1 - k, False)).value
            if stem:
                endings[LONGEST_ENDING + k] = mix(mix(suffix, stem), 8)
    for k in range(min(n, <Py_ssize_t>LONGEST_PREFIX)):
        features[4 + LONGEST_SUFFIX + k] = mix(letters.prefixes[k + 1], 9)


@cython.final
cdef class Speller:
    """Lists features. `usages` gives each known word a non-zero summary of its tags.

    Of words that differ only in which letters are capitals, the last one counts.
    """

    def __cinit__(self, list words, const uint64_t[::1] usages):
        cdef uint64_t[::1] keys = np.empty(len(words), dtype=np.uint64)
        cdef Letters letters
        cdef Py_ssize_t k
        for k in range(len(words)):
            read_letters(words[k], &letters)
            keys[k] = form_key(&letters, letters.length, letters.has_upper)
        self.forms = HashTable(keys, usages)

    def features(self, list words):
        """A row of hashes for each word, with 0 for none."""
        cdef uint64_t[:, ::1] rows = np.zeros((len(words), N_FEATURES), dtype=np.uint64)
        cdef Letters letters
        cdef Py_ssize_t k
        for k in range(len(words)):
            read_letters(words[k], &letters)
            list_features(self.forms, &letters, &rows[k, 0])
        return np.asarray(rows)


def are_capitalised(list words):
    cdef Letters letters
    cdef uint8_t[::1] answers = np.empty(len(words), dtype=np.uint8)
    cdef Py_ssize_t k
    for k in range(len(words)):
        read_letters(words[k], &letters)
        answers[k] = letters.capitalised
    return np.asarray(answers).view(np.bool_)


cdef inline void add_weights(
    uint64_t span, const int32_t* tags, const double* weights, Py_ssize_t n_tags, double* scores
) noexcept nogil:
    cdef Py_ssize_t k, first = <uint32_t>span, count = span >> 32
    if count == n_tags:
        for k in range(count):
            scores[k] += weights[first + k]
    else:
        for k in range(first, first + count):
            scores[tags[k]] += weights[k]


cdef inline void subtract_largest(double* scores, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    cdef double largest = scores[0]
    for k in range(count):
        largest = max(largest, scores[k])
    for k in range(count):
        scores[k] -= largest


@cython.final
cdef class Guesser:
    """Feature `keys[f]` has the weights, and their sorted tags, that `spans[f]` marks."""

    def __cinit__(self, Speller speller not None, keys, spans, tags, weights, Py_ssize_t n_tags):
        self.speller = speller
        self.spans = HashTable(keys, spans)
        self.tags = tags
        self.weights = weights
        self.n_tags = n_tags

    cdef int score(self, object word, double* scores) except -1:
        """Give each tag's log-odds against the likeliest. Return whether `word` is capitalised."""
        cdef uint64_t features[N_FEATURES]
        cdef Letters letters
        cdef int k
        read_letters(word, &letters)
        memset(features, 0, sizeof(features))
        memset(scores, 0, self.n_tags * sizeof(double))
        list_features(self.speller.forms, &letters, features)
        # In stages, so that the cache misses overlap.
        for k in range(N_FEATURES):
            fetch(self.spans.slots + (features[k] & self.spans.mask))
        for k in range(N_FEATURES):
            features[k] = slot_of(self.spans, features[k]).value
            fetch(&self.tags[0] + <uint32_t>features[k])
            fetch(&self.weights[0] + <uint32_t>features[k])
        for k in range(N_FEATURES):
            add_weights(features[k], &self.tags[0], &self.weights[0], self.n_tags, scores)
        subtract_largest(scores, self.n_tags)
        return letters.capitalised

    def log_odds(self, list words):
        cdef double[:, ::1] rows = np.empty((len(words), self.n_tags))
        cdef Py_ssize_t k
        for k in range(len(words)):
            self.score(words[k], &rows[k, 0])
        return np.asarray(rows)


def descend(
    const uint64_t[:, ::1] spans, const int64_t[::1] answers, const double[::1] importances,
    const int32_t[::1] tags, double[::1] weights, double[::1] squares, Py_ssize_t n_tags,
    double rate,
):
    """One pass of AdaGrad over examples: the spans of a word's features, and its tag."""
    cdef double[::1] errors = np.empty(n_tags)
    cdef Py_ssize_t example, feature, k, first
    cdef double total, gradient
    with nogil:
        for example in range(spans.shape[0]):
            memset(&errors[0], 0, n_tags * sizeof(double))
            for feature in range(spans.shape[1]):
                add_weights(spans[example, feature], &tags[0], &weights[0], n_tags, &errors[0])
            subtract_largest(&errors[0], n_tags)
            total = 0
            for k in range(n_tags):
                errors[k] = exp(errors[k])
                total += errors[k]
            for k in range(n_tags):
                errors[k] /= total
            errors[answers[example]] -= 1
            for feature in range(spans.shape[1]):
                first = <uint32_t>spans[example, feature]
                for k in range(first, first + <Py_ssize_t>(spans[example, feature] >> 32)):
                    gradient = importances[example] * errors[tags[k]]
                    squares[k] += gradient * gradient
                    weights[k] -= rate * gradient / sqrt(squares[k])
