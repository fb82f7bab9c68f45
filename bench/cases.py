"""What is timed: operations, models, and data drawn from them."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from .families import Array, Family


class Operation(StrEnum):
    LIKELIHOOD = "likelihood"
    VITERBI = "viterbi"
    POSTERIORS = "posteriors"
    EM = "em"

    @property
    def sweeps(self) -> int:
        """How many products with the transition matrix one step needs."""
        return {Operation.POSTERIORS: 2, Operation.EM: 3}.get(self, 1)


class Model(NamedTuple):
    start: Array
    transitions: Array
    emissions: Family


@dataclass(frozen=True)
class Data:
    """Concatenated sequences, with the states that emitted them."""

    values: Array
    states: Array
    lengths: Array

    @property
    def n_steps(self) -> int:
        return len(self.values)

    @property
    def firsts(self) -> Array:
        """Where each sequence begins."""
        firsts: Array = np.cumsum(self.lengths) - self.lengths
        return firsts

    def head(self, n_steps: int) -> Data:
        """About `n_steps` from the front. A batch is cut between sequences."""
        if n_steps >= self.n_steps:
            return self
        is_batch = len(self.lengths) > 1
        lengths = self.lengths[self.firsts < n_steps] if is_batch else np.array([n_steps])
        end = lengths.sum()
        return Data(self.values[:end], self.states[:end], lengths)


@dataclass(frozen=True)
class Case:
    """A model and the lengths of its sequences. Nothing is drawn until it is wanted."""

    label: str
    model: Model
    lengths: Array
    seed: int = 0

    def draw(self) -> Data:
        rng = np.random.default_rng(self.seed)
        states = np.fromiter(self._walk(rng), np.int64)
        return Data(self.model.emissions.sample(states, rng), states, self.lengths)

    def _walk(self, rng: np.random.Generator) -> Iterator[int]:
        # The start vector is one more row, from which each sequence sets out.
        totals = np.vstack([self.model.transitions, self.model.start]).cumsum(axis=1)
        rows = (totals / totals[:, -1:]).tolist()
        for length in self.lengths:
            state = -1
            for uniform in rng.random(length).tolist():
                state = bisect(rows[state], uniform)
                yield state


def batch_and_long(label: str, model: Model, n_steps: int, length: int = 100) -> Iterator[Case]:
    """The same number of steps as many short sequences, then as one."""
    yield Case(f"{label} batch", model, np.full(n_steps // length, length))
    yield Case(f"{label} long", model, np.array([n_steps]))
