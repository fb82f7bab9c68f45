"""Streams give the answers of the whole-sequence calls, however the steps arrive."""

import copy
import pickle
import threading
import tracemalloc

import numpy as np
import pytest
from models import (
    BOXES,
    STRUCTURES,
    Parameters,
    assert_logs,
    assert_probabilities,
    random_model,
    random_sequence,
)
from reference import Reference
from test_underflow import FROZEN, HAZARDS, runs

import chmm


def endless(parameters, x):
    """The reference for a stream, which leaves end probabilities out."""
    return parameters._replace(end=None).solve(x)


def in_blocks(x, seed=0):
    cuts = np.sort(np.random.default_rng(seed).integers(0, len(x), 6))
    return np.split(x, [*cuts, cuts[-1]])


@pytest.mark.parametrize("name", HAZARDS)
def test_states_that_underflow_come_back(simd, name):
    parameters, x = HAZARDS[name]
    stream, reference = parameters.build().stream(), endless(parameters, x)
    assert_probabilities([stream.update(symbol) for symbol in x], reference.filter)
    assert_logs(stream.log_likelihood, reference.log_likelihood)
    assert stream.n_steps == len(x)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("n_states", [1, 3, 11])
def test_blocks_and_single_steps_mix(simd, structure, n_states):
    parameters = random_model(structure, n_states, end=n_states == 3)
    x = random_sequence(parameters, 150, typical=False)
    stream, reference, rows = parameters.build().stream(), endless(parameters, x), []
    for number, block in enumerate(in_blocks(x)):
        rows.extend(stream.update(block) if number % 2 else map(stream.update, block.tolist()))
    assert_probabilities(rows, reference.filter)
    assert_logs(stream.log_likelihood, reference.log_likelihood)


def test_long_blocks_are_cut_and_still_resume():
    model = random_model("dense", 5).build()
    x = model.sample(200_000, seed=1).observations
    stream = model.stream(viterbi=True)
    rows = np.concatenate([stream.update(block) for block in in_blocks(x)])
    assert_probabilities(rows, model.filter(x))
    assert_logs(stream.log_likelihood, model.log_likelihood(x))
    path = np.concatenate([stream.decided(), stream.undecided()])
    assert_logs(Parameters.of(model).solve(x).score(path), model.viterbi(x).log_prob)


def test_rows_of_measurements_with_missing_cells(simd):
    means, variances = np.array([[0.0, 1], [5, -1]]), np.array([[1.0, 2], [1, 3]])
    model = chmm.HMM([1, 0], [[0.9, 0.1], [0.2, 0.8]], chmm.Gaussian(means, variances))
    x = np.array([[151.2, 0], [0, np.nan], [np.nan, np.nan], [50, 1], [5, 2]])
    logs = -0.5 * ((x[:, None] - means) ** 2 / variances + np.log(2 * np.pi * variances))
    reference = Reference(model.start, model.transitions, np.nansum(logs, axis=2))
    for form in (np.array, list, tuple, lambda row: [None if v != v else v for v in row]):
        stream = model.stream()
        assert_probabilities([stream.update(form(row)) for row in x], reference.filter)
        assert_logs(stream.log_likelihood, reference.log_likelihood)
    assert model.stream().update(x.tolist()).shape == (5, 2)


@pytest.mark.parametrize("lag", [1, 4, 100])
@pytest.mark.parametrize("structure", ["dense", "tiny", "left_to_right"])
def test_fixed_lag(simd, structure, lag):
    parameters = random_model(structure, 4, end=True)
    x = random_sequence(parameters, 45, typical=False)
    expected = [endless(parameters, x[: t + lag + 1]).posteriors[t] for t in range(len(x))]

    stream = parameters.build().stream(lag)
    rows = [stream.update(symbol) for symbol in x]
    assert all(row is None for row in rows[:lag])
    assert_probabilities([*rows[lag:], *stream.pending()], expected)

    stream = parameters.build().stream(lag=lag)
    blocks = [stream.update(block) for block in (x[:2], x[2:41], x[41:])]
    assert_probabilities(np.concatenate([*blocks, stream.pending()]), expected)
    assert_logs(stream.log_likelihood, endless(parameters, x).log_likelihood)


@pytest.mark.parametrize("structure", STRUCTURES)
@pytest.mark.parametrize("end", [False, True])
def test_decided_states_begin_the_best_path(simd, structure, end):
    parameters = random_model(structure, 5, end=end)
    x = random_sequence(parameters, 120)
    stream, path = parameters.build().stream(viterbi=True), []
    for t, symbol in enumerate(x):
        stream.update(symbol)
        path.extend(stream.decided())
        if t % 17 == 0:
            reference = parameters.solve(x[: t + 1])
            assert_logs(reference.score([*path, *stream.undecided()]), reference.best_score)


def test_a_state_is_handed_out_as_soon_as_it_is_certain():
    probs = [[0.5, 0.0, 0.5], [0.0, 0.5, 0.5]]
    stream = chmm.HMM([0.5, 0.5], np.eye(2), chmm.Categorical(probs)).stream(viterbi=True)
    stream.update([2] * 300)
    assert len(stream.decided()) == 0
    stream.update(1)
    assert stream.decided().tolist() == [1] * 301
    assert len(stream.undecided()) == 0
    with pytest.raises(ValueError, match="viterbi=True"):
        BOXES.build().stream().decided()


