"""Constraints on covariances, and checks of those that users give."""

from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from chmm import _checks
from chmm._engine import normals
from chmm._typing import Floats

Kind: TypeAlias = Literal[
    "full", "diagonal", "spherical", "tied", "tied-diagonal", "tied-spherical"
]
KINDS = get_args(Kind)


def checked_kind(kind: Any) -> Kind:
    if not isinstance(kind, str) or kind not in KINDS:
        raise ValueError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r:.80}")
    known: Kind = KINDS[KINDS.index(kind)]
    return known


def is_tied(kind: Kind) -> bool:
    return kind.startswith("tied")


def is_spherical(kind: Kind) -> bool:
    return kind.endswith("spherical")


def has_matrices(kind: Kind) -> bool:
    return kind in ("full", "tied")


def diagonals(covariances: Floats) -> Floats:
    """The variances (C, D), from variances or from matrices (C, D, D)."""
    return covariances if covariances.ndim == 2 else covariances.diagonal(axis1=1, axis2=2)


def pivots(covariances: Floats) -> Floats:
    """Each column's variance given the columns before it; zeros if not positive definite."""
    return covariances if covariances.ndim == 2 else diagonals(normals.roots_of(covariances)) ** 2


def inverted(roots: Floats) -> Floats:
    """Inverting an upper triangle exchanges no rows, so the columns' units cannot matter."""
    return np.linalg.inv(roots.swapaxes(1, 2)).astype(float, copy=False).swapaxes(1, 2)


def checked_covariances(
    name: str, values: Any, kind: Any, components: tuple[int, ...], columns: tuple[int, ...]
) -> tuple[Floats, Kind]:
    """A covariance for every component, from the whole or the compact form, and their kind.

    The means have shape `components + columns`. Tying is along the last axis of `components`.
    """
    given = _checks.real_array(name, values, *range(len(components) + 3))
    forms: dict[Kind, list[tuple[int, ...]]] = {
        "diagonal": [components + columns],
        "full": [components + columns * 2],
        "spherical": [components + columns, components],
        "tied": [components + columns * 2, components[:-1] + columns * 2],
        "tied-diagonal": [components + columns, components[:-1] + columns],
        "tied-spherical": [components + columns, components[:-1]],
    }
    allowed: list[Kind] = ["diagonal", "full"] if kind is None else [checked_kind(kind)]
    matches = [other for other, shapes in forms.items() if given.shape in shapes]
    if not set(allowed) & set(matches):
        wanted = dict.fromkeys(str(shape) for other in allowed for shape in forms[other])
        raise ValueError(
            f"{name} has shape {given.shape}, but means of shape {components + columns} "
            f"take {' or '.join(wanted)}{'' if kind is None else f' for kind={kind!r}'}"
            + (f"; it would suit kind={matches[0]!r}" if matches else "")
        )
    found = next(other for other in allowed if other in matches)
    if has_matrices(found) and columns:
        given = _checked_matrices(name, given)
    else:
        _checks.require_all(name, given, given > 0, "a variance must be positive")
    return _expanded(name, given, found, forms[found][0], len(components) - 1), found


def _checked_matrices(name: str, matrices: Floats) -> Floats:
    n = matrices.shape[-1]
    valid = (matrices > 0) | ~np.eye(n, dtype=bool)
    _checks.require_all(name, matrices, valid, "a variance must be positive")
    mirrored = matrices.swapaxes(-1, -2)
    deviations = np.sqrt(matrices.diagonal(axis1=-2, axis2=-1))
    slack = 1e-6 * deviations[..., None] * deviations[..., None, :]
    valid = np.abs(matrices - mirrored) <= slack
    _checks.require_all(name, matrices, valid, "the matrix must be symmetric")
    matrices = np.where(matrices == mirrored, matrices, matrices / 2 + mirrored / 2)
    definite = pivots(matrices.reshape(-1, n, n)).all(axis=1)
    if not definite.all():
        index = np.unravel_index(np.argmin(definite), matrices.shape[:-2])
        raise ValueError(f"{_checks.place(name, index)} is not positive definite")
    return matrices


def _expanded(name: str, given: Floats, kind: Kind, shape: tuple[int, ...], axis: int) -> Floats:
    if given.shape != shape:
        if is_tied(kind):
            given = np.expand_dims(given, axis)
        given = given.reshape(given.shape + (1,) * (len(shape) - given.ndim))
        return np.broadcast_to(given, shape).copy()
    if is_tied(kind):
        rule = f"kind={kind!r} needs the same value along axis {axis}"
        _checks.require_all(name, given, given == given.take([0], axis), rule)
    if is_spherical(kind) and len(shape) > axis + 1:
        rule = f"kind={kind!r} needs the same value in every column"
        _checks.require_all(name, given, given == given[..., :1], rule)
    return given
