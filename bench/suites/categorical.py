"""Dense models over 32 symbols, on one thread and on the default number."""

from __future__ import annotations

from collections.abc import Iterator

from .. import models
from ..cases import Case, Operation, batch_and_long
from ..results import AT_THE_LIMIT, Cell, Target, ratio_targets
from ..runner import Bench

STEPS = {2: 1_000_000, 4: 1_000_000, 8: 1_000_000, 16: 1_000_000, 64: 200_000, 256: 40_000}


def cases() -> Iterator[Case]:
    for n_states, n_steps in STEPS.items():
        model = models.dense(n_states, models.categorical(n_states))
        yield from batch_and_long(f"categorical N={n_states}", model, n_steps)


def run(bench: Bench) -> list[Target]:
    cells = bench.compare(cases(), threads=(1, None))
    scaled = bench.machine.scaled

    def summary(
        layout: str, threads: int | None, mean: float | None = None, worst: float | None = None
    ) -> list[Target]:
        chosen = [cell for cell in cells if cell.case.endswith(layout) and cell.threads == threads]
        setting = "one thread" if threads else "default threads"
        return ratio_targets(f"categorical {layout}, {setting}", chosen, mean, worst)

    return [
        *summary("batch", 1, 8 if bench.machine.has_avx512 else 5, 2),
        *summary("batch", None, scaled(16), scaled(3)),
        *summary("long", 1),
        *summary("long", None, scaled(20), scaled(4)),
        *_peak_target(cells),
    ]


def _peak_target(cells: list[Cell]) -> list[Target]:
    shares = [
        (cell.share_of_peak or 0, cell.label)
        for cell in cells
        if cell.operation == Operation.LIKELIHOOD
        and cell.threads is None
        and cell.case.split()[1] in ("N=64", "N=256")
    ]
    if not shares:
        return []
    share, where = min(shares)
    label = "likelihood at N=64 and 256: least share of the peak"
    return [Target(label, 100 * share, "%", at_least=100 * AT_THE_LIMIT, where=where)]
