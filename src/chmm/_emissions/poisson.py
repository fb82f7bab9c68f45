"""Counts."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm._emissions import columns, priors, tails
from chmm._emissions.base import Prior
from chmm._typing import Array, Floats, Ints


class Poisson(columns.ColumnFamily):
    """Each state emits a count in each column, independently.

    Args:
        rates: The mean counts, shape (N,) or (N, D). A rate of zero stays zero in training.

    A prior is a gamma distribution over each rate, with `shape` (at least 1, the default) and
    `rate` (by default 0). Each is a number or an array.
    """

    prior_keys = ("shape", "rate")
    _fits_in_one_pass = True

    def __init__(self, rates: Any) -> None:
        rates = columns.bounded("rates", rates, 0, 1e18)
        self._keep(rates=rates)
        totals = rates if rates.ndim == 1 else rates.sum(axis=1)
        self._set_linear("poisson", columns.COUNTS, columns.log(rates), -rates, -totals)

    @property
    def rates(self) -> Floats:
        return self._parameters["rates"].view()

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.rates))

    @classmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        totals, counts = columns.column_sums(x, columns.COUNTS)
        rates = priors.ratio(totals, counts, np.ones_like(totals))
        return cls(columns.for_each_state(rates, n_states))

    def _imagined(self, prior: Prior | None) -> tuple[Floats, Floats]:
        """The prior as a total count over some number of steps."""
        shape = priors.entry(self, prior, "shape", self._shape, 1, least=1)
        return (shape - 1) * (self.rates > 0), priors.entry(self, prior, "rate", self._shape, 0)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        totals, steps = self._linear_sums(statistics)
        if prior:
            more_totals, more_steps = self._imagined(prior)
            totals, steps = totals + more_totals, steps + more_steps
        return type(self)(priors.ratio(totals, steps, self.rates))

    def log_prior(self, prior: Prior) -> float:
        totals, steps = self._imagined(prior)
        return priors.weighted_logs(totals, self.rates) - float(np.sum(steps * self.rates))

    def mean(self) -> Floats:
        return self.rates

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        special, rates = tails.scipy_special(), tails.by_state(self.rates)
        counts = np.floor(np.fmin(np.fmax(x, -1), 1e30))
        if len(x) and np.ptp(counts) < len(x):
            # Counts repeat, so each is worked out once.
            least = counts.min()
            places = (counts - least).astype(np.int64)[:, None]
            counts = np.arange(places.max() + 1)[:, None] + least
        else:
            places = None
        orders = counts[:, None] + 1
        below = np.where(orders > 0, special.gammaincc(orders, rates), 0)
        above = np.where(orders > 0, special.gammainc(orders, rates), 1)
        if places is None:
            return below, above
        return np.take_along_axis(below, places, 0), np.take_along_axis(above, places, 0)

    def sample(self, states: Ints, rng: "np.random.Generator") -> Ints:
        return rng.poisson(self.rates[states])
