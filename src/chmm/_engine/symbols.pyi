from collections.abc import Callable
from typing import Any

from chmm._typing import Array

def encode_points(points: Array, table: Array, codes: Array) -> int: ...
def encode_objects(
    symbols: list[Any], numbers: dict[Any, int], codes: Array, is_missing: Callable[[Any], bool]
) -> int: ...
