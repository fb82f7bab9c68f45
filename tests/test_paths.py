"""Ranked, drawn, decoded and given paths, against the list of all paths."""

import itertools

import numpy as np
import pytest
from models import (
    BOXES,
    STRUCTURES,
    Parameters,
    assert_logs,
    assert_probabilities,
    random_batch,
    random_model,
    random_sequence,
)
from numpy.testing import assert_array_equal
from processes import run_python
from reference import log
from scipy import sparse, stats

import chmm

TRAP = Parameters(
    np.array([1.0, 0]), np.array([[0.99, 0.01], [0, 1]]), np.array([[0.9, 0.1], [0.1, 0.9]])
)
TRAPPED = np.repeat([1, 0], [400, 2000])


@pytest.fixture(params=itertools.product(STRUCTURES, ["", "end"], ["", "sparse"]), ids="-".join)
def case(request):
    """Parameters, their model, and short sequences."""
    structure, end, held_sparse = request.param
    parameters = random_model(structure, 3, end=bool(end))
    moves = sparse.csr_array(parameters.transitions) if held_sparse else parameters.transitions
    model = parameters._replace(transitions=moves).build()
    return parameters, model, random_batch(parameters, [5, 6, 1, 2] if end else [5, 6, 0, 1, 2])


def all_paths(parameters, x):
    """Every path, in the order of its digits, and its log joint probability."""
    paths = np.array(list(itertools.product(range(len(parameters.start)), repeat=len(x))), int)
    scores = log(parameters.start)[paths[:, :1]].sum(axis=1)
    scores += log(parameters.transitions)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    scores += log(parameters.probs)[paths, x].sum(axis=1)
    return paths, scores + (0 if parameters.end is None else log(parameters.end)[paths[:, -1]])


def numbers_of(paths):
    return np.asarray(paths) @ 3 ** np.arange(np.shape(paths)[-1])[::-1]


def test_log_joint(case):
    parameters, model, batch = case
    for x in batch:
        paths, scores = all_paths(parameters, x)
        copies = chmm.Sequences(np.tile(x, (len(paths), 1)))
        assert_logs(model.log_joint(copies, chmm.Sequences(paths)), scores)
        assert_logs(model.log_joint(x, paths[-1].tolist()), scores[-1])


@pytest.mark.parametrize("k", [1, 2, 7, 40, 10**30])
def test_best_paths(case, k):
    parameters, model, batch = case
    for x, found, best in zip(
        batch, model.best_paths(batch, k), model.viterbi(batch).states, strict=True
    ):
        _, scores = all_paths(parameters, x)
        numbers = numbers_of([path.states for path in found])
        assert len(set(numbers)) == len(found)
        assert_logs([path.log_prob for path in found], -np.sort(-scores[scores > -np.inf])[:k])
        assert_logs([path.log_prob for path in found], scores[numbers])
        assert_array_equal(found[0].states, best)


@pytest.mark.parametrize("k", [5, 80, 81, 82])
def test_tied_paths_each_come_once(k):
    model = Parameters(np.full(3, 1 / 3), np.full((3, 3), 1 / 3), np.ones((3, 1))).build()
    found = model.best_paths([0] * 4, k)
    assert len({tuple(path.states) for path in found}) == len(found) == min(k, 81)


def test_a_huge_k_costs_only_the_paths_that_exist():
    found = TRAP.build().best_paths(TRAPPED, 10**12)
    switches = np.arange(len(TRAPPED)) > np.arange(len(TRAPPED))[:, None]
    scores = [TRAP.solve(TRAPPED).score(path.astype(int)) for path in switches]
    assert_logs([path.log_prob for path in found], sorted(scores, reverse=True))


@pytest.mark.parametrize("structure", STRUCTURES)
def test_best_scores_of_a_longer_sequence(structure, simd):
    """Against the list Viterbi recursion, which keeps k scores for each state."""
    parameters, k = random_model(structure, 11), 25
    x, moves = random_sequence(parameters, 300), log(parameters.transitions)
    scores = (log(parameters.start) + log(parameters.probs[:, x[0]]))[:, None]
    for symbol in x[1:]:
        extended = (scores[None] + moves.T[:, :, None]).reshape(11, -1)
        scores = np.sort(extended)[:, -k:] + log(parameters.probs[:, symbol, None])
    found = parameters.build().best_paths(x, k)
    assert_logs([path.log_prob for path in found], np.sort(scores.ravel())[::-1][:k])
    assert len({path.states.tobytes() for path in found}) == k


