"""Transitions between states, interpolated with those between their tags."""

import numpy as np

from chmm._tagger.counts import TagCounts
from chmm._typing import Floats, Ints

STRENGTHS = 2.0 ** np.arange(-3, 8, 0.5)


def estimate_chain(counts: TagCounts) -> tuple[Floats, Floats]:
    """Each state's frequency, and the transitions, with the boundary as a last row and column.

    P(next state | state) leans on P(next tag | state) P(next state | next tag, tag), and each
    of those on the same with less context.
    """
    tag_of = np.concatenate((counts.states.tags, [len(counts.tags)]))
    moves = np.zeros((len(tag_of), len(tag_of)))
    moves[counts.moves[:, 0], counts.moves[:, 1]] = counts.moves[:, 2]
    visits = moves.sum(axis=0) + 0.5  # splits may have taken every word of a plain state
    tag_visits = _pooled(visits, tag_of)
    tag_to_state, state_to_tag = _pooled(moves, tag_of), _pooled(moves.T, tag_of).T

    tag_given_tag = _interpolated(_pooled(state_to_tag, tag_of), tag_visits / tag_visits.sum())
    tag_given_state = _interpolated(state_to_tag, tag_given_tag[tag_of])
    state_given_tag = _interpolated(
        tag_to_state, tag_given_tag[:, tag_of] * visits / tag_visits[tag_of]
    )
    within_tag = state_given_tag / _pooled(state_given_tag.T, tag_of).T[:, tag_of]
    transitions = _interpolated(moves, tag_given_state[:, tag_of] * within_tag[tag_of])

    allowed = np.ones_like(tag_given_tag)
    for pair in [*counts.forbidden, (-1, -1)]:
        allowed[pair] = 0
    transitions *= allowed[np.ix_(tag_of, tag_of)]
    return visits[:-1], transitions / transitions.sum(axis=1, keepdims=True)


def _pooled(rows: Floats, groups: Ints) -> Floats:
    sums = np.zeros((groups.max() + 1, *rows.shape[1:]))
    np.add.at(sums, groups, rows)
    return sums


def _interpolated(counts: Floats, fallback: Floats) -> Floats:
    """Witten-Bell smoothing, at the strength that best predicts each event from the others."""
    fallback = np.broadcast_to(fallback, counts.shape)
    totals = counts.sum(axis=1)
    variety = np.maximum(np.count_nonzero(counts, axis=1), 1)
    rows, columns = np.nonzero(counts)
    seen, expected = counts[rows, columns], fallback[rows, columns]
    other_variety = np.maximum(variety[rows] - (seen == 1), 1)

    def held_out(strength: float) -> float:
        weights = strength * other_variety
        return float(
            np.sum(seen * np.log((seen - 1 + weights * expected) / (totals[rows] - 1 + weights)))
        )

    # Of equally good strengths, as when nothing was seen twice, the first trusts the data most.
    scores = np.array([held_out(strength) for strength in STRENGTHS])
    weights = STRENGTHS[np.argmax(scores >= scores.max() - 1e-6)] * variety
    smoothed: Floats = (counts + weights[:, None] * fallback) / (totals + weights)[:, None]
    return smoothed
