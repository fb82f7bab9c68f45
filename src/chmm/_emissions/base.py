"""What every emission family provides, with the defaults for one written in NumPy."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np

from chmm import _checks, _engine
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._emissions.parts import FINITE, Part, Support, outside_support
from chmm._emissions.python_kernel import PythonKernel
from chmm._typing import Array, Floats, Ints

Prior: TypeAlias = Mapping[str, Any]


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
    _sum_to_one: tuple[str, ...] = ()
    """The parameters whose rows sum to 1."""
    _has_jumps: bool = True
    """Whether a single value may have a probability of its own."""
    _has_quantiles: bool = True
    """Whether `_tails` rises along the whole line, for each column alone."""

    if TYPE_CHECKING:

        @property
        def n_states(self) -> int: ...
        @property
        def n_columns(self) -> int: ...
    else:
        n_columns = 1  # not a property, so that a subclass can simply assign it

    @property
    def _parts(self) -> tuple[Part, ...]:
        if type(self).log_density is Emissions.log_density:
            raise TypeError(f"{type(self).__name__} must define log_density(x)")
        kernel = PythonKernel(self)
        cost = 400 * (kernel.n_states + kernel.n_columns)
        return (Part(kernel, (FINITE,) * kernel.n_columns, kernel.n_statistics, cost),)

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

    def __repr__(self) -> str:
        columns = f": {self.n_columns} columns" if self.n_columns > 1 else ""
        return f"<{type(self).__name__}{columns}>"

    def log_density(self, x: Any) -> Any:
        """The log-density of each step in each state, shape (T, N).

        A family written in NumPy gets float64 rows in no particular order, of shape (T,) or
        (T, D). A missing cell is NaN, and rows that are wholly missing are left out.
        """
        raise self._lacks("log_density(x)", "be used")

    def _evaluated(self, x: Any) -> Any:
        """The log-densities as the engine sees them, for any input that a model takes."""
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

        A family may take further keyword options here, such as `kind`. One written in NumPy
        gets float64 rows of shape (T,) or (T, D), with NaN for missing cells.
        """
        raise cls._lacks("pooled(x, n_states)", "be trained from scratch")

    @classmethod
    def _for_pooling(cls, values: Array) -> Array:
        """The data as `pooled` takes it."""
        rows = as_numbers(values).astype(np.float64, copy=False)
        return rows[:, 0] if rows.shape[1:] == (1,) else rows

    def updated(
        self, statistics: Floats, prior: Prior | None = None, frozen: Collection[str] = ()
    ) -> Self:
        """The family that best fits statistics that were gathered under this one.

        A state with no weight keeps its parameters, and so do the `frozen` parameters.
        `prior` names the family's conjugate hyperparameters.
        """
        if prior:
            raise ValueError(f"{type(self).__name__} takes no prior")
        if self._freezes_all(frozen):
            return self
        if frozen:
            raise ValueError(f"{type(self).__name__} can freeze all of its parameters, or none")
        return self.from_parameters(PythonKernel(self).estimates(statistics), self.options)

    def _freezes_all(self, frozen: Collection[str]) -> bool:
        for name in frozen:
            if name not in self.parameters:
                names = ", ".join(self.parameters)
                raise ValueError(f"cannot freeze {name!r}; the parameters are {names}")
        return set(frozen) >= set(self.parameters)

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
        raise self._lacks("cdf(x)", "give quantiles or residuals")

    def _cumulative(self, x: Any) -> Any:
        """`cdf`, for any input that a model takes."""
        batch = self._read(x)
        values = batch.values.reshape(len(batch.values), self.n_columns).astype(np.float64)
        below = np.where(np.isnan(values[:, None]), np.nan, self._tails(values)[0])
        return batch.per_step(below if self.n_columns > 1 else below[..., 0])

    @property
    def _has_cdf(self) -> bool:
        return type(self).cdf is not Emissions.cdf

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
        return f"set n_columns on {type(self).__name__}, or for many sequences use chmm.Sequences"

    def _rejection(self, batch: Batch) -> ValueError:
        """The error for the first value that lies outside its column's support."""
        changed = ValueError("the observations were changed while they were being read")
        return outside_support(self._supports, batch) or changed
