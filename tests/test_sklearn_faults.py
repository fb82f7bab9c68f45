"""Inputs that hmmlearn gets wrong, given to `chmm.sklearn` under its default settings."""

import tracemalloc

import numpy as np
import pytest
from estimators import KINDS, TYPES, estimator, observations, parameters
from numpy.testing import assert_allclose, assert_array_equal

import chmm
from chmm.sklearn import GMMHMM, CategoricalHMM, GaussianHMM, MultinomialHMM, PoissonHMM

S = (0.5, 0.5), ((0.9, 0.1), (0.2, 0.8))
B = ((0.9, 0.1), (0.1, 0.9))
may_run_out = pytest.mark.filterwarnings("ignore::chmm.ConvergenceWarning")


def categorical(start, transitions, probs, **options):
    model = CategoricalHMM(len(start), **options)
    model.startprob_, model.transmat_, model.emissionprob_ = start, transitions, probs
    return model


def gaussian(start, transitions, means=(0, 5), **options):
    model = GaussianHMM(2, **options)
    model.startprob_, model.transmat_ = start, transitions
    model.means_, model.covars_ = np.c_[list(means)], np.ones((2, 1))
    return model


def three_states(seed, n_steps=600):
    transitions = 0.85 * np.eye(3) + 0.05
    truth = chmm.HMM(np.ones(3) / 3, transitions, chmm.Gaussian([0, 6, 12], [1, 1, 1]))
    return truth.sample(n_steps, seed).observations[:, None], truth


@pytest.mark.parametrize("implementation", ["log", "scaling"])
def test_underflow(implementation):
    options = {"implementation": implementation}
    model = categorical((1, 0), ((0.99, 0.01), (0, 1)), B, **options)
    score, posteriors = model.score_samples(np.repeat([1, 0], [400, 2000])[:, None])
    assert_allclose(score, -1155.864560801774, rtol=1e-11)
    assert_allclose(posteriors[-1], (0.99873737, 0.00126263), atol=1e-8)
    model = gaussian((1, 0), ((0.9, 0.1), (0, 1)), **options)
    assert_allclose(model.score(np.repeat([0, 5, 0], [1, 80, 200])), -1287.7226718006302, 1e-11)
    assert_allclose(gaussian(*S, **options).score([[0], [50], [5]]), -1018.4756606800383, 1e-11)
    expected = -(151.2**2) / 2 - np.log(2 * np.pi) + np.log(0.9 + 0.1 * np.exp(-12.5))
    assert_allclose(gaussian((1, 0), S[1], **options).score([[151.2], [0]]), expected, 1e-11)


def test_missing_values_and_empty_sequences():
    model, x = gaussian(*S), np.c_[[0.0, 5, 1, 4]]
    assert_allclose(model.score([[0], [5], [np.nan]]), -4.83354598883836, 1e-11)
    assert model.score(x, [2, 0, 2]) == model.score(x, [2, 2])


def test_an_impossible_sequence():
    model = categorical(*S, ((0.5, 0.5, 0), (0.1, 0.9, 0)), init_params="")
    x = np.c_[[0, 1, 0, 2, 1]], [2, 3]
    assert model.score(*x) == model.score(x[0]) == -np.inf
    for call in model.predict, model.predict_proba, model.fit:
        with pytest.raises(chmm.ImpossibleSequenceError, match=r"sequence 1 .* step 1"):
            call(*x)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: categorical(*S, B).score([[0], [-1]]), "row 1 is -1"),
        (lambda: categorical(*S, B).predict(np.c_[[0, 2]]), "row 1 is 2"),
        (lambda: CategoricalHMM(2).fit([[0], [1], [-1]]), "row 2 is -1"),
        (lambda: CategoricalHMM(2, n_features=2).fit([[0], [1], [2]]), "row 2 is 2"),
        (lambda: estimator("Gaussian diag").score(np.ones((4, 1))), "takes 4 columns"),
        (lambda: gaussian(S[0], ((1.2, -0.2), (0, 1))).score([[0]]), r"transmat_\[0, 1\] is -0.2"),
        (lambda: gaussian(*S).score([[0], [1]], [3, -1]), r"lengths\[1\] is -1"),
        (lambda: gaussian(S[0], np.transpose(S[1])).score([[0]]), "columns sum to 1"),
        (lambda: MultinomialHMM(2).fit([[0], [1], [2]]), "CategoricalHMM"),
        (lambda: estimator("Multinomial").score([[0], [1], [2]]), "CategoricalHMM"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_typed_row_is_renormalised():
    assert gaussian((0.50003, 0.5), S[1]).score([[0]]) == pytest.approx(-1.612, abs=1e-3)


@may_run_out
def test_idle_states():
    x = np.random.default_rng(0).normal(size=(30, 1))
    outlying = np.r_[x, [[500]]]
    assert len(GaussianHMM(2).fit(outlying).predict(outlying)) == 31
    model = gaussian(*S, (0, 1000), init_params="").fit(x)
    assert_allclose(model.means_[:, 0], (x.mean(), 1000))
    assert_allclose(model.covars_.ravel(), (x.var(), 1))


@pytest.mark.parametrize("family", [GaussianHMM, GMMHMM])
@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (0.002, 0)])
def test_units_do_not_matter(family, scale, shift):
    x = three_states(0)[0]
    plain, moved = family(3).fit(x), family(3).fit(x * scale + shift)
    assert_allclose((moved.means_ - shift) / scale, plain.means_, atol=1e-4)
    assert_allclose(moved.covars_ / scale**2, plain.covars_, rtol=1e-4)


