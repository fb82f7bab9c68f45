"""Estimators with equal parameters, from hmmlearn and from chmm, and data for them."""

import numpy as np
import pytest

import chmm

pytest.importorskip("hmmlearn")  # and with it, scikit-learn

N, K, D = 3, 2, 4
TYPES = ("spherical", "diag", "full", "tied")
KINDS = [
    "Categorical",
    "Multinomial",
    "Poisson",
    *(f"{name} {kind}" for name in ("Gaussian", "GMM") for kind in TYPES),
]
ATTRIBUTES = {
    "s": "startprob_",
    "t": "transmat_",
    "e": "emissionprob_",
    "l": "lambdas_",
    "m": "means_",
    "c": "covars_",
    "w": "weights_",
}
LENGTHS = [120, 1, 79, 200]


def covariances(kind, axes, rng):
    if kind in ("spherical", "diag"):
        return rng.uniform(0.5, 2, axes + (D,) * (kind == "diag"))
    roots = rng.normal(0, 0.4, (*(axes if kind == "full" else axes[:-1]), D, D))
    return roots @ roots.swapaxes(-1, -2) + np.eye(D)


def estimator(kind, library=chmm.sklearn, **options):
    name, _, covariance_type = kind.partition(" ")
    rng = np.random.default_rng(0)
    if covariance_type:
        options["covariance_type"] = covariance_type
    own = {"GMM": {"n_mix": K}, "Multinomial": {"n_trials": 7}, "Gaussian": {"covars_prior": 0}}
    model = getattr(library, f"{name}HMM")(N, **{"init_params": ""} | own.get(name, {}) | options)
    model.startprob_ = rng.dirichlet(np.full(N, 5))
    model.transmat_ = rng.dirichlet(np.full(N, 5), N)
    if covariance_type:
        axes = (N, K) if name == "GMM" else (N,)
        model.means_ = rng.normal(0, 2, (*axes, D))
        model.covars_ = covariances(covariance_type, axes, rng)
        if name == "GMM":
            model.weights_ = rng.dirichlet(np.full(K, 5), N)
    elif name == "Poisson":
        model.lambdas_ = rng.uniform(1, 9, (N, D))
    else:
        model.emissionprob_ = rng.dirichlet(np.full(D, 2), N)
    return model


def observations(kind):
    return estimator(kind).sample(sum(LENGTHS), random_state=1)[0]


def parameters(model):
    return {name: getattr(model, name) for name in ATTRIBUTES.values() if hasattr(model, name)}
