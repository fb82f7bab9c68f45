"""What every emission family provides."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple, Self

import numpy as np

from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._typing import Array, Floats, Ints


class Support(NamedTuple):
    """The values that one column may take. It must include 0, which pads every block."""

    low: float
    high: float
    whole: bool
    rule: str
    """Completes an error message: "row 3 is -1, but ..."."""


class Part(NamedTuple):
    """A family as the kernels see it."""

    kernel: Any
    """The name of a compiled family, or an object with `log_density` and `statistics`."""
    supports: tuple[Support, ...]
    """One for each column."""
    n_statistics: int
    cost: float
    """Rough processor cycles for sixteen observations."""
    parameters: Floats | None = None
    size: int = 0
    """A count that the kernel needs, such as that of the symbols."""
    likelihoods: Floats | None = None
    """Parameters with which the kernel gives plain probabilities instead of logs."""
    scratch_fixed: int = 0
    scratch_per_step: int = 0


class Emissions(ABC):
    """The distribution of an observation in each state. Instances are immutable."""

    _parts: tuple[Part, ...]

    @property
    @abstractmethod
    def n_states(self) -> int: ...

    @property
    @abstractmethod
    def n_parameters(self) -> int:
        """The number of free parameters."""

    @classmethod
    @abstractmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        """A family for data like `x` with all its states alike, for training to begin from."""

    @abstractmethod
    def updated(self, statistics: Floats, pseudocount: float = 0.0) -> Self:
        """The family that best fits statistics gathered under this one.

        A state with no weight keeps its parameters.
        """

    @abstractmethod
    def sample(self, states: Ints, rng: "np.random.Generator") -> Array:
        """One observation from each of the given states."""

    @property
    def _supports(self) -> tuple[Support, ...]:
        return tuple(support for part in self._parts for support in part.supports)

    def _read(self, x: Any) -> Batch:
        """The input as numbers that the kernels can read. They check the values themselves."""
        n_columns = sum(len(part.supports) for part in self._parts)
        batch = Batch.of(x, n_columns)
        values = as_numbers(batch.values)
        found = values.shape[1:] or (1,)
        if found != (n_columns,) and len(values):
            raise ValueError(
                f"the observations have shape {values.shape}, but the model takes "
                f"{n_columns} column{'s' * (n_columns > 1)}; for many sequences use chmm.Sequences"
            )
        return batch.with_values(values)

    def _rejection(self, batch: Batch) -> ValueError:
        """The error for the first value that lies outside its column's support."""
        supports = self._supports
        low, high, whole, _ = (np.array(field) for field in zip(*supports, strict=True))
        rows = batch.values.reshape(len(batch.values), -1)
        size = max(1, (1 << 18) // len(supports))
        for first in range(0, len(rows), size):
            block = rows[first : first + size]
            bad = (block < low) | (block > high)
            if block.dtype.kind == "f":
                bad |= whole & (block > np.floor(block))
            if bad.any():
                row, column = np.argwhere(bad)[0].tolist()
                where = batch.place(first + row)
                if len(supports) > 1:
                    where = f"column {column} in {where}"
                return ValueError(f"{where} is {block[row, column]}, but {supports[column].rule}")
        return ValueError("the observations were changed while they were being read")
