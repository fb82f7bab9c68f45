"""Arithmetic on whole models, through their named parameters."""

from collections.abc import Sequence

import numpy as np

from chmm import _transitions
from chmm._emissions.base import Emissions
from chmm._model import HMM
from chmm._typing import Floats, Ints

LEAST_SHARE = 0.05  # of a probability that one extrapolation leaves; EM could not revive a zero


def is_distribution(values: Floats) -> bool:
    return values.ndim > 1 and bool(abs(values.sum(-1) - 1).max() < 1e-12 and values.min() >= 0)


def combined(models: Sequence[HMM], factors: Sequence[float]) -> HMM:
    """The last model, plus each factor times another's difference from it.

    What all the models share stays to the bit. An invalid result raises `ValueError`.
    """

    def line(arrays: Sequence[Floats]) -> Floats:
        result = last = arrays[-1]
        for array, factor in zip(arrays, factors, strict=False):
            result = result + factor * (array - last)
        return result

    def positive(arrays: Sequence[Floats]) -> Floats:
        return np.maximum(line(arrays), LEAST_SHARE * arrays[-1])

    def distribution(arrays: Sequence[Floats]) -> Floats:
        values = positive(arrays)
        if (values == arrays[-1]).all():
            return values
        result: Floats = values / values.sum(axis=-1, keepdims=True)
        return result

    last = models[-1]
    emissions = last.emissions
    if emissions is not models[0].emissions:
        each = [model.emissions.parameters for model in models]
        parameters = {
            name: (distribution if is_distribution(values) else line)([p[name] for p in each])
            for name, values in each[-1].items()
        }
        emissions = emissions.from_parameters(parameters, emissions.options)

    matrix, end = last._transitions, last.end
    if matrix is not models[0]._transitions:
        moves = positive([_transitions.entries(model._transitions) for model in models])
        totals = None
        if end is not None:
            end = np.minimum(positive([m.end for m in models if m.end is not None]), (1 + end) / 2)
            totals = _transitions.row_sums(_transitions.with_entries(matrix, moves))
            totals = np.divide(totals, 1 - end, out=np.zeros_like(end), where=end < 1)
        matrix = _transitions.with_entries(matrix, _transitions.normalised(matrix, moves, totals))
    return HMM._trusted(distribution([model.start for model in models]), matrix, emissions, end)


def reordered(model: HMM, order: Ints) -> HMM:
    """State k of the result is state `order[k]` of this dense model."""
    end = None if model.end is None else model.end[order]
    matrix = model.transitions[np.ix_(order, order)]
    return HMM._trusted(model.start[order], matrix, with_states(model.emissions, order), end)


def with_states(family: Emissions, states: Ints) -> Emissions:
    parameters = {name: values[states] for name, values in family.parameters.items()}
    return family.from_parameters(parameters, family.options)
