"""A family as the engine takes it."""

import sys
from typing import Any, NamedTuple

import numpy as np

from chmm._batch import Batch
from chmm._typing import Floats


class Support(NamedTuple):
    """The values that one column may take. It must include 0, which pads every block."""

    low: float
    high: float
    whole: bool
    rule: str
    """Completes an error message: "row 3 is -1, but ..."."""


FINITE = Support(-sys.float_info.max, sys.float_info.max, False, "observations must be finite")


class Part(NamedTuple):
    """One kernel over some columns."""

    kernel: Any
    """The name of a compiled family, or an object with `log_density` and `statistics`."""
    supports: tuple[Support, ...]
    """One for each column."""
    n_statistics: int
    cost: float
    """Rough processor cycles for sixteen observations."""
    parameters: Floats | None = None
    """Contiguous, in whatever layout the kernel reads."""
    size: int = 0
    """A count that the kernel needs, such as that of the symbols."""
    is_table: bool = False
    """Whether `parameters` comes from `pack_table`. The kernel then also gets it as logs."""
    scratch_fixed: int = 0
    scratch_per_step: int = 0
    """The kernel's `block.scratch` has `scratch_fixed` doubles, and this many for each step."""


def outside_support(supports: tuple[Support, ...], batch: Batch) -> ValueError | None:
    low, high, whole, _ = (np.array(field) for field in zip(*supports, strict=True))
    rows = batch.values.reshape(len(batch.values), len(supports))
    size = max(1, (1 << 18) // len(supports))
    for first in range(0, len(rows), size):
        block = rows[first : first + size]
        bad = (block < low) | (block > high)
        if block.dtype.kind == "f":
            bad |= whole & (block > np.floor(block))
        if bad.any():
            row, column = np.argwhere(bad)[0].tolist()
            where = batch.place(first + row)
            if len(supports) > 1:
                name = batch.columns[column] if batch.columns else column
                where = f"column {name!r} in {where}"
            return ValueError(f"{where} is {block[row, column]}, but {supports[column].rule}")
    return None
