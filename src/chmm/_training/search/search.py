"""The plan of the search."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import islice

import numpy as np

from chmm._model import HMM
from chmm._results import Counts
from chmm._training.data import Steps
from chmm._training.parameters import reordered
from chmm._training.result import Fit
from chmm._training.search.climber import Climber
from chmm._training.search.moves import moves
from chmm._training.search.problem import Problem
from chmm._training.search.race import Race
from chmm._training.search.samples import sampled
from chmm._training.search.starts import starts
from chmm._training.search.views import Views
from chmm._training.sources import Passes
from chmm._typing import Ints

SAMPLE_STEPS = 1 << 16
STEPS_PER_PARAMETER = 30
ROUGH_TOL = 0.01
PROGRESS = 0.05  # the gain in log-likelihood that makes an optimum a new one


class Search:
    def __init__(
        self,
        problem: Problem,
        data: Steps | Passes,
        n_rows: int,
        effort: float,
        max_iter: int,
        rng: "np.random.Generator",
    ) -> None:
        self._problem, self._data, self._n_rows = problem, data, n_rows
        self._effort, self._max_iter, self._rng = effort, max_iter, rng
        self._races: list[Race] = []

    def best_so_far(self) -> Fit | None:
        leaders = (race.leader for race in reversed(self._races))
        return next((leader.as_fit(False) for leader in leaders if leader), None)

    def run(self, tol: float, report: Callable[[], None]) -> Fit:
        problem, data, n = self._problem, self._data, self._problem.flat.n_states
        self._report = report
        self._background = _background(data, problem.flat)
        wanted = max(SAMPLE_STEPS, STEPS_PER_PARAMETER * problem.flat.n_parameters)
        size = math.ceil(wanted * max(self._effort, 1))
        share = 1 if self._n_rows < 1.5 * size else size / self._n_rows
        seed = int(self._rng.integers(1 << 62))
        sample = sampled(data, problem.flat, size, share, problem.may_cut, seed)

        race = self._explore(sample)
        if share < 1:
            rivals = [c for c in race.climbers[:3] if _is_close(c, race.climbers[0])]
            race = self._race(data)
            race.run([self._climber(self._revived(c.counts)) for c in rivals], 1, ROUGH_TOL)
        winner = race.climbers[0]

        model = winner.pending if winner.collapsed else winner.model
        if problem.exchangeable and sample.labels is None and n > 1:
            model = reordered(model, _canonical_order(model))
        last = self._climber(model)
        self._race(data if share < 1 else sample).run([last], 1, tol)
        return last.as_fit(last.has_converged(tol))

    def _explore(self, sample: Steps) -> Race:
        problem, rng, n = self._problem, self._rng, self._problem.flat.n_states
        views = Views(problem.flat.emissions, sample.batch.values, n, rng)
        race = self._race(sample)
        n_starts = math.ceil(self._effort * (14 + 2 * min(n, 8)))
        models = islice(starts(problem, sample, views, self._background, rng), n_starts)
        race.run([self._climber(model) for model in models], 2, ROUGH_TOL)

        n_moves = math.ceil(self._effort * (2 + 2 * n)) if n > 1 else 0
        patience = failures = 1 if n < 3 else 2
        for _ in range(10 + 2 * n):
            before = race.climbers[0]
            nearby = moves(problem, sample, views, before.counts, self._background, rng)
            found = [model for model in islice(nearby, n_moves) if model is not None]
            race.run([self._climber(model) for model in found], 1, ROUGH_TOL)
            race.run([self._climber(self._revived(race.climbers[0].counts))], 1, ROUGH_TOL)
            improved = race.climbers[0].rank < (before.collapsed, -before.objective - PROGRESS)
            failures = patience if improved else failures - 1
            if not failures:
                break
        return race

    def _revived(self, counts: Counts) -> HMM:
        """EM takes for ever to bring back a probability that it has driven to nearly zero."""
        counts = counts + self._background * 0.1
        return self._problem.model_for(replace(counts, start=counts.start + 1))

    def _climber(self, model: HMM) -> Climber:
        return Climber(model, self._problem.rules)

    def _race(self, data: Steps | Passes) -> Race:
        self._races.append(Race(data, self._max_iter, self._report))
        return self._races[-1]


def _is_close(rival: Climber, leader: Climber) -> bool:
    """Whether more data could put the rival ahead."""
    return rival.collapsed == leader.collapsed and leader.objective - rival.objective < 30


def _background(data: Steps | Passes, flat: HMM) -> Counts:
    """One step of the whole data's average for each state, which keeps everything possible."""
    n = flat.n_states
    (counts,) = data.counts([flat], "all")
    scale = n / counts.n_steps
    ends = np.full(n, counts.start.sum() * scale / n)
    return replace(counts * scale, start=ends, end=ends, transitions=np.full((n, n), 1 / n))


def _canonical_order(model: HMM) -> Ints:
    keys = model.emissions._order_keys()
    # States that the first key cannot tell apart, as when it is constant, go by the next.
    return np.lexsort(keys.T[::-1]).astype(np.int64)
