"""What the families with a few parameters for each state and column have in common."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from chmm import _checks
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._emissions.compiled import CompiledFamily
from chmm._emissions.parts import Part, Support
from chmm._typing import Array, Floats

LANES = 16
# A linear form's weights are rounded once, so it errs the same way at every step, by about
# 1e-16 times its terms. Larger terms than this call for a centred form.
MOST_CANCELLED = 50
NEVER = -(2.0**900)  # see _kernels/families/linear.pxi
COUNTS = Support(0, 1e15, True, "counts are whole numbers from 0 to 1e15")


class ColumnFamily(CompiledFamily):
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
        return {name: values.view() for name, values in self._parameters.items()}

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
        part = Part(
            kernel,
            (support,) * n_columns,
            n_statistics=2 * first.size,
            cost=2 * first.size + 4 * n_states + 10 * n_columns,
            parameters=linear_weights((first, second), bias),
            size=size,
            scratch_per_step=(2 * n_columns + max(n_states, 4)) * LANES,
        )
        self._parts = (part,)

    def _linear_sums(self, statistics: Floats) -> tuple[Floats, Floats]:
        sums = statistics.reshape(self.n_states, 2, -1)
        return sums[:, 0].reshape(self._shape), sums[:, 1].reshape(self._shape)

    def _set_fields(
        self,
        kernel: str,
        support: Support,
        n_sums: int,
        fields: Sequence[Array],
        weights: Sequence[Floats] = (),
    ) -> None:
        """For a kernel that reads a struct for each state and column, and sums into another.

        `weights` are those of the four features of _kernels/families/pairs.pxi, if it may be used.
        """
        parameters, size = interleaved(*fields), fields[0].size
        n_states, n_columns = self.n_states, size // self.n_states
        if weights:
            table = linear_weights(weights, weights[2].reshape(n_states, -1).sum(axis=1))
            parameters = np.concatenate((parameters, table), axis=None)
        part = Part(
            kernel,
            (support,) * n_columns,
            n_statistics=n_sums * size,
            cost=(3 if weights else 10) * size + 50 * n_columns,
            parameters=parameters,
            size=len(fields) * size if weights else 0,
            scratch_fixed=4 * size + LANES,
            scratch_per_step=(4 * n_columns + 1) * LANES,
        )
        self._parts = (part,)

    def _field_sums(self, statistics: Floats) -> list[Floats]:
        sums = statistics.reshape(*self._shape, -1)
        return [sums[..., k] for k in range(sums.shape[-1])]


def linear_weights(weights: Sequence[Floats], bias: Any) -> Floats:
    """A row for each state: every feature's weights for the columns, and then the bias."""
    size = weights[0].size // len(weights[0])
    table = np.empty((len(weights[0]), len(weights) * size + 1))
    for k, values in enumerate(weights):
        table[:, k * size : (k + 1) * size] = values.reshape(-1, size)
    table[:, -1] = bias
    return np.maximum(table, NEVER)


def interleaved(*fields: Array) -> Floats:
    """Arrays of one shape as a struct for each of their cells."""
    return np.array(fields, np.float64).reshape(len(fields), -1).T.ravel()


def bounded(name: str, values: Any, low: float, high: float) -> Floats:
    array = _checks.real_array(name, values, 1, 2)
    valid = (array >= low) & (array <= high)
    if not _checks.all_of(valid):
        _checks.require_all(name, array, valid, f"it must lie between {low:g} and {high:g}")
    return array


def log(values: Floats) -> Floats:
    if _checks.all_of(values):
        return np.log(values)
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
