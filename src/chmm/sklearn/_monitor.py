"""The record of a fit."""

import math
import sys
from collections import deque

from chmm._training.convergence import has_converged


class ConvergenceMonitor:
    """Holds the objective before each iteration. Subclass it to stop by another rule."""

    def __init__(self, tol: float | None, n_iter: int, verbose: bool) -> None:
        self.tol, self.n_iter, self.verbose = tol, n_iter, verbose
        self.history: deque[float] = deque()
        self.iter = 0

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"

    def report(self, log_prob: float) -> None:
        gain = log_prob - self.history[-1] if self.history else math.nan
        self.history.append(log_prob)
        self.iter += 1
        if self.verbose:
            print(f"{self.iter:10} {log_prob:16.8f} {gain:+16.8f}", file=sys.stderr)

    @property
    def converged(self) -> bool:
        """Whether the objective has settled. Neither running out nor falling counts."""
        last = [self.history[-k] for k in (3, 2, 1) if k <= len(self.history)]
        if self.tol is None or not has_converged(last, self.tol):
            return False
        return abs(last[-1] - last[-2]) < self.tol
