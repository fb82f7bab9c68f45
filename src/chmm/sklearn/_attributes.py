"""An estimator's public attributes, and the model that they describe."""

from collections.abc import Mapping
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from chmm import _checks
from chmm._batch import Batch
from chmm._emissions.base import Emissions
from chmm._model import HMM
from chmm._names import UNNAMED, Names
from chmm._typing import Floats
from chmm.sklearn import _arguments, _inputs
from chmm.sklearn._snapshot import Snapshot

if TYPE_CHECKING:

    class BaseEstimator:
        def __getstate__(self) -> dict[str, Any]: ...
        def get_params(self, deep: bool = True) -> dict[str, Any]: ...

    class NotFittedError(ValueError, AttributeError): ...
else:
    from sklearn.base import BaseEstimator
    from sklearn.exceptions import NotFittedError


class Group(NamedTuple):
    """One array of parameters."""

    letter: str
    """In `params` and `init_params`."""
    attribute: str
    name: str
    """In chmm's own interface."""


CHAIN = Group("s", "startprob_", "start"), Group("t", "transmat_", "transitions")


class Attributes(BaseEstimator):
    n_components: int
    implementation: str
    startprob_: Any
    transmat_: Any
    feature_names_in_: Any

    _family: ClassVar[type[Emissions]]
    _groups: ClassVar[tuple[Group, ...]]
    """The chain's, then the one that tells the states apart, then any others."""
    _arrays: ClassVar[Any]
    """Gets what the groups' attributes hold."""
    _settings: ClassVar[Any] = attrgetter("n_components", "_n_features", "implementation")
    """Gets all else that the model depends on."""

    _n_features: int | None = None
    _snapshot: Snapshot | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if "_groups" in vars(cls) and "_arrays" not in vars(cls):
            cls._arrays = attrgetter(*(group.attribute for group in cls._groups))

    def _keep(self, arguments: Mapping[str, Any]) -> None:
        """Store a constructor's arguments untouched, as `clone` needs."""
        for name, value in arguments.items():
            if name != "self":
                setattr(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_snapshot": None}

    def __sklearn_is_fitted__(self) -> bool:
        return all(self._held(group) is not None for group in self._groups)

    @property
    def n_features(self) -> int | None:
        """As it was set, or else as the parameters have it."""
        held = self._held(self._groups[2])
        if self._n_features is None and held is not None and np.ndim(held):
            return int(np.shape(held)[-1])
        return self._n_features

    @n_features.setter
    def n_features(self, count: int | None) -> None:
        self._n_features = count

    @property
    def n_features_in_(self) -> int:
        return int(self.to_hmm().emissions.n_columns)

    def to_hmm(self) -> HMM:
        """The `chmm.HMM` that the attributes describe at this moment."""
        try:
            settings, arrays = self._settings(self), self._arrays(self)
        except AttributeError:
            raise self._not_fitted() from None
        snapshot = self._snapshot
        if snapshot is None or not snapshot.matches(settings, arrays):
            if not self.__sklearn_is_fitted__():
                raise self._not_fitted()
            self._check_settings()
            model = self._assembled({group.name: self._checked(group) for group in self._groups})
            snapshot = self._snapshot = Snapshot(model, settings, arrays)
        return snapshot.model

    def _not_fitted(self) -> NotFittedError:
        missing = ", ".join(g.attribute for g in self._groups if self._held(g) is None)
        return NotFittedError(f"this {type(self).__name__} has no {missing}; call fit, or assign")

    def _check_settings(self) -> None:
        _checks.whole_number("n_components", self.n_components, 1)
        _arguments.one_of("implementation", self.implementation, ("log", "scaling"))
        if self._n_features is not None:
            _checks.whole_number("n_features", self._n_features, 1)

    def _held(self, group: Group) -> Any:
        return getattr(self, group.attribute, None)

    def _checked(self, group: Group) -> Floats:
        """An attribute as chmm takes it. Subclasses see to those that are not distributions."""
        n = self.n_components
        shape = {"start": (n,), "transitions": (n, n)}.get(group.name, (n, self._n_features))
        values = self._held(group)
        if n == 1 and len(shape) == 2 and values is not None:
            values = np.atleast_2d(values)
        return _arguments.distributions(group.attribute, values, shape)

    def _store(self, group: Group, values: Floats) -> None:
        setattr(self, group.attribute, values.copy())

    def _options(self) -> dict[str, Any]:
        """The family's arguments, other than its parameters."""
        return {}

    def _assembled(self, parameters: Mapping[str, Floats]) -> HMM:
        """From arrays that have been checked."""
        own = {group.name: parameters[group.name] for group in self._groups[2:]}
        emissions = self._family.from_parameters(own, self._options())
        return HMM._trusted(parameters["start"], parameters["transitions"], emissions, None)

    def _as_batch(self, x: Any, lengths: Any, n_columns: int | None, names: Names) -> Batch:
        return _inputs.as_batch(x, lengths, n_columns, names)

    def _names(self) -> Names:
        columns = vars(self).get("feature_names_in_")
        return UNNAMED if columns is None else Names(None, tuple(columns))

    def _read(self, model: HMM, x: Any, lengths: Any) -> Batch:
        return model._read(self._as_batch(x, lengths, model.emissions.n_columns, self._names()))
