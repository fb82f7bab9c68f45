"""Short input takes a quicker way in, which must not be told from the general one."""

import numpy as np
import pytest
from models import STRUCTURES, random_model, random_sequence

import chmm


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("length", [1, 10, 199, 399])
def test_same_bits_as_a_batch_of_one(simd, structure, length):
    parameters = random_model(structure, 5, end=length == 10)
    model, x = parameters.build(), random_sequence(parameters, length, typical=False)
    batch = chmm.Sequences([x])
    for form in (x, x.tolist(), list(x), x.astype(np.uint8)[:, None], x.astype(np.float32)):
        assert model.log_likelihood(form) == model.log_likelihood(batch)[0]
        assert np.array_equal(model.posteriors(form), model.posteriors(batch)[0])
        assert np.array_equal(model.filter(form, threads=1), model.filter(batch)[0])
        path, paths = model.viterbi(form), model.viterbi(batch)
        assert path.log_prob == paths.log_prob[0]
        assert np.array_equal(path.states, paths.states[0])


def test_numbers_that_name_symbols_are_still_encoded():
    probs = [[0.9, 0.1], [0.3, 0.7]]
    chain = [0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]]
    named = chmm.HMM(*chain, chmm.Categorical(probs, symbols=[1, 0]))
    expected = chmm.HMM(*chain, chmm.Categorical(probs)).filter([1, 1, 0])
    assert np.array_equal(named.filter(np.array([0, 0, 1])), expected)
    assert np.allclose(named.stream().update(0), expected[0])
