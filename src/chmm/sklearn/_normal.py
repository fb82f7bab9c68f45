"""What the Gaussian and mixture estimators share."""

from operator import attrgetter
from typing import Any

import numpy as np

from chmm import _checks
from chmm._emissions.base import Emissions
from chmm._emissions.normal import floors, kinds
from chmm._typing import Array, Floats
from chmm.sklearn import _arguments
from chmm.sklearn._attributes import Group
from chmm.sklearn._estimator import Estimator

MEANS, COVARIANCES = Group("m", "means_", "means"), Group("c", "covars_", "covariances")
KINDS: dict[str, kinds.Kind] = {
    "spherical": "spherical",
    "diag": "diagonal",
    "full": "full",
    "tied": "tied",
}


class NormalEstimator(Estimator):
    means_: Any
    covariance_type: str
    min_covar: float | None
    means_prior: Any
    means_weight: Any
    covars_prior: Any
    covars_weight: Any

    _settings = attrgetter("n_components", "_n_features", "implementation", "covariance_type")

    @property
    def _kind(self) -> kinds.Kind:
        return KINDS[_arguments.one_of("covariance_type", self.covariance_type, KINDS)]

    @property
    def _axes(self) -> tuple[int, ...]:
        """The shape of the means, without the columns."""
        return (self.n_components,)

    def _options(self) -> dict[str, Any]:
        return {"kind": self._kind}

    def _checked(self, group: Group) -> Floats:
        if group is MEANS:
            return _arguments.shaped("means_", self.means_, (*self._axes, self._n_features))
        return super()._checked(group)

    def _pooled(self, values: Array) -> Emissions:
        family = super()._pooled(values)
        if not self.min_covar:
            return family
        floor, own = _checks.non_negative("min_covar", self.min_covar), family.parameters
        shape = own["covariances"].shape
        raised = floors.at_least(own["covariances"].reshape(-1, *shape[len(self._axes) :]), floor)
        return family.from_parameters(own | {"covariances": raised.reshape(shape)}, family.options)

    def _emission_prior(self, family: Any) -> dict[str, Any]:
        scatter, weight = self._covariance_prior(family.covariances.shape)
        prior = {
            "mean_weight": _arguments.per_component("means_weight", self.means_weight, self._axes),
            "scatter": scatter,
            "scatter_weight": weight,
            "min_variance": _checks.non_negative("min_covar", self.min_covar or 0),
        }
        prior = {key: values for key, values in prior.items() if np.count_nonzero(values)}
        if "mean_weight" in prior:
            shape = family.means.shape
            prior["mean"] = _arguments.hyperparameter(
                "means_prior", self.means_prior, shape, -np.inf
            )
        return prior

    def _covariance_prior(self, shape: tuple[int, ...]) -> tuple[Any, Any]:
        """The scatter and its weight, for covariances of this shape."""
        raise NotImplementedError
