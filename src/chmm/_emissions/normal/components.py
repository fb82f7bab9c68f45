"""A stack of normal distributions, laid out for _kernels/families/normals.pxi."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from chmm import _checks
from chmm._emissions import parts
from chmm._emissions.normal import kinds
from chmm._engine import normals
from chmm._typing import Floats, Ints

FINITE = parts.FINITE._replace(rule="an observation must be finite, or NaN if missing")


class Components:
    """C normal distributions over D columns.

    Attributes:
        means: (C, D).
        covariances: Variances (C, D), or matrices (C, D, D) if D > 1 and the kind has them.
        axes: How users see the C components: (N,) or (N, K). Tying is along the last.
        columns: How users see the columns: () or (D,).
    """

    def __init__(
        self,
        means: Floats,
        covariances: Floats,
        kind: kinds.Kind,
        axes: tuple[int, ...],
        columns: tuple[int, ...],
    ) -> None:
        count, n = math.prod(axes), math.prod(columns)
        self.kind, self.axes, self.columns = kind, axes, columns
        self.full = kinds.has_matrices(kind) and n > 1
        self.means = _checks.frozen(means).reshape(count, n)
        self.covariances = _checks.frozen(covariances).reshape((count,) + (n,) * (1 + self.full))

    @classmethod
    def checked(cls, means: Any, covariances: Any, kind: Any, n_axes: int, name: str) -> Self:
        """From what a user gave; `name` is that of the covariances."""
        means = _checks.real_array("means", means, n_axes, n_axes + 1)
        axes, columns = means.shape[:n_axes], means.shape[n_axes:]
        covariances, kind = kinds.checked_covariances(name, covariances, kind, axes, columns)
        return cls(means, covariances, kind, axes, columns)

    def replaced(self, means: Floats, covariances: Floats) -> Self:
        """Others of the same kind, from arrays that are shaped like these ones'."""
        other = object.__new__(type(self))
        other.kind, other.axes, other.columns, other.full = (
            self.kind,
            self.axes,
            self.columns,
            self.full,
        )
        other.means, other.covariances = _checks.frozen(means), _checks.frozen(covariances)
        return other

    def __str__(self) -> str:
        n = self.means.shape[1]
        return f"{n} column{'s' * (n > 1)}, {self.kind}"

    @property
    def shown_means(self) -> Floats:
        return self.means.reshape(self.axes + self.columns)

    @property
    def shown_covariances(self) -> Floats:
        depth = 1 + kinds.has_matrices(self.kind)
        return self.covariances.reshape(self.axes + self.columns * depth)

    def standardised(self, x: Floats) -> Floats:
        """Each cell of rows (T, D) in each component's own units, shape (T, C, D)."""
        variances = self.covariances.diagonal(axis1=1, axis2=2) if self.full else self.covariances
        with np.errstate(over="ignore", under="ignore"):
            scores: Floats = (x[:, None] - self.means) / np.sqrt(variances)
        return scores

    def count_parameters(self, n_used: int) -> int:
        """The free parameters, if only `n_used` of the components can occur."""
        count, n = self.means.shape
        each = n * (n + 1) // 2 if self.full else 1 if kinds.is_spherical(self.kind) else n
        return n_used * n + each * (count // self.axes[-1] if kinds.is_tied(self.kind) else n_used)

    @cached_property
    def roots(self) -> Floats:
        """Standard deviations, or Cholesky factors."""
        return normals.roots_of(self.covariances) if self.full else np.sqrt(self.covariances)

    @cached_property
    def whiteners(self) -> Floats:
        """The inverses of the roots."""
        return kinds.inverted(self.roots) if self.full else 1 / self.roots

    def part(
        self, kernel: str, log_weights: Floats | None = None, extras: Sequence[Floats] = ()
    ) -> parts.Part:
        count, n = self.means.shape
        size = count // self.axes[0]
        parameters = normals.packed(self.means, self.covariances, log_weights)
        work = n * (n + 3) if self.full else 3 * n
        return parts.Part(
            kernel,
            (FINITE,) * n,
            n_statistics=count * (2 + 4 * n) + self.covariances.size,
            cost=count * (work + (0 if kernel == "gaussian" else 30)),
            parameters=np.concatenate((parameters, *extras), axis=None) if extras else parameters,
            size=size,
            scratch_fixed=self.full * (n + 1) * (n + 14) * 4,
            scratch_per_step=16 * (n + 1 + size + self.full * (2 * n + 3)),
        )

    def sample(
        self, chosen: Ints, rng: "np.random.Generator", stretches: Floats | None = None
    ) -> Floats:
        """A draw from each chosen component, with its deviation multiplied by its stretch."""
        values = _checks.new_result((len(chosen), self.means.shape[1]))
        size = max(1 << 12, (1 << 17) // values.shape[1])
        for first in range(0, len(chosen), size):
            rows = slice(first, first + size)
            block = rng.standard_normal(out=values[rows])
            self._colour(block, chosen[rows])
            if stretches is not None:
                block *= stretches[rows, None]
            block += self.means.take(chosen[rows], axis=0)
        return values.reshape(len(chosen), *self.columns)

    def _colour(self, noise: Floats, chosen: Ints) -> None:
        if not self.full:
            noise *= self.roots.take(chosen, axis=0)
            return
        order = np.argsort(chosen.astype(np.min_scalar_type(len(self.means))), kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(chosen[order])) + 1):
            noise[rows] = noise.take(rows, axis=0) @ self.roots[chosen[rows[0]]].T
