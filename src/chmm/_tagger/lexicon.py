"""Emissions, by Bayes' rule: P(word | state) ∝ P(tag | word) / P(state)."""

import math

import numpy as np

from chmm._emissions.categorical import Categorical
from chmm._engine import Prepared
from chmm._engine.spelling import Guesser
from chmm._engine.tagging import Decoder
from chmm._tagger.counts import TagCounts
from chmm._tagger.guessing import spans_of, train_guesser
from chmm._typing import Floats, Ints

LEAST_ODDS = 5e-3  # against a word's likeliest tag; other tags are ruled out
GUESS_WEIGHT = 0.5  # occurrences: what the spelling counts for in a known word


def build_decoder(counts: TagCounts, visits: Floats, chain: Floats) -> Decoder:
    totals = np.bincount(counts.emissions[:, 0], counts.emissions[:, 2]).astype(np.float64)
    guesser = train_guesser(counts, totals)
    word, tag, odds = _candidates(counts, totals, guesser)
    state = counts.states.of(counts.words, word, tag)
    log_priors = np.log(visits / visits.min())  # at least 0, so no likelihood exceeds 1
    # The decoder puts each sentence's own table in the place of this one.
    table = Categorical(np.ones((len(visits), 1)))._parts
    prepared = Prepared(chain[-1, :-1].copy(), chain[:-1, :-1].copy(), chain[:-1, -1].copy(), table)
    return Decoder(
        prepared,
        tuple(counts.tags),
        counts.states.tags,
        counts.words,
        spans_of(word),
        state,
        np.log(odds) - log_priors[state],
        guesser,
        counts.states.open(),
        log_priors,
        math.log(LEAST_ODDS),
    )


def _candidates(counts: TagCounts, totals: Floats, guesser: Guesser) -> tuple[Ints, Ints, Floats]:
    """Each known word's possible tags, with their odds against its likeliest."""
    size = max(1, (1 << 18) // len(counts.tags))
    found = []
    for first in range(0, len(totals), size):
        low, high = np.searchsorted(counts.emissions[:, 0], (first, first + size))
        word, tag, count = counts.emissions[low:high].T
        guesses = np.exp(guesser.log_odds(counts.words[first : first + size]))
        odds = guesses * (GUESS_WEIGHT / guesses.sum(axis=1, keepdims=True))
        odds[word - first, tag] += count
        odds /= odds.max(axis=1, keepdims=True)
        possible = odds >= LEAST_ODDS
        possible[word - first, tag] = True
        rows, columns = np.nonzero(possible)
        found.append((first + rows, columns, odds[possible]))
    words, tags, all_odds = map(np.concatenate, zip(*found, strict=True))
    return words, tags, all_odds
