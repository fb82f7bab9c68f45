"""Many sequences, held end to end in one array."""

import operator
from collections.abc import Iterable, Iterator, ValuesView
from itertools import pairwise, starmap
from typing import TYPE_CHECKING, Any, overload

import numpy as np

from chmm import _checks
from chmm._arrays import as_steps, concatenated
from chmm._engine import running_totals
from chmm._engine.lists import joined_lists
from chmm._frames import are_frames, library_of
from chmm._typing import Array, Ints

if TYPE_CHECKING:
    from chmm._frames.table import Table


class Sequences:
    """A batch of sequences of any lengths.

    Give the sequences one by one, `Sequences([x1, x2])`, or already joined,
    `Sequences(values, lengths=[3, 5])`. Joined values are used in place, not copied.

    Sequences that came from pandas or Polars, and results for them, remember their rows:
    indexing gives a Series or DataFrame, and `to_table` gives all the rows.
    """

    __slots__ = ("_bounds", "_table", "_values")

    def __init__(self, values: Any, lengths: Iterable[int] | None = None) -> None:
        self._values: Array | None = None  # A table is read once a model has chosen its columns.
        self._table: Table | None = None
        if type(values) is not np.ndarray and isinstance(values, Iterator | ValuesView):
            values = list(values)
        if lengths is not None and library_of(values):
            self._table = table_of(values)
        elif lengths is not None:
            self._values = as_steps(values)
        elif isinstance(values, Sequences):
            self._values, self._table, lengths = values._values, values._table, values.lengths
        elif are_frames(values):
            self._table, lengths = table_of(values), list(map(len, values))
        elif hasattr(values, "columns") or type(values).__name__.endswith("GroupBy"):
            raise TypeError("for the sequences in a table, use Sequences.from_table(table, by=...)")
        elif isinstance(values, np.ndarray) and values.ndim > 1:
            self._values = values.reshape(len(values) * values.shape[1], *values.shape[2:])
            lengths = np.full(len(values), values.shape[1])
        else:
            self._values, lengths = concatenated(values)
        self._bounds = bounds_of("lengths", lengths)
        n_steps = len(self.values if self._table is None else self._table.frame)
        if self._bounds[-1] != n_steps:
            raise ValueError(f"lengths sum to {self._bounds[-1]}, but values has {n_steps} steps")

    @classmethod
    def from_table(cls, table: Any, by: Any, columns: Any = None, order: Any = None) -> "Sequences":
        """A sequence for each id in a long pandas or Polars table, whose rows may be interleaved.

        Args:
            table: A DataFrame with a row for each step.
            by: The column of ids or a list of them. A level of a pandas index will do.
            columns: The column of observations or a list of them. By default, all the others.
            order: A column, such as the time, to sort each sequence by. By default the steps
                are in the order of their rows.
        """
        from chmm._frames.grouping import grouped

        rows, lengths = grouped(table, by, columns, order)
        return cls._joined(None, bounds_of("lengths", lengths), rows)

    @classmethod
    def _joined(
        cls, values: Array | None, bounds: Ints, table: "Table | None" = None
    ) -> "Sequences":
        """Skips the checks, for results."""
        self = cls.__new__(cls)
        self._values, self._bounds, self._table = values, bounds, table
        return self

    @property
    def values(self) -> Array:
        """Every step of every sequence, in order."""
        if self._values is not None:
            return self._values
        from chmm._frames.reading import values_of

        assert self._table is not None
        return values_of(self._table)

    @property
    def ids(self) -> list[Any] | None:
        """For a long table, the id of each sequence. They come in the order of their first rows."""
        return None if self._table is None else self._table.ids

    def to_table(self) -> Any:
        """One Series or DataFrame, with the rows that the steps came from, in their order."""
        if self._table is None:
            raise TypeError("these sequences came from neither pandas nor Polars; use .values")
        return self._table.frame

    @property
    def lengths(self) -> Ints:
        return self._bounds[1:] - self._bounds[:-1]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @overload
    def __getitem__(self, index: int) -> Any: ...
    @overload
    def __getitem__(self, index: slice | list[int] | Array) -> "Sequences": ...
    def __getitem__(self, index: Any) -> Any:
        """One sequence, or a `Sequences` for a slice, a list of numbers or a mask."""
        if isinstance(index, slice | list) or (type(index) is not int and np.ndim(index)):
            firsts = self._bounds[:-1][index]
            lengths = self._bounds[1:][index] - firsts
            bounds = bounds_of("lengths", lengths)
            shifts = np.repeat(firsts - bounds[:-1], lengths)
            steps = shifts + np.arange(bounds[-1])
            table = self._table and self._table.taken(steps, np.arange(len(self))[index])
            values = None if self._values is None else self._values.take(steps, axis=0)
            return Sequences._joined(values, bounds, table)
        number = operator.index(index)
        if not -len(self) <= number < len(self):
            raise IndexError(f"there is no sequence {number} among {len(self)}")
        number %= len(self)
        first, stop = self._bounds[number], self._bounds[number + 1]
        return self.values[first:stop] if self._table is None else self._table.piece(first, stop)

    def __iter__(self) -> Iterator[Any]:
        spans = pairwise(self._bounds.tolist())
        if self._table is not None:
            return starmap(self._table.piece, spans)
        values = self.values
        return (values[start:stop] for start, stop in spans)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        raise TypeError("a Sequences is ragged; take its .values, or one sequence by index")

    def __repr__(self) -> str:
        shape = (self.values if self._table is None else self._table.frame).shape
        step = f" of shape {shape[1:]}" if len(shape) > 1 else ""
        return f"<Sequences: {len(self):,} with {shape[0]:,} steps{step}>"


def table_of(frames: Any) -> "Table":
    """From one frame, or a list of them."""
    from chmm._frames.table import Table

    return Table.joining(frames) if isinstance(frames, list | tuple) else Table(frames)


def bounds_of(name: str, lengths: Any) -> Ints:
    """Where each sequence starts, and then where the last one stops."""
    if (bounds := running_totals(lengths)) is not None:
        return bounds
    lengths = list(lengths) if isinstance(lengths, Iterator) else lengths
    if type(lengths) is not list or (given := joined_lists([lengths])) is None:
        given = np.asarray(lengths)
    if given.ndim != 1 or given.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a list of whole numbers, not {lengths!r:.80}")
    if given.dtype.kind == "f":
        valid = (given == np.floor(given)) & (abs(given) < 2**62)
        _checks.require_all(name, given, valid, "a length is a whole number")
    bounds = running_totals(np.array(given, dtype=np.int64))
    if bounds is None:
        _checks.require_all(name, given, given >= 0, "a length cannot be negative")
        raise ValueError(f"{name} add up to more steps than an array can hold")
    return bounds
