"""Counts of several outcomes among a number of trials."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm import _checks
from chmm._batch import Batch
from chmm._emissions import columns, priors, tails
from chmm._emissions.base import Prior
from chmm._emissions.parts import outside_support
from chmm._typing import Array, Floats, Ints

FOR_SYMBOLS = (
    "Multinomial takes a column of counts for each outcome; "
    "for one column of symbols use chmm.Categorical"
)


class Multinomial(columns.ColumnFamily):
    """Each row counts how often each of M outcomes came up.

    The density is given the row's own total, so totals may vary.

    Args:
        probs: Row j is state j's distribution over the outcomes, shape (N, M).
        n_trials: The total of the rows that do not show their own: those that `sample` draws,
            and those with some cells missing. Without it, both are errors.

    A prior's `pseudocount`, a number or an array, is added to the counts of the outcomes that
    are possible.
    """

    prior_keys = ("pseudocount",)
    _sum_to_one = ("probs",)
    _has_quantiles = False

    def __init__(self, probs: Any, n_trials: int | None = None) -> None:
        probs = _checks.distributions("probs", probs, 2)
        if probs.shape[1] == 1:
            raise ValueError(f"probs has one column, but {FOR_SYMBOLS}")
        self._n_trials = None if n_trials is None else _checks.whole_number("n_trials", n_trials)
        self._keep(probs=probs)
        if (self._n_trials or 0) > columns.COUNTS.high:
            raise ValueError(f"n_trials is {n_trials}, but {columns.COUNTS.rule}")
        size = -1 if self._n_trials is None else self._n_trials
        self._set_linear("multinomial", columns.COUNTS, columns.log(probs), -probs, size=size)

    @property
    def probs(self) -> Floats:
        return self._parameters["probs"].view()

    @property
    def n_trials(self) -> int | None:
        return self._n_trials

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self.probs)) - self.n_states

    @property
    def options(self) -> dict[str, Any]:
        return {"n_trials": self._n_trials}

    @classmethod
    def pooled(cls, x: Array, n_states: int, n_trials: int | None = None) -> Self:
        """`n_trials` is by default the total of the complete rows, if they all have the same."""
        totals, counts = columns.column_sums(x, columns.COUNTS)
        if totals.size == 1:
            raise ValueError(f"the observations have one column, but {FOR_SYMBOLS}")
        counts = np.maximum(counts, 1)
        if n_trials is None:
            n_trials = _common_total(x)
        # Half a count keeps every outcome possible, for a prior to act on.
        means = np.maximum(totals, 0.5) / counts
        return cls(columns.for_each_state(means / means.sum(), n_states), n_trials)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        seen, unseen_trials = self._linear_sums(statistics)
        counts = seen + unseen_trials * self.probs
        return type(self)(priors.dirichlet_mode(self, self.probs, counts, prior), self._n_trials)

    def recentred(self, statistics: Floats, source: Self) -> Floats:
        seen, unseen_trials = source._linear_sums(statistics)
        return np.hstack((seen + unseen_trials * source.probs, np.zeros_like(seen))).ravel()

    def log_prior(self, prior: Prior) -> float:
        return priors.log_dirichlet(self, self.probs, prior)

    def mean(self) -> Floats:
        if self._n_trials is None:
            raise ValueError(
                "for a mean, give the total of a row: Multinomial(probs, n_trials=...)"
            )
        return self._n_trials * self.probs

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        """Each count is binomial, given its row's total: `n_trials` if cells are missing."""
        special, counts = tails.scipy_special(), np.floor(x)[:, None]
        # Rounding up keeps the total for a row that lies just below its counts.
        totals = np.ceil(x).sum(axis=1)[:, None, None]
        if self._n_trials is not None:
            totals[np.isnan(totals)] = self._n_trials
        inside = ~((counts < 0) | (counts >= totals))
        arguments = counts + 1, totals - counts, self.probs
        below = np.where(inside, special.betaincc(*arguments), counts >= 0)
        return below, np.where(inside, special.betainc(*arguments), counts < 0)

    def sample(self, states: Ints, rng: "np.random.Generator") -> Ints:
        if self._n_trials is None:
            raise ValueError("to sample, give the total of a row: Multinomial(probs, n_trials=...)")
        # NumPy gives the last outcome whatever rounding leaves over, so put the likeliest there.
        order = np.argsort(self.probs, axis=1)
        probs = np.take_along_axis(self.probs, order, axis=1)
        counts = rng.multinomial(self._n_trials, probs[states])
        return np.take_along_axis(counts, np.argsort(order, axis=1)[states], axis=1)

    def _shape_hint(self, values: Array) -> str:
        return FOR_SYMBOLS if values.size == len(values) else super()._shape_hint(values)

    def _rejection(self, batch: Batch) -> ValueError:
        if error := outside_support(self._supports, batch):
            return error
        totals = np.asarray(np.nansum(batch.values, axis=1, dtype=np.float64))
        most = -1 if self._n_trials is None else self._n_trials
        bad = columns.partly_missing(batch.values) & (totals > most)
        if not bad.any():
            return super()._rejection(batch)
        row = int(bad.argmax())
        if self._n_trials is None:
            return ValueError(
                f"{batch.place(row)} has some cells missing, so its total is unknown; "
                "give Multinomial its n_trials, or make the whole row missing"
            )
        return ValueError(
            f"{batch.place(row)} has some cells missing, and the others sum to "
            f"{totals[row]:.0f}, which is more than n_trials={self._n_trials}"
        )


def _common_total(x: Array) -> int | None:
    least, most = np.inf, -np.inf
    for block in columns.usable_blocks(x, columns.COUNTS):
        totals = block.sum(axis=1)
        least, most = np.fmin.reduce(totals, initial=least), np.fmax.reduce(totals, initial=most)
    return int(least) if least == most else None
