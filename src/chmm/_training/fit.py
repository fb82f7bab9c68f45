"""Training from scratch."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from chmm import _checks, _sampling
from chmm._batch import Batch
from chmm._emissions.base import Emissions
from chmm._names import Names
from chmm._training import naming
from chmm._training.convergence import warn_unconverged
from chmm._training.data import Data, Steps, label_batch
from chmm._training.prior import Prior
from chmm._training.progress import Progress
from chmm._training.result import Fit
from chmm._training.search.problem import Problem
from chmm._training.search.samples import surveyed
from chmm._training.search.search import search
from chmm._training.sources import NO_DATA, gathered, opened
from chmm._typing import Seed


def fit(
    x: Any,
    n_states: int,
    family: type[Emissions],
    seed: Seed = 0,
    *,
    effort: float = 1.0,
    max_iter: int = 1000,
    tol: float = 1e-4,
    labels: Any = None,
    weights: Any = None,
    frozen: Mapping[str, Any] | None = None,
    topology: Any = None,
    end: bool = False,
    stationary: bool = False,
    prior: Prior | None = None,
    progress: Progress = False,
    threads: int | None = None,
    **options: Any,
) -> Fit:
    """Search for the most likely model: race many starts, then split and merge the winner's states.

    The states come in ascending order of their mean, unless an argument tells them apart. An
    exception that interrupts the search, such as `KeyboardInterrupt`, has the best result so
    far as its `fit` attribute. Arguments that are not described here are those of `baum_welch`.

    Args:
        x: One sequence, many, or `Batches` of them.
        n_states: The number of states.
        family: The emission family, such as `chmm.Gaussian`.
        seed: The same integer gives the same result.
        effort: Multiplies the number of starts and moves that are tried.
        max_iter: The most iterations for any one start.
        tol: As in `baum_welch`, but never None: the search needs to know when a start is done.
        frozen: Values to hold fixed, by the names of their groups: `{"start": [1, 0]}`.
        end: Whether to estimate end probabilities too.
        options: For the family, such as `kind="diagonal"` or `n_components=3`.
    """
    n_states = _checks.whole_number("n_states", n_states, 1)
    max_iter = _checks.whole_number("max_iter", max_iter)
    tol, effort = _checks.non_negative("tol", tol), _checks.non_negative("effort", effort)
    if not effort:
        raise ValueError("effort must be more than 0")
    if not (isinstance(family, type) and issubclass(family, Emissions)):
        raise TypeError(f"family must be a class such as chmm.Gaussian, not {family!r:.80}")
    if not isinstance(frozen, Mapping | None):
        raise TypeError(f"frozen must map each group's name to its values, not {frozen!r:.80}")
    rng = _sampling.generator(seed)

    data = gathered(x, labels, weights)
    if isinstance(data, Data):
        batch = Batch.of(data.x, None)
        n_rows = len(batch.values)
        given = None if data.labels is None else label_batch(data.labels, batch)
        names = Names(naming.state_names("labels", given, n_states), batch.columns)
    else:
        n_rows, values, columns = surveyed(data)
        batch, names = Batch.alone(values), Names(None, columns)
    if not n_rows:
        raise ValueError(NO_DATA)
    pooled = naming.pooled(family, batch, n_states, options)
    problem = Problem(pooled, frozen or {}, topology, end, stationary, prior, names)
    # Only the family knows whether a list of strings holds symbols or sequences of letters.
    source = opened(gathered(x, labels, weights), problem.flat, threads)
    if isinstance(source, Steps):
        n_rows = len(source.batch.values)
        # fmax skips NaN, so it gives NaN only if nothing else is there.
        if n_rows and np.isnan(np.fmax.reduce(source.batch.values, axis=None)):
            raise ValueError(f"{NO_DATA}: every value is missing")
    result = search(problem, source, n_rows, rng, effort, max_iter, tol, progress)
    if not result.converged:
        warn_unconverged(max_iter)
    return result
