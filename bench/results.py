"""What was measured, and the targets that it is held to."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import geometric_mean

from .peers import PeerTime

AT_THE_LIMIT = 0.75  # of the peak: a cell this fast is excused from its ratio


@dataclass(frozen=True)
class Cell:
    """One operation on one case, at one thread setting."""

    case: str
    operation: str
    threads: int | None  # None is chmm's default
    ns_per_step: float
    share_of_peak: float | None = None
    peers: Sequence[PeerTime] = ()  # the winner first

    @property
    def label(self) -> str:
        return f"{self.case} {self.operation}"

    @property
    def ratio(self) -> float | None:
        """How many times faster than the fastest peer."""
        return self.peers[0].ns_per_step / self.ns_per_step if self.peers else None


@dataclass(frozen=True)
class Target:
    """A figure and its bound. With no bound, it is only reported."""

    label: str
    value: float
    unit: str = "x"
    at_least: float | None = None
    at_most: float | None = None
    where: str = ""

    @property
    def met(self) -> bool | None:
        if self.at_least is not None:
            return self.value >= self.at_least
        return None if self.at_most is None else self.value <= self.at_most


def ratio_targets(
    label: str, cells: Sequence[Cell], mean: float | None = None, worst: float | None = None
) -> list[Target]:
    """The geometric mean of the cells' ratios, and the worst cell that is not at the limit."""
    ratios = [(cell.ratio, cell) for cell in cells if cell.ratio is not None]
    if not ratios:
        return []
    targets = [Target(f"{label}: geometric mean", geometric_mean(r for r, _ in ratios), "x", mean)]
    held = [
        (ratio, cell.label)
        for ratio, cell in ratios
        if ratio >= (worst or 0) or (cell.share_of_peak or 0) < AT_THE_LIMIT
    ]
    if held:
        ratio, where = min(held)
        if excused := len(ratios) - len(held):
            where += f" ({excused} lower, at the machine's limit)"
        targets.append(Target(f"{label}: worst cell", ratio, "x", worst, where=where))
    return targets
