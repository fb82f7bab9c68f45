"""The names that a model takes from its training data."""

import inspect
from typing import Any

from chmm._alignment import names_in
from chmm._arrays import NotNumbersError
from chmm._batch import Batch
from chmm._emissions.base import Emissions
from chmm._frames import are_frames, library_of
from chmm._model import HMM
from chmm._names import listed
from chmm._sequences import Sequences, table_of


def with_columns_of(model: HMM, x: Any) -> HMM:
    """A model without names for its columns takes those of a frame."""
    if are_frames(x):
        x = x[0]
    table = x._table if isinstance(x, Sequences) else library_of(x) and table_of(x)
    columns = table.columns if table else None
    if model.columns or not columns or len(columns) != model.emissions.n_columns:
        return model
    return model._named(model._names._replace(columns=columns))


def state_names(argument: str, labels: Any, n_states: int | None) -> tuple[str, ...] | None:
    """The names among the labels, and then made-up ones for the states that never occur."""
    names = None if labels is None else names_in(Batch.of(labels, 1))
    if names is None or n_states is None:
        return names
    if len(names) > n_states:
        raise ValueError(
            f"n_states is {n_states}, but {argument} names {len(names)} states: {listed(names)}"
        )
    spare = (name for k in range(len(names), 2 * n_states) if (name := f"state {k}") not in names)
    return (*names, *spare)[:n_states]


def pooled(family: type[Emissions], batch: Batch, n_states: int, options: Any) -> Emissions:
    """The family's start for this data. A column that is not numbers is named in the error."""
    if options:
        _require_known(family, options)
    try:
        return family.pooled(family._for_pooling(batch.values), n_states, **options)
    except NotNumbersError as error:
        if batch.table is None:
            raise
        from chmm._frames.reading import blamed

        raise blamed(batch.table, error) from None


def _require_known(family: type[Emissions], options: Any) -> None:
    """Trainers hand on every keyword that is not theirs, so a slip ends up here."""
    own = list(inspect.signature(family.pooled).parameters.values())[2:]
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in own):
        return
    names = [parameter.name for parameter in own]
    for name in options:
        if name not in names:
            raise TypeError(
                f"{name!r} is neither an argument of this call nor an option of "
                f"{family.__name__}, which takes {', '.join(names) or 'none'}"
            )
