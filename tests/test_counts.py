"""Poisson, multinomial and Bernoulli emissions, beyond what every family must do."""

import itertools
from decimal import Decimal, localcontext

import numpy as np
import pytest
from models import assert_logs
from normals import sticky
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

import chmm

NAN = np.nan
PROBS = np.array([[0.5, 0.2, 0.2, 0.1], [0.1, 0.6, 0.3, 0.0]])


def log_factorial(k):
    """Stirling's series in decimals: for large counts SciPy's own terms cancel."""
    if k < 1000:
        return sum((Decimal(i).ln() for i in range(2, k + 1)), Decimal(0))
    k = Decimal(k)
    return k * k.ln() - k + (Decimal(2 * np.pi) * k).ln() / 2 + 1 / (12 * k) - 1 / (360 * k**3)


@pytest.mark.parametrize("rate", [20, 1000, 1030, 1e6, 1e9, 1e14])
def test_poisson_keeps_its_digits(simd, rate):
    rates = [rate, rate + rate**0.5 / 3, 1.3 * rate]
    counts = [0, int(rate / 2), *(int(rate + z * rate**0.5) for z in (-3, 0, 0.4, 1, 9))]
    with localcontext(prec=50):
        exact = [
            [float(k * r.ln() - r - factorial) for r in map(Decimal, rates)]
            for k, factorial in zip(counts, map(log_factorial, counts), strict=True)
        ]
    assert_logs(chmm.Poisson(rates).log_density(counts), np.array(exact))


def test_multinomial_keeps_its_digits(simd):
    probs, row = [0.5, 0.25, 0.125, 0.125], [500_010_000, 249_980_000, 125_003_000, 125_007_000]
    family = chmm.Multinomial([probs], sum(row))

    def exact(counts, probs):
        with localcontext(prec=50):
            pairs = zip(counts, map(Decimal, probs), strict=True)
            terms = (k * p.ln() - log_factorial(k) for k, p in pairs)
            return float(log_factorial(sum(counts)) + sum(terms))

    expected = [exact(row, probs), exact([*row[:2], sum(row[2:])], [0.5, 0.25, 0.25])]
    assert_logs(family.log_density([row, [*row[:2], NAN, NAN]])[:, 0], np.array(expected))


@pytest.mark.parametrize("count", [1, 50, 500, 10**15])
def test_zeros_are_exact(simd, count):
    logs = chmm.Poisson([0, 5e-324]).log_density([0, count, NAN])
    assert_array_equal(logs[:, 0], [0, -np.inf, 0])
    assert np.isfinite(logs[:, 1]).all()
    rows = [[count, 0, 0], [count - 1, 1, 0], [count - 1, NAN, NAN], [count, NAN, NAN]]
    logs = chmm.Multinomial([[1, 0, 0]], count).log_density(rows)
    assert_allclose(logs[:, 0], [0, -np.inf, -np.inf, 0], atol=1e-12)
    logs = chmm.Bernoulli([0, 1]).log_density([0, 1, NAN])
    assert_array_equal(logs, [[0, -np.inf], [-np.inf, 0], [0, 0]])


@pytest.mark.parametrize("top", [7, 31, 32, 63, 64, 127, 128, 1023, 1024])
def test_every_count_up_to(simd, top):
    counts, rates = np.arange(top + 1), np.array([0.5, top / 2, top])
    expected = stats.poisson.logpmf(counts[:, None], rates)
    assert_logs(chmm.Poisson(rates).log_density(counts), expected)


def test_missing_multinomial_cells_are_summed_out(simd):
    family = chmm.Multinomial(PROBS, 7)
    whole = np.array([row for row in itertools.product(range(8), repeat=4) if sum(row) == 7])
    logs = np.column_stack([stats.multinomial.logpmf(whole, 7, probs) for probs in PROBS])
    rows = np.array([[2, NAN, NAN, 0], [NAN, 1, NAN, NAN], [3, 1, 1, NAN], [NAN, 4, 3, NAN]])
    fits = np.all((whole == rows[:, None]) | np.isnan(rows[:, None]), axis=2)
    expected = [special.logsumexp(logs[fit], axis=0) for fit in fits]
    assert_logs(family.log_density(rows), np.array(expected))


