"""Drawing paths of states."""

from typing import Any

import numpy as np

from chmm import _checks, _transitions
from chmm._batch import Batch
from chmm._engine import Distributions
from chmm._sequences import bounds_of
from chmm._typing import Floats, Ints, Matrix, Seed

BLOCK = 1 << 16  # draws between two chances for Ctrl-C


def generator(seed: Seed) -> "np.random.Generator":
    try:
        return np.random.default_rng(seed)
    except (TypeError, ValueError) as error:
        message = f"seed must be a non-negative integer or a NumPy Generator, not {seed!r:.80}"
        raise type(error)(message) from None


def step_limits(n_steps: Any) -> tuple[Ints, bool]:
    """The length of each sequence to draw, and whether one was asked for alone."""
    if np.ndim(n_steps) == 0:
        return np.array([min(_checks.whole_number("n_steps", n_steps), 2**62)], np.int64), True
    return np.diff(bounds_of("n_steps", n_steps)), False


def chain_distributions(start: Floats, transitions: Matrix, end: Floats | None) -> Distributions:
    """The chain with one more state, which every sequence leaves from and returns to."""
    n = len(start)
    starts, outcomes, values = _transitions.csr_arrays(transitions)
    if end is not None:
        outcomes, values = np.insert(outcomes, starts[1:], n), np.insert(values, starts[1:], end)
        starts = starts + np.arange(n + 1)
    return Distributions(
        np.append(starts, starts[-1] + n).astype(np.int64, copy=False),
        np.append(outcomes, np.arange(n)),
        np.append(values, start),
    )


def draw_paths(
    chain: Distributions, n_steps: Any, may_end: bool, rng: "np.random.Generator"
) -> Batch:
    limits, single = step_limits(n_steps)
    most = int(limits.sum())
    states = np.empty(BLOCK, np.int64) if may_end else _checks.new_result((most,), np.int64)
    lengths = np.zeros(len(limits), dtype=np.int64)
    place = np.array([0, 0, chain.n_rows - 1], dtype=np.int64)
    size = 256
    while place[0] < len(limits):
        size = min(4 * size, BLOCK, most - int(place[1]) + 1)
        if min(place[1] + size, most) > len(states):
            states.resize(min(2 * len(states), most), refcheck=False)
        chain.walk(rng.random(size), limits, states, lengths, place)
    if may_end:
        states.resize(int(place[1]), refcheck=False)
    return Batch(states, bounds_of("n_steps", lengths), single)


def row_distributions(probabilities: Floats) -> Distributions:
    n_rows, n_columns = probabilities.shape
    return Distributions(
        np.arange(n_rows + 1, dtype=np.int64) * n_columns,
        np.tile(np.arange(n_columns), n_rows),
        probabilities.ravel(),
    )


def draw_from_rows(table: Distributions, rows: Ints, rng: "np.random.Generator") -> Ints:
    """One column number from each of the given rows."""
    rows = np.ascontiguousarray(np.asarray(rows).astype(np.int64, casting="safe", copy=False))
    drawn = np.empty(len(rows), dtype=np.int64)
    for first in range(0, len(rows), BLOCK):
        block = slice(first, first + BLOCK)
        table.draw(rows[block], rng.random(len(drawn[block])), drawn[block])
    return drawn
