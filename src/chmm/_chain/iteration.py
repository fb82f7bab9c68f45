"""The systems of elimination.py by GMRES, kept only where the residual proves them accurate.

Chains that fill in under elimination tend to mix fast, which suits iteration. The inverse of
I - Q is non-negative, so its row sums bound what a residual can do to the solution.
"""

import numpy as np

from chmm import _optional, _transitions
from chmm._typing import Array, Floats, Matrix

TOLERANCE = 1e-10
ROUNDS = 4


def iterated(moves: Matrix, leak: Floats, b: Floats, left: bool) -> Floats | None:
    """`moves` is sparse, and has no diagonal."""
    jumps = moves.astype(np.longdouble)
    pivots = leak + _transitions.row_sums(jumps)
    jumps.data /= _transitions.by_entry(jumps, pivots)
    # How long the chain lasts from each state: in steps, or else in jumps.
    stays = 1 / pivots if left else np.ones_like(pivots)
    lifetimes, residual = _refined(jumps, stays, 2)
    if not (residual / stays).max() < 0.01:
        return None
    if left:
        x, residual = _refined(jumps.T, b.astype(np.longdouble), ROUNDS)
        x = np.maximum(x, 0) / pivots
        error, size = residual @ lifetimes, x.sum()
    else:
        x, residual = _refined(jumps, b / pivots, ROUNDS)
        error, size = residual.max() * lifetimes.max(), abs(x).max()
    return x.astype(np.float64) if error <= TOLERANCE * size else None


def _refined(jumps: Matrix, b: Array, rounds: int) -> tuple[Array, Array]:
    """x = b + jumps x, and a bound on its residual. Only the corrections are in float64."""
    linalg = _optional.require("scipy.sparse.linalg", "a sparse chain")
    rough = jumps.astype(np.float64)
    operator = linalg.LinearOperator(rough.shape, lambda x: x - rough @ x, dtype=np.float64)
    x, residual = np.zeros_like(b), b
    for _ in range(rounds):
        target = residual.astype(np.float64)
        correction, failed = linalg.gmres(operator, target, rtol=1e-5, restart=60, maxiter=3)
        x += correction
        residual = b - (x - jumps @ x)
        if failed:
            break
    return x, abs(residual) + 2 * np.finfo(x.dtype).eps * abs(x)
