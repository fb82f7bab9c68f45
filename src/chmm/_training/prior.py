"""Priors, as counts that are imagined beside the data's."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from chmm import _checks, _transitions
from chmm._model import HMM
from chmm._typing import Floats


class Prior(NamedTuple):
    """Pseudocounts for the chain, and the emission family's conjugate prior.

    A pseudocount is a Dirichlet concentration less 1. Each is a number, or an array shaped like
    its parameter. A probability of zero stays zero.
    """

    start: Any = 0.0
    transitions: Any = 0.0
    end: Any = 0.0
    sticky: Any = 0.0
    """Added to each state's count of moves to itself."""
    emissions: Mapping[str, Any] | None = None
    """The family's documentation names its keys."""


class Pseudocounts(NamedTuple):
    """A prior on the chain, checked and laid out like one model's parameters."""

    start: Floats
    moves: Floats
    end: Floats

    @classmethod
    def of(cls, prior: Prior, model: HMM) -> "Pseudocounts":
        n, matrix = model.n_states, model._transitions
        rows, columns = _transitions.places(matrix)
        moves = _checks.broadcast("prior.transitions", prior.transitions, (n, n))[rows, columns]
        moves = moves + _checks.broadcast("prior.sticky", prior.sticky, (n,))[rows] * (
            rows == columns
        )
        return cls(
            _checks.broadcast("prior.start", prior.start, (n,)) * (model.start > 0),
            moves * (_transitions.entries(matrix) > 0),
            _checks.broadcast("prior.end", prior.end, (n,))
            * (0 if model.end is None else model.end > 0),
        )

    def log_density(self, model: HMM) -> float:
        total = weighted_logs(self.start, model.start)
        total += weighted_logs(self.moves, _transitions.entries(model._transitions))
        return total if model.end is None else total + weighted_logs(self.end, model.end)


def weighted_logs(weights: Floats, probabilities: Floats) -> float:
    return float((weights * np.log(np.maximum(probabilities, 5e-324))).sum())
