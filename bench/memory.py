"""Time and working memory of one call, in a process of its own."""

from __future__ import annotations

import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np

from .cases import Case, Data, Operation
from .timing import timed


class Usage(NamedTuple):
    ns_per_step: float
    megabytes: float  # the peak, beyond the input and the result


def measure(case: Case, operation: Operation, repeats: int) -> Usage:
    """Run chmm on the case's one sequence of symbols, repeated end to end and stored as bytes."""
    # A spawned process would inherit this one's high-water mark; a fork server's child does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measure, case, operation, repeats).result()


def _measure(case: Case, operation: Operation, repeats: int) -> Usage:
    from .libraries.chmm import prepare

    values = np.tile(case.draw().values.astype(np.uint8), repeats)
    data = Data(values, states=np.empty(0), lengths=np.array([len(values)]))
    call = prepare(case.model, data, operation)
    before = _peak_bytes()
    seconds, result = timed(call.run)
    working = _peak_bytes() - before - getattr(result, "nbytes", 0)
    del result
    seconds = min(seconds, timed(call.run)[0])
    return Usage(1e9 * seconds / len(values), max(working, 0) / 1e6)


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