def test_multinomial_totals_may_vary():
    rows = np.array([[1, 0, 0, 0], [0, 0, 0, 0], [40, 3, 9, 0], [2000, 900, 800, 0]])
    expected = [stats.multinomial.logpmf(rows, rows.sum(axis=1), probs) for probs in PROBS]
    assert_logs(chmm.Multinomial(PROBS).log_density(rows), np.column_stack(expected))
    assert chmm.Multinomial.pooled(rows, 2).n_trials is None


@pytest.mark.parametrize("n_steps", [3, 5000])
@pytest.mark.parametrize(("n_trials", "words"), [(None, "total is unknown"), (2, "sum to 3")])
def test_a_partly_missing_multinomial_row_needs_a_total(n_steps, n_trials, words):
    model = sticky(chmm.Multinomial(PROBS, n_trials))
    x = np.tile([1.0, 1, 0, 0], (n_steps, 1))
    x[0] = NAN
    assert_logs(model.log_likelihood(x[:1]), 0)
    x[-1] = 2, 1, NAN, 0
    for call in (model.log_likelihood, model.viterbi, model.posteriors, model.stream().update):
        with pytest.raises(ValueError, match=f"row {n_steps - 1} has some cells missing.*{words}"):
            call(x)
    with pytest.raises(ValueError, match=words):
        model.stream().update(x[-1])


@pytest.mark.parametrize("shape", [(-1,), (-1, 1)])
def test_symbols_for_a_multinomial_point_to_categorical(shape):
    symbols = np.reshape([0, 2, 1, 3, 3, 0], shape)
    for call in (
        lambda: sticky(chmm.Multinomial(PROBS)).log_likelihood(symbols),
        lambda: chmm.fit(symbols, 2, chmm.Multinomial),
        lambda: chmm.fit_supervised(symbols, [0, 0, 0, 1, 1, 1], chmm.Multinomial),
        lambda: chmm.Multinomial([[1], [1]]),
    ):
        with pytest.raises(ValueError, match=r"chmm\.Categorical"):
            call()


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: chmm.Poisson([1, -2]), r"rates\[1\] is -2"),
        (lambda: chmm.Bernoulli([0.5, 1.2]), r"probs\[1\] is 1.2"),
        (lambda: chmm.Multinomial([[1.2, -0.2]]), r"probs\[0, 1\] is -0.2"),
        (lambda: chmm.Multinomial(PROBS, -1), "n_trials"),
        (lambda: chmm.Multinomial(PROBS, 10**30), "n_trials"),
        (lambda: sticky(chmm.Multinomial(PROBS)).sample(3), "n_trials"),
        (lambda: chmm.Poisson(np.ones((2, 3))).log_density([1, 2, 3, 4]), "takes 3 columns"),
        (lambda: chmm.Poisson([1]).updated(np.ones(2), frozen=["rate"]), "cannot freeze 'rate'"),
    ],
)
def test_bad_arguments_are_named(build, words):
    with pytest.raises(ValueError, match=words):
        build()


def test_priors_add_their_counts():
    def one_step(family, x, **prior):
        statistics = sticky(family).expected_counts(x).emissions
        return next(iter(family.updated(statistics, prior).parameters.values()))[0]

    assert_allclose(one_step(chmm.Poisson([1]), [3, 5, NAN], shape=3, rate=2), 10 / 4)
    assert_allclose(one_step(chmm.Bernoulli([0.5]), [1, 1, 0], pseudocount=2), 4 / 7)
    fitted = one_step(chmm.Multinomial(PROBS[1:]), [[3, 0, 1, 0]], pseudocount=1)
    assert_allclose(fitted, [4 / 7, 1 / 7, 2 / 7, 0])


@pytest.mark.parametrize(
    ("n_states", "stationary", "expected"),
    [(2, False, -341.8787), (3, False, -328.5275), (2, True, -342.3183), (3, True, -329.4603)],
)
def test_earthquakes(data, n_states, stationary, expected):
    counts = np.loadtxt(data / "series/earthquakes.csv", delimiter=",", skiprows=1)[:, 1]
    fit = chmm.fit(counts, n_states, chmm.Poisson, stationary=stationary, tol=1e-8)
    assert fit.log_likelihood == pytest.approx(expected, abs=1e-4)
    if (n_states, stationary) == (3, False):
        assert_allclose(fit.model.emissions.rates, [13.134, 19.713, 29.710], atol=2e-3)
