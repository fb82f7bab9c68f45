"""chmm against itself: more threads, longer sequences, and chains that never forget."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np

from chmm import _engine

from .. import memory, models
from ..cases import Case, Model, batch_and_long
from ..families import Categorical
from ..libraries.chmm import prepare
from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times, settle

N_STATES = 12
SYMBOLS = models.categorical(N_STATES)
ORDINARY = models.dense(N_STATES, SYMBOLS)
NEVER_FORGET = {
    "periodic": models.periodic(N_STATES, SYMBOLS),
    "reducible": models.two_halves(N_STATES, SYMBOLS, switch=0),
    # With the same emissions in both halves, the data says little about which one it is in.
    "1e-9 switches": models.two_halves(
        N_STATES, Categorical(np.tile(SYMBOLS.probs[: N_STATES // 2], (2, 1))), switch=1e-9
    ),
}
NOISE = 0.05  # two timings of the same work differ by about this much
PIECE_STEPS = 20_000  # long inputs repeat a piece, so that drawing them leaves no mark on memory

Figures = list[tuple[float, str]]  # each with the label of its cell


def run(bench: Bench) -> list[Target]:
    settle()
    return [*_threads(bench), *_never_forgetting(bench), *_length(bench)]


def _threads(bench: Bench) -> Iterator[Target]:
    if bench.machine.threads < 2:
        return
    wide = models.dense(64, models.categorical(64))
    large = _speed_ups(bench, batch_and_long("threads large N=64", wide, 400_000))
    small = [
        case
        for n_steps in (200, 5000, 50_000)
        for case in batch_and_long(f"threads small N={N_STATES} T={n_steps}", ORDINARY, n_steps)
    ]
    yield from _least("two threads against one, large work", large, 1.8)
    yield from _least("two threads against one, small work", _speed_ups(bench, small), 1 - NOISE)


def _speed_ups(bench: Bench, cases: Iterable[Case]) -> Figures:
    columns = [LABEL_COLUMN, ("1 thread, ns", ">14"), ("2 threads, ns", ">14"), ("speed-up", ">9")]
    speed_ups = []
    for case, data, operation in bench.select(cases):
        runs = [prepare(case.model, data, operation, threads).run for threads in (1, 2)]
        one, two = best_times(*runs, budget=bench.budget / 2)
        label = f"{case.label} {operation}"
        times = (figure(1e9 * seconds / data.n_steps) for seconds in (one, two))
        bench.report.row(columns, label, *times, f"{figure(one / two)}x")
        speed_ups.append((one / two, label))
    return speed_ups


def _never_forgetting(bench: Bench) -> Iterator[Target]:
    columns = [LABEL_COLUMN, ("ns/step", ">14"), ("serial, ns", ">14"), ("cost", ">9")]
    cases = [
        _long(f"never forgets, {name}", model, 1_000_000) for name, model in NEVER_FORGET.items()
    ]
    costs = []
    for case, data, operation in bench.select(cases):
        call = prepare(case.model, data, operation).run
        usual, serial = best_times(call, partial(_serially, call), budget=bench.budget)
        label = f"{case.label} {operation}"
        times = (figure(1e9 * seconds / data.n_steps) for seconds in (usual, serial))
        bench.report.row(columns, label, *times, f"{figure(usual / serial)}x")
        costs.append((usual / serial, label))
    yield from _most("chains that never forget, time against the serial sweep", costs, 1.3)


def _serially(call: Callable[[], Any]) -> Any:
    with _engine.serial_only():
        return call()


def _length(bench: Bench) -> Iterator[Target]:
    headings = "3M steps, ns", "30M steps, ns", "3M steps, MB", "30M steps, MB"
    columns = [LABEL_COLUMN, *((heading, ">14") for heading in headings)]
    slowdowns, growths, peaks = [], [], []
    for name, model in {"ordinary": ORDINARY, "periodic": NEVER_FORGET["periodic"]}.items():
        case = _long(f"length N={N_STATES} {name}", model, PIECE_STEPS)
        for operation in bench.operations(case):
            short, long = (
                memory.measure(case, operation, n_steps // PIECE_STEPS)
                for n_steps in (3_000_000, 30_000_000)
            )
            label = f"{case.label} {operation}"
            figures = short.ns_per_step, long.ns_per_step, short.megabytes, long.megabytes
            bench.report.row(columns, label, *map(figure, figures))
            slowdowns.append((long.ns_per_step / short.ns_per_step, label))
            growths.append((long.megabytes - short.megabytes, label))
            peaks.append((long.megabytes, label))
    yield from _most("ten times the length, time per step", slowdowns, 1.25)
    yield from _most("ten times the length, added working memory", growths, None, " MB")
    yield from _most("working memory on 30 million steps", peaks, 64, " MB")


def _long(label: str, model: Model, n_steps: int) -> Case:
    return Case(label, model, np.array([n_steps]))


def _least(label: str, figures: Figures, bound: float) -> Iterator[Target]:
    if figures:
        value, where = min(figures)
        yield Target(f"{label}: least", value, at_least=bound, where=where)


def _most(label: str, figures: Figures, bound: float | None, unit: str = "x") -> Iterator[Target]:
    if figures:
        value, where = max(figures)
        yield Target(f"{label}: most", value, unit, at_most=bound, where=where)
