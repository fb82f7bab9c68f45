"""Where a chain settles, how long it takes to get somewhere, and what it earns on the way."""

from collections.abc import Callable

import numpy as np

from chmm import _transitions
from chmm._chain.elimination import TrappedError, solve
from chmm._engine.graph import Graph
from chmm._typing import Array, Floats, Matrix

MOST_ROOTS = 32


def graph_of(matrix: Matrix) -> Graph:
    return Graph(*_transitions.csr_arrays(matrix))


def _reversed_graph(matrix: Matrix) -> Graph:
    return graph_of(_transitions.transposed(matrix))


def _reached(graph: Graph, seeds: Array, barred: Array | None = None) -> Array:
    """A mask of the states that the seeds lead to, without entering a barred one."""
    marks = np.zeros(graph.n_states, dtype=bool) if barred is None else barred.copy()
    graph.spread(np.flatnonzero(seeds), marks.view(np.uint8))
    return marks if barred is None else marks & ~barred


def _solve_within(
    matrix: Matrix, leak: Floats, inside: Array, b: Floats, left: bool = False
) -> Floats:
    """Solve on the states of a mask, with zeros elsewhere. Moving outside counts as a leak."""
    states, x = np.flatnonzero(inside), np.zeros(len(inside))
    rows = matrix[states]
    x[states] = solve(rows[:, states], leak[states] + rows @ ~inside, b[states], states, left)
    return x


def stationary(matrix: Matrix, name: Callable[[int], str]) -> Floats:
    """In proportion to the expected visits between two visits to a recurrent root."""
    n = matrix.shape[0]
    states, backward = np.arange(n), _reversed_graph(matrix)
    # Searching backward from each state in turn, the last new search begins in a closed class.
    root = backward.spread(states, np.zeros(n, dtype=np.uint8))
    feeders = _reached(backward, states == root)
    if not feeders.all():
        other = backward.spread(states, feeders.view(np.uint8))
        raise ValueError(
            f"the stationary distribution is not unique: states {name(min(root, other))} and "
            f"{name(max(root, other))} lie in separate classes that the chain never leaves"
        )
    recurrent = _reached(graph_of(matrix), states == root)
    root = int(np.argmax(matrix.T @ recurrent.astype(np.float64)))
    tried = set()
    while True:
        tried.add(root)
        at_root = states == root
        first_move = matrix.T @ at_root.astype(np.float64)
        try:
            visits = _solve_within(matrix, np.zeros(n), recurrent & ~at_root, first_move, True)
            break
        except TrappedError as error:
            # The root is too rare to measure the others by, so take one that is not.
            root = error.state
            if root in tried or len(tried) == MOST_ROOTS:
                raise
    visits[root] = 1
    visits /= visits.max()
    visits /= visits.sum()
    return visits


def _fates(matrix: Matrix, end: Floats, targets: Array) -> tuple[Array, Array]:
    """Masks of the states that may reach a target, and of those that may fail to."""
    backward = _reversed_graph(matrix)
    hopeful = _reached(backward, targets)
    return hopeful, _reached(backward, ~hopeful | (end > 0), barred=targets)


def hitting_times(matrix: Matrix, end: Floats, targets: Array) -> Floats:
    _, unsure = _fates(matrix, end, targets)
    times = _solve_within(matrix, end, ~unsure & ~targets, np.ones(len(end)))
    times[unsure] = np.inf
    return times


def hitting_probabilities(matrix: Matrix, end: Floats, targets: Array) -> Floats:
    hopeful, unsure = _fates(matrix, end, targets)
    sure = (~unsure).astype(np.float64)
    return np.clip(_solve_within(matrix, end, hopeful & unsure, matrix @ sure) + sure, 0, 1)


def value(
    matrix: Matrix, end: Floats, rewards: Floats, discount: float, name: Callable[[int], str]
) -> Floats:
    backward = _reversed_graph(matrix)
    earning = _reached(backward, rewards != 0)
    leak = (1 - discount) + discount * end
    endless = ~_reached(backward, ~earning | (leak > 0))
    if endless.any():
        raise ValueError(
            f"from state {name(int(endless.argmax()))} the rewards never stop, "
            "so discount must be below 1"
        )
    return _solve_within(matrix * discount, leak, earning, rewards)
