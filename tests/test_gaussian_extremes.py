"""Gaussian emissions where rounding, underflow and collapse threaten."""

import numpy as np
import pytest
from normals import KINDS, as_matrices, assert_climbs, one_step, sticky, with_gaps
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference
from scipy import stats

import chmm

MOVES = np.array([[0.9, 0.1], [0.2, 0.8]])
STANDARD = chmm.Gaussian([0, 5], [1, 1])


def two_clusters(n_steps=400, n=3, apart=5.0):
    rng = np.random.default_rng(0)
    states = np.arange(n_steps) // 25 % 2
    return rng.normal(size=(n_steps, n)) @ np.tri(n).T + apart * states[:, None], states


def start_for(x, states, kind):
    pooled = chmm.Gaussian.pooled(x, 2, kind)
    means = [np.nanmean(x[states == state], axis=0) for state in range(2)]
    return sticky(chmm.Gaussian(means, pooled.covariances, kind))


def climb(model, x, n_iter=30):
    return chmm.baum_welch(model, x, max_iter=n_iter, tol=None)


@pytest.mark.parametrize(
    ("start", "moves", "x", "expected"),
    [
        ([1, 0], [[0.9, 0.1], [0, 1]], [0] + [5] * 80 + [0] * 200, -1287.7226718006302),
        ([0.5, 0.5], MOVES, [0, 50, 5], -1018.4756606800383),
        ([0.5, 0.5], MOVES, [0, 5, np.nan], -4.83354598883836),
    ],
)
def test_known_likelihoods(start, moves, x, expected):
    model = chmm.HMM(start, moves, STANDARD)
    assert_allclose(model.log_likelihood(x), expected, rtol=1e-13)
    assert_allclose(model.posteriors(x).sum(axis=1), 1)


def test_the_only_possible_state_is_subnormal():
    start, x = np.array([1.0, 0]), np.array([151.2, 0])
    expected = Reference(start, MOVES, stats.norm.logpdf(x[:, None], [0, 5])).log_likelihood
    assert_allclose(chmm.HMM(start, MOVES, STANDARD).log_likelihood(x), float(expected), rtol=1e-13)


@pytest.mark.parametrize("kind", ["full", "diagonal"])
def test_a_distance_that_overflows_is_impossible(kind):
    x, states = two_clusters()
    model = start_for(x * 1e-9, states, kind)
    assert model.log_likelihood([[1e308, 1e308, -1e308]]) == -np.inf


def test_a_last_outlier_leaves_a_valid_model():
    x = np.append(np.random.default_rng(0).normal(size=30), 500)
    fit = chmm.baum_welch(sticky(chmm.Gaussian([0, 400], [1, 1e4])), x)
    assert_climbs(fit.history)
    assert fit.model.viterbi(x).states.tolist() == [0] * 30 + [1]
    assert fit.model.emissions.collapsed


def test_an_idle_state_keeps_its_parameters():
    x = np.random.default_rng(0).normal(size=200)
    fitted = chmm.baum_welch(sticky(chmm.Gaussian([0, 1000], [1, 1])), x).model.emissions
    assert_allclose(fitted.means, [x.mean(), 1000])
    assert_allclose(fitted.covariances, [x.var(), 1])
    assert not fitted.collapsed


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("unit", "offset"), [(1, 1e9), (0.002, 0), (1e-100, 0), (1e100, 0), ([1e-80, 1, 1e80], 0)]
)
def test_units_and_offsets_do_not_matter(unit, offset, kind, missing):
    if np.ndim(unit) and kind.endswith("spherical"):
        unit = unit[0]
    x, states = two_clusters()
    x = with_gaps(x + offset - offset, missing, np.random.default_rng(1))
    plain, moved = (
        climb(start_for(y, states, kind), y, 8).model.emissions for y in (x, x * unit + offset)
    )
    assert_allclose((moved.means - offset) / unit, plain.means, atol=1e-6 if offset else 1e-11)
    matrices = as_matrices(moved.covariances, moved.means) / np.outer(unit, unit)
    expected = as_matrices(plain.covariances, plain.means)
    assert_allclose(matrices, expected, rtol=1e-6 if offset else 1e-10)
    assert not moved.collapsed


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("apart", [1e6, 1e8])
def test_distant_states_keep_their_variances(kind, apart):
    x, states = two_clusters(apart=apart)
    near = x - (apart - 1e3) * states[:, None]
    expected = climb(start_for(near, states, kind), near).model.emissions.covariances
    fit = climb(start_for(x, states, kind), x)
    assert_climbs(fit.history)
    assert not fit.model.emissions.collapsed
    assert_allclose(fit.model.emissions.covariances, expected, rtol=1e-9)


