"""Keeping estimated covariances positive definite, whatever the data's units.

A floor acts on a pivot: a column's variance given the columns before it. No floor lies above
the current pivot, so that applying one does not lower the likelihood.
"""

import numpy as np

from chmm._emissions.normal import kinds
from chmm._engine import normals
from chmm._typing import Array, Floats

FLOOR = 1e-20  # of the column's variance over all the data
DEPENDENT = 1e-10  # a pivot this small beside its own variance is mostly rounding,
RIDGE = 1e-8  # and is raised to this share of the column's variance over all the data


def floored(
    estimates: Floats, current: Floats, spread: Floats, noise: Floats, live: Array
) -> tuple[Floats, bool]:
    """The estimates, raised where they must be, and whether that shows a collapse.

    Args:
        estimates: Variances (C, D) or matrices (C, D, D). They may be overwritten.
        current: The covariances that they replace.
        spread: Each column's variance over all the data, or 0 if it is constant.
        noise: (C, D). An estimate below this was lost to rounding, as its mean moved so far.
        live: (C, D). Whether there was any data to estimate from.
    """
    least = normals.least_pivots(estimates, spread, noise, live, FLOOR, DEPENDENT)
    if least is None:
        return estimates, False

    before = kinds.pivots(current)
    # A constant column must not favour any state, so all share the least variance so far.
    shared = before.min(axis=0, where=live, initial=np.inf)
    least = np.where(spread > 0, least, np.maximum(shared, noise))
    telling = live & (spread > 0) & (noise < least)
    if estimates.ndim == 2:
        raised = np.maximum(estimates * (estimates > noise), np.minimum(least, before))
        return np.where(live, raised, current), bool((telling & (estimates <= least)).any())

    rows = live.any(axis=1)
    matrices = estimates[rows]
    lost, bound = _raise_pivots(matrices, least[rows], before[rows], spread, noise[rows])
    lost |= ~kinds.pivots(matrices).all(axis=1)
    # Raising a pivot also weakens later columns' slopes on it, which may cost more than it saves.
    kept = np.flatnonzero(rows)[~lost]
    lost[~lost] = _loss(matrices[~lost], estimates[kept]) > _loss(current[kept], estimates[kept])
    estimates[rows] = np.where(lost[:, None, None], current[rows], matrices)
    return estimates, bool((bound & telling[rows]).any())


def _loss(matrices: Floats, estimates: Floats) -> Floats:
    """Twice the negative log-likelihood for each observation, up to a constant."""
    roots = normals.roots_of(matrices)
    whiteners = kinds.inverted(roots)
    traces = ((whiteners @ estimates) * whiteners).sum(axis=(1, 2))
    losses: Floats = traces + 2 * np.log(kinds.diagonals(roots)).sum(axis=1)
    return losses


def _raise_pivots(
    matrices: Floats, least: Floats, before: Floats, spread: Floats, noise: Floats
) -> tuple[Array, Array]:
    """Factor the matrices, adding to their diagonals as needed.

    Returns which matrices rounding has spoilt, and which pivots were bound by a floor other
    than for a column that repeats earlier ones throughout the data.
    """
    roots = np.zeros_like(matrices)
    lost = np.zeros(len(matrices), dtype=bool)
    bound = np.zeros(least.shape, dtype=bool)
    for j in range(least.shape[1] if len(matrices) else 0):
        variances = matrices[:, j, j]
        column = matrices[:, j:, j] - (roots[:, j:, :j] @ roots[:, j, :j, None])[:, :, 0]
        low = column[:, 0] <= least[:, j]
        dependent = low & (DEPENDENT * variances > FLOOR * spread[j]) & (spread[j] > 0)
        ridge = np.minimum(RIDGE * spread[j], 1e-4 * variances)
        if dependent.all():
            ridge = np.minimum(ridge, before[:, j]).min()
        else:
            bound[:, j] = low
        level = np.maximum(least[:, j], np.where(dependent, ridge, 0))
        pivot = np.maximum(column[:, 0], low * np.minimum(level, before[:, j]))
        lost |= low & (noise[:, j] > before[:, j])
        column[lost] = 0
        variances[low] = (roots[low, j, :j] ** 2).sum(axis=1) + pivot[low]
        roots[:, j:, j] = column / np.sqrt(pivot)[:, None]
    return lost, bound


def at_least(covariances: Floats, variance: float) -> Floats:
    """The most likely covariances with no less than this variance in any direction."""
    if covariances.ndim == 2:
        return np.maximum(covariances, variance)
    values, vectors = np.linalg.eigh(covariances)
    lift = (vectors * np.maximum(variance - values, 0)[:, None, :]) @ vectors.swapaxes(1, 2)
    result: Floats = covariances + (lift + lift.swapaxes(1, 2)) / 2
    return result
