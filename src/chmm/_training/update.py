"""The M-step: the model that best fits some counts."""

import numpy as np

from chmm import _transitions
from chmm._emissions.base import Emissions, Prior
from chmm._model import HMM
from chmm._results import Counts


def counted(family: Emissions, pseudocount: float) -> Prior | None:
    """The pseudocount as a prior, if the family has counts to add it to."""
    takes_one = pseudocount and "pseudocount" in family.prior_keys
    return {"pseudocount": pseudocount} if takes_one else None


def updated(model: HMM, counts: Counts, pseudocount: float = 0.0) -> HMM:
    """Zeros stay zero, and a row with no counts keeps its values."""
    start = counts.start + pseudocount * (model.start > 0)
    start = start / start.sum() if start.any() else model.start.copy()

    matrix = model._transitions
    before = _transitions.entries(matrix)
    moves = _transitions.entries(counts.transitions)
    if pseudocount:
        moves = moves + pseudocount * (before > 0)
    totals = _transitions.row_sums(_transitions.with_entries(matrix, moves))
    end = None
    if model.end is not None:
        ends = counts.end + pseudocount * (model.end > 0)
        totals += ends
        end = np.divide(ends, totals, out=model.end.copy(), where=totals > 0)
    divisors = _transitions.by_entry(matrix, totals)
    after = np.divide(moves, divisors, out=before.copy(), where=divisors > 0)

    emissions = model.emissions.updated(counts.emissions, counted(model.emissions, pseudocount))
    return HMM._trusted(start, _transitions.with_entries(matrix, after), emissions, end)
