"""The statistics of normal components, which are taken about their current means."""

from typing import NamedTuple, Self

import numpy as np

from chmm._emissions.normal import kinds
from chmm._emissions.normal.components import Components
from chmm._typing import Floats

LEAST_WEIGHT = 1e-80  # below this, weighted squares may have underflowed


def squares(left: Floats, right: Floats, full: bool) -> Floats:
    return left[:, :, None] * right[:, None, :] if full else left * right


class Moments(NamedTuple):
    """Views of the statistics; `Moments` in _kernels/families/normals.pxi says what each is."""

    totals: Floats
    counts: Floats
    masses: Floats
    unseen: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, statistics: Floats, components: Components) -> Self:
        count, n = components.means.shape
        table = statistics.reshape(count, -1)
        counts, masses, unseen, first = (table[:, 2 + k * n : 2 + k * n + n] for k in range(4))
        second = table[:, 2 + 4 * n :].reshape(components.covariances.shape)
        return cls(table[:, :2], counts, masses, unseen, first, second)

    def scatter(self, shift: Floats) -> Floats:
        """The second moments about the means plus `shift`."""
        if self.second.ndim == 2:
            return self.second - shift * (2 * self.first - self.masses * shift)
        cross = squares(shift, self.first - self.masses * shift / 2, True)
        lower = np.tri(shift.shape[1], dtype=bool)
        whole: Floats = np.where(lower, self.second, self.second.swapaxes(1, 2))
        whole -= cross + cross.swapaxes(1, 2)
        return whole

    def spread(self, means: Floats) -> Floats:
        """Each column's variance over all the components' data: exactly 0 if it is constant."""
        mass = np.maximum(self.masses.sum(axis=0), LEAST_WEIGHT)
        offsets = means - means[self.totals[:, 0].argmax()]
        offsets -= (self.first + self.masses * offsets).sum(axis=0) / mass
        own = kinds.diagonals(self.second)
        total = (own - self.unseen + offsets * (2 * self.first + self.masses * offsets)).sum(axis=0)
        return np.where(total > 1e-13 * own.sum(axis=0), total / mass, 0.0)


def recentred(statistics: Floats, source: Components, target: Components) -> Floats:
    result = statistics.copy()
    moments = Moments.of(result, source)
    shift = target.means - source.means
    scatter = moments.scatter(shift)
    moments.second[...] = np.tril(scatter) if source.full else scatter
    moments.first[...] -= moments.masses * shift
    return result
