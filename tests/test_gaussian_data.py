"""Gaussian models of real series, against published and independently computed values."""

import numpy as np
import pytest
from normals import assert_climbs
from numpy.testing import assert_allclose

import chmm


def columns(data, name, *numbers):
    return np.genfromtxt(data / "series" / name, delimiter=",", skip_header=1, usecols=numbers)


def best_likelihood(x, n_states, kind):
    rng = np.random.default_rng(0)
    covariances = chmm.Gaussian.pooled(x, n_states, kind).covariances
    complete = x[~np.isnan(x.reshape(len(x), -1)).any(axis=1)]
    flat = np.full((n_states, n_states), 1 / n_states)
    best = -np.inf
    for _ in range(12):
        family = chmm.Gaussian(rng.choice(complete, n_states), covariances, kind)
        fit = chmm.baum_welch(chmm.HMM(flat[0], flat, family), x, tol=1e-7, max_iter=10_000)
        assert_climbs(fit.history)
        if not fit.model.emissions.collapsed:
            best = max(best, fit.log_likelihood)
    return best


@pytest.mark.parametrize(
    ("used", "n_states", "expected"),
    [((0,), 2, -1092.3995), ((0,), 3, -1050.3262), ((0, 1), 3, -1183.6761)],
)
def test_geyser(data, used, n_states, expected):
    x = columns(data, "geyser.csv", *used)
    assert_allclose(best_likelihood(x, n_states, "full"), expected, atol=1e-3)


def test_air_quality(data):
    x = columns(data, "airquality.csv", 1, 2, 3, 4)
    x[:, 0] = np.log(x[:, 0])
    assert np.isnan(x).sum() == 44
    assert_allclose(best_likelihood(x, 2, "diagonal"), -1870.97536, atol=1e-4)


def test_federal_funds_rate(data):
    x, filtered, smoothed = columns(data, "fedfunds.csv", 1, 3, 4).T
    rise, fall = 1 - 0.9820939, 0.0503587
    model = chmm.HMM(
        np.array([fall, rise]) / (rise + fall),
        [[1 - rise, rise], [fall, 1 - fall]],
        chmm.Gaussian([3.70877, 9.556793], 2.107562**2, kind="tied"),
    )
    assert_allclose(model.log_likelihood(x), -508.63592, atol=1e-5)
    assert_allclose(model.filter(x)[:, 0], filtered, atol=1e-5)
    assert_allclose(model.posteriors(x)[:, 0], smoothed, atol=1e-5)
