"""Every quantity of a tiny model straight from its definition, by listing all the paths.

This shares no code and no recursion with `reference.py`, which it exists to check.
"""

import itertools

import numpy as np


def _log(probs):
    with np.errstate(divide="ignore"):
        return np.log(np.asarray(probs, np.longdouble))


def _log_sum(scores):
    return np.logaddexp.reduce(np.array(scores, np.longdouble))


class Enumeration:
    """One sequence of at least one step, given as log emissions of shape (T, N)."""

    def __init__(self, start, transitions, log_emissions, end=None):
        self._start = _log(start)
        self._moves = _log(transitions)
        self._emit = np.asarray(log_emissions, np.longdouble)
        self._end = np.zeros_like(self._start) if end is None else _log(end)
        n_steps, self._n = self._emit.shape
        steps, states = range(n_steps), range(self._n)

        heads = [[self._heads(t, j) for j in states] for t in steps]
        self.log_forward = np.array([[_log_sum(cell) for cell in row] for row in heads])
        self.log_delta = np.array([[max(cell) for cell in row] for row in heads])
        self.log_backward = np.array([[_log_sum(self._tails(t, i)) for i in states] for t in steps])

        scores = {path: self.score(path) for path in self._paths(n_steps)}
        self.log_likelihood = _log_sum(list(scores.values()))
        self.best_score = max(scores.values())
        if self.log_likelihood == -np.inf:
            return

        self.filter = np.array([np.exp(row - _log_sum(row)) for row in self.log_forward])
        self.posteriors = np.zeros((n_steps, self._n), np.longdouble)
        self.pair_posteriors = np.zeros((n_steps - 1, self._n, self._n), np.longdouble)
        for path, score in scores.items():
            weight = np.exp(score - self.log_likelihood)
            for t, i in enumerate(path):
                self.posteriors[t, i] += weight
            for t, (i, j) in enumerate(itertools.pairwise(path)):
                self.pair_posteriors[t, i, j] += weight

    def score(self, path):
        """log P(path, observations)."""
        return self._head(path) + self._end[path[-1]]

    def _paths(self, length):
        return itertools.product(range(self._n), repeat=length)

    def _walk(self, first_step, path):
        """Log probability of all that follows `path[0]`, which is the state at `first_step`."""
        moves = enumerate(itertools.pairwise(path), first_step + 1)
        return sum(self._moves[i, j] + self._emit[t, j] for t, (i, j) in moves)

    def _head(self, path):
        return self._start[path[0]] + self._emit[0, path[0]] + self._walk(0, path)

    def _heads(self, step, state):
        """Scores of all the ways to reach `state` at `step`."""
        return [self._head((*before, state)) for before in self._paths(step)]

    def _tails(self, step, state):
        """Scores of all the ways to finish from `state` at `step`."""
        paths = [(state, *after) for after in self._paths(len(self._emit) - step - 1)]
        return [self._walk(step, path) + self._end[path[-1]] for path in paths]
