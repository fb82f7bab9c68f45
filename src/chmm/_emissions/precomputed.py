"""Log-likelihoods that were computed elsewhere."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm import _checks
from chmm._batch import Batch
from chmm._emissions.base import Prior
from chmm._emissions.columns import partly_missing
from chmm._emissions.compiled import CompiledFamily
from chmm._emissions.parts import Part, Support
from chmm._typing import Array, Floats

LOGS = Support(-np.inf, 1e290, False, "a log-likelihood is -inf or a number up to 1e290")


class Precomputed(CompiledFamily):
    """The input is itself a table of log-likelihoods, shape (T, N), as from a neural network.

    -inf rules a state out, and a row of NaN is a missing step. Training fits the chain alone.
    """

    _fits_in_one_pass = True

    def __init__(self, n_states: int) -> None:
        self._n_states = n = _checks.whole_number("n_states", n_states, 1)
        self._parts = (Part("precomputed", (LOGS,) * n, 0, 2 * n, parameters=np.zeros(1)),)

    def __repr__(self) -> str:
        return "<Precomputed>"

    @property
    def n_states(self) -> int:
        return self._n_states

    @property
    def parameters(self) -> dict[str, Floats]:
        return {}

    @property
    def options(self) -> dict[str, Any]:
        return {"n_states": self._n_states}

    @classmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        return cls(n_states)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        return self

    def _shape_hint(self, values: Array) -> str:
        return "Precomputed takes a log-likelihood for each state"

    def _rejection(self, batch: Batch) -> ValueError:
        uneven = partly_missing(batch.values)
        if not uneven.any():
            return super()._rejection(batch)
        return ValueError(
            f"{batch.place(int(uneven.argmax()))} is NaN for only some states; "
            "a missing step is NaN for all, and -inf rules a state out"
        )
