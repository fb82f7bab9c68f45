"""Step scores, forecasts and pseudo-residuals, against the log-space reference."""

import numpy as np
import pytest
from models import (
    BOXES,
    STRUCTURES,
    assert_logs,
    assert_probabilities,
    random_batch,
    random_model,
)
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference, log, normalise, sweep
from scipy import sparse, stats
from test_paths import TRAP, TRAPPED

import chmm
from chmm._engine import serial_only

MOVES = np.array([[0.9, 0.1], [0.2, 0.8]])
NORMAL = chmm.HMM([0.5, 0.5], MOVES, chmm.Gaussian([0, 5], [1, 4]))
structures = pytest.mark.parametrize("structure", STRUCTURES)
ends = pytest.mark.parametrize("end", [False, True])


def log_predicted(reference):
    """Relative to the likelihood of the earlier steps, so that nothing large cancels."""
    rows, _ = sweep(
        reference.log_start, reference.log_transitions, reference.log_emissions, np.logaddexp.reduce
    )
    before = rows + reference.log_emissions
    totals = np.logaddexp.reduce(before - before.max(axis=1, keepdims=True), axis=1)
    return rows - np.r_[0, totals[:-1]][:, None]


def step_scores(reference):
    return np.logaddexp.reduce(log_predicted(reference) + reference.log_emissions, axis=1)


@ends
@structures
@pytest.mark.parametrize("n", [2, 5, 19])
def test_step_scores(structure, n, end, simd):
    parameters = random_model(structure, n, end=end)
    model, batch = parameters.build(), random_batch(parameters, [70, 90, 1, 2, *range(20, 35)])
    together = model.step_log_likelihoods([*batch, batch[0][:0]])
    assert len(together[-1]) == 0
    for number, x in enumerate(batch):
        expected = step_scores(parameters.solve(x))
        assert_logs(together[number], expected)
        if number < 2:
            assert_logs(model.step_log_likelihoods(x), expected)


@ends
@structures
def test_step_scores_of_a_sequence_that_is_cut(structure, end):
    parameters = random_model(structure, 4, end=end)
    model, x = parameters.build(), random_model(structure, 4).build().sample(300_001, 0)[0]
    found = model.step_log_likelihoods(x, threads=3)
    with serial_only():
        assert_logs(found, model.step_log_likelihoods(x))
    assert_array_equal(found, model.step_log_likelihoods(x, threads=1))
    assert_logs(found[:500], step_scores(parameters.solve(x[:500])))
    assert_logs(found.sum(), np.logaddexp.reduce(model.log_forward(x)[-1]))


def test_step_scores_survive_underflow(simd):
    assert_logs(TRAP.build().step_log_likelihoods(TRAPPED), step_scores(TRAP.solve(TRAPPED)))


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("outlier", [50, 1e4, 1e9, 1e100])
def test_an_outlier_does_not_blur_later_scores(outlier, copies, simd):
    x = NORMAL.sample(200, seed=0).observations
    x[[30, 77, 78]], x[100] = outlier, np.nan
    logs = np.nan_to_num(stats.norm.logpdf(x[:, None], [0, 5], [1, 2]))
    found = NORMAL.step_log_likelihoods([x] * copies)[-1]
    assert_logs(found, step_scores(Reference(NORMAL.start, MOVES, logs)))


@ends
@structures
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_forecasts_are_ratios_of_likelihoods(structure, end, form):
    parameters = random_model(structure, 4, end=end)
    model = parameters._replace(transitions=form(parameters.transitions)).build()
    batch = random_batch(parameters, [9, 6, 0, 1])
    many = model.forecast(batch, 3)
    for number, x in enumerate(batch):
        logs = np.vstack([log(parameters.probs).T[x], np.zeros((3, 4))])
        forward = Reference(parameters.start, parameters.transitions, logs).log_forward
        past = np.logaddexp.reduce(forward[len(x) - 1]) if len(x) else 0
        expected = np.exp(forward[len(x) :] - past)
        assert_probabilities(many.states[number], expected)
        assert_probabilities(model.forecast(x, [3, 1]).states, expected[[2, 0]])
        assert_probabilities(many.survival[number], expected.sum(axis=1))
        symbols = normalise(forward[len(x) :], axis=1) @ parameters.probs
        assert_allclose(many.observations[number], symbols.astype(float), atol=1e-9)
        assert_allclose(np.exp(many.log_density(range(5))[number]), many.observations[number])


