"""Finding the sequences in a long table."""

from typing import Any

import numpy as np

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
    groups, firsts = _groups(library, keys)

    rows = None
    if order is not None and (rows := library.ascending(_column(frame, "order", order))) is None:
        raise ValueError(f"column {order!r} has a missing value, so it cannot order the steps")
    if rows is not None:
        rows = rows.take(_stable_order(groups.take(rows), len(firsts)))
        rows = rows if (rows[1:] < rows[:-1]).any() else None
    elif (groups[1:] < groups[:-1]).any():
        rows = _stable_order(groups, len(firsts))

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
    return Table(observed, rows, ids), np.bincount(groups, minlength=len(firsts))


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


def _groups(library: Any, keys: dict[Any, Any]) -> tuple[Array, Ints]:
    """Each row's sequence, numbered in the order in which they begin; and each one's first row."""
    groups, size = None, 0
    for name, column in keys.items():
        codes, distinct = library.factorized(column)
        if len(codes) and codes.min() < 0:
            raise ValueError(f"column {name!r} has no id in row {np.argmax(codes < 0)}")
        if groups is not None:
            distinct, codes = np.unique(
                groups.astype(np.int64) * len(distinct) + codes, return_inverse=True
            )
        groups, size = codes, len(distinct)
    assert groups is not None
    firsts = np.full(size, len(groups))
    np.minimum.at(firsts, groups, np.arange(len(groups)))
    if (firsts[1:] <= firsts[:-1]).any():
        groups = np.argsort(np.argsort(firsts)).take(groups)
        firsts.sort()
    return groups, firsts[firsts < len(groups)]


def _stable_order(groups: Array, n_groups: int) -> Ints:
    """Sixteen bits at a time, which NumPy sorts in linear time."""
    rows = np.argsort(groups.astype(np.uint8 if n_groups <= 256 else np.uint16), kind="stable")
    for shift in range(16, (n_groups - 1).bit_length(), 16):
        rows = rows.take(np.argsort((groups >> shift).astype(np.uint16).take(rows), kind="stable"))
    return rows
