"""Arguments that go with the observations: a state for each step, a weight for each sequence."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from chmm._arrays import is_missing
from chmm._batch import Batch
from chmm._engine.symbols import encode_objects
from chmm._frames import library_of
from chmm._names import listed
from chmm._typing import Array


def names_in(given: Batch) -> tuple[str, ...] | None:
    """The states that are given by name: a column's categories in order, or else sorted."""
    if given.values.dtype.kind not in "OUT":
        return None
    try:
        found = {value for value in set(given.values.ravel().tolist()) if isinstance(value, str)}
    except TypeError:
        return None
    return tuple(name for name in categories_of(given) or sorted(found) if name in found) or None


def categories_of(given: Batch) -> tuple[Any, ...] | None:
    """Those of a categorical column of text."""
    if given.table is None or not given.table.is_series or given.values.dtype != object:
        return None
    categories: Any = getattr(given.table.frame.dtype, "categories", None)
    return tuple(categories.to_list()) if hasattr(categories, "to_list") else None


def aligned(argument: str, given: Batch, batch: Batch, names: Sequence[str] | None) -> Batch:
    """States in the order of the batch's steps, with any names replaced by numbers."""
    values, table, own = given.values, batch.table, given.table
    if table is not None and len(values) == len(batch.values):
        indexes = table.step_index(), None if own is None else own.step_index()
        if given.single and not batch.single:
            if own is None and table.places is not None:
                raise TypeError(
                    f"the table's rows are not in the order of the steps, so {argument} must be "
                    "a column of it, or a chmm.Sequences; a plain array could be in either order"
                )
            values, indexes = table.in_steps(values), (table.library.index(table.frame), indexes[1])
            given = Batch(values, batch.bounds, single=False)
        elif own is not None and None not in (ids := (table.ids, own.ids)) and ids[0] != ids[1]:
            raise ValueError(f"{argument} has other ids than x, or has them in another order")
        _require_same(argument, *indexes)
    if names is None or values.dtype.kind not in "OUT" or values.size != len(values):
        return given
    return given.with_values(_numbered(argument, given, names))


def _require_same(argument: str, index: Any, other: Any) -> None:
    if index is None or other is None or index.equals(other):
        return
    for row, (label, own) in enumerate(zip(index, other, strict=True)):
        if label is not own and not (is_missing(label) and is_missing(own)) and label != own:
            raise ValueError(
                f"the index of {argument} differs from that of x: at row {row} it has {own!r:.40}, "
                f"not {label!r:.40}; reindex it, or pass an array to match by position"
            )


def _numbered(argument: str, given: Batch, names: Sequence[str]) -> Array:
    """With NaN where the state is missing."""
    numbers: dict[Any, int] = {key: k for k, name in enumerate(names) for key in (name, k)}
    states, codes = given.values.ravel().tolist(), np.empty(len(given.values), dtype=np.int32)
    if (row := encode_objects(states, numbers | {-1: -1}, codes, is_missing)) >= 0:
        raise ValueError(
            f"{given.place(row)} of {argument} is {states[row]!r:.80}, "
            f"but the states are {listed(names)}"
        )
    return np.where(codes < 0, np.nan, codes) if (codes < 0).any() else codes


def by_sequence(argument: str, values: Any, batch: Batch) -> Any:
    """For a long table, a pandas Series or a mapping is matched to the sequences by id."""
    library = library_of(values)
    labelled = isinstance(values, Mapping) or (library and library.index(values) is not None)
    if not labelled or batch.table is None or (ids := batch.table.ids) is None:
        return values
    known = dict(values.items())
    if len(known) < len(values):
        raise ValueError(f"{argument} has an id more than once")
    if missing := [key for key in ids if key not in known]:
        raise ValueError(
            f"{argument} is matched to the sequences by id, but lacks {listed(missing)}"
        )
    return [known[key] for key in ids]
