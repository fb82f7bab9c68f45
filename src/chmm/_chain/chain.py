"""The Markov chain."""

from collections.abc import Iterator, Mapping, Set
from functools import cached_property
from typing import Any, Self

import numpy as np

from chmm import _checks, _sampling, _transitions
from chmm._alignment import names_in
from chmm._batch import Batch
from chmm._chain import fitting, horizons, long_run, paths
from chmm._chain.elimination import without_diagonal
from chmm._engine import Distributions
from chmm._engine.graph import Graph
from chmm._names import require_one_order
from chmm._typing import Array, FilePath, Floats, Matrix, Seed

MOST_DENSE_STATES = 1 << 13  # unless asked for: a larger number is more likely an identifier
MOST_SPARSE_STATES = 1 << 27


class MarkovChain:
    """A Markov chain whose states are seen. It is immutable.

    Args:
        transitions: Row i is the distribution of the state after i: an (N, N) array or a SciPy
            sparse matrix.
        start: The probability of each first state. Uniform by default.
        end: The probability that the sequence ends after each state. Each row of `transitions`
            then sums to 1 together with its entry here.
        states: A name for each state: strings or integers. Sequences and targets are then given
            by name, and every array follows this order.
    """

    def __init__(
        self, transitions: Any, start: Any = None, end: Any = None, states: Any = None
    ) -> None:
        given = {"start": start, "transitions": transitions, "end": end}
        if not _transitions.is_sparse(transitions):
            transitions = _checks.real_array("transitions", transitions, 2)
        n = transitions.shape[0]
        if transitions.shape != (n, n) or n == 0:
            raise ValueError(f"transitions must be square, but has shape {transitions.shape}")
        start = np.full(n, 1 / n) if start is None else start
        self._start = _checks.distributions("start", start, 1)
        self._transitions, self._end = _transitions.validated(transitions, end, len(self._start))
        self._states = None if states is None else paths.checked_names(states)
        if self._states is not None and len(self._states) != n:
            raise ValueError(f"states has {len(self._states)} names, but the chain has {n} states")
        require_one_order(self._states, n, **given)

    @classmethod
    def _trusted(
        cls,
        transitions: Matrix,
        start: Floats,
        end: Floats | None,
        states: paths.Names | None = None,
    ) -> Self:
        """Shares the validated arrays of a model."""
        self = cls.__new__(cls)
        self._transitions, self._start, self._end, self._states = transitions, start, end, states
        return self

    @classmethod
    def fit(
        cls,
        sequences: Any,
        *,
        pseudocount: float = 0.0,
        n_states: int | None = None,
        states: Any = None,
        end: bool = False,
        sparse: bool = False,
    ) -> Self:
        """The most likely chain. A state that is never seen to be left stays where it is.

        Args:
            sequences: One sequence of states or many, as numbers from 0 or as names.
            pseudocount: Added to every count of starts, moves and ends.
            n_states: For numbered states. By default, one more than the largest.
            states: The names, in order. By default, the strings that occur, sorted or in the
                order of a categorical column.
            end: Whether to estimate end probabilities too.
            sparse: Whether to hold the transitions as a SciPy CSR array.
        """
        pseudocount = _checks.non_negative("pseudocount", pseudocount)
        batch = paths.read("sequences", sequences)
        if len(batch.values) == 0:
            raise ValueError("sequences has no steps to count")
        names = names_in(batch) if states is None else paths.checked_names(states)
        n = None if n_states is None else _checks.whole_number("n_states", n_states, 1)
        if names is not None and n not in (None, len(names)):
            raise ValueError(f"n_states is {n}, but {len(names)} states are named")
        limit = n or (MOST_SPARSE_STATES if sparse else MOST_DENSE_STATES)
        path = paths.numbered("sequences", batch, len(names) if names else limit, names)
        n = len(names) if names else n or int(path.max()) + 1
        if not sparse and n > limit:
            raise ValueError(f"sequences has {n:,} different states; pass sparse=True")
        return cls(*fitting.estimate(path, batch.bounds, n, pseudocount, end, sparse), names)

    def save(self, path: FilePath) -> None:
        """Write a file for `chmm.load`. A failure leaves any old file as it was."""
        from chmm._files import save

        save(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._transitions, self._start, self._end, self._states)

    def __repr__(self) -> str:
        names = "" if self._states is None else f" ({', '.join(map(str, self._states[:5]))}"
        names += ", ...)" if names and self.n_states > 5 else ")" * bool(names)
        notes = _transitions.notes(self._transitions, self._end)
        return f"<MarkovChain: {self.n_states} states{names}{notes}>"

    @property
    def transitions(self) -> Matrix:
        """An array, or a CSR matrix if a sparse one was given."""
        return _transitions.shown(self._transitions)

    @property
    def start(self) -> Floats:
        return self._start

    @property
    def end(self) -> Floats | None:
        return self._end

    @property
    def states(self) -> paths.Names | None:
        """The names, or None if the states are just numbered."""
        return self._states

    @property
    def n_states(self) -> int:
        return len(self._start)

    def log_likelihood(self, sequences: Any) -> Any:
        """The log probability of a sequence of states, or of each of many."""
        batch = paths.read("sequences", sequences)
        path = paths.numbered("sequences", batch, self.n_states, self._states)
        return batch.per_sequence(self._logs.scores(path, batch.bounds))

    def sample(self, n_steps: Any, seed: Seed = None) -> Any:
        """Draw a sequence of `n_steps`, or one for each of a list of lengths.

        With end probabilities a sequence may stop sooner.
        """
        batch = self._drawn(n_steps, _sampling.generator(seed))
        if self._states is None:
            return batch.per_step(batch.values)
        mixed = len(set(map(type, self._states))) > 1
        return batch.per_step(np.array(self._states, object if mixed else None)[batch.values])

    def n_step(self, n: int) -> Matrix:
        """The probability of being in each state `n` steps after each other: Aⁿ."""
        return horizons.power(self._transitions, self._leak, _checks.whole_number("n", n))

    def distribution(self, steps: Any, start: Any = None) -> Floats:
        """The distribution after `steps` moves, or a row for each of a list of such numbers.

        `start` is a state or a distribution, and by default the chain's own.
        """
        if start is None:
            start = self._start
        elif np.ndim(start) == 0:
            start = self._mask("start", start).astype(np.float64)
        else:
            start = _checks.distributions("start", self._per_state("start", start), 1)
        many = np.ndim(steps) > 0
        listed = horizons.listed(steps if many else [steps])
        table: Floats = horizons.ahead(self._transitions, self._leak, start[None], listed)[0]
        return table if many else table.reshape(-1)

    def stationary(self) -> Floats:
        """The distribution that a step leaves unchanged. A `ValueError` if it is not unique."""
        if self._leak.any():
            raise ValueError("a chain with end probabilities has no stationary distribution")
        return long_run.stationary(self._transitions, self._name)

    def dwell_times(self) -> Floats:
        """The expected length of a stay in each state: inf for one that is never left."""
        with np.errstate(divide="ignore", over="ignore"):
            return 1 / (_transitions.row_sums(without_diagonal(self._transitions)) + self._leak)

    def hitting_times(self, targets: Any) -> Floats:
        """The expected moves from each state until a target: inf if it may never be reached."""
        return long_run.hitting_times(self._transitions, self._leak, self._mask("targets", targets))

    def hitting_probabilities(self, targets: Any) -> Floats:
        """The probability of ever reaching a target from each state."""
        mask = self._mask("targets", targets)
        return long_run.hitting_probabilities(self._transitions, self._leak, mask)

    def next_reward(self, rewards: Any) -> Floats:
        """The expected reward of the state after each state: A r."""
        expected: Floats = self._transitions @ self._per_state("rewards", rewards)
        return expected

    def value(self, rewards: Any, discount: float) -> Floats:
        """The expected discounted sum of rewards from each state on: v = r + discount × A v."""
        discount = _checks.non_negative("discount", discount)
        if discount > 1:
            raise ValueError(f"discount must be at most 1, not {discount}")
        rewards = self._per_state("rewards", rewards)
        return long_run.value(self._transitions, self._leak, rewards, discount, self._name)

    def _drawn(self, n_steps: Any, rng: "np.random.Generator") -> Batch:
        return _sampling.draw_paths(self._distributions, n_steps, self._end is not None, rng)

    @cached_property
    def _distributions(self) -> Distributions:
        return _sampling.chain_distributions(self._start, self._transitions, self._end)

    @cached_property
    def _logs(self) -> paths.LogChain:
        return paths.LogChain(self._start, self._transitions, self._end)

    @cached_property
    def _incoming(self) -> Graph:
        return paths.incoming(self._transitions, self._end, logs=False)

    @cached_property
    def _log_incoming(self) -> Graph:
        return paths.incoming(self._transitions, self._end, logs=True)

    @property
    def _leak(self) -> Floats:
        return np.zeros(self.n_states) if self._end is None else self._end

    def _name(self, state: int) -> str:
        return repr(state if self._states is None else self._states[state])

    def _mask(self, argument: str, states: Any) -> Array:
        """From one state, several, or a mask."""
        listed = list(states) if isinstance(states, Set | Iterator) else states
        if np.ndim(listed) and np.asarray(listed).dtype == bool:
            return self._per_state(argument, listed) > 0
        batch = Batch.alone(np.array(listed, dtype=object if self._states else None).reshape(-1))
        mask = np.zeros(self.n_states, dtype=bool)
        mask[paths.numbered(argument, batch, self.n_states, self._states)] = True
        return mask

    def _per_state(self, argument: str, values: Any) -> Floats:
        """From a number for each state, or a mapping in which absent states count as 0."""
        if hasattr(values, "to_dict") and np.ndim(values) == 1:
            # A pandas Series that is labelled with the states may be in another order.
            labelled, known = values.to_dict(), set(self._states or range(self.n_states))
            by_name = any(isinstance(key, str) for key in labelled.keys() & known)
            if len(labelled) == len(values) and (by_name or labelled.keys() <= known):
                values = labelled
        if isinstance(values, Mapping):
            keys = Batch.alone(np.array(list(values), dtype=object))
            given, values = values, np.zeros(self.n_states, dtype=object)
            values[paths.numbered(argument, keys, self.n_states, self._states)] = [*given.values()]
        array = _checks.real_array(argument, values, 1)
        if len(array) != self.n_states:
            raise ValueError(
                f"{argument} has {len(array)} entries, but the chain has {self.n_states} states"
            )
        return array