@pytest.mark.parametrize("kind", ["full", "diagonal"])
@pytest.mark.parametrize("distance", [1e2, 1e4, 1e6, 1e9, 1e12])
@pytest.mark.parametrize("variance", [1e-3, 1e3, 1e20])
def test_a_step_from_far_away(kind, distance, variance):
    x = two_clusters(apart=0)[0] + distance
    given = variance * (np.eye(3) if kind == "full" else np.ones(3))
    model = sticky(chmm.Gaussian(np.zeros((1, 3)), [given]))
    truth = np.cov((x - distance).T, bias=True)
    truth = truth if kind == "full" else truth.diagonal()
    new = one_step(model, x)
    assert not new.collapsed
    if distance <= 1e6:
        assert_allclose(new.covariances[0], truth, rtol=max(1e-14 * distance**2, 1e-12))
    else:
        # Rounding hides the variance, so it may only move towards the truth.
        found = as_matrices(new.covariances, new.means)[0].diagonal()
        assert np.all((min(variance, 0.9) <= found * 1.001) & (found <= 3.01 * max(variance, 1)))
    assert_allclose(one_step(sticky(new), x).covariances[0], truth, rtol=1e-7)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("extra", ["repeated", "sum", "constant", "zero", "absent"])
def test_an_empty_column_changes_nothing_else(extra, kind, missing):
    x, states = two_clusters()
    columns = {"repeated": x[:, 0], "sum": x[:, 0] - 2 * x[:, 1], "constant": 0.1, "zero": 0}
    wide = np.insert(x, 2, columns.get(extra, 1), axis=1)
    model = start_for(wide, states, kind)
    wide = with_gaps(wide, missing, np.random.default_rng(1))
    if extra == "absent":
        wide[:, 2] = np.nan
    fit = climb(model, wide, 60)
    assert_climbs(fit.history, 1e-6 if missing else 1e-8)
    assert not fit.model.emissions.collapsed
    assert np.mean(fit.model.viterbi(wide).states == states) > 0.95


@pytest.mark.parametrize("kind", ["full", "diagonal", "spherical"])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_equal_values_collapse_a_state(kind, offset):
    x, _ = two_clusters(apart=0)
    x[100:130] = 0.3
    x += offset
    pooled = chmm.Gaussian.pooled(x, 2, kind)
    covariances = [pooled.covariances[0], pooled.covariances[0] / 100]
    fit = climb(sticky(chmm.Gaussian([x[0], x[100]], covariances, kind)), x)
    assert_climbs(fit.history)
    assert fit.model.emissions.collapsed
    assert_array_equal(np.flatnonzero(fit.model.viterbi(x).states), np.arange(100, 130))


@pytest.mark.parametrize("seed", range(40))
def test_too_little_data_gives_a_valid_model(seed):
    rng = np.random.default_rng(seed)
    n, kind = rng.integers(2, 9), KINDS[seed % 2 * rng.integers(6)]
    x = rng.normal(size=(rng.integers(1, 25), n)).round(rng.integers(3))
    x *= 10.0 ** rng.integers(-5, 5, n)
    covariances = chmm.Gaussian.pooled(x, 3, kind).covariances
    model = sticky(chmm.Gaussian(rng.choice(x, 3), covariances, kind))
    fit = climb(model, with_gaps(x, rng.choice([0, 0.2]), rng), 60)
    assert_climbs(fit.history, 1e-6)
    chmm.Gaussian(**fit.model.emissions.parameters, kind=kind)


def test_a_variance_beyond_float64_is_an_error():
    x, _ = two_clusters()
    for unit in (1e-170, 1e170):
        with pytest.raises(ValueError, match="rescale them"):
            chmm.Gaussian.pooled(x * unit, 2)
    with pytest.raises(ValueError, match="rescale them"):
        one_step(sticky(chmm.Gaussian([0], [1e300])), x[:, 0] * 1e160)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("family", [chmm.Gaussian, chmm.GaussianMixture, chmm.StudentT])
@pytest.mark.parametrize("value", [0, 0.1, 1e9 + 0.1, np.nan])
def test_data_without_spread(family, kind, value):
    x = np.full((777, 3), value)
    fit = climb(sticky(family.pooled(x, 2, kind)), x, 4)
    assert_climbs(fit.history + 1)


@pytest.mark.parametrize("kind", ["diagonal", "full"])
@pytest.mark.parametrize("n", [1, 6])
@pytest.mark.parametrize("offset", [0, 5, 15, 22, 23, 500, 1e9])
def test_densities_keep_their_digits_at_any_distance_from_zero(simd, kind, n, offset):
    rng = np.random.default_rng(0)
    means = offset - rng.random((5, n))
    x = offset + rng.normal(size=(200, n))
    roots = np.eye(n) + (kind == "full") * np.tri(n, k=-1) / 16
    covariances = [roots @ roots.T if kind == "full" else np.ones(n)] * 5
    z = (x[:, None].astype(np.longdouble) - means) @ np.linalg.inv(roots).T
    expected = -0.5 * (z**2).sum(axis=2) - 0.5 * n * np.log(2 * np.pi)
    logs = chmm.Gaussian(means, covariances).log_density(x)
    assert_allclose(logs, expected.astype(float), rtol=4e-15)
