"""Gaussian emissions against their definition."""

import numpy as np
import pytest
from normals import (
    KINDS,
    as_matrices,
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

import chmm


def random_family(rng, kind, n_states, n):
    covariances = random_covariances(rng, kind, (n_states,), n)
    return chmm.Gaussian(rng.normal(size=(n_states, n)) / n**0.5, covariances, kind)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", ["full", "diagonal"])
@pytest.mark.parametrize(("n_states", "n"), [(1, 1), (2, 2), (3, 3), (4, 4), (7, 9), (2, 38)])
def test_densities(n_states, n, kind, missing):
    rng = np.random.default_rng(n)
    family = random_family(rng, kind, n_states, n)
    x = with_gaps(rng.normal(size=(37, n)), missing, rng)
    pairs = zip(family.means, as_matrices(family.covariances, family.means), strict=True)
    expected = np.column_stack([log_density(x, *pair) for pair in pairs])
    assert_allclose(state_logs(family, x), expected, rtol=1e-12, atol=1e-13)
    alone = chmm.HMM(np.eye(n_states)[-1], np.eye(n_states), family)
    assert_allclose(alone.log_likelihood(x), expected[:, -1].sum(), rtol=1e-12)


@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("n", [1, 2, 3, 8, 10, 11, 21])
def test_em_step(n, kind, missing):
    rng = np.random.default_rng(n)
    family = random_family(rng, kind, 3, n)
    model = sticky(family)
    x = with_gaps(model.sample(333, seed=1).observations, missing, rng)
    data = chmm.Sequences(x, lengths=[200, 1, 0, 77, *[5] * 11])
    matrices = as_matrices(family.covariances, family.means)
    form = kind if n > 1 else "diagonal"
    steps = [
        em_step(x, *each, form)
        for each in zip(model.posteriors(data).values.T, family.means, matrices, strict=True)
    ]
    means, covariances = combined(steps, kind)
    new = one_step(model, data)
    assert new.kind == kind
    assert_allclose(new.means, means, atol=1e-11)
    assert_allclose(new.covariances, covariances.reshape(new.covariances.shape), atol=1e-11)
    chmm.Gaussian(**new.parameters, **new.options)
