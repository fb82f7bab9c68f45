"""Mixtures of normal distributions."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm import _checks, _clusters, _sampling
from chmm._emissions import tails
from chmm._emissions.base import Prior
from chmm._emissions.normal import estimation, kinds
from chmm._emissions.normal.components import Components
from chmm._emissions.normal.family import NormalFamily
from chmm._emissions.normal.kinds import Kind, checked_kind
from chmm._emissions.normal.prior import hyperparameter
from chmm._engine.normals import LEAST_WEIGHT
from chmm._typing import Array, Floats, Ints


class GaussianMixture(NormalFamily):
    """Each state emits from its own mixture of K normal distributions.

    Args:
        weights: Row j is state j's distribution over its components, shape (N, K).
        means: Shape (N, K) or (N, K, D).
        covariances: Variances shaped like the means, or matrices (N, K, D, D). With a `kind`,
            what it shares may be given once: (N, K) for "spherical", (N, D, D) for "tied",
            (N, D) for "tied-diagonal", (N,) for "tied-spherical".
        kind: As for `Gaussian`, but the tied kinds share a covariance within each state.

    A prior has the keys of `Gaussian`'s, for each component. Its "pseudocount", broadcast to
    the weights, is added to the count of each component whose weight is not zero.
    """

    _sum_to_one = ("weights",)

    def __init__(
        self, weights: Any, means: Any, covariances: Any, kind: Kind | None = None
    ) -> None:
        weights = _checks.distributions("weights", weights, 2)
        self._components = Components.checked(means, covariances, kind, 2, "covariances")
        if weights.shape != self._components.axes:
            raise ValueError(
                f"weights has shape {weights.shape}, but means of shape {self.means.shape} "
                f"take {self._components.axes}"
            )
        self._set(weights)

    def _set(self, weights: Floats) -> None:
        self._weights = weights
        with np.errstate(divide="ignore"):
            self._parts = (self._components.part("mixture", np.log(weights)),)

    def __repr__(self) -> str:
        count = self._weights.shape[1]
        return f"<GaussianMixture: {count} component{'s' * (count > 1)}, {self._components}>"

    @property
    def weights(self) -> Floats:
        return self._weights.view()

    @property
    def covariances(self) -> Floats:
        """One for each component: matrices for "full" and "tied", else variances."""
        return self._components.shown_covariances

    @property
    def n_parameters(self) -> int:
        n_used = int(np.count_nonzero(self._weights))
        return self._components.count_parameters(n_used) + n_used - self.n_states

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"weights": self.weights, "means": self.means, "covariances": self.covariances}

    @classmethod
    def pooled(cls, x: Array, n_states: int, kind: Kind = "full", n_components: int = 2) -> Self:
        """Every state's components lie along the data's main axis, for EM to pull apart."""
        count = _checks.whole_number("n_components", n_components, 1)
        alike = estimation.pooled(x, (n_states, count), checked_kind(kind))
        places = (2 * np.arange(count) + 1 - count) * 1.5 / count
        offsets = np.outer(places, estimation.principal_axis(x, alike))
        means = alike.shown_means + offsets.reshape(count, *alike.columns)
        return cls(np.full(alike.axes, 1 / count), means, alike.shown_covariances, kind)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        family = self._successor(statistics, prior, frozen, "covariances")
        weights = self._weights.copy()
        if "weights" not in frozen:
            counts = statistics.reshape(*weights.shape, -1)[..., 0]
            live = counts.sum(axis=1, keepdims=True) > LEAST_WEIGHT
            if prior:
                counts = counts + self._pseudocounts(prior)
            np.divide(counts, counts.sum(axis=1, keepdims=True), out=weights, where=live)
        family._set(_checks.frozen(weights))
        return family

    def log_prior(self, prior: Prior) -> float:
        logs = np.log(np.where(self._weights > 0, self._weights, 1))
        return super().log_prior(prior) + float((self._pseudocounts(prior) * logs).sum())

    def _scattered(self, values: Array, states: Ints, rng: "np.random.Generator") -> Self:
        """Narrow components on clusters of the state's rows, so that each takes its nearest."""
        old, count = self._components, self._weights.shape[1]
        weights, means, covariances = self._weights.copy(), old.means.copy(), old.covariances.copy()
        for state in np.flatnonzero(np.bincount(states + 1)[1:]):
            own = np.flatnonzero(states == state)
            rows = values[own[:: len(own) // 1000 + 1]].reshape(-1, means.shape[1])
            parts = slice(state * count, (state + 1) * count)
            scales = np.sqrt(kinds.diagonals(covariances[parts]).mean(axis=0))
            seen = np.isfinite(rows)
            centre = np.where(seen, rows, 0).sum(axis=0) / np.maximum(seen.sum(axis=0), 1)
            points = np.where(seen, (rows - centre) / scales, 0)
            means[parts] = centre + _clusters.centres(points, count, rng) * scales
            covariances[parts] = covariances[parts].mean(axis=0) * min(points.var() / 10 + 1e-6, 1)
            weights[state] = 1 / count
        family = type(self).__new__(type(self))
        family._components = old.replaced(means, covariances)
        family._set(_checks.frozen(weights))
        return family

    def _order_keys(self) -> Floats:
        means = self.means.reshape(*self._weights.shape, -1)
        keys: Floats = np.einsum("nk,nkd->nd", self._weights, means)
        return keys

    def _pseudocounts(self, prior: Prior) -> Floats:
        return hyperparameter(prior, "pseudocount", self._weights.shape) * (self._weights > 0)

    def mean(self) -> Floats:
        means: Floats = np.einsum("nk,nk...->n...", self._weights, self.means)
        return means

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        z = self._components.standardised(x).reshape(len(x), *self._weights.shape, x.shape[1])
        each = tails.symmetric(tails.scipy_special().ndtr, z)
        below, above = (np.einsum("nk,tnkd->tnd", self._weights, tail) for tail in each)
        return below, above

    def sample(self, states: Ints, rng: "np.random.Generator") -> Floats:
        within = _sampling.draw_from_rows(_sampling.row_distributions(self._weights), states, rng)
        firsts = np.asarray(states, np.int64) * self._weights.shape[1]
        return self._components.sample(firsts + within, rng)
