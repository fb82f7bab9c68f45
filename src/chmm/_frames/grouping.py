"""Finding the sequences in a long table."""

from typing import Any

import numpy as np

from chmm._engine.layouts import group_rows
from chmm._frames import library_of
from chmm._frames.table import Table
from chmm._names import listed, places_of
from chmm._typing import Array, Ints


def grouped(frame: Any, by: Any, columns: Any, order: Any) -> tuple[Table, Ints]:
    """The table of observations, and the length of each sequence."""
    library = library_of(frame)
    if library is None or len(frame.shape) != 2:
        raise TypeError(f"table must be a pandas or Polars DataFrame, not {frame!r:.80}")
    keys = {name: _column(frame, "by", name) for name in (by if isinstance(by, list) else [by])}
    if not keys:
        raise ValueError("by must name at least one column")
    codes, n_codes = _combined_codes(library, keys)
    steps, firsts, lengths = group_rows(codes, n_codes, None)
    if order is not None:
        times = _column(frame, "order", order)
        if not _rises(library.comparable(times), Table(frame, steps), lengths):
            if (rows := library.ascending(times)) is None:
                raise ValueError(
                    f"column {order!r} has a missing value, so it cannot order the steps"
                )
            steps, _, _ = group_rows(codes, n_codes, np.ascontiguousarray(rows, dtype=np.int64))

    own = library.names(frame)
    if columns is None:
        places = [k for k, name in enumerate(own) if name not in keys and name != order]
    else:
        places = places_of(columns if isinstance(columns, list) else [columns], own)
    if not places:
        raise ValueError("the table has no column of observations besides `by` and `order`")
    observed = library.selected(frame, places)
    if not (columns is None or isinstance(columns, list)):
        (observed,) = library.columns(observed)
    ids = library.taken(library.side_by_side(keys), firsts)
    return Table(observed, steps, ids), lengths


def _column(frame: Any, argument: str, name: Any) -> Any:
    library = library_of(frame)
    if not isinstance(name, str | int | tuple):
        raise TypeError(f"{argument} must be the name of a column, not {name!r:.80}")
    column = library.column(frame, name)
    if column is None or len(column.shape) > 1:
        raise ValueError(
            f"{argument} is {name!r:.80}, which is not the name of exactly one of the table's "
            f"columns: {listed(library.names(frame))}"
        )
    return column


def _combined_codes(library: Any, keys: dict[Any, Any]) -> tuple[Ints, int]:
    """A number for each row that only equal ids share, and a bound on those numbers."""
    (codes, size), *others = (_codes(library, name, column) for name, column in keys.items())
    for own, own_size in others:
        codes, size = codes * own_size + own, size * own_size
        if size > len(codes):
            distinct, codes = np.unique(codes, return_inverse=True)
            size = len(distinct)
    return codes.astype(np.int64, copy=False), size


def _codes(library: Any, name: Any, column: Any) -> tuple[Ints, int]:
    ids = library.comparable(column)
    if ids is not None and ids.dtype.kind == "i" and len(ids):
        least = int(ids.min())
        if (size := int(ids.max()) - least + 1) <= len(ids):
            return np.subtract(ids, least, dtype=np.int64), size
    codes, distinct = library.factorized(column)
    if len(codes) and codes.min() < 0:
        raise ValueError(f"column {name!r} has no id in row {np.argmax(codes < 0)}")
    return np.ascontiguousarray(codes, dtype=np.int64), len(distinct)


def _rises(times: Array | None, table: Table, lengths: Ints) -> bool:
    """Whether each sequence is in order as it is, with no time missing."""
    if times is None or (times.dtype.kind not in "iu" and np.isnan(times).any()):
        return False
    times = table.in_steps(times)
    falls = times[1:] < times[:-1]
    falls[lengths[:-1].cumsum() - 1] = False
    return not falls.any()
