"""Arithmetic on whole models, through their named parameters."""

from collections.abc import Callable, Sequence

import numpy as np

from chmm import _transitions
from chmm._emissions.base import Emissions
from chmm._engine import shares
from chmm._model import HMM
from chmm._typing import Floats, Ints

LEAST_SHARE = 0.05  # of a probability that one extrapolation leaves; EM could not revive a zero


def combined(models: Sequence[HMM], factors: Sequence[float]) -> HMM:
    """The last model, plus each factor times another's difference from it."""

    def line(arrays: Sequence[Floats], probabilities: bool) -> Floats:
        result = last = arrays[-1]
        for array, factor in zip(arrays, factors, strict=False):
            result = result + factor * (array - last)
        return np.maximum(result, LEAST_SHARE * last) if probabilities else result

    return _mapped(line, models)


def awakened(before: HMM, after: HMM, level: float) -> HMM | None:
    """`after`, with every probability that has grown raised to `level`; None if all are above."""
    found = []

    def raised(arrays: Sequence[Floats], probabilities: bool) -> Floats:
        old, new = arrays
        if not (probabilities and (asleep := (new > 1.001 * old) & (new < level)).any()):
            return new
        found.append(True)
        return np.where(asleep, level, new)

    model = _mapped(raised, (before, after))
    return model if found else None


def _mapped(function: Callable[[Sequence[Floats], bool], Floats], models: Sequence[HMM]) -> HMM:
    """Apply a function to each parameter of the models, telling it if they are probabilities.

    What it leaves alone stays to the bit. An invalid result raises `ValueError`.
    """

    def applied(arrays: Sequence[Floats], probabilities: bool) -> Floats:
        values = function(arrays, probabilities)
        changed = probabilities and np.count_nonzero(values != arrays[-1])
        return shares(values, values) if changed else values

    last = models[-1]
    emissions = last.emissions
    # Only a compiled family is sure to refuse parameters that are invalid.
    compiled = all(isinstance(part.kernel, str) for part in emissions._parts)
    if compiled and emissions is not models[0].emissions:
        each = [model.emissions.parameters for model in models]
        parameters = {
            name: applied([p[name] for p in each], name in emissions._sum_to_one)
            for name in each[-1]
        }
        emissions = emissions.from_parameters(parameters, emissions.options)

    matrix, end = last._transitions, last.end
    if matrix is not models[0]._transitions:
        moves = function([_transitions.entries(model._transitions) for model in models], True)
        if end is not None:
            ends = function([model.end for model in models if model.end is not None], True)
            end = np.minimum(ends, (1 + end) / 2)
        matrix = _transitions.rescaled(_transitions.with_entries(matrix, moves), moves, end)
    start = applied([model.start for model in models], True)
    return HMM._trusted(start, matrix, emissions, end, last._names)


def reordered(model: HMM, order: Ints) -> HMM:
    """State k of the result is state `order[k]` of this dense model."""
    end = None if model.end is None else model.end[order]
    matrix = model.transitions[np.ix_(order, order)]
    result = HMM._trusted(model.start[order], matrix, with_states(model.emissions, order), end)
    return result.with_names(model.states and [model.states[k] for k in order], model.columns)


def with_states(family: Emissions, states: Ints) -> Emissions:
    parameters = {name: values[states] for name, values in family.parameters.items()}
    return family.from_parameters(parameters, family.options)
