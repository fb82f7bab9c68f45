"""Many sequences, held end to end in one array."""

import operator
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any, overload

import numpy as np

from chmm import _checks
from chmm._arrays import as_steps, concatenated
from chmm._engine import running_totals
from chmm._typing import Array, Ints


class Sequences:
    """A batch of sequences of any lengths.

    Give the sequences one by one, `Sequences([x1, x2])`, or already joined,
    `Sequences(values, lengths=[3, 5])`. Joined values are used in place, not copied.
    """

    __slots__ = ("_bounds", "_values")

    def __init__(self, values: Any, lengths: Iterable[int] | None = None) -> None:
        if lengths is not None:
            self._values = as_steps(values)
        elif isinstance(values, Sequences):
            self._values, lengths = values._values, values.lengths
        elif isinstance(values, np.ndarray) and values.ndim > 1:
            self._values = values.reshape(len(values) * values.shape[1], *values.shape[2:])
            lengths = np.full(len(values), values.shape[1])
        else:
            self._values, lengths = concatenated(values)
        self._bounds = bounds_of("lengths", lengths)
        if self._bounds[-1] != len(self._values):
            raise ValueError(
                f"lengths sum to {self._bounds[-1]}, but values has {len(self._values)} steps"
            )

    @classmethod
    def _joined(cls, values: Array, bounds: Ints) -> "Sequences":
        """Skips the checks, for results."""
        self = cls.__new__(cls)
        self._values, self._bounds = values, bounds
        return self

    @property
    def values(self) -> Array:
        """Every step of every sequence, in order."""
        return self._values

    @property
    def lengths(self) -> Ints:
        return self._bounds[1:] - self._bounds[:-1]

    def __len__(self) -> int:
        return len(self._bounds) - 1

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice | list[int] | Array) -> "Sequences": ...
    def __getitem__(self, index: Any) -> "Array | Sequences":
        """One sequence, or a `Sequences` for a slice, a list of numbers or a mask."""
        if isinstance(index, slice | list) or np.ndim(index):
            lengths = self.lengths[index]
            bounds = bounds_of("lengths", lengths)
            shifts = np.repeat(self._bounds[:-1][index] - bounds[:-1], lengths)
            return Sequences._joined(self._values[shifts + np.arange(bounds[-1])], bounds)
        number = operator.index(index)
        if not -len(self) <= number < len(self):
            raise IndexError(f"there is no sequence {number} among {len(self)}")
        number %= len(self)
        return self._values[self._bounds[number] : self._bounds[number + 1]]

    def __iter__(self) -> Iterator[Array]:
        return (self._values[start:stop] for start, stop in pairwise(self._bounds.tolist()))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        raise TypeError("a Sequences is ragged; take its .values, or one sequence by index")

    def __repr__(self) -> str:
        step = f" of shape {self._values.shape[1:]}" if self._values.ndim > 1 else ""
        return f"<Sequences: {len(self):,} with {len(self._values):,} steps{step}>"


def bounds_of(name: str, lengths: Any) -> Ints:
    """Where each sequence starts, and then where the last one stops."""
    given = np.asarray(list(lengths) if isinstance(lengths, Iterator) else lengths)
    if given.ndim != 1 or given.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a list of whole numbers, not {lengths!r:.80}")
    if given.dtype.kind == "f":
        valid = (given == np.floor(given)) & (abs(given) < 2**62)
        _checks.require_all(name, given, valid, "a length is a whole number")
    bounds = running_totals(np.ascontiguousarray(given, dtype=np.int64))
    if bounds is None:
        _checks.require_all(name, given, given >= 0, "a length cannot be negative")
        raise ValueError(f"{name} add up to more steps than an array can hold")
    return bounds
