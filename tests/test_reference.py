"""The first rung: path enumeration vouches for the reference, which vouches for chmm."""

import numpy as np
import pytest
from enumeration import Enumeration
from models import BOXES, STRUCTURES, assert_logs, assert_probabilities, random_batch, random_model


def assert_same(actual, expected):
    np.testing.assert_allclose(np.float64(actual), np.float64(expected), rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize(("n_states", "n_steps"), [(1, 1), (1, 4), (3, 1), (2, 6), (3, 4), (4, 3)])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_reference_matches_enumeration(structure, n_states, n_steps, end):
    parameters = random_model(structure, n_states, end=end)
    maybe_impossible = np.random.default_rng(0).integers(5, size=n_steps)
    for x in [*random_batch(parameters, [n_steps] * 2), maybe_impossible]:
        reference, listed = parameters.solve(x), parameters.solve(x, Enumeration)
        names = ["log_likelihood", "best_score", "log_forward", "log_backward", "log_delta"]
        if listed.log_likelihood > -np.inf:
            names += ["filter", "posteriors", "pair_posteriors"]
        for name in names:
            assert_same(getattr(reference, name), getattr(listed, name))
        assert_same(reference.score(x % n_states), listed.score(x % n_states))


def test_enumeration_gives_the_textbook_values():
    listed = BOXES.solve([0, 1, 0], Enumeration)
    assert_same(np.exp(listed.log_likelihood), 0.130218)
    assert_same(np.exp(listed.best_score), 0.0147)
    assert_same(np.exp(listed.score((2, 2, 2))), 0.0147)


def test_reference_stays_accurate_on_long_input():
    """With identical emission rows the observations say nothing, so the answers are known."""
    n_steps = 20_000
    parameters = BOXES._replace(probs=np.tile([1e-200, 1.0], (3, 1)))
    reference = parameters.solve(np.zeros(n_steps, int))
    assert_same(reference.log_likelihood, n_steps * np.log(1e-200))
    assert_same(reference.posteriors[0], BOXES.start)
    assert_same(reference.posteriors[100:], 1 / 3)


@pytest.mark.parametrize(
    ("assert_close", "actual", "expected"),
    [
        (assert_logs, -100 - 2e-9, -100.0),
        (assert_logs, np.nan, -1.0),
        (assert_logs, -1e308, -np.inf),
        (assert_logs, -np.inf, -1e308),
        (assert_logs, [0.0], 0.0),
        (assert_probabilities, [0.5 + 2e-9], [0.5]),
        (assert_probabilities, [np.nan], [0.5]),
        (assert_probabilities, [1e-300], [0.0]),
        (assert_probabilities, [-1e-20], [1e-20]),
    ],
)
def test_the_tolerances_reject_wrong_answers(assert_close, actual, expected):
    with pytest.raises(AssertionError):
        assert_close(actual, expected)
