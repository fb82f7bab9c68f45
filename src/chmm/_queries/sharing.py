"""Sharing work that releases the GIL among threads. No pool is kept, so fork is safe."""

import threading
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from chmm import _checks
from chmm._engine.cores import default_threads
from chmm._typing import Array, Ints

THREAD_WORTHY = 500_000  # simple operations that repay starting one more thread


def share(
    task: Callable[[int, int, Array], Any], bounds: Ints, cost: float, threads: int | None
) -> list[Any]:
    """Call task(first, last, stop) on even runs of items, and return the results.

    Item k spans bounds[k] to bounds[k + 1], at `cost` for each unit. stop[0] is set once any
    task fails, or on Ctrl-C.
    """
    stop = np.zeros(1, dtype=np.uint8)
    n_items, asked = len(bounds) - 1, _checks.thread_count(threads)
    count = min(n_items, int(int(bounds[-1]) * cost / THREAD_WORTHY))
    if count < 2 or (count := min(count, asked or default_threads())) < 2:
        return [task(0, n_items, stop)]
    cuts = np.searchsorted(bounds, np.arange(count) * int(bounds[-1]) // count).tolist()
    runs = list(pairwise(sorted({*cuts, n_items})))
    results: list[Any] = []
    errors: list[BaseException] = []

    def attempt(first: int, last: int) -> None:
        try:
            results.append(task(first, last, stop))
        except BaseException as error:
            errors.append(error)
            stop[0] = 1

    helpers = [threading.Thread(target=attempt, args=run) for run in runs[1:]]
    try:
        for helper in helpers:
            helper.start()
        attempt(*runs[0])
        for helper in helpers:
            helper.join()
    finally:
        stop[0] = 1
    if errors:
        raise errors[0]
    return results
