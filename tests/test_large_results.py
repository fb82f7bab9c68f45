"""Results too large for the cache are written another way. They must equal the small ones."""

import pickle
import sys
import tracemalloc

import numpy as np
import pytest
from models import random_model

import chmm
from chmm._checks import new_result
from chmm._engine.rooms import is_cold

CALLS = {
    "posteriors": lambda model, x: model.posteriors(x).values,
    "filter": lambda model, x: model.filter(x).values,
    "log_forward": lambda model, x: model.log_forward(x).values,
}


def in_parts(call, model, x, n_parts):
    size = len(x) // n_parts
    parts = (chmm.Sequences([x[i] for i in range(k, k + size)]) for k in range(0, len(x), size))
    return np.concatenate([call(model, part) for part in parts])


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("n_states", [3, 8, 12, 16])
@pytest.mark.parametrize(("structure", "length"), [("dense", 104), ("dense", 101), ("tiny", 304)])
def test_tables(simd, call, n_states, structure, length):
    model, count = random_model(structure, n_states).build(), 64 * (9000 // n_states // length + 1)
    values = np.random.default_rng(0).integers(5, size=count * length)
    x = chmm.Sequences(values, lengths=[length] * count)
    whole = CALLS[call](model, x)
    assert whole.nbytes > 1 << 22
    np.testing.assert_allclose(whole, in_parts(CALLS[call], model, x, 4), 1e-12, 1e-15)


@pytest.mark.parametrize("length", [104, 101])
def test_paths(simd, length):
    model = random_model("dense", 3).build()
    values = np.random.default_rng(0).integers(5, size=6400 * length)
    x = chmm.Sequences(values, lengths=[length] * 6400)

    def decode(model, x):
        return model.viterbi(x).states.values

    np.testing.assert_array_equal(decode(model, x), in_parts(decode, model, x, 4))


def test_no_posterior_is_over_one(simd):
    probs = np.eye(4)[[0, 1, 2]] * 0.7 + [0, 0, 0, 0.3]
    model = random_model("dense", 3)._replace(probs=probs).build()
    values = np.random.default_rng(0).integers(4, size=20_000)
    for x in values[:150], values:
        certain = model.posteriors(x).max(axis=1)[x < 3]
        assert certain.max() <= 1
        assert certain.min() > 1 - 1e-14


@pytest.fixture
def large():
    """A model and two inputs whose posteriors are large enough for their memory to be kept."""
    values = np.random.default_rng(0).integers(5, size=(2, 600_000))
    return random_model("dense", 8).build(), *values


def test_a_result_in_reused_memory_is_the_same(simd, large):
    model, x, other = large
    expected = model.posteriors(x)
    model.posteriors(other)
    again = model.posteriors(x)
    assert is_cold(again) or sys.platform == "win32"
    np.testing.assert_array_equal(again, expected)


def test_memory_is_not_reused_while_any_view_of_it_lives(large):
    model, x, other = large
    result = model.posteriors(x)
    view, buffer, expected = result[-5:].T, memoryview(result), result.copy()
    del result
    model.posteriors(other)
    np.testing.assert_array_equal(buffer, expected)
    del buffer
    model.posteriors(other)
    np.testing.assert_array_equal(view, expected[-5:].T)


def test_a_zeroed_result_never_takes_reused_memory(large):
    model, x, _ = large
    shape = model.posteriors(x).shape
    assert not new_result(shape, zeroed=True).any()


def test_a_large_result_is_an_ordinary_array(large):
    model, x, _ = large
    result = model.posteriors(x)
    result.flags.writeable = False
    result.flags.writeable = True
    result[0] = 7
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(result, 5)), result)


def test_at_most_one_freed_result_is_kept(large):
    model, x, _ = large
    tracemalloc.start()
    try:
        results = [model.posteriors(x) for _ in range(4)]
        size = results[0].nbytes
        assert tracemalloc.get_traced_memory()[0] >= 3 * size
        del results
        assert tracemalloc.get_traced_memory()[0] < 1.5 * size
    finally:
        tracemalloc.stop()
