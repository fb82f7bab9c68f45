"""The conjugate prior of normal components."""

from typing import NamedTuple, Self

import numpy as np

from chmm import _checks
from chmm._emissions.base import Prior
from chmm._emissions.normal import kinds
from chmm._emissions.normal.components import Components
from chmm._typing import Floats

KEYS = (
    "mean",
    "mean_weight",
    "scatter",
    "scatter_weight",
    "min_variance",
    "pseudocount",
)


def hyperparameter(prior: Prior, key: str, shape: tuple[int, ...], signed: bool = False) -> Floats:
    least = -np.inf if signed else 0
    return _checks.broadcast(f"prior[{key!r}]", prior.get(key, 0.0), shape, least)


class NormalPrior(NamedTuple):
    """Each array has one row for each component. Tied components split theirs equally."""

    mean: Floats
    mean_weight: Floats
    scatter: Floats
    scatter_weight: Floats
    min_variance: float

    @classmethod
    def of(cls, prior: Prior, components: Components) -> Self:
        if "mean" not in prior and np.any(prior.get("mean_weight", 0)):
            raise ValueError("the prior has a 'mean_weight' but no 'mean'")
        mean = hyperparameter(prior, "mean", components.shown_means.shape, signed=True)
        shape = components.shown_covariances.shape
        scatter = hyperparameter(prior, "scatter", shape, signed=components.full)
        scatter = scatter.reshape(components.covariances.shape)
        if components.full:
            if np.ndim(prior.get("scatter", 0)) == 0:
                scatter = scatter * np.eye(shape[-1])
            scatter = (scatter + scatter.swapaxes(1, 2)) / 2
            variances = kinds.diagonals(scatter)
            _checks.require_all("prior['scatter']", variances, variances >= 0, "it is a variance")
        share = 1 / components.axes[-1] if kinds.is_tied(components.kind) else 1
        return cls(
            mean.reshape(components.means.shape),
            hyperparameter(prior, "mean_weight", components.axes).reshape(-1, 1),
            scatter * share,
            hyperparameter(prior, "scatter_weight", components.axes, True).reshape(-1, 1) * share,
            _checks.non_negative("prior['min_variance']", prior.get("min_variance", 0)),
        )

    def scatter_about(self, means: Floats) -> Floats:
        gap = (means - self.mean) * np.sqrt(self.mean_weight)
        return self.scatter + (
            gap[:, :, None] * gap[:, None] if self.scatter.ndim == 3 else gap * gap
        )

    def log_density(self, components: Components) -> float:
        scatter, whiteners = self.scatter_about(components.means), components.whiteners
        whitened = whiteners @ scatter if components.full else whiteners * scatter
        log_roots = np.log(kinds.diagonals(components.roots))
        return float(-(self.scatter_weight * log_roots).sum() - (whitened * whiteners).sum() / 2)
