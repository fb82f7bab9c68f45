"""Threads change no bit of any result, and survive sharing, forks and Ctrl-C."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models import Parameters, random_model
from processes import run_python

import chmm

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")

SHAPES = {
    "one long": [200_003],
    "many short": np.arange(4000) % 97,
    "mixed": [30, 90_000, 0, 7, 50_001, *range(300)],
}


def random_symbols(lengths):
    values = np.random.default_rng(0).integers(5, size=sum(lengths), dtype=np.uint8)
    return chmm.Sequences(values, lengths=lengths)


def fingerprints(model, x, threads):
    """A hash of the bits of every result."""
    path = model.viterbi(x, threads=threads)
    table = model.viterbi_table(x, threads=threads)
    counts = model.expected_counts(x, threads=threads)
    fit = chmm.baum_welch(model, x, max_iter=2, tol=None, threads=threads)
    results = {
        "log_likelihood": [model.log_likelihood(x, threads=threads)],
        "viterbi": [path.states.values, path.log_prob],
        "viterbi_table": [table.log_delta.values, table.psi.values],
        "counts": [counts.start, counts.transitions, counts.occupancy, counts.log_likelihood],
        "baum_welch": [fit.history, *Parameters.of(fit.model)[:3]],
    }
    for name in "log_forward", "log_backward", "filter", "posteriors", "pair_posteriors":
        results[name] = [getattr(model, name)(x, threads=threads).values]
    return {
        name: [hashlib.sha256(np.ascontiguousarray(array)).hexdigest() for array in arrays]
        for name, arrays in results.items()
    }


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("structure", ["dense", "tiny", "sticky", "left_to_right"])
def test_same_bits_at_any_thread_count(structure, shape):
    model, x = random_model(structure, 3).build(), random_symbols(SHAPES[shape])
    serial = fingerprints(model, x, threads=1)
    for threads in 2, 3, 7:
        assert fingerprints(model, x, threads) == serial


def test_same_bits_by_default_on_every_instruction_set(simd):
    model, x = random_model("dense", 11).build(), random_symbols([20_000, *range(200)])
    assert fingerprints(model, x, threads=None) == fingerprints(model, x, threads=1)


def test_many_callers_share_one_model():
    model = random_model("dense", 4).build()
    batches = [random_symbols([n_steps, 5, 17]) for n_steps in (3, 100, 9000, 70_000)]
    expected = [fingerprints(model, x, threads=1) for x in batches]
    with ThreadPoolExecutor(6) as pool:
        actual = list(pool.map(lambda x: fingerprints(model, x, threads=2), batches * 4))
    assert actual == expected * 4


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_the_first_impossible_sequence_is_reported_whichever_thread_finds_it(threads):
    parameters = random_model("dense", 8)
    model = parameters._replace(probs=np.pad(parameters.probs, [(0, 0), (0, 1)])).build()
    values = np.zeros((4000, 100), np.uint8)
    values[1999, 99] = values[2000:, 0] = 5
    with pytest.raises(chmm.ImpossibleSequenceError) as caught:
        model.posteriors(chmm.Sequences(values.ravel(), lengths=[100] * 4000), threads=threads)
    assert (caught.value.sequence, caught.value.step) == (1999, 99)


@posix_only
def test_threads_work_after_a_fork():
    output = run_python("""
        import os, signal
        import numpy as np
        from models import random_model

        model = random_model("dense", 16).build()
        x = np.random.default_rng(0).integers(5, size=2_000_000)
        expected = model.log_likelihood(x, threads=3)
        if os.fork() == 0:
            signal.alarm(60)  # a deadlocked child must not outlive the test
            os._exit(0 if model.log_likelihood(x, threads=3) == expected else 1)
        print(os.wait()[1], model.log_likelihood(x, threads=3) == expected)
    """)
    assert output == "0 True"


@posix_only
@pytest.mark.parametrize(
    ("structure", "call"),
    [
        ("dense", "model.log_likelihood(x, threads=1)"),
        ("dense", "model.viterbi(x, threads=2)"),
        ("dense", "model.expected_counts(batch, threads=2)"),
        ("reducible", "chmm.baum_welch(model, x, threads=2)"),
    ],
)
def test_ctrl_c_stops_a_long_call_and_leaves_the_model_usable(structure, call):
    """Left alone, each call would run for many minutes and meet the subprocess's time limit."""
    output = run_python(f"""
        import os, signal, threading
        import numpy as np
        import chmm
        from models import random_model

        model = random_model("{structure}", 1024).build()
        x = np.zeros(50_000_000, np.uint8)
        batch = chmm.Sequences(x, lengths=[1000] * 50_000)
        small = [x[:20]] * 40
        expected = model.log_likelihood(small, threads=2)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.4, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print(np.array_equal(model.log_likelihood(small, threads=2), expected))
    """)
    assert output == "True"
