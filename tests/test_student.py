"""Student's t emissions against their definition."""

import numpy as np
import pytest
from normals import (
    KINDS,
    as_matrices,
    assert_climbs,
    combined,
    em_step,
    log_density,
    one_step,
    random_covariances,
    state_logs,
    sticky,
    with_gaps,
)
from numpy.testing import assert_allclose
from scipy import special, stats

import chmm


def random_family(rng, kind, n):
    dispersions = random_covariances(rng, kind, (3,), n)
    return chmm.StudentT(rng.normal(size=(3, n)), dispersions, [1.5, 5, 60], kind)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", ["full", "diagonal"])
@pytest.mark.parametrize("n", [1, 6])
def test_densities(n, kind, missing, simd):
    rng = np.random.default_rng(n)
    family = random_family(rng, kind, n)
    x = with_gaps(rng.standard_cauchy((35, n)), missing, rng)
    matrices = as_matrices(family.dispersions, family.means)
    states = zip(family.means, matrices, family.dof, strict=True)
    expected = np.column_stack([log_density(x, *state) for state in states])
    assert_allclose(state_logs(family, x), expected, rtol=1e-12, atol=1e-13)


def test_many_degrees_of_freedom_give_the_normal():
    x = np.linspace(-4, 4, 30)
    logs = state_logs(chmm.StudentT([0.5], [2.0], 1e15), x)[:, 0]
    assert_allclose(logs, stats.norm.logpdf(x, 0.5, 2**0.5), rtol=1e-12)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", KINDS)
def test_em_step(kind, missing):
    rng = np.random.default_rng(2)
    family = random_family(rng, kind, 5)
    model = sticky(family)
    x = with_gaps(model.sample(250, seed=1).observations, missing, rng)
    new, steps = one_step(model, x), []
    matrices = as_matrices(family.dispersions, family.means)
    for state, weights in enumerate(model.posteriors(x).T):
        mean, matrix, dof = family.means[state], matrices[state], family.dof[state]
        distances = [
            d[o] @ np.linalg.solve(matrix[np.ix_(o, o)], d[o])
            for d, o in zip(x - mean, ~np.isnan(x), strict=True)
        ]
        shapes, rates = (dof + np.sum(~np.isnan(x), axis=1)) / 2, (dof + np.array(distances)) / 2
        steps.append(em_step(x, weights, mean, matrix, kind, shapes / rates))
        excess = special.digamma(shapes) - np.log(rates) - shapes / rates + 1
        half = new.dof[state] / 2
        assert_allclose(special.digamma(half) - np.log(half), np.average(excess, weights=weights))
    means, dispersions = combined(steps, kind)
    assert_allclose(new.means, means, atol=1e-11)
    assert_allclose(new.dispersions, dispersions, atol=1e-11)


def test_fit_matches_scipy():
    x = 3 + 0.01 * np.random.default_rng(0).standard_t(3, 2000)
    fit = chmm.baum_welch(sticky(chmm.StudentT.pooled(x, 1)), x, tol=1e-9)
    assert_climbs(fit.history)
    dof, centre, scale = stats.t.fit(x, 3, loc=3, scale=0.01)
    assert fit.log_likelihood >= stats.t.logpdf(x, dof, centre, scale).sum() - 1e-6
    assert_allclose(fit.model.emissions.dof, dof, rtol=1e-2)


def test_a_wild_outlier_barely_matters():
    x = np.append(np.random.default_rng(0).standard_t(4, 3000), 1e30)
    fitted = chmm.baum_welch(sticky(chmm.StudentT([1.0], [9.0], 4)), x).model.emissions
    assert abs(fitted.means[0]) < 0.1
    assert 0.6 < fitted.dispersions[0] < 1.2
    assert not fitted.collapsed


@pytest.mark.parametrize(
    ("dof", "message"), [([3, 0], r"dof\[1\] is 0"), ([3] * 3, "2 states"), (np.inf, "finite")]
)
def test_bad_degrees_of_freedom(dof, message):
    with pytest.raises(ValueError, match=message):
        chmm.StudentT([0, 1], [1, 1], dof)


def test_a_distance_that_overflows_is_refused():
    family = chmm.StudentT([0, 1], [1, 1], 3)
    assert family.log_density([1e150])[0, 0] == pytest.approx(-1380.3547, abs=1e-3)
    with pytest.raises(ValueError, match=r"row 1, is 1e\+200"):
        family.log_density([0, 1e200])
