"""Transition matrices, dense or SciPy sparse. A sparse one is never made dense."""

import sys
from copy import copy
from typing import Any

import numpy as np

from chmm import _checks
from chmm._engine import shares
from chmm._typing import Array, Floats, Matrix


def is_sparse(matrix: Any) -> bool:
    # Whoever holds a sparse matrix has imported SciPy already.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(matrix))


def validated(transitions: Any, end: Any, n_states: int) -> tuple[Matrix, Floats | None]:
    """Read-only copies, in which each row and its end probability sum to 1."""
    if is_sparse(transitions):
        matrix = _sparse_copy(transitions)
    else:
        matrix = _checks.probabilities("transitions", transitions, 2)
    if matrix.shape != (n_states, n_states):
        raise ValueError(
            f"transitions has shape {matrix.shape}, but start has {n_states} states, "
            f"so it must be {(n_states, n_states)}"
        )
    if end is not None:
        end = _checks.probabilities("end", end, 1)
        if len(end) != n_states:
            raise ValueError(f"end has {len(end)} entries, but start has {n_states} states")
    try:
        name = "transitions" if end is None else "transitions with its end probability"
        scale = _checks.divisors(name, _sums_with(matrix, end), n_states)
    except ValueError as error:
        columns = _sums_with(matrix.T, end)
        raise ValueError(f"{error}{_checks.transposition_hint(columns)}") from None
    if scale is not None:
        matrix = with_entries(matrix, entries(matrix) / by_entry(matrix, scale))
        end = None if end is None else end / scale
    return read_only(matrix), None if end is None else _checks.frozen(end)


def _sums_with(matrix: Matrix, end: Floats | None) -> Floats:
    with np.errstate(over="ignore"):
        return row_sums(matrix) if end is None else row_sums(matrix) + end


def _sparse_copy(transitions: Any) -> Matrix:
    if transitions.ndim != 2 or transitions.dtype.kind not in "biuf":
        raise TypeError("transitions must be a two-dimensional matrix of real numbers")
    matrix = transitions.tocsr(copy=True).astype(np.float64)
    matrix.check_format()
    matrix.sum_duplicates()
    valid = np.isfinite(matrix.data) & (matrix.data >= 0)
    if not valid.all():
        first = int(np.argmin(valid))
        row = np.searchsorted(matrix.indptr, first, side="right") - 1
        raise ValueError(
            f"transitions[{row}, {matrix.indices[first]}] is {matrix.data[first]}, "
            "which is not a probability"
        )
    matrix.eliminate_zeros()
    return matrix


def read_only(matrix: Matrix) -> Matrix:
    if isinstance(matrix, np.ndarray):
        return _checks.frozen(matrix)
    for array in (matrix.data, matrix.indices, matrix.indptr):
        array.flags.writeable = False
    return matrix


def shown(matrix: Matrix) -> Matrix:
    """A read-only matrix as users get it."""
    if isinstance(matrix, np.ndarray):
        return matrix.view()
    # A new wrapper, since SciPy lets a matrix be restructured despite read-only arrays.
    other = copy(matrix)
    other.data, other.indices, other.indptr = (array.view() for array in csr_arrays(matrix)[::-1])
    return other


def notes(matrix: Matrix, end: Floats | None) -> str:
    """What a repr says of a chain besides its size."""
    links = "" if isinstance(matrix, np.ndarray) else f", {matrix.nnz:,} links"
    return links + ("" if end is None else ", with end probabilities")


def entries(matrix: Matrix) -> Floats:
    """The stored values: all of a dense matrix, or a sparse one's data."""
    values: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.data
    return values


def with_entries(matrix: Matrix, values: Floats) -> Matrix:
    """A new matrix of the same kind and pattern."""
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(values)
    other = copy(matrix)  # the constructor would check the pattern again
    other.data, other.indices, other.indptr = values, matrix.indices.copy(), matrix.indptr.copy()
    return other


def by_entry(matrix: Matrix, row_values: Array) -> Array:
    """One value for each row, shaped to combine with `entries(matrix)`."""
    if isinstance(matrix, np.ndarray):
        return row_values[:, None]
    return np.repeat(row_values, np.diff(matrix.indptr))


def check_same_links(first: Matrix, second: Matrix) -> None:
    dense = isinstance(first, np.ndarray)
    same = first.shape == second.shape and dense == isinstance(second, np.ndarray)
    if same and not dense:
        same = all(map(np.array_equal, csr_arrays(first)[:2], csr_arrays(second)[:2]))
    if not same:
        raise ValueError("these counts come from a model with other states or other sparse links")


def summed(first: Matrix, second: Matrix) -> Matrix:
    """SciPy's own sum would drop the links that have no counts."""
    check_same_links(first, second)
    return with_entries(first, entries(first) + entries(second))


def places(matrix: Matrix) -> tuple[Array, Array]:
    """The row and column of each of `entries(matrix)`, as indices that broadcast to it."""
    states = np.arange(matrix.shape[0])
    return by_entry(matrix, states), states if isinstance(matrix, np.ndarray) else matrix.indices


def row_sums(matrix: Matrix) -> Floats:
    return np.asarray(matrix.sum(axis=1)).ravel()


def transposed(matrix: Matrix) -> Matrix:
    return np.ascontiguousarray(matrix.T) if isinstance(matrix, np.ndarray) else matrix.T.tocsr()


def csr_arrays(matrix: Matrix) -> tuple[Array, Array, Floats]:
    """The row starts, columns and values of the links."""
    if not isinstance(matrix, np.ndarray):
        return matrix.indptr, matrix.indices, matrix.data
    rows, columns = np.nonzero(matrix)
    return np.searchsorted(rows, np.arange(len(matrix) + 1)), columns, matrix[rows, columns]


def normalised(matrix: Matrix, counts: Floats, totals: Floats | None = None) -> Floats:
    """Counts along the entries, over their row's total. A row with none keeps its entries."""
    if totals is None:
        totals = row_sums(with_entries(matrix, counts))
    divisors = by_entry(matrix, totals)
    result: Floats = np.divide(counts, divisors, out=entries(matrix).copy(), where=divisors > 0)
    return result


def rescaled(matrix: Matrix, counts: Floats, end: Floats | None) -> Matrix:
    """A matrix with the same zeros, in proportion to the counts, and with room for the ends."""
    if end is None and isinstance(matrix, np.ndarray):
        return shares(counts, matrix, True)
    counts, totals = counts * (entries(matrix) > 0), None
    if end is not None:
        sums = row_sums(with_entries(matrix, counts))
        totals = np.divide(sums, 1 - end, out=np.full(len(end), np.inf), where=end < 1)
    return with_entries(matrix, normalised(matrix, counts, totals))


def refitted(matrix: Matrix, end: Floats, moves: Floats, ends: Floats) -> tuple[Matrix, Floats]:
    """Transitions and end probabilities with the same zeros, in proportion to their counts."""
    moves, ends = moves * (entries(matrix) > 0), ends * (end > 0)
    totals = row_sums(with_entries(matrix, moves)) + ends
    end = np.divide(ends, totals, out=end.copy(), where=totals > 0)
    return with_entries(matrix, normalised(matrix, moves, totals)), end
