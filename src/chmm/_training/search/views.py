"""Ways of looking at the data in which states may stand apart. None depends on its units."""

import numpy as np

from chmm import _clusters
from chmm._emissions.base import Emissions
from chmm._typing import Array, Ints

MOST_ROWS = 1 << 17
MOST_CELLS = 1 << 23
MOST_COLUMNS = 64
MOST_CROSSED = 6  # columns whose products are looked at, for states that differ in correlation


class Views:
    """Partitions the steps by level, spread or predictability, alone or in stretches."""

    def __init__(
        self, family: Emissions, values: Array, n_states: int, rng: "np.random.Generator"
    ) -> None:
        self._rng, self._n_rows = rng, len(values)
        most_rows = min(MOST_ROWS, MOST_CELLS * len(values) // values.size + 1)
        self._stride = (len(values) - 1) // most_rows + 1
        level = _standardised(family._features(values[:: self._stride]))
        if level.shape[1] > MOST_COLUMNS:
            level = _standardised(level @ _principal_axes(level, rng))
        spread = _spreads(level)
        size, width = min(n_states, 12), max(1, min(16, len(level) // 50))
        self._spaces = {"level": level, "spread": spread if spread.size else level}
        white = _whitened(np.hstack((level, spread)) if spread.size else level)
        self._spaces["next"] = self._spaces["next cell"] = _predictive(white, 1, size)
        self._spaces["slow"] = self._spaces["slow cell"] = _predictive(white, width, size)
        if spread.size:
            # Which small cell a step lies in can tell states apart whatever their shapes.
            count = min(4 + 4 * n_states, MOST_COLUMNS)
            cells = np.eye(count, dtype=level.dtype)[_clusters.k_means(level, count, rng)]
            white = _whitened(cells - cells.mean(axis=0))
            self._spaces["next cell"] = _predictive(white, 1, size - 1 or 1)
            self._spaces["slow cell"] = _predictive(white, min(4, width), size - 1 or 1)
        near = self._spaces["next cell"][:, : max(size - 1, 1)]
        self._spaces["context"] = np.hstack((near, np.roll(near, 1, 0), np.roll(near, -1, 0)))

    def partition(self, turn: int, n_parts: int, rows: Ints | None = None) -> tuple[Ints, int]:
        """A labelling of the rows, and the width of the stretches that it keeps whole.

        The early turns are the likeliest to succeed.
        """
        rng, plain = self._rng, turn < len(RECIPES)
        name, widths, sliced = RECIPES[turn % len(RECIPES)]
        space = self._spaces[name]
        if rows is not None:
            space = space.take(rows // self._stride, axis=0)
        widest = max(2.0, len(space) / (8 * n_parts))
        width = round(2 * (widest / 2) ** rng.uniform(*widths)) if widths else 1
        points = _block_means(space, width)
        if sliced:
            axis = rng.standard_normal(points.shape[1]).astype(points.dtype)
            if plain and name == "spread":
                axis[:] = 1
            elif plain and name not in ("level", "context"):
                axis[1:] = 0
            shares = rng.dirichlet(np.full(n_parts, 20 if plain else 2))
            labels = _clusters.slices(points.dot(axis), shares)
        else:
            labels = _clusters.k_means(points, n_parts, rng)
        if rows is None:
            width *= self._stride
        return np.repeat(labels, width)[: self._n_rows if rows is None else len(rows)], width


# The view; the range of widths, on a log scale up to the widest; and whether to slice or cluster.
RECIPES = (
    ("level", None, False),
    ("next", None, False),
    ("slow", (0.0, 0.3), False),
    ("spread", (0.1, 0.4), True),
    ("next cell", None, False),
    ("level", None, True),
    ("context", None, False),
    ("level", (0.0, 0.3), False),
    ("slow cell", (0.0, 0.3), False),
    ("slow", (0.3, 0.7), False),
    ("next", None, True),
    ("spread", None, True),
    ("level", (0.6, 1.0), False),
    ("next cell", None, True),
    ("level", None, False),
    ("context", None, True),
    ("slow", (0.2, 0.8), True),
    ("level", (0.3, 0.6), False),
)


def _standardised(features: Array) -> Array:
    """In single precision, and with the mean for missing cells."""
    missing = ~np.isfinite(features)
    counts = np.maximum(len(features) - missing.sum(axis=0), 1) if missing.any() else len(features)
    values = np.where(missing, 0, features) if missing.any() else features
    values = values - np.einsum("td->d", values) / counts
    values[missing] = 0
    with np.errstate(over="ignore"):
        scales = np.sqrt(np.einsum("td,td->d", values, values) / counts)
    values /= np.where(scales > 0, scales, np.inf)
    result: Array = values.astype(np.float32, copy=False)
    return result


def _spreads(level: Array) -> Array:
    """How far each cell is from its column's mean, unless the column has but two values."""
    some = level[:: len(level) // 2000 + 1]
    varied = ((some != some.min(axis=0)) & (some != some.max(axis=0))).any(axis=0)
    if not varied.any():
        return level[:, :0]
    columns = level[:, varied]
    sizes = [np.sqrt(np.abs(columns))]
    if 1 < columns.shape[1] <= MOST_CROSSED:
        first, second = np.triu_indices(columns.shape[1], 1)
        sizes.append(np.tanh(columns[:, first] * columns[:, second]))
    return _standardised(np.hstack(sizes))


def _principal_axes(points: Array, rng: "np.random.Generator") -> Array:
    some = points[:: len(points) // 4000 + 1]
    axes: Array = rng.standard_normal((points.shape[1], MOST_COLUMNS)).astype(points.dtype)
    for _ in range(3):
        axes = np.linalg.qr(some.T @ (some @ axes))[0]
    return axes


def _whitened(points: Array) -> Array:
    values, vectors = np.linalg.eigh((points.T @ points).astype(float) / len(points))
    kept = values >= 1e-4 * values[-1]
    whitener = vectors[:, kept] / np.sqrt(np.maximum(values[kept], 1e-30))
    result: Array = points @ whitener.astype(points.dtype)
    return result


def _predictive(white: Array, width: int, size: int) -> Array:
    """The directions in which a stretch says most about its neighbours, scaled by how much."""
    blocks = _block_means(white, width)
    lagged = (blocks[:-1].T @ blocks[1:]).astype(float) / len(blocks)
    values, vectors = np.linalg.eigh(lagged @ lagged.T + lagged.T @ lagged)
    weights = np.sqrt(np.maximum(values[::-1][:size], 0) / max(values[-1], 1e-300))
    axes = vectors[:, ::-1][:, :size] * np.sqrt(weights)
    axes *= np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(axes.shape[1])])
    result: Array = white @ axes.astype(white.dtype)
    return result


def _block_means(points: Array, width: int) -> Array:
    """The last block may be short."""
    if width == 1:
        return points
    whole = len(points) // width
    blocks = points[: whole * width].reshape(whole, width, points.shape[1])
    means: Array = np.full(width, 1 / width, points.dtype) @ blocks
    if whole * width == len(points):
        return means
    return np.vstack((means, points[whole * width :].mean(axis=0)))
