"""Symbols from a finite alphabet."""

from collections.abc import Collection
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from chmm import _checks, _sampling
from chmm._arrays import as_numbers, as_objects
from chmm._batch import Batch
from chmm._emissions import priors
from chmm._emissions.alphabet import Alphabet
from chmm._emissions.base import Prior
from chmm._emissions.compiled import CompiledFamily
from chmm._emissions.parts import Part, Support
from chmm._engine import Distributions, pack_table, unpack_table
from chmm._sequences import Sequences
from chmm._typing import Array, Floats, Ints

MOST_TABLE_ENTRIES = 1 << 28


class Categorical(CompiledFamily):
    """Each state emits one of M symbols.

    Args:
        probs: Row j is state j's distribution over the symbols, shape (N, M).
        symbols: Any M distinct hashable values, such as `"ACGT"` or a list of words. By default
            the symbols are the numbers 0 to M - 1.

    A prior's `pseudocount`, a number or an array, is added to the counts of the symbols that
    are possible.
    """

    prior_keys = ("pseudocount",)
    _sum_to_one = ("probs",)
    _fits_in_one_pass = True

    def __init__(self, probs: Any, symbols: Any = None) -> None:
        probs = _checks.distributions("probs", probs, 2)
        alphabet = None if symbols is None else Alphabet.of(symbols)
        if alphabet is not None and len(alphabet) != probs.shape[1]:
            raise ValueError(
                f"there are {len(alphabet)} symbols, but probs has {probs.shape[1]} columns"
            )
        self._set(probs, alphabet)

    def _set(self, probs: Floats, alphabet: Alphabet | None) -> None:
        self._probs, self._alphabet = probs, alphabet
        self._reads_numbers = self._has_quantiles = alphabet is None
        n_states, n_symbols = probs.shape
        rule = f"the symbols are the whole numbers from 0 to {n_symbols - 1}"
        part = Part(
            "categorical",
            (Support(0, n_symbols - 1, True, rule),),
            n_statistics=(n_symbols + 1) * -(-n_states // 8) * 8,
            cost=4 * n_states,
            parameters=pack_table(probs),
            size=n_symbols,
            is_table=True,
        )
        self._parts = (part,)

    def __repr__(self) -> str:
        shown = f" ({self._alphabet.shown()})" if self._alphabet else ""
        return f"<Categorical: {self._probs.shape[1]} symbols{shown}>"

    @property
    def symbols(self) -> tuple[Any, ...] | None:
        """What each column of `probs` stands for, unless that is its own number."""
        return self._alphabet

    @property
    def options(self) -> dict[str, Any]:
        return {} if self._alphabet is None else {"symbols": self._alphabet}

    @property
    def _alphabets(self) -> tuple[Any, ...]:
        return (self._alphabet,)

    def _read(self, x: Any) -> Batch:
        alphabet = self._alphabet
        if alphabet is None or (isinstance(x, Batch) and x.encoded):
            return super()._read(x)
        batch = Batch.of(_unfolded(x, alphabet), 1)
        values = batch.values
        if alphabet.has_tuples and values.shape[1:] > (1,):
            values = as_objects(list(map(tuple, values.tolist())))
        self._check_shape(values, 1)
        return batch.with_codes(alphabet.encoded(batch.with_values(values.reshape(-1))))

    @property
    def probs(self) -> Floats:
        return self._probs.view()

    @property
    def n_states(self) -> int:
        return len(self._probs)

    @property
    def n_parameters(self) -> int:
        return int(np.count_nonzero(self._probs)) - self.n_states

    @property
    def parameters(self) -> dict[str, Floats]:
        return {"probs": self.probs}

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
    def pooled(
        cls, x: Array, n_states: int, symbols: Any = None, n_symbols: int | None = None
    ) -> Self:
        """The symbols are those in `x`, or for numbers 0 to the largest, unless they are given."""
        if symbols is not None and n_symbols is not None:
            raise ValueError("give symbols or n_symbols, not both")
        alphabet = None if symbols is None else Alphabet.of(symbols)
        if n_symbols is not None:
            size = _checks.whole_number("n_symbols", n_symbols, 1)
        elif alphabet := alphabet or Alphabet.found_in(x):
            size = len(alphabet)
        else:
            largest = np.fmax.reduce(as_numbers(x), axis=None, initial=0)
            size = int(largest) + 1 if largest < np.inf else 1
        if size * n_states > MOST_TABLE_ENTRIES:
            raise ValueError(
                f"{size:,} symbols are too many for {n_states} states; "
                "number them from 0, or list them in symbols="
            )
        return cls(np.full((n_states, size), 1 / size), alphabet)

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        family = type(self).__new__(type(self))
        counts = unpack_table(statistics, *self._probs.shape)
        probs = priors.dirichlet_mode(self, self._probs, counts, prior)
        family._set(_checks.frozen(probs), self._alphabet)
        return family

    def _counts(self, statistics: Floats) -> Floats:
        """A view of the statistics, shaped like `probs`, through which to edit them."""
        n_states, n_symbols = self._probs.shape
        return statistics.reshape(n_symbols + 1, -1)[:n_symbols, :n_states].T

    def log_prior(self, prior: Prior) -> float:
        return priors.log_dirichlet(self, self._probs, prior)

    def mean(self) -> Floats:
        symbols = self._alphabet or range(self._probs.shape[1])
        if not all(isinstance(symbol, Real) for symbol in symbols):
            raise TypeError("the symbols are not numbers, so they have no mean")
        return self._probs @ np.array(symbols, dtype=np.float64)

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        places = np.fmin(np.fmax(np.floor(x[:, 0]) + 1, 0), self._probs.shape[1]).astype(np.int64)
        below, above = (sums.take(places, axis=0)[..., None] for sums in self._running_sums)
        return below, above

    @cached_property
    def _running_sums(self) -> tuple[Floats, Floats]:
        """Row k sums the symbols before k, and those from k on."""
        padded = np.pad(self._probs.T, ((1, 1), (0, 0)))
        return padded.cumsum(axis=0), np.ascontiguousarray(padded[:0:-1].cumsum(axis=0)[::-1])

    @cached_property
    def _distributions(self) -> Distributions:
        return _sampling.row_distributions(self._probs)

    def sample(self, states: Ints, rng: "np.random.Generator") -> Array:
        drawn = _sampling.draw_from_rows(self._distributions, states, rng)
        return drawn if self._alphabet is None else self._alphabet.array[drawn]


def _unfolded(x: Any, alphabet: Alphabet) -> Any:
    """The alphabet says whether text and tuples are steps or sequences."""
    if isinstance(x, str | bytes):
        if not alphabet.are_letters:
            raise TypeError(f"the symbols are not letters, so give a list of them, not {x!r:.80}")
        # One byte for each letter, where four would otherwise be needed.
        return x.encode("ascii") if isinstance(x, str) and x.isascii() else x
    if not isinstance(x, list | tuple) or not x:
        return x
    if isinstance(x[0], list):
        return Sequences(map(as_objects, x)) if len(x[0]) != 1 and alphabet.has_tuples else x
    if isinstance(x[0], tuple):
        return as_objects(x) if alphabet.has_tuples else x
    texts = alphabet.are_letters and set(map(type, x)) <= {str, bytes}
    return Sequences(x) if texts and set(map(len, x)) != {1} else x
