"""A part of the data that is small enough to search on."""

from functools import partial
from typing import Any

import numpy as np

from chmm._arrays import as_numbers, concatenated
from chmm._batch import Batch
from chmm._model import HMM
from chmm._names import places_of
from chmm._sequences import bounds_of
from chmm._training.data import Data, Steps
from chmm._training.sources import NO_DATA, Passes, Source, Task
from chmm._typing import Array

N_STRETCHES = 16
GLIMPSE = 4096  # rows
NEIGHBOURHOOD = 64  # rows
SURPRISING = 12  # below the usual log-density; five standard deviations of a normal


def surveyed(source: Source) -> tuple[int, Array, Any]:
    """The number of steps, rows that show the data's scale and range, and any names of columns."""
    n_steps, columns = 0, None
    typical: list[Array] = []
    extreme: list[Array] = []
    for count, some, limits, own in source.map(Task(_survey)):
        if not n_steps:
            columns = own
        elif count and columns and own and some.ndim > 1:
            places = places_of(columns, own)
            some, limits = some[:, places], limits[:, places]
        n_steps += count
        if count:
            typical.append(some)
            extreme = [_extremes(concatenated([*extreme, limits])[0])]
        if len(typical) > 16:
            typical = [_thinned(concatenated(typical)[0])]
    if not n_steps:
        raise ValueError(NO_DATA)
    return n_steps, concatenated(typical + extreme)[0], columns


def _survey(number: int, data: Data) -> tuple[int, Array, Array, Any]:
    batch = Batch.of(data.x, None)
    values = batch.values
    return (
        len(values),
        _thinned(values),
        _extremes(values) if len(values) else values,
        batch.columns,
    )


def _thinned(values: Array) -> Array:
    return values[:: len(values) // GLIMPSE + 1].copy()


def _extremes(values: Array) -> Array:
    """The rows with each column's least and greatest number, or with each of its words."""
    rows: set[int] = set()
    for column in values.reshape(len(values), -1).T:
        try:
            numbers = as_numbers(column)
        except TypeError:
            rows.update(dict(zip(column.tolist(), range(len(column)), strict=True)).values())
        else:
            for extreme in (np.fmin, np.fmax):
                rows.add(int((numbers == extreme.reduce(numbers)).argmax()))
    return values[sorted(rows)]


def sampled(
    data: Steps | Passes, model: HMM, size: int, share: float, may_cut: bool, seed: int
) -> Steps:
    """About `size` steps, which are `share` of the data. `model` reads them."""
    longest = size // N_STRETCHES if may_cut else None
    while True:
        if isinstance(data, Steps):
            parts = _parts(data, model, share, longest, np.random.default_rng(seed))
        else:
            task = Task(partial(_sample_batch, model, share, longest, seed))
            parts = [part for own in data.source.map(task) for part in own]
        if any(part.n_steps for part in parts):
            return _joined(parts, data.threads)
        if share >= 1:
            raise ValueError(NO_DATA)
        share *= 2


def _sample_batch(
    model: HMM, share: float, longest: int | None, seed: int, number: int, data: Data
) -> list[Steps]:
    rng = np.random.default_rng((seed, number))
    return _parts(Steps.read(data, model, None), model, share, longest, rng)


def _parts(
    steps: Steps, model: HMM, share: float, longest: int | None, rng: "np.random.Generator"
) -> list[Steps]:
    if share >= 1:
        return [steps]
    even = _drawn(steps, share, longest, rng)
    count = int(len(steps.batch.values) * share / (16 * NEIGHBOURHOOD) + rng.random())
    return [even, _surprises(steps, model, share, count)] if longest and count else [even]


def _surprises(steps: Steps, model: HMM, share: float, count: int) -> Steps:
    """The stretches around the least likely steps, where a rare state would be.

    As none is left out by chance, they count for only `share` each.
    """
    scores, bounds = steps.step_scores(model), steps.batch.bounds
    blocks = np.arange(0, len(scores), NEIGHBOURHOOD)
    least = np.minimum.reduceat(scores, blocks)
    worst = np.argsort(least)[:count]
    usual = np.median(scores[:: len(scores) // GLIMPSE + 1])
    firsts = np.sort(blocks[worst[least[worst] < usual - SURPRISING]])
    near = np.minimum(firsts[:, None] + np.arange(NEIGHBOURHOOD), len(scores) - 1)
    owners = np.searchsorted(bounds, firsts + scores[near].argmin(axis=1), side="right") - 1
    stops = np.minimum(firsts + NEIGHBOURHOOD, bounds[owners + 1])
    part = steps.stretches(np.maximum(firsts, bounds[owners]), stops, owners)
    if len(owners):
        part.weights = share * (np.ones(len(owners)) if part.weights is None else part.weights)
    return part


def _drawn(steps: Steps, share: float, longest: int | None, rng: "np.random.Generator") -> Steps:
    """Whole sequences or stretches of them, spread evenly over the data."""
    lengths, bounds = steps.batch.lengths, steps.batch.bounds
    n_pieces = np.minimum(lengths, 1) if longest is None else -(-lengths // longest)
    owners = np.repeat(np.arange(len(lengths)), n_pieces)
    places = np.arange(len(owners)) - np.repeat(np.cumsum(n_pieces) - n_pieces, n_pieces)
    # One from each run of pieces, since a fixed stride could fall in step with the data.
    n_runs = int(len(owners) * share + rng.random())
    edges = np.arange(n_runs + 1) * len(owners) // max(n_runs, 1)
    chosen = rng.integers(edges[:-1], edges[1:])
    owners, places = owners[chosen], places[chosen]
    firsts, stops = (
        bounds[owners] + (places + k) * lengths[owners] // n_pieces[owners] for k in (0, 1)
    )
    return steps.stretches(firsts, stops, owners)


def _joined(parts: list[Steps], threads: int | None) -> Steps:
    if len(parts) == 1:
        parts[0].threads = threads
        return parts[0]

    def whole(arrays: list[Any], sizes: list[int], filler: Any) -> Any:
        if all(array is None for array in arrays):
            return None
        pairs = zip(arrays, sizes, strict=True)
        return np.concatenate([np.full(size, filler) if a is None else a for a, size in pairs])

    values, sizes = concatenated([part.batch.values for part in parts])
    lengths = [part.batch.lengths for part in parts]
    return Steps(
        Batch(values, bounds_of("lengths", np.concatenate(lengths)), False),
        whole([part.labels for part in parts], sizes, -1),
        whole([part.weights for part in parts], list(map(len, lengths)), 1.0),
        threads,
    )
