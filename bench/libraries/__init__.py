"""One module for each library, behind one interface. Each is imported only when it is timed."""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from typing import Any, NamedTuple

from ..cases import Data, Model, Operation


class Call(NamedTuple):
    """One operation on one input, ready to time.

    `read` turns the result of `run` into the common answer, off the clock: the total
    log-likelihood, the concatenated states, the concatenated posteriors, or, for EM, the tuple
    (start, transitions, *emission parameters).
    """

    run: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: result

    def answer(self) -> Any:
        return self.read(self.run())


class Library(NamedTuple):
    name: str
    prepare: Callable[[Model, Data, Operation], Call | None]  # None: it cannot do that
    compiles_each_shape: bool = False


HMMLEARN_DEFAULT = "hmmlearn-log"
PEERS = ("dynamax", "dynamax-vmap", "deeptime", "hmmlearn", HMMLEARN_DEFAULT)


def load(name: str) -> Library:
    """Import a library. A name such as "hmmlearn-log" is a variant in the module "hmmlearn"."""
    module = import_module(f".{name.partition('-')[0]}", __name__)
    library: Library = {each.name: each for each in module.LIBRARIES}[name]
    return library
