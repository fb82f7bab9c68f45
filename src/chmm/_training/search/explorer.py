"""Heats of fresh starts, each followed by moves from its winner, on data in memory."""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain, islice

import numpy as np

from chmm._model import HMM
from chmm._results import Counts
from chmm._training.data import Steps
from chmm._training.search.climber import Climber
from chmm._training.search.moves import moves
from chmm._training.search.problem import Problem
from chmm._training.search.race import ROUGH_TOL, Race
from chmm._training.search.starts import starts
from chmm._training.search.views import Views

MOST_HEATS = 6
N_WITNESSES = 3  # starts that must reach one optimum for a single heat to be enough
SAME_HEIGHT = 0.05  # of log-likelihood
THIN = 50  # steps for each parameter, below which single steps pin parameters in place
# In nominal nanoseconds, since a clock would make the result vary.
HEATS_BUDGET = 2e9
MOVES_BUDGET = 2e10


class Explorer:
    def __init__(
        self,
        problem: Problem,
        steps: Steps,
        background: Counts,
        race: Race,
        effort: float,
        rng: "np.random.Generator",
    ) -> None:
        self._problem, self._steps, self._background = problem, steps, background
        self._race, self._effort, self._rng = race, effort, rng
        self._n = n = problem.flat.n_states
        self._views = Views(problem.flat.emissions, steps.batch.values, n, rng)
        emitting = sum(part.cost for part in problem.flat.emissions._parts) / 20
        self._pass_cost = 1e5 + len(steps.batch.values) * (3 + n + n * n / 16 + emitting)

    def run(self, veterans: Iterable[HMM]) -> None:
        """Go on until the best optimum has been found more than once. `veterans` start first."""
        fresh = starts(self._problem, self._steps, self._views, self._background, self._rng)
        fresh = chain(veterans, fresh)
        n_starts = math.ceil(self._effort * (14 + 2 * min(self._n, 8)))
        for _ in range(MOST_HEATS):
            record = self._race.leader
            if not (entrants := self._race.entrants(islice(fresh, n_starts))):
                break
            winner = self._race.run(entrants, 2, ROUGH_TOL)
            if not (record and _ties(winner, record)):
                winner = self._improved(winner)
            if record is None:
                settled = sum(_ties(climber, winner) for climber in entrants) >= N_WITNESSES
            else:
                settled = _ties(winner, record)
            if settled or self._has_spent(HEATS_BUDGET):
                break

    def _improved(self, best: Climber) -> Climber:
        """Move to better neighbours while there are any."""
        problem, n, rng = self._problem, self._n, self._rng
        n_moves = math.ceil(self._effort * min(2 + 2 * n, 42)) if n > 1 else 0
        failures = 0
        while failures <= n // 8 and not self._has_spent(MOVES_BUDGET):
            nearby = moves(problem, self._steps, self._views, best.counts, self._background, rng)
            revived = [problem.revived(best.counts, blur) for blur in self._blurs()]
            before = best
            # The revived begin nearly at the top, and would crowd the others out of one race.
            for models in (islice(nearby, n_moves), revived):
                if entrants := self._race.entrants(models):
                    found = self._race.run(entrants, 1, ROUGH_TOL)
                    best = min(best, found, key=lambda climber: climber.rank)
            failures = failures + 1 if best.collapsed or _ties(best, before) else 0
        return best

    def _blurs(self) -> list[Counts]:
        """A trace of everything, a little more, and on thin data enough to melt the emissions."""
        rng, background, n_rows = self._rng, self._background, len(self._steps.batch.values)
        blurs = [background * 0.1, background * 10 ** rng.uniform(0, 1.5)]
        if n_rows < THIN * self._problem.flat.emissions.n_parameters:
            size = n_rows / self._n * 10 ** rng.uniform(-0.3, 0.7)
            blurs.append(replace(blurs[0], emissions=background.emissions * size))
        return blurs

    def _has_spent(self, budget: float) -> bool:
        return bool(self._race.n_passes * self._pass_cost > budget * self._effort)


def _ties(first: Climber, second: Climber) -> bool:
    gap = abs(first.objective - second.objective)
    return first.collapsed == second.collapsed and gap < SAME_HEIGHT
