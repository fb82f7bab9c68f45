"""Symbols from a finite alphabet."""

from collections.abc import Collection
from typing import Any, Self

import numpy as np

from chmm import _checks, _sampling
from chmm._arrays import as_numbers
from chmm._emissions import priors
from chmm._emissions.base import Emissions, Part, Prior, Support
from chmm._engine import pack_table
from chmm._typing import Array, Floats, Ints

MOST_TABLE_ENTRIES = 1 << 28


class Categorical(Emissions):
    """Each state emits one of the symbols 0 to M - 1.

    Args:
        probs: Row j is state j's distribution over the symbols, shape (N, M).

    A prior's `pseudocount`, a number or an array, is added to the counts of the symbols that
    are possible.
    """

    prior_keys = ("pseudocount",)
    _fits_in_one_pass = True

    def __init__(self, probs: Any) -> None:
        self._set(_checks.distributions("probs", probs, 2))

    def _set(self, probs: Floats) -> None:
        self._probs = probs
        n_states, n_symbols = probs.shape
        with np.errstate(divide="ignore"):
            logs = np.log(probs)
        rule = f"the symbols are the whole numbers from 0 to {n_symbols - 1}"
        part = Part(
            "categorical",
            (Support(0, n_symbols - 1, True, rule),),
            n_statistics=(n_symbols + 1) * -(-n_states // 8) * 8,
            cost=4 * n_states,
            parameters=pack_table(logs, 0.0),
            size=n_symbols,
            likelihoods=pack_table(probs, 1.0),
        )
        self._parts = (part,)

    def __repr__(self) -> str:
        return f"<Categorical: {self._probs.shape[1]} symbols>"

    @property
    def probs(self) -> Floats:
        return self._probs

    @property
    def n_states(self) -> int:
        return len(self._probs)

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self._probs)) - self.n_states

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"probs": self._probs}

    def _features(self, values: Array) -> Array:
        """A column for each symbol. In a large alphabet, the rarer ones share columns."""
        n_symbols = self._probs.shape[1]
        keys = np.nan_to_num(values.ravel(), nan=n_symbols).astype(np.intp)
        counts = np.bincount(keys, minlength=n_symbols + 1)[:-1]
        ranks, size = np.argsort(np.argsort(-counts, kind="stable")), min(n_symbols, 48)
        table = np.full((n_symbols + 1, size), np.nan, dtype=np.float32)
        table[:-1] = np.where(ranks < size, ranks, 32 + ranks % 16)[:, None] == np.arange(size)
        return table.take(keys, axis=0)

    def _order_keys(self) -> Floats:
        return np.column_stack((self._probs @ np.arange(self._probs.shape[1]), self._probs))

    @classmethod
    def pooled(cls, x: Array, n_states: int) -> Self:
        largest = np.fmax.reduce(as_numbers(x), axis=None, initial=0)
        if (float(largest) + 1) * n_states > MOST_TABLE_ENTRIES:
            raise ValueError(f"symbol {largest} is too large; number the symbols from 0")
        return cls(np.full((n_states, int(largest) + 1), 1 / (int(largest) + 1)))

    def updated(
        self, statistics: Floats, prior: Prior | None = None, frozen: Collection[str] = ()
    ) -> Self:
        if "probs" in frozen:
            return self
        n_states, n_symbols = self._probs.shape
        counts = statistics.reshape(n_symbols + 1, -1)[:n_symbols, :n_states].T
        family = type(self).__new__(type(self))
        family._set(_checks.frozen(priors.dirichlet_mode(self, self._probs, counts, prior)))
        return family

    def log_prior(self, prior: Prior) -> float:
        return priors.log_dirichlet(self, self._probs, prior)

    def sample(self, states: Ints, rng: "np.random.Generator") -> Ints:
        return _sampling.draw_from_rows(self._probs, states, rng)
