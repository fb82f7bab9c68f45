"""What every emission family provides."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._typing import Array, Floats, Ints

Prior: TypeAlias = Mapping[str, Any]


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
    """If `parameters` is a lookup table of logs, the same table of plain probabilities."""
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

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Floats]:
        """The constructor's arrays by name, each with the states along its first axis."""

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's other arguments."""
        return {}

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], options: Mapping[str, Any]) -> Self:
        """Rebuild a family, to the bit. Invalid parameters raise `ValueError`."""
        return cls(**parameters, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self).from_parameters, (self.parameters, self.options)

    @classmethod
    @abstractmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        """A family that fits `x` with all its states alike, for training to begin from.

        A family may take further keyword options here, such as `kind`.
        """

    @abstractmethod
    def updated(
        self, statistics: Floats, prior: Prior | None = None, frozen: Collection[str] = ()
    ) -> Self:
        """The family that best fits statistics that were gathered under this one.

        A state with no weight keeps its parameters, and so do the `frozen` parameters.
        `prior` names the family's conjugate hyperparameters.
        """

    def log_prior(self, prior: Prior) -> float:
        """The log-density, up to a constant, that `updated` adds to the likelihood."""
        raise ValueError(f"{type(self).__name__} takes no prior")

    def recentred(self, statistics: Floats, source: Self) -> Floats:
        """Statistics gathered under `source`, as if gathered under this family.

        Only a family that accumulates around its current parameters has anything to do.
        """
        return statistics

    def _features(self, values: Array) -> Array:
        """Floats of shape (T, F) in which one state's rows lie close, for choosing starts."""
        return values.reshape(len(values), -1).astype(np.float64)

    def _order_keys(self) -> Floats:
        """A row for each state. `fit` numbers the states in the order of these."""
        return np.hstack([p.reshape(self.n_states, -1) for p in self.parameters.values()])

    @property
    def collapsed(self) -> bool:
        """Whether `updated` had to hold some state's spread at its floor."""
        return False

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
