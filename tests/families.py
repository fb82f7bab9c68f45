"""The emission families under test. test_families.py runs every entry through the same suite."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import special, stats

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
    """The missing cells are one more outcome."""
    seen = ~np.isnan(x)
    counts = np.nan_to_num(x)
    rests = np.where(seen.all(axis=1), 0, (family.n_trials or 0) - counts.sum(axis=1))
    logs = special.gammaln(counts.sum(axis=1) + rests + 1) - special.gammaln(rests + 1)
    logs -= special.gammaln(counts + 1).sum(axis=1)
    logs = logs[:, None] + special.xlogy(counts[:, None], family.probs).sum(axis=2)
    return logs + special.xlogy(rests[:, None], ~seen @ family.probs.T)


def normal(family, x):
    """For each of the normal families, a pattern of missing cells at a time."""
    n, d = family.n_states, family.n_columns
    weights = getattr(family, "weights", np.ones((n, 1)))
    means = family.means.reshape(*weights.shape, d)
    spreads = family.dispersions if hasattr(family, "dof") else family.covariances
    if spreads.ndim == family.means.ndim:
        spreads = spreads.reshape(*means.shape, 1) * np.eye(d)
    spreads = spreads.reshape(*means.shape, d)
    logs = np.zeros((len(x), *weights.shape))
    for seen in np.unique(~np.isnan(x), axis=0):
        rows = np.all(~np.isnan(x) == seen, axis=1)
        for state, k in np.ndindex(weights.shape) if seen.any() else ():
            given = x[rows][:, seen], means[state, k, seen], spreads[state, k][np.ix_(seen, seen)]
            logs[rows, state, k] = (
                stats.multivariate_t.logpdf(*given, family.dof[state])
                if hasattr(family, "dof")
                else stats.multivariate_normal.logpdf(*given)
            )
    return special.logsumexp(logs, axis=2, b=weights)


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

    def mean(self):
        return self.scales

    def cdf(self, x):
        return stats.expon.cdf(x[:, None], scale=self.scales)


PROBS = [[0.7, 0.1, 0.1, 0.1], [0.1, 0.6, 0.3, 0.0], [0.05, 0.05, 0.2, 0.7]]
MEANS = np.array([[0, 1], [7, -2], [-3, 9]])
MATRICES = np.array([[[1, 0.5], [0.5, 2]], [[2, -0.6], [-0.6, 0.7]], [[0.5, 0.2], [0.2, 1]]])
VARIANCES = np.array([[1, 2], [2, 0.7], [0.5, 1]])
NORMAL_PRIOR = {"mean": 1, "mean_weight": 0.5, "scatter": 3, "scatter_weight": 4}


def normal_entry(build, n_parameters, spread="covariances", prior=NORMAL_PRIOR, **options):
    return Entry(build, normal, n_parameters, (), prior, options, {"means": 1, spread: 2})


def gaussian_entry(kind, covariances, n_parameters):
    return normal_entry(lambda: chmm.Gaussian(MEANS, covariances, kind), n_parameters, kind=kind)


def mixture_entry(kind, covariances, n_parameters):
    weights, means = [[0.3, 0.7], [0.5, 0.5], [0.6, 0.4]], 3 * MEANS[:, None] + [[0, 0], [6, 4]]
    covariances = np.stack((covariances, covariances[::-1]), axis=1)
    return normal_entry(
        lambda: chmm.GaussianMixture(weights, means, covariances, kind),
        n_parameters,
        prior={**NORMAL_PRIOR, "pseudocount": 3},
        kind=kind,
    )


def student_entry(kind, dispersions, n_parameters):
    return normal_entry(
        lambda: chmm.StudentT(MEANS, dispersions, [2, 3, 4], kind),
        n_parameters,
        "dispersions",
        kind=kind,
    )


FAMILIES = {
    "gaussian": normal_entry(lambda: chmm.Gaussian([0, 6, -9], [1, 2, 0.5]), 6),
    "gaussian full": gaussian_entry("full", MATRICES, 15),
    "gaussian diagonal": gaussian_entry("diagonal", VARIANCES, 12),
    "gaussian spherical": gaussian_entry("spherical", [1, 2, 0.5], 9),
    "gaussian tied": gaussian_entry("tied", MATRICES[0], 9),
    "gaussian tied-diagonal": gaussian_entry("tied-diagonal", [1, 2], 8),
    "gaussian tied-spherical": gaussian_entry("tied-spherical", 1.5, 7),
    "mixture full": mixture_entry("full", MATRICES, 33),
    "mixture diagonal": mixture_entry("diagonal", VARIANCES, 27),
    "student full": student_entry("full", MATRICES, 18),
    "student diagonal": student_entry("diagonal", VARIANCES, 15),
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
    ),
    "multinomial large": Entry(
        lambda: chmm.Multinomial([[0.3, 0.3, 0.4], [0.3, 0.35, 0.35], [0.35, 0.3, 0.35]], 1500),
        multinomial,
        6,
        (-1, 0.5),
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
