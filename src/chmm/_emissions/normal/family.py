"""The part of the emission protocol that is the same for every family of normal components."""

from collections.abc import Collection
from typing import Any, Self

from chmm._emissions import priors
from chmm._emissions.base import Prior
from chmm._emissions.compiled import CompiledFamily
from chmm._emissions.normal import estimation
from chmm._emissions.normal.components import Components
from chmm._emissions.normal.kinds import Kind
from chmm._emissions.normal.prior import KEYS, NormalPrior
from chmm._engine import normals
from chmm._typing import Floats


class NormalFamily(CompiledFamily):
    _components: Components
    _collapsed = False
    _has_jumps = False
    _has_counts = False
    """Whether the kernel weighs rows differently for the moments than for their count."""
    prior_keys: tuple[str, ...] = KEYS

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._components}>"

    @property
    def means(self) -> Floats:
        return self._components.shown_means

    @property
    def kind(self) -> Kind:
        """The constraint on the covariances, which training keeps."""
        return self._components.kind

    @property
    def n_states(self) -> int:
        return self._components.axes[0]

    @property
    def options(self) -> dict[str, Any]:
        return {"kind": self.kind}

    @property
    def collapsed(self) -> bool:
        return self._collapsed

    def log_prior(self, prior: Prior) -> float:
        return self._prior(prior).log_density(self._components)

    def recentred(self, statistics: Floats, source: Self) -> Floats:
        old = source._components
        return normals.recentred(statistics, old.means, old.covariances, self._components.means)

    def _prior(self, prior: Prior) -> NormalPrior:
        priors.check_keys(self, prior)
        return NormalPrior.of(prior, self._components)

    def _successor(
        self, statistics: Floats, prior: Prior | None, frozen: Collection[str], spread: str
    ) -> Self:
        """A family with new components, for the caller to finish. `spread` names its own."""
        family = type(self).__new__(type(self))
        family._components, family._collapsed = estimation.estimated(
            self._components,
            statistics,
            self._prior(prior) if prior else None,
            "means" in frozen,
            spread in frozen,
            self._has_counts,
        )
        return family
