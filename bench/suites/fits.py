"""How often, and how quickly, a default fit finds the best optimum."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from .. import simulated
from ..problems import Problem, real_problems, speakers_recognised
from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench

N_SEEDS = 10
N_MODELS = 20  # of each family
TIMED = ("letters", "lambda phage")
HEADINGS = "found", "median, ms", "hmmlearn found", "its median, ms"
COLUMNS = [LABEL_COLUMN, *((heading, ">15") for heading in HEADINGS)]


def run(bench: Bench) -> list[Target]:
    folder = os.environ.get("CHMM_DATA")
    return [*(_real(bench, Path(folder)) if folder else ()), *_simulated(bench)]


def _trials(attempt: Callable[[int], bool], count: int) -> tuple[int, float]:
    """The number of successes, and the median time."""
    successes, times = 0, []
    for number in range(count):
        began = time.perf_counter()
        successes += attempt(number)
        times.append(time.perf_counter() - began)
    return successes, median(times)


def _ours(problem: Problem, seed: int) -> bool:
    return abs(problem.fit(seed).log_likelihood - problem.best) <= simulated.MARGIN


def _hmmlearn(problem: Problem, seed: int) -> bool:
    """One start, by the faster implementation, run until its default tolerance is met."""
    from hmmlearn import hmm

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    kind = {"covariance_type": "full"} if problem.family == "Gaussian" else {}
    estimator = getattr(hmm, f"{problem.family}HMM")(
        problem.n_states, n_iter=1000, random_state=seed, implementation="scaling", **kind
    )
    x = problem.x.reshape(len(problem.x), -1)
    x = x.astype(int) if problem.family == "Poisson" else x
    try:
        return abs(estimator.fit(x).score(x) - problem.best) <= simulated.MARGIN
    except ValueError:
        return False


def _real(bench: Bench, data: Path) -> Iterator[Target]:
    tallies = []
    for problem in real_problems(data):
        if not bench.pattern.search(label := f"fit {problem.name}"):
            continue
        found, seconds = _trials(partial(_ours, problem), N_SEEDS)
        tallies.append((found, label))
        peer = ["", ""]
        # It has no stationary start and no missing cells.
        if not (bench.alone or "stationary" in problem.options or np.isnan(problem.x).any()):
            its_found, its_seconds = _trials(partial(_hmmlearn, problem), N_SEEDS)
            peer = [f"{its_found}/{N_SEEDS}", figure(1e3 * its_seconds)]
            if problem.name in TIMED:
                yield Target(f"{label}: against one hmmlearn start", its_seconds / seconds, "x", 1)
        bench.report.row(COLUMNS, label, f"{found}/{N_SEEDS}", figure(1e3 * seconds), *peer)
    if tallies:
        found, where = min(tallies)
        yield Target("seeds that reach the best optimum: least", found, "", N_SEEDS, where=where)
    if bench.pattern.search("fit japanese vowels"):
        yield Target("Japanese vowels right, of 370", speakers_recognised(data, 0), "", 360)


def _simulated(bench: Bench) -> Iterator[Target]:
    matched = []
    for family in simulated.FAMILIES:
        if not bench.pattern.search(label := f"fit simulated {family}"):
            continue
        times = []
        for number in range(N_MODELS):
            simulation = simulated.simulate(family, bench.seed + number)
            began = time.perf_counter()
            fit = simulation.fit()
            times.append(time.perf_counter() - began)
            matched.append(simulation.lead(fit) > -simulated.MARGIN)
        found = f"{sum(matched[-N_MODELS:])}/{N_MODELS}"
        bench.report.row(COLUMNS, label, found, figure(1e3 * median(times)), "", "")
    if matched:
        share = 100 * sum(matched) / len(matched)
        yield Target("simulated fits that match EM from the truth", share, "%", 95)
