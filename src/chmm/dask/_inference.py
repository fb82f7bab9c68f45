"""Scoring and decoding. Results are lazy collections, and stay on the workers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from chmm import _checks
from chmm._model import HMM
from chmm._results import Path
from chmm.dask._collections import collection


def log_likelihood(
    model: HMM, x: Any, *, by: Any = None, columns: Any = None, order: Any = None, threads: int = 1
) -> Any:
    """log P of each sequence: a bag of floats, or for a table a Series indexed by id.

    `x`, `by`, `columns` and `order` are as for `Partitions`. `threads` is for each task.
    """
    call = _bound(model, HMM.log_likelihood, threads)
    return collection(x, by=by, columns=columns, order=order).per_sequence(call)


def viterbi(
    model: HMM, x: Any, *, by: Any = None, columns: Any = None, order: Any = None, threads: int = 1
) -> Path[Any, Any]:
    """The best paths, and their scores in the form that `log_likelihood` gives.

    The paths are a bag, or the table with a column "state" added.
    """
    call = _bound(model, HMM.viterbi, threads)
    return collection(x, by=by, columns=columns, order=order).paths(call)


def posteriors(
    model: HMM, x: Any, *, by: Any = None, columns: Any = None, order: Any = None, threads: int = 1
) -> Any:
    """γ: a bag of (T, N) results, or the table with a column added for each state."""
    call = _bound(model, HMM.posteriors, threads)
    return collection(x, by=by, columns=columns, order=order).per_step(call)


def filter(
    model: HMM, x: Any, *, by: Any = None, columns: Any = None, order: Any = None, threads: int = 1
) -> Any:
    """The probability of each state given the steps so far, in the form of `posteriors`."""
    call = _bound(model, HMM.filter, threads)
    return collection(x, by=by, columns=columns, order=order).per_step(call)


def _bound(model: HMM, method: Callable[..., Any], threads: int) -> Callable[[Any], Any]:
    if not isinstance(model, HMM):
        raise TypeError(f"model must be a chmm.HMM, not {model!r:.80}")
    _checks.thread_count(threads)
    return partial(method, model, threads=threads)
