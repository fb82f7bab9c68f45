"""Noticing that attributes have changed, even in place."""

from typing import Any

import numpy as np

from chmm._model import HMM


class Snapshot:
    """A model, with the settings and the bytes of the arrays that it was built from."""

    __slots__ = ("_contents", "_settings", "model")

    def __init__(self, model: HMM, settings: tuple[Any, ...], arrays: tuple[Any, ...]) -> None:
        self.model, self._settings = model, settings
        plain = (np.asarray(array, np.float64, "C") for array in arrays)
        self._contents = [(array.shape, bytearray(array.data)) for array in plain]

    def matches(self, settings: tuple[Any, ...], arrays: tuple[Any, ...]) -> bool:
        try:
            for (shape, content), given in zip(self._contents, arrays, strict=True):
                array: Any = np.asarray(given, np.float64, "C")
                # A bytearray compares itself with a buffer in place, without NumPy's overhead.
                if array.shape != shape or content != array:
                    return False
            return settings == self._settings
        except (TypeError, ValueError):
            return False
