"""A frame's rows as steps, and results back on those rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from chmm._frames import library_of
from chmm._names import listed
from chmm._typing import Array, Ints


class Table:
    """A Series or DataFrame.

    Attributes:
        order: The row of each step, unless the steps are the rows as they lie.
        keys: For a long table, a frame with the id of each sequence.
        latest: The arguments and the result of the last reading, as calls tend to repeat it.
    """

    __slots__ = ("frame", "keys", "latest", "order")

    def __init__(self, frame: Any, order: Ints | None = None, keys: Any = None) -> None:
        self.frame, self.order, self.keys = frame, order, keys
        self.latest: tuple[Any, Array] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.frame, self.order, self.keys)

    @classmethod
    def joining(cls, frames: Sequence[Any]) -> "Table":
        library = library_of(frames[0])
        if len(frames[0].shape) > 1:
            first = library.names(frames[0])
            for number, frame in enumerate(frames):
                if (own := library.names(frame)) != first and sorted(own, key=repr) != sorted(
                    first, key=repr
                ):
                    raise ValueError(
                        f"sequence {number} has the columns {listed(own)}, but sequence 0 has "
                        f"{listed(first)}; all must have the same columns"
                    )
        return cls(library.joined(frames))

    @property
    def library(self) -> Any:
        return library_of(self.frame)

    @property
    def is_series(self) -> bool:
        return len(self.frame.shape) == 1

    @property
    def columns(self) -> tuple[Any, ...] | None:
        """The names that a fitted model should keep, if there are any that can be matched."""
        if self.is_series:
            name = self.frame.name
            return (name,) if name and isinstance(name, str) else None
        names = self.library.names(self.frame)
        unnamed = names in (list(range(len(names))), [f"column_{k}" for k in range(len(names))])
        return None if unnamed or len(set(names)) < len(names) else tuple(names)

    @property
    def ids(self) -> list[Any] | None:
        if self.keys is None:
            return None
        each = [values.to_list() for values in self.library.columns(self.keys)]
        return each[0] if len(each) == 1 else list(zip(*each, strict=True))

    def step_index(self) -> Any:
        """The pandas label of each step, or None."""
        index = self.library.index(self.frame)
        return index if index is None or self.order is None else index[self.order]

    def in_steps(self, rows: Array) -> Array:
        return rows if self.order is None else rows.take(self.order, axis=0)

    def piece(self, first: int, stop: int) -> Any:
        rows = slice(first, stop) if self.order is None else self.order[first:stop]
        return self.library.taken(self.frame, rows)

    def taken(self, steps: Ints, sequences: Ints) -> "Table":
        """Some of the sequences. A long table's rows stay in its own order."""
        library = self.library
        if self.keys is None:
            return Table(library.taken(self.frame, steps))
        rows = steps if self.order is None else self.order[steps]
        rising = np.argsort(rows, kind="stable")
        order = None if (np.diff(rising) == 1).all() else _inverse(rising)
        keys = library.taken(self.keys, sequences)
        return Table(library.taken(self.frame, rows[rising]), order, keys)

    def holding(self, result: Array, labels: Sequence[Any] | None) -> "Table":
        """A result on the same rows. `labels` name its columns, or the states of a path."""
        library, is_path = self.library, result.ndim == 1 and result.dtype.kind == "i"
        rows = result if self.order is None else result.take(_inverse(self.order), axis=0)
        frame = (library.path if is_path else library.shaped)(rows, self.frame, labels)
        return Table(frame, self.order, self.keys)

    def note(self, step: int, sequence: int) -> str:
        """What the frame calls a step, for an error message."""
        index, ids = self.step_index(), self.ids
        notes = [] if ids is None else [f"id {ids[sequence]!r:.40}"]
        if index is not None and (ids is not None or str(index[step]) != str(step)):
            notes.append(f"index {index[step]!s:.40}")
        return f" ({', '.join(notes)})" if notes else ""


def _inverse(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
