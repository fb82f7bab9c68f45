"""The likelihood of data that a model was not trained on."""

from typing import Any

import numpy as np

from chmm._batch import Batch
from chmm._errors import ImpossibleSequenceError
from chmm._model import HMM
from chmm._training.data import Data, Steps
from chmm._training.fit import fit
from chmm._training.parameters import combined
from chmm._training.sources import gathered, opened

LEAST_SEQUENCES = 10


def score_of(x: Any, model: HMM, threads: int | None) -> float:
    try:
        return opened(gathered(x, None, None), model, threads).scores([model])[0][0]
    except ImpossibleSequenceError:
        return -np.inf


def validated(data: Data, like: HMM, share: float, seed: int, options: dict[str, Any]) -> float:
    """Fit a model like this one without a share of the data, and score that share."""
    n, family, threads = like.n_states, type(like.emissions), options.get("threads")
    steps = Steps.checked(data, Batch.of(data.x, None), n, threads, like.states)
    training = _training_part(steps, share, like.end is not None, seed)
    result = fit(training, n, family, seed, **options)
    model = result.model._named(like._names)
    if score_of(data, model, threads) == -np.inf:
        # One step's worth of the pooled data makes an unseen symbol rare, not impossible.
        own = {
            name: value for name, value in options.items() if name not in (fit.__kwdefaults__ or ())
        }
        pooled = family.pooled(steps.batch.values, n, **own)
        moves = np.full((n, n), 1 / n) * (1 if model.end is None else 1 - model.end[:, None])
        flat = HMM(np.full(n, 1 / n), moves, pooled, model.end)
        model = combined((flat, model), (1 / (1 + result.n_steps),))
    return score_of(data, model, threads) - score_of(training, model, threads)


def _training_part(steps: Steps, share: float, ends: bool, seed: int) -> Data:
    """The data with no weight on what is held out, so that the alphabet stays whole."""
    bounds, lengths = steps.batch.bounds, steps.batch.lengths
    weights = np.ones(len(lengths)) if steps.weights is None else steps.weights.copy()
    used = np.flatnonzero(weights * lengths)
    if len(used) >= LEAST_SEQUENCES or ends:
        count = min(max(round(share * len(used)), 1), len(used) - 1)
        weights[np.random.default_rng(seed).choice(used, count, replace=False)] = 0
    else:
        tails = np.minimum(np.ceil(share * lengths).astype(np.int64), np.maximum(lengths - 1, 0))
        count = int(tails[used].sum())
        bounds = np.sort(np.concatenate((bounds, bounds[1:] - tails)))
        weights = np.outer(weights, (1, 0)).ravel()
    if not count:
        raise ValueError("x is too small to hold a share of it out; pass held_out=None")
    return Data(Batch(steps.batch.values, bounds, False), steps.labels, weights)
