"""Baum-Welch through Dask: the overhead of an iteration, and the size from which it pays."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np

import chmm

from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times, settle

N_STATES, N_COLUMNS, LENGTH = 8, 13, 100
N_WORKERS = 2
SIZES = (10_000, 100_000, 1_000_000, 4_000_000)
MANY_PARTITIONS = 32
N_PASSES = 4
N_TABLE_PARTS, N_ROWS = 4, 500_000
COLUMNS = [LABEL_COLUMN, ("1 thread, ms", ">14"), ("Dask, ms", ">12"), ("speed-up", ">10")]


def run(bench: Bench) -> list[Target]:
    wanted = [name for name in ("threads", "cluster") if bench.pattern.search(f"dask {name}")]
    if wanted and not find_spec("distributed"):
        print("\nThe dask suite is skipped: it needs dask[distributed].")
        return []
    targets: list[Target] = []
    for name in wanted:
        with _scheduler(name):
            targets += _measure(bench, f"dask {name}")
    return targets


def _scheduler(name: str) -> Any:
    import dask
    from distributed import Client

    if name == "threads":
        return dask.config.set(scheduler="threads", num_workers=N_WORKERS)
    return Client(
        n_workers=N_WORKERS,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        silence_logs=logging.ERROR,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


def _measure(bench: Bench, label: str) -> Iterator[Target]:
    few, many = (_iteration(bench, label, n * LENGTH, n)[1] for n in (N_WORKERS, MANY_PARTITIONS))
    yield Target(f"{label}: overhead of an iteration, {N_WORKERS} partitions", 1e3 * few, " ms")
    slope = (many - few) / (MANY_PARTITIONS - N_WORKERS)
    yield Target(f"{label}: overhead of each further partition", 1e3 * slope, " ms")
    times = {n_steps: _iteration(bench, label, n_steps, N_WORKERS) for n_steps in SIZES}
    local, spread = times[SIZES[-1]]
    yield Target(f"{label}: {N_WORKERS} workers against one thread, largest size", local / spread)
    if paying := [n_steps for n_steps, (local, spread) in times.items() if spread < local]:
        yield Target(f"{label}: least size tried that pays", paying[0] / 1e6, " M steps")
    yield Target(f"{label}: gathering the ids of a DataFrame", _gathering(bench), " ns/row")


def _gathering(bench: Bench) -> float:
    import dask.dataframe

    table = dask.dataframe.from_map(_rows, range(N_TABLE_PARTS))

    def gather() -> None:
        chmm.dask.Partitions(table, by="id").map(lambda number, data: number)

    [seconds] = best_times(gather, budget=bench.budget)
    return 1e9 * seconds / (N_TABLE_PARTS * N_ROWS)


def _rows(number: int) -> Any:
    import pandas as pd

    ids = (np.arange(N_ROWS) + number * N_ROWS + LENGTH // 2) // LENGTH
    return pd.DataFrame({"id": ids, "x": np.random.default_rng(number).normal(size=N_ROWS)})


def _iteration(bench: Bench, label: str, n_steps: int, n_partitions: int) -> tuple[float, float]:
    """The seconds for one, on one local thread and through Dask."""
    import dask.bag

    rng = np.random.default_rng(bench.seed)
    shape = N_STATES, N_COLUMNS
    chain = rng.dirichlet(np.ones(N_STATES), N_STATES + 1)
    model = chmm.HMM(chain[0], chain[1:], chmm.Gaussian(rng.normal(size=shape), np.ones(shape)))
    lengths = np.full(n_steps // LENGTH, LENGTH)
    drawn = dask.bag.range(n_partitions, npartitions=n_partitions).map(
        lambda seed: model.sample(lengths[::n_partitions], seed).observations
    )
    # A fit makes one more pass than it has iterations, to score the result.
    runs = [
        partial(chmm.baum_welch, model, x, max_iter=N_PASSES - 1, tol=None, threads=1)
        for x in (model.sample(lengths, bench.seed).observations, chmm.dask.Partitions(drawn))
    ]
    settle()
    local, spread = (seconds / N_PASSES for seconds in best_times(*runs, budget=bench.budget))
    cell = f"{label} {n_steps:,} steps in {n_partitions}"
    times = figure(1e3 * local), figure(1e3 * spread), f"{figure(local / spread)}x"
    bench.report.row(COLUMNS, cell, *times)
    return local, spread
