"""Names of states and of columns."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np


class Names(NamedTuple):
    """A model's names. None stands for plain numbering."""

    states: tuple[str, ...] | None = None
    columns: tuple[Any, ...] | None = None

    @classmethod
    def checked(cls, states: Any, n_states: int, columns: Any, n_columns: int) -> "Names":
        if states is not None:
            # A number must always mean a state's place, as it does in an array of results.
            states = distinct("states", states, (str,), "a string")
            _require_count("states", states, n_states)
        if columns is not None:
            columns = distinct("columns", [columns] if isinstance(columns, str) else columns)
            _require_count("columns", columns, n_columns)
        return cls(states, columns)


UNNAMED = Names()


def distinct(
    argument: str, names: Any, kinds: tuple[type, ...] = (object,), wanted: str = "hashable"
) -> tuple[Any, ...]:
    """Names as plain Python values."""
    if not hasattr(names, "__iter__") or isinstance(names, set | frozenset):
        raise TypeError(f"{argument} must be a list of names, not {names!r:.80}")
    plain = tuple(name.item() if isinstance(name, np.generic) else name for name in names)
    seen = set()
    for number, name in enumerate(plain):
        if not isinstance(name, kinds) or type(name).__hash__ is None:
            raise TypeError(f"{argument}[{number}] is {name!r:.80}, but a name is {wanted}")
        if name in seen:
            raise ValueError(f"{argument}[{number}] is {name!r:.80}, which is there already")
        seen.add(name)
    return plain


def require_one_order(states: Sequence[Any] | None, n_states: int, **parameters: Any) -> None:
    """Parameters go by position, so pandas labels that list the states otherwise are a mistake."""
    if not any(hasattr(values, "axes") for values in parameters.values()):
        return
    orders = {"the states": list(states or range(n_states))}
    for argument, values in parameters.items():
        for axis, labels in zip(("rows", "columns"), getattr(values, "axes", ()), strict=False):
            own = list(labels)
            for other, order in orders.items():
                if own != order and set(own) == set(order):
                    raise ValueError(
                        f"the {axis} of {argument} are {listed(own)}, but {other} are "
                        f"{listed(order)}; reindex them to one order"
                    )
            orders[f"the {axis} of {argument}"] = own


def _require_count(argument: str, names: tuple[Any, ...], count: int) -> None:
    if len(names) != count:
        raise ValueError(f"{argument} has {len(names)} names, but the model has {count} {argument}")


def places_of(wanted: Sequence[Any], present: Sequence[Any]) -> list[int]:
    """Where each wanted column is."""
    places = {name: place for place, name in enumerate(present)}
    if missing := [name for name in wanted if name not in places]:
        raise ValueError(
            f"the data lacks the column{'s' * (len(missing) > 1)} {listed(missing)}; "
            f"it has {listed(present)}"
        )
    if len(places) < len(present):
        counts = Counter(present)
        if repeated := [name for name in wanted if counts[name] > 1]:
            raise ValueError(f"the data has more than one column named {listed(repeated)}")
    return [places[name] for name in wanted]


def listed(names: Sequence[Any], most: int = 12) -> str:
    shown = ", ".join(f"{name!r:.40}" for name in names[:most]) or "none"
    return shown + f" and {len(names) - most:,} more" * (len(names) > most)
