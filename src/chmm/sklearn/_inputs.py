"""Data and seeds, in the forms that hmmlearn takes and a few more."""

from typing import Any

import numpy as np

from chmm import _sampling
from chmm._batch import Batch
from chmm._frames import are_frames
from chmm._names import Names
from chmm._sequences import Sequences

MOST_SORTED = 1 << 20  # values


def as_batch(x: Any, lengths: Any, n_columns: int | None, names: Names) -> Batch:
    """Plain arrays, with a frame's column names. `n_columns` is None if the data decides it."""
    if isinstance(x, list | tuple) and not are_frames(x):
        x = np.asarray(x) if _holds_rows(x, n_columns, lengths is not None) else Sequences(x)
    framed = None if type(x) is np.ndarray else Batch.framed(x, n_columns, names)
    batch = framed or Batch.of(x, n_columns)
    if batch.columns and all(isinstance(name, str) for name in batch.columns):
        names = Names(None, batch.columns)
    if lengths is None:
        return Batch(batch.values, batch.bounds, batch.single, names=names)
    if not batch.single:
        raise ValueError("X holds many sequences already, so it takes no lengths")
    lengths = [lengths] if isinstance(lengths, int | np.integer) else lengths
    return Batch(batch.values, Sequences(batch.values, lengths)._bounds, False, names=names)


def _holds_rows(x: list[Any] | tuple[Any, ...], n_columns: int | None, joined: bool) -> bool:
    if not x or np.ndim(x[0]) == 0:
        return True
    width = len(x[0])
    if np.ndim(x[0]) > 1 or any(not hasattr(row, "__len__") or len(row) != width for row in x):
        return False
    if joined or width == 1 or isinstance(x[0], list | tuple):
        return True
    if n_columns is None:
        raise ValueError(
            f"X could be {len(x)} rows of {width} columns or {len(x)} sequences of {width} steps; "
            "pass np.array(X) for one sequence, or chmm.Sequences(X) for many"
        )
    return n_columns > 1


def sorted_sequences(batch: Batch) -> Batch:
    """An order for the search that does not depend on the caller's. Large data is not copied."""
    if len(batch.bounds) < 3 or batch.values.size > MOST_SORTED:
        return batch
    filled = np.flatnonzero(batch.lengths)
    firsts = batch.bounds[filled]
    totals = np.add.reduceat(np.nan_to_num(batch.values), firsts, dtype=np.float64)
    order = np.lexsort((*batch.values[firsts].T, *totals.T, batch.lengths[filled]))
    return Batch.of(Sequences(batch.values, batch.lengths)[filled[order]], None)


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(1 << 32, size=4, dtype=np.uint32)
    try:
        return _sampling.generator(random_state)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("seed", "random_state", 1)) from None
