"""What every emission family provides."""

import sys
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Self, SupportsIndex, TypeAlias

import numpy as np

from chmm import _checks, _engine
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._emissions.python_kernel import PythonKernel
from chmm._typing import Array, Floats, Ints

Prior: TypeAlias = Mapping[str, Any]


class Support(NamedTuple):
    """The values that one column may take. It must include 0, which pads every block."""

    low: float
    high: float
    whole: bool
    rule: str
    """Completes an error message: "row 3 is -1, but ..."."""


FINITE = Support(-sys.float_info.max, sys.float_info.max, False, "observations must be finite")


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
    is_table: bool = False
    """Whether `parameters` comes from `pack_table`. The kernel then also gets it as logs."""
    scratch_fixed: int = 0
    scratch_per_step: int = 0


class _PartsInPython:
    """The parts of a family that has no kernel. A compiled family hides this with its own."""

    def __get__(self, family: "Emissions", owner: type) -> tuple[Part, ...]:
        if family is None:
            return ()
        if type(family).log_density is Emissions.log_density:
            raise TypeError(f"{owner.__name__} must define log_density(x)")
        kernel = PythonKernel(family)
        cost = 400 * (kernel.n_states + kernel.n_columns)
        return (Part(kernel, (FINITE,) * kernel.n_columns, kernel.n_statistics, cost),)


class _ColumnCount:
    def __get__(self, family: "Emissions", owner: type) -> int:
        parts = () if family is None else vars(family).get("_parts", ())
        return sum(len(part.supports) for part in parts) or 1


