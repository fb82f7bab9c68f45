"""Successive halving: every climber gets a few passes, and the better half get more."""

from collections.abc import Callable, Sequence

from chmm._training.data import Steps
from chmm._training.search.climber import Climber
from chmm._training.sources import Passes

FIRST_PASSES = 7
SAME_OPTIMUM = 0.01  # of log-likelihood


class Race:
    def __init__(self, data: Steps | Passes, max_iter: int, report: Callable[[], None]) -> None:
        self._data, self._max_iter, self._report = data, max_iter, report
        self.climbers: list[Climber] = []

    @property
    def leader(self) -> Climber | None:
        started = (climber for climber in self.climbers if climber.history)
        return min(started, key=lambda climber: climber.rank, default=None)

    def run(self, entrants: Sequence[Climber], n_finalists: int, tol: float) -> None:
        """Climb until the best of the entrants have converged, and keep only the best so far."""
        self.climbers += entrants
        size, passes = len(entrants), FIRST_PASSES
        while size > n_finalists:
            self._advance(self.best(entrants, size), passes, tol)
            size, passes = (size + 1) // 2, passes * 7 // 4
        # A finalist that collapses gives its place to one that had been dropped.
        while self._advance(self.best(entrants, n_finalists), self._max_iter + 1, tol):
            pass
        self.climbers = self.best(self.climbers, 8)

    @staticmethod
    def best(climbers: Sequence[Climber], count: int) -> list[Climber]:
        """The leaders, less those that have arrived where a better one is."""
        chosen: list[Climber] = []
        for climber in sorted(climbers, key=lambda climber: climber.rank):
            arrived = chosen and climber.has_converged(SAME_OPTIMUM)
            if not (arrived and abs(chosen[-1].objective - climber.objective) < SAME_OPTIMUM):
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
            self._report()
            moved = True
        return moved
