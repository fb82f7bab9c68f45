"""Left-to-right models.

States underflow here as a matter of course, and a peer that scales or clamps can lose one that is
needed later. Log-space hmmlearn is the only one that is always right.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import models
from ..cases import Case, batch_and_long
from ..libraries import HMMLEARN_DEFAULT
from ..results import Target, ratio_targets
from ..runner import Bench

GAUSSIANS = [  # states, columns, steps in a sequence, sequences
    (5, 13, 100, 2000),
    (16, 13, 200, 500),
    (48, 39, 400, 100),
]


def categorical_cases() -> Iterator[Case]:
    model = models.left_to_right(300, models.categorical(300), duration=600)
    return batch_and_long("left-to-right categorical N=300", model, 60_000, length=600)


def gaussian_cases() -> Iterator[Case]:
    for n_states, n_columns, length, n_sequences in GAUSSIANS:
        model = models.left_to_right(n_states, models.gaussian(n_states, n_columns), length)
        label = f"left-to-right gaussian N={n_states} D={n_columns} batch"
        yield Case(label, model, np.full(n_sequences, length))


def run(bench: Bench) -> list[Target]:
    categorical = bench.compare(categorical_cases(), [HMMLEARN_DEFAULT])
    gaussian = bench.compare(gaussian_cases(), [HMMLEARN_DEFAULT])
    return [
        *ratio_targets("left-to-right, 300 states", categorical, 100),
        *ratio_targets("left-to-right Gaussian", gaussian, 30, 3),
    ]
