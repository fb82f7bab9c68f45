"""Gaussian mixtures, against hmmlearn's GMMHMM."""

from __future__ import annotations

from collections.abc import Iterator

from .. import models
from ..cases import Case, batch_and_long
from ..libraries import HMMLEARN_DEFAULT
from ..results import Target, ratio_targets
from ..runner import Bench

SHAPES = [  # states, components, columns, covariance, steps
    (8, 4, 13, "diagonal", 40_000),
    (4, 3, 6, "full", 40_000),
]


def cases() -> Iterator[Case]:
    for n_states, n_components, n_columns, kind, n_steps in SHAPES:
        emissions = models.mixture(n_states, n_components, n_columns, full=kind == "full")
        label = f"mixture N={n_states} K={n_components} D={n_columns} {kind}"
        yield from batch_and_long(label, models.dense(n_states, emissions), n_steps)


def run(bench: Bench) -> list[Target]:
    return ratio_targets("mixtures", bench.compare(cases(), ["hmmlearn", HMMLEARN_DEFAULT]), 20)
