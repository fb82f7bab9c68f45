"""What a table needs of Polars. `for_pandas` has the same functions, and describes them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from chmm._arrays import as_columns
from chmm._typing import Array, Ints

PROBE = 1024  # rows


def names(frame: Any) -> list[Any]:
    return list(frame.columns)


def index(frame: Any) -> None:
    return None


def column(frame: Any, name: Any) -> Any:
    return frame[name] if name in frame.columns else None


def selected(frame: Any, places: list[int]) -> Any:
    return frame[:, places]


def columns(frame: Any) -> list[Any]:
    return list(frame.get_columns())


def taken(frame: Any, rows: Ints | slice) -> Any:
    return frame[rows]


def joined(frames: Sequence[Any]) -> Any:
    filled = [frame for frame in frames if len(frame)] or frames[:1]
    if isinstance(filled[0], pl.Series):
        return joined([series.to_frame(filled[0].name) for series in filled]).to_series()
    try:
        return pl.concat(filled, how="diagonal_relaxed")
    except pl.exceptions.PolarsError as error:
        raise TypeError(f"the sequences' columns differ in type: {error}") from None


def block(frame: Any) -> list[Array] | None:
    found = [array for array in map(numbers, frame.get_columns()) if array is not None]
    return found if found and len(found) == frame.width else None


def is_time(values: Any) -> bool:
    return bool(values.dtype.is_temporal())


def numbers(values: Any) -> Array | None:
    dtype = values.dtype
    if not (dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)):
        return None
    if values.null_count() or dtype.is_decimal() or str(dtype).endswith("128"):
        values = values.cast(pl.Float64)
    return np.asarray(values.to_numpy())


def objects(values: Any) -> Array:
    return np.fromiter(values.to_list(), dtype=object, count=len(values))


def factorized(values: Any) -> tuple[Array, list[Any]]:
    if values.dtype.is_nested() or values.dtype == pl.Object:
        raise TypeError(f"column {values.name!r} holds {values.dtype}, which cannot be compared")
    if values.dtype == pl.Enum:
        distinct, codes = values.dtype.categories, values.to_physical()
    elif (
        values.dtype == pl.String and len(values) > PROBE and len(values[:PROBE].rle()) < PROBE / 4
    ):
        # Ids mostly come in runs, and comparing neighbours is far quicker than hashing.
        runs = values.rle().struct
        heads, found = factorized(runs.field("value"))
        return heads.repeat(runs.field("len").to_numpy()), found
    else:
        values = values.fill_nan(None) if values.dtype.is_float() else values
        distinct = values.unique(maintain_order=True).drop_nulls()
        if values.dtype in (pl.String, pl.Categorical):
            codes = values.cast(pl.Enum(distinct.cast(pl.String))).to_physical()
        else:
            places = pl.Series(np.arange(len(distinct)))
            codes = values.replace_strict(distinct, places, default=None, return_dtype=pl.Int64)
    return codes.cast(pl.Int32).fill_null(-1).to_numpy(), distinct.to_list()


def comparable(values: Any) -> Array | None:
    dtype = values.dtype
    plain = dtype.is_temporal() or dtype.is_integer() or dtype.is_float()
    if not plain or values.null_count() or str(dtype).endswith("128"):
        return None
    return np.asarray(values.to_physical().to_numpy())


def ascending(values: Any) -> Array | None:
    if values.null_count() or (values.dtype.is_float() and values.is_nan().any()):
        return None
    rows = values.to_frame("key").with_row_index().sort("key", maintain_order=True)["index"]
    return np.asarray(rows.to_numpy(), dtype=np.int64)


def shaped(values: Array, like: Any, labels: Sequence[Any] | None) -> Any:
    if values.ndim == 1:
        return pl.Series(labels[0] if labels else "", values)
    names = map(str, labels or range(values.shape[1]))
    return pl.DataFrame(list(map(pl.Series, names, as_columns(values))))


def path(states: Ints, like: Any, labels: Sequence[str] | None) -> Any:
    if labels is None:
        return pl.Series("state", states)
    return _named(*labels).gather(states)


@lru_cache(maxsize=64)
def _named(*labels: str) -> Any:
    return pl.Series("state", labels, pl.Enum(labels))


def by_id(values: Array, keys: Any) -> Array:
    return values


def side_by_side(named: dict[Any, Any]) -> Any:
    return pl.DataFrame(named)


def from_rows(rows: Sequence[Any]) -> None:
    return None
