"""A frame's rows as steps, and results back on those rows."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from chmm._frames import library_of
from chmm._names import listed
from chmm._typing import Array, Ints


class Table:
    """A Series or DataFrame.

    Attributes:
        places: The step of each row, unless the steps are the rows as they lie.
        keys: For a long table, a frame with the id of each sequence.
        latest: The arguments and the result of the last reading, as calls tend to repeat it.
    """

    def __init__(self, frame: Any, places: Ints | None = None, keys: Any = None) -> None:
        self.frame, self.places, self.keys = frame, places, keys
        self.library = library_of(frame)
        self.is_series = len(frame.shape) == 1
        self.latest: tuple[Any, Array] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Table, (self.frame, self.places, self.keys)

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

    @cached_property
    def order(self) -> Ints | None:
        """The row of each step: the inverse of `places`."""
        return None if self.places is None else self.in_steps(np.arange(len(self.places)))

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
        if self.places is None:
            return rows
        steps = np.empty_like(rows, order="C")
        steps[self.places] = rows
        return steps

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
        places = None if (np.diff(rising) == 1).all() else rising.astype(np.int64, copy=False)
        keys = library.taken(self.keys, sequences)
        return Table(library.taken(self.frame, rows[rising]), places, keys)

    def holding(self, result: Array, labels: Sequence[Any] | None) -> "Table":
        """A result on the same rows. `labels` name its columns, or the states of a path."""
        library, is_path = self.library, result.ndim == 1 and result.dtype.kind == "i"
        rows = result if self.places is None else result.take(self.places, axis=0)
        frame = (library.path if is_path else library.shaped)(rows, self.frame, labels)
        return Table(frame, self.places, self.keys)

    def note(self, step: int, sequence: int) -> str:
        """What the frame calls a step, for an error message."""
        index, ids = self.step_index(), self.ids
        notes = [] if ids is None else [f"id {ids[sequence]!r:.40}"]
        if index is not None and (ids is not None or str(index[step]) != str(step)):
            notes.append(f"index {index[step]!s:.40}")
        return f" ({', '.join(notes)})" if notes else ""
