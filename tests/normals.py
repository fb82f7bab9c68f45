"""Normal densities and moments with missing cells, straight from their definitions."""

import numpy as np
from scipy import stats

import chmm

KINDS = ["full", "diagonal", "spherical", "tied", "tied-diagonal", "tied-spherical"]


def random_covariances(rng, kind, axes, n):
    """Covariances in the form that a family of this kind shows."""
    own = (*axes[:-1], 1) if kind.startswith("tied") else axes
    if kind in ("full", "tied"):
        roots = rng.normal(size=(*own, n, 2 * n + 2))
        return np.broadcast_to(roots @ roots.swapaxes(-1, -2) / (2 * n), (*axes, n, n))
    size = 1 if kind.endswith("spherical") else n
    return np.broadcast_to(rng.uniform(0.5, 2, (*own, size)), (*axes, n))


def as_matrices(covariances, means):
    if covariances.ndim > means.ndim:
        return covariances
    return covariances[..., None] * np.eye(means.shape[-1])


def sticky(emissions):
    n = emissions.n_states
    return chmm.HMM(np.full(n, 1 / n), 0.8 * np.eye(n) + 0.2 / n, emissions)


def with_gaps(x, share, rng):
    return np.where(rng.random(x.shape) < share, np.nan, x)


def log_density(x, mean, matrix, dof=None):
    logs = np.zeros(len(x))
    for t, row in enumerate(x):
        seen = ~np.isnan(row)
        if seen.any():
            given = row[seen], mean[seen], matrix[np.ix_(seen, seen)]
            logs[t] = (
                stats.multivariate_t.logpdf(*given, dof)
                if dof
                else stats.multivariate_normal.logpdf(*given)
            )
    return logs


def state_logs(family, x):
    """Each state's log-density of each row, as the kernels compute it."""
    n = family.n_states
    rows = chmm.Sequences(x, lengths=np.ones(len(x), dtype=int))
    models = (chmm.HMM(start, np.eye(n), family) for start in np.eye(n))
    return np.column_stack([model.log_likelihood(rows) for model in models])


def em_step(x, weights, mean, matrix, kind, stretches=None):
    """One component's new mean, its scatter about that, and each column's weight."""
    masses = weights if stretches is None else weights * stretches
    if kind not in ("full", "tied"):
        seen = ~np.isnan(x)
        new = np.nansum(masses[:, None] * x, axis=0) / (masses @ seen)
        return new, np.nansum(masses[:, None] * (x - new) ** 2, axis=0), weights @ seen
    filled, unseen = x.copy(), np.zeros_like(matrix)
    for row, weight in zip(filled, weights, strict=True):
        m = np.isnan(row)
        slopes = np.linalg.solve(matrix[np.ix_(~m, ~m)], matrix[np.ix_(~m, m)]).T
        row[m] = mean[m] + slopes @ (row[~m] - mean[~m])
        unseen[np.ix_(m, m)] += weight * (matrix[np.ix_(m, m)] - slopes @ matrix[np.ix_(~m, m)])
    new = masses @ filled / masses.sum()
    return new, (masses * (filled - new).T) @ (filled - new) + unseen, np.array([[weights.sum()]])


def combined(steps, kind):
    """Means and covariances from the steps of components that may be tied."""
    means, scatters, counts = (np.array(part) for part in zip(*steps, strict=True))
    axes = (0,) * kind.startswith("tied") + (1,) * kind.endswith("spherical")
    pooled = scatters.sum(axes, keepdims=True) / counts.sum(axes, keepdims=True)
    return means, np.broadcast_to(pooled, scatters.shape)


def one_step(model, x):
    return chmm.baum_welch(model, x, max_iter=1, tol=None).model.emissions


def assert_climbs(history, slack=1e-10):
    assert np.isfinite(history).all()
    assert np.diff(history).min() >= -slack * np.abs(history).max()
