"""Reading priors, and the Dirichlet prior that several families share."""

import numpy as np

from chmm import _checks
from chmm._emissions.base import Emissions, Prior
from chmm._engine import shares
from chmm._typing import Floats


def check_keys(family: Emissions, prior: Prior | None) -> None:
    if prior and not family.prior_keys:
        raise ValueError(f"{type(family).__name__} takes no prior")
    for key in prior or ():
        if key not in family.prior_keys:
            raise ValueError(
                f"a prior for {type(family).__name__} has no {key!r}; "
                f"it takes {', '.join(map(repr, family.prior_keys))}"
            )


def entry(
    family: Emissions,
    prior: Prior | None,
    key: str,
    shape: tuple[int, ...],
    default: float | None,
    least: float = 0,
) -> Floats:
    """One hyperparameter, broadcast to `shape`. Without a default it is required."""
    check_keys(family, prior)
    if not prior or key not in prior:
        if default is None:
            raise ValueError(f"this prior for {type(family).__name__} also needs {key!r}")
        return np.full(shape, float(default))
    return _checks.broadcast(f"prior[{key!r}]", prior[key], shape, least)


def imagined_weight(
    family: Emissions, prior: Prior | None, shape: tuple[int, ...], *described_by: str
) -> Floats:
    """How many observations a prior imagines. Describing them without saying so is an error."""
    described = any(key in (prior or ()) for key in described_by)
    return entry(family, prior, "weight", shape, None if described else 0)


def ratio(top: Floats, bottom: Floats, otherwise: Floats) -> Floats:
    """top / bottom, except for a state with no weight."""
    result: Floats = np.divide(top, bottom, out=np.array(otherwise), where=bottom > 0)
    return result


def weighted_logs(weights: Floats, values: Floats) -> float:
    """The sum of weights * log(values). A value of zero is structure, and is left out."""
    return float(np.sum(weights * np.log(np.where(values > 0, values, 1))))


def dirichlet_mode(family: Emissions, probs: Floats, counts: Floats, prior: Prior | None) -> Floats:
    if prior:
        counts = counts + entry(family, prior, "pseudocount", probs.shape, 0) * (probs > 0)
    return shares(counts, probs)


def log_dirichlet(family: Emissions, probs: Floats, prior: Prior) -> float:
    return weighted_logs(entry(family, prior, "pseudocount", probs.shape, 0), probs)


def beta_mode(probs: Floats, hits: Floats, misses: Floats, pseudocounts: Floats) -> Floats:
    added = pseudocounts * ((probs > 0) & (probs < 1))
    after = ratio(hits + added, hits + misses + 2 * added, probs)
    # Rounding to 1 would make the misses impossible.
    return np.where(misses + added > 0, np.minimum(after, 1 - 2.0**-53), after)


def log_beta(probs: Floats, pseudocounts: Floats) -> float:
    return weighted_logs(pseudocounts, probs * (1 - probs))
