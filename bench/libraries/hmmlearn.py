"""hmmlearn, with scaling (its fastest form) and in log space (its default)."""

from __future__ import annotations

import copy
import logging
from functools import partial
from typing import Any

import numpy as np
from hmmlearn import hmm

from ..cases import Data, Model, Operation
from ..families import Categorical, Gaussian, GaussianMixture, Poisson
from . import HMMLEARN_DEFAULT, Call, Library

logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # it objects to fitting a short trial


class _GMMHMM(hmm.GMMHMM):  # type: ignore[misc, unused-ignore]
    def _init(self, values: Any, lengths: Any = None) -> None:
        """Skip the k-means that `fit` runs, and discards, even when every parameter is given."""


def estimator_for(model: Model, implementation: str, hmm: Any = hmm) -> Any:
    """`hmm` may be another module with the same classes."""
    common = {
        "n_components": len(model.start),
        "implementation": implementation,
        "init_params": "",
        "n_iter": 1,
    }
    match family := model.emissions:
        case Categorical(probs):
            estimator = hmm.CategoricalHMM(n_features=probs.shape[1], **common)
            estimator.emissionprob_ = probs
        case Poisson(rates):
            estimator = hmm.PoissonHMM(**common)
            estimator.lambdas_ = rates[:, None]
        case Gaussian(means, covariances):
            kind = "full" if family.is_full else "diag"
            estimator = hmm.GaussianHMM(covariance_type=kind, covars_prior=0, **common)
            estimator.means_, estimator.covars_ = means, covariances
        case GaussianMixture(weights, means, covariances):
            kind = "full" if family.is_full else "diag"
            mixture = _GMMHMM if issubclass(_GMMHMM, hmm.GMMHMM) else hmm.GMMHMM
            estimator = mixture(n_mix=weights.shape[1], covariance_type=kind, **common)
            estimator.weights_, estimator.means_, estimator.covars_ = weights, means, covariances
    estimator.startprob_, estimator.transmat_ = model.start, model.transitions
    return estimator


def _parameters(model: Model, fitted: Any) -> tuple[Any, ...]:
    chain = fitted.startprob_, fitted.transmat_
    match family := model.emissions:
        case Categorical():
            return *chain, fitted.emissionprob_
        case Poisson():
            return *chain, fitted.lambdas_[:, 0]
        case Gaussian():
            matrices = fitted.covars_
            covariances = matrices if family.is_full else np.diagonal(matrices, axis1=1, axis2=2)
            return *chain, fitted.means_, covariances
        case GaussianMixture():
            # hmmlearn centres the new covariances on the old means; move them to the new ones.
            moved = fitted.means_ - family.means
            excess = moved[..., None] * moved[..., None, :] if family.is_full else moved * moved
            return *chain, fitted.weights_, fitted.means_, fitted.covars_ - excess


def prepare(implementation: str, model: Model, data: Data, operation: Operation) -> Call | None:
    if operation == Operation.VITERBI and implementation == "scaling":
        return None  # the same code as in log space
    estimator = estimator_for(model, implementation)
    inputs = data.values.reshape(data.n_steps, -1), data.lengths

    def iterate() -> Any:
        # `fit` rebinds the parameters, so a shallow copy keeps the starting point.
        with np.errstate(invalid="ignore", divide="ignore"):  # for states that are never reached
            return copy.copy(estimator).fit(*inputs)

    return {
        Operation.LIKELIHOOD: Call(partial(estimator.score, *inputs)),
        Operation.VITERBI: Call(partial(estimator.predict, *inputs)),
        Operation.POSTERIORS: Call(partial(estimator.predict_proba, *inputs)),
        Operation.EM: Call(iterate, partial(_parameters, model)),
    }[operation]


LIBRARIES = [
    Library("hmmlearn", partial(prepare, "scaling")),
    Library(HMMLEARN_DEFAULT, partial(prepare, "log")),
]
