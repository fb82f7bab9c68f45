"""Short calls, stream steps, many caller threads, and the time to import."""

from __future__ import annotations

import compileall
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chmm

from .. import models
from ..cases import Case
from ..libraries.chmm import build
from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times, settle

LEAST_RATIO = {"likelihood": 100, "viterbi": 60, "stream step": 250}
HEADINGS = "median, ns", "99%, ns", "busy median", "busy 99%", "hmmlearn, ns", "ratio"
COLUMNS = [LABEL_COLUMN, *((heading, ">13") for heading in HEADINGS)]


def run(bench: Bench) -> list[Target]:
    settle()
    return [
        *_short_calls(bench),
        *_stream_steps(bench),
        *_caller_threads(bench),
        *_import_time(bench),
    ]


def _latencies(call: Callable[[], Any], count: int) -> tuple[float, float]:
    """The median and 99th percentile of single calls in ns, less the clock's own time."""
    clock = time.perf_counter_ns

    def each(function: Callable[[], Any]) -> list[int]:
        times = []
        for _ in range(count):
            began = clock()
            function()
            times.append(clock() - began)
        return times

    overhead = np.median(each(tuple))
    median, tail = np.percentile(each(call), [50, 99]) - overhead
    return float(median), float(tail)


@contextmanager
def _busy_python_thread() -> Iterator[None]:
    done = threading.Event()

    def spin() -> None:
        while not done.is_set():
            sum(range(1000))

    thread = threading.Thread(target=spin)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def _short_calls(bench: Bench) -> Iterator[Target]:
    ratios: dict[tuple[str, str], list[tuple[float, str]]] = {}
    for n in (2, 4, 8):
        families = {"categorical": models.categorical(n), "gaussian": models.gaussian(n, 1)}
        for family, emissions in families.items():
            case = Case(f"short {family} N={n}", models.dense(n, emissions), np.array([10]))
            for name, ratio in _time_short(bench, case):
                ratios.setdefault((family, name), []).append((ratio, f"{case.label} {name}"))
    for (family, name), figures in ratios.items():
        ratio, where = min(figures)
        yield Target(f"short {family} {name}: least", ratio, "x", LEAST_RATIO[name], where=where)


def _time_short(bench: Bench, case: Case) -> Iterator[tuple[str, float]]:
    model, x = build(case.model), case.draw().values.ravel()
    calls = {
        "likelihood": partial(model.log_likelihood, x),
        "viterbi": partial(model.viterbi, x),
        "stream step": partial(model.stream().update, x[0]),
    }
    for name, call in calls.items():
        if not bench.pattern.search(label := f"{case.label} {name}"):
            continue
        times: list[float] = []
        for company in (nullcontext, _busy_python_thread):
            with company():
                times += _latencies(call, 50_000)
        if bench.alone:
            bench.report.row(COLUMNS, label, *map(figure, times), "", "")
            continue
        peer = _hmmlearn_time(case, name, x[:, None])
        bench.report.row(COLUMNS, label, *map(figure, [*times, peer, peer / times[0]]))
        yield name, peer / times[0]


def _hmmlearn_time(case: Case, name: str, column: Any) -> float:
    from ..libraries.hmmlearn import estimator_for

    times = []
    for implementation in ("scaling", "log"):
        estimator = estimator_for(case.model, implementation)
        method = estimator.decode if name == "viterbi" else estimator.score
        call = partial(method, column[:1] if name == "stream step" else column)
        times.append(_latencies(call, 500)[0])
    return min(times)


def _stream_steps(bench: Bench) -> Iterator[Target]:
    model = build(models.dense(4, models.gaussian(4, 1)))
    kinds = {"lag=5": model.stream(5), "lag=50": model.stream(50)}
    for name, stream in (kinds | {"viterbi": model.stream(viterbi=True)}).items():
        if bench.pattern.search(label := f"stream step gaussian N=4 {name}"):
            yield Target(label, _latencies(partial(stream.update, 0.5), 20_000)[0], " ns")


def _caller_threads(bench: Bench) -> Iterator[Target]:
    columns = [LABEL_COLUMN, ("call, µs", ">13"), ("two against one", ">16")]
    chain = models.dense(16, models.categorical(16))
    model, gains = build(chain), []
    for n_steps in (16_000, 160_000):
        label = f"caller threads N=16 T={n_steps}"
        if bench.machine.threads < 2 or not bench.pattern.search(label):
            continue
        x = Case(label, chain, np.array([n_steps])).draw().values
        call = partial(model.log_likelihood, x, threads=1)
        count = 8_000_000 // n_steps
        runs = (partial(_call_from_threads, call, count, n) for n in (1, 2))
        one, two = best_times(*runs, budget=bench.budget)
        bench.report.row(columns, label, figure(1e6 * one / count), f"{figure(2 * one / two)}x")
        gains.append((2 * one / two, label))
    if gains:
        gain, where = min(gains)
        yield Target("two caller threads against one: least", gain, at_least=1.8, where=where)


def _call_from_threads(call: Callable[[], Any], count: int, n_threads: int) -> None:
    def repeat() -> None:
        for _ in range(count):
            call()

    threads = [threading.Thread(target=repeat) for _ in range(n_threads)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def _import_time(bench: Bench) -> Iterator[Target]:
    """With bytecode, as pip installs it. Most names are loaded on first use."""
    if not bench.pattern.search("import time"):
        return
    compileall.compile_dir(Path(chmm.__file__).parent, quiet=1)
    for statement in ("import chmm", "from chmm import HMM, Categorical, Gaussian"):
        code = f"import time, numpy; t = time.time(); {statement}; print(time.time() - t)"
        runs = (subprocess.check_output([sys.executable, "-c", code]) for _ in range(7))
        yield Target(f"{statement}, after NumPy", 1e3 * min(map(float, runs)), " ms", at_most=20)
