"""One start's ascent: EM, with SQUAREM's extrapolation wherever that gains."""

import math

import numpy as np

from chmm._model import HMM
from chmm._results import Counts
from chmm._training.convergence import has_converged
from chmm._training.parameters import awakened, combined
from chmm._training.result import Fit
from chmm._training.rules import Rules

FIRST_REACH = 4.0
WINDOW = 8  # passes; enough to hold two extrapolations


class Climber:
    """Asks for the counts of `pending`, so that many climbers can share a pass over the data.

    Its objective and tolerances are in multiples of `unit`, the mean weight of a step.
    """

    def __init__(self, model: HMM, rules: Rules, unit: float) -> None:
        self.pending = self.model = model
        self.history: list[float] = []
        self.objective = -math.inf
        self.collapsed = False
        self.counts: Counts
        self._rules, self._unit = rules, unit
        self._run: list[HMM] = []  # the latest models, each an EM step from the one before
        self._fallback: HMM | None = None  # the EM step, while an extrapolation is on trial
        self._reach = FIRST_REACH
        self._stride = 0.0
        self._last_run: list[float] = []
        self._waking, self._woken_at = False, -math.inf

    @property
    def rank(self) -> tuple[bool, float]:
        """Lower is better. The likelihood of a collapsed state means nothing."""
        return self.collapsed, -self.objective

    def has_converged(self, tol: float) -> bool:
        """A slow mode can hide behind one small gain, but not from an extrapolation."""
        run = self._last_run
        if self._waking:
            return False
        if has_converged(run, tol * 1e-3):
            return True
        recent = self.history[-WINDOW - 1 :]
        return len(recent) > WINDOW and recent[-1] - recent[0] < tol and has_converged(run, tol)

    def wake(self, tol: float) -> None:
        """Try raising the probabilities that grow, but are too small yet for the gain to show."""
        if not self.has_converged(tol) or self.objective - self._woken_at <= tol:
            return
        self._woken_at = self.objective
        step = self._fallback or self.pending
        if (
            raised := awakened(self.model, step, 0.01 * self._unit / self.counts.n_steps)
        ) is not None:
            self._fallback, self.pending = step, self._rules.admitted(raised)
            self._waking = True

    def as_fit(self, converged: bool) -> Fit:
        counts, n_free = self.counts, self._rules.n_parameters(self.model)
        history = np.array(self.history) * self._unit
        return Fit(self.model, counts.log_likelihood, history, converged, n_free, counts.n_steps)

    def accept(self, counts: Counts) -> None:
        objective = (counts.log_likelihood + self._rules.log_prior(self.pending)) / self._unit
        fallback, self._fallback = self._fallback, None
        waking, self._waking = self._waking, False
        if fallback is not None:
            if not objective >= self.objective:
                self._reach = max(FIRST_REACH / 2, self._stride / 2)
                self.pending, self._run = fallback, []
                self.history.append(self.objective)
                return
            self._reach = max(self._reach, 4 * self._stride)
            self._run = []
            if waking:
                self._last_run = []
        self.model, self.counts, self.objective = self.pending, counts, objective
        self.history.append(objective)
        self._run.append(self.model)
        self.pending = self._rules.updated(self.model, counts)
        self.collapsed = self.pending.emissions.collapsed
        if len(self._run) >= 3:
            self._last_run = self.history[-3:]
            self._extrapolate()

    def _extrapolate(self) -> None:
        first, second, third = self._last_run
        if not (first < second < third) or self.collapsed:
            return
        # Gains shrink as the square of EM's rate, and unlike parameters they have no units.
        rate = math.sqrt((third - second) / (second - first))
        stride = min(1 / (1 - rate), self._reach) if rate < 1 else self._reach
        models = (*self._run[-2:], self.pending)
        while stride > 1.3:
            factors = (1 - stride) ** 2, 2 * stride * (1 - stride)
            try:
                jump = self._rules.admitted(combined(models, factors))
            except ValueError:
                stride = (1 + stride) / 2
            else:
                self._fallback, self.pending, self._stride = self.pending, jump, stride
                return
