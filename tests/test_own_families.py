"""Families written in NumPy, and log-likelihoods computed elsewhere."""

import numpy as np
import pytest
from checks import check_everything
from families import Exponential
from models import assert_logs, assert_probabilities
from normals import sticky
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference

import chmm

SCALES = [0.2, 2, 30]


def variant(**methods):
    return sticky(type("Mine", (Exponential,), methods)(SCALES))


def amounts(n_steps):
    return sticky(Exponential(SCALES)).sample(n_steps, seed=0).observations


def one_step(model, x, **options):
    return chmm.baum_welch(model, x, max_iter=1, tol=None, **options).model


@pytest.mark.parametrize(
    ("method", "result", "error", "words"),
    [
        ("log_density", lambda x: np.zeros(len(x)), ValueError, "gave shape"),
        ("log_density", lambda x: np.zeros((3, len(x))), ValueError, "gave shape"),
        ("log_density", lambda x: np.zeros((len(x) - 1, 3)), ValueError, "gave shape"),
        ("log_density", lambda x: None, TypeError, "must give real numbers"),
        ("log_density", lambda x: np.zeros((len(x), 3), complex), TypeError, "must give real"),
        ("log_density", lambda x: np.full((len(x), 3), np.nan), ValueError, "gave nan in state 0"),
        ("log_density", lambda x: np.full((len(x), 3), np.inf), ValueError, "gave inf in state 0"),
        ("statistics", lambda x: x, ValueError, "gave shape"),
        ("statistics", lambda x: (np.ones(3), np.ones((3, 2))), ValueError, "must give one array"),
        ("statistics", lambda x: np.full((2, 3), np.nan), ValueError, "must be finite"),
        ("estimate", lambda _: np.ones(3), ValueError, "must give a dict"),
        ("estimate", lambda _: {"scale": np.ones(3)}, ValueError, "must give a dict"),
        ("estimate", lambda _: {"scales": np.ones(2)}, ValueError, "gave shape"),
        ("estimate", lambda _: {"scales": np.full(3, np.nan)}, ValueError, "must be finite"),
        ("estimate", lambda _: {"scales": np.full(3, np.inf)}, ValueError, "must be finite"),
    ],
)
def test_bad_results_name_the_method(method, result, error, words):
    with pytest.raises(error, match=f"Mine.{method}.*{words}"):
        one_step(variant(**{method: lambda _, first, *rest: result(first)}), amounts(50))


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("method", ["log_density", "statistics"])
def test_an_exception_reaches_the_caller(method, threads):
    def failing(self, x, *rest):
        if np.any(x == 1234.5):
            raise KeyError("mine")
        return getattr(Exponential, method)(self, x, *rest)

    model, x = variant(**{method: failing}), amounts(100_000)
    expected = model.expected_counts(x).log_likelihood
    with pytest.raises(KeyError, match="mine"):
        model.expected_counts(np.insert(x, 77_777, 1234.5), threads=threads)
    assert model.expected_counts(x, threads=threads).log_likelihood == expected


def test_results_may_have_any_layout_and_arguments_may_be_overwritten():
    def log_density(self, x):
        logs = np.asfortranarray(Exponential.log_density(self, x)).astype(">f8")
        x[:] = 0
        return logs

    x = amounts(500)
    fitted = one_step(variant(log_density=log_density), x).emissions
    assert_array_equal(x, amounts(500))
    assert_array_equal(fitted.scales, one_step(variant(), x).emissions.scales)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_long_sequence_matches_the_compiled_family(threads):
    own, compiled, x = variant(), sticky(chmm.Gamma([1, 1, 1], SCALES)), amounts(300_001)
    x[::11] = np.nan
    assert_logs(own.log_likelihood(x, threads=threads), compiled.log_likelihood(x))
    assert_probabilities(own.posteriors(x, threads=threads), compiled.posteriors(x))
    assert_logs(own.viterbi(x, threads=threads).log_prob, compiled.viterbi(x).log_prob)
    expected = one_step(compiled, x, frozen=["shapes"]).emissions.scales
    assert_allclose(one_step(own, x, threads=threads).emissions.scales, expected, 1e-10)


def test_training_from_scratch():
    fitted = chmm.fit(amounts(4000), 3, Exponential, effort=0.3).model.emissions
    assert_allclose(fitted.scales, SCALES, 0.15)


def test_a_density_alone_serves_inference():
    class Pairs(chmm.Emissions):
        n_states, n_columns = 2, 2

        def log_density(self, x):
            assert not np.isnan(x).all(axis=1).any()
            return -np.nansum(np.abs(x[:, None] - [[0, 0], [3, 3]]), axis=2)

    model, x = sticky(Pairs()), np.array([[0, 1], [np.nan, 4], [np.nan, np.nan], [3, 2]])
    logs = np.array([[-1.0, -5], [-4, -1], [0, 0], [-5, -1]])
    check_everything(model, x, [Reference(model.start, model.transitions, logs)])
    assert_probabilities(model.stream().update(x), model.filter(x))
    with pytest.raises(TypeError, match=r"Pairs has no .* cannot be trained"):
        one_step(model, x)
    with pytest.raises(TypeError, match="Pairs has no sample"):
        model.sample(3)
    Pairs.parameters = {}
    assert one_step(model, x).emissions is model.emissions


