"""Training from sequences whose states are known."""

import warnings
from typing import Any

import numpy as np

from chmm import _checks, _inference, _sampling
from chmm._alignment import aligned
from chmm._batch import Batch
from chmm._emissions.base import Emissions
from chmm._errors import ConvergenceWarning
from chmm._model import HMM
from chmm._names import Names
from chmm._training import naming
from chmm._training.convergence import has_converged
from chmm._training.data import Steps, label_batch, read_labels, read_weights
from chmm._training.prior import Prior
from chmm._training.rules import Rules
from chmm._training.sources import NO_DATA
from chmm._typing import Floats, Ints

MOST_STATES = 1 << 13
MOST_PASSES = 2000
TOLERANCE = 1e-8  # of the gain in log-likelihood for each step


def fit_supervised(
    x: Any,
    states: Any,
    family: type[Emissions],
    *,
    pseudocount: float = 0.0,
    n_states: int | None = None,
    end: bool = False,
    weights: Any = None,
    threads: int | None = None,
    **options: Any,
) -> HMM:
    """The most likely model, by counting, and by EM where the emissions have no closed form.

    Args:
        x: One sequence or many.
        states: The state at each step, shaped like `x`: numbers from 0, or names. Named states
            come in sorted order, or in that of a categorical column.
        family: The emission family, such as `chmm.Categorical`.
        pseudocount: Added to every count of starts, moves, ends and symbols.
        n_states: By default, one more than the largest state. A row with no counts is uniform.
        end: Whether to estimate end probabilities too.
        weights: How many times each sequence counts.
        threads: The most threads to use.
        options: For the family, such as `kind="diagonal"`. A state that is never seen keeps
            the family's fit to all of the data.
    """
    pseudocount = _checks.non_negative("pseudocount", pseudocount)
    if not (isinstance(family, type) and issubclass(family, Emissions)):
        raise TypeError(f"family must be a class such as chmm.Categorical, not {family!r:.80}")
    batch = Batch.of(x, None)
    if len(batch.values) == 0:
        raise ValueError(NO_DATA)
    limit = MOST_STATES if n_states is None else _checks.whole_number("n_states", n_states, 1)
    given = label_batch(states, batch)
    names = naming.state_names("states", given, n_states)
    labels = read_labels("states", aligned("states", given, batch, names), batch, limit)
    if labels.min() < 0:
        raise ValueError(
            f"{batch.place(int(labels.argmin()))} of states is -1 or missing; "
            "for partly known states use chmm.fit(x, n_states, family, labels=states)"
        )
    n = int(labels.max()) + 1 if n_states is None else limit

    moves = np.full((n, n), 1 / (n + end))
    ends = moves[0] if end else None
    uniform = HMM(np.full(n, 1 / n), moves, naming.pooled(family, batch, n, options), ends)
    batch = uniform._read(batch)
    weights = None if weights is None else read_weights(weights, batch)
    counts = _inference.expected_counts(uniform, batch, threads, labels, weights)
    if not counts.start.any():
        raise ValueError(NO_DATA)
    counted = pseudocount and "pseudocount" in uniform.emissions.prior_keys
    own = {"pseudocount": pseudocount} if counted else None
    prior = Prior(pseudocount, pseudocount, pseudocount, emissions=own) if pseudocount else None
    model = Rules(uniform, prior=prior).updated(uniform, counts)
    if not model.emissions._fits_in_one_pass:
        model = _refined(model, batch, labels, weights, own, threads)
    return model._named(Names(names, batch.columns))


def _refined(
    model: HMM,
    batch: Batch,
    labels: Ints,
    weights: Floats | None,
    prior: dict[str, float] | None,
    threads: int | None,
) -> HMM:
    """Update the emissions until they settle.

    Sums centred on the pooled fit lose digits when the states lie far apart, and mixtures and
    missing cells leave something hidden even when the states are known.
    """
    started = model.emissions._scattered(batch.values, labels, _sampling.generator(0))
    model = HMM._trusted(model.start, model._transitions, started, model.end)
    history: list[float] = []
    if weights is not None:
        # A sequence of no weight may become impossible.
        steps = Steps(batch, labels, weights, threads).without_weightless()
        batch, labels, weights = (
            steps.batch,
            labels[np.repeat(weights > 0, batch.lengths)],
            steps.weights,
        )
    for _ in range(MOST_PASSES):
        before = model.emissions
        counts = _inference.expected_counts(model, batch, threads, labels, weights)
        history.append(counts.log_likelihood + (before.log_prior(prior) if prior else 0))
        after = before.updated(counts.emissions, prior)
        model = HMM._trusted(model.start, model._transitions, after, model.end)
        pairs = zip(before.parameters.values(), after.parameters.values(), strict=True)
        settled = all(np.allclose(old, new, 1e-10, 0) for old, new in pairs)
        if settled or has_converged(history, TOLERANCE * counts.n_steps):
            return model
    message = f"the emissions had not converged after {MOST_PASSES} iterations"
    warnings.warn(message, ConvergenceWarning, stacklevel=3)
    return model
