"""What the families with a few parameters for each state and column have in common."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from chmm import _checks
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._emissions.base import Emissions, Part, Support
from chmm._typing import Array, Floats

LANES = 16
NEVER = -(2.0**900)  # see _kernels/families/linear.pxi
COUNTS = Support(0, 1e15, True, "counts are whole numbers from 0 to 1e15")


class ColumnFamily(Emissions):
    """Its parameters share one shape, (N,) or (N, D)."""

    _shape: tuple[int, ...]

    def _keep(self, **parameters: Floats) -> None:
        first, self._shape = next((name, values.shape) for name, values in parameters.items())
        for name, values in parameters.items():
            if values.shape != self._shape:
                raise ValueError(f"{name} has shape {values.shape}, but {first} has {self._shape}")
        self._parameters = {name: _checks.frozen(values) for name, values in parameters.items()}

    @property
    def n_states(self) -> int:
        return self._shape[0]

    @property
    def parameters(self) -> dict[str, Floats]:
        return dict(self._parameters)

    def _set_linear(
        self,
        kernel: str,
        support: Support,
        first: Floats,
        second: Floats,
        bias: Any = 0.0,
        size: int = 0,
    ) -> None:
        """Weights as _kernels/families/linear.pxi takes them."""
        n_states, n_columns = self.n_states, first.size // self.n_states
        table = np.column_stack((first, second, np.broadcast_to(bias, n_states)))
        part = Part(
            kernel,
            (support,) * n_columns,
            n_statistics=2 * first.size,
            cost=2 * first.size + 4 * n_states + 10 * n_columns,
            parameters=np.maximum(table, NEVER, order="C"),
            size=size,
            scratch_per_step=(2 * n_columns + max(n_states, 4)) * LANES,
        )
        self._parts = (part,)

    def _linear_sums(self, statistics: Floats) -> tuple[Floats, Floats]:
        sums = statistics.reshape(self.n_states, 2, -1)
        return sums[:, 0].reshape(self._shape), sums[:, 1].reshape(self._shape)

    def _set_fields(self, kernel: str, support: Support, n_sums: int, *fields: Array) -> None:
        """For a kernel that reads a struct for each state and column, and sums into another."""
        size = fields[0].size
        n_columns = size // self.n_states
        part = Part(
            kernel,
            (support,) * n_columns,
            n_statistics=n_sums * size,
            cost=10 * size + 50 * n_columns,
            parameters=np.stack(fields, axis=-1, dtype=np.float64),
            scratch_per_step=2 * LANES,
        )
        self._parts = (part,)

    def _field_sums(self, statistics: Floats) -> list[Floats]:
        return list(np.moveaxis(statistics.reshape(*self._shape, -1), -1, 0))


def bounded(name: str, values: Any, low: float, high: float) -> Floats:
    array = _checks.real_array(name, values, 1, 2)
    valid = (array >= low) & (array <= high)
    _checks.require_all(name, array, valid, f"it must lie between {low:g} and {high:g}")
    return array


def log(values: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(values)


def usable_blocks(x: Any, support: Support) -> Iterator[Floats]:
    """The rows of `x`, a block at a time, with NaN for the values that lie outside the support.

    Inference rejects those later, when it can say in which sequence they are.
    """
    values = as_numbers(Batch.of(x, None).values)
    if values.ndim > 2 or values.size == 0:
        raise ValueError(
            f"the observations must have shape (T,) or (T, D), not {values.shape}; "
            "for many sequences use chmm.Sequences"
        )
    size = max(1, (1 << 16) * len(values) // values.size)
    for first in range(0, len(values), size):
        block = values[first : first + size].astype(np.float64)
        block[(block < support.low) | (block > support.high)] = np.nan
        yield block


def column_sums(x: Any, support: Support) -> tuple[Floats, Floats]:
    """The sum of each column, and how many values it has."""
    sums = [(np.nansum(b, axis=0), np.sum(b == b, axis=0)) for b in usable_blocks(x, support)]
    totals, counts = np.sum(sums, axis=0)
    return np.asarray(totals), np.asarray(counts)


def partly_missing(values: Array) -> Array:
    """Whether each row has some cells missing, but not all."""
    missing = np.isnan(values.reshape(len(values), -1))
    return np.asarray(missing.any(axis=1) & ~missing.all(axis=1))


def for_each_state(values: Any, n_states: int) -> Floats:
    return np.broadcast_to(values, (n_states, *np.shape(values)))
