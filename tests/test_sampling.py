"""Drawing states and observations from a model."""

import numpy as np
import pytest
from models import BOXES, Parameters, random_model

import chmm


def tally(rows, columns, shape):
    counts = np.zeros(shape)
    np.add.at(counts, (rows, columns), 1)
    return counts


def assert_drawn_from(counts, probs):
    """Each count is within five standard deviations, which leaves no slack at probability 0."""
    totals = counts.sum(axis=-1, keepdims=True)
    assert (abs(counts - totals * probs) <= 5 * np.sqrt(totals * probs * (1 - probs))).all()


@pytest.mark.parametrize("structure", ["dense", "zeros", "banded", "periodic"])
def test_moves_and_symbols_follow_the_model(structure):
    parameters = random_model(structure, 6)
    observations, states = parameters.build().sample(200_000, seed=1)
    assert observations.shape == states.shape == (200_000,)
    assert_drawn_from(tally(states[:-1], states[1:], (6, 6)), parameters.transitions)
    assert_drawn_from(tally(states, observations, (6, 5)), parameters.probs)


def test_each_sequence_of_a_batch_starts_afresh():
    parameters = random_model("zeros", 6)
    states = parameters.build().sample([2] * 20_000, seed=1).states
    assert_drawn_from(np.bincount(states.values[::2], minlength=6), parameters.start)


def test_a_list_of_lengths_gives_sequences():
    for part in BOXES.build().sample([3, 0, 1, 20], seed=0):
        assert isinstance(part, chmm.Sequences)
        assert part.lengths.tolist() == [3, 0, 1, 20]


@pytest.mark.parametrize("n_symbols", [1, 2, 3, 700, 40_000])
def test_symbols_invert_the_distribution_function(n_symbols):
    rng = np.random.default_rng(0)
    probs = rng.random((3, n_symbols)) ** 20 * (rng.random((3, n_symbols)) < 0.5)
    probs[:, n_symbols // 2] += 0.01
    probs /= probs.sum(axis=1, keepdims=True)
    states, uniforms = np.arange(30_000) % 3, np.random.default_rng(1).random(30_000)
    drawn = chmm.Categorical(probs).sample(states, np.random.default_rng(1))
    for state, row in enumerate(probs):
        assert np.array_equal(drawn[state::3], row.cumsum().searchsorted(uniforms[state::3]))


@pytest.mark.parametrize("state", [-1, 3, 10**12])
def test_a_state_that_does_not_exist_emits_nothing(state):
    with pytest.raises(ValueError, match=f"no state {state}"):
        BOXES.build().emissions.sample(np.array([0, state]), np.random.default_rng(0))


def test_no_steps():
    sample = BOXES.build().sample(0, seed=0)
    assert sample.observations.shape == sample.states.shape == (0,)


def test_end_probabilities_are_drawn_like_one_more_move():
    parameters = random_model("dense", 3, end=True)
    sample = parameters.build().sample([1000] * 3000, seed=2)
    assert np.array_equal(sample.observations.lengths, sample.states.lengths)
    following = np.roll(sample.states.values, -1)
    following[np.cumsum(sample.states.lengths) - 1] = 3
    rows = np.column_stack([parameters.transitions, parameters.end])
    assert_drawn_from(tally(sample.states.values, following, (3, 4)), rows)


@pytest.mark.parametrize(("n_steps", "expected"), [(2, [0, 1]), (3, [0, 1, 2]), (50, [0, 1, 2])])
def test_sampling_stops_at_the_end_or_at_n_steps(n_steps, expected):
    model = Parameters([1, 0, 0], np.eye(3, k=1), np.eye(3), end=[0, 0, 1]).build()
    sample = model.sample(n_steps, seed=0)
    assert sample.states.tolist() == sample.observations.tolist() == expected


def test_seeds():
    def draw(seed):
        return np.concatenate(BOXES.build().sample(100, seed=seed)).tolist()

    assert draw(1) == draw(1)
    assert draw(1) != draw(2)
    assert draw(None) != draw(None)
    generator = np.random.default_rng(1)
    assert draw(generator) == draw(np.random.default_rng(1))
    assert draw(generator) != draw(np.random.default_rng(1))


@pytest.mark.parametrize("n_steps", [-1, 2.5, [3, -1], "ten"])
def test_bad_lengths(n_steps):
    with pytest.raises((ValueError, TypeError), match="n_steps"):
        BOXES.build().sample(n_steps)


@pytest.mark.parametrize(
    "family",
    [
        chmm.Categorical([[0.5, 0.5], [0.1, 0.9]]),
        chmm.GaussianMixture([[0.5, 0.5]] * 2, [[0, 1], [2, 3]], [[1, 1]] * 2),
    ],
)
@pytest.mark.parametrize("held", [list, np.int32, np.uint8, lambda s: np.repeat(s, 2)[::2]])
def test_a_family_takes_states_in_any_form(family, held):
    states = np.arange(50) % 2
    drawn, expected = (family.sample(s, np.random.default_rng(0)) for s in (held(states), states))
    np.testing.assert_array_equal(drawn, expected)
