"""Normally distributed measurements."""

from operator import attrgetter
from typing import Any

import numpy as np

from chmm import _checks
from chmm._emissions.gaussian import Gaussian
from chmm._emissions.normal import kinds
from chmm._typing import Floats
from chmm.sklearn import _arguments
from chmm.sklearn._attributes import CHAIN, Group
from chmm.sklearn._normal import COVARIANCES, MEANS, NormalEstimator


class GaussianHMM(NormalEstimator):
    """Each state emits from a normal distribution.

    By default no prior or floor depends on the data's units. A `min_covar` is the least variance
    in any direction, at every iteration.

    Attributes:
        means_: Shape (n_components, n_features); "m" in `params`.
    """

    _family = Gaussian
    _groups = (*CHAIN, MEANS, COVARIANCES)
    _arrays = attrgetter("startprob_", "transmat_", "means_", "_covariances")
    _covariances: Floats
    """Variances (N, D) or (N, 1), or matrices. Variances become matrices when first shown."""

    def __init__(
        self,
        n_components: int = 1,
        covariance_type: str = "diag",
        min_covar: float | None = None,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        means_prior: Any = 0,
        means_weight: Any = 0,
        covars_prior: Any = 0,
        covars_weight: Any = 1,
        algorithm: str = "viterbi",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "stmc",
        init_params: str = "stmc",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def covars_(self) -> Floats:
        """A matrix for each state, whatever the `covariance_type`; "c" in `params`.

        Assign that, or the compact form: (N,) for "spherical", (N, D) for "diag", (D, D) for
        "tied".
        """
        if (held := self._held(COVARIANCES)) is None:
            raise self._not_fitted()
        if held.ndim == 2:
            if held.shape[1] == 1 and self.n_features is None:
                return held[:, :, None]  # type: ignore[no-any-return]
            learned = any(held is array for array in self._learned)
            self._covariances = self._matrices(held)
            if learned:
                self._learned += (self._covariances,)
        return self._covariances

    @covars_.setter
    def covars_(self, values: Any) -> None:
        kind, n = self._kind, self.n_components
        array = _checks.real_array("covars_", values, 1, 2, 3, 4)
        if kind == "spherical" and array.size == len(array):
            array = array.reshape(-1, 1)
        elif kind == "tied" and array.ndim == 2:
            array = array[None].repeat(n, axis=0)
        elif kind == "full" and array.ndim != 3:
            raise ValueError(f"covars_ has shape {array.shape}, but 'full' takes {n} matrices")
        self._as_kind(array, array.shape[-1])
        self._covariances = array

    def _held(self, group: Group) -> Any:
        return vars(self).get("_covariances") if group is COVARIANCES else super()._held(group)

    def _store(self, group: Group, values: Floats) -> None:
        if group is COVARIANCES:
            self._covariances = values.copy()
        else:
            super()._store(group, values)

    def _checked(self, group: Group) -> Floats:
        if group is not COVARIANCES:
            return super()._checked(group)
        held = self._covariances
        if held.ndim == 2 and kinds.has_matrices(self._kind):
            held = self._matrices(held)
        checked = self._as_kind(held, held.shape[-1])
        return checked[:, 0] if self._kind == "spherical" else checked

    def _matrices(self, variances: Floats) -> Floats:
        shared = variances.shape[1] == 1 and self._kind == "spherical"
        return variances[:, :, None] * np.eye(shared * (self.n_features or 1) or variances.shape[1])

    def _as_kind(self, array: Floats, n_columns: int) -> Floats:
        kind = self._kind
        if not kinds.has_matrices(kind) and array.shape[1:] == (n_columns, n_columns):
            rule = f"covariance_type={self.covariance_type!r} allows only zeros off the diagonal"
            _checks.require_all(
                "covars_", array, (array == 0) | np.eye(n_columns, dtype=bool), rule
            )
            array = kinds.diagonals(array)
        return kinds.checked_covariances("covars_", array, kind, self._axes, (n_columns,))[0]

    def _covariance_prior(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        values, full = self.covars_prior, kinds.has_matrices(self._kind)
        if self._kind == "spherical" and np.shape(values) == self._axes:
            values = np.reshape(values, (-1, 1))
        scatter = _arguments.hyperparameter("covars_prior", values, shape, -np.inf if full else 0)
        weight = _arguments.per_component("covars_weight", self.covars_weight, self._axes, -np.inf)
        return scatter, np.maximum(weight - (shape[-1] if full else 1), 0)
