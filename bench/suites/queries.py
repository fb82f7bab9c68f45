"""The further questions, beside Viterbi on the same input, and the Markov chain's solvers."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import chmm

from .. import models
from ..libraries.chmm import build
from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times

QUESTIONS: dict[str, Callable[..., Any]] = {
    "viterbi": lambda model, x, states: model.viterbi(x),
    "sample": lambda model, x, states: model.sample(getattr(x, "lengths", len(x)), seed=0),
    "10 best": lambda model, x, states: model.best_paths(x, 10),
    "10 draws": lambda model, x, states: model.sample_paths(x, 10, seed=0),
    "joint": lambda model, x, states: model.log_joint(x, states),
    "post. path": lambda model, x, states: model.posterior_path(x),
    "step scores": lambda model, x, states: model.step_log_likelihoods(x),
    "forecast": lambda model, x, states: model.forecast(x, [1, 10**9]),
    "residuals": lambda model, x, states: model.pseudo_residuals(x),
}
SOLVERS: dict[str, Callable[[Any], Any]] = {
    "stationary": lambda chain: chain.stationary(),
    "hitting": lambda chain: chain.hitting_times(0),
    "value": lambda chain: chain.value(np.arange(chain.n_states), 0.99),
}


def run(bench: Bench) -> list[Target]:
    _questions(bench)
    _solvers(bench)
    return []


def _row(bench: Bench, label: str, calls: dict[str, Any], unit: str, scale: float) -> None:
    columns = [LABEL_COLUMN, *((f"{name}, {unit}", ">16") for name in calls)]
    times = [best_times(call, budget=bench.budget / 4, min_runs=2)[0] for call in calls.values()]
    bench.report.row(columns, label, *(figure(scale * seconds) for seconds in times))


def _questions(bench: Bench) -> None:
    for name, n, emissions, total in (
        ("categorical", 4, models.categorical(4), 1_000_000),
        ("gaussian", 3, models.gaussian(3, 1), 1_000_000),
        ("categorical", 64, models.categorical(64), 100_000),
    ):
        for shape, lengths in (("long", [total]), ("batch", [100] * (total // 100))):
            if bench.pattern.search(label := f"queries {name} N={n} {shape}"):
                model = build(models.dense(n, emissions))
                x, states = model.sample(total if shape == "long" else lengths, seed=0)
                calls = {key: partial(ask, model, x, states) for key, ask in QUESTIONS.items()}
                _row(bench, label, calls, "ns", 1e9 / total)


def _solvers(bench: Bench) -> None:
    from scipy import sparse

    rng = np.random.default_rng(0)

    def line(n: int) -> Any:
        return sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(n, n))

    def scattered(n: int) -> Any:
        places = np.arange(n).repeat(5), rng.integers(n, size=5 * n)
        return sparse.csr_array((np.ones(5 * n), places), shape=(n, n)) + line(n)

    for name, make in {
        "dense N=8": lambda: rng.random((8, 8)),
        "dense N=1,000": lambda: rng.random((1000, 1000)),
        "line N=1,000,000": lambda: line(1_000_000),
        "grid N=150x150": lambda: sparse.kronsum(line(150), line(150)),
        "random N=50,000": lambda: scattered(50_000),
    }.items():
        if bench.pattern.search(label := f"chain {name}"):
            weights = make()
            chain = chmm.MarkovChain(sparse.diags_array(1 / weights.sum(axis=1)) @ weights)
            _row(
                bench, label, {key: partial(ask, chain) for key, ask in SOLVERS.items()}, "ms", 1e3
            )
