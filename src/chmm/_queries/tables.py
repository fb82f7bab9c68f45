"""Per-step tables that several questions build on."""

from collections.abc import Iterator

import numpy as np

from chmm import _checks, _engine, _inference, _transitions
from chmm._batch import Batch
from chmm._emissions.precomputed import Precomputed
from chmm._engine import Op, Prepared
from chmm._model import HMM
from chmm._typing import Floats, Matrix

BLOCK = 1 << 19  # cells of a table that are worked on at a time
PIECE = 128  # steps


def row_blocks(n_rows: int, row_size: int, cells: int = BLOCK) -> Iterator[slice]:
    size = max(1, cells // row_size)
    return (slice(first, min(first + size, n_rows)) for first in range(0, n_rows, size))


def emission_blocks(
    model: HMM, batch: Batch, threads: int | None
) -> Iterator[tuple[slice, Floats]]:
    """The log emissions of some rows at a time. Each table overwrites the one before."""
    room = None
    for rows in row_blocks(len(batch.values), model.n_states):
        values = batch.values[rows]
        room = _checks.new_result((len(values), model.n_states)) if room is None else room
        # Steps are independent here, so any cut will fill the lanes.
        bounds = np.append(np.arange(0, len(values), PIECE, dtype=np.int64), len(values))
        _inference.run(model, Op.emission_table, Batch(values, bounds, False), threads, room, batch)
        yield rows, room[: len(values)]


def weighted(
    start: Floats, moves: Matrix, end: Floats | None, model: HMM | None = None
) -> Prepared:
    """A chain of any weights, with a model's emissions or else a table of scores as input."""
    links = moves if isinstance(moves, np.ndarray) else _transitions.csr_arrays(moves)
    emissions = Precomputed(len(start)) if model is None else model.emissions
    return Prepared(start, links, end, emissions._parts)


def filtered(model: HMM, batch: Batch, threads: int | None, with_end: bool = False) -> Floats:
    table = _inference.state_table(model, batch)
    _inference.answer(model, Op.filter, batch, threads, table, with_end=with_end)
    return table


def log_predicted(model: HMM, batch: Batch, threads: int | None) -> Floats:
    """log α before each step's emission, which is log β of the chain with its links turned."""
    turned = weighted(model.start, _transitions.transposed(model.transitions), model.start, model)
    table, count = _inference.state_table(model, batch), _checks.thread_count(threads)
    _engine.run(turned, Op.backward_table, batch.values, batch.bounds, table, threads=count)
    return table
