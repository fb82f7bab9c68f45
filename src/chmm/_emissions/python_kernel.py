"""Stands between the engine, which trusts shapes, and a family written in NumPy."""

from typing import TYPE_CHECKING, Any

import numpy as np

from chmm import _checks
from chmm._typing import Floats

if TYPE_CHECKING:
    from chmm._emissions.base import Emissions


class PythonKernel:
    """Its statistics are each state's weight, and then the family's own, flattened."""

    def __init__(self, family: "Emissions") -> None:
        self.family = family
        self.name = type(family).__name__
        self.n_states = _checks.whole_number(f"{self.name}.n_states", family.n_states, 1)
        self.n_columns = _checks.whole_number(f"{self.name}.n_columns", family.n_columns, 1)
        self.shape: tuple[int, ...] | None = None
        self.n_statistics = 0
        if sum("statistics" in vars(base) for base in type(family).__mro__) > 1:
            rows, _ = self._seen(np.zeros((0, self.n_columns)))
            empty = self._array("statistics", family.statistics(rows, np.zeros((0, self.n_states))))
            self.shape = empty.shape
            self.n_statistics = self.n_states + empty.size

    def _seen(self, x: Floats) -> tuple[Floats, Any]:
        """The rows that are not wholly missing, as the family takes them, and their index."""
        missing = np.isnan(x)
        seen = np.flatnonzero(~missing.all(axis=1)) if missing.any() else slice(None)
        return (x[:, 0] if self.n_columns == 1 else x)[seen], seen

    def _array(self, method: str, result: Any, shape: tuple[int, ...] | None = None) -> Floats:
        try:
            array = np.asarray(result)
        except ValueError:
            raise ValueError(
                f"{self.name}.{method} must give one array, not {result!r:.80}"
            ) from None
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{self.name}.{method} must give real numbers, not {result!r:.80}")
        if shape is not None and array.shape != shape:
            raise ValueError(f"{self.name}.{method} gave shape {array.shape}, not {shape}")
        return np.asarray(array, dtype=np.float64, order="C")

    def log_density(self, x: Floats) -> Floats:
        rows, seen = self._seen(x)
        if not len(rows):
            return np.zeros((len(x), self.n_states))
        shape = (len(rows), self.n_states)
        logs = self._array("log_density", self.family.log_density(rows), shape)
        if not logs.max() < np.inf:
            row, state = np.argwhere(~(logs < np.inf))[0]
            raise ValueError(
                f"{self.name}.log_density gave {logs[row, state]} in state {state} for the "
                f"observation {rows[row]}, but a log-density is finite or -inf"
            )
        if len(rows) == len(x):
            return logs
        table = np.zeros((len(x), self.n_states))
        table[seen] = logs
        return table

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        if self.shape is None:
            return np.zeros(0)
        rows, seen = self._seen(x)
        weights = weights[seen]
        totals = np.ones(len(weights)) @ weights
        sums = self._array("statistics", self.family.statistics(rows, weights), self.shape)
        _checks.require_all(f"{self.name}.statistics", sums, np.isfinite(sums), "it must be finite")
        return np.concatenate((totals, sums.ravel()))

    def estimates(self, statistics: Floats) -> dict[str, Floats]:
        """The family's next parameters. A state with no weight keeps its own."""
        if self.shape is None:
            raise self.family._lacks("statistics(x, weights)", "be trained")
        idle = statistics[: self.n_states] == 0
        with np.errstate(divide="ignore", invalid="ignore"):
            given = self.family.estimate(statistics[self.n_states :].reshape(self.shape).copy())
        before = self.family.parameters
        if not hasattr(given, "keys") or set(given) != set(before):
            raise ValueError(f"{self.name}.estimate must give a dict with the keys {list(before)}")
        after = {}
        for name, old in before.items():
            method = f"estimate()[{name!r}]"
            after[name] = new = self._array(method, given[name], np.shape(old)).copy()
            if new.shape[:1] == idle.shape:
                new[idle] = np.asarray(old)[idle]
            _checks.require_all(f"{self.name}.{method}", new, np.isfinite(new), "it must be finite")
        return after
