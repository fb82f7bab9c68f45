"""The M-step for normal components, and a first guess at them."""

from collections.abc import Iterator

import numpy as np

from chmm import _checks
from chmm._arrays import as_numbers
from chmm._emissions.normal import floors, kinds
from chmm._emissions.normal.components import Components
from chmm._emissions.normal.prior import NormalPrior
from chmm._engine import normals
from chmm._typing import Array, Floats

OUT_OF_RANGE = "the variance of the observations is beyond the range of float64; rescale them"


def estimated(
    old: Components,
    statistics: Floats,
    prior: NormalPrior | None,
    keep_means: bool,
    keep_covariances: bool,
    has_counts: bool,
) -> tuple[Components, bool]:
    """The best components, and whether a floor binds."""
    if not _checks.all_of(np.isfinite(statistics)):
        raise ValueError(OUT_OF_RANGE)
    before = statistics, old.means, old.covariances
    means = old.means if keep_means else normals.best_means(*before, prior)
    if keep_covariances:
        return old.replaced(means, old.covariances), False
    n_tied = old.axes[-1] if kinds.is_tied(old.kind) else 1
    estimates, spread, noise, live = normals.best_covariances(
        *before, means, prior, n_tied, kinds.is_spherical(old.kind), has_counts
    )
    covariances, collapsed = floors.floored(estimates, old.covariances, spread, noise, live)
    if prior is not None and prior.min_variance:
        covariances = floors.at_least(covariances, prior.min_variance)
    return old.replaced(means, covariances), collapsed


def pooled(x: Array, axes: tuple[int, ...], kind: kinds.Kind) -> Components:
    """Components that each have the mean and covariance of the data's finite cells."""
    values = as_numbers(x)
    if values.ndim > 2 or 0 in values.shape[1:]:
        raise ValueError(
            f"the observations must have shape (T,) or (T, D), not {values.shape}; "
            "for many sequences use chmm.Sequences"
        )
    rows = values[:, None] if values.ndim == 1 else values
    n = rows.shape[1]
    full = kinds.has_matrices(kind) and n > 1
    mean = np.zeros(n)
    # The second pass removes the first one's rounding, so a constant column is exact.
    for _ in range(2):
        sums, counts = np.zeros(n), np.zeros(n)
        for block, seen in _deviations(rows, mean):
            sums += np.einsum("td->d", block)
            counts += seen
        mean = mean + sums / np.maximum(counts, 1)
    scatter = np.zeros((n, n) if full else n)
    with np.errstate(over="ignore", invalid="ignore"):
        for block, _ in _deviations(rows, mean):
            scatter += block.T @ block if full else np.einsum("td,td->d", block, block)
    tiny = kinds.diagonals(scatter[None])[0] < 1e-280
    if not np.isfinite(scatter).all() or (
        tiny.any() and any(block[:, tiny].any() for block, _ in _deviations(rows, mean))
    ):
        raise ValueError(OUT_OF_RANGE)

    counts = np.maximum(counts, 1)
    estimate = scatter[None] / (np.sqrt(np.outer(counts, counts)) if full else counts)
    if kinds.is_spherical(kind):
        estimate[:] = estimate.mean()
        mean_size = np.full(n, np.abs(mean).max())
    else:
        mean_size = np.abs(mean)
    spread = kinds.diagonals(estimate)[0].copy()
    constant = np.where(mean_size > 1e-140, (1e-6 * np.minimum(mean_size, 1e150)) ** 2, 1)
    ceiling = np.where(spread > 0, spread, constant)
    ceiling = (np.diag(ceiling) if full else ceiling)[None]
    none = np.zeros((1, n))
    covariance = floors.floored(estimate, ceiling, spread, none, none == 0)[0]
    count = int(np.prod(axes))
    means, covariances = mean[None].repeat(count, axis=0), covariance.repeat(count, axis=0)
    return Components(means, covariances, kind, axes, values.shape[1:])


def _deviations(rows: Array, mean: Floats) -> Iterator[tuple[Floats, Array | int]]:
    """Blocks of centred rows, zero where not finite, and each column's count of the rest."""
    size = max(256, (1 << 16) // rows.shape[1])
    for first in range(0, len(rows), size):
        block = rows[first : first + size] - mean
        seen = np.isfinite(block)
        if seen.all():
            yield block, len(block)
        else:
            yield np.where(seen, block, 0), seen.sum(axis=0)


def principal_axis(x: Array, components: Components) -> Floats:
    """One standard deviation along the direction in which the standardised data varies most."""
    deviations: Floats = np.sqrt(kinds.diagonals(components.covariances)[0])
    rows = as_numbers(x[:: len(x) // 4096 + 1]).reshape(-1, len(deviations))
    scores = (rows - components.means[0]) / deviations
    scores[~np.isfinite(scores)] = 0
    if not scores.any():
        return deviations
    axis = scores[np.einsum("td,td->t", scores, scores).argmax()]
    for _ in range(20):
        axis = scores.T @ (scores @ axis)
        axis /= np.linalg.norm(axis)
    result: Floats = axis * deviations * np.sqrt(np.mean((scores @ axis) ** 2))
    return result if axis[np.argmax(np.abs(axis) > 1e-3)] > 0 else -result
