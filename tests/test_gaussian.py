"""Gaussian emissions against their definition."""

import pickle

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


@pytest.mark.parametrize("kind", ["full", "diagonal"])
@pytest.mark.parametrize("n", [1, 5, 6, 7, 12])
def test_every_instruction_set(n, kind, simd):
    test_densities(7, n, kind, 0)
    for missing in (0, 0.2):
        test_em_step(n, kind, missing)


def test_two_hundred_columns_with_gaps():
    rng = np.random.default_rng(0)
    family = random_family(rng, "full", 1, 200)
    x = with_gaps(sticky(family).sample(330, seed=0).observations, 0.3, rng)
    state = family.means[0], family.covariances[0]
    assert_allclose(state_logs(family, x[:9])[:, 0], log_density(x[:9], *state), rtol=1e-12)
    _, expected = combined([em_step(x, np.ones(len(x)), *state, "full")], "full")
    assert_allclose(one_step(sticky(family), x).covariances, expected, atol=1e-11)


@pytest.mark.parametrize(
    ("kind", "compact", "whole", "n_parameters"),
    [
        ("spherical", [1, 2], [[1, 1], [2, 2]], 6),
        ("tied", [[2, 1], [1, 2]], [[[2, 1], [1, 2]]] * 2, 7),
        ("tied-diagonal", [1, 2], [[1, 2], [1, 2]], 6),
        ("tied-spherical", 3, [[3, 3], [3, 3]], 5),
    ],
)
def test_compact_covariances(kind, compact, whole, n_parameters):
    family = chmm.Gaussian(np.zeros((2, 2)), compact, kind)
    assert family.covariances.tolist() == whole
    assert family.n_parameters == n_parameters
    assert not family.covariances.flags.writeable
    assert not family.means.flags.writeable


@pytest.mark.parametrize(
    ("covariances", "kind", "message"),
    [
        ([[1, 0], [1, 1]], None, r"covariances\[0, 1\] is 0.0, but a variance must be positive"),
        ([[1, np.nan], [1, 1]], None, r"covariances\[0, 1\] is nan"),
        ([1, 1], None, "would suit kind='spherical'"),
        ([np.eye(2), [[1, 2], [2, 1]]], None, r"covariances\[1\] is not positive definite"),
        ([np.eye(2), [[1, 0.5], [0, 1]]], None, r"covariances\[1, 0, 1\] .* symmetric"),
        ([np.eye(2), 2 * np.eye(2)], "tied", r"covariances\[1, 0, 0\] is 2.0, but kind='tied'"),
        ([[1, 2], [1, 1]], "spherical", "same value in every column"),
        ([[1, 2], [1, 1]], "diag", "kind must be one of"),
    ],
)
def test_bad_covariances(covariances, kind, message):
    with pytest.raises(ValueError, match=message):
        chmm.Gaussian(np.zeros((2, 2)), covariances, kind)


@pytest.mark.parametrize("kind", ["full", "diagonal", "tied"])
def test_conjugate_prior(kind):
    rng = np.random.default_rng(0)
    family = random_family(rng, kind, 2, 3)
    x = rng.normal(size=(40, 3))
    prior = {"mean": [1, 2, 3], "mean_weight": 4, "scatter": 5, "scatter_weight": 6}
    new = family.updated(sticky(family).expected_counts(x).emissions, prior)
    weights = sticky(family).posteriors(x).T
    rows, padded = np.vstack([x, prior["mean"]]), np.column_stack([weights, [4, 4]])
    means = padded @ rows / padded.sum(axis=1, keepdims=True)
    scatters = np.einsum("nt,nti,ntj->nij", padded, *[rows - means[:, None]] * 2)
    counts = weights.sum(axis=1)[:, None, None]
    if kind == "tied":
        scatters, counts = scatters.sum(axis=0), counts.sum()
    expected = (scatters + 5 * np.eye(3)) / (counts + 6) * (np.eye(3) if kind == "diagonal" else 1)
    assert_allclose(new.means, means)
    assert_allclose(as_matrices(new.covariances, means), np.broadcast_to(expected, (2, 3, 3)))


@pytest.mark.parametrize("kind", KINDS)
def test_an_absolute_floor(kind):
    x = np.random.default_rng(0).normal(size=(200, 2)) @ [[0.1, 0.1], [0, 0.01]]
    family = chmm.Gaussian.pooled(x, 2, kind)
    new = family.updated(sticky(family).expected_counts(x).emissions, {"min_variance": 0.015})
    before, after = (np.linalg.eigvalsh(as_matrices(f.covariances, f.means)) for f in (family, new))
    assert_allclose(after, np.maximum(before, 0.015))


def test_likelihood_ratios_are_exact_to_rounding(simd):
    x = np.linspace(0, 400, 20_001)
    model = chmm.HMM([0.5, 0.5], np.full((2, 2), 0.5), chmm.Gaussian([0.5, -0.5], [1, 1]))
    logs, shares = state_logs(model.emissions, x), model.filter(x)
    errors = np.abs(shares[:, 1] / shares[:, 0] / np.exp(logs[:, 1] - logs[:, 0]) - 1)
    assert errors[x < 1].max() < 3e-15
    assert errors.max() < 5e-11


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "frozen", [(), ("means",), ("covariances", "dispersions"), ("weights", "dof")]
)
@pytest.mark.parametrize("family", [chmm.Gaussian, chmm.GaussianMixture, chmm.StudentT])
def test_updates_climb_the_penalised_objective(family, frozen, kind):
    rng = np.random.default_rng(0)
    x = with_gaps(rng.standard_t(4, (120, 3)), 0.1, rng)
    alike = family.pooled(x, 2, kind)
    means = alike.means + rng.normal(size=alike.means.shape)
    first = current = family(**{**alike.parameters, "means": means}, kind=kind)
    frozen = [name for name in frozen if name in first.parameters]
    prior = {"mean": 1, "mean_weight": 3, "scatter": 2, "scatter_weight": 5, "pseudocount": 2}
    history = []
    for _ in range(25):
        counts = sticky(current).expected_counts(x)
        history.append(counts.log_likelihood + current.log_prior(prior))
        current = current.updated(counts.emissions, prior, frozen)
    assert_climbs(history)
    assert history[-1] > history[0]
    for name in frozen:
        assert np.array_equal(current.parameters[name], first.parameters[name])

    statistics = sticky(first).expected_counts(x).emissions
    moved = current.updated(current.recentred(statistics, first))
    copy = pickle.loads(pickle.dumps(moved))
    for name, values in first.updated(statistics).parameters.items():
        assert_allclose(moved.parameters[name], values, atol=1e-11)
    assert sticky(copy).log_likelihood(x) == sticky(moved).log_likelihood(x)


@pytest.mark.parametrize("kind", ["full", "diagonal"])
def test_samples_have_the_right_moments(kind):
    rng = np.random.default_rng(0)
    normal = random_family(rng, kind, 2, 3)
    heavy = chmm.StudentT(normal.means, normal.covariances * 0.8, 10)
    states = rng.integers(2, size=100_000)
    matrices = as_matrices(normal.covariances, normal.means)
    for x in (normal.sample(states, rng), heavy.sample(states, rng)):
        for state in range(2):
            assert_allclose(x[states == state].mean(axis=0), normal.means[state], atol=0.03)
            assert_allclose(np.cov(x[states == state].T), matrices[state], atol=0.06)
