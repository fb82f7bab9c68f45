"""The emission families under test. test_families.py runs every entry through the same suite."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import stats

import chmm


@dataclass(frozen=True)
class Entry:
    build: Callable[[], chmm.Emissions]
    """A family of three well-separated states."""
    log_density: Callable[[Any, np.ndarray], np.ndarray]
    """From independent maths, for float rows of shape (T, D) with NaN for missing cells."""
    n_parameters: int
    outside: tuple[float, ...]
    """Values that the first column rejects, besides infinities."""
    prior: dict[str, Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)
    """For `pooled`."""
    units: dict[str, int] | None = None
    """If the data has units, the power of them that each parameter carries."""
    tolerance: float = 0.1
    """Of the parameters recovered from 30,000 steps, both relative and absolute."""
    freezes_singly: bool = True
    cells_go_missing: bool = True
    """Or else only whole rows do."""


def by_column(log_pdf, *names):
    """The oracle for independent columns, from a function of x and the named parameters."""

    def log_density(family, x):
        parameters = [getattr(family, name).reshape(family.n_states, -1) for name in names]
        missing = np.isnan(x)[:, None]
        logs = log_pdf(np.where(missing, 1, x[:, None]), *parameters)
        return np.where(missing, 0, logs).sum(axis=2)

    return log_density


def categorical(family, x):
    with np.errstate(divide="ignore"):
        logs = np.log(family.probs.T)[np.nan_to_num(x[:, 0]).astype(int)]
    return np.where(np.isnan(x), 0, logs)


def multinomial(family, x):
    logs = np.zeros((len(x), family.n_states))
    for pattern in np.unique(~np.isnan(x), axis=0):
        rows = np.all(~np.isnan(x) == pattern, axis=1)
        counts = x[rows][:, pattern]
        for state, probs in enumerate(family.probs[:, pattern] if pattern.sum() > 1 else []):
            logs[rows, state] = stats.multinomial.logpmf(counts, counts.sum(1), probs / probs.sum())
    return logs


def gamma_or_zero(x, shapes, scales, zero_probs):
    with np.errstate(divide="ignore"):
        positive = stats.gamma.logpdf(np.where(x > 0, x, 1), shapes, scale=scales)
        return np.where(x > 0, positive + np.log1p(-zero_probs), np.log(zero_probs))


poisson = by_column(stats.poisson.logpmf, "rates")
gamma = by_column(gamma_or_zero, "shapes", "scales", "zero_probs")
von_mises = by_column(stats.vonmises.logpdf, "concentrations", "means")


class Exponential(chmm.Emissions):
    """A family as a user would write it."""

    def __init__(self, scales):
        self.scales = np.asarray(scales, float)
        self.n_states = len(self.scales)

    @property
    def parameters(self):
        return {"scales": self.scales}

    def log_density(self, x):
        return -np.log(self.scales) - np.reshape(x, (-1, 1)) / self.scales

    def statistics(self, x, weights):
        return weights.sum(axis=0), x @ weights

    def estimate(self, statistics):
        return {"scales": statistics[1] / statistics[0]}

    @classmethod
    def pooled(cls, x, n_states):
        return cls(np.full(n_states, np.nanmean(x, dtype=float)))

    def sample(self, states, rng):
        return rng.exponential(self.scales[states])


PROBS = [[0.7, 0.1, 0.1, 0.1], [0.1, 0.6, 0.3, 0.0], [0.05, 0.05, 0.2, 0.7]]

FAMILIES = {
    "categorical": Entry(
        lambda: chmm.Categorical(PROBS), categorical, 8, (-1, 4, 0.5), {"pseudocount": [1, 2, 3, 4]}
    ),
    "poisson": Entry(
        lambda: chmm.Poisson([0.5, 9, 40]), poisson, 3, (-1, 0.5), {"shape": 30, "rate": 2}
    ),
    "poisson columns": Entry(
        lambda: chmm.Poisson([[1, 0, 200], [8, 3, 900], [20, 1, 1100]]),
        poisson,
        8,
        (-1, 0.5),
        {"shape": [2, 3, 400], "rate": 1},
    ),
    "multinomial": Entry(
        lambda: chmm.Multinomial(PROBS, 12),
        multinomial,
        8,
        (-1, 0.5),
        {"pseudocount": 9},
        cells_go_missing=False,
    ),
    "multinomial large": Entry(
        lambda: chmm.Multinomial([[0.3, 0.3, 0.4], [0.3, 0.35, 0.35], [0.35, 0.3, 0.35]], 1500),
        multinomial,
        6,
        (-1, 0.5),
        cells_go_missing=False,
    ),
    "bernoulli": Entry(
        lambda: chmm.Bernoulli([[0.9, 0.1, 0, 0.8], [0.1, 0.9, 0.5, 1], [0.1, 0.1, 0.9, 0.1]]),
        by_column(stats.bernoulli.logpmf, "probs"),
        10,
        (-1, 2, 0.5),
        {"pseudocount": 5},
    ),
    "gamma": Entry(
        lambda: chmm.Gamma([0.6, 8, 900], [0.5, 1, 0.03]),
        gamma,
        6,
        (-0.1,),
        {"weight": 5, "mean": 3, "shape": 2},
        units={"scales": 1},
    ),
    "gamma with zeros": Entry(
        lambda: chmm.Gamma(
            [[1, 3], [8, 0.7], [40, 20]], [[0.5, 1], [1, 2], [1, 1]], [[0.3, 0], [0.1, 0], [0, 0.2]]
        ),
        gamma,
        15,
        (-0.1,),
        {"weight": 2, "mean": [5, 4], "pseudocount": 3},
        units={"scales": 1},
    ),
    "von mises": Entry(
        lambda: chmm.VonMises([[0, 1], [2.9, -1], [-1.5, 2]], [[4, 0.7], [10, 2], [300, 30]]),
        von_mises,
        12,
        (1e7,),
        {"weight": 6, "mean": 1, "concentration": 2},
    ),
    "independent": Entry(
        lambda: chmm.Independent(
            [
                chmm.Gamma([0.6, 8, 90], [0.5, 1, 0.3]),
                chmm.Poisson([[1, 30], [8, 3], [20, 1]]),
                chmm.Categorical(PROBS),
            ]
        ),
        lambda family, x: (
            gamma(family.families[0], x[:, :1])
            + poisson(family.families[1], x[:, 1:3])
            + categorical(family.families[2], x[:, 3:])
        ),
        20,
        (-0.1,),
        {"0.weight": 5, "0.mean": 3, "1.shape": 4, "1.rate": 1, "2.pseudocount": 2},
        {"families": [chmm.Gamma, (chmm.Poisson, 2), chmm.Categorical]},
    ),
    "custom": Entry(
        lambda: Exponential([0.1, 3, 100]),
        by_column(lambda x, scales: stats.expon.logpdf(x, scale=scales), "scales"),
        3,
        (),
        units={"scales": 1},
        freezes_singly=False,
    ),
}
