"""Training data in batches, which need not fit in memory or lie on this machine."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any, Generic, TypeVar

from chmm._model import HMM
from chmm._results import Counts
from chmm._training.data import Data, Paths, Steps

Result = TypeVar("Result")
NO_DATA = "x has no observations to train on"


class Source(ABC):
    """Batches of whole sequences that a trainer can visit again and again."""

    threads: int | None = None
    """The most threads for each task unless the caller says. A parallel source lowers it."""

    @abstractmethod
    def map(self, task: Callable[[int, Any], Result]) -> Iterable[Result]:
        """Give `task(number, batch)` for every batch, in order, numbering them from 0.

        A batch is one sequence, many, or a `Data`. Tasks and their results are small and
        pickle, so a task may run wherever its batch is.
        """


class Batches(Source):
    """Batches that are read one at a time, once for each iteration.

    Args:
        batches: A collection that can be iterated repeatedly, or a function that returns a new
            iterator. Each batch is one sequence, many, or a `Data`.
    """

    def __init__(self, batches: Iterable[Any] | Callable[[], Iterable[Any]]) -> None:
        if isinstance(batches, Iterator) or not (
            callable(batches) or isinstance(batches, Iterable)
        ):
            raise TypeError(
                "batches must be iterable more than once, like a list, or be a function that "
                f"returns a new iterator; it is {batches!r:.80}"
            )
        self._batches = batches
        self._count: int | None = None

    def map(self, task: Callable[[int, Any], Result]) -> Iterator[Result]:
        batches, count = self._batches, 0
        for batch in batches if isinstance(batches, Iterable) else batches():
            yield task(count, batch)
            count += 1
        before, self._count = self._count, count
        if before and not count:
            raise ValueError(f"the batches numbered {before} on one pass and 0 on the next")


class Task(Generic[Result]):
    """Hands a function each batch as a `Data`, and names the batch in its errors."""

    def __init__(self, function: Callable[[int, Data], Result]) -> None:
        self._function = function

    def __call__(self, number: int, batch: Any) -> Result:
        try:
            return self._function(number, batch if isinstance(batch, Data) else Data(batch))
        except (TypeError, ValueError) as error:
            error.add_note(f"This is in batch {number}.")
            raise


class Passes:
    """Does what `Steps` does, with one pass over a source for all the models."""

    def __init__(self, source: Source, threads: int | None) -> None:
        self.source, self.threads = source, threads
        self._task_threads = source.threads if threads is None else threads

    def counts(self, models: Sequence[HMM], over: Paths = "allowed") -> list[Counts]:
        return self._total(partial(_counts, models, self._task_threads, over), Counts.__add__)

    def scores(self, models: Sequence[HMM]) -> list[tuple[float, float]]:
        task = partial(_scores, models, self._task_threads)
        return self._total(task, lambda a, b: (a[0] + b[0], a[1] + b[1]))

    def _total(
        self, task: Callable[[int, Data], list[Result]], add: Callable[[Result, Result], Result]
    ) -> list[Result]:
        results = iter(self.source.map(Task(task)))
        if (first := next(results, None)) is None:
            raise ValueError(NO_DATA)
        return reduce(lambda totals, more: list(map(add, totals, more)), results, first)


def _counts(
    models: Sequence[HMM], threads: int | None, over: Paths, number: int, data: Data
) -> list[Counts]:
    return Steps.read(data, models[0], threads).counts(models, over)


def _scores(
    models: Sequence[HMM], threads: int | None, number: int, data: Data
) -> list[tuple[float, float]]:
    return Steps.read(data, models[0], threads).scores(models)


def gathered(x: Any, labels: Any, weights: Any) -> Data | Source:
    if isinstance(x, Iterator):
        raise TypeError("x can be read only once; pass a list, or chmm.Batches(function)")
    if not isinstance(x, Data | Source):
        return Data(x, labels, weights)
    if labels is not None or weights is not None:
        raise ValueError("with batches, labels and weights go in a chmm.Data for each batch")
    return x


def opened(data: Data | Source, model: HMM, threads: int | None) -> Steps | Passes:
    if isinstance(data, Source):
        return Passes(data, threads)
    steps = Steps.read(data, model, threads)
    if not steps.n_steps:
        raise ValueError(NO_DATA)
    return steps
