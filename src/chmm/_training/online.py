"""Stepwise EM (Cappé and Moulines 2009; Liang and Klein 2009), for data that never ends."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from chmm import _checks, _transitions
from chmm._model import HMM
from chmm._results import Counts
from chmm._training.data import Data, Steps
from chmm._training.naming import with_columns_of
from chmm._training.parameters import combined
from chmm._training.prior import Prior
from chmm._training.rules import Rules

LEAST_MEMORY = 1e-9


class OnlineEM:
    """Updates a model from each batch in turn, in constant memory. It pickles.

    It keeps a running average of the counts for each step. The k-th batch enters with weight
    (k + 1) ** -decay, more or less as it is larger or smaller than the mean batch.

    Args:
        model: Where to start, such as `fit`'s model of the first data.
        decay: Above 0.5 and at most 1, for the model to converge. Lower forgets sooner.
        least_rate: A floor on that weight, to follow data that drifts.
        frozen, stationary, prior: As for `baum_welch`. A prior weighs against all the steps seen.
    """

    def __init__(
        self,
        model: HMM,
        *,
        decay: float = 0.6,
        least_rate: float = 0.0,
        frozen: Collection[str] = (),
        stationary: bool = False,
        prior: Prior | None = None,
    ) -> None:
        self._rules = Rules(model, frozen, stationary, prior)
        self._decay = _checks.non_negative("decay", decay)
        if not 0.5 < decay <= 1:
            raise ValueError(f"decay must be above 0.5 and at most 1, not {decay}")
        self._least_rate = _checks.non_negative("least_rate", least_rate)
        if least_rate >= 1:
            raise ValueError(f"least_rate must be below 1, not {least_rate}")
        self._first = self._model = self._rules.admitted(model)
        self._average: Counts | None = None
        self._memory = 1.0  # the weight that the first model still has
        self._n_batches, self._n_steps = 0, 0.0
        self._last_state: Any = None

    @property
    def model(self) -> HMM:
        return self._model

    def update(
        self,
        x: Any,
        *,
        continues: bool = False,
        labels: Any = None,
        weights: Any = None,
        threads: int | None = None,
    ) -> float:
        """Learn from one sequence or many, and return their log-likelihood beforehand.

        With `continues`, `x` is the next stretch of the one sequence that came last. An error
        leaves the trainer as it was.
        """
        model = with_columns_of(self._model, x)
        steps = Steps.read(Data(x, labels, weights), model, threads)
        single = len(steps.batch.lengths) == 1
        if not (size := steps.n_steps):
            return 0.0
        if continues and (not single or model.end is not None):
            raise ValueError("continues=True takes one sequence, and no end probabilities")
        if continues and self._n_batches:
            if self._last_state is None:
                raise ValueError("continues=True cannot follow a batch of several sequences")
            counts = self._continued(steps)
        else:
            (counts,) = steps.counts([model])

        n_batches, n_steps = self._n_batches + 1, self._n_steps + size
        rate = max((n_batches + 1) ** -self._decay, self._least_rate)
        kept = (1 - rate) ** (size * n_batches / n_steps)
        average = counts * ((1 - kept) / size)
        if self._average is not None:
            average += self._average * kept
        memory = self._memory * kept
        fitted = self._rules.updated(model, average * (n_steps / (1 - memory)))
        # A trace of the first model keeps possible whatever has not been seen for a while.
        share = max(memory, LEAST_MEMORY)
        blend = self._rules.admitted(combined((self._first, fitted), (share,)))
        self._model = blend._named(model._names)
        self._average, self._memory = average, memory
        self._n_batches, self._n_steps = n_batches, n_steps
        self._last_state = counts.end / counts.end.sum() if single else None
        return counts.log_likelihood

    def _continued(self, steps: Steps) -> Counts:
        """The counts from the filter's last state on, with the move that joins the stretches."""
        model = self._model
        matrix = model._transitions
        predicted = self._last_state @ matrix
        (counts,) = steps.counts([HMM._trusted(predicted, matrix, model.emissions, None)])
        rows, columns = _transitions.places(matrix)
        ratios = counts.start / np.maximum(predicted, 1e-300)
        joins = self._last_state[rows] * _transitions.entries(matrix) * ratios[columns]
        moves = _transitions.with_entries(matrix, _transitions.entries(counts.transitions) + joins)
        return replace(counts, start=0 * counts.start, transitions=moves)
