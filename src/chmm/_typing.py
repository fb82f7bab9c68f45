"""Type aliases."""

import os
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
# A float64 array, or a SciPy CSR matrix or array. SciPy is optional, so it goes unnamed.
Matrix: TypeAlias = Any
FilePath: TypeAlias = "str | bytes | os.PathLike[Any]"
Seed: TypeAlias = "int | np.random.Generator | None"
