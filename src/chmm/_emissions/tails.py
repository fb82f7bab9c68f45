"""Both tails of a distribution, each to its own relative accuracy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from chmm import _optional
from chmm._typing import Floats


def scipy_special() -> Any:
    return _optional.require("scipy.special", "a distribution function")


def by_state(parameters: Floats) -> Floats:
    """As (N, D), to broadcast against x[:, None]."""
    return parameters.reshape(len(parameters), -1)


def symmetric(cdf: Callable[[Floats], Floats], z: Floats) -> tuple[Floats, Floats]:
    """The tails of a distribution that is symmetric about zero."""
    small = cdf(-np.abs(z))
    large, low = 1 - small, z < 0
    return np.where(low, small, large), np.where(low, large, small)
