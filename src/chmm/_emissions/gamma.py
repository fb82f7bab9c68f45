"""Positive amounts, which may also be exactly zero."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm import _checks
from chmm._emissions import columns, priors, tails
from chmm._emissions.base import Prior
from chmm._emissions.parts import Support
from chmm._engine import special
from chmm._typing import Array, Floats, Ints

AMOUNTS = Support(0, 1e290, False, "a gamma observation lies between 0 and 1e290")
LEAST_SHAPE = 1e-12
MOST_SHAPE = 1e12  # the floor of the spread: a millionth of the mean


class Gamma(columns.ColumnFamily):
    """Each state emits a gamma-distributed amount, or zero, in each column independently.

    Args:
        shapes: Shape (N,) or (N, D).
        scales: Shaped like `shapes`. A positive amount has mean `shapes * scales`.
        zero_probs: The probability of exactly zero. By default it is 0, and zeros are
            impossible. Training keeps a 0 or a 1.

    A prior imagines `weight` more amounts from a gamma distribution with the given `mean` and
    `shape` (by default 1), and adds `pseudocount` to the counts of zeros and of positive
    amounts. Each is a number or an array.
    """

    prior_keys = ("weight", "mean", "shape", "pseudocount")

    def __init__(self, shapes: Any, scales: Any, zero_probs: Any = None) -> None:
        shapes = columns.bounded("shapes", shapes, LEAST_SHAPE, 1e30)
        scales = columns.bounded("scales", scales, 1e-305, 1e305)
        zeros = np.zeros_like(shapes) if zero_probs is None else zero_probs
        zeros = columns.bounded("zero_probs", zeros, 0, 1)
        self._has_jumps = bool(zeros.any())
        self._keep(shapes=shapes, scales=scales, zero_probs=zeros)
        with np.errstate(divide="ignore", over="ignore"):
            means = shapes * scales
            _checks.require_all("shapes * scales", means, means < 1e300, "that is too large")
            log_means = np.log(means)
            log_peaks = special.log_gamma_peak(shapes) + np.log1p(-zeros)
            narrow = shapes * (1 + np.abs(log_means)) > columns.MOST_CANCELLED
            rates, log_zeros = 1 / scales, np.log(zeros)
        fields = (means, log_means, rates, log_peaks, log_zeros, narrow)
        weights = (shapes - 1, -rates, log_peaks + shapes * (1 - log_means), log_zeros)
        linear = _checks.all_of(~narrow & (rates < 1e150))
        self._set_fields("gamma", AMOUNTS, 5, fields, weights if linear else ())

    @property
    def shapes(self) -> Floats:
        return self._parameters["shapes"].view()

    @property
    def scales(self) -> Floats:
        return self._parameters["scales"].view()

    @property
    def zero_probs(self) -> Floats:
        return self._parameters["zero_probs"].view()

    @property
    def means(self) -> Floats:
        """Of the positive amounts."""
        return self.shapes * self.scales

    @property
    def n_parameters(self) -> int:
        zeros = self.zero_probs
        return int(2 * np.sum(zeros < 1) + np.sum((zeros > 0) & (zeros < 1)))

    @property
    def collapsed(self) -> bool:
        return bool(np.any(self.shapes >= MOST_SHAPE))

    @classmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        totals, counts = columns.column_sums(x, AMOUNTS)
        logs = positives = np.zeros_like(totals)
        for block in columns.usable_blocks(x, AMOUNTS):
            positives = positives + np.sum(block > 0, axis=0)
            logs = logs + np.log(np.where(block > 0, block, 1)).sum(axis=0)
        means = priors.ratio(totals, positives, np.ones_like(totals))
        gaps = np.log(means) - priors.ratio(logs, positives, -np.ones_like(totals))
        shapes = _shapes_for(gaps, MOST_SHAPE)
        zeros = (counts - positives) / np.maximum(counts, counts - positives + 0.5)
        return cls(*(columns.for_each_state(p, n_states) for p in (shapes, means / shapes, zeros)))

    def _features(self, values: Array) -> Array:
        amounts = super()._features(values)
        least = np.min(amounts, axis=0, where=amounts > 0, initial=AMOUNTS.high)
        logs: Array = np.log(np.maximum(amounts, least))
        return logs

    def _order_keys(self) -> Floats:
        return (self.means * (1 - self.zero_probs)).reshape(self.n_states, -1)

    def _imagined(self, prior: Prior | None) -> tuple[Floats, Floats, Floats]:
        """The prior's amounts, summarised as `_summary` does."""
        weights = priors.imagined_weight(self, prior, self._shape, "mean", "shape")
        means = priors.entry(self, prior, "mean", self._shape, None if weights.any() else 1, 1e-300)
        shapes = priors.entry(self, prior, "shape", self._shape, 1, LEAST_SHAPE)
        return weights, means, special.digamma_gap(shapes)

    def _summary(self, statistics: Floats) -> tuple[Floats, Floats, Floats]:
        """The positive amounts' weight, their mean, and its log less the mean of their logs."""
        weights, _, values, log_ratios, deviances = self._field_sums(statistics)
        centres, nothing = self.means, np.zeros(self._shape)
        # With too little weight, the sums are subnormal and have lost their digits.
        weights = np.where((weights > 1e-290) & (values > 1e-305), weights, 0)
        means = priors.ratio(values, weights, centres)
        shifts = np.log(means) - np.log(centres)
        near = priors.ratio(deviances, weights, nothing) / centres - special.deviance(
            means, centres
        )
        far = shifts + priors.ratio(log_ratios, weights, nothing)
        return weights, means, np.where(np.abs(shifts) < 1, near, far)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        weights, means, gaps = self._summary(statistics)
        if prior:
            more, other_means, other_gaps = self._imagined(prior)
            share = priors.ratio(more, weights + more, np.zeros(self._shape))
            both = (1 - share) * means + share * other_means
            gaps = (1 - share) * (gaps + special.deviance(means, both))
            gaps += share * (other_gaps + special.deviance(other_means, both))
            weights, means = weights + more, both

        shapes, scales, zeros = self.shapes, self.scales, self.zero_probs
        if "shapes" not in frozen:
            most = np.maximum(shapes, MOST_SHAPE)
            if "scales" in frozen:
                best = np.minimum(
                    special.inverse_digamma(np.log(means) - np.log(scales) - gaps), most
                )
            else:
                best = _shapes_for(gaps, most)
            shapes = np.where(weights > 0, best, shapes)
        if "scales" not in frozen:
            scales = np.where(weights > 0, means / shapes, scales)
        if "zero_probs" not in frozen:
            positives, nothings = self._field_sums(statistics)[:2]
            pseudocounts = priors.entry(self, prior, "pseudocount", self._shape, 0)
            zeros = priors.beta_mode(zeros, nothings, positives, pseudocounts)
        return type(self)(shapes, scales, zeros)

    def log_prior(self, prior: Prior) -> float:
        weights, means, gaps = self._imagined(prior)
        each = special.log_gamma_peak(self.shapes)
        each -= self.shapes * (gaps + special.deviance(means, self.means))
        pseudocounts = priors.entry(self, prior, "pseudocount", self._shape, 0)
        return float(np.sum(weights * each)) + priors.log_beta(self.zero_probs, pseudocounts)

    def recentred(self, statistics: Floats, source: Self) -> Floats:
        positives, zeros, values = source._field_sums(statistics)[:3]
        _, means, gaps = source._summary(statistics)
        log_ratios = positives * (np.log(self.means) - np.log(means) + gaps)
        deviances = positives * self.means * (gaps + special.deviance(means, self.means))
        return columns.interleaved(positives, zeros, values, log_ratios, deviances)

    def mean(self) -> Floats:
        return self.means * (1 - self.zero_probs)

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        special, x = tails.scipy_special(), x[:, None]
        shapes, scales, zeros = map(tails.by_state, (self.shapes, self.scales, self.zero_probs))
        with np.errstate(over="ignore", under="ignore"):
            scaled = np.maximum(x, 0) / scales
        below = zeros + (1 - zeros) * special.gammainc(shapes, scaled)
        above = (1 - zeros) * special.gammaincc(shapes, scaled)
        return np.where(x < 0, 0, below), np.where(x < 0, 1, above)

    def sample(self, states: Ints, rng: "np.random.Generator") -> Floats:
        # A small shape can underflow to zero, which means something else here.
        amounts: Floats = np.maximum(rng.gamma(self.shapes[states], self.scales[states]), 5e-324)
        if self.zero_probs.any():
            amounts[rng.random(amounts.shape) < self.zero_probs[states]] = 0
        return amounts


def _shapes_for(gaps: Floats, most: Floats | float) -> Floats:
    return np.minimum(special.shape_for_gap(np.maximum(gaps, 0.25 / most)), most)
