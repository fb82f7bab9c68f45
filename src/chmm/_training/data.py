"""Training data in memory."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from chmm import _checks, _inference
from chmm._alignment import aligned, by_sequence
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._engine import Op
from chmm._errors import ImpossibleSequenceError
from chmm._model import HMM
from chmm._results import Counts, Path
from chmm._sequences import Sequences
from chmm._typing import Array, Floats, Ints

# The paths that are counted: all, those that the labels allow, or the best of those.
Paths: TypeAlias = Literal["all", "allowed", "best"]


class Data(NamedTuple):
    """One sequence or many, with the `labels` and `weights` that `baum_welch` takes."""

    x: Any
    labels: Any = None
    weights: Any = None


class Steps:
    """Data that has been read and checked for one kind of model."""

    __slots__ = ("batch", "labels", "numbers", "threads", "weights")

    def __init__(
        self, batch: Batch, labels: Ints | None, weights: Floats | None, threads: int | None
    ) -> None:
        self.batch, self.labels, self.weights, self.threads = batch, labels, weights, threads
        self.numbers: Ints | None = None

    @classmethod
    def read(cls, data: Data, model: HMM, threads: int | None) -> "Steps":
        steps = cls.checked(data, model._read(data.x), model.n_states, threads, model.states)
        if steps.weights is None or steps.weights.all():
            return steps
        # A sequence of no weight may become impossible, so it goes, once its values are checked.
        _inference.run(model, Op.score, steps.batch, threads)
        return steps.without_weightless()

    @classmethod
    def checked(
        cls,
        data: Data,
        batch: Batch,
        n_states: int,
        threads: int | None,
        names: Sequence[str] | None = None,
    ) -> "Steps":
        labels = None
        if data.labels is not None:
            given = aligned("labels", label_batch(data.labels, batch), batch, names)
            labels = read_labels("labels", given, batch, n_states)
        weights = None if data.weights is None else read_weights(data.weights, batch)
        return cls(batch, labels, weights, threads)

    @property
    def n_steps(self) -> float:
        """Each counts as often as its weight."""
        if self.weights is None:
            return len(self.batch.values)
        return float(self.batch.lengths @ self.weights)

    def without_weightless(self) -> "Steps":
        if self.weights is None:
            return self
        numbers, bounds = np.flatnonzero(self.weights), self.batch.bounds
        steps = self.stretches(bounds[numbers], bounds[numbers + 1], numbers)
        steps.numbers = numbers
        return steps

    def stretches(self, firsts: Ints, stops: Ints, owners: Ints) -> "Steps":
        """Ranges of rows, each within the sequence that owns it, as sequences of their own."""
        bounds = np.concatenate(([0], np.cumsum(stops - firsts))).astype(np.int64)
        rows = np.repeat(firsts - bounds[:-1], stops - firsts) + np.arange(bounds[-1])
        return Steps(
            Batch(self.batch.values[rows], bounds, False),
            None if self.labels is None else self.labels[rows],
            None if self.weights is None else self.weights[owners],
            self.threads,
        )

    def counts(self, models: Sequence[HMM], over: Paths = "allowed") -> list[Counts]:
        labels = None if over == "all" else self.labels
        try:
            return [self.given(m, self.path(m) if over == "best" else labels) for m in models]
        except ImpossibleSequenceError as error:
            raise self._renumbered(error) from None

    def scores(self, models: Sequence[HMM]) -> list[tuple[float, float]]:
        """The log-likelihood under each model, with the number of steps."""
        try:
            each = [self._answer(model, Op.score) for model in models]
        except ImpossibleSequenceError as error:
            raise self._renumbered(error) from None
        weighted = each if self.weights is None else [scores * self.weights for scores in each]
        return [(float(scores.sum()), self.n_steps) for scores in weighted]

    def given(self, model: HMM, labels: Ints | None) -> Counts:
        return _inference.expected_counts(model, self.batch, self.threads, labels, self.weights)

    def path(self, model: HMM) -> Ints:
        states = _checks.new_result((len(self.batch.values),), np.int64)
        self._answer(model, Op.path, states)
        return states

    def posteriors(self, model: HMM) -> Floats:
        table = _inference.state_table(model, self.batch)
        self._answer(model, Op.posteriors, table)
        return table

    def step_scores(self, model: HMM) -> Floats:
        scores = _checks.new_result((len(self.batch.values),))
        self._answer(model, Op.step_scores, scores)
        return scores

    def _answer(self, model: HMM, operation: int, output: Array | None = None) -> Floats:
        batch, threads = self.batch, self.threads
        return _inference.answer(model, operation, batch, threads, output, labels=self.labels)[0]

    def _renumbered(self, error: ImpossibleSequenceError) -> ImpossibleSequenceError:
        if self.numbers is None:
            return error
        return ImpossibleSequenceError(int(self.numbers[error.sequence]), *error.args[1:])


def label_batch(states: Any, batch: Batch) -> Batch:
    """Beside many sequences, a nested list of states can only be many too."""
    if isinstance(states, Path):
        states = states.states
    nested = isinstance(states, list | tuple) and states and isinstance(states[0], list | tuple)
    many = nested and not batch.single and len(states) == len(batch.lengths)
    return Batch.of(Sequences(states) if many else states, 1)


def read_labels(name: str, states: Any, batch: Batch, n_states: int) -> Ints:
    """A state for each step, with -1 where it is unknown."""
    given = label_batch(states, batch)
    flat = given.single and len(given.values) == len(batch.values)
    if not (flat or np.array_equal(given.bounds, batch.bounds)):
        raise ValueError(
            f"{name} must have the lengths of x, {batch.lengths}, but has {given.lengths}"
        )
    if given.values.dtype.kind not in "biufO" or given.values.size != len(batch.values):
        raise TypeError(f"{name} must hold one whole number for each step")
    try:
        labels = as_numbers(given.values).ravel()
    except TypeError:
        raise TypeError(f"{name} must hold one whole number for each step") from None
    if labels.dtype.kind == "f":
        labels = np.where(np.isnan(labels), -1, labels)
    valid = (labels >= np.int8(-1)) & (labels < np.int64(n_states))
    if labels.dtype.kind == "f":
        valid &= labels == np.floor(labels)
    if not valid.all():
        row = int(np.argmin(valid))
        raise ValueError(
            f"{batch.place(row)} of {name} is {labels[row]}, "
            f"but states are whole numbers from 0 to {n_states - 1}, or -1 if unknown"
        )
    return labels.astype(np.int64, copy=False)


def read_weights(weights: Any, batch: Batch) -> Floats:
    weights = by_sequence("weights", weights, batch)
    array = np.atleast_1d(_checks.real_array("weights", weights, 0, 1))
    if len(array) != len(batch.lengths):
        raise ValueError(
            f"weights has {len(array)} entries, but takes one for each of the "
            f"{len(batch.lengths)} sequences"
        )
    _checks.require_all("weights", array, array >= 0, "a weight cannot be negative")
    return array
