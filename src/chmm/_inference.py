"""The engine's operations on a batch, with its failures turned into clear errors."""

from typing import TYPE_CHECKING, Any

import numpy as np

from chmm import _checks, _engine, _transitions
from chmm._batch import Batch
from chmm._engine import Op
from chmm._errors import ImpossibleSequenceError
from chmm._results import Counts
from chmm._typing import Array, Floats, Ints

if TYPE_CHECKING:
    from chmm._model import HMM


def run(
    model: "HMM",
    operation: int,
    batch: Batch,
    threads: int | None,
    output: Array | None = None,
    source: Batch | None = None,
    **options: Any,
) -> tuple[Floats, Floats]:
    """Each sequence's score, and the statistics if the operation counts.

    If the batch was cut or turned from the caller's `source`, a bad value is named there.
    """
    count = _checks.thread_count(threads)
    try:
        return _engine.run(
            model._prepared, operation, batch.values, batch.bounds, output, threads=count, **options
        )
    except _engine.BadObservationError:
        raise model.emissions._rejection(source or batch) from None


def answer(
    model: "HMM",
    operation: int,
    batch: Batch,
    threads: int | None,
    output: Array | None = None,
    **options: Any,
) -> tuple[Floats, Floats]:
    """Like `run`, for questions that an impossible sequence cannot answer."""
    scores, statistics = run(model, operation, batch, threads, output, **options)
    if len(scores) and scores[scores.argmin()] == -np.inf:
        sequence = int(scores.argmin())
        raise _impossibility(model, batch, sequence, options.get("labels"), options.get("entry"))
    return scores, statistics


def _impossibility(
    model: "HMM", batch: Batch, sequence: int, labels: Ints | None, entry: Floats | None
) -> ImpossibleSequenceError:
    first, stop = batch.bounds[sequence : sequence + 2].tolist()

    def is_possible(n_steps: int) -> bool:
        prefix = Batch(batch.values, np.array((first, first + n_steps), dtype=np.int64), False)
        scores, _ = run(model, Op.score, prefix, None, with_end=False, labels=labels, entry=entry)
        return bool(scores[0] > -np.inf)

    possible, impossible = 0, stop - first
    if is_possible(impossible):
        return ImpossibleSequenceError(sequence, impossible, "the model cannot end there")
    while impossible - possible > 1:
        middle = (possible + impossible) // 2
        possible, impossible = (middle, impossible) if is_possible(middle) else (possible, middle)
    state = "no state" if labels is None else "no state that fits the labels and"
    reason = f"{state} that can be reached there emits the observation"
    return ImpossibleSequenceError(sequence, possible, reason)


def state_table(model: "HMM", batch: Batch) -> Floats:
    return _checks.new_result((len(batch.values), model.n_states))


def log_backward(model: "HMM", batch: Batch, threads: int | None) -> Floats:
    """β is the forward recursion's predicted vector, with time and the transitions reversed."""
    table = state_table(model, batch)
    turned = Batch(batch.values[::-1].copy(), batch.bounds[-1] - batch.bounds[::-1], False)
    run(model, Op.backward_table, turned, threads, table, source=batch)
    _engine.reverse_rows(table)
    return table


def pair_posteriors(model: "HMM", batch: Batch, threads: int | None) -> Any:
    bounds = np.concatenate(([0], np.cumsum(np.maximum(batch.lengths - 1, 0)))).astype(np.int64)
    pairs = _checks.new_result((int(bounds[-1]), model.n_states, model.n_states), zeroed=True)
    answer(model, Op.pairs, batch, threads, pairs, pair_bounds=bounds)
    return Batch(pairs, bounds, batch.single).per_step(pairs)


def viterbi_table(model: "HMM", batch: Batch, threads: int | None) -> tuple[Floats, Ints]:
    log_delta = state_table(model, batch)
    psi = _checks.new_result(log_delta.shape, np.int64)
    # ψ comes from rows without the running score, which after an outlier would swamp them.
    run(model, Op.filter, batch, threads, log_delta, best=True)
    # In blocks, so that Ctrl-C is heard.
    block = max(1, (1 << 27) // _transitions.entries(model.transitions).size)
    for first in range(0, len(psi), block):
        model._prepared.backpointers(log_delta[first : first + block], psi[first + 1 :])
    psi[batch.bounds[:-1][batch.lengths > 0]] = 0
    run(model, Op.forward_table, batch, threads, log_delta, best=True)
    return log_delta, psi


def expected_counts(
    model: "HMM",
    batch: Batch,
    threads: int | None,
    labels: Ints | None = None,
    weights: Floats | None = None,
) -> Counts:
    scores, statistics = answer(model, Op.counts, batch, threads, labels=labels, weights=weights)
    start, end, moves, emissions = model._prepared.split_statistics(statistics)
    transitions = _transitions.with_entries(model.transitions, moves)
    total = scores.sum() if weights is None else (scores * weights).sum()
    return Counts(start, transitions, end, emissions, float(total), model.emissions)
