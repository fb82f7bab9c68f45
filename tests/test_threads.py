"""Threads change no bit of any result, and survive sharing, forks and Ctrl-C."""

import hashlib
import os
import platform
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from models import Parameters, assert_logs, assert_probabilities, random_model
from processes import run_python

import chmm

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork and POSIX signals")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc and its C library")

QUICK_CALL = """
    import ctypes, os, signal, time
    import numpy as np
    import chmm
    from models import random_model

    model = random_model("dense", 4).build()
    x = chmm.Sequences(np.random.default_rng(0).integers(5, size=(5000, 100)))
    expected = model.log_likelihood(x, threads=1)
"""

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


def test_quick_calls_from_many_callers_hand_their_helpers_around():
    model, x = random_model("dense", 2).build(), random_symbols([100] * 5000)
    expected = model.log_likelihood(x, threads=1)

    def all_agree(threads):
        calls = (model.log_likelihood(x, threads=threads) for _ in range(300))
        return all(np.array_equal(scores, expected) for scores in calls)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(all_agree, [2, 3, 2, None]))


@linux_only
def test_helpers_are_gone_soon_after_the_last_call():
    output = run_python(
        QUICK_CALL,
        """
        before = len(os.listdir("/proc/self/task"))
        for _ in range(100):
            model.log_likelihood(x, threads=4)
        deadline = time.monotonic() + 20
        while len(os.listdir("/proc/self/task")) > before and time.monotonic() < deadline:
            time.sleep(0.01)
        print(len(os.listdir("/proc/self/task")) - before)
    """,
    )
    assert output == "0"


@linux_only
def test_a_fork_that_python_never_hears_of_loses_a_waiting_helper_safely():
    output = run_python(
        QUICK_CALL,
        """
        fork, failures = ctypes.PyDLL(None).fork, 0
        for _ in range(20):
            model.log_likelihood(x, threads=2)
            if fork() == 0:
                signal.alarm(20)
                os._exit(0 if (model.log_likelihood(x, threads=2) == expected).all() else 1)
            failures += os.wait()[1] != 0
        print(failures)
    """,
    )
    assert output == "0"


@pytest.mark.skipif((sys.platform, platform.machine()) != ("linux", "x86_64"), reason="fenv.h")
def test_a_helper_from_an_earlier_call_rounds_as_its_new_caller_does():
    output = run_python(
        QUICK_CALL,
        """
        set_rounding, nearest, upward, failures = ctypes.CDLL(None).fesetround, 0, 0x800, 0
        for _ in range(20):
            set_rounding(upward)
            model.log_likelihood(x, threads=2)
            set_rounding(nearest)
            failures += (model.log_likelihood(x, threads=2) != expected).any()
            time.sleep(0.002)
        print(failures)
    """,
    )
    assert output == "0"


@pytest.mark.parametrize("huge", [0, 300_000])
def test_a_host_of_tiny_sequences_gets_each_its_own_answer(huge):
    parameters = random_model("dense", 3)
    kinds = [np.array(kind, np.uint8) for kind in ([], [4], [0, 2], [3, 1], [1, 0, 2], [2, 2, 4])]
    chosen = np.random.default_rng(0).integers(len(kinds), size=300_001)
    lengths = np.insert(np.array([len(kind) for kind in kinds])[chosen], 70_000, huge)
    before = lengths[:70_000].sum()
    long = random_symbols([huge]).values
    values = np.insert(np.concatenate([kinds[k] for k in chosen]), before, long)
    model, x = parameters.build(), chmm.Sequences(values, lengths=lengths)

    solved = [parameters.solve(kind) for kind in kinds[1:]]
    scores = np.array([0, *(each.log_likelihood for each in solved)])[chosen]
    assert_logs(model.log_likelihood(x), np.insert(scores, 70_000, model.log_likelihood(long)))
    tables = [np.empty((0, 3)), *(each.posteriors for each in solved)]
    posteriors = np.delete(model.posteriors(x).values, np.s_[before : before + huge], axis=0)
    assert_probabilities(posteriors, np.concatenate([tables[k] for k in chosen]))
    one, three = (model.expected_counts(x, threads=threads) for threads in (1, 3))
    assert one.n_steps == len(values)
    assert np.array_equal(one.transitions, three.transitions)
