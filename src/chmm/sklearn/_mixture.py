"""Mixtures of normal distributions."""

from operator import attrgetter
from typing import Any

import numpy as np

from chmm import _checks
from chmm._emissions.mixture import GaussianMixture
from chmm._emissions.normal import kinds
from chmm._typing import Floats
from chmm.sklearn import _arguments
from chmm.sklearn._attributes import CHAIN, Group
from chmm.sklearn._normal import COVARIANCES, MEANS, NormalEstimator

WEIGHTS = Group("w", "weights_", "weights")


class GMMHMM(NormalEstimator):
    """Each state emits from a mixture of `n_mix` normal distributions.

    With N states, K components and D columns:

    Attributes:
        weights_: Shape (N, K); "w" in `params`.
        means_: Shape (N, K, D); "m".
        covars_: (N, K) for "spherical", (N, K, D) for "diag", (N, K, D, D) for "full", and
            (N, D, D) for "tied"; "c".
    """

    weights_: Any
    covars_: Any
    n_mix: int
    weights_prior: Any

    _family = GaussianMixture
    _groups = (*CHAIN, MEANS, COVARIANCES, WEIGHTS)
    _settings = attrgetter("_axes", "_n_features", "implementation", "covariance_type")

    def __init__(
        self,
        n_components: int = 1,
        n_mix: int = 1,
        min_covar: float | None = None,
        startprob_prior: Any = 1.0,
        transmat_prior: Any = 1.0,
        weights_prior: Any = 1.0,
        means_prior: Any = 0.0,
        means_weight: Any = 0.0,
        covars_prior: Any = None,
        covars_weight: Any = None,
        algorithm: str = "viterbi",
        covariance_type: str = "diag",
        random_state: Any = None,
        n_iter: int = 10,
        tol: float | None = 1e-2,
        verbose: bool = False,
        params: str = "stmcw",
        init_params: str = "stmcw",
        implementation: str = "log",
    ) -> None:
        self._keep(locals())

    @property
    def _axes(self) -> tuple[int, ...]:
        return self.n_components, self.n_mix

    def _check_settings(self) -> None:
        super()._check_settings()
        _checks.whole_number("n_mix", self.n_mix, 1)

    def _pooling(self) -> dict[str, Any]:
        return self._options() | {"n_components": self.n_mix}

    def _checked(self, group: Group) -> Floats:
        if group is WEIGHTS:
            return _arguments.distributions("weights_", self.weights_, self._axes)
        if group is not COVARIANCES:
            return super()._checked(group)
        array = _checks.real_array("covars_", self.covars_, 2, 3, 4)
        kinds.checked_covariances("covars_", array, self._kind, self._axes, array.shape[-1:])
        return array

    def _store(self, group: Group, values: Floats) -> None:
        if group is COVARIANCES and self._kind in ("tied", "spherical"):
            values = values[:, 0] if self._kind == "tied" else values[..., 0]
        super()._store(group, values)

    def _emission_prior(self, family: Any) -> dict[str, Any]:
        added = _arguments.hyperparameter("weights_prior", self.weights_prior, self._axes, 1) - 1
        return super()._emission_prior(family) | ({"pseudocount": added} if added.any() else {})

    def _covariance_prior(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        """hmmlearn's arguments are those of an inverse Wishart, or of an inverse gamma."""
        kind, axes, d = self._kind, self._axes, shape[-1]

        def read(name: str, shape: tuple[int, ...], least: float = -np.inf) -> Floats:
            values = getattr(self, name)
            return _arguments.hyperparameter(name, 0 if values is None else values, shape, least)

        if kinds.has_matrices(kind):
            given = self.covars_weight is not None
            if kind == "full":
                return read("covars_prior", shape), given * (read("covars_weight", axes) + d + 2)
            weight = given * (read("covars_weight", axes[:1]) + self.n_mix + d + 1)
            return read("covars_prior", (axes[0], d, d))[:, None], weight[:, None]

        if kind == "diagonal":
            scatter, sharing = 2 * read("covars_weight", shape, 0), 1
        else:
            scatter, sharing = 2 * read("covars_weight", axes, 0)[..., None] / d, d
        if self.covars_prior is None:
            return scatter, 0
        values = read("covars_prior", shape if kind == "diagonal" else axes)
        alpha = _arguments.per_component("covars_prior", values, axes, -np.inf)
        return scatter, 1 + 2 * (alpha + 1) / sharing
