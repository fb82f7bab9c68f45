"""Split-and-merge moves: take a state from where it does least, and split another with it."""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np

from chmm import _inference
from chmm._engine import Op
from chmm._model import HMM
from chmm._results import Counts
from chmm._training.data import Steps
from chmm._training.parameters import with_states
from chmm._training.search.problem import Problem
from chmm._training.search.views import RECIPES, Views
from chmm._typing import Floats, Ints

MOST_ROWS = 4000


def moves(
    problem: Problem,
    steps: Steps,
    views: Views,
    counts: Counts,
    background: Counts,
    rng: "np.random.Generator",
) -> Iterator[HMM | None]:
    """Endless neighbours of the model that has these counts; None for a move that fails."""
    model = problem.model_for(counts + background * 0.1)
    n, n_rows = model.n_states, len(steps.batch.values)
    posteriors = steps.posteriors(model)
    # Unlike the likeliest states, drawn ones leave each state its own distribution.
    drawn = (posteriors.cumsum(axis=1)[:, :-1] < rng.random((n_rows, 1))).sum(axis=1)
    pairs = _closest_pairs(model, steps, posteriors)
    order = rng.permutation(n)
    if (
        model.emissions._scattered(steps.batch.values, np.full(n_rows, -1), rng)
        is not model.emissions
    ):
        for state in order:
            after = problem.counts_for(model, steps, np.where(drawn == state, state, -1), rng)
            yield None if after is None else problem.model_for(after + background * 0.1)
    for turn in count():
        split = int(order[turn % n])
        spare, heir = pairs[min(int(rng.exponential(n / 3)), len(pairs) - 1)]
        if split == spare:
            spare, heir = next((pair for pair in pairs if split not in pair), (heir, spare))
        rows = np.flatnonzero((drawn == split) | ((drawn == spare) & (heir == split)))
        if len(rows) < 2:
            yield None
            continue
        if problem.ordered:
            labels = _shifted(drawn, steps, split, spare, rng.uniform(0.1, 0.9))
            base = problem.flat
        else:
            halves, _ = views.partition(int(rng.integers(2 * len(RECIPES))), 2, rows)
            labels = np.full(n_rows, -1)
            labels[rows] = np.where(halves, spare, split)
            base = _rewired(model, counts, split, spare, heir)
        if (after := problem.counts_for(base, steps, labels, rng)) is None:
            yield None
            continue
        size = float(after.occupancy[[split, spare]].min()) * n_rows / steps.n_steps
        yield problem.revived(after, background * (0.1 + size * math.exp(rng.uniform(-7, -3.5))))


def _shifted(drawn: Ints, steps: Steps, split: int, spare: int, share: float) -> Ints:
    """The move for states in a fixed order: those between the two are renumbered."""
    changes = np.diff(drawn, prepend=-1) != 0
    changes[steps.batch.bounds[:-1][steps.batch.lengths > 0]] = True
    firsts = np.flatnonzero(changes)
    lengths = np.diff(firsts, append=len(drawn))
    late = np.arange(len(drawn)) >= np.repeat(firsts + share * lengths, lengths)
    labels: Ints = drawn + (drawn > split) + ((drawn == split) & late)
    return labels - (labels >= max(spare + (spare > split), 1))


def _closest_pairs(model: HMM, steps: Steps, posteriors: Floats) -> list[tuple[int, int]]:
    """Each state with the one that could best take its steps over, cheapest first."""
    stride = len(posteriors) // MOST_ROWS + 1
    rows = steps.batch.alone(np.ascontiguousarray(steps.batch.values[::stride]))
    logs = np.empty((len(rows.values), model.n_states))
    _inference.run(model, Op.emission_table, rows, steps.threads, logs)
    explained = posteriors[::stride].T @ np.maximum(logs - logs.max(axis=1, keepdims=True), -1e6)
    losses = explained.diagonal()[:, None] - explained
    np.fill_diagonal(losses, np.inf)
    heirs = losses.argmin(axis=1)
    return [(int(state), int(heirs[state])) for state in np.argsort(losses.min(axis=1))]


def _rewired(model: HMM, counts: Counts, split: int, spare: int, heir: int) -> HMM:
    """`heir` takes the moves of `spare`, which becomes a twin of `split`."""
    n = model.n_states
    merging, copies = np.eye(n), np.arange(n)
    merging[spare] = merging[heir]
    copies[spare] = split
    flows = (merging.T @ (counts.transitions + 0.1 / n) @ merging)[np.ix_(copies, copies)]
    flows[:, [split, spare]] /= 2
    end = None if model.end is None else np.full(n, 0.5)
    flows *= (1 if end is None else 0.5) / flows.sum(axis=1, keepdims=True)
    return HMM._trusted(np.full(n, 1 / n), flows, with_states(model.emissions, copies), end)
