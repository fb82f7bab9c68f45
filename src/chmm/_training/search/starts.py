"""Models to begin from, each fitted to a rough labelling of the steps."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, count
from typing import Any

import numpy as np

from chmm._model import HMM
from chmm._results import Counts
from chmm._training.data import Steps
from chmm._training.search.problem import Problem
from chmm._training.search.views import Views
from chmm._typing import Floats, Ints

BLURS = (0.01, 0.1, 0.001, 0.3, 0.03)  # how much of all the data each state is also given


def starts(
    problem: Problem, steps: Steps, views: Views, background: Counts, rng: "np.random.Generator"
) -> Iterator[HMM | None]:
    """Endless; None for one that fails. `background` is an average step for each state."""
    n, n_rows = problem.flat.n_states, len(steps.batch.values)
    share = n_rows / n
    if not problem.exchangeable or steps.labels is not None:
        # Labels, frozen values or the topology may tell the states apart unaided.
        yield problem.model_for(steps.counts([problem.template])[0] + background * 0.1)
    turns = count()
    for turn in count():
        in_order = turn % 4 < 3 if problem.ordered else turn % 16 == 9
        if in_order:
            labels, width = _cut_in_time(steps, n, rng, even=turn < 1), n_rows
        else:
            labels, width = views.partition(next(turns), n)
            if not problem.exchangeable or steps.labels is not None:
                labels = _matched(labels, problem.template, steps, rng)
        counts = problem.counts_for(problem.flat, steps, labels, rng)
        if counts is None:
            yield None
            continue
        blur = background * (share * BLURS[turn % len(BLURS)])
        if width == 1 and turn >= 2:
            habit = _with_habit(counts.transitions + blur.transitions, rng)
            counts = replace(counts, transitions=habit)
        yield problem.revived(counts, blur)


def _with_habit(moves: Floats, rng: "np.random.Generator") -> Floats:
    """The counted moves, or in their place sticky, alternating or haphazard ones."""
    n = len(moves)
    habit = rng.integers(7)
    if habit < 2:
        return moves
    if habit == 5:
        lift = (moves / moves.sum(axis=1, keepdims=True)) / moves.sum(axis=0)
        pattern = (lift / lift.max(axis=1, keepdims=True)) ** 8 + 0.05 / n
    elif habit == 6:
        order = rng.permutation(n)
        pattern = np.full((n, n), 0.2 / n)
        pattern[order, np.roll(order, 1)] += 1
    elif habit == 2:
        pattern = 1 + np.eye(n) * n * 10 ** rng.uniform(0.5, 2)
    elif habit == 3:
        pattern = 1 - 0.8 * np.eye(n)
    else:
        pattern = rng.dirichlet(np.ones(n), n) + 0.1 / n
    result: Floats = pattern * (moves.sum(axis=1) / pattern.sum(axis=1))[:, None]
    return result


def _cut_in_time(steps: Steps, n: int, rng: "np.random.Generator", even: bool) -> Ints:
    """Each sequence passes through the states in order, giving them the same shares."""
    lengths = steps.batch.lengths
    shares = np.full(n, 1 / n) if even else rng.dirichlet(np.full(n, rng.choice((1.0, 4.0))))
    edges = np.rint(np.outer(lengths, np.cumsum(shares))).astype(np.int64)
    return np.repeat(np.tile(np.arange(n), len(lengths)), np.diff(edges, prepend=0).ravel())


def _matched(labels: Ints, template: HMM, steps: Steps, rng: "np.random.Generator") -> Ints:
    """The clusters, renumbered to suit the template's chain and the known labels."""
    n, bounds = template.n_states, steps.batch.bounds

    def table(rows: Ints, columns: Ints) -> Floats:
        return np.bincount(rows * n + columns, minlength=n * n).reshape(n, n).astype(float)

    moves = table(labels[:-1], labels[1:])
    firsts = np.bincount(labels[bounds[:-1][steps.batch.lengths > 0]], minlength=n)
    fits: Any = np.outer(firsts, np.log(template.start + 0.01))
    if (known := steps.labels) is not None:
        fits += 5 * table(labels[known >= 0], known[known >= 0])
    logs, clusters = np.log(template.transitions + 0.01), np.arange(n)

    def score(states: Ints) -> float:
        return float((moves * logs[states][:, states]).sum() + fits[clusters, states].sum())

    states = rng.permutation(n)
    best = score(states)
    for _ in range(3 if n <= 32 else 0):
        for first, second in combinations(range(n), 2):
            trial = states.copy()
            trial[first], trial[second] = states[second], states[first]
            if (value := score(trial)) > best + 1e-9:
                states, best = trial, value
    result: Ints = states[labels]
    return result