@may_run_out
def test_degenerate_data():
    x = three_states(0)[0]
    repeated, tied = np.hstack((x, x)), np.r_[x[:100], np.full((30, 1), 3.0), x[100:]]
    assert np.isfinite(GaussianHMM(3, "full").fit(repeated).score(repeated))
    assert np.isfinite(GaussianHMM(4).fit(tied).score(tied))


def test_converged_is_honest():
    x = three_states(0)[0]
    with pytest.warns(chmm.ConvergenceWarning, match="n_iter=2"):
        model = gaussian(*S, (5, 6), init_params="", n_iter=2).fit(x)
    assert not model.monitor_.converged
    assert not gaussian(*S, (5, 6), init_params="", n_iter=2, tol=None).fit(x).monitor_.converged


def test_every_seed_finds_separate_states_in_one_order():
    x, truth = three_states(0)
    best = chmm.baum_welch(truth, x)
    for seed in range(20):
        model = GaussianHMM(3, random_state=seed).fit(x)
        assert model.monitor_.converged
        assert model.score(x) == pytest.approx(best.log_likelihood, abs=1e-3)
        assert_allclose(model.means_[:, 0], best.model.emissions.means, atol=1e-3)


@may_run_out
def test_default_fits_reach_the_best_known_optima(data):
    def column(name, *numbers):
        path = data / "series" / f"{name}.csv"
        return np.genfromtxt(path, delimiter=",", skip_header=1, usecols=numbers)

    for model, x, best in [
        (PoissonHMM(3), column("earthquakes", 1), -328.5275),
        (GaussianHMM(3), column("geyser", 0), -1050.3262),
        (GaussianHMM(3, "full"), column("geyser", 0, 1), -1183.6761),
    ]:
        assert model.fit(x).score(x) == pytest.approx(best, abs=0.05)


@may_run_out
def test_left_to_right_models_get_a_good_start():
    rng, means = np.random.default_rng(0), [4, 0, 4, 8, 2]
    pieces = [np.repeat(means, rng.integers(2, 7, 5))[:, None] for _ in range(30)]
    model = GaussianHMM(5, init_params="mc")
    model.startprob_, model.transmat_ = np.eye(5)[0], (np.eye(5) + np.eye(5, k=1)) / 2
    model.transmat_[4, 4] = 1
    model.fit([piece + rng.normal(0, 0.5, piece.shape) for piece in pieces])
    assert_allclose(model.means_[:, 0], means, atol=0.2)
    assert not np.tril(model.transmat_, -1).any()


@pytest.mark.parametrize("n_steps", [12, 300])
def test_decoding_by_largest_posterior_scores_the_path(n_steps):
    model, x = estimator("Categorical", algorithm="map"), observations("Categorical")[:n_steps]
    score, path = model.decode(x)
    factors = model.transmat_[path[:-1], path[1:]], model.emissionprob_[path, x[:, 0]]
    assert_allclose(score, np.log(np.r_[model.startprob_[path[0]], *factors]).sum())
    assert_array_equal(model.predict(x), path)


def test_a_mixture_trains_in_little_memory():
    model = estimator("GMM full", n_iter=1, tol=None)
    x = model.sample(200_000, 0)[0]
    tracemalloc.start()
    model.fit(x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


@pytest.mark.parametrize("kind", KINDS[-2 * len(TYPES) :])
def test_assigning_covars_to_itself_changes_nothing(kind):
    x = observations(kind)
    for model in estimator(kind), estimator(kind, tol=None).fit(x):
        score, before = model.score(x), parameters(model)["covars_"].copy()
        model.covars_ = model.covars_
        assert model.score(x) == score
        assert_array_equal(model.covars_, before)
