"""From what users hold to arrays with one row for each step."""

from collections.abc import Iterable
from operator import attrgetter
from typing import Any

import numpy as np

from chmm._engine.layouts import transpose
from chmm._engine.lists import joined_arrays, joined_lists
from chmm._typing import Array, Ints

SMALL = 1 << 12  # cells that NumPy rearranges sooner than we could begin

_DTYPE = attrgetter("dtype")
# NumPy would read the text "1", or a date, as a number.
_LOOKALIKES = (str, bytes, np.datetime64, np.timedelta64, np.complexfloating)


class NotNumbersError(TypeError):
    """It keeps the place and the value, so that a frame can name the column."""

    def __init__(self, row: int, value: Any) -> None:
        super().__init__(row, value)
        self.row, self.value = row, value

    def __str__(self) -> str:
        return f"row {self.row} of the observations holds {self.value!r:.80}, not a real number"


def as_steps(x: Any) -> Array:
    """One sequence as an array, of whatever type it holds. An array is not copied."""
    if type(x) is np.ndarray:
        array = x
    elif isinstance(x, np.ndarray):
        array = np.asarray(x) if isinstance(x, np.matrix) else x
    elif isinstance(x, str):
        array = np.frombuffer(x.encode("utf-32-le", "surrogatepass"), dtype="<U1")
    elif isinstance(x, bytes):
        array = np.frombuffer(x, dtype="S1")
    else:
        array = _from_list(x) if isinstance(x, list | tuple) else np.asarray(x)
    if array.ndim == 0:
        raise TypeError(
            f"a sequence must be an array or list of steps, not {x!r:.80}; "
            "for many sequences use chmm.Sequences"
        )
    return array


def as_objects(items: list[Any] | tuple[Any, ...]) -> Array:
    """One step for each item, even for a tuple."""
    return np.fromiter(items, dtype=object, count=len(items))


def _from_list(x: list[Any] | tuple[Any, ...]) -> Array:
    if type(x) is list and (array := joined_lists([x])) is not None:
        return array
    if x and isinstance(x[0], str):
        return as_objects(x)
    try:
        array = np.asarray(x)
    except ValueError:
        if not any(isinstance(step, list | np.ndarray) for step in x):
            return as_objects(x)
        raise ValueError(
            "the steps of a sequence must all have one shape; for many sequences use chmm.Sequences"
        ) from None
    # NumPy turns numbers and NaN into text if there is any text beside them.
    return np.array(x, dtype=object) if array.dtype.kind in "US" else array


def is_missing(value: Any) -> bool:
    """None, NaN, or what masked arrays and pandas use for it."""
    if value is None or type(value).__name__ in ("MaskedConstant", "NAType"):
        return True
    return not isinstance(value, np.ndarray) and bool(value != value)


def concatenated(sequences: Any) -> tuple[Array, list[int]]:
    """The steps of all the sequences, and their lengths."""
    if not isinstance(sequences, Iterable) or isinstance(sequences, str | bytes):
        raise TypeError(f"Sequences takes a list of sequences, not {sequences!r:.80}")
    members = sequences if type(sequences) is list else list(sequences)
    for join_quickly in (joined_arrays, joined_lists, _joined_texts):
        if (steps := join_quickly(members)) is not None:
            return steps, list(map(len, members))
    arrays = [x if type(x) is np.ndarray and x.ndim else _as_member(x) for x in members]
    lengths = list(map(len, arrays))
    # An empty list has no meaningful type or shape, and must not decide the others'.
    filled = arrays if all(lengths) else [array for array in arrays if len(array)] or arrays[:1]
    if not filled:
        return np.zeros(0, dtype=np.int64), lengths
    kinds = {dtype.kind for dtype in set(map(_DTYPE, filled))}
    if len(kinds) > 1 and kinds & {"U", "S"}:
        arrays = [array.astype(object) for array in arrays]
        filled = [array for array in arrays if len(array)]
    masked = any(kind.__name__ == "MaskedArray" for kind in set(map(type, filled)))
    join = np.ma.concatenate if masked else np.concatenate
    try:
        return join(filled), lengths
    except ValueError:
        return join(_alike(arrays)), lengths


def _joined_texts(members: list[Any]) -> Array | None:
    texts = members and type(members[0]) is str and set(map(type, members)) == {str}
    return as_steps("".join(members)) if texts else None