def test_drawn_paths_follow_the_posterior(case):
    parameters, model, batch = case
    n = 20_000
    for x, drawn in zip(batch, model.sample_paths(batch, n, seed=1), strict=True):
        assert drawn.shape == (n, len(x))
        _, scores = all_paths(parameters, x)
        chances = np.exp(scores - np.logaddexp.reduce(scores)).astype(float)
        counts = np.bincount(numbers_of(drawn), minlength=len(scores))
        assert stats.binom.cdf(counts, n, chances).min() > 1e-7
        assert stats.binom.sf(counts - 1, n, chances.round(15)).min() > 1e-7


@pytest.mark.parametrize(
    ("parameters", "x"),
    [
        (TRAP, TRAPPED),
        (
            Parameters(np.full(2, 0.5), np.eye(2), TRAP.probs),
            np.repeat([1, 0, 1, 0], [400, 500, 700, 600]),
        ),
        *[
            (
                Parameters(np.full(2, 0.5), np.diag([0.9, 1]), TRAP.probs, np.array([0.1, 0])),
                np.ones(n_steps, int),
            )
            for n_steps in (50, 90, 150, 250, 500)
        ],
    ],
)
def test_draws_pass_through_states_that_underflow(parameters, x):
    drawn = parameters.build().sample_paths(x, 2000, seed=0)
    assert abs(drawn.mean(axis=0) - parameters.solve(x).posteriors[:, 1]).max() < 0.04
    assert (np.diff(drawn) >= 0).all()


def test_an_outlier_does_not_blur_later_draws():
    moves = [[0.99, 0.01], [0, 1]]
    model = chmm.HMM([1, 0], moves, chmm.Gaussian([0, 0], [1, 1e-4]))
    x = np.r_[np.zeros(300), 1e9, np.zeros(3)]
    drawn = model.sample_paths(x, 4000, seed=0)
    assert abs(drawn.mean(axis=0) - model.posteriors(x)[:, 1]).max() < 0.04


def test_draws_are_independent_of_each_other():
    drawn = BOXES.build().sample_paths([np.array([0, 1])] * 2, 50_000, seed=3)
    assert abs(np.corrcoef(drawn[0][:, 1], drawn[1][:, 1])[0, 1]) < 0.02
    assert abs(np.corrcoef(drawn[0][1:, 0], drawn[1][:-1, 1])[0, 1]) < 0.02


def test_posterior_path_has_the_most_states_right(case):
    parameters, model, batch = case
    for x, states, log_prob in zip(batch, *model.posterior_path(batch), strict=True):
        paths, scores = all_paths(parameters, x)
        assert log_prob > -np.inf
        assert_logs(log_prob, scores[numbers_of(states)])
        if len(x):
            right = parameters.solve(x).posteriors[np.arange(len(x)), paths].sum(axis=1)
            assert_probabilities(right[numbers_of(states)], right[scores > -np.inf].max())


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_the_largest_posteriors_can_be_a_forbidden_path(form, simd):
    moves = form([[1.0, 0, 0], [0, 0, 1], [0, 0, 1]])
    model = chmm.HMM([0.4, 0.35, 0.25], moves, chmm.Categorical(np.ones((3, 1))))
    assert model.posteriors([0, 0, 0]).argmax(axis=1).tolist() == [0, 2, 2]
    states, log_prob = model.posterior_path([0, 0, 0])
    assert states.tolist() == [1, 2, 2]
    assert log_prob == pytest.approx(np.log(0.35))


