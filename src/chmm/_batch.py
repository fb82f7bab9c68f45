"""The input of a call, one sequence or many, and results shaped to match it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from chmm._arrays import as_steps
from chmm._frames import are_frames, library_of
from chmm._names import UNNAMED, Names
from chmm._sequences import Sequences, table_of
from chmm._typing import Array, Floats, Ints

if TYPE_CHECKING:
    from chmm._frames.table import Table

_AMBIGUOUS = (
    "this nested list could be one sequence of {0} steps or {0} sequences; "
    "pass np.array(x) for one sequence, or chmm.Sequences(x) for many"
)


class Batch:
    """Steps end to end, with the bounds of each sequence.

    Once symbols are `encoded` as numbers, reading the batch again leaves it alone. Input from
    pandas or Polars keeps its `table`, and results go back on its rows under the model's `names`.
    """

    __slots__ = ("bounds", "encoded", "names", "single", "table", "values")

    def __init__(
        self,
        values: Array,
        bounds: Ints,
        single: bool,
        encoded: bool = False,
        table: "Table | None" = None,
        names: Names = UNNAMED,
    ) -> None:
        self.encoded = encoded
        self.values = values
        self.bounds = bounds
        self.single = single
        self.table = table
        self.names = names

    @classmethod
    def of(cls, x: Any, n_columns: int | None) -> "Batch":
        """Read a call's input. Knowing the model's columns settles some nested lists."""
        if isinstance(x, Batch):
            return x
        if isinstance(x, Sequences) and x._table is None:
            return cls(x.values, x._bounds, single=False)
        if type(x) is not np.ndarray:
            if batch := cls.framed(x, n_columns):
                return batch
            if isinstance(x, list | tuple) and _holds_sequences(x, n_columns):
                many = Sequences(x)
                return cls(many.values, many._bounds, single=False)
        return cls.alone(as_steps(x))

    @classmethod
    def framed(
        cls,
        x: Any,
        n_columns: int | None,
        names: Names = UNNAMED,
        alphabets: tuple[Any, ...] | None = None,
    ) -> "Batch | None":
        """The input if it comes from frames. Given each column's alphabet, it is also encoded."""
        if isinstance(x, Sequences):
            if x._table is None:
                return None
            batch = cls(np.empty(0), x._bounds, False, table=x._table)
        elif isinstance(x, Batch):
            if x.table is None or x.encoded:
                return None
            batch = x.with_values(x.values)
        elif are_frames(x):
            many = (n_columns or 1) == 1 or len(x[0].shape) > 1
            joined = Sequences(x) if many else library_of(x[0]).from_rows(x)
            return cls.framed(joined, n_columns, names, alphabets)
        elif library_of(x):
            batch = cls(np.empty(0), np.array((0, len(x)), dtype=np.int64), True, table=table_of(x))
        else:
            return None
        from chmm._frames.reading import values_of

        def encode(alphabet: Any, symbols: Array) -> Any:
            return alphabet.encoded(batch.with_values(symbols))

        assert batch.table is not None
        batch.values = values_of(batch.table, names.columns, alphabets, encode)
        if len(batch.values) != batch.bounds[-1]:
            raise ValueError("the frame's rows have changed since its Sequences was made")
        batch.names, batch.encoded = names, alphabets is not None
        return batch

    @classmethod
    def alone(cls, values: Array) -> "Batch":
        return cls(values, np.array((0, len(values)), dtype=np.int64), single=True)

    def with_values(self, values: Array) -> "Batch":
        return Batch(values, self.bounds, self.single, self.encoded, self.table, self.names)

    def with_codes(self, codes: Array) -> "Batch":
        return Batch(codes, self.bounds, self.single, True, self.table, self.names)

    @property
    def lengths(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    @property
    def columns(self) -> tuple[Any, ...] | None:
        """The names of the columns of `values`, if they came from a frame."""
        if self.table is None:
            return None
        return self.names.columns or self.table.columns

    def each(self) -> Iterator["Batch"]:
        """Every sequence by itself."""
        for first, stop in pairwise(self.bounds.tolist()):
            own = Batch.alone(self.values[first:stop])
            own.encoded, own.names = self.encoded, self.names
            own.table = self.table and table_of(self.table.piece(first, stop))
            yield own

    def per_step(self, result: Array) -> Any:
        """A result for each step, as the caller should get it. No frame holds a table for each."""
        if self.table is None or result.ndim > 2:
            return result if self.single else Sequences._joined(result, self.bounds)
        of_states = result.ndim > 1 or result.dtype.kind == "i"
        return self._on_rows(self.table, result, self.names.states if of_states else None)

    def per_cell(self, result: Floats) -> Any:
        """The same for a number for each column of each step."""
        if self.table is None:
            return self.per_step(result)
        return self._on_rows(self.table, result, self.columns)

    def _on_rows(self, table: "Table", result: Array, labels: tuple[Any, ...] | None) -> Any:
        table = table.holding(result, labels)
        return table.frame if self.single else Sequences._joined(result, self.bounds, table)

    def per_sequence(self, result: Floats) -> Any:
        if self.single:
            return float(result[0])
        if self.table is None or self.table.keys is None:
            return result
        return self.table.library.by_id(result, self.table.keys)

    def place(self, row: int) -> str:
        """Where a row of `values` lies, for an error message."""
        sequence = int(np.searchsorted(self.bounds, row, side="right")) - 1
        note = "" if self.table is None else self.table.note(row, sequence)
        if self.single:
            return f"row {row}{note}"
        return f"row {row - self.bounds[sequence]} of sequence {sequence}{note}"


def _is_nested(item: Any) -> bool:
    return isinstance(item, list | tuple) or len(getattr(item, "shape", ())) > 0


def _holds_sequences(x: list[Any] | tuple[Any, ...], n_columns: int | None) -> bool:
    if not x or not _is_nested(x[0]):
        return False
    first = x[0]
    if len(getattr(first, "shape", ())) > 1:
        return True
    typed = isinstance(first, list | tuple)
    if typed and (not first or _is_nested(first[0])):
        return True
    if n_columns is not None and n_columns > 1:
        # Flat items can only be the rows of one sequence, unless the first is an empty one.
        return len(first) == 0
    if typed and len(first) > 1 and all(isinstance(step, str) for step in first):
        return True
    if not typed or any(_is_nested(item) and len(item) != len(first) for item in x):
        return True
    raise ValueError(_AMBIGUOUS.format(len(x)))
