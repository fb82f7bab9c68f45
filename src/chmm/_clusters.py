"""Quick, rough partitions of points."""

import numpy as np

from chmm._typing import Array, Ints

MOST_POINTS = 1500
LLOYD_STEPS = 4


def k_means(points: Array, count: int, rng: "np.random.Generator") -> Ints:
    """Each point's cluster."""
    return _nearest(points, centres(points, count, rng))


def centres(points: Array, count: int, rng: "np.random.Generator") -> Array:
    """By greedy k-means++, on a sample."""
    size = max(MOST_POINTS, 100 * count)
    some = points[rng.integers(len(points), size=size)] if len(points) > size else points
    norms = np.einsum("td,td->t", some, some)
    chosen = [int(rng.integers(len(some)))]
    gaps = np.maximum(norms + _distances(some, some[chosen])[0], 0)
    for _ in range(count - 1):
        totals = np.cumsum(gaps)
        trials = np.searchsorted(totals, rng.random(3) * totals[-1]).clip(max=len(some) - 1)
        after = np.clip(norms + _distances(some, some[trials]), 0, gaps)
        best = after.sum(axis=1).argmin()
        chosen.append(trials[best])
        gaps = after[best]
    means: Array = some[chosen]
    for _ in range(LLOYD_STEPS):
        members = (_nearest(some, means) == np.arange(count)[:, None]).astype(some.dtype)
        sizes = members.sum(axis=1, keepdims=True)
        means = np.where(sizes > 0, members @ some / np.maximum(sizes, 1), means)
    return means


def _distances(points: Array, centres: Array) -> Array:
    """Squared, and less each point's own squared norm; shape (centres, points)."""
    result: Array = (-2 * centres) @ points.T
    result += np.einsum("kd,kd->k", centres, centres)[:, None]
    return result


def _nearest(points: Array, centres: Array) -> Ints:
    distances = _distances(points, centres)
    # argmin is slow along a short axis.
    nearest, least = np.zeros(len(points), dtype=np.int64), distances[0]
    for number in range(1, len(centres)):
        np.maximum(nearest, (distances[number] < least) * number, out=nearest)
        least = np.minimum(least, distances[number])
    return nearest


def slices(values: Array, shares: Array) -> Ints:
    """Which of some consecutive shares of the sorted values each one falls in."""
    ranked = np.sort(values[:: len(values) // MOST_POINTS + 1])
    cuts = ranked[(np.cumsum(shares[:-1]) * (len(ranked) - 1)).astype(int)]
    return np.searchsorted(cuts, values).astype(np.int64, copy=False)
