"""Further questions for a model. Each module is imported when it is first asked."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from chmm._queries import alternatives, decoding, forecast, residuals

__all__ = ["alternatives", "decoding", "forecast", "residuals"]

if not TYPE_CHECKING:

    def __getattr__(name):
        if name in __all__:
            return importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
