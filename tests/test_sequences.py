"""`Sequences`: concatenated values with their lengths."""

import pickle

import numpy as np
import pytest
from models import BOXES, assert_logs

import chmm

NESTED = [[0, 1], [], [1, 1, 0]]


def nested(sequences):
    return [x.tolist() for x in sequences]


@pytest.mark.parametrize(
    "make",
    [
        lambda: chmm.Sequences(NESTED),
        lambda: chmm.Sequences([np.array(x, int) for x in NESTED]),
        lambda: chmm.Sequences([0, 1, 1, 1, 0], lengths=[2, 0, 3]),
        lambda: chmm.Sequences(np.array([0, 1, 1, 1, 0]), lengths=np.array([2, 0, 3], ">u2")),
        lambda: pickle.loads(pickle.dumps(chmm.Sequences(NESTED))),
    ],
    ids=["lists", "arrays", "lengths", "odd lengths type", "pickled"],
)
def test_construction_and_access(make):
    sequences = make()
    assert len(sequences) == 3
    assert sequences.values.tolist() == [0, 1, 1, 1, 0]
    assert sequences.lengths.tolist() == [2, 0, 3]
    assert nested(sequences) == NESTED
    assert [sequences[k].tolist() for k in range(-3, 3)] == NESTED * 2
    expected = [BOXES.solve(np.array(x, int)).log_likelihood for x in NESTED]
    assert_logs(BOXES.build().log_likelihood(sequences), expected)


@pytest.mark.parametrize("index", [3, -4])
def test_an_index_out_of_range(index):
    with pytest.raises(IndexError):
        chmm.Sequences(NESTED)[index]


def test_values_are_used_in_place():
    values = np.zeros(10, np.uint8)
    sequences = chmm.Sequences(values, lengths=[4, 6])
    assert np.shares_memory(sequences.values, values)
    assert np.shares_memory(sequences[1], values)


def test_lengths_are_copied():
    lengths = np.array([4, 6])
    sequences = chmm.Sequences(np.zeros(10, int), lengths=lengths)
    lengths[:] = 1000
    assert sequences.lengths.tolist() == [4, 6]


def test_steps_may_be_vectors():
    sequences = chmm.Sequences([np.zeros((2, 3)), np.ones((4, 3))])
    assert sequences.values.shape == (6, 3)
    assert sequences[1].tolist() == [[1, 1, 1]] * 4


@pytest.mark.parametrize(
    ("lengths", "mentions"),
    [
        ([5, -1], "-1"),
        ([2, 3], "5"),
        ([2, 1], "3"),
        ([1.5, 2.5], "lengths"),
        ([[2, 2]], "lengths"),
        ([2**62] * 4 + [4], "lengths"),  # adds up to 4 in 64-bit arithmetic
    ],
)
def test_bad_lengths(lengths, mentions):
    with pytest.raises((ValueError, TypeError), match="lengths") as caught:
        chmm.Sequences(np.zeros(4, int), lengths=lengths)
    caught.match(mentions)


def test_an_empty_sequence_changes_nothing_for_its_neighbours():
    model, values = BOXES.build(), np.array([0, 1, 1, 0])
    gapped = chmm.Sequences(values, lengths=[2, 0, 2])
    plain = chmm.Sequences(values, lengths=[2, 2])
    first, second = model.log_likelihood(plain)
    assert_logs(model.log_likelihood(gapped), [first, 0, second])
    first, second = nested(model.viterbi(plain).states)
    assert nested(model.viterbi(gapped).states) == [first, [], second]
    fits = [chmm.baum_welch(model, x, max_iter=3, tol=None) for x in (gapped, plain)]
    assert_logs(fits[0].history, fits[1].history)


@pytest.mark.parametrize("count", [100, 300_000])
def test_a_batch_of_nothing_but_empty_sequences(count):
    model, batch = BOXES.build(), chmm.Sequences(np.zeros(0, int), lengths=[0] * count)
    assert np.array_equal(model.log_likelihood(batch), np.zeros(count))
    assert np.array_equal(model.viterbi(batch).log_prob, np.zeros(count))
    assert np.array_equal(model.posteriors(batch).lengths, np.zeros(count))
    assert not model.expected_counts(batch).transitions.any()


def test_a_batch_of_no_sequences():
    model, batch = BOXES.build(), chmm.Sequences([])
    assert model.log_likelihood(batch).shape == (0,)
    assert len(model.posteriors(batch)) == 0
    assert len(model.viterbi(batch).states) == 0


GRID = np.arange(24.0).reshape(6, 4)


@pytest.mark.parametrize(
    "members",
    [
        [[1, 2], [], [3]],
        [[], [1.5, np.float64(2)], [3.0]],
        [[1, 2], [3.5]],
        [[1.5], [2]],
        [[1], [2**63]],
        [[1, True], [np.int8(2)]],
        [[1], (2, 3)],
        [GRID[:2], GRID[:0], GRID[2:]],
        [GRID[:2], GRID[::-2]],
        [GRID[:2], np.asfortranarray(GRID)],
        [GRID[0], GRID[1].astype(np.int64)],
        [GRID[0], GRID[1].astype(">f8")],
        [GRID[0] > 1, GRID[1] > 5],
        [GRID[0], [7]],
    ],
)
def test_members_are_joined_as_numpy_would(members):
    sequences = chmm.Sequences(members)
    expected = np.concatenate([x for x in members if len(x)])
    assert sequences.values.dtype == expected.dtype
    assert np.array_equal(sequences.values, expected)
    assert sequences.lengths.tolist() == list(map(len, members))


@pytest.mark.parametrize("members", [["AC", "", "\0é"], [["red"], [], ["a", "b"]], [["a"], [1]]])
def test_text_is_joined(members):
    found = nested(chmm.Sequences(members))
    assert found == [[step if step != "\0" else "" for step in x] for x in members]


@pytest.mark.parametrize("dtype", ["f8", "f4", "i2", "u1", ">f8", "?"])
@pytest.mark.parametrize("shape", [(2049, 2), (513, 11), (65, 70)])
def test_input_that_is_held_by_columns(dtype, shape):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2 if dtype == "?" else 9, shape).astype(dtype)
    family = chmm.Gaussian(rng.normal(size=(2, shape[1])), np.ones((2, shape[1])))
    for held in (np.asfortranarray(x), np.asfortranarray(x[:, ::-1].repeat(2, 1))[:, ::-2]):
        assert np.array_equal(family.log_density(held), family.log_density(x))
