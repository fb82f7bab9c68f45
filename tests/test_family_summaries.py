"""Every family's mean and distribution function, against its own samples."""

import numpy as np
import pytest
from families import FAMILIES
from numpy.testing import assert_allclose
from scipy import stats
from test_families import chain

import chmm

N_DRAWS = 4000


@pytest.fixture(params=FAMILIES)
def family(request):
    return FAMILIES[request.param].build()


def draws(family, state):
    return family.sample(np.full(N_DRAWS, state), np.random.default_rng(state))


def test_the_mean_is_that_of_the_samples(family):
    for state, mean in enumerate(family.mean()):
        x = draws(family, state)
        assert np.shape(mean) == x.shape[1:]
        errors = np.sin(x - mean) if isinstance(family, chmm.VonMises) else x - mean
        assert np.all(abs(errors.mean(axis=0)) <= 5 * errors.std(axis=0) / N_DRAWS**0.5)


def test_the_cdf_is_the_rank_among_the_samples(family):
    for state in range(family.n_states):
        x = draws(family, state)
        found = family.cdf(x)[:, state].reshape(x.shape)
        assert_allclose(found, stats.rankdata(x, "max", axis=0) / N_DRAWS, atol=0.035)


def test_residuals_of_the_true_model_are_standard_normal(family):
    model = chain(family)
    x = model.sample(N_DRAWS, seed=1).observations.astype(float)
    x[::50] = np.nan
    for given in ("past", "others"):
        scores = model.pseudo_residuals(x, given, seed=1).reshape(x.shape)
        assert np.array_equal(np.isnan(scores), np.isnan(x))
        assert stats.kstest(scores, "norm", nan_policy="omit").pvalue.min() > 1e-4


def test_a_forecast_describes_the_next_sample(family):
    model = chain(family)
    forecast = model.forecast([], 1)
    x = model.sample([1] * N_DRAWS, seed=0).observations.values
    if isinstance(family, chmm.VonMises):
        assert_allclose(forecast.mean[0], np.angle(np.exp(1j * x).mean(axis=0)), atol=0.25)
    else:
        assert np.all(abs(forecast.mean[0] - x.mean(axis=0)) <= 5 * x.std(axis=0) / N_DRAWS**0.5)
    assert_allclose(
        forecast.log_density(x[:3])[0], model.log_likelihood(chmm.Sequences(x[:3, None]))
    )
    if family._has_quantiles:
        for q in (0.23, 0.91):
            bound = forecast.quantile(q)[0]
            assert np.all((x < bound).mean(axis=0) < q + 0.03)
            assert np.all((x <= bound).mean(axis=0) > q - 0.03)


@pytest.mark.parametrize(
    ("family", "law", "x"),
    [
        (chmm.Gaussian([2], [9]), stats.norm(2, 3), [-70, 2, 3, 80]),
        (chmm.GaussianMixture([[0.3, 0.7]], [[2, 2]], [[9, 9]]), stats.norm(2, 3), [-70, 3, 80]),
        (chmm.StudentT([2], [9], 4), stats.t(4, 2, 3), [-1e9, 3, 1e20]),
        (chmm.Poisson([90]), stats.poisson(90), [0, 90, 300]),
        (chmm.Poisson([2]), stats.poisson(2), [0, 3, 3, 1, 2, 0]),
        (chmm.Gamma([3], [2]), stats.gamma(3, scale=2), [1e-9, 5, 600]),
    ],
)
def test_both_tails_keep_their_digits(family, law, x):
    x = np.array(x, float)
    assert_allclose(family.cdf(x)[:, 0], law.cdf(x), rtol=1e-10)
    assert_allclose(family._tails(x[:, None])[1].ravel(), law.sf(x), rtol=1e-10)


def test_a_multinomial_count_is_binomial():
    found = chmm.Multinomial([[0.2, 0.3, 0.5]], 10).cdf(np.array([[1, 2, 3], [1, np.nan, 3]]))
    assert_allclose(found[:, 0, 0], stats.binom.cdf(1, [6, 10], 0.2))


def test_named_symbols():
    probs = [[0.5, 0.25, 0.25]] * 3
    letters, dice = (chain(chmm.Categorical(probs, symbols)) for symbols in ("cab", [6, 2, 4]))
    assert_allclose(dice.forecast([6], 1).mean, [4.5])
    ahead = letters.forecast("abc", 1)
    assert_allclose(np.exp(ahead.log_density(["c", "b"])), [[0.5, 0.25]])
    assert_allclose(letters.pseudo_residuals("cb"), stats.norm.ppf([0.25, 0.875]))
    with pytest.raises(TypeError, match="no mean"):
        _ = ahead.mean
    with pytest.raises(TypeError, match="no quantiles"):
        ahead.quantile(0.5)
    both = chain(chmm.Independent([letters.emissions, chmm.Gaussian([1] * 3, [1] * 3)]))
    assert_allclose(both.forecast([["a", 0.5]], 1).cdf(["a", 1.0]), [[[0.75, 0.5]]])


def test_a_family_without_a_cdf_says_so():
    model = chain(chmm.Precomputed(3))
    with pytest.raises(TypeError, match="Precomputed has no cdf"):
        model.pseudo_residuals(np.zeros((2, 3)))
    with pytest.raises(TypeError, match="Precomputed has no mean"):
        _ = model.forecast(np.zeros((2, 3)), 1).mean
