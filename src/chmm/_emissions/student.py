"""Heavy-tailed measurements."""

from collections.abc import Collection
from functools import partial
from typing import Any, Self

import numpy as np

from chmm import _checks
from chmm._batch import Batch
from chmm._emissions import tails
from chmm._emissions.base import Prior
from chmm._emissions.normal import estimation
from chmm._emissions.normal.components import Components
from chmm._emissions.normal.family import NormalFamily
from chmm._emissions.normal.kinds import Kind, checked_kind
from chmm._emissions.parts import outside_support
from chmm._engine import special
from chmm._engine.normals import LEAST_WEIGHT
from chmm._typing import Array, Floats, Ints

LEAST_DOF, MOST_DOF = 0.1, 1e6  # how far training goes


class StudentT(NormalFamily):
    """Each state emits from a multivariate Student's t. Missing cells are marginalised.

    Args:
        means: The centres, shape (N,) or (N, D).
        dispersions: Squared scales, in any form that `Gaussian` takes its covariances. The
            covariance is dof / (dof - 2) times this. Even with a diagonal kind, the columns
            share one tail: they are uncorrelated, but not independent.
        dof: The degrees of freedom, a number or shape (N,). Training estimates each state's.
        kind: As for `Gaussian`.

    A prior has the keys of `Gaussian`'s, and is flat in the degrees of freedom.
    """

    _has_counts = True

    def __init__(self, means: Any, dispersions: Any, dof: Any, kind: Kind | None = None) -> None:
        self._components = Components.checked(means, dispersions, kind, 1, "dispersions")
        dof = _checks.real_array("dof", dof, 0, 1)
        _checks.require_all("dof", dof, dof > 0, "it must be positive")
        _checks.require_all("dof", dof, dof >= 1e-300, "it must be at least 1e-300")
        if dof.shape not in ((), (self.n_states,)):
            raise ValueError(f"dof has shape {dof.shape}, but there are {self.n_states} states")
        self._set(np.full(self.n_states, dof))

    def _set(self, dof: Floats) -> None:
        self._dof = _checks.frozen(dof)
        halves = dof[:, None] / 2
        seen = np.arange(self._components.means.shape[1] + 1) / 2
        # log Γ(h + s) - log Γ(h) - s log h, in terms that do not cancel.
        rest = special.log_gamma_peak(halves + seen)
        peaks = (halves + seen) * np.log1p(seen / halves) - seen + (rest[:, :1] - rest)
        tables = (dof, peaks, -special.digamma_gap(halves + seen))
        self._parts = (self._components.part("student", extras=tables),)

    @property
    def dispersions(self) -> Floats:
        """One for each state: matrices for "full" and "tied", else shaped like the means."""
        return self._components.shown_covariances

    @property
    def dof(self) -> Floats:
        return self._dof.view()

    @property
    def n_parameters(self) -> int:
        return self._components.count_parameters(self.n_states) + self.n_states

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"means": self.means, "dispersions": self.dispersions, "dof": self.dof}

    @classmethod
    def pooled(cls, x: Array, n_states: int, kind: Kind = "full", dof: Any = 6.0) -> Self:
        alike = estimation.pooled(x, (n_states,), checked_kind(kind))
        return cls(alike.shown_means, alike.shown_covariances, dof, kind)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        family = self._successor(statistics, prior, frozen, "dispersions")
        dof = self._dof.copy()
        if "dof" not in frozen:
            # The hidden precisions are gamma variables with mean 1 and shape dof / 2.
            sums = statistics.reshape(len(dof), -1)
            weights, excesses = sums[:, 0], sums[:, 1]
            live = sums[:, 2 : 2 + self.n_columns].max(axis=1) > LEAST_WEIGHT
            old = dof[live]
            gaps = np.maximum(-excesses[live] / weights[live], 0.5 / MOST_DOF)
            best = np.maximum(2 * special.shape_for_gap(gaps), np.minimum(old, LEAST_DOF))
            dof[live] = np.where(old > MOST_DOF, old, np.minimum(best, MOST_DOF))
        family._set(dof)
        return family

    def mean(self) -> Floats:
        """The centres, which are means only where `dof` exceeds 1."""
        return self.means

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        cdf = partial(tails.scipy_special().stdtr, self._dof[:, None])
        return tails.symmetric(cdf, self._components.standardised(x))

    def sample(self, states: Ints, rng: "np.random.Generator") -> Floats:
        halves = self._dof[states] / 2
        precisions = np.maximum(rng.standard_gamma(halves) / halves, 1e-300)
        return self._components.sample(states, rng, 1 / np.sqrt(precisions))

    def _rejection(self, batch: Batch) -> ValueError:
        if error := outside_support(self._supports, batch):
            return error
        sizes = np.abs(batch.values.reshape(len(batch.values), -1), dtype=np.float64)
        row = int(np.nan_to_num(sizes).max(axis=1).argmax())
        return ValueError(
            "some row lies more than 1e154 scales from a state, which float64 cannot square; "
            f"the largest, {batch.place(row)}, is {batch.values[row]}"
        )
