"""Timing on a machine that may be busy: the best of several runs, within a budget."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

MIN_RUNS = 3


def timed(run: Callable[[], Any]) -> tuple[float, Any]:
    """The seconds that one call takes, and its result, which is freed off the clock."""
    began = time.perf_counter()
    result = run()
    return time.perf_counter() - began, result


def best_times(*runs: Callable[[], Any], budget: float, min_runs: int = MIN_RUNS) -> list[float]:
    """The least seconds for each call, given `budget` seconds each.

    The calls take turns, so that a busy spell falls on all of them.
    """
    best = [math.inf] * len(runs)
    deadline = time.perf_counter() + budget * len(runs)
    rounds = 0
    while rounds < min_runs or time.perf_counter() < deadline:
        best = [min(seconds, timed(run)[0]) for seconds, run in zip(best, runs, strict=True)]
        rounds += 1
    return best


def settle(limit: float = 0.5, nap: float = 0.01) -> None:
    """Wait for this process to go idle: BLAS, OpenMP and XLA threads spin after their work."""
    for _ in range(round(limit / nap)):
        before = time.process_time()
        time.sleep(nap)
        if time.process_time() - before < nap / 10:
            return
