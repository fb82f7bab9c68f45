"""Gamma and von Mises emissions, beyond what every family must do."""

import numpy as np
import pytest
from families import gamma, von_mises
from models import assert_logs
from normals import assert_climbs, sticky
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference
from scipy import special, stats

import chmm


def alone(x, family):
    return chmm.fit_supervised(x, np.zeros(len(x), int), family).emissions


def test_zero_has_its_own_mass(simd):
    logs = chmm.Gamma([0.5, 1, 2], [1, 1, 1], [0, 0.25, 1]).log_density([0, -0.0, 2])
    assert_logs(logs[:2], np.array([[-np.inf, np.log(0.25), 0]] * 2))
    assert_logs(logs[2], np.array([stats.gamma.logpdf(2, 0.5), np.log(0.75) - 2, -np.inf]))


def test_gamma_over_the_whole_range(simd):
    x = np.array([5e-324, 1e-300, 1e-9, 1, 1e9, 1e250])[:, None]
    shapes, scales = np.array([1e-3, 0.5, 30]), np.array([1e200, 1, 1e-8])
    expected = (shapes - 1) * np.log(x) - x / scales - shapes * np.log(scales)
    expected += stats.gamma.logpdf(1, shapes) + 1
    assert_logs(chmm.Gamma(shapes, scales).log_density(x), expected)
    for row in range(len(x)):
        assert_logs(chmm.Gamma([0.5], [1]).log_density(x[row]), expected[row : row + 1, 1:2])
    assert_logs(chmm.Gamma([1], [1e-9]).log_density([1e280]), np.array([[-1e289]]))


def test_narrow_distributions_are_normal(simd):
    """Their plain log-densities would cancel to a few digits."""
    z = np.linspace(-2, 2, 9)
    logs = chmm.Gamma([2.0**60], [2.0**-30]).log_density(2**30 + z)[:, 0]
    assert_allclose(logs, stats.norm.logpdf(z), atol=1e-8)
    logs = chmm.VonMises([1], [2.0**40]).log_density(1 + z * 2**-20)[:, 0]
    assert_allclose(logs, stats.norm.logpdf(z * 2**-20, scale=2**-20), atol=1e-8)


@pytest.mark.parametrize("concentration", [30, 45, 300, 400, 450, 490])
def test_rounding_does_not_build_up_where_angles_score_nearly_zero(simd, concentration):
    peak = -np.log(2 * np.pi * special.i0e(concentration))
    x = 1 + 2 * np.arcsin(np.sqrt(peak / concentration / 2)) * np.linspace(0.999, 1.001, 700)
    logs = peak - 2 * concentration * np.sin((x.astype(np.longdouble) - 1) / 2) ** 2
    model = chmm.HMM([1], [[1]], chmm.VonMises([1], [concentration]))
    assert_logs(model.log_likelihood(x), logs.sum())


@pytest.mark.parametrize("shape", [28, 100, 150, 154, 200])
def test_rounding_does_not_build_up_where_amounts_score_nearly_zero(simd, shape):
    scale = np.longdouble(2 / shape)
    constant = np.log(np.arange(1, shape, dtype=np.longdouble)).sum() + shape * np.log(scale)

    def logs(x):
        return (shape - 1) * np.log(x) - x / scale - constant

    grid = np.linspace(2, 3, 200_001)
    x = grid[np.abs(logs(grid.astype(np.longdouble))).argmin()] + np.linspace(-1e-4, 1e-4, 2000)
    model = chmm.HMM([1], [[1]], chmm.Gamma([shape], [float(scale)]))
    assert_logs(model.log_likelihood(x), logs(x.astype(np.longdouble)).sum())


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize(
    ("build", "oracle"),
    [
        (lambda sizes: chmm.Gamma(sizes, 1 / sizes + 0.01), gamma),
        (lambda sizes: chmm.VonMises(np.sin(sizes), sizes), von_mises),
    ],
)
def test_a_narrow_state_does_not_change_the_others(simd, build, oracle, missing):
    """It sends every state to the centred form, from the linear one."""
    rng = np.random.default_rng(0)
    sizes = rng.uniform(0.5, 45, (6, 5))
    x = sticky(build(sizes)).sample(700, rng).observations
    x[rng.random(x.shape) < missing] = np.nan
    labels, statistics = rng.integers(5, size=700), []
    for sizes[5, 0] in (3, 3000):
        family = build(sizes)
        assert_logs(family.log_density(x), oracle(family, x))
        fit = chmm.baum_welch(sticky(family), x, labels=labels, max_iter=1, tol=None)
        statistics.append([values[:5] for values in fit.model.emissions.parameters.values()])
    assert_allclose(*statistics, rtol=1e-10, atol=1e-12)


