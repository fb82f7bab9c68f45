"""The C interface, through the example consumers, which are built here."""

import importlib
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from models import BOXES, assert_logs, assert_probabilities, random_model, random_sequence
from test_underflow import HAZARDS

import chmm

EXAMPLES = Path(__file__).parents[1] / "examples" / "native"


@pytest.fixture(scope="module")
def consumers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("native")
    shutil.copytree(EXAMPLES, folder, dirs_exist_ok=True)
    build = subprocess.run(
        [sys.executable, "setup.py", "build_ext", "--inplace"],
        cwd=folder,
        capture_output=True,
        text=True,
    )
    assert build.returncode == 0, build.stdout + build.stderr
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return [importlib.import_module(name) for name in ("c_decoder", "cython_monitor")]


@pytest.fixture
def decode(consumers):
    return consumers[0].decode


@pytest.fixture
def monitor(consumers):
    return consumers[1].Monitor


def column(x):
    return np.array(x, dtype=float)[:, None]


@pytest.mark.parametrize("name", HAZARDS)
def test_every_call_matches_the_reference(simd, decode, monitor, name):
    parameters, x = HAZARDS[name]
    reference = parameters.solve(x)
    watcher = monitor(parameters.build(), len(x))
    assert_logs(watcher.score(column(x)), reference.log_likelihood)
    assert_probabilities(watcher.probabilities(column(x), False), reference.filter)
    assert_probabilities(watcher.probabilities(column(x), True), reference.posteriors)
    assert_probabilities(watcher.watch(column(x)), reference.filter[-1])
    assert_logs(watcher.log_likelihood, parameters._replace(end=None).solve(x).log_likelihood)
    states, log_prob = decode(parameters.build(), x.astype(np.uint8).tobytes())
    assert_logs(
        [log_prob, reference.score(np.frombuffer(states, np.int64))], [reference.best_score] * 2
    )


@pytest.mark.parametrize("n_states", [1, 7, 40, 300])
def test_one_workspace_serves_every_shorter_call(decode, monitor, n_states):
    model = random_model("banded", n_states).build()
    x = model.sample(40_000, seed=0).observations
    watcher = monitor(model, 2**62)
    for length in (0, 1, 17, 1000, len(x)):
        found = watcher.probabilities(column(x[:length]), True)
        assert np.allclose(found, model.posteriors(x[:length]), rtol=0, atol=1e-9)
        log_prob = decode(model, x[:length].astype(np.uint8).tobytes())[1]
        assert_logs(log_prob, model.viterbi(x[:length]).log_prob)


def test_measurements(monitor):
    emissions = chmm.Gaussian([[0, 1], [3, -1]], [[[1, 0.5], [0.5, 2]]] * 2)
    model = chmm.HMM([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], emissions)
    x = model.sample(300, seed=0).observations
    x[::7, 0] = np.nan
    watcher = monitor(model, 300)
    assert_logs(watcher.score(x), model.log_likelihood(x))
    assert_probabilities(watcher.watch(x), model.filter(x)[-1])


def test_error_codes(decode, monitor):
    model = BOXES._replace(probs=np.column_stack([BOXES.probs, np.zeros(3)])).build()
    watcher = monitor(model, 4)
    assert watcher.score(column([0, 2])) == -np.inf
    for symbol, status in ((2, 1), (3, 2)):
        with pytest.raises(ValueError, match=f"status {status}"):
            decode(model, bytes([0, symbol]))
        with pytest.raises(ValueError, match=f"status {status}"):
            watcher.watch(column([1, symbol]))
    assert_probabilities(watcher.watch(column([0])), model.filter([1, 1, 0])[-1])
    with pytest.raises(ValueError, match="status 3"):
        watcher.probabilities(column([0] * 5000), True)
    with pytest.raises(TypeError, match="HMM"):
        monitor("a model", 4)


def test_threads_share_a_model(decode):
    parameters = random_model("dense", 9)
    model, x = parameters.build(), random_sequence(parameters, 5000).astype(np.uint8).tobytes()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(decode, [model] * 64, [x] * 64)) == [decode(model, x)] * 64
