"""Pseudo-residuals: each observation's rank in its predicted distribution, as a normal score."""

from typing import Any

import numpy as np

from chmm import _inference, _optional, _sampling
from chmm._batch import Batch
from chmm._chain import paths
from chmm._engine import Op
from chmm._model import HMM
from chmm._queries import tables
from chmm._queries.sharing import share
from chmm._typing import Array, Floats, Seed

BLOCK = 1 << 15  # cells, so that the temporary arrays stay in the cache


def pseudo_residuals(model: HMM, batch: Batch, given: str, seed: Seed, threads: int | None) -> Any:
    if given not in ("past", "others"):
        raise ValueError(f"given must be 'past' or 'others', not {given!r:.80}")
    ndtri = _optional.require("scipy.special", "pseudo_residuals").ndtri
    family = model.emissions
    weights = _state_weights(model, batch, given, threads)
    x = batch.values.reshape(len(weights), family.n_columns)
    # Each cell begins as its place within the jump of a discrete distribution.
    scores = np.full(x.shape, 0.5)
    if seed is not None:
        # A stream of its own, as the same seed may have drawn the data.
        _sampling.generator(int(_sampling.generator(seed).integers(2**63))).random(out=scores)
    blocks = list(tables.row_blocks(len(x), model.n_states * family.n_columns, BLOCK))

    def score(first: int, last: int, stop: Array) -> None:
        for rows in blocks[first:last]:
            if stop[0]:
                return
            values = x[rows].astype(np.float64)
            below, above = family._mixed_tails(weights[rows], values)
            if family._has_jumps:
                before, after = family._mixed_tails(weights[rows], np.nextafter(values, -np.inf))
                below = before + scores[rows] * (below - before)
                above = after + scores[rows] * (above - after)
            # The smaller tail has the digits.
            scores[rows] = np.copysign(ndtri(np.minimum(below, above)), below - above)
            scores[rows][np.isnan(values)] = np.nan

    share(score, np.arange(len(blocks) + 1), 20 * BLOCK, threads)
    return batch.per_cell(scores if family.n_columns > 1 else scores[:, 0])


def _state_weights(model: HMM, batch: Batch, given: str, threads: int | None) -> Floats:
    """The probability of each state at each step, without that step's own observation."""
    if given == "past" and model.end is None:
        table = tables.filtered(model, batch, threads)
        for rows in reversed(list(tables.row_blocks(len(table) - 1, model.n_states, BLOCK))):
            table[1:][rows] = table[rows] @ model.transitions
        table[paths.ends_of(batch.bounds)[1]] = model.start
        return table
    # In logs, as a state too unlikely for float64 may be the only one that can go on.
    _inference.answer(model, Op.score, batch, threads, with_end=given == "others")
    table = tables.log_predicted(model, batch, threads)
    if given == "others":
        table += _inference.log_backward(model, batch, threads)
    with np.errstate(under="ignore"):
        for rows in tables.row_blocks(len(table), model.n_states, BLOCK):
            block = np.ascontiguousarray(table[rows].T)  # NumPy reduces short rows slowly
            block = np.exp(block - block.max(axis=0))
            table[rows] = (block / block.sum(axis=0)).T
    return table
