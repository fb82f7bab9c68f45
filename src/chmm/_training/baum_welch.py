"""Textbook expectation-maximisation."""

import warnings
from typing import Any

import numpy as np

from chmm import _checks, _inference
from chmm._engine import Op
from chmm._errors import ConvergenceWarning
from chmm._model import HMM
from chmm._training.result import Fit
from chmm._training.update import updated


def baum_welch(
    model: HMM,
    x: Any,
    *,
    max_iter: int = 1000,
    tol: float | None = 1e-4,
    threads: int | None = None,
) -> Fit:
    """Climb from `model` to a local maximum of the likelihood of `x`.

    Args:
        model: Where to start. Its zero probabilities stay zero.
        x: One sequence or many.
        max_iter: The most iterations to run. Running out gives a `ConvergenceWarning`.
        tol: Stop once an iteration gains less log-likelihood than this, and no more than the
            one before. `None` runs every iteration, without a warning.
        threads: The most threads to use.
    """
    if not isinstance(model, HMM):
        raise TypeError(f"model must be an HMM, not {model!r:.80}")
    max_iter = _checks.whole_number("max_iter", max_iter)
    tol = None if tol is None else _checks.non_negative("tol", tol)
    batch = model._read(x)
    if len(batch.values) == 0:
        raise ValueError("x has no observations to train on")

    n_parameters = model.n_parameters
    history: list[float] = []
    while len(history) < max_iter:
        counts = _inference.expected_counts(model, batch, threads)
        history.append(counts.log_likelihood)
        if has_converged(history, tol):
            break
        model = updated(model, counts)
    else:
        history.append(float(_inference.answer(model, Op.score, batch, threads)[0].sum()))

    converged = has_converged(history, tol)
    if not converged and tol is not None:
        message = f"the likelihood had not converged after max_iter={max_iter} iterations"
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
    return Fit(model, history[-1], np.array(history), converged, n_parameters, len(batch.values))


def has_converged(history: list[float], tol: float | None) -> bool:
    if tol is None or len(history) < 2:
        return False
    gain = history[-1] - history[-2]
    # Small gains that grow mean that the model is leaving a saddle point.
    growing = len(history) < 3 or gain > history[-2] - history[-3]
    return gain <= 0 or (gain < tol and not growing)
