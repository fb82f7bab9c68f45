"""The hidden Markov model."""

from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from chmm import _checks, _inference, _queries, _sampling, _transitions
from chmm._batch import Batch
from chmm._emissions.base import Emissions
from chmm._engine import Op, Prepared, short_call
from chmm._names import UNNAMED, Names, listed, require_one_order
from chmm._results import Counts, Path, Sample, ViterbiTable
from chmm._stream import Stream
from chmm._typing import FilePath, Floats, Matrix, Seed

if TYPE_CHECKING:
    from chmm._chain.chain import MarkovChain
    from chmm._queries.forecast import Forecast


class HMM:
    """A hidden Markov model. It is immutable, so threads can share it.

    Args:
        start: The probability of each first state, shape (N,).
        transitions: Row i is the distribution of the state after i: an (N, N) array or a SciPy
            sparse matrix.
        emissions: What each state emits, such as `Categorical(probs)`.
        end: The probability that the sequence ends after each state. Each row of `transitions`
            then sums to 1 together with its entry here.
        states: A string to name each state. Results for frames show the names, arrays hold
            the states' numbers, and arguments may use either.
        columns: The name of each column, by which those of a DataFrame are then matched.

    Every method takes one sequence, of shape (T,) or (T, D), or many: a `Sequences` or a list
    of arrays. For many, a number comes back as an array and a per-step result as a
    `Sequences`. `threads` limits the threads used, and never changes a result.
    """

    __slots__ = (
        "__weakref__",
        "_chain",
        "_emissions",
        "_end",
        "_names",
        "_prepared",
        "_start",
        "_transitions",
    )

    def __init__(
        self,
        start: Any,
        transitions: Any,
        emissions: Emissions,
        end: Any = None,
        states: Any = None,
        columns: Any = None,
    ) -> None:
        given = {"start": start, "transitions": transitions, "end": end}
        start = _checks.distributions("start", start, 1)
        transitions, end = _transitions.validated(transitions, end, len(start))
        if not isinstance(emissions, Emissions):
            raise TypeError(
                f"emissions must be a family such as chmm.Categorical(probs), not {emissions!r:.80}"
            )
        if emissions.n_states != len(start):
            raise ValueError(
                f"emissions has {emissions.n_states} states, but start has {len(start)}"
            )
        self._set(start, transitions, emissions, end)
        if states is not None or columns is not None:
            self._names = Names.checked(states, len(start), columns, emissions.n_columns)
        require_one_order(self.states, len(start), **given)

    def _set(
        self, start: Floats, transitions: Matrix, emissions: Emissions, end: Floats | None
    ) -> None:
        self._start, self._transitions, self._end = start, transitions, end
        self._emissions, self._names = emissions, UNNAMED
        self._chain: MarkovChain | None = None
        dense = isinstance(transitions, np.ndarray)
        links = transitions if dense else _transitions.csr_arrays(transitions)
        self._prepared = Prepared(start, links, end, emissions._parts, emissions._reads_numbers)

    @classmethod
    def _trusted(
        cls,
        start: Floats,
        transitions: Matrix,
        emissions: Emissions,
        end: Floats | None,
        names: Names = UNNAMED,
    ) -> "HMM":
        """Skips the checks, for fresh float64 arrays that training has just normalised."""
        self = cls.__new__(cls)
        end = None if end is None else _checks.frozen(end)
        self._set(_checks.frozen(start), _transitions.read_only(transitions), emissions, end)
        self._names = names
        return self

    def _named(self, names: Names) -> "HMM":
        """The same model under names that are known to fit it."""
        if names == self._names:
            return self
        twin = HMM.__new__(HMM)
        twin._start, twin._transitions, twin._end = self._start, self._transitions, self._end
        twin._emissions, twin._prepared = self._emissions, self._prepared
        twin._names, twin._chain = names, None
        return twin

    def with_names(self, states: Any = None, columns: Any = None) -> "HMM":
        """The same model with these names for its states or its columns. Others are kept."""
        new = Names.checked(states, self.n_states, columns, self._emissions.n_columns)
        return self._named(Names(new.states or self.states, new.columns or self.columns))

    def save(self, path: FilePath) -> None:
        """Write a file for `chmm.load`. A failure leaves any old file as it was."""
        from chmm._files import save

        save(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (
            self._start,
            self._transitions,
            self._emissions,
            self._end,
            *self._names,
        )

    def __repr__(self) -> str:
        notes = _transitions.notes(self._transitions, self._end)
        names = f" ({listed(self.states, 5)})" if self.states else ""
        return f"<HMM: {self.n_states} states{names}, {self._emissions!r}{notes}>"

    @property
    def start(self) -> Floats:
        return self._start.view()

    @property
    def transitions(self) -> Matrix:
        """An array, or a CSR matrix if a sparse one was given."""
        return _transitions.shown(self._transitions)

    @property
    def emissions(self) -> Any:
        return self._emissions

    @property
    def end(self) -> Floats | None:
        return None if self._end is None else self._end.view()

    @property
    def states(self) -> tuple[str, ...] | None:
        """The names, or None if the states are just numbered."""
        return self._names.states

    @property
    def columns(self) -> tuple[Any, ...] | None:
        """The names by which a DataFrame's columns are matched, or None to go by position."""
        return self._names.columns

    @property
    def chain(self) -> "MarkovChain":
        """The chain of hidden states."""
        if self._chain is None:
            from chmm._chain.chain import MarkovChain

            self._chain = MarkovChain._trusted(
                self._transitions, self._start, self._end, self.states
            )
        return self._chain

    @property
    def n_states(self) -> int:
        return len(self._start)

    @property
    def n_parameters(self) -> int:
        """The free parameters. A probability of zero is structure, and does not count."""
        chain = [self._start, _transitions.entries(self._transitions)]
        if self._end is not None:
            chain.append(self._end)
        free = sum(int(np.count_nonzero(values)) for values in chain) - 1 - self.n_states
        return free + self._emissions.n_parameters

    def _read(self, x: Any) -> Batch:
        family = self._emissions
        if type(x) is not np.ndarray:
            x = Batch.framed(x, family.n_columns, self._names, family._alphabets) or x
        return family._read(x)

    def log_likelihood(self, x: Any, *, threads: int | None = None) -> Any:
        """log P(x). It is -inf for an impossible sequence."""
        if (score := short_call(self._prepared, Op.score, x, threads)) is not None:
            return score
        batch = self._read(x)
        return batch.per_sequence(_inference.run(self, Op.score, batch, threads)[0])

    def viterbi(self, x: Any, *, threads: int | None = None) -> Path[Any, Any]:
        """The most probable path of states, and its log joint probability."""
        if found := short_call(self._prepared, Op.path, x, threads):
            return tuple.__new__(Path, found)
        batch = self._read(x)
        states = _checks.new_result((len(batch.values),), np.int64)
        scores, _ = _inference.answer(self, Op.path, batch, threads, states)
        return Path(batch.per_step(states), batch.per_sequence(scores))

    def posteriors(self, x: Any, *, threads: int | None = None) -> Any:
        """γ: the probability of each state at each step given all of x, shape (T, N)."""
        if found := short_call(self._prepared, Op.posteriors, x, threads):
            return found[0]
        batch = self._read(x)
        table = _inference.state_table(self, batch)
        _inference.answer(self, Op.posteriors, batch, threads, table)
        return batch.per_step(table)

    def filter(self, x: Any, *, threads: int | None = None) -> Any:
        """The probability of each state given the steps so far, shape (T, N).

        It never looks ahead, and leaves end probabilities out.
        """
        if found := short_call(self._prepared, Op.filter, x, threads):
            return found[0]
        batch = self._read(x)
        table = _inference.state_table(self, batch)
        _inference.answer(self, Op.filter, batch, threads, table, with_end=False)
        return batch.per_step(table)

    def log_forward(self, x: Any, *, threads: int | None = None) -> Any:
        """log α: the log joint probability of the steps so far and each state, shape (T, N)."""
        batch = self._read(x)
        table = _inference.state_table(self, batch)
        _inference.run(self, Op.forward_table, batch, threads, table)
        return batch.per_step(table)

    def log_backward(self, x: Any, *, threads: int | None = None) -> Any:
        """log β: the log probability of the later steps given each state, shape (T, N)."""
        batch = self._read(x)
        return batch.per_step(_inference.log_backward(self, batch, threads))

    def pair_posteriors(self, x: Any, *, threads: int | None = None) -> Any:
        """ξ: the probability of each move given all of x, shape (T - 1, N, N)."""
        return _inference.pair_posteriors(self, self._read(x), threads)

    def viterbi_table(self, x: Any, *, threads: int | None = None) -> ViterbiTable[Any]:
        """log δ and ψ, each of shape (T, N)."""
        batch = self._read(x)
        log_delta, psi = _inference.viterbi_table(self, batch, threads)
        return ViterbiTable(batch.per_step(log_delta), batch.per_step(psi))

    def expected_counts(self, x: Any, *, threads: int | None = None) -> Counts:
        """Expected starts, moves and visits, summed over all the sequences."""
        return _inference.expected_counts(self, self._read(x), threads)

    def log_joint(self, x: Any, states: Any, *, threads: int | None = None) -> Any:
        """log P(states, x) for a given path. It is -inf for a path that cannot happen."""
        return _queries.decoding.log_joint(self, self._read(x), states, threads)

    def posterior_path(self, x: Any, *, threads: int | None = None) -> Path[Any, Any]:
        """Of the possible paths, the one with the most states right on average.

        It follows the largest posteriors wherever that takes no forbidden step.
        """
        return _queries.decoding.posterior_path(self, self._read(x), threads)

    def best_paths(self, x: Any, k: int, *, threads: int | None = None) -> Any:
        """A list of the k most probable `Path`s, best first; fewer if fewer are possible.

        For many sequences, a list of such lists.
        """
        return _queries.alternatives.best_paths(self, self._read(x), k, threads)

    def sample_paths(self, x: Any, n: int, seed: Seed = None, *, threads: int | None = None) -> Any:
        """Draw n paths from the posterior, shape (n, T). For many sequences, a list of those."""
        return _queries.alternatives.sample_paths(self, self._read(x), n, seed, threads)

    def forecast(self, x: Any, steps: Any, *, threads: int | None = None) -> "Forecast":
        """The distributions of states and observations after x.

        `steps` is a number H, for 1 to H steps ahead, or a list such as [1, 10, 10**9].
        """
        return _queries.forecast.forecast(self, self._read(x), steps, threads)

    def step_log_likelihoods(self, x: Any, *, threads: int | None = None) -> Any:
        """log P(o_t | o_1..t-1), shape (T,). A low value marks a surprise.

        They sum to the log-likelihood, but for the probability of ending.
        """
        batch = self._read(x)
        scores = _checks.new_result((len(batch.values),))
        _inference.answer(self, Op.step_scores, batch, threads, scores, with_end=False)
        return batch.per_step(scores)

    def pseudo_residuals(
        self,
        x: Any,
        given: Literal["past", "others"] = "past",
        *,
        seed: Seed = None,
        threads: int | None = None,
    ) -> Any:
        """Normal scores of the observations, standard normal if the model is right. Needs SciPy.

        Args:
            x: One sequence or many. The result has a score for each cell, NaN for a missing one.
            given: What predicts each step: the earlier steps, or all the others.
            seed: Place a discrete value at random within its jump, instead of in the middle.
            threads: The most threads to use.
        """
        return _queries.residuals.pseudo_residuals(self, self._read(x), given, seed, threads)

    def stream(self, lag: int = 0, *, viterbi: bool = False) -> Stream:
        """A filter that takes observations as they arrive.

        Args:
            lag: Smooth each step with this many later ones, before it is returned.
            viterbi: Also track the most probable path.
        """
        return Stream(self, lag, viterbi)

    def sample(self, n_steps: Any, seed: Seed = None) -> Sample[Any]:
        """Draw a sequence of `n_steps`, or one for each of a list of lengths.

        With end probabilities a sequence may stop sooner.
        """
        rng = _sampling.generator(seed)
        batch = self.chain._drawn(n_steps, rng)
        observations = self._emissions.sample(batch.values, rng)
        return Sample(batch.per_step(observations), batch.per_step(batch.values))
