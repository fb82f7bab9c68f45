"""The M-step for a chain that starts in its stationary distribution π(A).

It maximises Σ n_ij log a_ij + Σ s_i log π_i(A), which has no closed form. With M = I - A + 1 e_0',
π solves π M = e_0', and the second term's slope in a_ij is π_i h_j, where M h = s / π.
"""

from typing import NamedTuple

import numpy as np

from chmm import _transitions
from chmm._training.prior import weighted_logs
from chmm._typing import Floats, Matrix

MOST_STEPS = 100
LEAST_GAIN = 1e-10


class Chain(NamedTuple):
    start: Floats
    transitions: Matrix


def stationary_chain(matrix: Matrix) -> Chain:
    first = np.zeros(matrix.shape[0])
    first[0] = 1
    start = _solve(matrix, first, transposed=True)
    if not (start.min() > -1e-9 and abs(start.sum() - 1) < 1e-6):
        raise ValueError("stationary=True needs transitions with just one stationary distribution")
    start = np.maximum(start, 0)
    return Chain(start / start.sum(), matrix)


def fitted_chain(matrix: Matrix, starts: Floats, moves: Floats) -> Chain:
    """Climb from `matrix`, given counts of starts and of moves along its entries."""

    def value(chain: Chain) -> float:
        along = weighted_logs(moves, _transitions.entries(chain.transitions))
        return along + weighted_logs(starts, chain.start)

    chain = stationary_chain(matrix)
    best = value(chain)
    for _ in range(MOST_STEPS):
        before = _transitions.entries(chain.transitions)
        step = _ascent(chain, starts, moves) - before
        for share in (1, 1 / 2, 1 / 8, 1 / 64):
            try:
                trial = stationary_chain(_transitions.with_entries(matrix, before + share * step))
            except ValueError:
                continue
            if (gain := value(trial) - best) >= 0:
                break
        else:
            break
        chain, best = trial, best + gain
        if gain < LEAST_GAIN:
            break
    return chain


def _ascent(chain: Chain, starts: Floats, moves: Floats) -> Floats:
    """Each entry times its slope, normalised. Only a stationary point stays where it is."""
    start, matrix = chain
    rows, columns = _transitions.places(matrix)
    before = _transitions.entries(matrix)
    pull = _solve(matrix, starts / np.maximum(start, 1e-100), transposed=False)
    return _transitions.normalised(
        matrix, moves + before * start[rows] * (pull - pull.min())[columns]
    )


def _solve(matrix: Matrix, right: Floats, transposed: bool) -> Floats:
    """NaN if M is singular."""
    n = len(right)
    rows, columns = _transitions.places(matrix)
    # 1 - a_ii would cancel in a sticky chain.
    leaving = _transitions.with_entries(matrix, _transitions.entries(matrix) * (rows != columns))
    rates = _transitions.row_sums(leaving)
    solution: Floats
    if isinstance(matrix, np.ndarray):
        system = np.diag(rates) - leaving
        system[:, 0] += 1
        try:
            solution = np.linalg.solve(system.T if transposed else system, right).astype(float)
        except np.linalg.LinAlgError:
            solution = np.full(n, np.nan)
        return solution

    from scipy import sparse  # type: ignore[import-untyped, unused-ignore]
    from scipy.sparse import linalg  # type: ignore[import-untyped, unused-ignore]

    ones = sparse.csr_matrix((np.ones(n), np.zeros(n, int), np.arange(n + 1)), shape=(n, n))
    system = sparse.csr_matrix(sparse.diags(rates) - leaving + ones)
    try:
        solution = linalg.splu((system.T if transposed else system).tocsc()).solve(right)
    except RuntimeError:  # singular
        solution = np.full(n, np.nan)
    return solution
