"""Random models of every family, with data drawn from each, for testing `chmm.fit`."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import chmm

Rng = np.random.Generator
Drawn = tuple[chmm.Emissions, dict[str, Any]]  # with the options that `fit` needs
MARGIN = 0.1  # of log-likelihood, within which two optima match


def _covariances(rng: Rng, shape: tuple[int, ...], d: int) -> np.ndarray:
    roots = rng.normal(size=(*shape, d, 2 * d)) * rng.uniform(0.6, 1.4, (*shape, 1, 1))
    return roots @ roots.swapaxes(-1, -2) / (2 * d)


def _categorical(rng: Rng, n: int) -> Drawn:
    size = rng.choice([max(4, n), 12, 30, 200])
    return chmm.Categorical(rng.dirichlet(np.full(size, rng.choice([0.2, 0.5, 2])), n)), {}


def _gaussian(rng: Rng, n: int) -> Drawn:
    return chmm.Gaussian(rng.normal(0, n * rng.uniform(0.5, 2), n), rng.lognormal(0, 0.8, n)), {}


def _returns(rng: Rng, n: int) -> Drawn:
    deviations = 0.005 * np.cumprod(rng.uniform(1.4, 2.5, n))
    return chmm.Gaussian(np.full(n, 3e-4), deviations**2), {}


def _diagonal(rng: Rng, n: int) -> Drawn:
    d = rng.choice([2, 5, 13])
    units = rng.lognormal(0, 3, d)
    means = rng.normal(0, rng.uniform(1.5, 5) / d**0.5, (n, d)) * units
    return chmm.Gaussian(means, rng.lognormal(0, 0.5, (n, d)) * units**2), {"kind": "diagonal"}


def _full(rng: Rng, n: int) -> Drawn:
    d = rng.choice([2, 3, 6])
    means = rng.normal(0, rng.choice([0, 1, 3]), (n, d))
    return chmm.Gaussian(means, _covariances(rng, (n,), d)), {}


def _mixture(rng: Rng, n: int) -> Drawn:
    d, k = rng.choice([1, 2, 4]), int(rng.choice([2, 3]))
    means = rng.normal(0, 3, (n, 1, d)) * rng.integers(2) + rng.normal(0, 3, (n, k, d))
    family = chmm.GaussianMixture(
        rng.dirichlet(np.full(k, 5), n), means, rng.lognormal(-0.5, 0.5, (n, k, d))
    )
    return family, {"kind": "diagonal", "n_components": k}


def _student(rng: Rng, n: int) -> Drawn:
    d = rng.choice([1, 3])
    means = rng.normal(0, 1.5 * n / d, (n, d))
    return chmm.StudentT(means, _covariances(rng, (n,), d), rng.uniform(2, 8, n)), {}


def _poisson(rng: Rng, n: int) -> Drawn:
    return chmm.Poisson(rng.lognormal(rng.uniform(0, 3), 0.9, (n, rng.choice([1, 1, 6])))), {}


def _bernoulli(rng: Rng, n: int) -> Drawn:
    return chmm.Bernoulli(rng.uniform(0.03, 0.97, (n, rng.choice([4, 12])))), {}


def _multinomial(rng: Rng, n: int) -> Drawn:
    probs = rng.dirichlet(np.full(rng.choice([3, 10]), 2), n)
    return chmm.Multinomial(probs, int(rng.choice([5, 30]))), {}


def _gamma(rng: Rng, n: int) -> Drawn:
    return chmm.Gamma(rng.uniform(0.7, 8, n), rng.lognormal(0, 1.5, n)), {}


def _von_mises(rng: Rng, n: int) -> Drawn:
    return chmm.VonMises(rng.uniform(-np.pi, np.pi, n), rng.lognormal(1.5, 1, n)), {}


FAMILIES: dict[str, Callable[[Rng, int], Drawn]] = {
    "categorical": _categorical,
    "gaussian": _gaussian,
    "returns": _returns,
    "diagonal": _diagonal,
    "full": _full,
    "mixture": _mixture,
    "student": _student,
    "poisson": _poisson,
    "bernoulli": _bernoulli,
    "multinomial": _multinomial,
    "gamma": _gamma,
    "von mises": _von_mises,
}
HABITS = ("sticky", "very sticky", "haphazard", "cyclic")


def _transitions(rng: Rng, n: int, habit: str) -> np.ndarray:
    moves = rng.dirichlet(np.ones(n), n) * 0.9 + 0.1 / n
    if habit == "haphazard":
        return moves
    usual = np.roll(np.eye(n), 1, axis=1) if habit == "cyclic" else np.eye(n)
    rates = rng.uniform(0.05, 0.3, (n, 1)) / (10 if habit == "very sticky" else 1)
    return usual * (1 - rates) + moves * rates


class Simulation(NamedTuple):
    label: str
    truth: chmm.HMM
    x: chmm.Sequences
    options: dict[str, Any]

    def fit(self, **options: Any) -> chmm.Fit:
        family = type(self.truth.emissions)
        with warnings.catch_warnings(action="ignore", category=chmm.ConvergenceWarning):
            return chmm.fit(self.x, self.truth.n_states, family, **self.options, **options)

    def lead(self, fit: chmm.Fit) -> float:
        """How far the fit is ahead of EM from the true parameters, unless that collapses."""
        with warnings.catch_warnings(action="ignore", category=chmm.ConvergenceWarning):
            rival = chmm.baum_welch(self.truth, self.x, threads=1)
        if rival.model.emissions.collapsed != fit.model.emissions.collapsed:
            return np.inf if rival.model.emissions.collapsed else -np.inf
        return fit.log_likelihood - rival.log_likelihood


def simulate(family: str, seed: int, sizes: tuple[int, ...] = (2, 3, 4, 5, 6)) -> Simulation:
    rng = np.random.default_rng((seed, list(FAMILIES).index(family)))
    n, habit = int(rng.choice(sizes)), rng.choice(HABITS)
    emissions, options = FAMILIES[family](rng, n)
    truth = chmm.HMM(np.full(n, 1 / n), _transitions(rng, n, habit), emissions)
    total = int(rng.choice([200, 500, 1500])) * n
    length = int(rng.choice([total, total, 100, 10]))
    x = truth.sample([length] * (total // length), seed=rng).observations
    gaps = x.values.dtype.kind == "f" and rng.random() < 0.25
    if gaps:
        x.values[rng.random(x.values.shape) < 0.1] = np.nan
    label = f"{family} #{seed}: N={n}, {habit}, {len(x)} × {x[0].shape}{', gaps' * gaps}"
    return Simulation(label, truth, x, options)
