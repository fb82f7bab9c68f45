"""Counts."""

from typing import Any

import numpy as np

from chmm import _checks
from chmm._emissions.poisson import Poisson
from chmm._typing import Floats
from chmm.sklearn import _arguments
from chmm.sklearn._attributes import CHAIN, Group
from chmm.sklearn._estimator import Estimator


class PoissonHMM(Estimator):
    """Each state emits a count in each column, independently.

    The prior imagines, for each state, `lambdas_weight` steps whose counts sum to `lambdas_prior`.

    Attributes:
        lambdas_: The rates, shape (n_components, n_features); "l" in `params`.
    """

    lambdas_: Any
    lambdas_prior: Any
    lambdas_weight: Any

    _family = Poisson
    _groups = (*CHAIN, Group("l", "lambdas_", "rates"))

    def __init__(
        self,
        n_components: int = 1,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        lambdas_prior: Any = 0.0,
        lambdas_weight: Any = 0.0,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "stl",
        init_params: str = "stl",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    def _checked(self, group: Group) -> Floats:
        if group in CHAIN:
            return super()._checked(group)
        shape = self.n_components, self._n_features
        rates = _arguments.shaped("lambdas_", np.atleast_2d(self.lambdas_), shape)
        _checks.require_all("lambdas_", rates, rates >= 0, "a rate cannot be negative")
        return rates

    def _emission_prior(self, family: Poisson) -> dict[str, Any]:
        totals = _arguments.hyperparameter("lambdas_prior", self.lambdas_prior, family.rates.shape)
        steps = _arguments.hyperparameter("lambdas_weight", self.lambdas_weight, totals.shape)
        return {"shape": totals + 1, "rate": steps} if totals.any() or steps.any() else {}
