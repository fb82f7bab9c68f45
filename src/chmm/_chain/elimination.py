"""Linear systems in I - Q, for a chain Q that every state leaves sooner or later.

States are eliminated as Grassmann, Taksar and Heyman do it: a pivot is the sum of the ways out
of a state, never 1 minus the way to stay. Nothing is subtracted, so even tiny results keep
their digits. The diagonal of Q is never read; `leak` is what each row lacks of 1.
"""

import numpy as np

from chmm import _checks, _transitions
from chmm._chain.iteration import iterated
from chmm._typing import Array, Floats, Ints, Matrix

MOST_VISITS = 1e280
DENSE_STATES = 256  # a sparse system this small is finished as a dense one
ITERATIVE_STATES = 2048  # one this large that is filling in is first tried by iteration


class TrappedError(OverflowError):
    """A state is revisited more often than float64 can count."""

    def __init__(self, state: int) -> None:
        super().__init__(state)
        self.state = state

    def __str__(self) -> str:
        return (
            f"the chain returns to state {self.state} over {MOST_VISITS:g} times before it gets "
            "away, which is beyond the range of float64"
        )


def solve(moves: Matrix, leak: Floats, b: Floats, states: Ints, left: bool = False) -> Floats:
    """x = b + Q x, or with `left`, x = b + x Q. `states` numbers the rows for errors."""
    with np.errstate(over="ignore", under="ignore", divide="ignore", invalid="ignore"):
        x = _solve(moves, leak, b, states, left)
    if not np.isfinite(x).all():
        raise TrappedError(int(states[np.argmax(abs(x))]))
    return x


def _solve(moves: Matrix, leak: Floats, b: Floats, states: Ints, left: bool) -> Floats:
    rounds = []
    x = None
    patience = 2 * _transitions.entries(moves).size
    while not isinstance(moves, np.ndarray):
        n, moves = len(b), without_diagonal(moves)
        pivots = leak + _transitions.row_sums(moves)
        _check_visits(1 / pivots, states)
        if n > ITERATIVE_STATES and moves.nnz > patience:
            patience *= 4
            if (x := iterated(moves, leak, b, left)) is not None:
                break
        if n <= DENSE_STATES or moves.nnz > n * n // 16:
            _checks.new_result((3, n, n))  # fails clearly if the memory cannot hold the work
            moves = moves.toarray()
            break
        chosen = _unlinked_states(moves)
        gone, kept = np.flatnonzero(chosen), np.flatnonzero(~chosen)
        pivots, rows = pivots[gone], moves[kept]
        into, out = rows[:, gone], moves[gone][:, kept]
        out.data /= _transitions.by_entry(out, pivots)
        rounds.append((chosen, b[gone], pivots, into if left else out))
        b = b[kept] + (out.T @ b[gone] if left else into @ (b[gone] / pivots))
        moves, leak = rows[:, kept] + into @ out, leak[kept] + into @ (leak[gone] / pivots)
        states = states[kept]
    if x is None:
        visits = _visits(moves, leak, states)
        x = b @ visits if left else visits @ b
    for chosen, own, pivots, links in reversed(rounds):
        known, x = x, np.empty(len(chosen))
        x[~chosen] = known
        x[chosen] = (own + links.T @ known) / pivots if left else own / pivots + links @ known
    return x


def without_diagonal(matrix: Matrix) -> Matrix:
    values = _transitions.entries(matrix).copy()
    if isinstance(matrix, np.ndarray):
        np.fill_diagonal(values, 0)
        return values
    values[matrix.indices == _transitions.by_entry(matrix, np.arange(matrix.shape[0]))] = 0
    result = _transitions.with_entries(matrix, values)
    result.eliminate_zeros()
    return result


def _check_visits(visits: Floats, states: Ints) -> None:
    if len(visits) and visits.max() > MOST_VISITS:
        raise TrappedError(int(states[visits.argmax()]))


def _visits(moves: Floats, leak: Floats, states: Ints) -> Floats:
    """The inverse of I - Q, by halves, so that matrix products do the work."""
    if len(leak) <= 1:
        _check_visits(1 / leak, states)
        return np.diag(1 / leak)
    half = len(leak) // 2
    across = moves[:half, half:]
    first = _visits(moves[:half, :half], leak[:half] + across.sum(axis=1), states[:half])
    out, back = first @ across, moves[half:, :half] @ first
    rest = moves[half:, half:] + moves[half:, :half] @ out
    visits = np.empty(moves.shape)
    visits[half:, half:] = second = _visits(rest, leak[half:] + back @ leak[:half], states[half:])
    visits[:half, half:] = onward = out @ second
    visits[half:, :half] = second @ back
    visits[:half, :half] = first + onward @ back
    _check_visits(visits.diagonal(), states)
    return visits


def _unlinked_states(moves: Matrix) -> Array:
    """A mask of states with no link among them, whose elimination adds few links."""
    n = moves.shape[0]
    sources, targets = _transitions.by_entry(moves, np.arange(n)), moves.indices
    fill = np.diff(moves.indptr) * np.bincount(targets, minlength=n)
    # Scattered tie-breaks let about a third of a regular chain go in each round.
    rank = fill + np.arange(n) * 0.6180339887498949 % 1
    chosen: Array = fill <= np.median(fill)
    chosen[np.where(rank[sources] > rank[targets], sources, targets)] = False
    chosen[rank.argmin()] = True
    return chosen
