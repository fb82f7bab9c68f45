"""Normally distributed measurements."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm._emissions import tails
from chmm._emissions.base import Prior
from chmm._emissions.normal import estimation
from chmm._emissions.normal.components import Components
from chmm._emissions.normal.family import NormalFamily
from chmm._emissions.normal.kinds import Kind, checked_kind
from chmm._typing import Array, Floats, Ints


class Gaussian(NormalFamily):
    """Each state emits from a normal distribution. Missing cells are marginalised.

    Args:
        means: Shape (N,) or (N, D).
        covariances: Variances shaped like the means, or matrices (N, D, D). With a `kind`,
            what it shares may be given once: (N,) for "spherical", (D, D) for "tied", (D,) for
            "tied-diagonal", a number for "tied-spherical" or for any tied kind with means (N,).
        kind: "full", "diagonal" or "spherical"; or, shared by all the states, "tied",
            "tied-diagonal" or "tied-spherical". By default "diagonal" or "full", by the shape.

    A prior adds -(κ (μ - m)' inv(Σ) (μ - m) + w log det Σ + trace(inv(Σ) Ψ)) / 2 to the
    objective for each state; a tied covariance has its w and Ψ once. Its keys, all optional:

    - "mean": m, broadcast to the means.
    - "mean_weight": κ, a number or one for each state.
    - "scatter": Ψ, broadcast to the covariances. A number means that multiple of the identity.
    - "scatter_weight": w, a number or one for each state.
    - "min_variance": an absolute floor on the variance in every direction.
    - "pseudocount": for a mixture's weights; it has no effect here.
    """

    def __init__(self, means: Any, covariances: Any, kind: Kind | None = None) -> None:
        self._components = Components.checked(means, covariances, kind, 1, "covariances")
        self._parts = (self._components.part("gaussian"),)

    @property
    def covariances(self) -> Floats:
        """One for each state, shared or not: matrices for "full" and "tied", else variances."""
        return self._components.shown_covariances

    @property
    def n_parameters(self) -> int:
        return self._components.count_parameters(self.n_states)

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"means": self.means, "covariances": self.covariances}

    @classmethod
    def pooled(cls, x: Array, n_states: int, kind: Kind = "full") -> Self:
        alike = estimation.pooled(x, (n_states,), checked_kind(kind))
        return cls(alike.shown_means, alike.shown_covariances, kind)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        family = self._successor(statistics, prior, frozen, "covariances")
        family._parts = (family._components.part("gaussian"),)
        return family

    def mean(self) -> Floats:
        return self.means

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        return tails.symmetric(tails.scipy_special().ndtr, self._components.standardised(x))

    def sample(self, states: Ints, rng: "np.random.Generator") -> Floats:
        return self._components.sample(states, rng)
