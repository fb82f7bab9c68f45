"""What is to be fitted: the models that are allowed, and how counts become one of them."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from chmm._emissions.base import Emissions
from chmm._emissions.categorical import Categorical
from chmm._errors import ImpossibleSequenceError
from chmm._model import HMM
from chmm._names import UNNAMED, Names
from chmm._results import Counts
from chmm._training.data import Steps
from chmm._training.prior import Prior
from chmm._training.rules import CHAIN, Rules
from chmm._training.topology import restricted
from chmm._transitions import is_sparse
from chmm._typing import Ints


class Problem:
    """The structure that `fit` was asked for.

    Attributes:
        flat: A model that allows every path, unless frozen emissions forbid some.
        template: A model with the topology and the frozen values.
        ordered: Whether no move leads back to an earlier state.
        exchangeable: Whether renumbering the states changes nothing.
    """

    def __init__(
        self,
        pooled: Emissions,
        frozen: Mapping[str, Any],
        topology: Any,
        end: bool,
        stationary: bool,
        prior: Prior | None,
        names: Names = UNNAMED,
    ) -> None:
        n = pooled.n_states
        pooled = _frozen_family(pooled, frozen)
        end = end or "end" in frozen
        moves = np.full((n, n), 1 / (n + end))
        self.flat = HMM(np.full(n, 1 / n), moves, pooled, moves[0] if end else None, *names)
        if stationary and isinstance(topology, str):
            raise ValueError("a left-to-right model starts in state 0, so it cannot be stationary")
        self.rules = Rules(self.flat, tuple(frozen), stationary, prior)
        self.template = _with_frozen(restricted(self.flat, topology), frozen, topology)
        self.rules = Rules(self.template._named(names), tuple(frozen), stationary, prior)
        self.template = self.rules.admitted(self.template)
        self.ordered = isinstance(topology, str) or not np.tril(self.template.transitions, -1).any()
        self.exchangeable = (
            topology is None and not frozen and bool(pooled.parameters) and _treats_alike(prior)
        )

    @property
    def may_cut(self) -> bool:
        """Whether a stretch from the middle of a sequence can pass for a sequence."""
        model = self.template
        ends_anywhere = model.end is None or model.end.all()
        return bool(model.start.all() and ends_anywhere and not self.ordered)

    def smoothed(self, background: Counts, n_rows: int, unit: float) -> "Problem | None":
        """For a large table of symbols on thin data, the same problem under a mild prior.

        Without one, EM drives most entries to zero within a few steps, and they pin the states.
        """
        family, rules, size = self.flat.emissions, self.rules, self.flat.n_parameters
        free = rules.pseudocounts is None and not rules.frozen_emissions
        if not (isinstance(family, Categorical) and free and size > max(100, n_rows / 20)):
            return None
        shares = self.model_for(background).emissions.probs
        own = {"pseudocount": 0.3 * unit * shares.shape[1] * shares}
        prior = Prior(transitions=1.2 * unit / family.n_states, emissions=own)
        problem = copy(self)
        problem.rules = Rules(self.template, rules.frozen, rules.stationary, prior)
        return problem

    def counts_for(
        self, model: HMM, steps: Steps, guesses: Ints, rng: "np.random.Generator"
    ) -> Counts | None:
        """The counts if the guessed states are right, or None if they cannot be.

        -1 is no guess, and known labels prevail.
        """
        labels = (
            guesses if steps.labels is None else np.where(steps.labels < 0, guesses, steps.labels)
        )
        wide = model.emissions
        if not self.rules.frozen_emissions:
            states = np.where(guesses < 0, -1, labels)
            family = wide._scattered(steps.batch.values, states, rng)
            if family is not wide:
                model = HMM._trusted(model.start, model.transitions, family, model.end)
        try:
            counts = steps.given(model, labels)
        except ImpossibleSequenceError:
            return None
        # No floor lies above the current spread, so a narrowed one must not be kept.
        return replace(counts, emissions=counts.emissions_for(wide), family=wide)

    def revived(self, counts: Counts, more: Counts) -> HMM:
        """EM takes for ever to bring back a probability that it has driven to nearly zero."""
        counts = counts + more
        return self.model_for(replace(counts, start=counts.start + counts.start.mean() / 2))

    def model_for(self, counts: Counts) -> HMM:
        """The allowed model that best fits counts that were gathered under any other."""
        model = template = self.template
        if not self.rules.frozen_emissions:
            model = HMM._trusted(template.start, template.transitions, counts.family, template.end)
        return self.rules.updated(model, counts)


def _frozen_family(pooled: Emissions, frozen: Mapping[str, Any]) -> Emissions:
    for name, values in pooled.parameters.items():
        if name in frozen and np.size(frozen[name]) > values.size:
            raise ValueError(
                f"frozen[{name!r}] has shape {np.shape(frozen[name])}, but the data and the "
                f"family's options call for {values.shape}"
            )
    family: Emissions = frozen.get("emissions", pooled)
    if type(family) is not type(pooled):
        raise TypeError(
            f"frozen['emissions'] must be a {type(pooled).__name__}, not {family!r:.80}"
        )
    return family


def _with_frozen(model: HMM, frozen: Mapping[str, Any], topology: Any) -> HMM:
    if not frozen:
        return model
    emissions = model.emissions
    if own := {name: frozen[name] for name in frozen if name not in (*CHAIN, "emissions")}:
        emissions = emissions.from_parameters(emissions.parameters | own, emissions.options)
    matrix, end = model.transitions, frozen.get("end", model.end)
    if "transitions" in frozen:
        matrix = frozen["transitions"]
        matrix = matrix.toarray() if is_sparse(matrix) else matrix
        if end is not None and "end" not in frozen:
            end = np.maximum(1 - np.sum(matrix, axis=1), 0)
    elif "end" in frozen:
        if np.shape(end) != (model.n_states,):
            raise ValueError(f"frozen['end'] must have shape ({model.n_states},)")
        matrix = matrix / matrix.sum(axis=1, keepdims=True) * (1 - np.asarray(end))[:, None]
    result = HMM(frozen.get("start", model.start), matrix, emissions, end)
    if topology is not None and result.transitions[model.transitions == 0].any():
        raise ValueError("frozen['transitions'] has a move that topology forbids")
    return result


def _treats_alike(prior: Prior | None) -> bool:
    if prior is None:
        return True
    values = *prior[:-1], *(prior.emissions or {}).values()
    return all(np.ptp(np.asarray(value, dtype=float)) == 0 for value in values)
