"""The special functions behind the gamma and von Mises families, and their inverses."""

import math
from collections.abc import Callable

import numpy as np

from chmm._typing import Floats

BERNOULLI_NUMBERS = np.array([1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6])
ORDERS = np.arange(2, 16, 2)
SHIFT = 12  # from here on, Stirling's series are exact to rounding
NODES = (np.arange(32) + 0.5) / 32


def _stirling(x: Floats, divisors: Floats) -> Floats:
    total: Floats = (1 / x[..., None]) ** ORDERS @ (BERNOULLI_NUMBERS / divisors)
    return total


def log_gamma_peak(shape: Floats) -> Floats:
    """k log k - k - log Γ(k), without the cancellation."""
    small, large = np.minimum(shape, SHIFT), np.maximum(shape, SHIFT)
    log_gammas = np.reshape([math.lgamma(k) for k in small.flat], small.shape)
    series = np.log(large / (2 * np.pi)) / 2 - large * _stirling(large, ORDERS * (ORDERS - 1.0))
    return np.where(shape < SHIFT, small * (np.log(small) - 1) - log_gammas, series)


def digamma_gap(shape: Floats) -> Floats:
    """log k - ψ(k): by how much the log of a gamma's mean exceeds the mean of its log."""
    shifted = shape + SHIFT
    # Each term is 1 / k - log(1 + 1 / k), which for large k is better left to the series.
    steps = np.sum(1 / (shape[..., None] + np.arange(SHIFT)), axis=-1) - np.log1p(SHIFT / shape)
    small = shape < SHIFT
    at = np.where(small, shifted, shape)
    gap: Floats = 0.5 / at + _stirling(at, ORDERS.astype(float)) + steps * small
    return gap


def shape_for_gap(gaps: Floats) -> Floats:
    """The inverse of `digamma_gap`."""
    guess = np.log((3 - gaps + np.sqrt((gaps - 3) ** 2 + 24 * gaps)) / (12 * gaps))
    return np.exp(solve(lambda u: np.log(digamma_gap(np.exp(u))), np.log(gaps), guess))


def _around_circle(concentration: Floats) -> tuple[Floats, Floats, Floats]:
    """The midpoint rule, which is exact to rounding for such smooth, periodic integrands."""
    width = 16 / np.sqrt(np.maximum(concentration, (16 / np.pi) ** 2))
    versines = 2 * np.sin(width[..., None] * NODES / 2) ** 2
    return width, versines, np.exp(-concentration[..., None] * versines)


def log_von_mises_peak(concentration: Floats) -> Floats:
    """κ - log(2π I₀(κ))."""
    width, _, heights = _around_circle(concentration)
    peak: Floats = -np.log(2 * width * heights.mean(axis=-1))
    return peak


def circular_variance(concentration: Floats) -> Floats:
    """1 - I₁(κ) / I₀(κ)."""
    _, versines, heights = _around_circle(concentration)
    variance: Floats = np.sum(versines * heights, axis=-1) / heights.sum(axis=-1)
    return variance


def solve(function: Callable[[Floats], Floats], target: Floats, guess: Floats) -> Floats:
    """Newton's method, for a smooth function that is nearly linear."""
    x, step = guess, 2.0**-20
    for _ in range(40):
        scale = np.maximum(np.abs(x), 1)
        here, there = function(np.stack((x, x + step * scale)))
        change = (target - here) * step / (there - here)
        x = x + change * scale
        if np.all(np.abs(change) < 1e-9):
            break
    return x
