"""What comes after a sequence."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from chmm import _checks, _inference
from chmm._batch import Batch
from chmm._chain import horizons, paths
from chmm._emissions.base import Emissions
from chmm._emissions.categorical import Categorical
from chmm._engine import Op
from chmm._model import HMM
from chmm._queries import tables
from chmm._typing import Floats, Ints

LONG = 1 << 16  # cells of a filter table that are worth avoiding


@dataclass(frozen=True, eq=False)
class Forecast:
    """Distributions at H later steps. For many sequences, every array gains a first axis.

    All that concerns observations is given that the sequence lasts until then.
    """

    steps: Ints
    """How far ahead each row is: 1 is the step after the last observation."""
    states: Floats
    """The probability of each state, shape (H, N). A row lacks the chance of having ended."""
    emissions: Emissions

    def __repr__(self) -> str:
        many = f" for {len(self.states):,} sequences" if self.states.ndim == 3 else ""
        reach = f"{len(self.steps):,} steps, up to {self.steps.max(initial=0):,} ahead"
        return f"<Forecast{many}: {reach}, {self.states.shape[-1]} states>"

    @property
    def survival(self) -> Floats:
        """The probability that the sequence lasts until each step, shape (H,)."""
        totals: Floats = self.states.sum(axis=-1)
        return totals

    @cached_property
    def _weights(self) -> Floats:
        with np.errstate(invalid="ignore"):
            return self.states / self.survival[..., None]

    @property
    def observations(self) -> Floats:
        """For categorical emissions, the probability of each symbol, shape (H, M)."""
        if not isinstance(self.emissions, Categorical):
            raise AttributeError(
                f"{type(self.emissions).__name__} has no table of symbols; "
                "use mean, quantile, cdf or log_density"
            )
        return self._weights @ self.emissions.probs

    @property
    def mean(self) -> Floats:
        """The expected observation, shape (H,) or (H, D)."""
        return self.emissions._mixed_mean(self._weights)

    def log_density(self, values: Any) -> Floats:
        """The log-density of each of V possible observations at each step, shape (H, V)."""
        # The base class's methods check and convert the values, also for a family in NumPy.
        logs = self.emissions._evaluated(self._read(values))
        weights = self._weights.reshape(-1, logs.shape[1])
        result = _checks.new_result((len(weights), len(logs)))
        with np.errstate(divide="ignore", invalid="ignore", under="ignore"):
            for rows in tables.row_blocks(len(weights), logs.size or 1):
                terms = np.log(weights[rows, :, None]) + logs.T
                tops = np.nan_to_num(terms.max(axis=1, keepdims=True), neginf=0)
                result[rows] = np.log(np.exp(terms - tops).sum(axis=1)) + tops[:, 0]
        return result.reshape(*self.states.shape[:-1], len(logs))

    def cdf(self, values: Any) -> Floats:
        """The chance of at most each of V values, by column: shape (H, V) or (H, V, D)."""
        return np.tensordot(self._weights, self.emissions._cumulative(self._read(values)), (-1, 1))

    def quantile(self, q: float) -> Floats:
        """The least value whose `cdf` reaches q, by column: shape (H,) or (H, D)."""
        if not 0 < _checks.non_negative("q", q) < 1:
            raise ValueError(f"q must lie strictly between 0 and 1, not {q}")
        family = self.emissions
        if not family._has_quantiles:
            raise TypeError(f"{type(family).__name__} has no quantiles")
        weights = self._weights.reshape(-1, family.n_states)
        result = np.empty((len(weights), family.n_columns))
        for rows in tables.row_blocks(len(weights), family.n_states * family.n_columns):
            result[rows] = _bisected(family, weights[rows], q)
        result[np.isnan(weights[:, 0])] = np.nan
        return result.reshape(self.states.shape[:-1] + result.shape[1:] * (family.n_columns > 1))

    def _read(self, values: Any) -> Any:
        """Possible observations as one sequence, even if there is just one."""
        if not isinstance(values, str | bytes):
            nested = values if isinstance(values, np.ndarray) else np.array(values, dtype=object)
            if nested.ndim < min(self.emissions.n_columns, 2):
                values = nested[None]
        batch = self.emissions._read(values)
        if not batch.single:
            raise ValueError("values must be one array of possible observations, not many")
        return batch


def _bisected(family: Emissions, weights: Floats, q: float) -> Floats:
    """Halves the range of float64 by its bits, which finds whole numbers exactly."""

    def value_of(ranks: Ints) -> Floats:
        return np.copysign(np.abs(ranks).view(np.float64), ranks)

    high = np.full((len(weights), family.n_columns), 1e300).view(np.int64)
    low = -high
    for _ in range(64):
        middle = (low >> 1) + (high >> 1) + ((low | high) & 1)
        below, above = family._mixed_tails(weights, value_of(middle))
        reached = below >= q if q <= 0.5 else above <= 1 - q
        low, high = np.where(reached, low, middle), np.where(reached, middle, high)
    return value_of(high)


def forecast(model: HMM, batch: Batch, steps: Any, threads: int | None) -> Forecast:
    if np.ndim(steps) == 0:
        farthest = _checks.whole_number("steps", steps)
        _checks.new_result((farthest, model.n_states))
        steps = np.arange(1, farthest + 1)
    listed = horizons.listed(steps, least=1)
    following = np.tile(model.start, (len(batch.lengths), 1))
    filled, _, lasts = paths.ends_of(batch.bounds)
    following[filled] = _last_filters(model, batch, lasts, threads) @ model.transitions
    states = horizons.ahead(model.transitions, model.chain._leak, following, listed - 1)
    return Forecast(listed, states[0] if batch.single else states, model.emissions)


def _last_filters(model: HMM, batch: Batch, lasts: Ints, threads: int | None) -> Floats:
    values, n = batch.values, model.n_states
    if batch.single and len(values) > 1 and len(values) * n > LONG:
        vector, last = np.empty(2 * n), np.empty((1, n))
        try:
            head, tail = Batch.alone(values[:-1]), Batch.alone(values[-1:])
            _inference.answer(model, Op.score, head, threads, with_end=False, exit=vector)
            _inference.answer(model, Op.filter, tail, threads, last, with_end=False, entry=vector)
            return last
        except ValueError:
            # Only the whole sequence can name the step.
            _inference.answer(model, Op.score, batch, threads, with_end=False)
            raise
    return tables.filtered(model, batch, threads)[lasts]
