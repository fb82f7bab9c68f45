"""Paths besides the best: the runners-up, and draws from the posterior."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from chmm import _checks, _engine, _inference, _sampling
from chmm._batch import Batch
from chmm._engine import Op, trellis
from chmm._model import HMM
from chmm._queries import tables
from chmm._queries.sharing import share
from chmm._results import Path
from chmm._typing import Array, Floats, Ints, Seed

FIRST_ROOM = 1 << 25  # steps of paths; a larger k may just mean "all of them"


def best_paths(model: HMM, batch: Batch, k: int, threads: int | None) -> Any:
    k = _checks.whole_number("k", k, 1)
    n_steps = len(batch.values)
    best = np.empty(n_steps, dtype=np.int64)
    scores, _ = _inference.answer(model, Op.path, batch, threads, best)
    delta = _inference.state_table(model, batch)
    # Rows relative to their own step, so that one outlier does not swamp all the later ones.
    _inference.run(model, Op.filter, batch, threads, delta, best=True)
    # The spare rank shows at once when the paths have run out.
    most = min(k, model.n_states ** min(int(batch.lengths.max(initial=0)), 64) + 1)
    room = min(most, max(16, FIRST_ROOM // (n_steps + len(scores) + 1)))
    while True:
        paths, losses, counts = _ranked(model, batch, delta, best, room, threads)
        if room == most or not (counts == room).any():
            break
        room = min(most, 16 * room)
    if 2 * (deepest := int(counts.max(initial=0))) < room:
        paths, losses = paths[:deepest].copy(), losses[:, :deepest]
    as_path = partial(tuple.__new__, Path)  # skips a Python call for each
    spans = pairwise(batch.bounds.tolist())
    found = [
        list(map(as_path, zip(paths[:count, first:stop], logs, strict=False)))
        for (first, stop), count, logs in zip(
            spans, counts.tolist(), (scores[:, None] - losses).tolist(), strict=True
        )
    ]
    if batch.table is not None:
        found = [
            [Path(own.per_step(states), score) for states, score in ranked]
            for own, ranked in zip(batch.each(), found, strict=True)
        ]
    return found[0] if batch.single else found


def _ranked(
    model: HMM, batch: Batch, delta: Floats, best: Ints, k: int, threads: int | None
) -> tuple[Ints, Floats, Ints]:
    paths = _checks.new_result((k, len(best)), np.int64)
    paths[0] = best
    losses = _checks.new_result((len(batch.bounds) - 1, k), zeroed=True)
    counts, links = np.empty(len(losses), dtype=np.int64), model.chain._log_incoming

    def rank(first: int, last: int, stop: Array) -> None:
        bounds = batch.bounds[first : last + 1]
        trellis.rank_paths(
            links, delta, bounds, paths, losses[first:last], counts[first:last], stop
        )

    share(rank, batch.bounds, 2 * (model.n_states + k), threads)
    return paths, losses, counts


def sample_paths(model: HMM, batch: Batch, n: int, seed: Seed, threads: int | None) -> Any:
    n = _checks.whole_number("n", n)
    key = int(_sampling.generator(seed).integers(2**64, dtype=np.uint64))
    paths = _checks.new_result((n, len(batch.values)), np.int64)

    def draw(table: Floats, logs: bool) -> bool:
        links = model.chain._log_incoming if logs else model.chain._incoming

        def some_draws(first: int, last: int, stop: Array) -> bool:
            return trellis.draw_paths(
                links, table, logs, batch.bounds, paths, first, last, key, stop
            )

        def some_sequences(first: int, last: int, stop: Array) -> bool:
            bounds = batch.bounds[first : last + 1]
            return trellis.draw_paths(links, table, logs, bounds, paths, 0, n, key, stop)

        if len(batch.bounds) > min(n, 16) + 1:
            return all(share(some_sequences, batch.bounds, 5 * n + model.n_states, threads))
        return all(share(some_draws, np.arange(n + 1), 5 * len(table), threads))

    # The second try uses the same random numbers, or it would favour paths that pass the first.
    if not draw(tables.filtered(model, batch, threads, with_end=True), logs=False):
        draw(_relative_log_forward(model, batch, threads), logs=True)
    if batch.single:
        return paths
    return [paths[:, first:stop] for first, stop in pairwise(batch.bounds.tolist())]


def _relative_log_forward(model: HMM, batch: Batch, threads: int | None) -> Floats:
    """log α plus a constant for each step, so that an outlier does not use up the digits."""
    scores, table = _inference.state_table(model, batch), _inference.state_table(model, batch)
    for rows, block in tables.emission_blocks(model, batch, threads):
        np.subtract(block, block.max(axis=1, keepdims=True), out=scores[rows])
    chain = tables.weighted(model.start, model.transitions, model.end)
    count = _checks.thread_count(threads)
    _engine.run(chain, Op.forward_table, scores, batch.bounds, table, threads=count)
    return table
