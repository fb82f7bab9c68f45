"""Sequences of probability zero: -inf where there is an answer, a precise error where not."""

import pickle

import numpy as np
import pytest
from checks import (
    check_everything,
    check_filter,
    check_log_backward,
    check_log_forward,
    check_log_likelihood,
    check_viterbi_table,
)
from models import BOXES, Parameters, random_batch, random_model

import chmm

pytestmark = pytest.mark.usefixtures("simd")

NO_THIRD_SYMBOL = BOXES._replace(probs=np.column_stack([BOXES.probs, np.zeros(3)]))
ALTERNATING = Parameters(np.array([1.0, 0.0]), 1 - np.eye(2), np.eye(2))
MUST_FINISH = Parameters(
    start=np.array([1.0, 0.0, 0.0]),
    transitions=np.array([[0.6, 0.4, 0.0], [0.0, 0.7, 0.3], [0.0, 0.0, 0.8]]),
    probs=BOXES.probs,
    end=np.array([0.0, 0.0, 0.2]),
)

NEED_A_PATH = [
    chmm.HMM.viterbi,
    chmm.HMM.posteriors,
    chmm.HMM.pair_posteriors,
    chmm.HMM.expected_counts,
    chmm.baum_welch,
]


def assert_refused(model, x, sequence, step):
    for operation in [*NEED_A_PATH, chmm.HMM.filter]:
        with pytest.raises(chmm.ImpossibleSequenceError) as caught:
            operation(model, x)
        assert (caught.value.sequence, caught.value.step) == (sequence, step), operation


def check_logs(model, x, references):
    for check in check_log_likelihood, check_log_forward, check_log_backward, check_viterbi_table:
        check(model, x, references)


@pytest.mark.parametrize("step", [0, 1, 7, 8, 9, 19])
def test_a_symbol_that_no_state_emits(step):
    model, x = NO_THIRD_SYMBOL.build(), np.arange(20) % 2
    x[step] = 2
    assert model.log_likelihood(x) == -np.inf
    check_logs(model, x, [NO_THIRD_SYMBOL.solve(x)])
    assert_refused(model, x, 0, step)


def test_a_move_that_the_chain_cannot_make():
    model, x = ALTERNATING.build(), np.array([0, 1, 0, 1, 1, 0])
    check_logs(model, x, [ALTERNATING.solve(x)])
    assert_refused(model, x, 0, 4)


def test_a_batch_reports_its_first_impossible_sequence_and_scores_the_rest():
    model, batch = NO_THIRD_SYMBOL.build(), random_batch(BOXES, range(40))
    batch[21][13] = batch[21][17] = batch[22][0] = batch[39][38] = 2
    check_logs(model, batch, [NO_THIRD_SYMBOL.solve(x) for x in batch])
    assert_refused(model, batch, 21, 13)


def test_arbitrary_symbols_under_a_model_with_many_zeros():
    parameters = random_model("sparse", 9)._replace(probs=np.eye(3)[np.arange(9) % 3])
    batch = list(np.random.default_rng(0).integers(3, size=(40, 6)))
    references = [parameters.solve(x) for x in batch]
    assert {r.log_likelihood > -np.inf for r in references} == {False, True}
    check_logs(parameters.build(), batch, references)


@pytest.mark.parametrize("step", [0, 4096, 61_234, 99_999])
def test_the_step_is_exact_in_a_long_sequence(step):
    model, x = NO_THIRD_SYMBOL.build(), np.arange(100_000) % 2
    x[step] = x[-1] = 2
    assert model.log_likelihood(x) == -np.inf
    assert_refused(model, x, 0, step)


def test_a_long_sequence_that_only_its_first_state_rules_out():
    """Any later chunk, begun from a flat vector, looks possible."""
    model, x = ALTERNATING.build(), np.arange(1, 100_001) % 2
    assert model.log_likelihood(x) == -np.inf
    assert_refused(model, x, 0, 0)


@pytest.mark.parametrize("n_steps", [0, 1, 2])
def test_too_short_to_reach_the_end(n_steps):
    model, x = MUST_FINISH.build(), np.zeros(n_steps, int)
    assert model.log_likelihood(x) == -np.inf
    check_logs(model, x, [MUST_FINISH.solve(x)])
    check_filter(model, x, [MUST_FINISH.solve(x)])  # the sequence may yet go on
    for operation in NEED_A_PATH:
        with pytest.raises(chmm.ImpossibleSequenceError) as caught:
            operation(model, [np.zeros(5, int), x])
        assert caught.value.sequence == 1


@pytest.mark.parametrize("n_steps", [3, 4, 30])
def test_long_enough_to_reach_the_end(n_steps):
    x = np.arange(n_steps) % 2
    check_everything(MUST_FINISH.build(), x, [MUST_FINISH.solve(x)])


def test_the_error_names_the_place_and_survives_pickling():
    batch = [np.zeros(9, int)] * 3 + [np.array([0] * 7 + [2, 0])]
    with pytest.raises(ValueError, match=r"sequence 3\b") as caught:
        NO_THIRD_SYMBOL.build().posteriors(batch)
    caught.match(r"step 7\b")
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (copy.sequence, copy.step, str(copy)) == (3, 7, str(caught.value))
