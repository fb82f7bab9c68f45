"""The input of a call, one sequence or many, and results shaped to match it."""

from typing import Any

import numpy as np

from chmm._arrays import as_steps
from chmm._sequences import Sequences
from chmm._typing import Array, Floats, Ints

_AMBIGUOUS = (
    "this nested list could be one sequence of {0} steps or {0} sequences; "
    "pass np.array(x) for one sequence, or chmm.Sequences(x) for many"
)


class Batch:
    """Steps end to end, with the bounds of each sequence.

    Once symbols are `encoded` as numbers, reading the batch again leaves it alone.
    """

    __slots__ = ("bounds", "encoded", "single", "values")

    def __init__(self, values: Array, bounds: Ints, single: bool, encoded: bool = False) -> None:
        self.encoded = encoded
        self.values = values
        self.bounds = bounds
        self.single = single

    @classmethod
    def of(cls, x: Any, n_columns: int | None) -> "Batch":
        """Read a call's input. Knowing the model's columns settles some nested lists."""
        if isinstance(x, Batch):
            return x
        if isinstance(x, list | tuple) and _holds_sequences(x, n_columns):
            x = Sequences(x)
        if isinstance(x, Sequences):
            return cls(x.values, x._bounds, single=False)
        return cls.alone(as_steps(x))

    @classmethod
    def alone(cls, values: Array) -> "Batch":
        return cls(values, np.array((0, len(values)), dtype=np.int64), single=True)

    def with_values(self, values: Array) -> "Batch":
        return Batch(values, self.bounds, self.single, self.encoded)

    def with_codes(self, codes: Array) -> "Batch":
        return Batch(codes, self.bounds, self.single, encoded=True)

    @property
    def lengths(self) -> Ints:
        return self.bounds[1:] - self.bounds[:-1]

    def per_step(self, result: Array) -> Any:
        """A result with a row for each step, as the caller should get it."""
        return result if self.single else Sequences._joined(result, self.bounds)

    def per_sequence(self, result: Floats) -> Any:
        return float(result[0]) if self.single else result

    def place(self, row: int) -> str:
        """Where a row of `values` lies, for an error message."""
        if self.single:
            return f"row {row}"
        sequence = int(np.searchsorted(self.bounds, row, side="right")) - 1
        return f"row {row - self.bounds[sequence]} of sequence {sequence}"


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