@pytest.mark.parametrize("options", [{}, {"lag": 2, "viterbi": True}])
@pytest.mark.parametrize(
    ("refused", "error", "message"),
    [
        (7, ValueError, "is 7"),
        (0.5, ValueError, "0.5"),
        (10**30, ValueError, "1e"),
        ([0, 1, -1], ValueError, "row 2"),
        (2, chmm.ImpossibleSequenceError, "step 3"),
        ([0, 0, 2, 1], chmm.ImpossibleSequenceError, "step 5"),
        ([np.zeros(2, int)], TypeError, "one sequence"),
    ],
)
def test_a_refusal_changes_nothing(options, refused, error, message):
    model = BOXES._replace(probs=np.column_stack([BOXES.probs, np.zeros(3)])).build()
    stream, untouched = model.stream(**options), model.stream(**options)
    for each in (stream, untouched):
        each.update([0, 1, 1])
    with pytest.raises(error, match=message):
        stream.update(refused)
    assert np.array_equal(stream.update([1, 0, 0]), untouched.update([1, 0, 0]))
    assert (stream.n_steps, stream.log_likelihood) == (6, untouched.log_likelihood)
    if options:
        assert np.array_equal(stream.undecided(), untouched.undecided())


@pytest.mark.parametrize("options", [{}, {"lag": 3, "viterbi": True}])
@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda s: pickle.loads(pickle.dumps(s))]
)
def test_a_copy_goes_on_by_itself(options, clone):
    x = runs(400, 500)
    stream = FROZEN.build().stream(**options)
    stream.update(x[:390])
    twin = clone(stream)
    first = stream.update(x[390:])
    assert twin.n_steps == 390
    assert np.array_equal(twin.update(x[390:]), first)
    assert twin.log_likelihood == stream.log_likelihood
    if options:
        assert twin.undecided().tolist() == stream.undecided().tolist() == [0] * 900


def test_results_are_fresh_arrays():
    stream = BOXES.build().stream()
    first = stream.update(0)
    first[:] = 7
    assert_probabilities(stream.update(1), BOXES.solve(np.array([0, 1])).filter[1])
    assert (first == 7).all()


def test_memory_stays_constant():
    model = BOXES.build()
    x = model.sample(500, seed=0).observations
    stream, sizes = model.stream(lag=5, viterbi=True), []
    tracemalloc.start()
    for _ in range(200):
        stream.update(x)
        stream.decided()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[-1] - sizes[50] < 100_000


@pytest.mark.parametrize("options", [{}, {"lag": 3, "viterbi": True}])
def test_threads_that_share_a_stream_take_turns(options):
    model = BOXES.build()
    stream = model.stream(**options)

    def feed():
        for _ in range(100):
            stream.update(1)
            stream.update(np.ones(299, int))

    threads = [threading.Thread(target=feed) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert stream.n_steps == 120_000
    assert_logs(stream.log_likelihood, model.log_likelihood(np.ones(120_000, int)))


def test_a_symbol_is_one_step_and_other_text_a_block():
    letters = chmm.HMM(*BOXES[:2], chmm.Categorical(BOXES.probs, symbols="AT"))
    words = chmm.HMM(*BOXES[:2], chmm.Categorical(BOXES.probs, symbols=["red", ("white", 1)]))
    expected = BOXES.build().filter([0, 1, np.nan, 0])
    stream = letters.stream()
    assert_probabilities([*stream.update("AT"), stream.update(None), stream.update("A")], expected)
    stream = words.stream()
    assert_probabilities([stream.update(w) for w in ("red", ("white", 1), None, "red")], expected)
    with pytest.raises(ValueError, match="blue"):
        stream.update("blue")


@pytest.mark.parametrize("lag", [0, 1, 7])
@pytest.mark.parametrize("name", HAZARDS)
def test_steps_and_small_blocks_match_one_large_block(simd, name, lag):
    parameters, x = HAZARDS[name]
    stream, whole = (parameters.build().stream(lag, viterbi=True) for _ in range(2))
    cuts = np.random.default_rng(0).choice([1, 1, 2, 16, 17], len(x)).cumsum()
    rows = []
    for number, block in enumerate(np.split(np.asarray(x), cuts[cuts < len(x)])):
        if number % 3:
            rows.extend(stream.update(block if number % 2 else block.astype(">f4")))
        else:
            rows.extend(row for row in map(stream.update, block) if row is not None)
    expected = [*whole.update(x), *whole.pending()]
    np.testing.assert_allclose([*rows, *stream.pending()], expected, rtol=0, atol=1e-10)
    reference = parameters.solve(x)
    assert_logs(reference.score([*stream.decided(), *stream.undecided()]), reference.best_score)


@pytest.mark.parametrize("options", [{}, {"lag": 2, "viterbi": True}])
def test_a_refused_array_changes_nothing_and_a_copy_shares_nothing(options):
    stream = BOXES.build().stream(**options)
    stream.update([0, 1, 1, 0])
    twin = copy.copy(stream)
    with pytest.raises(ValueError, match="row 2"):
        stream.update(np.array([0, 1, 2]))
    with pytest.raises(ValueError, match="shape"):
        stream.update(np.zeros((1, 2)))
    first = [stream.update(symbol) for symbol in (1, 1, 0)]
    assert np.array_equal([twin.update(symbol) for symbol in (1, 1, 0)], first)
    if options:
        assert np.array_equal(twin.decided(), stream.decided())
        assert np.array_equal(twin.undecided(), stream.undecided())
