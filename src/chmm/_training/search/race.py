"""Successive halving: every climber gets a few passes, and the better half get more."""

from collections.abc import Callable, Iterable, Sequence

from chmm._model import HMM
from chmm._training.data import Steps
from chmm._training.rules import Rules
from chmm._training.search.climber import Climber
from chmm._training.sources import Passes

FIRST_PASSES = 7
ROUGH_TOL = 0.01  # enough to tell optima apart


class Race:
    def __init__(
        self,
        data: Steps | Passes,
        rules: Rules,
        unit: float,
        max_iter: int,
        report: Callable[[], None],
    ) -> None:
        self._data, self._max_iter, self._report = data, max_iter, report
        self._rules, self._unit = rules, unit
        self.climbers: list[Climber] = []
        self.n_passes = 0

    @property
    def leader(self) -> Climber | None:
        started = (climber for climber in self.climbers if climber.history)
        return min(started, key=lambda climber: climber.rank, default=None)

    def entrants(self, models: Iterable[HMM | None]) -> list[Climber]:
        return [Climber(model, self._rules, self._unit) for model in models if model is not None]

    def run(self, entrants: Sequence[Climber], n_finalists: int, tol: float) -> Climber:
        """Climb until the best of the entrants have converged, and return the winner."""
        self.climbers += [climber for climber in entrants if climber not in self.climbers]
        size, passes = len(entrants), FIRST_PASSES
        while size > n_finalists:
            self._advance(self.best(entrants, size), passes, tol)
            size, passes = (size + 1) // 2, passes * 7 // 4
        # A finalist that collapses gives its place to one that had been dropped.
        while True:
            finalists = self.best(entrants, n_finalists)
            for finalist in finalists:
                finalist.wake(tol)
            if not self._advance(finalists, self._max_iter + 1, tol):
                break
        self.climbers = self.best(self.climbers, 3)
        return self.best(entrants, 1)[0]

    @staticmethod
    def best(climbers: Sequence[Climber], count: int) -> list[Climber]:
        """The leaders, less those that have arrived where a better one is."""
        chosen: list[Climber] = []
        for climber in sorted(climbers, key=lambda climber: climber.rank):
            arrived = chosen and climber.has_converged(ROUGH_TOL)
            if not (arrived and abs(chosen[-1].objective - climber.objective) < ROUGH_TOL):
                chosen.append(climber)
        return chosen[:count]

    def _advance(self, climbers: Sequence[Climber], passes: int, tol: float) -> bool:
        """Bring each to that many passes in all. Returns whether any moved."""
        passes, moved = min(passes, self._max_iter + 1), False
        while active := [
            c for c in climbers if len(c.history) < passes and not c.has_converged(tol)
        ]:
            every = self._data.counts([climber.pending for climber in active])
            for climber, counts in zip(active, every, strict=True):
                climber.accept(counts)
            self.n_passes += len(active)
            self._report()
            moved = True
        return moved
