"""Symbols."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from chmm._batch import Batch
from chmm._emissions.categorical import Categorical
from chmm._names import Names
from chmm._results import Counts
from chmm._typing import Array
from chmm.sklearn._attributes import CHAIN, Group
from chmm.sklearn._estimator import Estimator, discounted, pseudocounts


class CategoricalHMM(Estimator):
    """Each state emits one of the symbols 0 to `n_features` - 1. `X` is one column of them.

    Attributes:
        emissionprob_: Shape (n_components, n_features); "e" in `params`.
    """

    emissionprob_: Any
    emissionprob_prior: Any

    _family = Categorical
    _groups = (*CHAIN, Group("e", "emissionprob_", "probs"))

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        *,
        emissionprob_prior: Any = 1.0,
        n_features: int | None = None,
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

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. An `n_features` that was learned is not among them."""
        params = super().get_params(deep)
        return params | {"n_features": self._n_features} if "n_features" in params else params

    def _as_batch(self, x: Any, lengths: Any, n_columns: int | None, names: Names) -> Batch:
        batch = super()._as_batch(x, lengths, 1, names)
        if batch.single and batch.values.ndim == 2 and len(batch.values) == 1 < batch.values.size:
            return Batch.alone(batch.values[0])  # hmmlearn reads a lone row as a sequence
        return batch

    def _check_data(self, values: Array) -> None:
        """`n_features` counts symbols here, not columns."""

    def _pooling(self) -> dict[str, Any]:
        return {"n_symbols": self._n_features}

    def _emission_prior(self, family: Categorical) -> dict[str, Any]:
        added = pseudocounts("emissionprob_prior", self.emissionprob_prior, family.probs.shape)
        return {"pseudocount": added} if np.count_nonzero(added) else {}

    def _discounted(self, counts: Counts) -> Counts:
        if np.count_nonzero(np.less(self.emissionprob_prior, 1)):
            counts = replace(counts, emissions=counts.emissions.copy())
            table = cast(Categorical, counts.family)._counts(counts.emissions)
            table[:] = discounted(table, self.emissionprob_prior)
        return super()._discounted(counts)
