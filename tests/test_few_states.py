"""Emissions that rule out most states of a dense model, which a lone sweep then skips."""

import numpy as np
import pytest

import chmm


@pytest.mark.parametrize("n_states", [32, 37, 64, 75, 300])
def test_skipping_agrees_with_emissions_that_are_merely_tiny(simd, n_states):
    rng = np.random.default_rng(n_states)
    start, *transitions = rng.dirichlet(np.ones(n_states), n_states + 1)
    # From one possible state for a symbol up to all of them.
    probs = rng.random((n_states, 12)) * (rng.random((n_states, 12)) < np.geomspace(0.01, 1, 12))
    probs[rng.integers(n_states, size=12), np.arange(12)] = 1
    probs /= probs.sum(axis=1, keepdims=True)
    skipping, full = (
        chmm.HMM(start, transitions, chmm.Categorical(probs + tiny)) for tiny in (0, 1e-30)
    )
    x = rng.integers(12, size=60)
    assert np.array_equal(skipping.viterbi(x).states, full.viterbi(x).states)
    assert skipping.log_likelihood(x) == pytest.approx(full.log_likelihood(x), rel=1e-12)
    np.testing.assert_allclose(skipping.posteriors(x), full.posteriors(x), atol=1e-12)
