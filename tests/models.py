"""Seeded random models and data, and the tolerances that chmm promises."""

import bisect
from typing import NamedTuple

import numpy as np
from reference import Reference, log

import chmm

STRUCTURES = (
    "dense",
    "zeros",
    "tiny",
    "left_to_right",
    "banded",
    "sparse",
    "periodic",
    "reducible",
    "sticky",
)


class Parameters(NamedTuple):
    """A categorical model as plain arrays."""

    start: np.ndarray
    transitions: np.ndarray
    probs: np.ndarray
    end: np.ndarray | None = None

    @classmethod
    def of(cls, model):
        return cls(model.start, model.transitions, model.emissions.probs, model.end)

    def build(self):
        return chmm.HMM(self.start, self.transitions, chmm.Categorical(self.probs), end=self.end)

    def solve(self, x, solver=Reference):
        return solver(self.start, self.transitions, log(self.probs).T[x], self.end)


# Li Hang, Statistical Learning Methods, example 10.2.
BOXES = Parameters(
    start=np.array([0.2, 0.4, 0.4]),
    transitions=np.array([[0.5, 0.2, 0.3], [0.3, 0.5, 0.2], [0.2, 0.3, 0.5]]),
    probs=np.array([[0.5, 0.5], [0.4, 0.6], [0.7, 0.3]]),
)


def stochastic(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


def _random_mask(rng, shape, density):
    """True at about `density` of the entries, and at least once in each row."""
    draws = rng.random(shape)
    return (draws < density) | (draws == draws.min(axis=-1, keepdims=True))


def _transition_mask(rng, structure, n):
    i, j = np.indices((n, n))
    match structure:
        case "left_to_right":
            return (i <= j) & (j <= i + 2)
        case "banded":
            return abs(i - j) <= 1
        case "sparse":
            return _random_mask(rng, (n, n), min(0.5, 3 / n))
        case "periodic":
            period = min(n, 3)
            return (i + 1) % period == j % period
        case "reducible":
            return i % 2 == j % 2
        case "sticky":
            return np.where(i == j, 1.0, 1e-9)
        case "dense" | "zeros" | "tiny":
            return np.ones((n, n))
    raise ValueError(structure)


def random_model(structure, n_states, n_symbols=5, end=False, seed=0):
    rng = np.random.default_rng([seed, n_states, STRUCTURES.index(structure)])

    def weights(*shape):
        values = rng.random(shape) ** 2 + 0.01
        if structure in ("zeros", "tiny"):
            values[~_random_mask(rng, shape, 0.6)] = 0.0 if structure == "zeros" else 1e-300
        return values

    start = weights(n_states)
    if structure == "left_to_right":
        start[1:] = 0
    mask = _transition_mask(rng, structure, n_states)
    transitions = stochastic(weights(n_states, n_states) * mask)
    probs = stochastic(weights(n_states, n_symbols))
    if not end:
        return Parameters(stochastic(start), transitions, probs)
    stop = rng.uniform(0.01, 0.3, n_states)
    if structure == "tiny":
        stop[::2] = 1e-300
    return Parameters(stochastic(start), transitions * (1 - stop[:, None]), probs, stop)


def random_sequence(parameters, n_steps, seed=0, typical=True):
    """A possible sequence: drawn from the model, or else evenly from all that it allows.

    The second kind takes a 1e-300 move as readily as any other, which is what causes underflow.
    """

    def thresholds(probs):
        totals = np.cumsum(probs if typical else probs > 0, axis=-1)
        return (totals / totals[..., -1:]).tolist()

    following, moves, emissions = map(thresholds, parameters[:3])
    symbols = []
    for u, v in np.random.default_rng(seed).random((n_steps, 2)).tolist():
        state = bisect.bisect(following, u)
        symbols.append(bisect.bisect(emissions[state], v))
        following = moves[state]
    return np.array(symbols, dtype=np.int64)


def random_batch(parameters, lengths):
    """Sequences of both kinds in turn, so that safe and underflowing ones sit side by side."""
    return [
        random_sequence(parameters, length, seed=k, typical=k % 2 == 0)
        for k, length in enumerate(lengths)
    ]


def _assert_within(actual, expected, tolerance):
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert actual.shape == expected.shape, f"shape {actual.shape}, expected {expected.shape}"
    with np.errstate(invalid="ignore"):
        close = abs(actual - expected) <= tolerance * np.maximum(1, abs(expected))
    right = np.where(np.isfinite(expected), close, actual == expected)
    if not right.all():
        at = tuple(np.argwhere(~right)[0].tolist())
        raise AssertionError(
            f"{(~right).sum()} of {right.size} differ; at {at}: {actual[at]}, not {expected[at]}"
        )


def assert_logs(actual, expected):
    """Log probabilities agree to 1e-11 * max(1, |value|), and -inf matches only -inf."""
    _assert_within(actual, expected, 1e-11)


def assert_probabilities(actual, expected):
    """Probabilities or counts agree to 1e-9 * max(1, value), and zeros are exact."""
    _assert_within(actual, expected, 1e-9)
    actual = np.asarray(actual)
    assert (actual >= 0).all(), "a probability is negative"
    assert not actual[np.asarray(expected) == 0].any(), "a zero probability did not stay zero"