@pytest.mark.parametrize("lengths", [[150_000], [700, 0, 1] * 200])
def test_long_inputs_at_any_thread_count(lengths):
    model = random_model("sparse", 9).build()
    x = model.sample(lengths, seed=0).observations

    def answers(threads):
        ranked = model.best_paths(x, 4, threads=threads)
        last = chmm.Sequences([found[-1].states for found in ranked])
        decoded = model.posterior_path(x, threads=threads)
        drawn = model.sample_paths(x, 3, seed=5, threads=threads)
        assert_logs(model.log_joint(x, last), [found[-1].log_prob for found in ranked])
        assert np.isfinite(decoded.log_prob).all()
        assert np.isfinite(model.log_joint(x, [paths[2] for paths in drawn])).all()
        return np.vstack([last.values, decoded.states.values, np.hstack(drawn)])

    assert_array_equal(answers(1), answers(3))
    best = model.viterbi(x)
    assert_logs(model.log_joint(x, best), best.log_prob)


def test_segments():
    assert chmm.segments([2, 2, 0, 2]).tolist() == [[0, 2, 2], [2, 3, 0], [3, 4, 2]]
    assert chmm.segments([]).shape == (0, 3)
    many = chmm.Path(chmm.Sequences([[1, 1], [], [1, 0]]), None).segments()
    assert [runs.tolist() for runs in many] == [[[0, 2, 1]], [], [[0, 1, 1], [1, 2, 0]]]


def test_nothing_to_decode():
    model, nothing = BOXES.build(), chmm.Sequences([])
    assert model.best_paths(nothing, 3) == model.sample_paths(nothing, 3) == []
    assert [(len(path.states), path.log_prob) for path in model.best_paths([], 3)] == [(0, 0)]
    assert model.sample_paths([], 3).shape == (3, 0)
    assert model.sample_paths([0], 0).shape == (0, 1)
    assert model.posterior_path([]).log_prob == model.log_joint([], []) == 0


@pytest.mark.parametrize(
    "ask",
    [
        lambda model, x: model.best_paths(x, 2),
        lambda model, x: model.sample_paths(x, 2),
        lambda model, x: model.posterior_path(x),
        lambda model, x: model.forecast(x, 2),
        lambda model, x: model.step_log_likelihoods(x),
        lambda model, x: model.pseudo_residuals(x),
        lambda model, x: model.pseudo_residuals(x, "others"),
    ],
)
def test_impossible_and_invalid_steps_are_named(ask):
    model = BOXES._replace(probs=np.array([[1.0, 0]] * 3)).build()
    with pytest.raises(chmm.ImpossibleSequenceError, match="sequence 1 is impossible at step 2"):
        ask(model, [np.zeros(4), np.array([0, 0, 1])])
    with pytest.raises(chmm.ImpossibleSequenceError, match="step 50000"):
        ask(model, np.r_[np.zeros(50_000), 1])
    with pytest.raises(ValueError, match="row 50000 is 7"):
        ask(model, np.r_[np.zeros(50_000), 7])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.log_joint([0, 1], [0]), "lengths of x"),
        (lambda model: model.log_joint([0, 1], [0, 3]), "row 1 of states is 3"),
        (lambda model: model.log_joint([0, 1], [-1, 0]), "row 0 of states is -1"),
        (lambda model: model.log_joint([0, 2], [0, 0]), "row 1 is 2"),
        (lambda model: model.best_paths([0], 0), "k must be at least 1"),
        (lambda model: model.sample_paths([0], -1), "n must be at least 0"),
        (lambda model: model.sample_paths([0], 1, threads=0), "threads"),
    ],
)
def test_bad_arguments_are_named(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(BOXES.build())


@pytest.mark.parametrize("threads", [1, 2])
def test_ctrl_c_stops_the_drawing(threads):
    output = run_python(f"""
        import os, signal, threading, time
        import numpy as np
        from models import random_model

        model = random_model("dense", 1500).build()
        model.sample_paths([0], 1)  # left alone, the call below takes about a minute
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            model.sample_paths(np.zeros(100), 500_000, threads={threads})
        except KeyboardInterrupt:
            while threading.active_count() > 1:
                time.sleep(0.01)
            print("stopped")
    """)
    assert output == "stopped"


def test_an_outlier_does_not_change_the_later_runners_up():
    model = chmm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], chmm.Gaussian([0, 2], [1, 1]))
    x = model.sample(30, seed=0).observations
    mild, wild = (model.best_paths(np.append(first, x), 6) for first in (1e3, 1e9))
    assert [path.states.tolist() for path in wild] == [path.states.tolist() for path in mild]
