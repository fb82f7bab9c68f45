"""A family for each column or group of columns."""

import operator
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, Self, SupportsIndex

import numpy as np

from chmm import _checks
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._emissions import priors
from chmm._emissions.base import Emissions, Prior
from chmm._emissions.compiled import CompiledFamily
from chmm._emissions.parts import outside_support
from chmm._typing import Array, Floats, Ints


class Independent(CompiledFamily):
    """Groups of columns that are independent given the state, each with its own family.

    Args:
        families: In the order of the columns. Each takes as many columns as it has.

    A member's parameters and prior keys go by its position, as in `"0.shapes"`. A prior key
    with no position goes to every member that takes it.
    """

    def __init__(self, families: Sequence[Emissions]) -> None:
        if not isinstance(families, Sequence) or not families:
            raise TypeError(f"families must be a non-empty list, not {families!r:.80}")
        for number, family in enumerate(families):
            if not isinstance(family, Emissions):
                raise TypeError(
                    f"families[{number}] must be a family such as chmm.Poisson(rates), "
                    f"not {family!r:.80}"
                )
            if family.n_states != families[0].n_states:
                raise ValueError(
                    f"families[{number}] has {family.n_states} states, "
                    f"but families[0] has {families[0].n_states}"
                )
        self._families = tuple(families)
        parts = [family._parts for family in families]
        self._parts = tuple(part for own in parts for part in own)
        self._columns = _slices([family.n_columns for family in families])
        self._sums = _slices([sum(part.n_statistics for part in own) for own in parts])
        self._reads_numbers = all(family._reads_numbers for family in families)
        self._fits_in_one_pass = all(family._fits_in_one_pass for family in families)
        self._has_jumps = any(family._has_jumps for family in families)
        self._has_quantiles = all(family._has_quantiles for family in families)
        self._sum_to_one = tuple(
            f"{n}.{name}" for n, family in enumerate(families) for name in family._sum_to_one
        )

    @property
    def prior_keys(self) -> tuple[str, ...]:  # type: ignore[override]
        keys = [(n, key) for n, family in enumerate(self._families) for key in family.prior_keys]
        return (*(f"{n}.{k}" for n, k in keys), *dict.fromkeys(k for _, k in keys))

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        return type(self), (self._families,)

    def __repr__(self) -> str:
        return f"<Independent: {', '.join(type(family).__name__ for family in self._families)}>"

    @property
    def families(self) -> tuple[Any, ...]:
        return self._families

    @property
    def n_states(self) -> int:
        return self._families[0].n_states

    @property
    def n_parameters(self) -> int:
        return sum(family.n_parameters for family in self._families)

    @property
    def collapsed(self) -> bool:
        return any(family.collapsed for family in self._families)

    @property
    def parameters(self) -> dict[str, Floats]:
        return {
            f"{number}.{name}": values
            for number, family in enumerate(self._families)
            for name, values in family.parameters.items()
        }

    @property
    def options(self) -> dict[str, Any]:
        return {"families": [(type(family), family.options) for family in self._families]}

    @classmethod
    def from_parameters(cls, parameters: Mapping[str, Any], options: Mapping[str, Any]) -> Self:
        members = enumerate(options["families"])
        return cls([kind.from_parameters(_own(parameters, n), own) for n, (kind, own) in members])

    @classmethod
    def pooled(cls, x: Array, n_states: int, families: Sequence[Any] = ()) -> Self:
        """`families` holds a class for each column, or else (class, n_columns[, options])."""
        groups = [_group(number, entry) for number, entry in enumerate(families)]
        rows = x.reshape(len(x), -1)
        if (total := sum(width for _, width, _ in groups)) != rows.shape[1]:
            raise ValueError(
                f"families covers {total} of the data's {rows.shape[1]} columns; pass a class for "
                "each, such as families=[chmm.Gamma, chmm.VonMises], or (class, n_columns)"
            )
        members = zip(groups, _slices([width for _, width, _ in groups]), strict=True)
        return cls(
            [
                kind.pooled(kind._for_pooling(_taken(rows, at)), n_states, **own)
                for (kind, _, own), at in members
            ]
        )

    def _priors(self, prior: Prior | None) -> Iterator[Prior | None]:
        priors.check_keys(self, prior)
        for number, family in enumerate(self._families):
            shared = {
                key: value for key, value in (prior or {}).items() if key in family.prior_keys
            }
            yield {**shared, **_own(prior or {}, number)} or None

    def _estimated(self, statistics: Floats, prior: Prior | None, frozen: Collection[str]) -> Self:
        members = enumerate(zip(self._families, self._sums, self._priors(prior), strict=True))
        held = dict.fromkeys(frozen)
        return type(self)(
            [family.updated(statistics[at], own, _own(held, n)) for n, (family, at, own) in members]
        )

    def log_prior(self, prior: Prior) -> float:
        members = zip(self._families, self._priors(prior), strict=True)
        return sum(family.log_prior(own) for family, own in members if own)

    def recentred(self, statistics: Floats, source: Self) -> Floats:
        members = zip(self._families, source._families, self._sums, strict=True)
        return np.concatenate([new.recentred(statistics[at], old) for new, old, at in members])

    def mean(self) -> Floats:
        return self._joined([family.mean() for family in self._families], (self.n_states,))

    def _mixed_mean(self, weights: Floats) -> Floats:
        means = [family._mixed_mean(weights) for family in self._families]
        return self._joined(means, weights.shape[:-1])

    def _joined(self, means: list[Floats], axes: tuple[int, ...]) -> Floats:
        members = zip(self._families, means, strict=True)
        joined = np.concatenate([own.reshape(*axes, f.n_columns) for f, own in members], axis=-1)
        return joined if self.n_columns > 1 else joined[..., 0]

    def _tails(self, x: Floats) -> tuple[Floats, Floats]:
        members = zip(self._families, self._columns, strict=True)
        below, above = zip(*(family._tails(x[:, at]) for family, at in members), strict=True)
        return np.concatenate(below, axis=2), np.concatenate(above, axis=2)

    def sample(self, states: Ints, rng: "np.random.Generator") -> Array:
        columns = [family.sample(states, rng) for family in self._families]
        numeric = all(column.dtype.kind in "biuf" for column in columns)
        return np.column_stack([column if numeric else column.astype(object) for column in columns])

    def _members(self, values: Array) -> Iterator[tuple[Emissions, Array]]:
        rows = values.reshape(len(values), self.n_columns)
        for family, at in zip(self._families, self._columns, strict=True):
            yield family, _taken(rows, at)

    def _features(self, values: Array) -> Array:
        return np.hstack([family._features(own) for family, own in self._members(values)])

    def _scattered(self, values: Array, states: Ints, rng: "np.random.Generator") -> Self:
        members = [family._scattered(own, states, rng) for family, own in self._members(values)]
        return self if all(map(operator.is_, members, self._families)) else type(self)(members)

    def _order_keys(self) -> Floats:
        return np.hstack([family._order_keys() for family in self._families if family.parameters])

    @property
    def _alphabets(self) -> tuple[Any, ...]:
        return tuple(alphabet for family in self._families for alphabet in family._alphabets)

    def _read(self, x: Any) -> Batch:
        batch = Batch.of(x, self.n_columns)
        self._check_shape(batch.values, self.n_columns)
        if self._reads_numbers or batch.encoded:
            return batch.with_values(as_numbers(batch.values))
        members = self._members(batch.values)
        columns = [family._read(batch.with_values(own)).values for family, own in members]
        return batch.with_codes(np.ascontiguousarray(np.column_stack(columns), dtype=np.float64))

    def _rejection(self, batch: Batch) -> ValueError:
        if error := outside_support(self._supports, batch):
            return error
        for family, own in self._members(batch.values):
            try:
                family.log_density(batch.with_values(as_numbers(own)))
            except ValueError as error:
                return error
        return super()._rejection(batch)


def _slices(sizes: list[int]) -> list[slice]:
    return [slice(*pair) for pair in pairwise(accumulate(sizes, initial=0))]


def _taken(rows: Array, columns: slice) -> Array:
    return rows[:, columns.start if columns.stop == columns.start + 1 else columns]


def _own(named: Mapping[str, Any], number: int) -> dict[str, Any]:
    prefix = f"{number}."
    return {key.removeprefix(prefix): item for key, item in named.items() if key.startswith(prefix)}


def _group(number: int, entry: Any) -> tuple[type[Emissions], int, Mapping[str, Any]]:
    kind, *rest = entry if isinstance(entry, tuple | list) and entry else (entry,)
    if not (isinstance(kind, type) and issubclass(kind, Emissions)) or len(rest) > 2:
        raise TypeError(
            f"families[{number}] must be a class such as chmm.Gamma, or "
            f"(class, n_columns[, options]), not {entry!r:.80}"
        )
    width = _checks.whole_number(f"the columns of families[{number}]", rest[0] if rest else 1, 1)
    return kind, width, rest[1] if len(rest) > 1 else {}
