"""Filtering, smoothing and decoding observations as they arrive."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from chmm import _checks, _engine, _inference
from chmm._batch import Batch
from chmm._engine import Op
from chmm._engine.filtering import Filter
from chmm._engine.survivors import Survivors
from chmm._errors import ImpossibleSequenceError
from chmm._names import places_of
from chmm._sequences import Sequences
from chmm._typing import Array, Floats, Ints

if TYPE_CHECKING:
    from chmm._model import HMM


class _Window(NamedTuple):
    """The steps that still wait for their lag, and the predicted vector at the first."""

    values: Array
    entry: Floats | None


class _Frontier(NamedTuple):
    """Viterbi after the latest step."""

    delta: Floats
    entry: Floats | None
    pointers: Ints
    """The best predecessor of each state at the next step."""


class Stream(Filter):
    """A model's filter, fed by `update`. Make one with `model.stream()`.

    It can be copied and pickled. Calls from several threads take turns.
    """

    def __init__(self, model: "HMM", lag: int = 0, viterbi: bool = False) -> None:
        n = model.n_states
        self._model = model
        self._lag = _checks.whole_number("lag", lag)
        self._window = _Window(np.zeros((0, model.emissions.n_columns)), None)
        self._frontier = _Frontier(np.zeros(n), None, np.zeros(n, dtype=np.int64))
        self._survivors = Survivors(n) if viterbi else None
        self._decided: list[Ints] = []
        alphabet = getattr(model.emissions, "_alphabet", None)
        super().__init__(model._prepared, not (lag or viterbi), alphabet and alphabet.numbers)

    def __repr__(self) -> str:
        return f"<Stream: {self.n_steps:,} steps, log-likelihood {self.log_likelihood:.4f}>"

    def __reduce__(self) -> tuple[Any, ...]:
        def state() -> tuple[Any, ...]:
            viterbi = self._frontier, copy.copy(self._survivors), self._decided.copy()
            return self._bytes().copy(), self._window, viterbi

        return Stream, (self._model, self._lag, self._survivors is not None), self._locked(state)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._bytes()[:], self._window, (self._frontier, self._survivors, self._decided) = state

    def pending(self) -> Floats:
        """The posteriors of the last `lag` steps, which `update` has not returned yet."""
        values, entry = self._window
        batch = Batch.alone(values)
        table = _inference.state_table(self._model, batch)
        _inference.run(self._model, Op.posteriors, batch, None, table, with_end=False, entry=entry)
        return table

    def decided(self) -> Ints:
        """The states of the most probable path that have become certain since the last call."""
        self._require_viterbi()

        def take() -> Ints:
            states = np.concatenate([np.zeros(0, dtype=np.int64), *self._decided])
            self._decided = []
            return states

        return self._locked(take)

    def undecided(self) -> Ints:
        """The rest of the most probable path, if the sequence were to end now."""
        survivors = self._require_viterbi()

        def trace() -> Ints:
            scores, end = self._frontier.delta, self._model.end
            if end is not None:
                with np.errstate(divide="ignore"):
                    scores = scores + np.log(end)
                if scores.max() == -np.inf or not self.n_steps:
                    raise ImpossibleSequenceError(0, self.n_steps, "the model cannot end there")
            return survivors.path_into(int(scores.argmax()))

        return self._locked(trace)

    def _require_viterbi(self) -> Survivors:
        if self._survivors is None:
            raise ValueError("this stream does not track paths; use model.stream(viterbi=True)")
        return self._survivors

    def _read(self, observation: Any) -> tuple[Batch, bool]:
        """The steps, and whether they came as a single observation."""
        emissions = self._model.emissions
        observation = _in_column_order(observation, self._model)
        single = _is_one_step(observation, emissions)
        if single and hasattr(observation, "shape"):
            observation = np.asanyarray(observation)[None]
        elif single:
            observation = [observation]
        batch = self._model._read(observation)
        if not batch.single:
            raise TypeError("a stream takes one sequence, an observation or a block at a time")
        return batch, single

    def _update(self, observation: Any) -> Any:
        """Everything that can fail comes first, and the stream changes only at the end."""
        model = self._model
        batch, single = self._read(observation)
        table = _inference.state_table(model, batch)
        if len(table) == 0:
            return table if self._lag else batch.per_step(table)
        vector = np.empty(2 * model.n_states)
        try:
            scores, _ = _inference.answer(
                model,
                Op.filter,
                batch,
                None,
                table,
                with_end=False,
                entry=self._entry(),
                exit=vector,
            )
        except ImpossibleSequenceError as error:
            raise ImpossibleSequenceError(0, self.n_steps + error.step, error.args[2]) from None
        window = self._window
        if self._lag:
            table, window = self._smooth(batch.values)
        if self._survivors is not None:
            self._decode(batch, self._survivors)
        self._window = window
        self._commit(vector, scores[0], len(batch.values))
        if single:
            return table[0] if len(table) else None
        return table if self._lag else batch.per_step(table)

    def _smooth(self, added: Array) -> tuple[Floats, _Window]:
        values, entry = self._window
        values = np.concatenate((values, added.reshape(len(added), -1)), dtype=np.float64)
        table = _checks.new_result((max(0, len(values) - self._lag), self._model.n_states))
        if len(table):
            entry = _engine.smooth_windows(self._model._prepared, values, self._lag, entry, table)
        return table, _Window(values[len(table) :].copy(), entry)

    def _decode(self, batch: Batch, survivors: Survivors) -> None:
        model = self._model
        deltas, vector = _inference.state_table(model, batch), np.zeros(2 * model.n_states)
        ends: dict[str, Any] = {"with_end": False, "entry": self._frontier.entry, "exit": vector}
        _inference.run(model, Op.filter, batch, None, deltas, best=True, **ends)
        pointers = np.empty((len(deltas) + 1, model.n_states), dtype=np.int64)
        pointers[0] = self._frontier.pointers
        model._prepared.backpointers(deltas, pointers[1:])
        frontier = _Frontier(deltas[-1].copy(), vector, pointers[-1].copy())
        survivors.make_room(len(deltas))
        self._frontier = frontier
        if len(states := survivors.extend(deltas, pointers)):
            self._decided.append(states)


def _in_column_order(observation: Any, model: "HMM") -> Any:
    """A row with labels, such as a dict or a DataFrame's row, as the model's columns."""
    names = model.columns
    if names is None or type(observation) is np.ndarray:
        return observation
    if hasattr(observation, "_fields") and (len(names) > 1 or names[0] in observation._fields):
        observation = observation._asdict()
    if not hasattr(observation, "keys") or len(getattr(observation, "shape", ())) > 1:
        return observation
    labels = observation.keys()
    if (
        len(names) == 1
        and hasattr(observation, "shape")
        and not (labels.dtype.kind == "O" and names[0] in labels)
    ):
        return observation  # a block of the one column
    values = list(observation.values() if isinstance(observation, Mapping) else observation)
    row = [values[place] for place in places_of(names, list(labels))]
    return row if len(row) > 1 else row[0]


def _is_one_step(observation: Any, emissions: Any) -> bool:
    n_dimensions = len(getattr(observation, "shape", ()))
    if isinstance(observation, Sequences | range):
        return False
    if emissions.n_columns > 1:
        if isinstance(observation, list | tuple):
            return bool(observation) and np.ndim(observation[0]) == 0
        return n_dimensions < 2
    if isinstance(observation, str | bytes | tuple):
        alphabet = getattr(emissions, "_alphabet", None)
        return alphabet is not None and bool(alphabet.is_one_step(observation))
    return n_dimensions == 0 and not isinstance(observation, list)
