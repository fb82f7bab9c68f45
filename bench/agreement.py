"""Whether two libraries gave the same answer.

The tolerances are set by the peers, which clamp small probabilities or sum a million logarithms
in order. They show that the same work was done; the tests hold chmm to much more.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .cases import Data, Model, Operation
from .families import Array

SCORE_TOLERANCE = 1e-9
PROBABILITY_TOLERANCE = 1e-6
PARAMETER_TOLERANCE = 1e-5
MIN_VISITS = 3  # libraries differ, by design, on states with next to no data


class DisagreementError(Exception):
    pass


def check(who: str, model: Model, data: Data, operation: Operation, one: Any, other: Any) -> None:
    """Raise `DisagreementError` unless the two answers agree."""
    match operation:
        case Operation.LIKELIHOOD:
            gap, tolerance = _gap(one, other), SCORE_TOLERANCE
        case Operation.VITERBI:
            gap, tolerance = _path_gap(model, data, one, other), SCORE_TOLERANCE
        case Operation.POSTERIORS:
            gap, tolerance = _gap(one, other), PROBABILITY_TOLERANCE
        case Operation.EM:
            gap, tolerance = _parameter_gap(model, data, one, other), PARAMETER_TOLERANCE
    if not gap <= tolerance:
        raise DisagreementError(f"{who} differ by {gap:.2g} on {data.n_steps:,} steps")


def _gap(one: Any, other: Any) -> float:
    """The largest difference, relative to the largest value if that is above 1."""
    if np.shape(one) != np.shape(other):
        return np.inf
    difference = np.abs(np.subtract(one, other))
    return float(np.max(difference, initial=0) / np.max(np.abs(one), initial=1))


def _path_gap(model: Model, data: Data, one: Array, other: Array) -> float:
    """Best paths may tie, so different ones are compared by score."""
    if np.array_equal(one, other):
        return 0.0
    log_densities = model.emissions.log_densities(data.values)

    def score(states: Array) -> Any:
        moves = model.transitions[np.roll(states, 1), states]
        moves[data.firsts] = model.start[states[data.firsts]]
        return np.log(moves).sum() + log_densities[np.arange(data.n_steps), states].sum()

    return _gap(score(one), score(other))


def _parameter_gap(model: Model, data: Data, one: Any, other: Any) -> float:
    visited = np.bincount(data.states, minlength=len(model.start)) >= MIN_VISITS
    return float(np.max([_gap(a[visited], b[visited]) for a, b in zip(one, other, strict=True)]))
