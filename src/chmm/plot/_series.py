"""Pictures over time. Long series are reduced to what a screen can show."""

from typing import Any

import numpy as np

from chmm._batch import Batch
from chmm._chain import paths
from chmm._segments import segments
from chmm._typing import Array, Floats, Ints
from chmm.plot import _canvas

BINS = 2000
SHADE = 0.3  # the opacity of a state's colour
MOST_STACKED = 20


def states(x: Any, path: Any, *, times: Any = None, names: Any = None, ax: Any = None) -> Any:
    """A series, shaded by its states.

    Args:
        x: One sequence of numbers, shape (T,) or (T, D).
        path: A `Path` or an array of states. Where states change too fast to see, their
            colours blend.
        times: The time of each step. By default a pandas index of dates, or the step number.
        names: A name for each state.
        ax: The axes to draw on.
    """
    values, given = _canvas.table("x", x), paths.read("path", path)
    if given.lengths.tolist() != [len(values)]:
        raise ValueError(f"x has {len(values)} steps, but path has {given.lengths}")
    path, own = paths.self_numbered("path", given, 1 << 24)
    names = own if names is None else names
    n = int(path.max()) + 1
    palette, names, runs = _canvas.colours(n), _canvas.labels(names, n), segments(path)
    if len(runs) <= BINS:
        cuts, shades = np.concatenate((runs[:, 0], [len(path)])), palette[runs[:, 2]]
    else:
        cuts = _cuts(len(path), BINS // 4)
        shades = np.stack([_bin_means(channel[path], cuts) for channel in palette.T], axis=1)

    ax = _canvas.axes(ax, 9, 3)
    clock = _Clock(ax, x, times, len(values))
    for column in values.T:
        ink = {"color": _canvas.INK} if values.shape[1] == 1 else {}
        _draw_series(ax, clock, column, ink)
    # Opaque and lightened, since translucent cells would show their seams.
    shades = shades * SHADE + (1 - SHADE) * np.array(
        _canvas.matplotlib("colors").to_rgb(ax.get_facecolor())
    )
    edges, limits = clock.edges(cuts), ax.get_ylim()
    ax.pcolormesh(edges, [0, 1], shades[None], transform=ax.get_xaxis_transform(), zorder=0)
    ax.set(xlim=edges[[0, -1]], ylim=limits)
    patch, used = _canvas.matplotlib("patches").Patch, np.flatnonzero(np.bincount(runs[:, 2]))
    shown = used[: _canvas.MOST_LABELS + 1]
    _canvas.legend(ax, [patch(facecolor=palette[j], alpha=SHADE, label=names[j]) for j in shown])
    return ax


def posteriors(table: Any, *, times: Any = None, names: Any = None, ax: Any = None) -> Any:
    """The states' probabilities over time: stacked, or as an image if there are many.

    `table` has shape (T, N), as from `posteriors` or `filter`. The rest is as for `states`.
    """
    values = _canvas.table("table", table)
    names = Batch.of(table, None).columns if names is None else names
    n, cuts = values.shape[1], _cuts(len(values), BINS // 2)
    means, names = _bin_means(values, cuts), _canvas.labels(names, n)
    if not np.allclose(means.sum(axis=1), 1, atol=1e-3):
        raise ValueError("table must hold probabilities, in rows that sum to 1")
    ax = _canvas.axes(ax, 9, 2.5)
    edges = _Clock(ax, table, times, len(values)).edges(cuts)
    if n <= MOST_STACKED:
        heights = np.vstack((means, means[-1])).T
        style = {"colors": _canvas.colours(n), "step": "post", "linewidth": 0, "alpha": 0.8}
        _canvas.legend(ax, ax.stackplot(edges, heights, labels=names, **style))
        ax.set(ylim=(0, 1), ylabel="probability")
    else:
        rows = _cuts(n, 400)
        cells = np.add.reduceat(means, rows[:-1], axis=1).T
        mesh = ax.pcolormesh(edges, rows - 0.5, cells, cmap="Blues", vmin=0, rasterized=True)
        ax.figure.colorbar(mesh, ax=ax, label="probability")
        ax.set_ylabel("state")
    ax.set_xlim(edges[[0, -1]])
    return ax


class _Clock:
    """Where steps lie on the horizontal axis."""

    def __init__(self, ax: Any, data: Any, times: Any, n_steps: int) -> None:
        index = getattr(data, "index", None)
        if times is None and getattr(getattr(index, "dtype", None), "kind", "") == "M":
            times = index
        if times is None:
            ax.set_xlabel("step")
            times = np.arange(n_steps)
        if len(times) != n_steps:
            raise ValueError(f"times has {len(times)} entries, but there are {n_steps} steps")
        self._ax, self._times = ax, getattr(times, "array", times)
        if isinstance(times, list | tuple | range):
            self._times = np.asarray(times)
        ax.xaxis.update_units(np.asarray(self._times[:1]))

    def at(self, steps: Array) -> Floats:
        return np.asarray(self._ax.convert_xunits(np.asarray(self._times[steps])), dtype=np.float64)

    def edges(self, cuts: Ints) -> Floats:
        """Halfway between each of these steps and the one before it."""
        last = len(self._times) - 1
        if last == 0:
            return self.at(cuts[:1]) + cuts - 0.5
        before = np.clip(cuts - 1, 0, last - 1)
        left, right = self.at(before), self.at(before + 1)
        return left + (right - left) * (cuts - 0.5 - before)


def _cuts(count: int, most: int) -> Ints:
    bins = min(count, most)
    return np.arange(bins + 1) * count // bins


def _bin_means(values: Floats, cuts: Ints) -> Floats:
    means: Floats = (np.add.reduceat(values, cuts[:-1]).T / np.diff(cuts)).T
    return means


def _draw_series(ax: Any, clock: _Clock, values: Floats, ink: dict[str, str]) -> None:
    if len(values) <= 2 * BINS:
        ax.plot(clock.at(np.arange(len(values))), values, linewidth=0.7, **ink)
        return
    # Each bin's mean within its range, so that no spike is lost.
    cuts, seen = _cuts(len(values), BINS // 2), ~np.isnan(values)
    firsts, places = cuts[:-1], clock.at((cuts[:-1] + cuts[1:]) // 2)
    with np.errstate(invalid="ignore"):
        means = _bin_means(np.where(seen, values, 0), cuts) / _bin_means(seen * 1.0, cuts)
    (line,) = ax.plot(places, means, linewidth=0.7, **ink)
    lows, highs = np.fmin.reduceat(values, firsts), np.fmax.reduceat(values, firsts)
    ax.fill_between(places, lows, highs, color=line.get_color(), alpha=0.25, linewidth=0.5)
