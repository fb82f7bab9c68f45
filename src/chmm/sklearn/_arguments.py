"""Checks of attributes and priors, under the names that users gave them."""

from collections.abc import Collection
from typing import Any

import numpy as np

from chmm import _checks
from chmm._typing import Floats

Shape = tuple[int | None, ...]


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        listed = ", ".join(map(repr, choices))
        raise ValueError(f"{name} must be one of {listed}, not {value!r:.80}")
    return value


def shaped(name: str, values: Any, shape: Shape) -> Floats:
    """None in `shape` stands for any number of features."""
    array = _checks.real_array(name, values, len(shape))
    if any(size not in (None, found) for size, found in zip(shape, array.shape, strict=True)):
        wanted = str(shape).replace("None", "n_features")
        raise ValueError(f"{name} has shape {array.shape}, but the model takes {wanted}")
    return array


def distributions(name: str, values: Any, shape: Shape) -> Floats:
    return _checks.distributions(name, shaped(name, values, shape), len(shape))


def hyperparameter(name: str, values: Any, shape: tuple[int, ...], least: float = 0) -> Floats:
    return _checks.broadcast(name, float(values) if type(values) is int else values, shape, least)


def per_component(name: str, values: Any, axes: tuple[int, ...], least: float = 0) -> Floats:
    """One number for each component, which may come repeated for each column."""
    if np.ndim(values) == len(axes) + 1:
        array = _checks.real_array(name, values, len(axes) + 1)
        _checks.require_all(name, array, array == array[..., :1], "all columns must share it")
        values = array[..., 0]
    return hyperparameter(name, values, axes, least)
