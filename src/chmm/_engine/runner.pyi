from contextlib import AbstractContextManager

from chmm._engine.prepared import Prepared
from chmm._typing import Array, Floats, Ints

class Op:
    score: int
    step_scores: int
    filter: int
    forward_table: int
    backward_table: int
    emission_table: int
    posteriors: int
    pairs: int
    counts: int
    path: int

class BadObservationError(Exception): ...

def forget_threads() -> None: ...
def serial_only() -> AbstractContextManager[None]: ...
def run(
    prepared: Prepared,
    operation: int,
    values: Array,
    bounds: Ints,
    output: Array | None = None,
    *,
    best: bool = False,
    with_end: bool = True,
    labels: Ints | None = None,
    weights: Floats | None = None,
    pair_bounds: Ints | None = None,
    entry: Floats | None = None,
    exit: Floats | None = None,
    threads: int = 0,
) -> tuple[Floats, Floats]: ...
def smooth_windows(
    prepared: Prepared, values: Array, lag: int, entry: Floats | None, output: Floats
) -> Floats: ...
