"""Random models of a given shape. The same shape and seed give the same model."""

from __future__ import annotations

import numpy as np

from .cases import Model
from .families import Array, Categorical, Family, Gaussian, GaussianMixture


def distributions(n_rows: int, n_columns: int, seed: int | list[int]) -> Array:
    return np.random.default_rng(seed).dirichlet(np.ones(n_columns), n_rows)


def categorical(n_states: int, n_symbols: int = 32, seed: int = 0) -> Categorical:
    return Categorical(distributions(n_states, n_symbols, [seed, 1]))


def gaussian(n_states: int, n_columns: int, *, full: bool = False, seed: int = 0) -> Gaussian:
    rng = np.random.default_rng([seed, 2])
    means = rng.standard_normal((n_states, n_columns))
    means[:, 0] = np.linspace(-2, 2, n_states)  # keeps the states apart even in one column
    variances = rng.uniform(0.5, 1.5, means.shape)
    if not full:
        return Gaussian(means, variances)
    loadings = rng.normal(0, 0.5, (n_states, n_columns, 3))
    shared = np.einsum("nik,njk->nij", loadings, loadings)
    return Gaussian(means, shared + variances[:, :, None] * np.eye(n_columns))


def mixture(n_states: int, n_components: int, n_columns: int, *, full: bool) -> GaussianMixture:
    parts = gaussian(n_states * n_components, n_columns, full=full)
    return GaussianMixture(
        0.5 / n_components + 0.5 * distributions(n_states, n_components, 3),
        np.stack(np.split(parts.means, n_states)),
        np.stack(np.split(parts.covariances, n_states)),
    )


def dense(n_states: int, emissions: Family, seed: int = 0) -> Model:
    """A chain that stays put half the time, and otherwise may go anywhere."""
    moves = distributions(n_states, n_states, [seed, 4])
    return Model(_flat(n_states), 0.5 * np.eye(n_states) + 0.5 * moves, emissions)


def left_to_right(n_states: int, emissions: Family, duration: int) -> Model:
    """A chain that stays, advances or skips a state, and ends after about `duration` steps."""
    leave = n_states / (1.1 * duration)
    stay, advance, skip = (np.eye(n_states, k=offset) for offset in range(3))
    transitions = (1 - leave) * stay + leave * (0.9 * advance + 0.1 * skip)
    return Model(np.eye(n_states)[0], _normalised(transitions), emissions)


def periodic(n_states: int, emissions: Family, period: int = 4) -> Model:
    """A chain that cycles through `period` groups of states."""
    group = np.arange(n_states) % period
    return _reweighted(n_states, emissions, (group[:, None] + 1) % period == group)


def two_halves(n_states: int, emissions: Family, switch: float) -> Model:
    """A chain that crosses between two halves of its states with probability about `switch`."""
    half = np.arange(n_states) < n_states // 2
    return _reweighted(n_states, emissions, np.where(half[:, None] == half, 1.0, switch))


def _reweighted(n_states: int, emissions: Family, weights: Array) -> Model:
    transitions = _normalised(weights * distributions(n_states, n_states, 5))
    return Model(_flat(n_states), transitions, emissions)


def _flat(n_states: int) -> Array:
    return np.full(n_states, 1 / n_states)


def _normalised(rows: Array) -> Array:
    normalised: Array = rows / rows.sum(axis=1, keepdims=True)
    return normalised
