"""The other emission families, beside their log-densities in NumPy.

The baseline only fills the (T, N) table, with no recursion and no checks, whereas each of chmm's
figures is for the whole operation. Two more tables have no baseline: what missing cells cost, and
what an EM iteration costs besides its sweep.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from statistics import geometric_mean
from typing import Any

import numpy as np

import chmm

from .. import models
from ..families import Array
from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times, settle

SHAPES = [(3, 1, 500_000), (12, 8, 50_000)]  # states, columns, steps
HEADINGS = "likelihood, ns", "viterbi", "posteriors", "em", "NumPy table", "ratio"
COLUMNS = [LABEL_COLUMN, *((heading, ">14") for heading in HEADINGS)]
GAP_SHAPES = [(4, 3, 40_000), (8, 13, 10_000), (8, 200, 400)]
GAP_HEADINGS = "likelihood, ns", "30% missing", "counts", "30% missing"
GAP_COLUMNS = [LABEL_COLUMN, *((heading, ">14") for heading in GAP_HEADINGS)]
STEP_SIZES = 2, 8, 64, 256
STEP_COLUMNS = [LABEL_COLUMN, *((f"N={n}, us", ">14") for n in STEP_SIZES)]
LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(200)])

log_gamma = np.vectorize(math.lgamma)


def poisson(rates: Array, x: Array) -> Any:
    return x.astype(float) @ np.log(rates).T - rates.sum(1) - LOG_FACTORIALS[x].sum(1)[:, None]


def multinomial(probs: Array, x: Array) -> Any:
    orders = LOG_FACTORIALS[x.sum(1)] - LOG_FACTORIALS[x].sum(1)
    return x.astype(float) @ np.log(probs).T + orders[:, None]


def bernoulli(probs: Array, x: Array) -> Any:
    return x.astype(float) @ np.log(probs / (1 - probs)).T + np.log1p(-probs).sum(1)


def gamma(shapes: Array, scales: Array, x: Array) -> Any:
    constants = (log_gamma(shapes) + shapes * np.log(scales)).sum(1)
    return np.hstack((np.log(x), x)) @ np.hstack((shapes - 1, -1 / scales)).T - constants


def von_mises(means: Array, concentrations: Array, x: Array) -> Any:
    weights = np.hstack((concentrations * np.cos(means), concentrations * np.sin(means)))
    constants = np.log(2 * np.pi * np.i0(concentrations)).sum(1)
    return np.hstack((np.cos(x), np.sin(x))) @ weights.T - constants


def student(means: Array, dispersions: Array, dof: float, x: Array) -> Any:
    power, weights = (dof + x.shape[1]) / 2, 1 / (dof * dispersions)
    distances = np.hstack((x * x, x)) @ np.hstack((weights, -2 * means * weights)).T
    peaks = math.lgamma(power) - math.lgamma(dof / 2) + np.log(weights / np.pi).sum(1) / 2
    return peaks - power * np.log1p(distances + (means * means * weights).sum(1))


def families(n: int, d: int) -> Iterator[tuple[chmm.Emissions, Callable[[Array], Any]]]:
    rng = np.random.default_rng(0)
    sizes, shares = rng.uniform(1, 20, (n, d)), rng.uniform(0.1, 0.9, (n, d))
    angles, probs = rng.uniform(-3, 3, (n, d)), models.distributions(n, max(d, 4), 0)
    yield chmm.Poisson(sizes), partial(poisson, sizes)
    yield chmm.Multinomial(probs, 20), partial(multinomial, probs)
    yield chmm.Bernoulli(shares), partial(bernoulli, shares)
    yield chmm.Gamma(sizes, shares), partial(gamma, sizes, shares)
    yield chmm.VonMises(angles, sizes), partial(von_mises, angles, sizes)
    yield chmm.StudentT(angles, shares, 4), partial(student, angles, shares, 4)


def _gaussian(n: int, d: int, full: bool) -> chmm.Gaussian:
    plain = models.gaussian(n, d, full=full)
    return chmm.Gaussian(plain.means, plain.covariances)


def _model(family: chmm.Emissions) -> chmm.HMM:
    start, moves, _ = models.dense(family.n_states, models.categorical(family.n_states))
    return chmm.HMM(start, moves, family)


def _time_gaps(bench: Bench) -> None:
    for (n_states, n_columns, n_steps), full in product(GAP_SHAPES, (False, True)):
        label = f"gaps Gaussian N={n_states} D={n_columns} {'full' if full else 'diagonal'}"
        if not bench.pattern.search(label):
            continue
        model = _model(_gaussian(n_states, n_columns, full))
        x = model.sample(n_steps, seed=0).observations
        gappy = np.where(np.random.default_rng(0).random(x.shape) < 0.3, np.nan, x)
        batches = [chmm.Sequences(rows, [n_steps // 16] * 16) for rows in (x, gappy)]
        calls = product((model.log_likelihood, model.expected_counts), batches)
        settle()
        times = best_times(*(partial(*call, threads=1) for call in calls), budget=bench.budget / 4)
        bench.report.row(GAP_COLUMNS, label, *(figure(1e9 * t / n_steps) for t in times))


def _time_m_steps(bench: Bench) -> None:
    builders: dict[str, Callable[[int], chmm.Emissions]] = {
        "Categorical": lambda n: chmm.Categorical(models.categorical(n).probs),
        "Gaussian D=13 diagonal": partial(_gaussian, d=13, full=False),
        "Gaussian D=13 full": partial(_gaussian, d=13, full=True),
    }
    for place, (family, _) in enumerate(families(1, 1)):
        builders[type(family).__name__] = lambda n, place=place: list(families(n, 1))[place][0]
    for name, build in builders.items():
        if not bench.pattern.search(label := f"m_step {name}"):
            continue
        times = []
        for model in (_model(build(n)) for n in STEP_SIZES):
            counts = model.expected_counts(model.sample(60 * model.n_states, 0).observations)
            times += best_times(partial(chmm.m_step, model, counts), budget=bench.budget / 8)
        bench.report.row(STEP_COLUMNS, label, *(figure(1e6 * seconds) for seconds in times))


def run(bench: Bench) -> list[Target]:
    ratios = []
    for n_states, n_columns, n_steps in SHAPES:
        for family, baseline in families(n_states, n_columns):
            label = f"family {type(family).__name__} N={n_states} D={family.n_columns}"
            if not bench.pattern.search(label):
                continue
            model = _model(family)
            x = model.sample(n_steps, seed=0).observations
            if not np.allclose(family.log_density(x[:1000]), baseline(x[:1000])):
                bench.disagreements.append(f"{label}: chmm and NumPy give different densities")
                continue
            iterate = partial(chmm.baum_welch, model, max_iter=1, tol=None)
            calls: list[Callable[[Array], Any]]
            calls = [model.log_likelihood, model.viterbi, model.posteriors, iterate, baseline]
            settle()
            times = [best_times(partial(call, x), budget=bench.budget / 4)[0] for call in calls]
            ratios.append(times[-1] / times[0])
            figures = [*(1e9 * seconds / n_steps for seconds in times), ratios[-1]]
            bench.report.row(COLUMNS, label, *map(figure, figures))
    _time_gaps(bench)
    _time_m_steps(bench)
    label = "other families, likelihood against NumPy's table: geometric mean"
    return [Target(label, geometric_mean(ratios))] if ratios else []
