"""What the families that have a kernel share."""

from collections.abc import Collection
from typing import Any, Self, SupportsIndex

from chmm._emissions import priors
from chmm._emissions.base import Emissions, Prior
from chmm._emissions.parts import Part
from chmm._typing import Array, Floats


class CompiledFamily(Emissions):
    """A subclass sets `_parts`, and has `_estimated` for `updated` and `_tails` for `cdf`."""

    _parts: tuple[Part, ...] = ()

    def __init_subclass__(cls) -> None:
        built_in = next(base for base in cls.__mro__ if _is_built_in(base))
        if built_in is not cls and {"log_density", "statistics"} & set(vars(cls)):
            raise TypeError(
                f"{built_in.__name__} is compiled and would ignore {cls.__name__}'s methods; "
                "subclass chmm.Emissions instead"
            )

    def __setattr__(self, name: str, value: Any) -> None:
        if name[:1] != "_" and _is_built_in(type(self)):
            raise AttributeError(f"{type(self).__name__} is immutable, so {name!r} cannot be set")
        object.__setattr__(self, name, value)

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self).from_parameters, (self.parameters, self.options)

    @property
    def n_columns(self) -> int:
        count = 0
        for part in self._parts:
            count += len(part.supports)
        return count

    def log_density(self, x: Any) -> Any:
        """The log-density of each step in each state, shape (T, N)."""
        return self._evaluated(x)

    @classmethod
    def _for_pooling(cls, values: Array) -> Array:
        return values

    def updated(
        self, statistics: Floats, prior: Prior | None = None, frozen: Collection[str] = ()
    ) -> Self:
        if prior:
            priors.check_keys(self, prior)
        if frozen and self._freezes_all(frozen):
            return self
        return self._estimated(statistics, prior, frozen)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        """`updated`, once the names are checked, and unless everything is frozen."""
        raise self._lacks("_estimated(statistics, prior, frozen)", "be trained")

    def cdf(self, x: Any) -> Any:
        """The probability of at most each value in each state, shape (T, N) or (T, N, D).

        Each column is taken alone, and a missing cell gives NaN.
        """
        return self._cumulative(x)

    @property
    def _has_cdf(self) -> bool:
        return type(self)._tails is not Emissions._tails

    def _shape_hint(self, values: Array) -> str:
        return "for many sequences use chmm.Sequences"


def _is_built_in(family: type) -> bool:
    return family.__module__.startswith("chmm.")
