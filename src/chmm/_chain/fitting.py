"""The most likely chain, by counting."""

import numpy as np

from chmm import _transitions
from chmm._chain import paths
from chmm._typing import Floats, Ints, Matrix


def estimate(
    path: Ints, bounds: Ints, n: int, pseudocount: float, with_end: bool, sparse: bool
) -> tuple[Matrix, Floats, Floats | None]:
    """Transitions, start and end."""
    if sparse and pseudocount:
        raise ValueError("a pseudocount fills every transition, so it cannot go with sparse=True")
    _, firsts, lasts = paths.ends_of(bounds)
    start = np.bincount(path[firsts], minlength=n) + pseudocount
    end = (np.bincount(path[lasts], minlength=n) + pseudocount) * with_end
    moves = paths.count_moves(path, lasts, n, sparse)
    counts = _transitions.entries(moves)
    counts += pseudocount
    totals = _transitions.row_sums(moves) + end
    idle = np.flatnonzero(totals == 0)
    totals[idle] = 1
    counts /= _transitions.by_entry(moves, totals)
    if sparse:
        moves = moves + type(moves)((np.ones(len(idle)), (idle, idle)), shape=(n, n))
    else:
        moves[idle, idle] = 1
    return moves, start / start.sum(), end / totals if with_end else None
