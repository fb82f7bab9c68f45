"""Shapes that nobody tuned for, new in each run: odd N, ragged lengths, thousands of symbols."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .. import models
from ..cases import Case
from ..families import Family
from ..results import Target, ratio_targets
from ..runner import Bench


def cases(seed: int) -> Iterator[Case]:
    rng = np.random.default_rng(seed)

    def odd(low: int, high: int) -> int:
        return int(rng.integers(low, high)) | 1

    def case(n_states: int, shape: str, emissions: Family, *, ragged: bool) -> Case:
        n_steps = min(400_000, 5_000_000 // n_states) + odd(0, 1000)
        longest = odd(20, 400)
        lengths = rng.integers(1, longest, 2 * n_steps // longest) if ragged else [n_steps]
        label = f"random N={n_states} {shape} {'ragged' if ragged else 'long'}"
        return Case(label, models.dense(n_states, emissions, seed), np.asarray(lengths), seed)

    for n_states, n_symbols, ragged in [
        (odd(3, 16), odd(2, 100), True),
        (odd(17, 100), odd(1000, 10_000), True),
        (odd(3, 50), odd(1000, 10_000), False),
    ]:
        symbols = models.categorical(n_states, n_symbols, seed)
        yield case(n_states, f"M={n_symbols}", symbols, ragged=ragged)

    n_states, n_columns = odd(3, 24), odd(2, 20)
    gaussian = models.gaussian(n_states, n_columns, seed=seed)
    yield case(n_states, f"D={n_columns} gaussian", gaussian, ragged=True)


def run(bench: Bench) -> list[Target]:
    bench.report.section(f"Random, seed {bench.seed}")
    return ratio_targets("random shapes", bench.compare(cases(bench.seed)))
