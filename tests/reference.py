"""The textbook recursions in plain NumPy: log space, extended precision, one step at a time.

Each sweep subtracts the largest entry at every step and keeps it aside, so rounding does not
grow with the size of the running log-likelihood. Emissions enter only as a (T, N) table of logs,
so every emission family can be checked against this.
"""

from functools import cached_property

import numpy as np

log_sum = np.logaddexp.reduce


def log(probs):
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probs, np.longdouble))


def normalise(log_weights, axis):
    """Probabilities proportional to exp(log_weights) along `axis`."""
    weights = np.exp(log_weights - log_weights.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def sweep(first, log_moves, log_emissions, combine):
    """Run v_t = combine_i(v_{t-1}(i) + log_emissions[t-1, i] + log_moves[i]) from v_0 = first.

    Returns `rows` and `offsets` with v_t = rows[t] + offsets[t]. Step t's own emission is left out.
    """
    rows = np.empty_like(log_emissions)
    shifts = np.zeros((len(rows) + 1, 1), np.longdouble)
    row = first
    for t, emission in enumerate(log_emissions):
        rows[t] = row
        row = row + emission
        shift = row.max()
        if shift > -np.inf:
            row -= shift
            shifts[t + 1] = shift
        row = combine(row[:, None] + log_moves, axis=0)
    return rows, shifts[:-1].cumsum(axis=0)


class Reference:
    """One sequence, given as log emissions of shape (T, N). Sweeps run on first use."""

    def __init__(self, start, transitions, log_emissions, end=None):
        self.log_start = log(start)
        self.log_transitions = log(transitions)
        self.log_emissions = np.asarray(log_emissions, np.longdouble)
        self.log_end = np.zeros_like(self.log_start) if end is None else log(end)
        self.n_steps = len(self.log_emissions)
        self._empty_score = 0.0 if end is None else -np.inf

    def _sweep_forward(self, combine):
        rows, offsets = sweep(self.log_start, self.log_transitions, self.log_emissions, combine)
        return rows + self.log_emissions, offsets

    @cached_property
    def _alpha(self):
        return self._sweep_forward(log_sum)

    @cached_property
    def _delta(self):
        return self._sweep_forward(np.maximum.reduce)

    @cached_property
    def _beta(self):
        backwards = self.log_emissions[::-1]
        rows, offsets = sweep(self.log_end, self.log_transitions.T, backwards, log_sum)
        return rows[::-1], offsets[::-1]

    @property
    def log_forward(self):
        return np.add(*self._alpha)

    @property
    def log_backward(self):
        return np.add(*self._beta)

    @property
    def log_delta(self):
        return np.add(*self._delta)

    @property
    def log_likelihood(self):
        return log_sum(self.log_forward[-1] + self.log_end) if self.n_steps else self._empty_score

    @property
    def best_score(self):
        return np.max(self.log_delta[-1] + self.log_end) if self.n_steps else self._empty_score

    @cached_property
    def filter(self):
        return normalise(self._alpha[0], axis=1)

    @cached_property
    def posteriors(self):
        return normalise(self._alpha[0] + self._beta[0], axis=1)

    @cached_property
    def pair_posteriors(self):
        before = self._alpha[0][:-1, :, None]
        after = (self.log_emissions + self._beta[0])[1:, None, :]
        return normalise(before + self.log_transitions + after, axis=(1, 2))

    def score(self, path):
        """log P(path, observations)."""
        if not self.n_steps:
            return self._empty_score
        path = np.asarray(path)
        moves = self.log_transitions[path[:-1], path[1:]].sum()
        emissions = self.log_emissions[np.arange(self.n_steps), path].sum()
        return self.log_start[path[0]] + moves + emissions + self.log_end[path[-1]]
