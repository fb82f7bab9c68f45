"""What an estimator answers once it has parameters."""

import math
from typing import Any

import numpy as np

from chmm import _checks, _inference
from chmm._chain.chain import MarkovChain
from chmm._engine import Op, short_call
from chmm._model import HMM
from chmm._typing import Array, Floats, Ints
from chmm.sklearn import _arguments, _inputs
from chmm.sklearn._attributes import CHAIN, Attributes


class Queries(Attributes):
    """`X` has a row for each step, and `lengths` cuts it into sequences. It may also be a list
    of arrays or a `chmm.Sequences`. Results for all the sequences are joined, or summed.
    """

    algorithm: str
    random_state: Any

    def score(self, X: Any, lengths: Any = None) -> float:
        """The log-likelihood."""
        model = self.to_hmm()
        if lengths is None and (score := short_call(model._prepared, Op.score, X, None)):
            return float(score)
        return float(_inference.run(model, Op.score, self._read(model, X, lengths), None)[0].sum())

    def score_samples(self, X: Any, lengths: Any = None) -> tuple[float, Floats]:
        """The log-likelihood, and the posterior probability of each state at each step."""
        return self._answer(Op.posteriors, X, lengths)

    def predict_proba(self, X: Any, lengths: Any = None) -> Floats:
        """The posterior probability of each state at each step."""
        return self.score_samples(X, lengths)[1]

    def decode(
        self, X: Any, lengths: Any = None, algorithm: str | None = None
    ) -> tuple[float, Ints]:
        """The log joint probability of a path and `X`, and that path.

        "viterbi" finds the most probable path. "map" takes each step's most probable state,
        which may make an impossible path, of log-probability -inf.
        """
        if _is_viterbi(algorithm or self.algorithm):
            return self._answer(Op.path, X, lengths)
        model = self.to_hmm()
        batch = self._read(model, X, lengths)
        states = self.predict_proba(batch).argmax(axis=1).astype(np.int64, copy=False)
        return float(_inference.run(model, Op.score, batch, None, labels=states)[0].sum()), states

    def predict(self, X: Any, lengths: Any = None) -> Ints:
        """The path that `decode` finds."""
        if _is_viterbi(self.algorithm):
            return self.decode(X, lengths)[1]
        states: Ints = self.predict_proba(X, lengths).argmax(axis=1)
        return states

    def _answer(self, operation: int, x: Any, lengths: Any) -> tuple[float, Array]:
        model = self.to_hmm()
        if lengths is None and (found := short_call(model._prepared, operation, x, None)):
            return found[1], found[0]
        batch = self._read(model, x, lengths)
        if operation == Op.path:
            result = _checks.new_result((len(batch.values),), np.int64)
        else:
            result = _inference.state_table(model, batch)
        return float(_inference.answer(model, operation, batch, None, result)[0].sum()), result

    def sample(
        self, n_samples: int = 1, random_state: Any = None, currstate: int | None = None
    ) -> tuple[Array, Ints]:
        """Observations, a row for each step, and their states. The first may be given."""
        model, n_samples = self._for_sampling(), _checks.whole_number("n_samples", n_samples)
        if currstate is not None:
            n = model.n_states
            if _checks.whole_number("currstate", currstate) >= n:
                raise ValueError(f"currstate is {currstate}, but the states are 0 to {n - 1}")
            model = HMM(np.eye(1, n, currstate)[0], model.transitions, model.emissions)
        rng = _inputs.generator(self.random_state if random_state is None else random_state)
        observations, states = model.sample(n_samples, rng)
        return observations.reshape(n_samples, model.emissions.n_columns), states

    def _for_sampling(self) -> HMM:
        return self.to_hmm()

    def get_stationary_distribution(self) -> Floats:
        """The distribution that a step leaves unchanged. A `ValueError` if it is not unique."""
        if self._held(CHAIN[1]) is None:
            raise self._not_fitted()
        return MarkovChain(self._checked(CHAIN[1])).stationary().copy()

    def aic(self, X: Any, lengths: Any = None) -> float:
        """Akaike's information criterion. Lower is better."""
        return 2 * self._n_parameters() - 2 * self.score(X, lengths)

    def bic(self, X: Any, lengths: Any = None) -> float:
        """The Bayesian information criterion. Lower is better."""
        batch = self._read(self.to_hmm(), X, lengths)
        if not len(batch.values):
            raise ValueError("X is empty, so it has no BIC")
        return math.log(len(batch.values)) * self._n_parameters() - 2 * self.score(batch)

    def _n_parameters(self) -> int:
        """Zeros count too, since training makes them."""
        model = self.to_hmm()
        family = model.emissions
        filled = {
            name: values if name in ("means", "covariances") else _flat(values)
            for name, values in family.parameters.items()
        }
        own: int = family.from_parameters(filled, family.options).n_parameters
        return model.n_states**2 - 1 + own


def _flat(values: Floats) -> Floats:
    return np.full(values.shape, 1 / values.shape[-1])


def _is_viterbi(algorithm: str) -> bool:
    return _arguments.one_of("algorithm", algorithm, ("viterbi", "map")) == "viterbi"