def _as_member(x: Any) -> Array:
    if hasattr(x, "columns"):
        raise TypeError(
            "columns cannot be matched by name across DataFrames and other sequences; "
            "make the sequences all of one kind"
        )
    return as_steps(x)


def _alike(arrays: list[Array]) -> list[Array]:
    """The non-empty arrays, with single columns flattened, if their steps then agree."""
    flat = {
        number: array[:, 0] if array.shape[1:] == (1,) else array
        for number, array in enumerate(arrays)
        if len(array)
    }
    first = min(flat)
    for number, array in flat.items():
        if array.shape[1:] != flat[first].shape[1:]:
            raise ValueError(
                f"sequence {number} has shape {arrays[number].shape}, but sequence {first} "
                f"has shape {arrays[first].shape}; all must have the same columns"
            )
    return list(flat.values())


def as_numbers(values: Array) -> Array:
    """Contiguous native numbers that the kernels can read, with NaN for what is missing."""
    if type(values) is not np.ndarray and isinstance(values, np.ma.MaskedArray):
        missing = np.ma.getmaskarray(values)
        values = np.where(missing, np.nan, values.data) if missing.any() else values.data
    kind, size = values.dtype.kind, values.dtype.itemsize
    if kind == "O":
        return _from_objects(values)
    if kind == "b":
        values = values.view(np.uint8)
    elif kind == "f" and size not in (4, 8):
        values = values.astype(np.float64)
    elif kind not in "iuf":
        hint = "; for text, give Categorical its symbols=" if kind in "UST" else ""
        raise TypeError(f"the observations must be real numbers, not {values.dtype}{hint}")
    if values.ndim == 2 and values.itemsize == values.strides[0] != values.strides[1]:
        values = as_rows(values.T)
    if values.flags.c_contiguous and values.flags.aligned and values.dtype.isnative:
        return values
    return np.array(values, dtype=values.dtype.newbyteorder("="), order="C")


def as_rows(columns: list[Array] | Array, places: Ints | None = None) -> Array:
    """Columns side by side, in their common type, with item k of each in row places[k].

    What is in rows already is not copied.
    """
    if places is None and (len(columns) == 1 or isinstance(columns, np.ndarray)):
        rows = columns.T if isinstance(columns, np.ndarray) else columns[0][:, None]
        if len(columns) == 1 or rows.flags.c_contiguous or rows.size <= SMALL:
            return rows
    dtype = np.result_type(bool, *{column.dtype for column in columns})
    rows = np.empty((len(columns[0]), len(columns)), dtype)
    if dtype.hasobject or rows.size <= SMALL:
        for number, column in enumerate(columns):
            rows[slice(None) if places is None else places, number] = column
    else:
        transpose([column.astype(dtype, copy=False) for column in columns], rows, places, True)
    return rows


def as_columns(rows: Array) -> Array:
    """The transpose of rows of numbers, contiguous."""
    if rows.size <= SMALL or not rows.flags.c_contiguous:
        return rows.T.copy()
    columns = np.empty(rows.shape[::-1], rows.dtype)
    transpose(list(columns), rows, None, False)
    return columns


def _from_objects(values: Array) -> Array:
    kinds = set(map(type, values.flat))
    if absent := {kind for kind in kinds if kind.__name__ in ("MaskedConstant", "NAType")}:
        present = [None if type(value) in absent else value for value in values.flat]
        values = as_objects(present).reshape(values.shape)
    # Only its own dtype shows what a cell that is an array holds.
    nested = any(issubclass(kind, np.ndarray) for kind in kinds - absent)
    if not any(issubclass(kind, _LOOKALIKES) for kind in kinds) and (
        not nested or all(map(_is_number, values.flat))
    ):
        try:
            return np.array(values, dtype=np.float64, order="C")
        except (TypeError, ValueError, OverflowError):
            pass
    index, value = next(pair for pair in np.ndenumerate(values) if not _is_number(pair[1]))
    raise NotNumbersError(index[0], value)


def _is_number(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return value.ndim == 0 and value.dtype.kind in "biuf"
    try:
        return not isinstance(value, _LOOKALIKES) and np.array(value, dtype=np.float64).ndim == 0
    except (TypeError, ValueError, OverflowError):
        return False
