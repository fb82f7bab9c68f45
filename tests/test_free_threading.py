"""Many threads on one model and one stream. Without the GIL they truly overlap."""

import copy
import pickle
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models import assert_logs, assert_probabilities, random_model, random_sequence
from processes import run_python

import chmm

FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
N_THREADS = 12


def gil_is_on():
    return not FREE_THREADED or sys._is_gil_enabled()


def together(work):
    """Return `work(k)` for each thread k. They start at once, and switch as often as they can."""
    barrier = threading.Barrier(N_THREADS)

    def start(k):
        barrier.wait()
        return work(k)

    had_gil, interval = gil_is_on(), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(N_THREADS) as pool:
            results = list(pool.map(start, range(N_THREADS)))
    finally:
        sys.setswitchinterval(interval)
    assert gil_is_on() == had_gil
    return results


@pytest.mark.skipif(not FREE_THREADED, reason="needs a free-threaded Python")
def test_no_compiled_module_turns_the_gil_on(monkeypatch):
    monkeypatch.delenv("PYTHON_GIL", raising=False)
    output = run_python("""
        import importlib, pkgutil, sys
        import chmm._engine, chmm._simd

        for module in pkgutil.iter_modules(chmm._engine.__path__, "chmm._engine."):
            importlib.import_module(module.name)
        for name in chmm._simd.available():
            chmm._simd.use(name)
        print(sys._is_gil_enabled())
    """)
    assert output == "False"


def gaussian_model():
    chain = random_model("dense", 3)
    emissions = chmm.Gaussian([[0, 1], [2, -1], [-2, 0]], [[1, 2], [0.5, 1], [1, 1]])
    return chmm.HMM(chain.start, chain.transitions, emissions)


BUILDERS = {
    "dense": random_model("dense", 5).build,
    "underflowing": random_model("tiny", 9).build,
    "sparse": random_model("banded", 70).build,
    "gaussian": gaussian_model,
}


def answers(model, x):
    path = model.viterbi(x)
    arrays = [
        model.log_likelihood(x),
        path.states,
        path.log_prob,
        model.posteriors(x),
        model.log_backward(x),
        model.expected_counts(x).transitions,
        model.stream().update(x),
        model.sample(5, seed=1).observations,
        chmm.baum_welch(model, x, max_iter=1, tol=None).history,
        pickle.loads(pickle.dumps(model)).filter(x),
    ]
    return [np.asarray(array).tobytes() for array in arrays]


@pytest.mark.parametrize("name", BUILDERS)
def test_threads_share_a_model_from_its_first_call(name):
    alone = BUILDERS[name]()
    inputs = [alone.sample(n_steps, seed=0).observations for n_steps in (10, 150, 3000)]
    expected = [answers(alone, x) for x in inputs]
    for _ in range(3):
        shared = BUILDERS[name]()
        results = together(lambda k, shared=shared: answers(shared, inputs[k % 3]))
        assert results == expected * (N_THREADS // 3)


def test_short_calls_keep_to_their_own_workspace():
    parameters = random_model("dense", 8)
    model = parameters.build()
    inputs = [random_sequence(parameters, 10 + k, seed=k) for k in range(N_THREADS)]

    def call(x):
        return model.log_likelihood(x), model.viterbi(x).states.tobytes()

    results = together(lambda k: {call(inputs[k]) for _ in range(2000)})
    assert results == [{call(x)} for x in inputs]


@pytest.mark.parametrize("options", [{}, {"lag": 3}, {"viterbi": True}], ids=str)
def test_threads_feed_read_and_copy_one_stream(options):
    """Every thread feeds the same symbol, so the order of their turns cannot matter."""
    parameters = random_model("dense", 4)
    model, rounds = parameters.build(), 25
    stream, n_steps = model.stream(**options), N_THREADS * rounds * 5

    def feed(_):
        n_decided = 0
        for _ in range(rounds):
            for observation in 1, [1, 1, 1], np.int64(1):
                stream.update(observation)
            with pytest.raises(ValueError, match="99"):
                stream.update([1, 99])
            snapshot = copy.deepcopy(stream)
            assert_logs(snapshot.log_likelihood, model.log_likelihood([1] * snapshot.n_steps))
            if "viterbi" in options:
                n_decided += len(stream.decided())
        return n_decided

    n_decided = sum(together(feed))
    reference = parameters.solve(np.ones(n_steps, dtype=int))
    assert stream.n_steps == n_steps
    assert_logs(stream.log_likelihood, reference.log_likelihood)
    if "lag" in options:
        assert_probabilities(stream.pending(), reference.posteriors[-3:])
    if "viterbi" in options:
        assert n_decided + len(stream.decided()) + len(stream.undecided()) == n_steps


def test_each_single_step_on_a_shared_stream_is_taken_once():
    model = random_model("sticky", 3).build()
    stream, rounds = model.stream(), 3000
    rows = np.concatenate(together(lambda _: [stream.update(0) for _ in range(rounds)]))
    x = np.zeros(N_THREADS * rounds, dtype=int)
    assert stream.n_steps == len(x)
    assert_logs(stream.log_likelihood, model.log_likelihood(x))
    assert_probabilities(np.sort(rows, axis=0), np.sort(model.filter(x), axis=0))
