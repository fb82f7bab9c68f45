"""The outcome of training."""

import math
from dataclasses import dataclass

from chmm._model import HMM
from chmm._typing import Floats


@dataclass(frozen=True, eq=False)
class Fit:
    """A trained model, and how training went."""

    model: HMM
    log_likelihood: float
    """Of `model`, summed over the sequences."""
    history: Floats
    """The objective at the start and after each iteration: log-likelihood plus any log prior."""
    converged: bool
    n_parameters: int
    """The parameters that training was free to change."""
    n_steps: float
    """The steps of data, each counted as often as its weight."""

    @property
    def n_iter(self) -> int:
        return len(self.history) - 1

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return math.log(self.n_steps) * self.n_parameters - 2 * self.log_likelihood

    def __repr__(self) -> str:
        outcome = "converged" if self.converged else "not converged"
        note = ", collapsed" if self.model.emissions.collapsed else ""
        return (
            f"<Fit: {self.model.n_states} states, log-likelihood {self.log_likelihood:.4f}, "
            f"{outcome} after {self.n_iter} iterations{note}>"
        )
