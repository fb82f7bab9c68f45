"""Find the fastest peer for one cell, checking each answer on the way.

The slowest peers would need minutes for one call on the larger cells. So each first runs a trial
on the head of the data, and only those near the lead go on to the whole of it. Their time is
linear in the length and a short input stays in the cache, so a trial does not undersell them.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from . import agreement
from .cases import Data, Model, Operation
from .libraries import Library
from .timing import best_times, settle, timed

PROBE_STEPS = 200
TRIAL_SECONDS = 0.04
NEAR_THE_LEAD = 1.4
WHOLE_SECONDS = 1.5  # a peer that would need longer for the whole of the data gets a head
HEAD_SECONDS = 0.4  # of this long
REPEAT_SECONDS = 0.7  # a call longer than this is timed once


class PeerTime(NamedTuple):
    name: str
    ns_per_step: float
    whole: bool  # false if timed on the head of the data only


@dataclass(frozen=True)
class Contest:
    model: Model
    data: Data
    operation: Operation
    reference: Library  # every peer must give its answer
    budget: float

    def run(self, peers: Sequence[Library]) -> list[PeerTime]:
        """The time of each peer that can do the operation, with the winner first."""
        trials = {peer: trial for peer in peers if (trial := self._trial(peer))}
        lead = min(trial.ns_per_step for trial in trials.values())
        finals: list[PeerTime] = []
        others: list[PeerTime] = []
        for peer, trial in sorted(trials.items(), key=lambda item: item[1].ns_per_step):
            # The whole of the data can cost the leader more than its trial did, and let others in.
            if finals:
                lead = min(final.ns_per_step for final in finals)
            if trial.ns_per_step <= NEAR_THE_LEAD * lead:
                finals.append(self._final(peer, trial))
            else:
                others.append(trial)
        return sorted(finals, key=lambda final: final.ns_per_step) + others

    def _trial(self, peer: Library) -> PeerTime | None:
        if peer.compiles_each_shape:
            return self._time(peer, self.data, self.budget)
        probe = self.data.head(PROBE_STEPS)
        while call := peer.prepare(self.model, probe, self.operation):
            if probe is self.data or timed(call.run)[0] > TRIAL_SECONDS / 3:
                return self._time(peer, probe, TRIAL_SECONDS)
            probe = self.data.head(3 * probe.n_steps)
        return None

    def _final(self, peer: Library, trial: PeerTime) -> PeerTime:
        if peer.compiles_each_shape:
            return trial
        seconds_per_step = trial.ns_per_step * 1e-9
        data = self.data
        if seconds_per_step * data.n_steps > WHOLE_SECONDS:
            data = data.head(max(PROBE_STEPS, int(HEAD_SECONDS / seconds_per_step)))
        return self._time(peer, data, self.budget) or trial

    def _time(self, peer: Library, data: Data, budget: float) -> PeerTime | None:
        cell = self.model, data, self.operation
        call, reference = peer.prepare(*cell), self.reference.prepare(*cell)
        if call is None or reference is None:
            return None
        settle()
        seconds, result = timed(call.run)
        who = f"{self.reference.name} and {peer.name}"
        agreement.check(who, *cell, reference.answer(), call.read(result))
        del result
        if seconds < REPEAT_SECONDS:
            seconds = min(seconds, *best_times(call.run, budget=budget, min_runs=1))
        return PeerTime(peer.name, 1e9 * seconds / data.n_steps, data is self.data)
