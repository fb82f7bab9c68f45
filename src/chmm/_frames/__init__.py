"""pandas and Polars. Nothing else in this package is imported until a frame arrives."""

import importlib
from functools import lru_cache
from typing import Any


def library_of(x: Any) -> Any:
    """The module here that handles this Series or DataFrame, or None for anything else."""
    return _library_for(x.__class__)


@lru_cache(maxsize=256)
def _library_for(kind: type) -> Any:
    for base in kind.__mro__:
        package = str(base.__module__).partition(".")[0]
        if package in ("pandas", "polars") and base.__name__ in ("Series", "DataFrame"):
            return importlib.import_module(f"{__name__}.for_{package}")
        if package == "polars" and base.__name__ == "LazyFrame":
            raise TypeError("a LazyFrame holds no data yet; call its collect() first")
        if package in ("pandas", "polars") and base.__name__ == "GroupBy":
            raise TypeError("for groups of rows, use chmm.Sequences.from_table(table, by=...)")
    return None


def are_frames(x: Any) -> bool:
    """Whether this is a list of Series, or one of DataFrames, all of one library."""
    if not (isinstance(x, list | tuple) and x and library_of(x[0])):
        return False
    return len({(_library_for(kind), hasattr(kind, "columns")) for kind in set(map(type, x))}) == 1
