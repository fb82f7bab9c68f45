from chmm._emissions.normal.prior import NormalPrior
from chmm._typing import Array, Floats

LEAST_WEIGHT: float

def roots_of(matrices: Floats) -> Floats: ...
def packed(means: Floats, covariances: Floats, log_weights: Floats | None = None) -> Floats: ...
def recentred(
    statistics: Floats, old_means: Floats, covariances: Floats, means: Floats
) -> Floats: ...
def best_means(
    statistics: Floats, old_means: Floats, covariances: Floats, prior: NormalPrior | None
) -> Floats: ...
def best_covariances(
    statistics: Floats,
    old_means: Floats,
    covariances: Floats,
    means: Floats,
    prior: NormalPrior | None,
    n_tied: int,
    spherical: bool,
    has_counts: bool,
) -> tuple[Floats, Floats, Floats, Array]: ...
def least_pivots(
    estimates: Floats,
    spread: Floats,
    noise: Floats,
    live: Array,
    of_spread: float,
    of_variance: float,
) -> Floats | None: ...
