"""One run of the benchmark: what a suite uses to time its cells and record them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from . import libraries
from .agreement import DisagreementError
from .cases import Case, Data, Operation
from .machine import Machine
from .peers import Contest, PeerTime
from .report import Report
from .results import Cell
from .timing import best_times, settle


@dataclass
class Bench:
    machine: Machine
    report: Report
    pattern: re.Pattern[str]
    alone: bool
    budget: float  # seconds for each library in each cell
    seed: int
    cells: list[Cell] = field(default_factory=list)
    disagreements: list[str] = field(default_factory=list)

    def operations(self, case: Case) -> list[Operation]:
        """The operations on this case that the filter lets through."""
        return [each for each in Operation if self.pattern.search(f"{case.label} {each}")]

    def select(self, cases: Iterable[Case]) -> Iterator[tuple[Case, Data, Operation]]:
        """Each wanted cell, with its data."""
        for case in cases:
            if operations := self.operations(case):
                data = case.draw()
                for operation in operations:
                    yield case, data, operation

    def record(self, cell: Cell) -> None:
        self.cells.append(cell)
        self.report.cell(cell)

    def compare(
        self,
        cases: Iterable[Case],
        peers: Sequence[str] = libraries.PEERS,
        threads: Sequence[int | None] = (None,),
    ) -> list[Cell]:
        """Time the four operations on each case, for the peers and at each thread setting."""
        first = len(self.cells)
        for case, data, operation in self.select(cases):
            try:
                times = [] if self.alone else self._time_peers(case, data, operation, peers)
            except DisagreementError as error:
                self.disagreements.append(f"{case.label} {operation}: {error}")
                continue
            settle()
            for count in threads:
                ns_per_step = self._time_chmm(case, data, operation, count)
                share = self._share_of_peak(case, operation, count, ns_per_step)
                self.record(Cell(case.label, operation, count, ns_per_step, share, times))
        return self.cells[first:]

    def _time_peers(
        self, case: Case, data: Data, operation: Operation, peers: Sequence[str]
    ) -> list[PeerTime]:
        contest = Contest(case.model, data, operation, libraries.load("chmm"), self.budget)
        return contest.run([libraries.load(name) for name in peers])

    def _time_chmm(
        self, case: Case, data: Data, operation: Operation, threads: int | None
    ) -> float:
        from .libraries.chmm import prepare

        call = prepare(case.model, data, operation, threads)
        [seconds] = best_times(call.run, budget=self.budget)
        return 1e9 * seconds / data.n_steps

    def _share_of_peak(
        self, case: Case, operation: Operation, threads: int | None, ns_per_step: float
    ) -> float:
        """Only transitions count as work, and only those that are not zero."""
        work = operation.sweeps * int(np.count_nonzero(case.model.transitions))
        return work / (1e-9 * ns_per_step * self.machine.peak * (threads or self.machine.threads))
