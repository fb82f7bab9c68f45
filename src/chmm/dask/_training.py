"""A Dask collection as the trainer's `Source`."""

from collections.abc import Callable
from typing import Any

import numpy as np  # noqa: F401  (the API reference looks `Seed` up here)

import chmm
from chmm._emissions.base import Emissions
from chmm._model import HMM
from chmm._training.data import Data
from chmm._training.naming import with_columns_of
from chmm._training.result import Fit
from chmm._training.sources import Result, Source
from chmm._typing import Seed
from chmm.dask._bags import Visit, dask
from chmm.dask._collections import collection, require_no_layout

LAYOUT = ("by", "columns", "order", "labels", "weights")


class Partitions(Source):
    """Training data that is read once and kept on the workers for as long as this object lives.

    Args:
        x: A Dask bag or DataFrame. A bag's item is a sequence, a `Data` of one sequence with its
            labels and weight, or a `Sequences`. The arguments from `by` to `weights` name a
            DataFrame's columns.
        by: The column of ids or a list of them. The index will do. An id's rows may lie anywhere.
        columns: The column of observations or a list of them. By default, all the others.
        order: A column to sort each sequence by. By default the steps are in the order of the rows.
        labels: The column of known states.
        weights: The column of each sequence's weight, which all its rows repeat.
        persist: False computes `x` again on every pass, so that it need not fit in memory.
    """

    threads = 1  # Dask already runs a task on each core

    def __init__(
        self,
        x: Any,
        *,
        by: Any = None,
        columns: Any = None,
        order: Any = None,
        labels: Any = None,
        weights: Any = None,
        persist: bool = True,
    ) -> None:
        data = collection(x, by=by, columns=columns, order=order, labels=labels, weights=weights)
        self._bag = data.partitions()
        if persist:
            self._bag = self._bag.persist(**_settings())

    def map(self, task: Callable[[int, Any], Result]) -> list[Result]:
        # In the order of the partitions, whichever finishes first, so sums repeat to the bit.
        return list(self._bag.map(Visit(task)).compute(**_settings()))


def _settings() -> dict[str, Any]:
    return {
        # A bag's own default would copy the data to new processes on every pass.
        "scheduler": None if dask.base.get_scheduler() else "threads",
        # A bag's optimiser rewrites the tasks of a DataFrame's shuffle, which then fails.
        "optimize_graph": False,
    }


def baum_welch(model: HMM, x: Any, **options: Any) -> Fit:
    """`chmm.baum_welch` on a bag, a DataFrame or `Partitions`.

    It takes the options of `Partitions` too. `threads` is for each task, and is 1 by default.
    """
    source = _source(x, options)
    if isinstance(model, HMM) and not model.columns:
        for columns in source.map(_columns)[:1]:
            model = with_columns_of(model, columns)
    return chmm.baum_welch(model, source, **options)


def _columns(number: int, data: Data) -> Any:
    """No sequences, but the names of their columns if they have any."""
    return data.x._table and data.x[:0]


def fit(x: Any, n_states: int, family: type[Emissions], seed: Seed = 0, **options: Any) -> Fit:
    """`chmm.fit` on a bag, a DataFrame or `Partitions`, whose options it takes too.

    It searches on a sample of bounded size in this process, and finishes on all the data.
    """
    source = _source(x, options)
    return chmm.fit(source, n_states, family, seed, **options)


def _source(x: Any, options: dict[str, Any]) -> Partitions:
    """Takes its own arguments out of `options`."""
    layout = {name: options.pop(name, None) for name in LAYOUT}
    if not isinstance(x, Partitions):
        return Partitions(x, **layout, persist=options.pop("persist", True))
    require_no_layout(layout, "a Partitions, which has been read already")
    return x
