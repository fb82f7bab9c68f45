"""Counts of outcomes."""

from typing import Any

import numpy as np

from chmm._batch import Batch
from chmm._emissions.multinomial import Multinomial
from chmm._model import HMM
from chmm._names import Names
from chmm._typing import Array
from chmm.sklearn._attributes import CHAIN, Group
from chmm.sklearn._estimator import Estimator

FOR_SYMBOLS = (
    "MultinomialHMM takes a column of counts for each outcome; "
    "for one column of symbols use CategoricalHMM"
)


class MultinomialHMM(Estimator):
    """Each row of `X` counts how often each outcome came up in `n_trials` trials.

    Attributes:
        emissionprob_: Shape (n_components, n_features); "e" in `params`.
    """

    emissionprob_: Any
    n_trials: Any

    _family = Multinomial
    _groups = (*CHAIN, Group("e", "emissionprob_", "probs"))
    _total: int | None = None
    """That of every row in training, if they shared one."""

    def __init__(
        self,
        n_components: int = 1,
        n_trials: Any = None,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "ste",
        init_params: str = "ste",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _as_batch(self, x: Any, lengths: Any, n_columns: int | None, names: Names) -> Batch:
        batch = super()._as_batch(x, lengths, n_columns, names)
        if batch.values.size == len(batch.values) > 0:
            raise ValueError(f"X has one column, but {FOR_SYMBOLS}")
        return batch

    def _check_data(self, values: Array) -> None:
        super()._check_data(values)
        totals = np.einsum("t...d->t...", values, dtype=np.float64)
        if self.n_trials is not None:
            if np.shape(self.n_trials) not in ((), (1,), totals.shape):
                raise ValueError(
                    f"n_trials has shape {np.shape(self.n_trials)}, but X has {len(totals)} rows"
                )
            if (wrong := np.abs(totals - self.n_trials) > 0).any():
                row = int(wrong.argmax())
                wanted = np.broadcast_to(self.n_trials, totals.shape)[row]
                raise ValueError(f"row {row} of X sums to {totals[row]:g}, not n_trials={wanted}")
        least, most = np.fmin.reduce(totals, axis=None), np.fmax.reduce(totals, axis=None)
        self._total = int(least) if least == most and np.isfinite(least) else None

    def _for_sampling(self) -> HMM:
        model, given = self.to_hmm(), self._total if self.n_trials is None else self.n_trials
        if given is None or len(totals := np.unique(given)) != 1:
            raise ValueError(f"to sample, set n_trials to one number, not {self.n_trials!r:.80}")
        return HMM(model.start, model.transitions, Multinomial(model.emissions.probs, totals[0]))
