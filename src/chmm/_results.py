"""Named results."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from chmm import _checks, _transitions
from chmm._typing import Floats, Matrix

if TYPE_CHECKING:
    from chmm._emissions.base import Emissions

# An array for one sequence, and a `Sequences` for many.
Steps = TypeVar("Steps")
# A float for one sequence, and an array for many.
Score = TypeVar("Score")


class Path(NamedTuple, Generic[Steps, Score]):
    """A path of states, and the log of its joint probability with the observations."""

    states: Steps
    log_prob: Score

    def segments(self) -> Any:
        """A row (start, stop, state) for each run of one state. See `chmm.segments`."""
        from chmm._segments import segments

        return segments(self.states)


class Sample(NamedTuple, Generic[Steps]):
    observations: Steps
    states: Steps


class ViterbiTable(NamedTuple, Generic[Steps]):
    """Each state's best score at each step, and its best predecessor (0 where it has none)."""

    log_delta: Steps
    psi: Steps


@dataclass(frozen=True, eq=False, slots=True)
class Counts:
    """Expected counts, summed over sequences: all that an EM update needs to know of the data.

    Those of several batches add with `+` or `sum`, scale with `*`, and pickle.
    """

    start: Floats
    """How often each state begins a sequence."""
    transitions: Matrix
    """Moves from each state to each other. Sparse if the model's transitions are."""
    end: Floats
    """How often each state ends a sequence."""
    emissions: Floats
    """The emission family's own statistics."""
    log_likelihood: float
    family: "Emissions"
    """The emissions that they were gathered under."""

    # Keeps a NumPy scalar on the left of `*` from treating this as an array.
    __array_ufunc__ = None

    @property
    def occupancy(self) -> Floats:
        """Visits to each state."""
        return _transitions.row_sums(self.transitions) + self.end

    @property
    def n_steps(self) -> float:
        """The steps counted, each as often as its weight."""
        total = float(self.occupancy.sum())
        return round(total) if abs(total - round(total)) < 1e-9 * total else total

    def emissions_for(self, family: "Emissions") -> Floats:
        """The statistics as `family.updated` takes them."""
        if family is self.family:
            return self.emissions
        if _layout(family) != _layout(self.family):
            raise ValueError(
                f"counts from {self.family.n_states} states of {self.family!r} do not fit "
                f"{family.n_states} states of {family!r}"
            )
        return family.recentred(self.emissions, self.family)

    def __add__(self, other: "Counts") -> "Counts":
        if not isinstance(other, Counts):
            return NotImplemented
        emissions = self.emissions + other.emissions_for(self.family)
        return Counts(
            self.start + other.start,
            _transitions.summed(self.transitions, other.transitions),
            self.end + other.end,
            emissions,
            self.log_likelihood + other.log_likelihood,
            self.family,
        )

    def __radd__(self, other: int) -> "Counts":
        return self if isinstance(other, int) and other == 0 else NotImplemented

    def __mul__(self, factor: float) -> "Counts":
        factor = _checks.non_negative("a factor of counts", factor)
        moves = _transitions.entries(self.transitions) * factor
        return Counts(
            self.start * factor,
            _transitions.with_entries(self.transitions, moves),
            self.end * factor,
            self.emissions * factor,
            self.log_likelihood * factor,
            self.family,
        )

    __rmul__ = __mul__


def _layout(family: "Emissions") -> tuple[object, ...]:
    sizes = [part.n_statistics for part in family._parts]
    return type(family), family.n_states, sizes
