"""Telling a bag from a table."""

import sys
from typing import TYPE_CHECKING, Any

from chmm.dask._bags import SequenceBag, bags

if TYPE_CHECKING:
    from chmm.dask._tables import LongTable


def collection(x: Any, **layout: Any) -> "SequenceBag | LongTable":
    """`layout` holds the arguments that name a table's columns."""
    if isinstance(x, bags.Bag):
        require_no_layout(layout, "a bag")
        return SequenceBag(x)
    frames = sys.modules.get("dask.dataframe")
    if frames and isinstance(x, frames.DataFrame):
        from chmm.dask._tables import LongTable

        return LongTable(x, **layout)
    kind = f"{type(x).__module__.partition('.')[0]}.{type(x).__name__}"
    raise TypeError(f"x must be a Dask bag of sequences or a Dask DataFrame, not a {kind}")


def require_no_layout(layout: dict[str, Any], kind: str) -> None:
    for name, value in layout.items():
        if value is not None:
            raise TypeError(f"{name}= names columns of a Dask DataFrame, but x is {kind}")
