"""Named results."""

from typing import Generic, NamedTuple, TypeVar

from chmm._typing import Floats, Matrix

# An array for one sequence, and a `Sequences` for many.
Steps = TypeVar("Steps")
# A float for one sequence, and an array for many.
Score = TypeVar("Score")


class Path(NamedTuple, Generic[Steps, Score]):
    """A path of states, and the log of its joint probability with the observations."""

    states: Steps
    log_prob: Score


class Sample(NamedTuple, Generic[Steps]):
    observations: Steps
    states: Steps


class ViterbiTable(NamedTuple, Generic[Steps]):
    """Each state's best score at each step, and its best predecessor (0 where it has none)."""

    log_delta: Steps
    psi: Steps


class Counts(NamedTuple):
    """Expected counts, summed over sequences."""

    start: Floats
    """How often each state begins a sequence."""
    transitions: Matrix
    """Moves from each state to each other. Sparse if the model's transitions are."""
    occupancy: Floats
    """Visits to each state."""
    end: Floats
    """How often each state ends a sequence."""
    emissions: Floats
    """The emission family's own statistics."""
    log_likelihood: float
