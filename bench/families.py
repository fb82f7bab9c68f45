"""Emission families as plain parameters, apart from any library.

They draw the data, and do the emission work for peers that offer only the recursions. That work
is written as table look-ups and matrix products, for NumPy or `jax.numpy` (the `xp` argument), so
that it does not hold those peers back.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def choose(probs: Array, rows: Array, rng: np.random.Generator) -> Array:
    """Draw one column of `probs` for each of `rows`."""
    chosen = np.empty(len(rows), np.int64)
    for row, distribution in enumerate(probs):
        places = np.flatnonzero(rows == row)
        chosen[places] = rng.choice(len(distribution), len(places), p=distribution)
    return chosen


@dataclass(frozen=True)
class Categorical:
    probs: Array  # (N, M)

    @cached_property
    def table(self) -> Array:
        """The probability of each symbol in each state, (M, N)."""
        return np.ascontiguousarray(self.probs.T)

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return choose(self.probs, states, rng)

    def log_densities(self, values: Array, xp: ModuleType = np) -> Any:
        return xp.log(self.table)[values]


@dataclass(frozen=True)
class Poisson:
    rates: Array  # (N,)

    @cached_property
    def log_table(self) -> Array:
        """The log-probability in each state of every count that could plausibly be drawn."""
        counts = np.arange(int(3 * self.rates.max()) + 50)
        log_factorials = np.array([math.lgamma(count + 1) for count in counts])
        table: Array = np.outer(counts, np.log(self.rates)) - self.rates - log_factorials[:, None]
        return table

    @cached_property
    def table(self) -> Array:
        table: Array = np.exp(self.log_table)
        return table

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        return rng.poisson(self.rates[states])

    def log_densities(self, values: Array, xp: ModuleType = np) -> Any:
        return xp.asarray(self.log_table)[values]

    def reestimate(self, values: Any, weights: Any, xp: ModuleType = np) -> tuple[Any, ...]:
        return ((values.astype(float) @ weights) / (xp.ones(len(values)) @ weights),)


@dataclass(frozen=True)
class Gaussian:
    means: Array  # (N, D)
    covariances: Array  # (N, D) or (N, D, D)

    @property
    def is_full(self) -> bool:
        return self.covariances.ndim == 3

    @cached_property
    def _roots(self) -> Array:
        """The Cholesky factors, (N, D, D)."""
        if self.is_full:
            return np.linalg.cholesky(self.covariances)
        return np.stack([np.diag(np.sqrt(variances)) for variances in self.covariances])

    @cached_property
    def _log_peaks(self) -> Array:
        scales = math.sqrt(2 * math.pi) * np.diagonal(self._roots, axis1=1, axis2=2)
        peaks: Array = -np.log(scales).sum(axis=1)
        return peaks

    @cached_property
    def _whitening(self) -> tuple[Array, Array]:
        """The matrix (D, N D) and the shift that standardise a row for every state at once."""
        inverses = np.linalg.inv(self._roots)
        shift = np.einsum("nij,nj->ni", inverses, self.means).ravel()
        return np.concatenate(inverses).T.copy(), shift

    @cached_property
    def _quadratic(self) -> Array:
        """The coefficients of x², x and 1 in the diagonal log-density, (2 D + 1, N)."""
        slopes = self.means / self.covariances
        constants = self._log_peaks - 0.5 * (slopes * self.means).sum(axis=1)
        return np.vstack([-0.5 / self.covariances.T, slopes.T, constants])

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        values = rng.standard_normal((len(states), self.means.shape[1]))
        for state, (mean, root) in enumerate(zip(self.means, self._roots, strict=True)):
            places = states == state
            values[places] = mean + values[places] @ root.T
        return values

    def log_densities(self, values: Array, xp: ModuleType = np) -> Any:
        if not self.is_full:
            features = xp.hstack([values * values, values, xp.ones((len(values), 1))])
            return features @ self._quadratic
        matrix, shift = self._whitening
        scores = (values @ matrix - shift).reshape(-1, *self.means.shape)
        return self._log_peaks - 0.5 * xp.einsum("tnd,tnd->tn", scores, scores)

    def reestimate(self, values: Any, weights: Any, xp: ModuleType = np) -> tuple[Any, ...]:
        totals = (xp.ones(len(values)) @ weights)[:, None]
        means = weights.T @ values / totals
        if not self.is_full:
            return means, weights.T @ (values * values) / totals - means * means
        moments = xp.stack([(values.T * column) @ values for column in weights.T])
        return means, moments / totals[:, None] - means[:, :, None] * means[:, None, :]


@dataclass(frozen=True)
class GaussianMixture:
    weights: Array  # (N, K)
    means: Array  # (N, K, D)
    covariances: Array  # (N, K, D) or (N, K, D, D)

    @property
    def is_full(self) -> bool:
        return self.covariances.ndim == 4

    @cached_property
    def _components(self) -> Gaussian:
        return Gaussian(np.concatenate(self.means), np.concatenate(self.covariances))

    def sample(self, states: Array, rng: np.random.Generator) -> Array:
        components = states * self.weights.shape[1] + choose(self.weights, states, rng)
        return self._components.sample(components, rng)

    def log_densities(self, values: Array) -> Any:
        parts = self._components.log_densities(values).reshape(-1, *self.weights.shape)
        return np.logaddexp.reduce(parts + np.log(self.weights), axis=2)


Family: TypeAlias = Categorical | Poisson | Gaussian | GaussianMixture
