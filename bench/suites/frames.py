"""pandas and Polars beside plain arrays of the same numbers, and saving and loading."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import chmm

from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times

COLUMNS = [LABEL_COLUMN, ("µs", ">10"), ("arrays µs", ">10")]
N_STEPS, N_IDS = 1_000_000, 10_000
CHAIN = np.full(4, 0.25), 0.025 + 0.9 * np.eye(4)

Call = Callable[[], Any]


def run(bench: Bench) -> list[Target]:
    targets = []
    for library in ("pandas", "polars"):
        try:
            frame = __import__(library).DataFrame
        except ImportError:
            print(f"\nThe frames suite skips {library}, which is not installed.")
            continue
        for name, call, plain in _cases(frame):
            if bench.pattern.search(label := f"frames {library} {name}"):
                own, base = best_times(call, plain, budget=bench.budget)
                bench.report.row(COLUMNS, label, figure(1e6 * own), figure(1e6 * base))
                targets.append(Target(f"{label}: time over that of arrays", own / base))
    if bench.pattern.search("frames files"):
        targets += _files(bench)
    return targets


def _cases(frame: Any) -> Iterator[tuple[str, Call, Call]]:
    rng = np.random.default_rng(0)
    normal = chmm.Gaussian(rng.normal(size=(4, 5)), np.ones((4, 5)))
    model = chmm.HMM(*CHAIN, normal, states=list("wxyz"), columns=list("abcde"))
    x = model.sample(N_STEPS, rng).observations
    named = dict(zip("abcde", x.T, strict=True))
    table = frame(named)
    for size in (100, N_STEPS):
        for call in (model.posteriors, model.viterbi):
            yield f"{call.__name__} {size:,}", partial(call, table[:size]), partial(call, x[:size])

    probs, words = rng.dirichlet(np.ones(30), 4), [f"word {k}" for k in range(30)]
    worded, numbered = (chmm.HMM(*CHAIN, chmm.Categorical(probs, s)) for s in (words, None))
    codes = numbered.sample(N_STEPS, rng).observations
    text = frame({"word": np.array(words)[codes]})["word"]
    yield "strings", partial(worded.viterbi, text), partial(numbered.viterbi, codes)

    batch, rows = chmm.Sequences(x, lengths=[N_STEPS // N_IDS] * N_IDS), np.arange(N_STEPS)
    for name, ids in ("sorted", rows * N_IDS // N_STEPS), ("interleaved", rows % N_IDS):
        grouped = partial(_posteriors_by_id, model, frame(named | {"id": ids}))
        yield f"{name} table", grouped, partial(model.posteriors, batch)
    parts = [[rows[k : k + 100] for k in range(0, 100_000, 100)] for rows in (table, x)]
    yield "1,000 frames", partial(model.posteriors, parts[0]), partial(model.posteriors, parts[1])


def _posteriors_by_id(model: chmm.HMM, table: Any) -> Any:
    return model.posteriors(chmm.Sequences.from_table(table, "id")).to_table()


def _files(bench: Bench) -> Iterator[Target]:
    for n, n_symbols in ((4, 30), (64, 50_000)):
        probs = np.random.default_rng(0).dirichlet(np.ones(n_symbols), n)
        emissions = chmm.Categorical(probs, [f"word {k}" for k in range(n_symbols)])
        model = chmm.HMM(np.full(n, 1 / n), np.full((n, n), 1 / n), emissions)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "model.chmm")
            calls = partial(model.save, path), partial(chmm.load, path)
            seconds = best_times(*calls, budget=bench.budget)
        for name, taken in zip(("save", "load"), seconds, strict=True):
            yield Target(f"files: {name} {n} states by {n_symbols:,} words", 1e3 * taken, " ms")
