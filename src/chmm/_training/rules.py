"""The M-step, under the rules of one training run: what is frozen, tied and believed."""

from collections.abc import Collection, Mapping

import numpy as np

from chmm import _transitions
from chmm._engine import shares
from chmm._model import HMM
from chmm._results import Counts
from chmm._training.prior import Prior, Pseudocounts
from chmm._training.stationary import fitted_chain, stationary_chain
from chmm._typing import Floats

CHAIN = ("start", "transitions", "end")
GROUPS = frozenset((*CHAIN, "emissions"))


def m_step(
    model: HMM,
    counts: Counts,
    *,
    frozen: Collection[str] = (),
    stationary: bool = False,
    prior: Prior | None = None,
) -> HMM:
    """The model that best fits `counts`, from `model.expected_counts` or a sum of them.

    Zeros in the chain stay zero, and a state with no counts keeps its parameters. The options
    are those of `baum_welch`.
    """
    rules = Rules(model, frozen, stationary, prior)
    if not isinstance(counts, Counts):
        raise TypeError(f"counts must come from model.expected_counts, not {counts!r:.80}")
    _transitions.check_same_links(model._transitions, counts.transitions)
    return rules.updated(model, counts)


class Rules:
    """They hold for every model with the shapes and zeros of the given one."""

    def __init__(
        self,
        model: HMM,
        frozen: Collection[str] = (),
        stationary: bool = False,
        prior: Prior | None = None,
    ) -> None:
        if not isinstance(model, HMM):
            raise TypeError(f"model must be an HMM, not {model!r:.80}")
        if not (prior is None or isinstance(prior, Prior)):
            raise TypeError(f"prior must be a chmm.Prior, not {prior!r:.80}")
        self.frozen = _frozen_names(frozen, model) if frozen else frozenset()
        self.frozen_emissions = self.frozen - GROUPS
        self.stationary = bool(stationary)
        if stationary and (model.end is not None or "start" in self.frozen):
            raise ValueError(
                "stationary=True goes with neither end probabilities nor a frozen start"
            )
        self.pseudocounts = None if prior is None else Pseudocounts.of(prior, model)
        self.emission_prior = None if prior is None else prior.emissions
        if not (self.emission_prior is None or isinstance(self.emission_prior, Mapping)):
            raise TypeError(f"prior.emissions must be a dict, not {self.emission_prior!r:.80}")
        self._first = model

    def admitted(self, model: HMM) -> HMM:
        """The model, with a stationary start if it must have one, under the first one's names."""
        if self.stationary:
            model = HMM._trusted(*stationary_chain(model._transitions), model.emissions, None)
        return model._named(self._first._names)

    def log_prior(self, model: HMM) -> float:
        if self.pseudocounts is None:
            return 0.0
        prior = self.emission_prior
        own: float = model.emissions.log_prior(prior) if prior else 0.0
        return self.pseudocounts.log_density(model) + own

    def updated(self, model: HMM, counts: Counts) -> HMM:
        """Counts from another model are left out where this one's chain has zeros."""
        emissions, matrix = model._emissions, model._transitions
        if "emissions" not in self.frozen:
            statistics = counts.emissions_for(emissions)
            emissions = emissions.updated(statistics, self.emission_prior, self.frozen_emissions)
        starts, moves, ends = counts.start, _transitions.entries(counts.transitions), counts.end
        if (added := self.pseudocounts) is not None:
            starts, moves, ends = starts + added.start, moves + added.moves, ends + added.end

        start, end = model._start, model._end
        if self.stationary and "transitions" in self.frozen:
            start = stationary_chain(matrix).start
        elif self.stationary:
            moves = moves * (_transitions.entries(matrix) > 0)
            start, matrix = fitted_chain(matrix, starts * (start > 0), moves)
        else:
            if "start" not in self.frozen:
                start = shares(starts, start, True)
            if end is not None and self.frozen.isdisjoint(("transitions", "end")):
                matrix, end = _transitions.refitted(matrix, end, moves, ends)
            elif "transitions" not in self.frozen:
                matrix = _transitions.rescaled(matrix, moves, end)
        return HMM._trusted(start, matrix, emissions, end, self._first._names)

    def n_parameters(self, fitted: HMM) -> int:
        """The parameters that training was free to change."""
        model, frozen = self._first, self.frozen
        count = model.n_parameters
        if self.stationary or "start" in frozen:
            count -= int(np.count_nonzero(model.start)) - 1
        n_ends = 0 if model.end is None else int(np.count_nonzero(model.end))
        if "transitions" in frozen:
            n_links = int(np.count_nonzero(_transitions.entries(model._transitions)))
            count -= n_links + n_ends - model.n_states
        elif "end" in frozen and model.end is not None:
            count -= n_ends - int(np.count_nonzero(model.end == 1))
        if self.frozen_emissions:
            count -= model.emissions.n_parameters
            count += sum(
                _n_free(values, _is_distribution(fitted, name, values))
                for name, values in fitted.emissions.parameters.items()
                if name not in frozen
            )
        return count


def _is_distribution(model: HMM, name: str, values: Floats) -> bool:
    """A family in Python does not say which of its parameters are, so its values must."""
    if name in model.emissions._sum_to_one:
        return True
    in_python = any(not isinstance(part.kernel, str) for part in model.emissions._parts)
    return in_python and values.ndim > 1 and np.allclose(values.sum(axis=-1), 1, 0, 1e-12)


def _n_free(values: Floats, is_distribution: bool) -> int:
    """Fitted values coincide where they are tied or mirrored, and hardly ever otherwise."""
    if is_distribution:
        return int(np.count_nonzero(values) - values.size // values.shape[-1])
    return len(set(values[values != 0].tolist()))


def _frozen_names(frozen: Collection[str], model: HMM) -> frozenset[str]:
    if isinstance(frozen, Mapping):
        raise TypeError(
            f"frozen must list the groups that keep the model's own values, as {list(frozen)} "
            "does; only chmm.fit takes the values too"
        )
    names = [frozen] if isinstance(frozen, str) else list(frozen)
    own = tuple(model.emissions.parameters)
    known = (*CHAIN, "emissions", *own)
    for name in names:
        if name not in known:
            raise ValueError(f"frozen holds {name!r}, but the groups are {', '.join(known)}")
    return frozenset(names).union(own if "emissions" in names else ())
