"""`chmm.sklearn`: beside chmm's own calls on large inputs, and beside hmmlearn on short ones."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

import chmm

from .. import models
from ..cases import Case, Data, Operation, batch_and_long
from ..families import Poisson
from ..libraries.chmm import prepare
from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times, settle

MODELS = {  # with the steps of a large input
    "categorical N=4": (models.dense(4, models.categorical(4)), 1_000_000),
    "gaussian N=3 D=1": (models.dense(3, models.gaussian(3, 1)), 1_000_000),
    "gaussian N=8 D=13 full": (models.dense(8, models.gaussian(8, 13, full=True)), 100_000),
    "mixture N=4 K=3 D=5": (models.dense(4, models.mixture(4, 3, 5, full=False)), 200_000),
    "poisson N=3": (models.dense(3, Poisson(np.array([4.0, 13.0, 30.0]))), 1_000_000),
}
METHODS = {
    Operation.LIKELIHOOD: "score",
    Operation.VITERBI: "predict",
    Operation.POSTERIORS: "predict_proba",
}
COLUMNS = [LABEL_COLUMN, ("µs", ">10"), ("rival µs", ">10"), ("ratio", ">8")]
REPEATS = 20  # of a short call, for each reading of the clock


def run(bench: Bench) -> list[Target]:
    targets = []
    if large := list(_large(bench)):
        ratio, where = max((1 / ratio, where) for ratio, where in large)
        targets.append(Target("sklearn: time over native", ratio, at_most=1.2, where=where))
    if not bench.alone:
        for name, ratios, bound in ("short calls", _short, 10), ("default fits", _fits, None):
            if found := list(ratios(bench)):
                ratio, where = min(found)
                targets.append(
                    Target(f"sklearn: {name} against hmmlearn", ratio, "x", bound, None, where)
                )
    return targets


def _estimator(case: Case, **library: Any) -> Any:
    from ..libraries.hmmlearn import estimator_for

    return estimator_for(case.model, "scaling", **library).set_params(tol=-np.inf)


def _call(estimator: Any, data: Data, operation: Operation) -> Callable[[], Any]:
    inputs = data.values.reshape(data.n_steps, -1), data.lengths if len(data.lengths) > 1 else None
    if operation == Operation.EM:
        return lambda: copy.copy(estimator).fit(*inputs)
    return partial(getattr(estimator, METHODS[operation]), *inputs)


def _race(
    bench: Bench, label: str, *calls: Callable[[], Any], repeats: int = 1
) -> tuple[float, str]:
    """How many times faster the first call is than the second."""
    settle()
    loops = [lambda call=call: [call() for _ in range(repeats)] for call in calls]
    ours, rival = (1e6 * s / repeats for s in best_times(*loops, budget=bench.budget))
    bench.report.row(COLUMNS, label, figure(ours), figure(rival), f"{rival / ours:.2f}")
    return rival / ours, label


def _large(bench: Bench) -> Iterator[tuple[float, str]]:
    cases = (c for name, size in MODELS.items() for c in batch_and_long(f"sklearn {name}", *size))
    for case, data, operation in bench.select(cases):
        ours = _call(_estimator(case, hmm=chmm.sklearn), data, operation)
        yield _race(
            bench, f"{case.label} {operation}", ours, prepare(case.model, data, operation).run
        )


def _short(bench: Bench) -> Iterator[tuple[float, str]]:
    cases = (
        Case(f"sklearn {name} short T={length}", model, np.array([length]))
        for name, (model, _) in MODELS.items()
        for length in (10, 100)
    )
    for case, data, operation in bench.select(cases):
        if operation in METHODS:
            pair = _estimator(case, hmm=chmm.sklearn), _estimator(case)
            ours, rival = (_call(estimator, data, operation) for estimator in pair)
            label = f"{case.label} {operation}"
            if not np.allclose(ours(), rival(), rtol=1e-8):
                bench.disagreements.append(f"{label}: hmmlearn's answer differs")
            yield _race(bench, label, ours, rival, repeats=REPEATS)


def _fits(bench: Bench) -> Iterator[tuple[float, str]]:
    """From scratch. chmm searches many starts, where hmmlearn climbs from one."""
    from hmmlearn import hmm

    for n_steps in 1_000, 100_000:
        case = Case(
            f"sklearn default fit T={n_steps}", MODELS["gaussian N=3 D=1"][0], np.array([n_steps])
        )
        if bench.pattern.search(case.label):
            x = case.draw().values
            fits = (partial(_fitted, library, x) for library in (chmm.sklearn, hmm))
            yield _race(bench, case.label, *fits)


def _fitted(library: Any, x: Any) -> Any:
    with warnings.catch_warnings(action="ignore", category=chmm.ConvergenceWarning):
        return library.GaussianHMM(3, random_state=0).fit(x)
