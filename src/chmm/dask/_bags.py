"""A bag whose items are sequences."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from chmm import _optional
from chmm._results import Path
from chmm._sequences import Sequences
from chmm._training.data import Data
from chmm._training.sources import Task
from chmm.dask._partition import Partition, Place, naming_sequences

dask = _optional.require("dask", "chmm.dask")
bags = _optional.require("dask.bag", "chmm.dask")


class SequenceBag:
    """Each item is a sequence, a `Data` of one sequence, or a `Sequences`."""

    def __init__(self, bag: Any) -> None:
        self._bag = bag

    def partitions(self) -> Any:
        """A bag with a `Partition` in place of each partition that has any sequences."""
        numbers = bags.from_sequence(range(self._bag.npartitions), partition_size=1)
        return self._bag.map_partitions(_packed, numbers)

    def per_sequence(self, call: Callable[[Sequences], Any]) -> Any:
        return self.partitions().map(Visit(Task(partial(_scores, call)))).flatten()

    def per_step(self, call: Callable[[Sequences], Any]) -> Any:
        return self.partitions().map(Visit(Task(partial(_tables, call)))).flatten()

    def paths(self, call: Callable[[Sequences], Any]) -> Path[Any, Any]:
        both = self.partitions().map(Visit(Task(partial(_paths, call)))).flatten()
        return Path(both.pluck(0), both.pluck(1))


class Visit:
    """Runs a task on a `Partition`. Its own token saves Dask from hashing the models."""

    def __init__(self, task: Callable[[int, Data], Any]) -> None:
        self._task, self._token = task, uuid4().hex

    def __call__(self, partition: Partition) -> Any:
        return partition.visit(self._task)

    def __dask_tokenize__(self) -> str:
        return self._token


def _scores(call: Callable[[Sequences], Any], number: int, data: Data) -> Any:
    return call(_unlabelled(data)).tolist()


def _tables(call: Callable[[Sequences], Any], number: int, data: Data) -> Any:
    return list(call(_unlabelled(data)))


def _paths(call: Callable[[Sequences], Any], number: int, data: Data) -> Any:
    states, scores = call(_unlabelled(data))
    return list(zip(states, scores.tolist(), strict=True))


def _unlabelled(data: Data) -> Any:
    if data.labels is not None or data.weights is not None:
        raise TypeError("labels and weights are for training; take them off with bag.pluck(0)")
    return data.x


def _packed(items: Iterable[Any], numbers: Iterable[int]) -> list[Partition]:
    (number,), items = numbers, list(items)
    with naming_sequences(partial(Place, number)):
        data = _joined(items)
    return [Partition(number, data)] if len(data.x) else []


def _joined(items: list[Any]) -> Data:
    if len(items) == 1 and isinstance(items[0], Sequences):
        return Data(items[0])
    if not any(issubclass(kind, Data | Sequences) for kind in set(map(type, items))):
        return Data(Sequences(items))
    each = [one for item in items for one in _separated(item)]
    labels = weights = None
    if any(one.labels is not None for one in each):
        labels = Sequences([np.full(len(x), -1) if y is None else y for x, y, _ in each])
    if any(one.weights is not None for one in each):
        weights = [1 if one.weights is None else one.weights for one in each]
    return Data(Sequences([one.x for one in each]), labels, weights)


def _separated(item: Any) -> list[Data]:
    """A `Data` for each sequence in an item."""
    x, labels, weights = item if isinstance(item, Data) else Data(item)
    if not isinstance(x, Sequences):
        return [Data(x, labels, weights)]
    if labels is not None or weights is not None:
        raise TypeError("in a bag, a Data holds one sequence, with its labels and its weight")
    return list(map(Data, x))
