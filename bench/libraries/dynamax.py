"""dynamax's inference functions in float64, under `jit` and `vmap`, compiled ahead and awaited.

Emissions and the M-step are compiled into the same program, and XLA drops whatever an operation
does not return. A batch is mapped in groups, which stay in the cache and are usually up to twice
as fast; "dynamax-vmap" maps it all at once, for the operations where that can win.

XLA keeps its default flags. Raising `xla_cpu_small_while_loop_byte_threshold` makes smoothing one
long sequence two to three times as fast at 16 to 64 states, but it holds for the whole process
and makes Viterbi up to six times as slow.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from dynamax.hidden_markov_model import inference

from ..cases import Data, Model, Operation
from ..families import Array, Categorical, GaussianMixture
from . import Call, Library

jax.config.update("jax_enable_x64", True)  # type: ignore[no-untyped-call, unused-ignore]

GROUP = 40  # divides the usual batches, and a remainder would be compiled separately


@dataclass(frozen=True, eq=False)
class _Program:
    model: Model
    present: Array  # (sequences, steps), false on padding
    grouped: bool

    def log_likelihood(self, values: Any) -> Any:
        return self._map(inference.hmm_filter, attrgetter("marginal_loglik"), values).sum()

    def viterbi(self, values: Any) -> Any:
        return self._map(inference.hmm_posterior_mode, lambda states: states, values)

    def posteriors(self, values: Any) -> Any:
        return self._map(inference.hmm_smoother, attrgetter("smoothed_probs"), values)

    def iterate(self, values: Any) -> tuple[Any, ...]:
        family = self.model.emissions
        assert not isinstance(family, GaussianMixture)
        keep = attrgetter("smoothed_probs", "trans_probs")
        gamma, moves = self._map(inference.hmm_smoother, keep, values)
        moves = moves.sum(axis=0)
        chain = gamma[:, 0].mean(axis=0), moves / moves.sum(axis=1, keepdims=True)
        gamma, values = jax.lax.collapse(gamma, 0, 2), jax.lax.collapse(values, 0, 2)
        if not isinstance(family, Categorical):
            return *chain, *family.reestimate(values, gamma, jnp)
        counts = jnp.zeros(family.table.shape).at[values].add(gamma)
        return *chain, (counts / counts.sum(axis=0)).T

    def _map(self, infer: Callable[..., Any], keep: Callable[[Any], Any], values: Any) -> Any:
        start, transitions, family = self.model
        assert not isinstance(family, GaussianMixture)

        def one(sequence: tuple[Any, Any]) -> Any:
            observations, present = sequence
            log_densities = family.log_densities(observations, jnp)
            if not self.present.all():
                log_densities = jnp.where(present[:, None], log_densities, 0)
            return keep(infer(jnp.asarray(start), jnp.asarray(transitions), log_densities))

        if len(values) == 1:
            return jax.tree.map(lambda leaf: leaf[None], one((values[0], self.present[0])))
        if self.grouped:
            return jax.lax.map(one, (values, self.present), batch_size=GROUP)
        return jax.vmap(one)((values, self.present))


def prepare(model: Model, data: Data, operation: Operation, *, grouped: bool) -> Call | None:
    present = np.arange(data.lengths.max()) < data.lengths[:, None]
    is_batch = len(data.lengths) > 1
    is_sum = operation in (Operation.LIKELIHOOD, Operation.POSTERIORS)
    if not (is_sum or present.all()):
        return None  # batches must be rectangular, and padding would change the other answers
    if not (grouped or (is_batch and is_sum)):
        return None
    padded = np.zeros(present.shape + data.values.shape[1:], data.values.dtype)
    padded[present] = data.values

    def unpadded(result: Any) -> Any:
        return np.asarray(result)[present]

    program = _Program(model, present, grouped)
    forms: dict[Operation, tuple[Callable[[Any], Any], Callable[[Any], Any]]] = {
        Operation.LIKELIHOOD: (program.log_likelihood, float),
        Operation.VITERBI: (program.viterbi, unpadded),
        Operation.POSTERIORS: (program.posteriors, unpadded),
        Operation.EM: (program.iterate, jax.device_get),
    }
    function, read = forms[operation]
    compiled = jax.jit(function).lower(padded).compile()
    wait: Callable[[Any], Any] = jax.block_until_ready
    return Call(lambda: wait(compiled(padded)), read)


LIBRARIES = [
    Library("dynamax", partial(prepare, grouped=True), compiles_each_shape=True),
    Library("dynamax-vmap", partial(prepare, grouped=False), compiles_each_shape=True),
]
