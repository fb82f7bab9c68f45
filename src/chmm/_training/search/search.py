"""The plan of the search: explore a sample, then finish the best on all the data."""

import math
from dataclasses import replace

import numpy as np

from chmm._model import HMM
from chmm._results import Counts
from chmm._training.data import Steps
from chmm._training.parameters import reordered
from chmm._training.progress import Monitor, Progress
from chmm._training.result import Fit
from chmm._training.search.explorer import Explorer
from chmm._training.search.problem import Problem
from chmm._training.search.race import Race
from chmm._training.search.samples import sampled
from chmm._training.sources import NO_DATA, Passes

LEAST_SAMPLE, MOST_SAMPLE = 1 << 16, 1 << 18
STEPS_PER_PARAMETER = 30
CLOSE = 30  # a deficit in log-likelihood on the sample that more data could overturn


def search(
    problem: Problem,
    data: Steps | Passes,
    n_rows: int,
    rng: "np.random.Generator",
    effort: float,
    max_iter: int,
    tol: float,
    progress: Progress,
) -> Fit:
    races: list[Race] = []

    def best_so_far() -> Fit | None:
        leaders = (race.leader for race in reversed(races))
        return next((leader.as_fit(False) for leader in leaders if leader), None)

    with Monitor(progress, best_so_far) as monitor:
        background, unit = _average_step(data, problem.flat, n_rows)
        wanted = min(
            max(STEPS_PER_PARAMETER * problem.flat.n_parameters, LEAST_SAMPLE), MOST_SAMPLE
        )
        size = math.ceil(wanted * max(effort, 1))
        share = 1 if n_rows < 1.5 * size else size / n_rows
        sample = sampled(
            data, problem.flat, size, share, problem.may_cut, int(rng.integers(1 << 62))
        )
        smoothed = problem.smoothed(background, len(sample.batch.values), unit)
        stages = [problem] if smoothed is None else [smoothed, problem]
        for stage in stages:
            veterans = [climber.model for climber in races[-1].climbers] if races else []
            races.append(Race(sample, stage.rules, unit, max_iter, monitor.report))
            Explorer(stage, sample, background, races[-1], effort / len(stages), rng).run(veterans)

        best = races[-1].climbers[0]
        finalists = [best]
        if share < 1:
            rivals = [
                problem.revived(rival.counts, background * 0.1)
                for rival in races[-1].climbers
                if rival.collapsed == best.collapsed and best.objective - rival.objective < CLOSE
            ]
            races.append(Race(data, problem.rules, unit, max_iter, monitor.report))
            finalists = races[-1].entrants(rivals)
        tol /= max(unit, 1)
        winner = races[-1].run(finalists, 1, tol)
        result = winner.as_fit(winner.has_converged(tol))
        if problem.exchangeable and sample.labels is None:
            result = _in_order(result, problem, data if share < 1 else sample)
        return result


def _average_step(data: Steps | Passes, flat: HMM, n_rows: int) -> tuple[Counts, float]:
    """One step of the whole data's average for each state, and its weight.

    Adding some of it to counts keeps everything possible.
    """
    n = flat.n_states
    (counts,) = data.counts([flat], "all")
    if not counts.n_steps:
        raise ValueError(NO_DATA)
    scale, unit = n / n_rows, counts.n_steps / n_rows
    ends = np.full(n, counts.start.sum() * scale / n)
    return replace(
        counts * scale, start=ends, end=ends, transitions=np.full((n, n), unit / n)
    ), unit


def _in_order(result: Fit, problem: Problem, data: Steps | Passes) -> Fit:
    order = np.lexsort(result.model.emissions._order_keys().T[::-1]).astype(np.int64)
    model = reordered(result.model, order)
    if not result.model.emissions.collapsed:
        return replace(result, model=model)
    # Only an update can tell a family that it has collapsed.
    model = problem.rules.updated(model, data.counts([model])[0])
    ((score, _),) = data.scores([model])
    history = np.append(result.history[:-1], score + problem.rules.log_prior(model))
    return replace(result, model=model, log_likelihood=score, history=history)
