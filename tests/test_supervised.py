"""Known states, for the families that need more than counting."""

import numpy as np
import pytest
from normals import KINDS, sticky
from numpy.testing import assert_allclose
from scipy import stats

import chmm

STATES = np.repeat([0, 1, 0, 1], 100)


@pytest.mark.parametrize("gap", [5, 1e6, 1e9])
@pytest.mark.parametrize("kind", ["full", "diagonal"])
def test_far_apart_gaussians_are_exact(kind, gap):
    x = np.random.default_rng(0).normal(size=(400, 2)) + gap * STATES[:, None]
    fitted = chmm.fit_supervised(x, STATES, chmm.Gaussian, kind=kind).emissions
    for state in range(2):
        own = x[state == STATES] - gap * state
        expected = np.cov(own.T, bias=True) if kind == "full" else own.var(axis=0)
        assert_allclose(fitted.means[state], own.mean(axis=0) + gap * state, 1e-12)
        assert_allclose(fitted.covariances[state], expected, 1e-9)


def test_far_apart_gammas_are_exact():
    x = np.random.default_rng(0).gamma(1000, np.array([1e-100, 1e100])[STATES])
    fitted = chmm.fit_supervised(x, STATES, chmm.Gamma).emissions
    units = 1e-97, 1e103
    expected = [stats.gamma.fit(x[k == STATES] / units[k], floc=0)[0] for k in range(2)]
    assert_allclose(fitted.shapes, expected, 1e-8)


@pytest.mark.parametrize("gap", [30, 1e6])
def test_each_state_gets_its_own_components(gap):
    """They differ across the direction that tells the states apart."""
    means = np.array([[[0, -8], [0, 0], [0, 8]], [[gap, -9], [gap, 1], [gap, 7]]])
    truth = chmm.GaussianMixture([[0.2, 0.3, 0.5]] * 2, means, np.ones((2, 3, 2)))
    x, states = sticky(truth).sample(4000, seed=0)
    options = {"kind": "diagonal", "n_components": 3}
    fitted = chmm.fit_supervised(x, states, chmm.GaussianMixture, **options).emissions
    assert_allclose(np.sort(fitted.means[..., 1]), means[..., 1], atol=0.2)


@pytest.mark.parametrize("family", [chmm.Gaussian, chmm.StudentT, chmm.GaussianMixture])
@pytest.mark.parametrize("kind", KINDS)
def test_a_state_that_is_never_seen_keeps_the_pooled_means(family, kind):
    x = np.random.default_rng(0).standard_t(3, size=(400, 2)) + 9 * STATES[:, None]
    fitted = chmm.fit_supervised(x, STATES, family, n_states=3, kind=kind).emissions
    assert fitted.kind == kind
    assert_allclose(fitted.means[2], family.pooled(x, 3, kind=kind).means[2])


def test_weights_of_zero_leave_nothing_to_count():
    with pytest.raises(ValueError, match="no observations"):
        chmm.fit_supervised([STATES, np.zeros(0)], STATES, chmm.Poisson, weights=[0, 1])


def test_a_path_serves_as_labels():
    x = STATES * 9.0 + np.arange(400) % 2
    model = chmm.fit_supervised(x, STATES, chmm.Gaussian)
    path = model.viterbi(x)
    for again in (
        chmm.fit_supervised(x, path, chmm.Gaussian),
        chmm.baum_welch(model, x, labels=path).model,
        chmm.fit(x, 2, chmm.Gaussian, labels=path, effort=0.2).model,
    ):
        assert_allclose(again.emissions.means, [0.5, 9.5])
