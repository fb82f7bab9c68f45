"""Yes-or-no observations."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm._emissions import columns, priors, tails
from chmm._emissions.base import Prior
from chmm._emissions.parts import Support
from chmm._typing import Array, Floats, Ints

BITS = Support(0, 1, True, "a Bernoulli observation is 0 or 1")


class Bernoulli(columns.ColumnFamily):
    """Each state emits 0 or 1 in each column, independently.

    Args:
        probs: The probability of a 1, shape (N,) or (N, D). Training keeps a 0 or a 1.

    A prior's `pseudocount`, a number or an array, is added to the counts of both outcomes.
    """

    prior_keys = ("pseudocount",)
    _fits_in_one_pass = True

    def __init__(self, probs: Any) -> None:
        probs = columns.bounded("probs", probs, 0, 1)
        self._keep(probs=probs)
        with np.errstate(divide="ignore"):
            self._set_linear("bernoulli", BITS, np.log(probs), np.log1p(-probs))

    @property
    def probs(self) -> Floats:
        return self._parameters["probs"].view()

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero((self.probs > 0) & (self.probs < 1)))

    @classmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        ones, counts = columns.column_sums(x, BITS)
        # Half a count keeps both outcomes possible, for a prior to act on.
        ones, zeros = np.maximum(ones, 0.5), np.maximum(counts - ones, 0.5)
        return cls(columns.for_each_state(ones / (ones + zeros), n_states))

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        pseudocounts = priors.entry(self, prior, "pseudocount", self._shape, 0)
        ones, zeros = self._linear_sums(statistics)
        return type(self)(priors.beta_mode(self.probs, ones, zeros, pseudocounts))

    def log_prior(self, prior: Prior) -> float:
        return priors.log_beta(self.probs, priors.entry(self, prior, "pseudocount", self._shape, 0))

    def mean(self) -> Floats:
        return self.probs

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        x, probs = x[:, None], tails.by_state(self.probs)
        return np.where(x < 1, 1 - probs, 1) * (x >= 0), np.where(x < 0, 1, probs) * (x < 1)

    def sample(self, states: Ints, rng: "np.random.Generator") -> Ints:
        probs = self.probs[states]
        return (rng.random(probs.shape) < probs).astype(np.int64)