@pytest.mark.parametrize("shape", [0.05, 1, 40, 1e4])
def test_gamma_fit_matches_scipy(shape):
    x = np.random.default_rng(0).gamma(shape, 3, 500)
    fitted = alone(np.append(x, np.zeros(125)), chmm.Gamma)
    best_shape, _, best_scale = stats.gamma.fit(x, floc=0)
    assert_allclose(np.ravel([*fitted.parameters.values()]), [best_shape, best_scale, 0.2], 1e-8)


@pytest.mark.parametrize("concentration", [0.01, 2, 5000])
def test_von_mises_fit_matches_scipy_on_any_turn(concentration):
    rng = np.random.default_rng(0)
    x = rng.vonmises(3.14, concentration, 500)
    fitted = alone(x + 2 * np.pi * rng.integers(-9, 9, 500), chmm.VonMises)
    best, mean, _ = stats.vonmises.fit(x, fscale=1)
    assert_allclose(np.ravel([*fitted.parameters.values()]), [mean, best], 1e-7)


@pytest.mark.parametrize("family", [chmm.Gamma, chmm.VonMises])
def test_equal_values_collapse(family):
    fitted = alone(np.full(30, 1.7), family)
    assert fitted.collapsed
    assert_allclose(fitted.means, 1.7)


def test_nothing_but_zeros():
    model = sticky(chmm.Gamma([2, 3], [1, 5], [0.1, 0.2]))
    fitted = chmm.baum_welch(model, np.zeros(20), max_iter=3, tol=None).model.emissions
    assert_array_equal([*fitted.parameters.values()], [[2, 3], [1, 5], [1, 1]])


def test_states_come_in_the_order_of_their_means():
    x = sticky(chmm.Gamma([50, 3], [0.02, 10])).sample(1000, seed=0).observations
    assert_allclose(chmm.fit(x, 2, chmm.Gamma).model.emissions.means, [1, 30], 0.1)


def test_elk_tracks(data):
    table = np.loadtxt(data / "series/elk_tracks.csv", str, delimiter=",", skiprows=1)
    tracks = []
    for elk in np.unique(table[:, 0]):
        moves = np.diff(table[table[:, 0] == elk, 1:3].astype(float) @ [1, 1j]) / 1000
        headings = np.where(moves == 0, np.nan, np.angle(moves))
        tracks.append(np.column_stack((np.abs(moves), np.diff(headings, prepend=np.nan))))
    assert sum((track[:, 0] == 0).sum() for track in tracks) == 1

    members = [chmm.Gamma([1, 1], [0.1, 1], [0.1, 0.05]), chmm.VonMises([np.pi, 0], [1, 1])]
    fit = chmm.baum_welch(sticky(chmm.Independent(members)), chmm.Sequences(tracks), max_iter=1000)
    assert_climbs(fit.history)
    model = fit.model
    steps, turns = model.emissions.families
    tables = (gamma(steps, track[:, :1]) + von_mises(turns, track[:, 1:]) for track in tracks)
    scores = [Reference(model.start, model.transitions, logs).log_likelihood for logs in tables]
    assert_logs(fit.log_likelihood, sum(scores))
    # Encamped elk take short steps and turn back; exploring ones go far and keep their heading.
    assert steps.means[1] > 5 * steps.means[0]
    assert np.cos(turns.means[0]) < -0.9 < 0.9 < np.cos(turns.means[1])
