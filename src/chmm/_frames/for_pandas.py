"""What a table needs of pandas. `for_polars` has the same functions."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd  # type: ignore[import-untyped, unused-ignore]

from chmm._typing import Array, Ints


def names(frame: Any) -> list[Any]:
    return list(frame.columns.tolist())


def index(frame: Any) -> Any:
    return frame.index


def column(frame: Any, name: Any) -> Any:
    """A column, or failing that a level of the index, or None."""
    if name in frame.columns:
        return frame[name]
    return frame.index.get_level_values(name) if name in frame.index.names else None


def selected(frame: Any, places: list[int]) -> Any:
    if places == list(range(places[0], places[-1] + 1)):
        return frame.iloc[:, places[0] : places[-1] + 1]  # which is not copied
    return frame.take(places, axis=1)


def columns(frame: Any) -> list[Any]:
    return [values for _, values in frame.items()]


def taken(frame: Any, rows: Ints | slice) -> Any:
    return frame.iloc[rows]


def joined(frames: Sequence[Any]) -> Any:
    return pd.concat([frame for frame in frames if len(frame)] or frames[:1])


def block(frame: Any) -> Array | None:
    """All the columns at once, one after another, if they are plain numbers."""
    dtypes = set(frame.dtypes.tolist())
    if dtypes and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        return np.asarray(frame.to_numpy(np.result_type(*dtypes))).T
    return None


def is_time(values: Any) -> bool:
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return is_time(dtype.categories)
    return dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype)


def numbers(values: Any) -> Array | None:
    """With NaN for a missing one. None unless the column's type is one of numbers."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        if (known := numbers(dtype.categories)) is None:
            return None
        codes = values.array.codes
        return np.asarray(
            (np.concatenate((known, [np.nan])) if values.hasnans else known).take(codes)
        )
    if dtype.kind not in "biuf":
        return None
    if isinstance(dtype, np.dtype | pd.SparseDtype):
        return np.asarray(values.to_numpy())
    if values.hasnans:
        return np.asarray(values.to_numpy(np.float64, na_value=np.nan))
    return np.asarray(values.to_numpy(dtype.numpy_dtype))


def objects(values: Any) -> Array:
    """With None for a missing one."""
    items = np.array(values.to_numpy(object))
    items[np.asarray(values.isna())] = None
    return items


def factorized(values: Any) -> tuple[Array, list[Any]]:
    """Each row's place among the distinct values, or -1 if it is missing; and those values."""
    if isinstance(values.dtype, pd.CategoricalDtype):
        return values.array.codes, values.dtype.categories.tolist()
    codes, distinct = values.factorize()
    return codes, distinct.tolist()


def comparable(values: Any) -> Array | None:
    """Plain numbers or times that compare as the column's do, if it holds such."""
    dtype = values.dtype.base if isinstance(values.dtype, pd.DatetimeTZDtype) else values.dtype
    plain = isinstance(dtype, np.dtype) and dtype.kind in "iufmM"
    return np.asarray(values.to_numpy(dtype)) if plain else None


def ascending(values: Any) -> Array | None:
    """The rows in order, with ties as they lie. None if a value is missing."""
    return None if values.hasnans else np.asarray(values.array.argsort(kind="stable"))


def shaped(values: Array, like: Any, labels: Sequence[Any] | None) -> Any:
    """A result on the rows of a frame. `labels` name its columns."""
    if values.ndim == 1:
        return pd.Series(values, like.index, name=labels and labels[0], copy=False)
    return pd.DataFrame(values, like.index, labels and _index_of(*labels).view(), copy=False)


def path(states: Ints, like: Any, labels: Sequence[str] | None) -> Any:
    values = (
        states if labels is None else pd.Categorical.from_codes(states, dtype=_type_of(*labels))
    )
    return pd.Series(values, like.index, name="state", copy=False)


@lru_cache(maxsize=64, typed=True)
def _index_of(*labels: Any) -> Any:
    return pd.Index(list(labels))


@lru_cache(maxsize=64)
def _type_of(*labels: str) -> Any:
    return pd.CategoricalDtype(list(labels))


def by_id(values: Array, keys: Any) -> Any:
    """A number for each row of a frame of ids."""
    ids = pd.MultiIndex.from_frame(keys) if keys.shape[1] > 1 else pd.Index(keys.iloc[:, 0])
    return pd.Series(values, ids, copy=False)


def side_by_side(named: dict[Any, Any]) -> Any:
    return pd.DataFrame({name: values.array for name, values in named.items()})


def from_rows(rows: Sequence[Any]) -> Any:
    """A frame from Series that are its rows. Polars gives None, as its Series have no labels."""
    for number, row in enumerate(rows):
        if not (row.index.equals(rows[0].index) or set(row.index) == set(rows[0].index)):
            raise ValueError(
                f"the model takes several columns, so each Series is a row, but Series {number} "
                "has other labels than Series 0"
            )
    return pd.DataFrame(list(rows))
