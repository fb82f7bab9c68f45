"""A chain's distribution some steps ahead, by stepping or by squaring, whichever is cheaper."""

from contextlib import suppress
from typing import Any

import numpy as np

from chmm import _checks, _transitions
from chmm._chain import long_run
from chmm._typing import Floats, Ints, Matrix

BLOCK = 1 << 24  # multiply-adds between two chances for Ctrl-C
MOST_SQUARED_STATES = 2048  # a larger sparse matrix is never made dense
PRODUCT_SPEEDUP = 16  # of a matrix product over stepping, for each multiply-add
SETTLED = 1e-11


def listed(steps: Any, least: int = 0) -> Ints:
    """Horizons from a list of them."""
    if np.ndim(steps) != 1:
        raise TypeError(f"steps must be an integer or a list of integers, not {steps!r:.80}")
    if isinstance(steps, np.ndarray) and steps.dtype.kind == "i":
        _checks.require_all("steps", steps, steps >= least, f"it must be at least {least}")
        return steps.astype(np.int64)
    horizons = [_checks.whole_number("steps", step, least) for step in steps]
    if max(horizons, default=0) >= 2**63:
        raise ValueError(f"steps must be below 2**63, not {max(horizons)}")
    return np.array(horizons, dtype=np.int64)


def _product(first: tuple[Matrix, Floats], second: tuple[Matrix, Floats]) -> tuple[Matrix, Floats]:
    """Two stretches in turn, each as its moves and the chance of ending within it.

    Rows are renormalised, or squaring would double their rounding error each time.
    """
    moves, ended = first[0] @ second[0], first[1] + first[0] @ second[1]
    totals = _transitions.row_sums(moves) + ended
    values = _transitions.entries(moves)
    values /= _transitions.by_entry(moves, totals)
    return moves, ended / totals


def power(matrix: Matrix, end: Floats, n: int) -> Matrix:
    if isinstance(matrix, np.ndarray):
        identity = np.eye(len(end))
    else:
        places = np.arange(len(end) + 1)
        identity = type(matrix)((np.ones(len(end)), places[:-1], places), shape=matrix.shape)
    result = identity, np.zeros(len(end))
    with np.errstate(under="ignore"):
        for bit in f"{n:b}":
            result = _product(result, result)
            if bit == "1":
                result = _product(result, (matrix, end))
    return result[0]


def ahead(matrix: Matrix, end: Floats, rows: Floats, horizons: Ints) -> Floats:
    """Each row's distribution at each horizon, shape (rows, horizons, states)."""
    n, last = len(end), int(horizons.max(initial=0))
    stepping = last * max(_transitions.entries(matrix).size, 16) * len(rows)
    squaring = last.bit_length() * (n**3 + len(rows) * len(horizons) * n * n + 500_000)
    may_square = isinstance(matrix, np.ndarray) or n <= MOST_SQUARED_STATES
    table = _checks.new_result((len(rows), len(horizons), n))
    if may_square and squaring < PRODUCT_SPEEDUP * stepping and last > 2 * len(horizons):
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        _by_squaring(dense, end, rows, horizons, table)
    elif table.size:
        _by_stepping(matrix, end, rows, horizons, table)
    return table


def _by_squaring(matrix: Floats, end: Floats, rows: Floats, horizons: Ints, table: Floats) -> None:
    table[:] = rows[:, None]
    stretch = matrix, end
    with np.errstate(under="ignore"):
        for bit in range(int(horizons.max()).bit_length()):
            stretch = _product(stretch, stretch) if bit else stretch
            chosen = horizons >> bit & 1 == 1
            moved = table[:, chosen].reshape(-1, len(end)) @ stretch[0]
            table[:, chosen] = moved.reshape(len(rows), -1, len(end))


def _by_stepping(matrix: Matrix, end: Floats, rows: Floats, horizons: Ints, table: Floats) -> None:
    graph, order = long_run.graph_of(matrix), np.argsort(horizons, kind="stable")
    ascending = horizons[order]
    last = int(ascending[-1])
    size = max(1, min(last, BLOCK // 16 // rows.size, BLOCK // len(rows) // max(matrix.size, 1)))
    limit = None
    if last > 8 * len(horizons) + 4096:
        with suppress(ValueError, OverflowError):
            limit = np.zeros(len(end)) if end.any() else long_run.stationary(matrix, str)
    block = np.empty((len(rows), size + 1, len(end)))
    block[:, -1] = rows
    for first in range(0, last + 1, size):
        block[:, 0] = block[:, -1]
        low, high = np.searchsorted(ascending, [first, first + size])
        # A step never takes two distributions further apart, so this holds for all later ones.
        if limit is not None:
            distance = abs(block[:, 0] - limit).sum(axis=1).max()
            if distance <= (1e-300 if end.any() else SETTLED):
                table[:, order[low:]] = limit
                return
        graph.propagate(block[:, : last - first + 1])
        table[:, order[low:high]] = block[:, ascending[low:high] - first]