def test_incomplete_families_say_what_they_lack():
    with pytest.raises(TypeError, match="Mine must define log_density"):
        sticky(type("Mine", (chmm.Emissions,), {"n_states": 2})())
    with pytest.raises(TypeError, match="Poisson is compiled and would ignore Mine's"):
        type("Mine", (chmm.Poisson,), {"log_density": print})


def table(n_steps):
    """With states ruled out, missing steps, and values that would overflow an exponential."""
    rng = np.random.default_rng(n_steps)
    logs = rng.normal(0, 3, (n_steps, 3)) + rng.choice([-2000, 0, 900], (n_steps, 1))
    logs[2::7, 1], logs[3::11] = -np.inf, np.nan
    return logs


@pytest.mark.parametrize("lengths", [[1], [12], [700], [40, 0, 1, *range(2, 20)]])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_precomputed_operations(simd, lengths, dtype):
    model = sticky(chmm.Precomputed(3))
    x = chmm.Sequences(table(sum(lengths)).astype(dtype), lengths)
    tables = (np.where(np.isnan(logs), 0, logs).astype(float) for logs in x)
    references = [Reference(model.start, model.transitions, logs) for logs in tables]
    check_everything(model, x if len(x) > 1 else x[0], references)


def test_precomputed_matches_the_family_that_made_it():
    family = chmm.Poisson([1, 4, 9])
    model, given = sticky(family), sticky(chmm.Precomputed(3))
    x = model.sample(200_000, seed=0).observations
    logs = family.log_density(x)
    assert_logs(given.log_likelihood(logs), model.log_likelihood(x))
    assert_probabilities(given.posteriors(logs), model.posteriors(x))
    assert_probabilities(one_step(given, logs).transitions, one_step(model, x).transitions)


def test_precomputed_streams():
    model, logs = sticky(chmm.Precomputed(3)), table(40)
    stream, lagging = model.stream(), model.stream(lag=40, viterbi=True)
    assert_probabilities(np.array([stream.update(row) for row in logs]), model.filter(logs))
    assert_logs(stream.log_likelihood, model.log_likelihood(logs))
    lagging.update(logs)
    assert_probabilities(lagging.pending(), model.posteriors(logs))
    assert_array_equal([*lagging.decided(), *lagging.undecided()], model.viterbi(logs).states)


@pytest.mark.parametrize("n_steps", [1, 10, 50_000])
@pytest.mark.parametrize("state", [0, 2])
@pytest.mark.parametrize(("value", "words"), [(np.nan, "NaN for only some"), (np.inf, "inf")])
def test_bad_log_likelihoods_name_their_row(simd, n_steps, state, value, words):
    model, logs = sticky(chmm.Precomputed(3)), np.zeros((n_steps, 3))
    logs[-1, state] = value
    for call in (model.log_likelihood, model.viterbi, model.filter, model.posteriors):
        with pytest.raises(ValueError, match=f"row {n_steps - 1} is {words}"):
            call(logs)
    with pytest.raises(ValueError, match=words):
        model.stream().update(logs[-1])


def test_a_step_that_rules_out_every_state():
    model, logs = sticky(chmm.Precomputed(3)), table(10)
    logs[6] = -np.inf
    assert model.log_likelihood(logs) == -np.inf
    with pytest.raises(chmm.ImpossibleSequenceError, match="step 6"):
        model.posteriors(logs)
    with pytest.raises(ValueError, match="a log-likelihood for each state"):
        model.posteriors(logs.T)


@pytest.mark.parametrize("x", [[1, 200, None], np.array([[1], [200]], np.uint8)])
@pytest.mark.parametrize("joined", [False, True])
def test_pooling_gets_rows_like_the_other_methods(x, joined):
    class Mine(Exponential):
        @classmethod
        def pooled(cls, x, n_states):
            assert (x.dtype, x.ndim) == (np.float64, 1)
            return super().pooled(x, n_states)

    family, options = (chmm.Independent, {"families": [Mine]}) if joined else (Mine, {})
    (scales,) = chmm.fit(x, 1, family, **options).model.emissions.parameters.values()
    assert scales == pytest.approx([100.5])


def test_rows_that_sum_to_one_count_one_parameter_less():
    class Coins(chmm.Emissions):
        def __init__(self, probs):
            self.probs, self.n_states = np.asarray(probs), len(probs)

        @property
        def parameters(self):
            return {"probs": self.probs}

        def log_density(self, x):
            return np.log(self.probs.T[x.astype(int)])

        def statistics(self, x, posteriors):
            return posteriors.T @ np.eye(3)[x.astype(int)]

        def estimate(self, statistics):
            return {"probs": statistics / statistics.sum(axis=1, keepdims=True)}

    coins = Coins([[0.6, 0.3, 0.1], [0.2, 0.3, 0.5]])
    model = sticky(chmm.Independent([chmm.Poisson([1, 6]), coins]))
    x = np.random.default_rng(0).integers(3, size=(100, 2))
    fit = chmm.baum_welch(model, x, frozen=["0.rates"], max_iter=1, tol=None)
    assert fit.n_parameters == 1 + 2 + 4
