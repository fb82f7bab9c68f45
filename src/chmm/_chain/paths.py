"""Reading, counting and scoring sequences of states."""

from collections.abc import Hashable, Iterator
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from chmm import _optional, _transitions
from chmm._alignment import aligned, categories_of
from chmm._arrays import NotNumbersError, as_numbers
from chmm._batch import Batch
from chmm._engine.graph import Graph
from chmm._names import distinct
from chmm._results import Path
from chmm._sequences import Sequences
from chmm._typing import Array, Floats, Ints, Matrix

Names: TypeAlias = tuple[Hashable, ...]

BLOCK = 1 << 20  # steps between two chances for Ctrl-C


def read(argument: str, paths: Any) -> Batch:
    """One path or many. A state is a scalar, so a nested list can only be many."""
    if isinstance(paths, Path):
        paths = paths.states
    if isinstance(paths, str | Iterator):
        paths = list(paths)
    if isinstance(paths, list | tuple) and paths and np.ndim(paths[0]):
        paths = Sequences(paths)
    batch = Batch.of(paths, 1)
    if batch.values.size != len(batch.values):
        raise ValueError(
            f"{argument} must hold one state for each step, but has shape {batch.values.shape}; "
            "for many sequences use chmm.Sequences"
        )
    return batch.with_values(batch.values.reshape(-1))


def checked_names(names: Any) -> Names:
    """Distinct strings or integers, as plain Python values."""
    return distinct("states", names, (str, int), "a string or integer")


def numbered(argument: str, batch: Batch, n_states: int, names: Names | None = None) -> Ints:
    """The number of the state at each step."""
    values = batch.values
    if names is not None and values.dtype.kind in "iu" and all(isinstance(n, str) for n in names):
        names = None  # a path from a model, which holds the states' places
    if names is not None:
        known = {name: number for number, name in enumerate(names)}
        numbers = np.fromiter(map(known.get, values.tolist(), repeat(-1)), np.int64, len(values))
        rule = f"the states are {names!r:.200}"
    elif values.dtype.kind in "biufO":
        rule = f"states are whole numbers from 0 to {n_states - 1}"
        try:
            numbers = as_numbers(values)
        except NotNumbersError:
            raise TypeError(f"{argument} holds {values.tolist()!r:.80}, but {rule}") from None
    else:
        raise TypeError(f"{argument} must hold numbers of states, but has type {values.dtype}")
    whole = numbers.dtype.kind != "f" or np.array_equal(numbers, np.floor(numbers))
    if len(numbers) and not (whole and numbers.min() >= 0 and numbers.max() < n_states):
        row = int(np.argmin((numbers >= 0) & (numbers < n_states) & (numbers == np.floor(numbers))))
        found = values[row : row + 1].tolist()[0]
        raise ValueError(f"{batch.place(row)} of {argument} is {found!r}, but {rule}")
    return numbers.astype(np.int64, copy=False)


def self_numbered(argument: str, batch: Batch, limit: int) -> tuple[Ints, Names | None]:
    """A path with no model at hand. A categorical column, as decoding gives, brings its names."""
    names = categories_of(batch)
    return numbered(argument, batch, len(names) if names else limit, names), names


def matching(states: Any, batch: Batch, n_states: int, names: Any = None) -> Ints:
    """A state for each step of a batch of observations."""
    given = aligned("states", read("states", states), batch, names)
    if not np.array_equal(given.bounds, batch.bounds):
        raise ValueError(
            f"states must have the lengths of x, {batch.lengths}, but has {given.lengths}"
        )
    return numbered("states", given, n_states)


def ends_of(bounds: Ints) -> tuple[Array, Ints, Ints]:
    """A mask of the sequences that are not empty, and the first and last row of each of those."""
    filled = bounds[1:] > bounds[:-1]
    return filled, bounds[:-1][filled], bounds[1:][filled] - 1


def count_moves(path: Ints, lasts: Ints, n: int, sparse: bool) -> Matrix:
    # A move out of a sequence's last step goes to a cell past the matrix.
    cells = path * n
    cells[:-1] += path[1:]
    cells[lasts] = n * n
    if not sparse:
        return np.bincount(cells, minlength=n * n + 1)[:-1].reshape(n, n).astype(np.float64)
    csr_array = _optional.require("scipy.sparse", "sparse=True").csr_array
    cells, counts = np.unique(cells, return_counts=True)
    return csr_array((counts[:-1].astype(np.float64), np.divmod(cells[:-1], n)), shape=(n, n))


def incoming(transitions: Matrix, end: Floats | None, logs: bool) -> Graph:
    """The links into each state, and then those into the end of a sequence."""
    n = transitions.shape[0]
    starts, sources, weights = _transitions.csr_arrays(_transitions.transposed(transitions))
    weights = np.append(weights, np.ones(n) if end is None else end)
    with np.errstate(divide="ignore"):
        weights = np.log(weights) if logs else weights
    return Graph(
        np.concatenate((starts, [len(weights)])), np.append(sources, np.arange(n)), weights
    )


class LogChain:
    """A chain's log probabilities. Without end probabilities, `end` is all zeros."""

    def __init__(self, start: Floats, transitions: Matrix, end: Floats | None) -> None:
        starts, columns, weights = _transitions.csr_arrays(transitions)
        with np.errstate(divide="ignore"):
            self.start = np.log(start)
            self.moves = Graph(starts, columns, np.log(weights))
            self.end = np.zeros(len(start)) if end is None else np.log(end)
        self.empty = 0.0 if end is None else -np.inf

    def scores(self, path: Ints, bounds: Ints, extra: Floats | None = None) -> Floats:
        """Each sequence's log probability, plus its sum of an `extra` term for each step."""
        filled, firsts, lasts = ends_of(bounds)
        terms = np.empty(len(path))
        for first in range(0, len(path), BLOCK):
            self.moves.look_up(path[first : first + BLOCK + 1], terms[first:])
        terms[lasts] = self.end[path[lasts]]
        if extra is not None:
            terms += extra
        scores = np.full(len(filled), self.empty)
        scores[filled] = np.add.reduceat(terms, firsts) + self.start[path[firsts]]
        return scores
