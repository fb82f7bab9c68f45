"""Choosing the number of states."""

from collections.abc import Iterable, Iterator, Mapping
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from chmm import _checks, _sampling
from chmm._emissions.base import Emissions
from chmm._training.data import Data
from chmm._training.fit import fit
from chmm._training.held_out import score_of, validated
from chmm._training.result import Fit
from chmm._training.sources import Source, gathered
from chmm._typing import Seed

CRITERIA = ("aic", "bic", "held_out")


class Row(NamedTuple):
    n_states: int
    n_parameters: int
    log_likelihood: float
    aic: float
    bic: float
    held_out: float
    """The log-likelihood of data that was not trained on; NaN if there was none."""
    converged: bool


class Comparison(Mapping[int, Fit]):
    """The fit for each number of states. It prints as a table."""

    def __init__(self, fits: dict[int, Fit], held_out: list[float]) -> None:
        self._fits = fits
        self.rows = [
            Row(n, fit.n_parameters, fit.log_likelihood, fit.aic, fit.bic, score, fit.converged)
            for (n, fit), score in zip(fits.items(), held_out, strict=True)
        ]
        """Named tuples, which `pandas.DataFrame` takes as they are."""

    def __getitem__(self, n_states: int) -> Fit:
        return self._fits[n_states]

    def __iter__(self) -> Iterator[int]:
        return iter(self._fits)

    def __len__(self) -> int:
        return len(self._fits)

    def best(self, by: Literal["aic", "bic", "held_out"] = "bic") -> Fit:
        """A fit with a collapsed state loses to any without, as its likelihood means nothing."""
        if by not in CRITERIA:
            raise ValueError(f"by must be one of {', '.join(CRITERIA)}, not {by!r}")
        if (n_states := self._winner(by)) is None:
            raise ValueError("no model has a finite held-out likelihood")
        return self._fits[n_states]

    def _winner(self, by: str) -> int | None:
        sign = -1 if by == "held_out" else 1
        ranks = [
            (self._fits[row.n_states].model.emissions.collapsed, sign * value, row.n_states)
            for row in self.rows
            if np.isfinite(value := getattr(row, by))
        ]
        return min(ranks)[2] if ranks else None

    def __repr__(self) -> str:
        shown = CRITERIA[:2] if np.isnan(self.rows[0].held_out) else CRITERIA
        winners = {by: self._winner(by) for by in shown}
        table = [
            ["states", "parameters", "log-likelihood", "AIC ", "BIC ", "held out "][
                : 3 + len(shown)
            ]
        ]
        notes = [""]
        for row in self.rows:
            marked = (f"{getattr(row, by):.2f}{' *'[winners[by] == row.n_states]}" for by in shown)
            table.append(
                [str(row.n_states), str(row.n_parameters), f"{row.log_likelihood:.2f}", *marked]
            )
            collapsed = self._fits[row.n_states].model.emissions.collapsed
            notes.append("  collapsed" * collapsed + "  not converged" * (not row.converged))
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        lines = ("  ".join(map(str.rjust, cells, widths)) for cells in table)
        return "\n".join((line + note).rstrip() for line, note in zip(lines, notes, strict=True))


def compare(
    x: Any,
    n_states: Iterable[int],
    family: type[Emissions],
    seed: Seed = 0,
    *,
    held_out: Any = 0.2,
    **options: Any,
) -> Comparison:
    """Fit each number of states to all of `x`, and compare them by AIC, BIC and held-out data.

    Args:
        held_out: Other data to score each fit on; or None; or a share of `x`, scored under a
            second fit to the rest. That share is drawn from the sequences if there are ten or
            more, and else is the end of each, given what came before.
        options: Those of `fit`.
    """
    if not isinstance(n_states, Iterable):
        raise TypeError(
            f"n_states must hold the numbers to try, as range(1, 6) does, not {n_states!r}"
        )
    sizes = sorted({_checks.whole_number("n_states", n, 1) for n in n_states})
    if not sizes:
        raise ValueError("n_states is empty")
    data = gathered(x, options.pop("labels", None), options.pop("weights", None))
    share = _checks.non_negative("held_out", held_out) if isinstance(held_out, Real) else None
    if share is not None and not 0 < share < 1:
        raise ValueError(f"held_out must be a share between 0 and 1, or None, not {held_out}")
    if share is not None and isinstance(data, Source):
        raise ValueError("with batches, held_out must be other data, or None")
    split_seed = int(_sampling.generator(seed).integers(1 << 62))

    fits, scores = {}, []
    for n in sizes:
        fits[n] = whole = fit(data, n, family, seed, **options)
        if share is not None:
            assert isinstance(data, Data)
            scores.append(validated(data, whole.model, share, split_seed, options))
        elif held_out is None:
            scores.append(np.nan)
        else:
            scores.append(score_of(held_out, whole.model, options.get("threads")))
    return Comparison(fits, scores)
