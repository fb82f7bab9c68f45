"""Angles."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm import _checks, _optional
from chmm._emissions import columns, priors, tails
from chmm._emissions.base import Prior
from chmm._emissions.parts import Support
from chmm._engine import special
from chmm._typing import Array, Floats, Ints

ANGLES = Support(-1e6, 1e6, False, "an angle is in radians, between -1e6 and 1e6")
MOST_CONCENTRATION = 1e12  # the floor of the spread: a millionth of a radian


class VonMises(columns.ColumnFamily):
    """Each state emits an angle in radians in each column, independently.

    Args:
        means: The mean directions, shape (N,) or (N, D). Training puts them in [-π, π].
        concentrations: κ, shaped like `means`. Zero is uniform.

    A prior imagines `weight` more angles from a von Mises distribution with the given `mean`
    and `concentration`, both 0 by default. Each is a number or an array.
    """

    prior_keys = ("weight", "mean", "concentration")
    _has_jumps = _has_quantiles = False

    def __init__(self, means: Any, concentrations: Any) -> None:
        means = columns.bounded("means", means, ANGLES.low, ANGLES.high)
        concentrations = columns.bounded("concentrations", concentrations, 0, 1e30)
        self._keep(means=means, concentrations=concentrations)
        log_peaks = special.log_von_mises_peak(concentrations)
        fields = (np.sin(means / 2), np.cos(means / 2), concentrations, log_peaks)
        pulls = concentrations * np.cos(means), concentrations * np.sin(means)
        weights = (*pulls, log_peaks - concentrations, np.zeros(self._shape))
        linear = _checks.all_of(concentrations < columns.MOST_CANCELLED)
        self._set_fields("von_mises", ANGLES, 3, fields, weights if linear else ())

    @property
    def means(self) -> Floats:
        return self._parameters["means"].view()

    @property
    def concentrations(self) -> Floats:
        return self._parameters["concentrations"].view()

    @property
    def collapsed(self) -> bool:
        return bool(np.any(self.concentrations >= MOST_CONCENTRATION))

    @classmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        blocks = columns.usable_blocks(x, ANGLES)
        sums = [np.nansum([np.cos(b), np.sin(b), b == b], axis=1) for b in blocks]
        cosines, sines, counts = np.sum(sums, axis=0)
        variances = np.asarray(1 - np.hypot(cosines, sines) / np.maximum(counts, 1))
        parameters = np.arctan2(sines, cosines), _concentrations_for(variances, MOST_CONCENTRATION)
        return cls(*(columns.for_each_state(values, n_states) for values in parameters))

    def _features(self, values: Array) -> Array:
        angles = super()._features(values)
        return np.hstack((np.cos(angles), np.sin(angles)))

    def _imagined(self, prior: Prior) -> Floats:
        """The statistics of the prior's angles."""
        weights = priors.imagined_weight(self, prior, self._shape, "mean", "concentration")
        means = priors.entry(self, prior, "mean", self._shape, 0, ANGLES.low)
        spread = special.circular_variance(
            priors.entry(self, prior, "concentration", self._shape, 0)
        )
        return _turned([weights, weights * spread, np.zeros(self._shape)], self.means - means)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        if prior:
            statistics = statistics + self._imagined(prior)
        weights, versines, sines = sums = self._field_sums(statistics)
        used = weights > 1e-290  # with less, the sums are subnormal and have lost their digits
        means, concentrations = self.means, self.concentrations
        if "means" not in frozen:
            turn = np.arctan2(sines, weights - versines)
            versines = self._field_sums(_turned(sums, turn))[1]
            means = np.where(used, _wrapped(means + turn), means)
        if "concentrations" not in frozen:
            variances = priors.ratio(versines, weights, np.ones(self._shape))
            best = _concentrations_for(variances, np.maximum(concentrations, MOST_CONCENTRATION))
            concentrations = np.where(used, best, concentrations)
        return type(self)(means, concentrations)

    def log_prior(self, prior: Prior) -> float:
        weights, versines, _ = self._field_sums(self._imagined(prior))
        log_peaks = special.log_von_mises_peak(self.concentrations)
        return float(np.sum(weights * log_peaks - self.concentrations * versines))

    def recentred(self, statistics: Floats, source: Self) -> Floats:
        return _turned(self._field_sums(statistics), self.means - source.means)

    def mean(self) -> Floats:
        """The mean direction."""
        return self.means

    def _mixed_mean(self, weights: Floats) -> Floats:
        lengths = 1 - special.circular_variance(self.concentrations)
        sines, cosines = lengths * np.sin(self.means), lengths * np.cos(self.means)
        return np.arctan2(weights @ sines, weights @ cosines)

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        """Around the circle from -π."""
        cdf = _optional.require("scipy.stats", "a distribution function").vonmises.cdf
        means, angles = tails.by_state(_wrapped(self.means)), _wrapped(x)[:, None]
        concentrations = np.maximum(tails.by_state(self.concentrations), 1e-300)
        # SciPy's function goes on rising by 1 with each turn.
        below = cdf(angles - means, concentrations) - cdf(-np.pi - means, concentrations)
        # It has no digits below rounding, so no angle is called more extreme than that.
        below = np.clip(below, 2.0**-53, 1 - 2.0**-53)
        return below, 1 - below

    def sample(self, states: Ints, rng: "np.random.Generator") -> Floats:
        return rng.vonmises(_wrapped(self.means)[states], self.concentrations[states])


def _wrapped(angles: Floats) -> Floats:
    wrapped: Floats = angles - 2 * np.pi * np.rint(angles / (2 * np.pi))
    return wrapped


def _turned(sums: list[Floats], turn: Floats) -> Floats:
    """The statistics about a direction that lies `turn` further on."""
    weights, versines, sines = sums
    cosines = weights - versines
    turned_versines = versines + 2 * np.sin(turn / 2) ** 2 * cosines - np.sin(turn) * sines
    turned_sines = np.cos(turn) * sines - np.sin(turn) * cosines
    return columns.interleaved(weights, turned_versines, turned_sines)


def _concentrations_for(variances: Floats, most: Floats | float) -> Floats:
    best = special.concentration_for_variance(np.minimum(np.maximum(variances, 0.25 / most), 1))
    return np.minimum(np.maximum(best, 0), most)
