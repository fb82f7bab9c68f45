"""Pictures for judging a fit."""

from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from chmm import _checks
from chmm._batch import Batch
from chmm._emissions.base import Emissions
from chmm._emissions.independent import Independent
from chmm._model import HMM
from chmm._typing import Array, Floats
from chmm.plot import _canvas

MOST_BINS = 80
MOST_POINTS = 1000
MOST_TICKS = 30
LAGS = 40


def emissions(model: Any, x: Any, *, column: int = 0, names: Any = None, ax: Any = None) -> Any:
    """Each state's distribution, weighted by its share of x, over the histogram of x.

    Args:
        model: An `HMM` or a `Fit`.
        x: One sequence or many.
        column: Which column to show.
        names: A name for each state.
        ax: The axes to draw on.
    """
    model = getattr(model, "model", model)
    if not isinstance(model, HMM):
        raise TypeError(f"model must be an HMM or a Fit, not {model!r:.80}")
    family, batch, n = model.emissions, model._read(x), model.n_states
    values = _column("x", batch, column)
    shares = model.expected_counts(batch).occupancy / len(batch.values)
    family, column, rows = _member(family, column, batch.values.reshape(len(values), -1))
    support = family._supports[column]
    whole = support.whole
    edges = _bin_edges(values, whole)
    # A density would miss the probability of a single value, such as a gamma family's zero.
    if whole or (family._has_jumps and family._has_cdf):
        places = (edges[1:] + edges[:-1]) / 2
        bounds = np.floor(edges) if whole else np.nextafter(edges, -np.inf)
        curves = np.diff(_column_cdf(family, bounds, column, rows), axis=0) / (edges[1] - edges[0])
    else:
        places = np.linspace(edges[0], edges[-1], 801)[1::2]
        points = np.full((len(places), family.n_columns), np.nan)
        points[:, column] = np.clip(places, support.low, support.high)
        curves = np.exp(family.log_density(points))
    curves *= shares

    ax = _canvas.axes(ax, 6.5, 4)
    _draw_histogram(ax, values, edges)
    marker = {"marker": "o", "markersize": 3, "linewidth": 1} if whole else {}
    names, palette = _canvas.labels(model.states if names is None else names, n), _canvas.colours(n)
    handles = ax.plot(places, curves.sum(axis=1), "--", color=_canvas.INK, label="all", zorder=3)
    for j in np.sort(np.argsort(-shares)[:50]):
        handles += ax.plot(places, curves[:, j], color=palette[j], label=names[j], **marker)
    _canvas.legend(ax, handles)
    ax.set(xlabel="observation", ylabel="probability" if whole else "density")
    ax.locator_params(axis="x", integer=whole)
    if symbols := getattr(family, "symbols", None):
        ticks = range(0, len(symbols), -(-len(symbols) // MOST_TICKS))
        ax.set_xticks(ticks, [str(symbols[tick]) for tick in ticks])
    return ax


def training(fit: Any, *, ax: Any = None) -> Any:
    """The log-likelihood after each iteration, from a `Fit` or its history."""
    history = _checks.real_array("fit", getattr(fit, "history", fit), 1)
    ax = _canvas.axes(ax, 6, 3.5)
    ax.plot(history, marker="o" if len(history) <= 60 else None, markersize=3)
    ax.set(xlabel="iteration", ylabel="log-likelihood")
    ax.locator_params(axis="x", integer=True)
    ax.ticklabel_format(axis="y", useOffset=False)
    return ax


def residuals(
    scores: Any,
    kind: Literal["qq", "histogram", "acf"] = "qq",
    *,
    column: int = 0,
    ax: Any = None,
) -> Any:
    """Pseudo-residuals against the independent standard normal values that they should be.

    Args:
        scores: From `pseudo_residuals`, for one sequence or many.
        kind: A quantile plot, a histogram, or the autocorrelations with their 95% band.
        column: Which column to show.
        ax: The axes to draw on.
    """
    if kind not in ("qq", "histogram", "acf"):
        raise ValueError(f"kind must be 'qq', 'histogram' or 'acf', not {kind!r:.80}")
    batch = Batch.of(scores, None)
    # An infinite score is one beyond the reach of float64, which ends near 38.
    values = np.clip(_column("scores", batch, column), -40, 40)
    seen = values[~np.isnan(values)]
    ax = _canvas.axes(ax, 4.5, 4)
    if kind == "qq":
        _draw_quantiles(ax, np.sort(seen))
    elif kind == "acf":
        _draw_autocorrelations(ax, values - seen.mean(), batch)
    else:
        _draw_histogram(ax, seen, edges := _bin_edges(seen, False))
        places = np.linspace(min(edges[0], -3.5), max(edges[-1], 3.5), 300)
        ax.plot(places, np.exp(-(places**2) / 2) / np.sqrt(2 * np.pi), "--", color=_canvas.INK)
        ax.set(xlabel="pseudo-residual", ylabel="density")
    return ax


def _column(argument: str, batch: Batch, column: int) -> Floats:
    table = _canvas.table(argument, batch, many=True)
    if _checks.whole_number("column", column) >= table.shape[1]:
        raise ValueError(f"column is {column}, but {argument} has {table.shape[1]}")
    if np.isnan(table[:, column]).all():
        raise ValueError(f"column {column} of {argument} is all missing")
    return table[:, column]


def _member(family: Emissions, column: int, x: Array) -> tuple[Emissions, int, Array]:
    """The family that a column belongs to, the column's number in it, and its part of x."""
    if not isinstance(family, Independent):
        return family, column, x
    members = zip(family.families, family._columns, strict=True)
    member, at = next(pair for pair in members if column < pair[1].stop)
    return _member(member, column - at.start, x[:, at])


def _column_cdf(family: Emissions, edges: Floats, column: int, x: Array) -> Floats:
    """Shape (edges, states). Where it depends on a row's total, that is the data's usual one."""
    rows = np.zeros((len(edges), family.n_columns))
    rows[:, column - 1] = np.round(np.nansum(x) / len(x)) - edges
    rows[:, column] = edges
    return family._tails(rows)[0][..., column]


def _bin_edges(values: Floats, whole: bool) -> Floats:
    """Over the data's range, less any outliers that would squeeze the rest into a corner."""
    least, low, high, most = np.nanquantile(values, [0, 0.005, 0.995, 1])
    if high > low:
        least, most = max(least, low - (high - low) / 2), min(most, high + (high - low) / 2)
    if whole:
        width = (most - least) // MOST_BINS + 1
        edges: Floats = np.arange(np.floor(least), most + width + 1, width) - 0.5
        return edges
    count = int(np.clip(np.sqrt(len(values)), 10, MOST_BINS))
    return np.histogram_bin_edges([least, most], count)


def _draw_histogram(ax: Any, values: Floats, edges: Floats) -> None:
    counts, _ = np.histogram(values, len(edges) - 1, (edges[0], edges[-1]))
    heights = counts / np.diff(edges) / np.count_nonzero(~np.isnan(values))
    ax.stairs(heights, edges, fill=True, color="0.85")


def _draw_quantiles(ax: Any, ordered: Floats) -> None:
    count = len(ordered)
    # Every extreme point, and a thinned middle.
    ranks = np.unique(np.geomspace(1, count / 2 + 1, MOST_POINTS).astype(np.int64)) - 1
    ranks = np.union1d(ranks, count - 1 - ranks)
    expected = list(map(NormalDist().inv_cdf, (ranks + 0.5) / count))
    ax.axline((0, 0), slope=1, color=_canvas.INK, linestyle="--", linewidth=1)
    ax.plot(expected, ordered[ranks], ".", markersize=4)
    ax.set(xlabel="normal quantile", ylabel="pseudo-residual")


def _draw_autocorrelations(ax: Any, centred: Floats, batch: Batch) -> None:
    lags = np.arange(1, min(LAGS, int(batch.lengths.max()) - 1) + 1)
    # Zeros between the sequences keep a pair from spanning two.
    spaced = np.insert(np.nan_to_num(centred), batch.bounds[1:-1].repeat(len(lags)), 0)
    products = np.array([spaced[lag:] @ spaced[:-lag] for lag in lags])
    band = 1.96 / np.sqrt(np.count_nonzero(~np.isnan(centred)))
    ax.axhspan(-band, band, color="0.9")
    ax.axhline(0, color=_canvas.INK, linewidth=0.7)
    ax.bar(lags, products / (spaced @ spaced or 1), width=0.5)
    ax.set(xlabel="lag", ylabel="autocorrelation")
    ax.use_sticky_edges = False
