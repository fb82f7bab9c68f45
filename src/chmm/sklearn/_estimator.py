"""Fitting, by hmmlearn's arguments."""

import logging
import warnings
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from chmm import _checks
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._emissions.base import Emissions
from chmm._errors import ConvergenceWarning
from chmm._model import HMM
from chmm._names import UNNAMED
from chmm._results import Counts
from chmm._training.convergence import unconverged_is_expected
from chmm._training.fit import fit
from chmm._training.prior import Prior
from chmm._training.rules import Rules
from chmm._typing import Array, Floats
from chmm.sklearn import _arguments, _inputs
from chmm.sklearn._monitor import ConvergenceMonitor
from chmm.sklearn._queries import Queries

LETTERS = "stemcwl"
EFFORT = 0.25  # of the search: enough for the reference optima, in a third of the time


class Estimator(Queries):
    startprob_prior: Any
    transmat_prior: Any
    n_iter: int
    tol: float | None
    verbose: bool
    params: str
    init_params: str

    _learned: tuple[Any, ...] = ()

    @cached_property
    def monitor_(self) -> ConvergenceMonitor:
        return ConvergenceMonitor(self.tol, self.n_iter, self.verbose)

    def fit(self, X: Any, y: Any = None, lengths: Any = None) -> Self:
        """Choose the parameters that are unset or in `init_params`, then train those in `params`.

        The lengths may come second, as in hmmlearn, or by name, as a pipeline passes them.
        Running out of iterations gives a `chmm.ConvergenceWarning`, unless `tol` is None or
        not positive. A fit that fails leaves the parameters as they were.
        """
        self._check_training()
        lengths = y if lengths is None else lengths
        given = self._given()
        if self._groups[2].name in given:
            batch = self._as_batch(X, lengths, self.n_features, self._names())
        else:
            batch = self._as_batch(X, lengths, self._n_features, UNNAMED)
        if not len(batch.values):
            raise ValueError("X has no steps to fit")
        values = as_numbers(batch.values)
        batch = batch.with_values(values[:, None] if values.ndim == 1 else values)
        self._check_data(batch.values)

        model = self._first_model(batch, given)
        frozen = [group.name for group in self._groups if group.letter not in self.params]
        model = self._climbed(model, model._read(batch), frozen)

        found = _parameters(model)
        for group in self._groups:
            if not (group.name in given and group.name in frozen):
                self._store(group, found[group.name])
        self._learned = self._arrays(self)
        if names := batch.names.columns:
            self.feature_names_in_ = np.array(names, dtype=object)
        else:
            vars(self).pop("feature_names_in_", None)
        if self.n_iter and (self.tol or 0) > 0 and not self.monitor_.converged:
            message = f"the likelihood had not converged after n_iter={self.n_iter} iterations"
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _check_training(self) -> None:
        self._check_settings()
        _checks.whole_number("n_iter", self.n_iter)
        if not (self.tol is None or (isinstance(self.tol, Real) and self.tol == self.tol)):
            raise ValueError(f"tol must be a number or None, not {self.tol!r:.80}")
        for name, letters in ("params", self.params), ("init_params", self.init_params):
            if not set(letters) <= set(LETTERS):
                own = "".join(group.letter for group in self._groups)
                raise ValueError(f"{name} takes the letters {own!r}, not {letters!r:.80}")

    def _check_data(self, values: Array) -> None:
        """What the model itself would not notice."""
        if self._n_features not in (None, values.shape[1]):
            raise ValueError(f"X has shape {values.shape}, but n_features is {self._n_features}")

    def _given(self) -> dict[str, Floats]:
        given = {}
        for group in self._groups:
            if (held := self._held(group)) is None:
                continue
            if group.letter not in self.init_params:
                given[group.name] = self._checked(group)
            elif not any(held is learned for learned in self._learned):
                message = "%s will be overwritten, as init_params holds %r"
                logging.getLogger("chmm.sklearn").warning(message, group.attribute, group.letter)
        return given

    def _first_model(self, batch: Batch, given: dict[str, Floats]) -> HMM:
        if len(given) == len(self._groups):
            return self._assembled(given)
        n = self.n_components
        flat = {"start": np.full(n, 1 / n), "transitions": np.full((n, n), 1 / n)}
        if any(group.name not in given for group in self._groups[2:]):
            flat |= self._pooled(batch.values).parameters
        model = self._assembled(flat | given)
        if self._groups[2].name in given:
            return model  # the states are told apart already
        model.log_likelihood(batch)  # names any bad value by its place before sorting
        seed = _inputs.generator(0 if self.random_state is None else self.random_state)
        # A flat chain says nothing of the states, and holding it would leave them in any order.
        held = {k: v for k, v in given.items() if k not in ("start", "transitions") or np.ptp(v)}
        with unconverged_is_expected():
            search = fit(
                _inputs.sorted_sequences(batch),
                n,
                self._family,
                seed,
                effort=EFFORT,
                max_iter=self.n_iter,
                tol=1e-2,
                frozen=held,
                prior=self._prior(model),
                **self._pooling(),
            )
        return self._assembled(_parameters(search.model) | given)

    def _pooling(self) -> dict[str, Any]:
        """The options of the family's `pooled`."""
        return self._options()

    def _pooled(self, values: Array) -> Emissions:
        return self._family.pooled(values, self.n_components, **self._pooling())

    def _climbed(self, model: HMM, batch: Batch, frozen: list[str]) -> HMM:
        """`baum_welch`, but for the monitor, which may be the user's, to stop."""
        rules = Rules(model, frozen, prior=self._prior(model))
        if type(self.monitor_) is ConvergenceMonitor:
            del self.monitor_
        monitor = self.monitor_
        monitor.history.clear()
        monitor.iter = 0
        for _ in range(self.n_iter):
            counts = model.expected_counts(batch)
            monitor.report(counts.log_likelihood + rules.log_prior(model))
            model = rules.updated(model, self._discounted(counts))
            if monitor.converged:
                break
        return model

    def _prior(self, model: HMM) -> Prior | None:
        n = self.n_components
        start = pseudocounts("startprob_prior", self.startprob_prior, (n,))
        moves = pseudocounts("transmat_prior", self.transmat_prior, (n, n))
        own = self._emission_prior(model.emissions)
        if not (own or np.count_nonzero(start) or np.count_nonzero(moves)):
            return None
        return Prior(start, moves, emissions=own)

    def _emission_prior(self, family: Any) -> dict[str, Any]:
        """Empty if there is none."""
        return {}

    def _discounted(self, counts: Counts) -> Counts:
        start = discounted(counts.start, self.startprob_prior)
        moves = discounted(counts.transitions, self.transmat_prior)
        same = start is counts.start and moves is counts.transitions
        return counts if same else replace(counts, start=start, transitions=moves)


def pseudocounts(name: str, concentrations: Any, shape: tuple[int, ...]) -> Floats:
    return np.maximum(_arguments.hyperparameter(name, concentrations, shape) - 1, 0)


def discounted(counts: Floats, concentrations: Any) -> Floats:
    """A concentration below 1 takes counts away, which no pseudocount can."""
    if isinstance(concentrations, float) and concentrations >= 1:
        return counts
    left: Floats = np.maximum(counts + (np.minimum(concentrations, 1) - 1), 0)
    return left


def _parameters(model: HMM) -> dict[str, Floats]:
    return {"start": model.start, "transitions": model.transitions, **model.emissions.parameters}
