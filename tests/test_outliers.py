"""Fill values such as 1e30 make the running score huge. Later steps must not feel it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import Reference

import chmm

pytestmark = pytest.mark.usefixtures("simd")

START, MOVES = [0.5, 0.5, 0], [[0.9, 0.1, 0], [0.2, 0.8, 0], [0, 0, 1]]
MODEL = chmm.HMM(START, MOVES, chmm.Precomputed(3))
OUTLIERS = {3: -1e30, 7: -3e18, 9: -7e45}


def with_outliers(n_steps, unreachable=-np.inf):
    """Log-likelihoods, and the reference for the same with each outlier's size taken out."""
    logs = -3 * np.random.default_rng(0).random((n_steps, 3))
    logs[list(OUTLIERS)] = -np.inf, 0, -np.inf
    reference = Reference(START, MOVES, logs)
    for step, size in OUTLIERS.items():
        logs[step] = -np.inf, size, unreachable
    return logs, reference


@pytest.mark.parametrize("n_steps", [60, 3000])
def test_best_predecessors(n_steps):
    logs, reference = with_outliers(n_steps)
    expected = (reference.log_delta[:-1, :, None] + reference.log_transitions).argmax(axis=1)
    assert_array_equal(MODEL.viterbi_table(logs).psi[1:, :2], expected[:, :2])


@pytest.mark.parametrize("n_steps", [60, 3000])
def test_a_streams_path_within_one_block(n_steps):
    logs, reference = with_outliers(n_steps)
    stream = MODEL.stream(viterbi=True)
    stream.update(logs)
    path = np.concatenate((stream.decided(), stream.undecided()))
    assert_allclose(reference.score(path), reference.best_score, rtol=1e-12)


@pytest.mark.parametrize("n_steps", [60, 3000])
@pytest.mark.parametrize("unreachable", [-np.inf, 0])
def test_step_scores(n_steps, unreachable):
    logs, reference = with_outliers(n_steps, unreachable)
    expected = np.diff(np.logaddexp.reduce(reference.log_forward, axis=1), prepend=0)
    expected[list(OUTLIERS)] += list(OUTLIERS.values())
    assert_allclose(MODEL.step_log_likelihoods(logs), expected, rtol=1e-11, atol=1e-11)
