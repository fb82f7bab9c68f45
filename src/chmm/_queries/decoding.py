"""Scoring a given path, and decoding by largest posteriors."""

from typing import Any

import numpy as np

from chmm import _checks, _engine, _inference, _transitions
from chmm._batch import Batch
from chmm._chain import paths
from chmm._engine import Op, trellis
from chmm._model import HMM
from chmm._queries import tables
from chmm._results import Path
from chmm._typing import Floats, Ints

SHORT_ROW = 16


def log_joint(model: HMM, batch: Batch, states: Any, threads: int | None) -> Any:
    path = paths.matching(states, batch, model.n_states, model.states)
    return batch.per_sequence(_joint_scores(model, batch, path, threads))


def _joint_scores(model: HMM, batch: Batch, path: Ints, threads: int | None) -> Floats:
    emitted = np.empty(len(path))
    for rows, table in tables.emission_blocks(model, batch, threads):
        cells = np.arange(0, table.size, model.n_states) + path[rows]
        table.take(cells, out=emitted[rows], mode="clip")  # which skips a copy
    return model.chain._logs.scores(path, batch.bounds, emitted)


def posterior_path(model: HMM, batch: Batch, threads: int | None) -> Path[Any, Any]:
    gains = _inference.state_table(model, batch)
    _inference.answer(model, Op.posteriors, batch, threads, gains)
    path = np.empty(len(gains), dtype=np.int64)
    for rows in tables.row_blocks(len(gains), model.n_states):
        if model.n_states < SHORT_ROW:
            trellis.largest_in_rows(gains[rows], path[rows])
        else:
            path[rows] = gains[rows].argmax(axis=1)
    scores = _joint_scores(model, batch, path, threads)
    if (scores == -np.inf).any():
        # Viterbi with the posteriors as scores, where every possible step is free.
        for rows, table in tables.emission_blocks(model, batch, threads):
            np.copyto(gains[rows], table, where=table == -np.inf)
        moves = model.transitions
        free = tables.weighted(
            np.sign(model.start),
            _transitions.with_entries(moves, np.sign(_transitions.entries(moves))),
            None if model.end is None else np.sign(model.end),
        )
        _engine.run(free, Op.path, gains, batch.bounds, path, threads=_checks.thread_count(threads))
        scores = _joint_scores(model, batch, path, threads)
    return Path(batch.per_step(path), batch.per_sequence(scores))