class Emissions:
    """The distribution of an observation in each state. Instances are immutable.

    To write a family in NumPy, subclass this. Inference needs `n_states` and `log_density`,
    and `n_columns` if that is not 1. Baum-Welch also needs `parameters`, `statistics` and
    `estimate`; training from scratch needs `pooled`; sampling needs `sample`; and forecasts
    and residuals need `mean` and `cdf`.
    """

    prior_keys: tuple[str, ...] = ()
    """The names that a prior for this family may hold."""

    _reads_numbers: bool = True
    """Whether the kernels can take an array of numbers as it is, with no encoding."""
    _fits_in_one_pass: bool = False
    """Whether, given the states, one `updated` is exact wherever it starts from."""
    _has_jumps: bool = True
    """Whether a single value may have a probability of its own."""
    _has_quantiles: bool = True
    """Whether `_tails` rises along the whole line, for each column alone."""

    if TYPE_CHECKING:
        _parts: tuple[Part, ...]

        @property
        def n_states(self) -> int: ...
        @property
        def n_columns(self) -> int: ...
    else:
        # Not properties, so that a subclass can simply assign them.
        _parts = _PartsInPython()
        n_columns = _ColumnCount()

    def __init_subclass__(cls) -> None:
        built_in = [base for base in cls.__mro__ if base.__module__.startswith("chmm.")]
        if built_in[0] not in (cls, Emissions) and {"log_density", "statistics"} & set(vars(cls)):
            raise TypeError(
                f"{built_in[0].__name__} is compiled and would ignore {cls.__name__}'s methods; "
                "subclass chmm.Emissions instead"
            )

    @property
    def n_parameters(self) -> int:
        """The number of free parameters."""
        return sum(np.size(values) for values in self.parameters.values())

    @property
    def parameters(self) -> dict[str, Floats]:
        """The constructor's arrays by name, each with the states along its first axis."""
        raise self._lacks("parameters", "be trained")

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's other arguments."""
        return {}

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], options: Mapping[str, Any]) -> Self:
        """Rebuild a family, to the bit. Invalid parameters raise `ValueError`."""
        return cls(**parameters, **options)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        if "_parts" not in vars(self):
            return super().__reduce_ex__(protocol)
        return type(self).from_parameters, (self.parameters, self.options)

    def __repr__(self) -> str:
        columns = f": {self.n_columns} columns" if self.n_columns > 1 else ""
        return f"<{type(self).__name__}{columns}>"

    def log_density(self, x: Any) -> Any:
        """The log-density of each step in each state, shape (T, N).

        A family written in NumPy gets float64 rows in no particular order, of shape (T,) or
        (T, D). A missing cell is NaN, and rows that are wholly missing are left out.
        """
        batch, n = self._read(x), self.n_states
        stay = (np.arange(n + 1), np.arange(n), np.ones(n))
        prepared = _engine.Prepared(np.full(n, 1 / n), stay, None, self._parts)
        table = _checks.new_result((len(batch.values), n))
        try:
            _engine.run(prepared, _engine.Op.emission_table, batch.values, batch.bounds, table)
        except _engine.BadObservationError:
            raise self._rejection(batch) from None
        return batch.per_step(table)

    def statistics(self, x: Floats, weights: Floats) -> Any:
        """For a family written in NumPy: sums over the rows, given posteriors of shape (T, N).

        The result is an array of one fixed shape, also when there are no rows.
        """
        raise self._lacks("statistics(x, weights)", "be trained")

    def estimate(self, statistics: Floats) -> Mapping[str, Any]:
        """For a family written in NumPy: the `parameters` that best fit the summed statistics."""
        raise self._lacks("estimate(statistics)", "be trained")

    @classmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        """A family that fits `x` with all its states alike, for training to begin from.

        A family may take further keyword options here, such as `kind`.
        """
        raise cls._lacks("pooled(x, n_states)", "be trained from scratch")

    def updated(
        self, statistics: Floats, prior: Prior | None = None, frozen: Collection[str] = ()
    ) -> Self:
        """The family that best fits statistics that were gathered under this one.

        A state with no weight keeps its parameters, and so do the `frozen` parameters.
        `prior` names the family's conjugate hyperparameters.
        """
        if prior:
            raise ValueError(f"{type(self).__name__} takes no prior")
        self._check_frozen(frozen)
        if set(frozen) >= set(self.parameters):
            return self
        if frozen:
            raise ValueError(f"{type(self).__name__} can freeze all of its parameters, or none")
        return self.from_parameters(PythonKernel(self).estimates(statistics), self.options)

    def _check_frozen(self, frozen: Collection[str]) -> None:
        for name in frozen:
            if name not in self.parameters:
                names = ", ".join(self.parameters)
                raise ValueError(f"cannot freeze {name!r}; the parameters are {names}")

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

    def _scattered(self, values: Array, states: Ints, rng: "np.random.Generator") -> Self:
        """A family with hidden parts of its own guesses them anew, for the states that are named.

        `states` has one for each row, or -1. An `updated` with those states follows.
        """
        return self

    def _order_keys(self) -> Floats:
        """A row for each state. `fit` numbers the states in the order of these."""
        return np.hstack([p.reshape(self.n_states, -1) for p in self.parameters.values()])

    @property
    def collapsed(self) -> bool:
        """Whether `updated` had to hold some state's spread at its floor."""
        return False

    def mean(self) -> Floats:
        """The expected observation in each state, shape (N,) or (N, D)."""
        raise self._lacks("mean()", "forecast a mean")

    def cdf(self, x: Any) -> Any:
        """The probability of at most each value in each state, shape (T, N) or (T, N, D).

        Each column is taken alone, and a missing cell gives NaN. A family written in NumPy gets
        float64 rows of shape (T,) or (T, D), which may hold any finite number.
        """
        batch = self._read(x)
        values = batch.values.reshape(len(batch.values), self.n_columns).astype(np.float64)
        below = np.where(np.isnan(values[:, None]), np.nan, self._tails(values)[0])
        return batch.per_step(below if self.n_columns > 1 else below[..., 0])

    @property
    def _has_cdf(self) -> bool:
        return type(self).cdf is not Emissions.cdf or type(self)._tails is not Emissions._tails

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        """P(X <= x) and P(X > x), shape (T, N, D), for any rows (T, D). NaN may give anything."""
        if not self._has_cdf:
            raise self._lacks("cdf(x)", "give quantiles or residuals")
        x = np.nan_to_num(x)
        with np.errstate(over="ignore", under="ignore"):
            below = np.asarray(self.cdf(x if self.n_columns > 1 else x[:, 0]), dtype=np.float64)
        shape = (len(x), self.n_states, self.n_columns)
        if below.shape not in (shape, wanted := shape[: 2 + (self.n_columns > 1)]):
            raise ValueError(f"{type(self).__name__}.cdf gave shape {below.shape}, not {wanted}")
        below = np.clip(below.reshape(shape), 0, 1)
        return below, 1 - below

    def _mixed_tails(self, weights: Floats, x: Floats) -> tuple[Floats, Floats]:
        """The tails of each row, shape (T, D), when its state is drawn by its row of weights."""
        below, above = (np.einsum("tn,tnd->td", weights, tail) for tail in self._tails(x))
        return below, above

    def _mixed_mean(self, weights: Floats) -> Floats:
        return weights @ self.mean()

    def sample(self, states: Ints, rng: "np.random.Generator") -> Array:
        """One observation from each of the given states."""
        raise self._lacks("sample(states, rng)", "be sampled")

    @classmethod
    def _lacks(cls, method: str, purpose: str) -> TypeError:
        return TypeError(f"{cls.__name__} has no {method}, so it cannot {purpose}")

    @property
    def _supports(self) -> tuple[Support, ...]:
        return tuple(support for part in self._parts for support in part.supports)

    @property
    def _alphabets(self) -> tuple[Any, ...]:
        """The named symbols of each column, or None for a column of numbers."""
        return (None,) * self.n_columns

    def _read(self, x: Any) -> Batch:
        """The input as numbers that the kernels can read. They check the values themselves."""
        n_columns = self.n_columns
        batch = Batch.of(x, n_columns)
        values = as_numbers(batch.values)
        self._check_shape(values, n_columns)
        return batch.with_values(values)

    def _check_shape(self, values: Array, n_columns: int) -> None:
        if (values.shape[1:] or (1,)) != (n_columns,) and len(values):
            raise ValueError(
                f"the observations have shape {values.shape}, but the model takes "
                f"{n_columns} column{'s' * (n_columns > 1)}; {self._shape_hint(values)}"
            )

    def _shape_hint(self, values: Array) -> str:
        own = "" if "_parts" in vars(self) else f"set n_columns on {type(self).__name__}, or "
        return f"{own}for many sequences use chmm.Sequences"

    def _rejection(self, batch: Batch) -> ValueError:
        """The error for the first value that lies outside its column's support."""
        changed = ValueError("the observations were changed while they were being read")
        return outside_support(self._supports, batch) or changed


def outside_support(supports: tuple[Support, ...], batch: Batch) -> ValueError | None:
    low, high, whole, _ = (np.array(field) for field in zip(*supports, strict=True))
    rows = batch.values.reshape(len(batch.values), len(supports))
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
                name = batch.columns[column] if batch.columns else column
                where = f"column {name!r} in {where}"
            return ValueError(f"{where} is {block[row, column]}, but {supports[column].rule}")
    return None
