"""What the pictures share: axes, colours, legends and reading their data."""

from typing import Any

import numpy as np

from chmm import _optional
from chmm._arrays import as_numbers
from chmm._batch import Batch
from chmm._typing import Floats

INK = "0.15"
MOST_LABELS = 12


def matplotlib(module: str) -> Any:
    return _optional.require(f"matplotlib.{module}", "chmm.plot")


def axes(ax: Any, width: float, height: float) -> Any:
    if ax is None:
        _, ax = matplotlib("pyplot").subplots(figsize=(width, height), layout="constrained")
    return ax


def colours(n_states: int) -> Floats:
    """A row of red, green and blue for each state. It does not depend on how many there are."""
    colors = matplotlib("colors")
    hues = np.arange(n_states) * 0.6180339887498949 % 1
    table: Floats = colors.hsv_to_rgb(np.stack(np.broadcast_arrays(hues, 0.55, 0.8), axis=1))
    table[:10] = colors.to_rgba_array(list(colors.TABLEAU_COLORS))[:n_states, :3]
    return table


def labels(names: Any, n_states: int) -> list[str]:
    if names is None:
        return [f"state {state}" for state in range(n_states)]
    if len(names) < n_states:
        raise ValueError(f"names has {len(names)} entries, but there are {n_states} states")
    return [str(name) for name in names]


def legend(ax: Any, handles: list[Any]) -> None:
    """Above the axes, where it hides no data."""
    if 0 < len(handles) <= MOST_LABELS:
        place = {"loc": "lower right", "bbox_to_anchor": (1, 1), "borderaxespad": 0}
        ax.legend(handles=handles, ncols=min(len(handles), 6), frameon=False, **place)


def table(argument: str, data: Any, many: bool = False) -> Floats:
    """Steps by columns, with NaN for what is missing. With `many`, sequences are joined."""
    batch = Batch.of(data, None)
    if not (batch.single or many or len(batch.lengths) == 1):
        raise ValueError(f"{argument} holds {len(batch.lengths)} sequences; plot one at a time")
    if len(batch.values) == 0:
        raise ValueError(f"{argument} has no steps to plot")
    return as_numbers(batch.values).reshape(len(batch.values), -1).astype(np.float64, copy=False)