@structures
def test_a_long_past_and_a_far_future(structure):
    model = random_model(structure, 5).build()
    x = model.sample(100_000, seed=0).observations
    found = model.forecast(x, [1, 10**18]).states
    assert_probabilities(found[0], model.filter(x)[-1] @ model.transitions)
    assert found[1].sum() == pytest.approx(1, abs=1e-12)
    if structure not in ("periodic", "reducible", "tiny", "sparse"):
        assert_allclose(found[1], model.chain.stationary(), atol=1e-12)


def test_a_normal_forecast():
    forecast = NORMAL.forecast([0.1, 4.0], 4)
    weights, values = forecast.states, np.array([-300, 0, 2.5])
    assert repr(forecast) == "<Forecast: 4 steps, up to 4 ahead, 2 states>"
    assert_allclose(forecast.mean, weights @ [0, 5])
    each = stats.norm([[0], [5]], [[1], [2]])
    assert_allclose(forecast.cdf(values), weights @ each.cdf(values))
    expected = np.logaddexp.reduce(np.log(weights)[:, :, None] + each.logpdf(values), axis=1)
    assert_allclose(forecast.log_density(values), expected)
    for q in (1e-12, 0.3, 0.95):
        assert_allclose(np.diag(forecast.cdf(forecast.quantile(q))), q)
    assert_allclose(forecast.cdf(0), forecast.cdf([0]))
    assert not hasattr(forecast, "observations")
    assert NORMAL.forecast([0.1], 0).mean.shape == (0,)


def test_quantiles_of_symbols_are_whole():
    forecast = BOXES.build().forecast([0], 2)
    assert forecast.quantile(0.4).tolist() == [0, 0]
    assert forecast.quantile(0.9).tolist() == [1, 1]


@ends
@structures
@pytest.mark.parametrize("given", ["past", "others"])
def test_residuals_of_symbols(structure, end, given):
    parameters = random_model(structure, 4, end=end)
    batch = random_batch(parameters, [30, 25, 1] if end else [30, 25, 0, 1])
    for x, found in zip(batch, parameters.build().pseudo_residuals(batch, given), strict=True):
        if len(x):
            reference = parameters.solve(x)
            logs = log_predicted(reference) + (reference.log_backward if given == "others" else 0)
            chances = (normalise(logs, axis=1) @ parameters.probs).astype(float)
            below = (chances * (1 + np.sign(x[:, None] - np.arange(5))) / 2).sum(axis=1)
            assert_allclose(stats.norm.cdf(found), below, atol=1e-9)


def test_residuals_keep_their_digits_in_both_tails():
    model = chmm.HMM([1], [[1]], chmm.Gaussian([[1, 0]], [[4, 1]]))
    x = np.array([[61, -30], [np.nan, 0.5], [1, 1e3]])
    assert_allclose(model.pseudo_residuals(x), [[30, -30], [np.nan, 0.5], [0, np.inf]])


def test_residuals_given_the_others_use_a_state_that_underflows():
    found = TRAP.build().pseudo_residuals(TRAPPED, "others")
    assert found[399] == pytest.approx(stats.norm.ppf(0.95))


def test_residuals_do_not_depend_on_threads():
    x = BOXES.build().sample(100_000, seed=0).observations
    assert_array_equal(*(BOXES.build().pseudo_residuals(x, seed=1, threads=n) for n in (1, 3)))


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda: NORMAL.forecast([0.0], [1, 0]), "steps must be at least 1"),
        (lambda: NORMAL.forecast([0.0], -1), "steps must be at least 0"),
        (lambda: NORMAL.forecast([0.0], 1).quantile(95), "between 0 and 1"),
        (lambda: NORMAL.pseudo_residuals([0.0], "future"), "given must be"),
    ],
)
def test_bad_arguments_are_named(ask, message):
    with pytest.raises(ValueError, match=message):
        ask()


@pytest.mark.parametrize("steps", [np.int8(127), np.uint8(255)])
def test_a_narrow_number_of_steps_does_not_wrap(steps):
    model = chmm.HMM([1], [[1]], chmm.Poisson([2]))
    assert model.forecast([1], steps).mean.tolist() == [2] * int(steps)
