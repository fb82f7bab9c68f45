"""What is particular to `Independent`. The shared family tests cover the rest."""

import pickle

import numpy as np
import pytest
from families import Exponential

import chmm
from chmm._training.parameters import combined

CHAIN = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]
WEATHER = chmm.Categorical([[0.8, 0.2], [0.3, 0.7]], symbols=["dry", "wet"])
READINGS = chmm.Gaussian([[0, 1], [4, -2]], [[[1, 0.5], [0.5, 1]], [[2, 0], [0, 1]]])
MIXED = chmm.Independent([WEATHER, READINGS, Exponential([1, 9])])


def test_text_and_numbers_side_by_side():
    rows = [["dry", 0.1, 1, 0.5], [None, 3.5, np.nan, 7], ["wet", None, None, None]]
    expected = (
        WEATHER.log_density(["dry", None, "wet"])
        + READINGS.log_density([[0.1, 1], [3.5, np.nan], [np.nan, np.nan]])
        + np.nan_to_num(Exponential([1, 9]).log_density([0.5, 7, np.nan]))
    )
    for family in (MIXED, pickle.loads(pickle.dumps(MIXED))):
        np.testing.assert_allclose(family.log_density(rows), expected, rtol=1e-14)
    stream = chmm.HMM(*CHAIN, MIXED).stream()
    np.testing.assert_allclose(
        [stream.update(r) for r in rows], chmm.HMM(*CHAIN, MIXED).filter(rows)
    )


def test_fit_from_scratch_with_groups():
    x = chmm.HMM(*CHAIN, MIXED).sample(3000, seed=0).observations
    families = [chmm.Categorical, (chmm.Gaussian, 2, {"kind": "full"}), Exponential]
    weather, readings, waits = chmm.fit(
        x, 2, chmm.Independent, families=families
    ).model.emissions.families
    assert weather.symbols == ("dry", "wet")
    np.testing.assert_allclose(weather.probs, WEATHER.probs, atol=0.04)
    np.testing.assert_allclose(readings.means, READINGS.means, atol=0.15)
    np.testing.assert_allclose(waits.scales, [1, 9], rtol=0.1)


def test_errors_name_the_place():
    model = chmm.HMM(*CHAIN, MIXED)
    with pytest.raises(ValueError, match="row 1 is 'snow'"):
        model.filter([["dry", 0, 0, 1], ["snow", 0, 0, 1]])
    with pytest.raises(ValueError, match="column 2 in row 1 is inf"):
        model.filter([["dry", 0, 0, 1], ["wet", 0, np.inf, 1]])
    table = chmm.Independent([WEATHER, chmm.Precomputed(2)])
    with pytest.raises(ValueError, match="row 1 is NaN for only some"):
        table.log_density([["dry", 0, 0], ["wet", 0, np.nan]])


@pytest.mark.parametrize(
    "families", [[], [WEATHER, chmm.Poisson([1, 2, 3])], [chmm.Poisson], WEATHER]
)
def test_bad_members(families):
    with pytest.raises((ValueError, TypeError), match="families"):
        chmm.Independent(families)


@pytest.mark.parametrize("options", [{}, {"families": [chmm.Gamma]}, {"families": ["gamma", 1]}])
def test_fit_needs_a_family_for_every_column(options):
    with pytest.raises((ValueError, TypeError), match="families"):
        chmm.fit(np.ones((9, 2)), 2, chmm.Independent, **options)


@pytest.mark.parametrize("nested", [False, True])
def test_a_member_s_rows_sum_to_one_when_counting_parameters(nested):
    member = chmm.Independent([WEATHER]) if nested else WEATHER
    model = chmm.HMM(*CHAIN, chmm.Independent([chmm.Poisson([1, 6]), member]))
    x = model.sample(300, seed=0).observations
    fit = chmm.baum_welch(model, x, frozen=["0.rates"], max_iter=2, tol=None)
    assert fit.n_parameters == 1 + 2 + 2


def test_extrapolation_leaves_a_member_s_probabilities_positive():
    before, after = (
        chmm.HMM(*CHAIN, chmm.Independent([chmm.Categorical([[p, 1 - p], [0.5, 0.5]])]))
        for p in (0.4, 0.1)
    )
    probs = combined([before, after], [-1]).emissions.families[0].probs
    np.testing.assert_allclose(probs, [[0.005 / 1.205, 1.2 / 1.205], [0.5, 0.5]])


def test_means_of_shares_are_not_taken_for_a_distribution():
    x = np.random.default_rng(0).dirichlet([2, 3, 4], 200)
    emissions = chmm.Gaussian([[0.2, 0.3, 0.5], [0.4, 0.3, 0.3]], np.full((2, 3), 0.02))
    fit = chmm.baum_welch(
        chmm.HMM(*CHAIN, emissions), x, frozen=["covariances"], max_iter=1, tol=None
    )
    assert fit.n_parameters == 1 + 2 + 6
