"""Long sequences are cut into chunks with verified seams. No model may let that show."""

from functools import cache

import numpy as np
import pytest
from checks import check_em_step, check_everything
from models import (
    STRUCTURES,
    Parameters,
    assert_logs,
    assert_probabilities,
    random_batch,
    random_model,
    random_sequence,
)

import chmm

pytestmark = pytest.mark.usefixtures("simd")

BLANK = 2


@cache
def problem(structure, n_states, lengths, end=False):
    parameters = random_model(structure, n_states, end=end)
    sequences = random_batch(parameters, lengths)
    return parameters, sequences, [parameters.solve(x) for x in sequences]


def check(parameters, sequences, references):
    x = sequences[0] if len(sequences) == 1 else sequences
    check_everything(parameters.build(), x, references)
    check_em_step(parameters, sequences, references)


@pytest.mark.parametrize("structure", STRUCTURES)
def test_every_structure(structure):
    """The left-to-right, periodic and reducible chains never forget their start."""
    check(*problem(structure, 4, (20_011,)))


@pytest.mark.parametrize("structure", ["dense", "periodic"])
def test_end_probabilities_apply_to_the_last_chunk_alone(structure):
    check(*problem(structure, 3, (12_345,), end=True))


def test_more_states_than_one_vector_holds():
    check(*problem("dense", 9, (9001,)))


@pytest.mark.parametrize("n_steps", [2049, 4095, 4096, 4097, 8192, 8193])
def test_lengths_around_powers_of_two(n_steps):
    check(*problem("dense", 2, (n_steps,)))


@pytest.mark.parametrize("structure", ["dense", "tiny"])
def test_long_and_short_sequences_in_one_batch(structure):
    check(*problem(structure, 3, (5, 9000, 0, 100, 7001, 1)))


@cache
def partly_informative(switch, blanks):
    """A sticky chain forgets quickly, except where it shows a symbol that favours no state."""
    parameters = Parameters(
        start=np.array([0.3, 0.7]),
        transitions=np.array([[1 - switch, switch], [2 * switch, 1 - 2 * switch]]),
        probs=np.array([[0.7, 0.1, 0.2], [0.1, 0.7, 0.2]]),
    )
    restless = parameters._replace(transitions=np.array([[0.98, 0.02], [0.02, 0.98]]))
    x = random_sequence(restless, 40_000)
    for first, last in blanks:
        x[first:last] = BLANK
    return parameters, [x], [parameters.solve(x)]


@pytest.mark.parametrize(
    ("switch", "blanks"),
    [
        (1e-5, ((7000, 19_000), (25_000, 31_000))),
        (1e-9, ((0, 9000), (30_000, 40_000))),
        (3e-3, ((4000, 36_000),)),
    ],
    ids=["in the middle", "at both ends", "slowly forgetting throughout"],
)
def test_seams_that_fail_among_seams_that_pass(switch, blanks):
    check(*partly_informative(switch, blanks))


@cache
def late_verdict():
    """Every seam agrees to 1e-30 in absolute terms, and the last step needs what is left."""
    parameters = Parameters(
        start=np.array([0.5, 0.5, 1e-30]),
        transitions=np.array([[0.6, 0.4, 0.0], [0.3, 0.7, 0.0], [0.0, 0.0, 1.0]]),
        probs=np.array([[0.6, 0.4, 0.0], [0.4, 0.6, 0.0], [0.25, 0.25, 0.5]]),
    )
    x = np.append(np.random.default_rng(0).integers(2, size=20_000), 2)
    return parameters, [x], [parameters.solve(x)]


def test_a_negligible_state_is_carried_across_every_seam():
    check(*late_verdict())


def test_a_state_that_underflows_at_a_seam_and_is_needed_far_beyond():
    """State 0 is a trap, which the last 5,000 steps rule out however much one step favours it."""
    model = chmm.HMM([0.5, 0.5], [[1, 0], [0.01, 0.99]], chmm.Precomputed(2))
    for step in range(2048, 2560, 16):
        logs = np.tile([-60.0, 0.0], (8000, 1))
        logs[step], logs[step + 1 : step + 200] = (0, -800), 0
        assert_probabilities(model.posteriors(logs)[:, 1], np.ones(8000))
        assert_probabilities(model.expected_counts(logs).transitions[1, 1], 7999)


@pytest.mark.parametrize("structure", ["dense", "periodic"])
def test_rounding_does_not_build_up_over_millions_of_steps(structure):
    """With identical emission rows the likelihood is a product, and the chain is left alone."""
    n_steps, row = 5_000_000, np.array([0.1, 0.9])
    parameters = random_model(structure, 3)._replace(probs=np.tile(row, (3, 1)))
    model, x = parameters.build(), np.zeros(n_steps, np.uint8)
    assert_logs(model.log_likelihood(x), n_steps * np.log(row[0]))
    counts = model.expected_counts(x)
    assert_probabilities(counts.start, parameters.start)
    assert_probabilities(counts.occupancy.sum(), n_steps)
    departures = counts.occupancy - counts.end
    assert_probabilities(counts.transitions, departures[:, None] * parameters.transitions)
