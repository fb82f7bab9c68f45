"""Libraries that only some features need."""

import importlib
from typing import Any


def require(module: str, feature: str) -> Any:
    """Import a module, or say what to install."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        package = module.partition(".")[0]
        raise ImportError(f"{feature} needs {package}: pip install {package}") from error
