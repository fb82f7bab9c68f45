"""Textbook expectation-maximisation."""

from collections.abc import Collection
from typing import Any

import numpy as np

from chmm import _checks
from chmm._model import HMM
from chmm._results import Counts
from chmm._training.convergence import has_converged, warn_unconverged
from chmm._training.data import Data
from chmm._training.naming import with_columns_of
from chmm._training.prior import Prior
from chmm._training.progress import Monitor, Progress
from chmm._training.result import Fit
from chmm._training.rules import Rules
from chmm._training.sources import NO_DATA, gathered, opened
from chmm._training.topology import restricted


def baum_welch(
    model: HMM,
    x: Any,
    *,
    max_iter: int = 1000,
    tol: float | None = 1e-4,
    labels: Any = None,
    weights: Any = None,
    frozen: Collection[str] = (),
    topology: Any = None,
    stationary: bool = False,
    prior: Prior | None = None,
    viterbi: bool = False,
    progress: Progress = False,
    threads: int | None = None,
) -> Fit:
    """Climb from `model` to a local maximum of the likelihood of `x`.

    An exception that interrupts it, such as `KeyboardInterrupt`, has the latest result as its
    `fit` attribute, or `None` there if no pass was finished.

    Args:
        model: Where to start. Its zero probabilities stay zero.
        x: One sequence, many, or `Batches` of them.
        max_iter: The most iterations to run. Running out gives a `ConvergenceWarning`.
        tol: Stop once an iteration gains less than this, and no more than the one before.
            `None` runs every iteration, without a warning.
        labels: The state at each step, shaped like `x`, with -1 or NaN where it is unknown.
            Named states may be given by name.
            The likelihood is then that of the observations and the labels together.
        weights: How many times each sequence counts.
        frozen: What to leave as it is: "start", "transitions" (with the end probabilities),
            "end", "emissions", or any of `model.emissions.parameters`.
        topology: A boolean (N, N) mask of the allowed moves, or "left-to-right": start in
            state 0, then stay or move to the next state.
        stationary: Whether the start is the stationary distribution of the transitions.
        prior: Maximise the posterior density. The history then includes the log prior.
        viterbi: Count along the best path alone. The history then holds that path's score.
        progress: True for a progress bar, or a function to call with each iteration's `Fit`.
        threads: The most threads to use.
    """
    if isinstance(model, HMM):
        model = with_columns_of(model, x.x if isinstance(x, Data) else x)
        if topology is not None:
            model = restricted(model, topology)._named(model._names)
    rules = Rules(model, frozen, stationary, prior)
    max_iter = _checks.whole_number("max_iter", max_iter)
    tol = None if tol is None else _checks.non_negative("tol", tol)
    data = opened(gathered(x, labels, weights), model, threads)
    model = rules.admitted(model)
    history: list[float] = []
    latest: tuple[HMM, Counts, int] | None = None

    def result(model: HMM, log_likelihood: float, n_steps: float, history: list[float]) -> Fit:
        if not n_steps:
            raise ValueError(NO_DATA)
        converged, n_free = has_converged(history, tol), rules.n_parameters(model)
        return Fit(model, log_likelihood, np.array(history), converged, n_free, n_steps)

    def so_far() -> Fit | None:
        if latest is None:
            return None
        model, counts, length = latest
        return result(model, counts.log_likelihood, counts.n_steps, history[:length])

    with Monitor(progress, so_far) as monitor:
        while viterbi or len(history) < max_iter:
            (counts,) = data.counts((model,), "best" if viterbi else "allowed")
            if not history and not counts.start.any():
                raise ValueError(NO_DATA)
            history.append(counts.log_likelihood + rules.log_prior(model))
            latest = model, counts, len(history)
            monitor.report()
            if has_converged(history, tol) or len(history) > max_iter:
                fit = so_far()
                break
            model = rules.updated(model, counts)
        else:
            ((score, n_steps),) = data.scores((model,))
            history.append(score + rules.log_prior(model))
            fit = result(model, score, n_steps, history)
        if viterbi:
            fit = result(model, *data.scores((model,))[0], history)

    assert fit is not None
    if not fit.converged and tol is not None:
        warn_unconverged(max_iter)
    return fit
