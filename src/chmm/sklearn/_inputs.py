"""Data and seeds, in the forms that hmmlearn takes and a few more."""

from typing import Any

import numpy as np

from chmm import _sampling
from chmm._batch import Batch
from chmm._sequences import Sequences

MOST_SORTED = 1 << 20  # values


def as_batch(x: Any, lengths: Any, n_columns: int | None) -> Batch:
    """`n_columns` is None if the data decides it."""
    if isinstance(x, list | tuple) and _holds_rows(x, n_columns, lengths is not None):
        x = np.asarray(x)
    elif isinstance(x, list | tuple):
        x = Sequences(x)
    batch = Batch.of(x, n_columns)
    if lengths is None:
        return Batch(batch.values, batch.bounds, batch.single)
    if not batch.single:
        raise ValueError("X holds many sequences already, so it takes no lengths")
    lengths = [lengths] if isinstance(lengths, int | np.integer) else lengths
    return Batch.of(Sequences(batch.values, lengths), n_columns)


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


def column_names(x: Any) -> list[str]:
    """Those of a table, or of the first in a list, if they are all text."""
    names = list(getattr(x[0] if isinstance(x, list | tuple) and x else x, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else []


def in_order(x: Any, names: list[str]) -> Any:
    """A table with its columns as they were in training."""
    if isinstance(x, list | tuple) and len(x) and hasattr(x[0], "columns"):
        return [in_order(table, names) for table in x]
    found = column_names(x)
    if not found or found == names:
        return x
    if sorted(found) != sorted(names):
        raise ValueError(f"X has the columns {found}, but the model takes {names}")
    return x[names]


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(1 << 32, size=4, dtype=np.uint32)
    try:
        return _sampling.generator(random_state)
    except (TypeError, ValueError) as error:
        raise type(error)(str(error).replace("seed", "random_state", 1)) from None
