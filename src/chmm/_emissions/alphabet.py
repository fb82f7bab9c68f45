"""From symbols of any hashable kind to their numbers."""

from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np

from chmm._arrays import is_missing
from chmm._batch import Batch
from chmm._engine.symbols import encode_objects, encode_points
from chmm._typing import Array

BLOCK = 1 << 16  # symbols that become Python objects at once
UNKNOWN = 255
LONGEST_WORD = 24  # on average; longer text that never repeats is more likely whole sequences


class Alphabet(tuple[Any, ...]):
    """Distinct symbols in order. It keeps its tables from one model to the next."""

    @classmethod
    def of(cls, symbols: Any) -> Self:
        if isinstance(symbols, cls):
            return symbols
        if not hasattr(symbols, "__iter__") or isinstance(symbols, set | frozenset):
            raise TypeError(f"symbols must be a list or a string, in order, not {symbols!r:.80}")
        given = symbols.decode("latin-1") if isinstance(symbols, bytes) else symbols
        self = cls(s.item() if isinstance(s, np.generic) else s for s in given)
        try:
            numbers = self.numbers
        except TypeError as error:
            raise TypeError(f"symbols must be hashable: {error}") from None
        for number, symbol in enumerate(self):
            if is_missing(symbol):
                raise ValueError(f"symbols[{number}] is {symbol!r}, which means a missing value")
            if numbers[symbol] != number:
                raise ValueError(f"symbols[{number}] is {symbol!r:.80}, which occurs again later")
        return self

    @classmethod
    def found_in(cls, values: Array) -> Self | None:
        """The sorted symbols of some data, or None if it holds only numbers."""
        if values.dtype.kind in "biuf":
            return None
        flat = values.compressed() if hasattr(values, "compressed") else values.reshape(-1)
        if (points := _code_points(flat)) is not None:
            return cls.of(map(chr, np.flatnonzero(np.bincount(points))))
        try:
            seen = [symbol for symbol in set(flat.tolist()) if not is_missing(symbol)]
        except TypeError as error:
            raise TypeError(f"symbols must be hashable: {error}") from None
        if all(isinstance(symbol, Real | np.bool_) for symbol in seen):
            return None
        if len(seen) == len(flat) and sum(len(str(s)) for s in seen) > LONGEST_WORD * len(seen):
            raise ValueError(
                "each of these long strings would be one symbol; "
                "for sequences of letters use chmm.Sequences(x), or else pass symbols="
            )
        try:
            return cls.of(sorted(seen))
        except TypeError:
            return cls.of(sorted(seen, key=repr))

    def __reduce__(self) -> tuple[Any, ...]:
        return Alphabet, (tuple(self),)

    @cached_property
    def numbers(self) -> dict[Any, int]:
        return {symbol: number for number, symbol in enumerate(self)}

    @cached_property
    def are_letters(self) -> bool:
        return all(isinstance(symbol, str) and len(symbol) == 1 for symbol in self)

    @cached_property
    def has_tuples(self) -> bool:
        return any(isinstance(symbol, tuple) for symbol in self)

    @cached_property
    def array(self) -> Array:
        if self.are_letters or all(type(s) is int and abs(s) < 2**63 for s in self):
            return np.array(self)
        return np.fromiter(self, dtype=object, count=len(self))

    @cached_property
    def _table(self) -> Array | None:
        """Each letter's or small integer's number, if the alphabet is short and has no others."""
        points = [ord(symbol) for symbol in self] if self.are_letters else list(self)
        if len(self) >= UNKNOWN or not all(type(p) is int and 0 <= p < 1 << 17 for p in points):
            return None
        table = np.full(max(points) + 1, UNKNOWN, dtype=np.uint8)
        table[points] = range(len(points))
        return table

    def is_one_step(self, item: Any) -> bool:
        """Whether text or a tuple is a symbol here, rather than a sequence of them."""
        if isinstance(item, str | bytes):
            return len(item) == 1 or not self.are_letters
        return not isinstance(item, tuple) or self.has_tuples

    def encoded(self, batch: Batch) -> Array:
        """The number of each symbol of a flat batch, with NaN for a missing one."""
        values = batch.values
        if self._table is not None and type(values) is np.ndarray:
            points = _code_points(values) if self.are_letters else _unsigned(values)
            if points is not None:
                small = np.empty(len(values), dtype=np.uint8)
                if encode_points(points, self._table, small) < 0:
                    return small
        codes = np.empty(len(values), dtype=np.int32)
        for first in range(0, len(values), BLOCK):
            block = values[first : first + BLOCK]
            symbols = block.tolist()
            if self.are_letters and block.dtype.kind in "SO":
                symbols = [s.decode("latin-1") if type(s) is bytes else s for s in symbols]
            row = encode_objects(symbols, self.numbers, codes[first:], is_missing)
            if row >= 0:
                raise ValueError(
                    f"{batch.place(first + row)} is {symbols[row]!r:.80}, which is not among the "
                    f"model's {len(self):,} symbols: {self.shown()}"
                )
        return np.where(codes < 0, np.nan, codes) if len(codes) and codes.min() < 0 else codes

    def shown(self) -> str:
        return ", ".join([*(f"{symbol!r:.20}" for symbol in self[:6]), *["..."] * (len(self) > 6)])


def _code_points(values: Array) -> Array | None:
    kind, size = values.dtype.kind, values.dtype.itemsize
    if (kind, size) not in (("U", 4), ("S", 1)) or not values.dtype.isnative:
        return None
    return np.ascontiguousarray(values).view(f"u{size}")


def _unsigned(values: Array) -> Array | None:
    """Negative numbers wrap around to ones that no table holds."""
    if values.dtype.kind not in "iu":
        return None
    return np.ascontiguousarray(values, dtype=np.uint8 if values.dtype == np.uint8 else np.uint64)
