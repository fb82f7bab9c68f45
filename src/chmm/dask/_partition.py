"""One partition's sequences, on the worker that holds them."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from chmm import _optional
from chmm._errors import ImpossibleSequenceError
from chmm._sequences import Sequences
from chmm._training.data import Data
from chmm._training.sources import Result


class Place(NamedTuple):
    """Where a sequence lies in a bag. Both numbers count from zero."""

    partition: int
    number: int

    def __repr__(self) -> str:
        return f"{self.number} of partition {self.partition}"


class Partition:
    """Whole sequences, joined once for every later pass."""

    def __init__(self, number: int, data: Data) -> None:
        self.number, self.data = number, data

    def __sizeof__(self) -> int:
        # Dask freely moves what looks small between workers, and never spills it.
        return sum(map(_n_bytes, self.data))

    def visit(self, task: Callable[[int, Data], Result]) -> Result:
        with naming_sequences(self._name):
            return task(self.number, self.data)

    def _name(self, sequence: int) -> Any:
        ids = self.data.x.ids
        return Place(self.number, sequence) if ids is None else ids[sequence]


def _n_bytes(held: Any) -> int:
    if isinstance(held, Sequences):
        held = held.values if held._table is None else held.to_table()
    return int(_optional.require("dask.sizeof", "chmm.dask").sizeof(held))


@contextmanager
def naming_sequences(name: Callable[[int], Any]) -> Iterator[None]:
    """Errors number a sequence within its partition, which alone would point to the wrong one."""
    try:
        yield
    except ImpossibleSequenceError as error:
        raise ImpossibleSequenceError(name(error.sequence), *error.args[1:]) from None
    except (TypeError, ValueError) as error:
        if len(error.args) == 1 and isinstance(text := error.args[0], str):
            error.args = (re.sub(r"(?<=sequence )\d+", lambda n: repr(name(int(n[0]))), text),)
        raise
