"""Checks of arguments, with errors that name the argument, the place and the value."""

import math
import operator
import os
from numbers import Real
from typing import Any

import numpy as np

from chmm._engine.rooms import large_vector
from chmm._typing import Array, Floats

SUM_TOLERANCE = 0.005 + 1e-12


def frozen(array: Array) -> Array:
    """A view that cannot be made writeable again. Pass an array that nobody else holds."""
    if array.base is not None and not array.flags.writeable:
        return array
    array.setflags(write=False)
    return array.view()


def place(name: str, index: tuple[Any, ...]) -> str:
    return f"{name}[{', '.join(str(i) for i in index)}]" if index else name


def all_of(valid: Array) -> bool:
    """On a small array, `all` takes several times as long."""
    return bool(np.count_nonzero(valid) == valid.size)


def require_all(name: str, array: Array, valid: Array, rule: str) -> None:
    if not all_of(valid):
        index = np.unravel_index(np.argmin(valid), valid.shape)
        raise ValueError(f"{place(name, index)} is {array[index]}, but {rule}")


def real_array(name: str, values: Any, *ndims: int) -> Floats:
    """A finite, non-empty float64 copy with one of the given numbers of dimensions."""
    try:
        given = np.asarray(values)
        if given.dtype.kind not in "biufO" or values is None:
            raise TypeError(f"it holds {given.dtype if given.ndim else repr(values)}")
        array = np.array(given, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise type(error)(f"{name} must be a rectangular array of real numbers: {error}") from None
    if array.ndim not in ndims or array.size == 0:
        wanted = " or ".join(str(ndim) for ndim in ndims)
        raise ValueError(
            f"{name} must be a non-empty {wanted}-dimensional array, but has shape {array.shape}"
        )
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray):
        array[np.ma.getmaskarray(values)] = np.nan
    require_all(name, array, np.isfinite(array), "it must be finite")
    return array


def broadcast(name: str, values: Any, shape: tuple[int, ...], least: float = 0) -> Floats:
    """A number or an array, none of it below `least`, spread over `shape`."""
    if type(values) is float and least <= values < math.inf and values > -math.inf:
        return np.ndarray(shape, buffer=np.float64(values).tobytes(), strides=(0,) * len(shape))
    array = real_array(name, values, *range(max(len(shape), 2) + 1))
    rule = f"it must be at least {least:g}" if least else "it cannot be negative"
    require_all(name, array, array >= least, rule)
    try:
        return np.broadcast_to(array, shape)
    except ValueError:
        raise ValueError(f"{name} has shape {array.shape}, which does not fit {shape}") from None


def probabilities(name: str, values: Any, *ndims: int) -> Floats:
    array = real_array(name, values, *ndims)
    require_all(name, array, array >= 0, "a probability cannot be negative")
    return array


def sums_along(array: Floats, axis: int) -> Floats:
    """One that overflows is infinite, which the caller refuses."""
    with np.errstate(over="ignore"):
        sums: Floats = array.sum(axis=axis)
    return sums


def divisors(name: str, sums: Floats, n_terms: int, hint: str = "") -> Floats | None:
    """What to divide each row by so that it sums to 1, or None if all do already.

    A row within rounding of 1 is left alone, so that a saved model reopens to the bit.
    """
    errors = np.abs(sums - 1)
    rounding = 2.0**-52 * (8 + 2 * math.sqrt(n_terms))
    worst = errors.max()
    if worst <= rounding:
        return None
    if worst > SUM_TOLERANCE:
        index = np.unravel_index(np.argmax(errors > SUM_TOLERANCE), np.shape(sums))
        row = f"row {', '.join(str(i) for i in index)} of " if index else ""
        raise ValueError(f"{row}{name} sums to {sums[index]:.6g}, not 1{hint}")
    return np.where(errors > rounding, sums, 1.0)


def transposition_hint(column_sums: Floats) -> str:
    transposed = np.all(np.abs(column_sums - 1) <= SUM_TOLERANCE)
    return "; its columns sum to 1, so it may need transposing" if transposed else ""


def distributions(name: str, values: Any, *ndims: int) -> Floats:
    """Read-only probabilities whose last axis sums to 1."""
    array = probabilities(name, values, *ndims)
    try:
        scale = divisors(name, sums_along(array, -1), array.shape[-1])
    except ValueError as error:
        hint = transposition_hint(sums_along(array, 0)) if array.ndim == 2 else ""
        raise ValueError(f"{error}{hint}") from None
    if scale is not None:
        array /= scale[..., None]
    return frozen(array)


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not hasattr(value, "__index__"):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    number = operator.index(value)
    if number < least:
        raise ValueError(f"{name} must be at least {least}, not {number}")
    return number


def non_negative(name: str, value: Any) -> float:
    if not isinstance(value, Real):
        raise TypeError(f"{name} must be a number, not {value!r}")
    number = float(value)
    if not 0 <= number < math.inf:
        raise ValueError(f"{name} must be finite and not negative, not {value}")
    return number


def thread_count(threads: int | None) -> int:
    """The count as the engine takes it, where 0 is automatic."""
    return 0 if threads is None else min(whole_number("threads", threads, 1), 1024)


def new_result(shape: tuple[int, ...], dtype: Any = np.float64, zeroed: bool = False) -> Array:
    """An array for a result. Systems that overcommit would grant any size, then kill us."""
    size = math.prod(shape) * 8
    if size > 1 << 30 and size > physical_memory():
        raise MemoryError(
            f"the result would take {size / 2**30:,.1f} GiB (shape {shape}), "
            "which is more than this machine's memory"
        )
    if size < 1 << 20:
        return np.zeros(shape, dtype) if zeroed else np.empty(shape, dtype)
    return large_vector(size // 8, dtype, zeroed).reshape(shape)


def physical_memory() -> float:
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
