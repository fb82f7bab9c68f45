"""Training the model of unknown words.

Every distinct word weighs the same, so the rare ones, which are most like them, prevail.
"""

import numpy as np

from chmm._engine.spelling import Guesser, Speller, descend
from chmm._tagger.corpus import tally
from chmm._tagger.counts import TagCounts
from chmm._typing import Array, Floats, Ints

PASSES = 4  # stopping early is the only regularisation
RATE = 0.25
FIRST_SQUARE = 0.1  # damps a feature's first steps


def train_guesser(counts: TagCounts, totals: Floats) -> Guesser:
    """`totals` counts each word."""
    word, tag, count = counts.emissions.T
    n_tags = len(counts.tags)
    by_frequency = np.argsort(totals, kind="stable")
    speller = Speller(
        [counts.words[k] for k in by_frequency.tolist()], _usages(counts, totals)[by_frequency]
    )
    features = speller.features(counts.words)
    keys, numbers = np.unique(features, return_inverse=True)
    numbers = numbers.reshape(features.shape)[word]

    feature, weight_tags, _ = tally(numbers.ravel(), np.repeat(tag, numbers.shape[1])).T
    spans = spans_of(feature)
    spans[keys == 0] = 0

    importances = count / totals[word]
    weight_tags = weight_tags.astype(np.int32)
    weights, squares = np.zeros(len(feature)), np.full(len(feature), FIRST_SQUARE)
    for number in range(PASSES):
        # In batches, so that Ctrl-C is heard.
        for batch in np.array_split(_shuffled(len(word), number), 1 + len(word) * n_tags // 10**7):
            descend(
                spans[numbers[batch]],
                tag[batch],
                importances[batch],
                weight_tags,
                weights,
                squares,
                n_tags,
                RATE,
            )
    used = spans != 0
    return Guesser(speller, keys[used], spans[used], weight_tags, weights, n_tags)


def spans_of(owners: Ints) -> Array:
    """For sorted owners of items: each one's first item, and in the high half how many it has."""
    sizes = np.bincount(owners).astype(np.int64)
    return (sizes << 32 | np.cumsum(sizes) - sizes).astype(np.uint64)


def _usages(counts: TagCounts, totals: Floats) -> Array:
    """For each word, its likeliest tag and whether it often has another."""
    word, tag, count = counts.emissions.T
    order = np.lexsort((-count, word))
    best = order[np.searchsorted(word, np.arange(len(totals)))]
    usages: Array = (1 + 2 * tag[best] + (count[best] < 0.9 * totals)).astype(np.uint64)
    return usages


def _shuffled(size: int, seed: int) -> Array:
    """An order that no release of NumPy will change, so that a saved tagger stays the same."""
    keys = np.arange(seed * size, (seed + 1) * size, dtype=np.uint64)
    for _ in range(2):
        keys *= np.uint64(0x9E3779B97F4A7C15)
        keys ^= keys >> np.uint64(32)
    return np.argsort(keys)
