"""`chmm.sklearn` beside hmmlearn: its own tests, then answers from equal parameters."""

import inspect

import numpy as np
import pytest
from estimators import (
    ATTRIBUTES,
    KINDS,
    LENGTHS,
    TYPES,
    D,
    K,
    N,
    covariances,
    estimator,
    observations,
    parameters,
)
from hmmlearn import hmm
from numpy.testing import assert_allclose, assert_array_equal
from processes import run_python
from threadpoolctl import threadpool_limits

import chmm.sklearn


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """hmmlearn runs k-means even when it is given every parameter, and its threads spin."""
    with threadpool_limits(1):
        yield


def test_its_own_model_tests_pass(tmp_path, monkeypatch):
    """Each runs once, as `implementation` has no effect."""
    monkeypatch.chdir(tmp_path)
    script = """
        import sys, pytest
        options = "-q -p no:cacheprovider -p hmmlearn_suite -W ignore --pyargs hmmlearn.tests"
        sys.stdout, out = sys.stderr, sys.stdout
        class Tally:
            def pytest_terminal_summary(self, terminalreporter):
                print(len(terminalreporter.stats["passed"]), file=out)
        sys.exit(pytest.main([*options.split(), "-k", "not scaling"], [Tally()]))
    """
    assert int(run_python(script, OMP_NUM_THREADS="1")) >= 70


@pytest.mark.parametrize("name", hmm.__all__)
def test_the_constructors_match(name):
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (chmm.sklearn, hmm))
    assert [(p.name, p.kind) for p in ours.values()] == [(p.name, p.kind) for p in theirs.values()]
    changed = {key for key in ours if ours[key].default != theirs[key].default}
    assert changed <= {"min_covar", "covars_prior"}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_steps", "lengths"), [(400, LENGTHS), (400, None), (9, None)])
def test_answers_agree(kind, n_steps, lengths):
    ours, theirs = estimator(kind), estimator(kind, hmm)
    data = observations(kind)[:n_steps], lengths
    for method in "score", "predict", "predict_proba":
        assert_allclose(getattr(ours, method)(*data), getattr(theirs, method)(*data), atol=1e-10)
    for method in "score_samples", "decode":
        for a, b in zip(getattr(ours, method)(*data), getattr(theirs, method)(*data), strict=True):
            assert_allclose(a, b, atol=1e-10)
    assert_array_equal(ours.decode(*data, "map")[1], theirs.decode(*data, "map")[1])
    assert_allclose(ours.get_stationary_distribution(), theirs.get_stationary_distribution())
    uncounted = (N - 1) * (K - 1) * kind.startswith("GMM")  # it counts one state's weights
    assert_allclose(ours.aic(*data), theirs.aic(*data) + 2 * uncounted)
    assert_allclose(ours.bic(*data), theirs.bic(*data) + np.log(n_steps) * uncounted)


def assert_same_training(kind, n_iter=3, **options):
    x = observations(kind)
    ours = estimator(kind, n_iter=n_iter, tol=-np.inf, **options).fit(x, LENGTHS)
    theirs = estimator(kind, hmm, n_iter=n_iter, tol=-np.inf, **options).fit(x, LENGTHS)
    for name, values in parameters(ours).items():
        expected = getattr(theirs, name)
        if (kind, name) == ("Gaussian spherical", "covars_") and len(expected) > N:
            expected = expected[::D]  # it repeats each matrix
        assert_allclose(values, expected, rtol=1e-8, atol=1e-11, err_msg=name)
    return ours, theirs


@pytest.mark.parametrize("kind", KINDS)
def test_training_agrees_for_each_subset(kind):
    letters = estimator(kind).params
    # hmmlearn centres a mixture's new covariances on the old means, and its Gaussian gathers
    # no sums for "c" without "m".
    subsets = {"", *letters, *(letters.replace(letter, "") for letter in letters), letters}
    for params in sorted(subsets):
        if kind.startswith("GMM") and {"m", "c"} <= set(params):
            continue
        if kind.startswith("Gaussian") and "c" in params and "m" not in params:
            continue
        neutral = {"covars_prior": -(D + 2) / 2} if kind == "GMM spherical" else {}
        ours, theirs = assert_same_training(kind, params=params, **neutral)
        assert_allclose(ours.monitor_.history, theirs.monitor_.history)
        assert ours.monitor_.iter == 3


@pytest.mark.parametrize("strength", [0.3, 4.0, np.array([0.2, 1, 6])])
def test_dirichlet_priors_agree(strength):
    emitted = np.resize(strength, D) if np.ndim(strength) else strength
    chain = {"startprob_prior": strength, "transmat_prior": strength}
    assert_same_training("Categorical", emissionprob_prior=emitted, **chain)


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("scalar", [True, False])
def test_gaussian_priors_agree(kind, scalar):
    rng = np.random.default_rng(2)
    scatter = covariances(kind, (N,), rng)
    scatter = scatter[:, None] if kind == "spherical" else scatter
    assert_same_training(
        f"Gaussian {kind}",
        means_prior=0.5 if scalar else rng.normal(size=(N, D)),
        means_weight=3.0,
        covars_prior=0.7 if scalar else scatter,
        covars_weight=9,
    )


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("params", ["stmw", "stcw"])
def test_mixture_priors_agree(kind, params):
    rng = np.random.default_rng(2)
    spread = covariances(kind, (N, K), rng)
    matrices = kind in ("full", "tied")
    assert_same_training(
        f"GMM {kind}",
        params=params,
        weights_prior=rng.uniform(1, 5, (N, K)),
        means_prior=rng.normal(size=(N, K, D)),
        means_weight=rng.uniform(1, 5, (N, K)),
        covars_prior=spread if matrices else 2.5,
        covars_weight=2.5 if matrices else spread,
    )


def test_the_poisson_prior_is_conjugate():
    x, model = observations("Poisson"), estimator("Poisson", n_iter=1, tol=None)
    weights = model.predict_proba(x)
    model.set_params(lambdas_prior=30.0, lambdas_weight=4.0).fit(x)
    assert_allclose(model.lambdas_, (30 + weights.T @ x) / (4 + weights.sum(axis=0)[:, None]))


@pytest.mark.parametrize("kind", TYPES)
def test_covariances_alone_are_initialised_as_in_hmmlearn(kind):
    kind, options = f"Gaussian {kind}", {"init_params": "c", "n_iter": 0}
    x = observations(kind)
    ours, theirs = (estimator(kind, m, **options).fit(x).covars_ for m in (chmm.sklearn, hmm))
    if kind.endswith("spherical"):  # hmmlearn averages the covariances in with the variances
        theirs = np.tile(np.eye(D) * x.var(axis=0).mean(), (N, 1, 1))
    assert_allclose(ours, theirs, rtol=0.01)


@pytest.mark.parametrize(
    "kind", ["Categorical", "Poisson", "Multinomial", "Gaussian tied", KINDS[-3]]
)
def test_only_init_params_are_initialised(kind):
    x, before = observations(kind), parameters(estimator(kind))
    for letter in estimator(kind).params:
        after = parameters(estimator(kind, init_params=letter, n_iter=0).fit(x, LENGTHS))
        changed = {name for name in before if not np.array_equal(before[name], after[name])}
        assert changed == {ATTRIBUTES[letter]}
