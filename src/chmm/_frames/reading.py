"""From a table's columns to an array with one row for each step."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from chmm._arrays import NotNumbersError, as_numbers, as_rows, is_missing
from chmm._frames.table import Table
from chmm._names import listed, places_of
from chmm._typing import Array


def values_of(
    table: Table,
    names: Sequence[Any] | None = None,
    alphabets: Sequence[Any] | None = None,
    encode: Callable[[Any, Array], Array] | None = None,
) -> Array:
    """The named columns, or all of them: as numbers where they can be, and otherwise objects.

    A model gives the alphabet of each column, or None, and gets nothing but numbers.
    `encode(alphabet, steps)` is its general way to number symbols.
    """
    if (latest := table.latest) is not None and latest[0] == (names, alphabets):
        return latest[1]
    library, frame = table.library, _matched(table, names)
    plain = not (table.is_series or any(alphabets or ()))
    block = library.block(frame) if plain else None
    if block is not None and (alphabets is None or len(block) == len(alphabets)):
        values = as_rows(block, table.places)
    else:
        columns = [frame] if table.is_series else library.columns(frame)
        if alphabets is None:
            arrays = [_held(table, column) for column in columns]
        elif len(columns) == len(alphabets):
            pairs = zip(columns, alphabets, strict=True)
            arrays = [_coded(table, c, a, encode) if a else _numbers(table, c) for c, a in pairs]
        else:
            raise _miscount(table, columns, len(alphabets))
        if table.is_series:
            values = arrays[0]
        else:
            values = as_rows(arrays) if arrays else np.empty((len(frame), 0))
    table.latest = (names, alphabets), values
    return values


def _matched(table: Table, names: Sequence[Any] | None) -> Any:
    """The frame with just these columns, in this order."""
    if names is None or table.is_series:
        return table.frame
    own = table.library.names(table.frame)
    if own == list(names):
        return table.frame
    return table.library.selected(table.frame, places_of(names, own))


def _held(table: Table, column: Any) -> Array:
    library = table.library
    if library.is_time(column):
        raise _not_numbers(column, column.dtype)
    values = library.numbers(column)
    return table.in_steps(library.objects(column) if values is None else values)


def _numbers(table: Table, column: Any) -> Array:
    values = _held(table, column)
    try:
        return as_numbers(values) if values.dtype == object else values
    except NotNumbersError as error:
        raise _refused(column, error.value) from None


def _coded(table: Table, column: Any, alphabet: Any, encode: Any) -> Array:
    library = table.library
    values = library.numbers(column)
    if values is None or values.dtype.kind not in "iu":
        if (codes := looked_up(table, column, alphabet.numbers)) is not None:
            return codes
        values = library.objects(column)
    try:
        return np.asarray(encode(alphabet, table.in_steps(values)))
    except ValueError as error:
        raise ValueError(f"in {_called(column)}, {error}") from None


def looked_up(table: Table, column: Any, numbers: dict[Any, int]) -> Array | None:
    """Each step's number, or NaN, looking up each distinct value once. None if one is unknown."""
    try:
        places, distinct = table.library.factorized(column)
        found = [np.nan if is_missing(value) else numbers.get(value, -1) for value in distinct]
    except (TypeError, NotImplementedError):
        return None
    if len(places) and places.min() < 0:
        found.append(np.nan)
    known = np.array(found)
    if known.dtype.kind == "i":
        known = known.astype(np.min_scalar_type(-len(numbers)))
    codes = known.take(table.in_steps(places))
    return None if -1 in found and (codes < 0).any() else codes


def blamed(table: Table, error: NotNumbersError) -> TypeError:
    """The error again, naming the column that holds its value."""
    for column in [table.frame] if table.is_series else table.library.columns(table.frame):
        if any(repr(value) == repr(error.value) for value in _held(table, column)[error.row :][:1]):
            return _refused(column, error.value)
    return error


def _miscount(table: Table, columns: list[Any], n_columns: int) -> ValueError:
    found = "is a Series" if table.is_series else f"has {listed([c.name for c in columns])}"
    return ValueError(f"the model takes {n_columns} column{'s' * (n_columns > 1)}, but x {found}")


def _called(column: Any) -> str:
    return "the Series" if column.name in (None, "") else f"column {column.name!r:.80}"


def _refused(column: Any, cell: Any) -> TypeError:
    if isinstance(cell, list | np.ndarray):
        return TypeError(
            f"{_called(column)} holds a list in each row; "
            "if those are sequences, use chmm.Sequences(column.to_list())"
        )
    return _not_numbers(column, f"{cell!r:.40}")


def _not_numbers(column: Any, held: Any) -> TypeError:
    return TypeError(
        f"{_called(column)} holds {held}, not real numbers; "
        "leave it out, convert it, or model text with chmm.Categorical and its symbols"
    )
