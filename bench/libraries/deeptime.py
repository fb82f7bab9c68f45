"""deeptime's compiled recursions, fed by NumPy.

Its estimator classes do more than is asked (every fit ends with a Viterbi pass), so the bindings
are called directly. Likelihoods are made for several short sequences at a time, which spreads
NumPy's cost per call and still keeps them in the cache.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from deeptime.markov.hmm._hmm_bindings import output_models, util
from threadpoolctl import threadpool_limits

from ..cases import Data, Model, Operation
from ..families import Array, Categorical, Family, GaussianMixture, Poisson
from . import Call, Library

BLOCK_STEPS = 2048

# Its one OpenMP loop is a small part of the work, and waiting for the team costs more than it
# saves: far more while BLAS threads spin on the other cores.
threadpool_limits(1, user_api="openmp")


def _likelihoods(family: Family, values: Array) -> Array:
    if isinstance(family, Categorical | Poisson):
        return family.table.take(values, axis=0)
    likelihoods = np.empty((len(values), len(family.means)))
    for first in range(0, len(values), BLOCK_STEPS):
        block = slice(first, first + BLOCK_STEPS)
        np.exp(family.log_densities(values[block]), out=likelihoods[block])
    return likelihoods


def _sequences(model: Model, data: Data) -> Iterator[tuple[slice, Array]]:
    """Each sequence's place in the data, and its likelihoods."""
    bounds = [*data.firsts.tolist(), data.n_steps]
    together = max(1, BLOCK_STEPS * len(data.lengths) // data.n_steps)
    for index in range(0, len(data.lengths), together):
        group = bounds[index : index + together + 1]
        origin = group[0]
        likelihoods = _likelihoods(model.emissions, data.values[origin : group[-1]])
        for first, end in pairwise(group):
            yield slice(first, end), likelihoods[first - origin : end - origin]


def _lattice(model: Model, n_steps: int) -> Array:
    return np.empty((n_steps, len(model.start)))


def _log_likelihood(model: Model, data: Data) -> float:
    start, transitions, _ = model
    alpha = _lattice(model, data.lengths.max())
    return float(
        sum(util.forward(transitions, each, start, alpha) for _, each in _sequences(model, data))
    )


def _viterbi(model: Model, data: Data) -> list[Array]:
    start, transitions, _ = model
    return [util.viterbi(transitions, each, start) for _, each in _sequences(model, data)]


def _posteriors(model: Model, data: Data) -> Array:
    # `forward_backward` would count transitions too.
    start, transitions, _ = model
    alpha, beta = _lattice(model, data.n_steps), _lattice(model, data.n_steps)
    for place, likelihoods in _sequences(model, data):
        util.forward(transitions, likelihoods, start, alpha[place])
        util.backward(transitions, likelihoods, beta[place])
    util.state_probabilities(alpha, beta, alpha)
    return alpha


def _iterate(model: Model, data: Data) -> tuple[Any, ...]:
    start, transitions, family = model
    alpha, beta = _lattice(model, data.lengths.max()), _lattice(model, data.lengths.max())
    gamma = _lattice(model, data.n_steps)
    moves, counts = np.zeros_like(transitions), np.empty_like(transitions)
    for place, each in _sequences(model, data):
        util.forward_backward(
            transitions, each, start, alpha, beta, gamma[place], counts, len(each)
        )
        moves += counts
    chain = gamma[data.firsts].mean(axis=0), moves / moves.sum(axis=1, keepdims=True)
    return *chain, *_reestimate(family, data.values, gamma)


def _reestimate(family: Family, values: Array, gamma: Array) -> tuple[Any, ...]:
    assert not isinstance(family, GaussianMixture)
    if not isinstance(family, Categorical):
        return family.reestimate(values, gamma)
    counts = np.zeros_like(family.probs)
    output_models.discrete.update_p_out(values, gamma, counts)
    return (counts / counts.sum(axis=1, keepdims=True),)


def prepare(model: Model, data: Data, operation: Operation) -> Call:
    return {
        Operation.LIKELIHOOD: Call(partial(_log_likelihood, model, data)),
        Operation.VITERBI: Call(partial(_viterbi, model, data), np.concatenate),
        Operation.POSTERIORS: Call(partial(_posteriors, model, data)),
        Operation.EM: Call(partial(_iterate, model, data)),
    }[operation]


LIBRARIES = [Library("deeptime", prepare)]
