"""Every operation against the reference, on every instruction set.

The kernels step 16 sequences together, rescale every 8 steps and pad the states to a multiple
of 8, so the sizes here fall on both sides of those numbers.
"""

from functools import cache

import numpy as np
import pytest
from checks import check_em_step, check_everything
from models import STRUCTURES, random_batch, random_model

import chmm

pytestmark = pytest.mark.usefixtures("simd")

RAGGED = (9, 1, 0, 33, 8, 2, 17, 7, 0, 0, 16, 65, 3, 15, 24, 1, 25, 10, 31, 5, 0)


@cache
def problem(structure, n_states, lengths, end=False, n_symbols=5):
    parameters = random_model(structure, n_states, n_symbols, end)
    sequences = random_batch(parameters, [n for n in lengths if n or not end])
    return parameters, sequences, [parameters.solve(x) for x in sequences]


def check_batch(parameters, sequences, references):
    check_everything(parameters.build(), chmm.Sequences(sequences), references)
    check_em_step(parameters, sequences, references)


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("n_states", [1, 2, 3, 9])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_one_sequence(structure, n_states, end):
    lengths = (1, 1, 2, 2, 7, 8, 9, 17, 150, 150)
    parameters, sequences, references = problem(structure, n_states, lengths, end)
    model = parameters.build()
    for x, reference in zip(sequences, references, strict=True):
        check_everything(model, x, [reference])


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("n_states", [1, 2, 5, 17])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_ragged_batch(structure, n_states, end):
    check_batch(*problem(structure, n_states, RAGGED, end))


@pytest.mark.parametrize("n_states", [3, 4, 6, 7, 8, 9, 12, 15, 16, 23, 24, 25, 32, 33, 47, 64, 71])
@pytest.mark.parametrize("structure", ["dense", "tiny", "sparse"])
def test_state_counts(structure, n_states):
    parameters, sequences, references = problem(structure, n_states, (18, 10) + (3, 1, 2) * 5)
    check_batch(parameters, sequences, references)
    check_everything(parameters.build(), sequences[0], references[:1])


@pytest.mark.parametrize("n_sequences", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 49])
@pytest.mark.parametrize("structure", ["dense", "tiny"])
def test_batch_sizes(structure, n_sequences):
    parameters, sequences, references = problem(structure, 3, (11,) * 49)
    check_batch(parameters, sequences[:n_sequences], references[:n_sequences])


@pytest.mark.parametrize("n_steps", [1, 2, 7, 8, 9, 15, 16, 17, 64, 65])
def test_sequences_that_all_end_together(n_steps):
    check_batch(*problem("zeros", 4, (n_steps,) * 17))


@pytest.mark.parametrize("n_symbols", [1, 2, 255, 256, 257, 5000])
def test_alphabet_sizes(n_symbols):
    check_batch(*problem("dense", 3, (40, 9, 100), n_symbols=n_symbols))


def test_one_sequence_outlasts_many_short_ones():
    check_batch(*problem("dense", 3, (2,) * 20 + (700,) + (1, 3) * 150))


def test_more_states_than_a_byte_can_number():
    parameters, sequences, references = problem("dense", 261, (4, 3))
    check_everything(parameters.build(), sequences, references)

    start = np.eye(261)[257]
    cycle = parameters._replace(start=start, transitions=np.roll(np.eye(261), 1, axis=1))
    assert cycle.build().viterbi([0] * 6).states.tolist() == [257, 258, 259, 260, 0, 1]


def test_empty_sequences():
    parameters, sequences, references = problem("dense", 3, (0, 0))
    model = parameters.build()
    check_everything(model, sequences[0], references[:1])
    check_everything(model, chmm.Sequences(sequences), references)
