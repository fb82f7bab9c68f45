"""Baum-Welch over many iterations, and training from labels.

A single iteration is compared with the reference in `test_operations.py`.
"""

import numpy as np
import pytest
from models import (
    BOXES,
    STRUCTURES,
    Parameters,
    assert_logs,
    assert_probabilities,
    random_batch,
    random_model,
    stochastic,
)
from numpy.testing import assert_allclose, assert_array_equal

import chmm

pytestmark = pytest.mark.filterwarnings("error")

TRUTH = Parameters(
    start=np.array([0.8, 0.2]),
    transitions=np.array([[0.9, 0.1], [0.2, 0.8]]),
    probs=np.array([[0.7, 0.2, 0.1], [0.1, 0.1, 0.8]]),
)
GUESS = Parameters(
    start=np.array([0.5, 0.5]),
    transitions=np.array([[0.6, 0.4], [0.4, 0.6]]),
    probs=np.array([[0.4, 0.3, 0.3], [0.3, 0.3, 0.4]]),
)


@pytest.fixture(scope="module")
def x():
    return TRUTH.build().sample([50] * 1000, seed=0).observations


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_likelihood_never_falls_and_zeros_survive(simd, structure, end):
    parameters = random_model(structure, 6, end=end)
    batch = random_batch(parameters, range(1, 40, 2))
    fit = chmm.baum_welch(parameters.build(), batch, max_iter=30, tol=None)
    history = np.asarray(fit.history)
    assert (np.diff(history) >= 2e-11 * history[1:]).all()
    assert history[-1] > history[0]
    for after, before in zip(Parameters.of(fit.model)[:3], parameters[:3], strict=True):
        assert not after[before == 0].any()


def test_history_holds_the_likelihood_after_each_iteration(x):
    model = GUESS.build()
    fit = chmm.baum_welch(model, x, max_iter=4, tol=None)
    expected = [model.log_likelihood(x).sum()]
    for _ in range(4):
        model = chmm.baum_welch(model, x, max_iter=1, tol=None).model
        expected.append(model.log_likelihood(x).sum())
    assert_logs(fit.history, expected)
    assert fit.n_iter == 4
    assert fit.log_likelihood == fit.history[-1]
    assert_probabilities(fit.model.transitions, model.transitions)


def test_a_converged_fit_recovers_the_model(x):
    fit = chmm.baum_welch(GUESS.build(), x, max_iter=2000, tol=1e-8)
    assert fit.converged
    assert len(fit.history) == fit.n_iter + 1 < 2000
    assert_logs(fit.log_likelihood, fit.model.log_likelihood(x).sum())
    for fitted, true in zip(Parameters.of(fit.model)[:3], TRUTH[:3], strict=True):
        assert_allclose(fitted, true, atol=0.06)


def test_running_out_of_iterations_is_not_convergence(x):
    with pytest.warns(chmm.ConvergenceWarning):
        fit = chmm.baum_welch(GUESS.build(), x, max_iter=2, tol=1e-8)
    assert not fit.converged
    assert fit.n_iter == 2
    assert not chmm.baum_welch(GUESS.build(), x, max_iter=2, tol=None).converged


def test_without_a_tolerance_every_iteration_runs_even_at_the_optimum():
    model = chmm.HMM([1], [[1]], chmm.Categorical([[0.5, 0.5]]))
    assert chmm.baum_welch(model, [0, 1], max_iter=7, tol=None).n_iter == 7


def test_information_criteria(x):
    fit = chmm.baum_welch(GUESS.build(), x, max_iter=1, tol=None)
    n_free = 1 + 2 * 1 + 2 * 2
    assert_logs(fit.aic, 2 * n_free - 2 * fit.log_likelihood)
    assert_logs(fit.bic, np.log(50_000) * n_free - 2 * fit.log_likelihood)


def test_an_unreachable_state_keeps_its_rows():
    moves = np.array([[0.6, 0.4, 0.0], [0.3, 0.7, 0.0], [0.2, 0.3, 0.5]])
    parameters = BOXES._replace(start=np.array([0.5, 0.5, 0.0]), transitions=moves)
    model = chmm.baum_welch(parameters.build(), [0, 1, 1, 0, 1], max_iter=3, tol=None).model
    assert_array_equal(model.transitions[2], moves[2])
    assert_array_equal(model.emissions.probs[2], BOXES.probs[2])


def test_sequences_of_one_step_leave_the_transitions_alone():
    batch = chmm.Sequences([0, 1, 1], lengths=[1, 1, 1])
    model = chmm.baum_welch(BOXES.build(), batch, max_iter=2, tol=None).model
    assert_array_equal(model.transitions, BOXES.transitions)


@pytest.mark.parametrize(
    ("name", "value"), [("max_iter", -1), ("max_iter", 2.5), ("tol", -1.0), ("tol", np.nan)]
)
def test_bad_options(name, value):
    with pytest.raises((ValueError, TypeError), match=name):
        chmm.baum_welch(BOXES.build(), [0, 1], **{name: value})


@pytest.mark.parametrize("pseudocount", [0, 0.5])
def test_supervised_counts_stay_within_each_sequence(pseudocount):
    x = chmm.Sequences([[0, 2, 2, 1], [], [1, 0], [0]])
    states = chmm.Sequences([[0, 1, 1, 1], [], [0, 0], [1]])
    model = chmm.fit_supervised(x, states, chmm.Categorical, pseudocount=pseudocount)
    counts = [2, 1], [[1, 1], [0, 2]], [[2, 1, 0], [1, 1, 2]]
    for fitted, counted in zip(Parameters.of(model)[:3], counts, strict=True):
        assert_probabilities(fitted, stochastic(np.add(counted, pseudocount)))


def test_supervised_training_recovers_the_model_from_bytes():
    """With 20 states, a pair of them does not fit in the labels' own type."""
    parameters = random_model("dense", 20, n_symbols=30)
    x, states = (part.astype(np.uint8) for part in parameters.build().sample(400_000, seed=0))
    model = chmm.fit_supervised(x, states, chmm.Categorical)
    assert_allclose(model.transitions, parameters.transitions, atol=0.015)
    assert_allclose(model.emissions.probs, parameters.probs, atol=0.015)


def test_a_state_that_is_never_left_still_gets_a_valid_row():
    model = chmm.fit_supervised([0, 0, 1], [0, 0, 1], chmm.Categorical)
    assert_probabilities(model.transitions.sum(axis=1), [1, 1])
    assert_logs(model.log_likelihood([0, 0, 1]), np.log(0.25))


@pytest.mark.parametrize(
    "states",
    [[[0, 1], [1]], [[0], [1, 0, 1]], [[0, 1, 1, 0]], [[0, 1], [1, -3]], [[0, 1], [1, 0.5]]],
    ids=["too short", "cut differently", "too few sequences", "negative", "fractional"],
)
def test_bad_labels(states):
    x = chmm.Sequences([[0, 1], [1, 0]])
    with pytest.raises((ValueError, TypeError), match="states"):
        chmm.fit_supervised(x, chmm.Sequences(states), chmm.Categorical)


def test_a_negative_pseudocount():
    with pytest.raises(ValueError, match="pseudocount"):
        chmm.fit_supervised([0, 1], [0, 1], chmm.Categorical, pseudocount=-1)
