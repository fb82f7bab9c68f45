"""Gaussian and Poisson emissions."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import models
from ..cases import Case, batch_and_long
from ..families import Poisson
from ..results import Target, ratio_targets
from ..runner import Bench

GAUSSIANS = [  # states, columns, covariance, steps
    (3, 1, "diagonal", 1_000_000),
    (8, 13, "diagonal", 200_000),
    (32, 39, "diagonal", 40_000),
    (8, 13, "full", 200_000),
]


def cases() -> Iterator[Case]:
    for n_states, n_columns, kind, n_steps in GAUSSIANS:
        model = models.dense(n_states, models.gaussian(n_states, n_columns, full=kind == "full"))
        yield from batch_and_long(f"gaussian N={n_states} D={n_columns} {kind}", model, n_steps)
    model = models.dense(3, Poisson(np.array([4.0, 13.0, 30.0])))
    yield from batch_and_long("poisson N=3", model, 1_000_000)


def run(bench: Bench) -> list[Target]:
    scaled = bench.machine.scaled
    return ratio_targets("Gaussian and Poisson", bench.compare(cases()), scaled(12), scaled(4))
