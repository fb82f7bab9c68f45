"""chmm, through its public calls."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np

import chmm

from ..cases import Data, Model, Operation
from . import Call, Library


def _parameter_names(model: Model) -> list[str]:
    return [field.name for field in dataclasses.fields(model.emissions)]


def build(model: Model) -> chmm.HMM:
    # The plain families carry chmm's names, for themselves and for their parameters.
    family = getattr(chmm, type(model.emissions).__name__)
    emissions = family(*(getattr(model.emissions, name) for name in _parameter_names(model)))
    return chmm.HMM(model.start, model.transitions, emissions)


def prepare(model: Model, data: Data, operation: Operation, threads: int | None = None) -> Call:
    hmm, names = build(model), _parameter_names(model)
    is_batch = len(data.lengths) > 1

    def observations() -> Any:
        return chmm.Sequences(data.values, lengths=data.lengths) if is_batch else data.values

    def concatenated(result: Any) -> Any:
        return result.values if is_batch else result

    def iterate() -> Any:
        # The peers' work exactly. `baum_welch` also scores the model that it ends with.
        return chmm.m_step(hmm, hmm.expected_counts(observations(), threads=threads))

    def parameters(fitted: Any) -> tuple[Any, ...]:
        return fitted.start, fitted.transitions, *(getattr(fitted.emissions, n) for n in names)

    return {
        Operation.LIKELIHOOD: Call(
            lambda: hmm.log_likelihood(observations(), threads=threads), np.sum
        ),
        Operation.VITERBI: Call(
            lambda: hmm.viterbi(observations(), threads=threads).states, concatenated
        ),
        Operation.POSTERIORS: Call(
            lambda: hmm.posteriors(observations(), threads=threads), concatenated
        ),
        Operation.EM: Call(iterate, parameters),
    }[operation]


LIBRARIES = [Library("chmm", prepare)]
