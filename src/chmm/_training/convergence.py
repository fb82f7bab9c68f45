"""When to stop."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from chmm._errors import ConvergenceWarning

_expected = ContextVar("_expected", default=False)


def has_converged(history: list[float], tol: float | None) -> bool:
    if tol is None or len(history) < 2:
        return False
    gain = history[-1] - history[-2]
    # Small gains that grow mean that the model is leaving a saddle point.
    growing = len(history) < 3 or gain > history[-2] - history[-3]
    return gain <= 0 or (gain < tol and not growing)


def warn_unconverged(max_iter: int) -> None:
    message = f"the likelihood had not converged after max_iter={max_iter} iterations"
    if not _expected.get():
        warnings.warn(message, ConvergenceWarning, stacklevel=3)


@contextmanager
def unconverged_is_expected() -> Iterator[None]:
    """For this thread alone. `warnings.catch_warnings` would change every thread's filters."""
    token = _expected.set(True)
    try:
        yield
    finally:
        _expected.reset(token)
