"""Gaussian mixtures against their definition."""

import tracemalloc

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
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special

import chmm


def random_family(rng, kind, count, n):
    covariances = random_covariances(rng, kind, (2, count), n)
    weights = rng.dirichlet(np.full(count, 5), 2)
    return chmm.GaussianMixture(weights, rng.normal(size=(2, count, n)), covariances, kind)


def component_logs(family, x):
    matrices = as_matrices(family.covariances, family.means)
    logs = [log_density(x, family.means[c], matrices[c]) for c in np.ndindex(family.weights.shape)]
    return np.transpose(logs).reshape(len(x), *family.weights.shape) + np.log(family.weights)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", ["full", "diagonal"])
@pytest.mark.parametrize(("count", "n"), [(1, 2), (3, 1), (6, 5)])
def test_densities(count, n, kind, missing, simd):
    rng = np.random.default_rng(n)
    family = random_family(rng, kind, count, n)
    x = with_gaps(rng.standard_cauchy((19, n)), missing, rng)
    expected = special.logsumexp(component_logs(family, x), axis=2)
    assert_allclose(state_logs(family, x), expected, rtol=1e-12, atol=1e-13)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", KINDS)
def test_em_step(kind, missing):
    rng = np.random.default_rng(1)
    family = random_family(rng, kind, 3, 4)
    model = sticky(family)
    x = with_gaps(model.sample(150, seed=1).observations, missing, rng)
    shares = special.softmax(component_logs(family, x), axis=2) * model.posteriors(x)[..., None]
    matrices = as_matrices(family.covariances, family.means)
    new = one_step(model, x)
    assert_allclose(new.weights, shares.sum(axis=0) / shares.sum(axis=(0, 2))[:, None])
    for state in range(2):
        each = zip(shares[:, state].T, family.means[state], matrices[state], strict=True)
        means, covariances = combined([em_step(x, *one, kind) for one in each], kind)
        assert_allclose(new.means[state], means, atol=1e-11)
        assert_allclose(new.covariances[state], covariances, atol=1e-11)


def test_a_weight_of_zero_stays_zero():
    family = chmm.GaussianMixture([[0.4, 0, 0.6]], [[0, 1, 5]], [[1, 2, 1]])
    assert family.n_parameters == 5
    x = sticky(family).sample(200, seed=0).observations
    x[3] = np.nan
    new = family.updated(sticky(family).expected_counts(x).emissions, {"pseudocount": 3})
    assert_array_equal([new.weights[0, 1], new.means[0, 1], new.covariances[0, 1]], [0, 1, 2])


@pytest.mark.parametrize("kind", KINDS)
def test_pooled_components_come_apart(kind):
    rng = np.random.default_rng(0)
    centres = np.array([[-6, 6], [0, 0], [6, -6]])
    x = centres[rng.integers(3, size=900)] + rng.normal(size=(900, 2))
    fit = chmm.baum_welch(sticky(chmm.GaussianMixture.pooled(x, 1, kind, n_components=3)), x)
    assert_climbs(fit.history)
    assert_allclose(fit.model.emissions.means[0], centres, atol=0.3)


def test_working_memory_does_not_grow_with_the_length():
    family = random_family(np.random.default_rng(0), "full", 3, 20)
    x = sticky(family).sample(150_000, seed=0).observations
    tracemalloc.start()
    one_step(sticky(chmm.GaussianMixture.pooled(x, 2, n_components=3)), x)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 2


def test_compact_covariances():
    weights, means = np.full((2, 3), 1 / 3), np.zeros((2, 3, 4))
    tied = chmm.GaussianMixture(weights, means, [np.eye(4), 2 * np.eye(4)], "tied")
    assert_array_equal(tied.covariances[1], [2 * np.eye(4)] * 3)
    assert tied.n_parameters == 4 + 24 + 20
    spherical = chmm.GaussianMixture(weights, means, [[1, 2, 3], [4, 5, 6]], "spherical")
    assert_array_equal(spherical.covariances[1, 0], [4] * 4)
    with pytest.raises(ValueError, match=r"weights has shape \(2, 2\)"):
        chmm.GaussianMixture(np.eye(2), means, means + 1)


@pytest.mark.parametrize("kind", ["diagonal", "full"])
def test_the_search_does_not_shrink_a_constant_column(kind):
    x = np.column_stack((np.random.default_rng(0).normal(size=60), np.zeros(60)))
    found = chmm.fit(x, 2, chmm.GaussianMixture, kind=kind, effort=0.1).model.emissions.covariances
    assert found.reshape(4, -1)[:, -1].min() > 1e-3
