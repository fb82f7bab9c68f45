"""Filtering, smoothing and decoding observations as they arrive."""

import copy
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from chmm import _checks, _engine, _inference
from chmm._batch import Batch
from chmm._engine import Op
from chmm._engine.filtering import Filter, Survivors
from chmm._errors import ImpossibleSequenceError
from chmm._names import places_of
from chmm._sequences import Sequences
from chmm._typing import Array, Floats, Ints

if TYPE_CHECKING:
    from chmm._model import HMM


class Stream(Filter):
    """A model's filter, fed by `update`. Make one with `model.stream()`.

    It can be copied and pickled. Calls from several threads take turns.
    """

    def __init__(self, model: "HMM", lag: int = 0, viterbi: bool = False) -> None:
        self._model = model
        lag = _checks.whole_number("lag", lag)
        alphabet = getattr(model.emissions, "_alphabet", None)
        super().__init__(model._prepared, lag, viterbi, alphabet and alphabet.numbers)

    def __repr__(self) -> str:
        return f"<Stream: {self.n_steps:,} steps, log-likelihood {self.log_likelihood:.4f}>"

    def __reduce__(self) -> tuple[Any, ...]:
        def state() -> tuple[Any, ...]:
            window = copy.deepcopy((self._waiting, self._waiting_entry))
            return self._bytes().copy(), window, self._survivors and self._survivors.saved()

        return Stream, (self._model, self._lag, self._survivors is not None), self._locked(state)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._bytes()[:], window, paths = state
        self._waiting, self._waiting_entry = copy.deepcopy(window)
        if self._survivors is not None:
            self._survivors.restore(paths)

    def pending(self) -> Floats:
        """The posteriors of the last `lag` steps, which `update` has not returned yet."""

        def smooth() -> Floats:
            model, batch, entry = self._model, Batch.alone(self._waiting), self._waiting_entry
            table = _inference.state_table(model, batch)
            _inference.run(model, Op.posteriors, batch, None, table, with_end=False, entry=entry)
            return table

        return self._locked(smooth)

    def decided(self) -> Ints:
        """The states of the most probable path that have become certain since the last call."""
        return self._locked(self._require_viterbi().take_decided)

    def undecided(self) -> Ints:
        """The rest of the most probable path, if the sequence were to end now."""
        survivors = self._require_viterbi()

        def trace() -> Ints:
            scores, end = survivors.delta, self._model.end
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
        window = self._waiting, self._waiting_entry
        if self._lag:
            table, window = self._smooth(batch.values)
        if self._survivors is not None:
            self._decode(batch, self._survivors)
        self._waiting, self._waiting_entry = window
        self._commit(vector, scores[0], len(batch.values))
        if single:
            return table[0] if len(table) else None
        return table if self._lag else batch.per_step(table)

    def _smooth(self, added: Array) -> tuple[Floats, tuple[Floats, Floats | None]]:
        """The posteriors that are due, and what will then be waiting."""
        values = np.concatenate((self._waiting, added.reshape(len(added), -1)), dtype=np.float64)
        entry = self._waiting_entry
        table = _checks.new_result((max(0, len(values) - self._lag), self._model.n_states))
        if len(table):
            entry = _engine.smooth_windows(self._model._prepared, values, self._lag, entry, table)
        return table, (values[len(table) :].copy(), entry)

    def _decode(self, batch: Batch, survivors: Survivors) -> None:
        model = self._model
        deltas, vector = _inference.state_table(model, batch), np.zeros(2 * model.n_states)
        entry = survivors.vector if self.n_steps else None
        _inference.run(
            model,
            Op.filter,
            batch,
            None,
            deltas,
            best=True,
            with_end=False,
            entry=entry,
            exit=vector,
        )
        survivors.extend(deltas, vector)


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
