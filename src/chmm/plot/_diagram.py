"""The transitions as a diagram."""

from typing import Any

import numpy as np

from chmm import _transitions
from chmm._chain.chain import MarkovChain
from chmm._typing import Floats
from chmm.plot import _canvas

MOST_NODES = 10
LABEL_SIZE = (0.3, 0.14)  # where the ring has radius 1
MOST_CELLS = 400  # along a side of the image


def transitions(model: Any, *, names: Any = None, least: float = 0.0, ax: Any = None) -> Any:
    """The states and the moves between them; for over ten states, the matrix as an image.

    Where it is crowded, the least probable moves go unlabelled.

    Args:
        model: An `HMM`, a `Fit` or a `MarkovChain`.
        names: A name for each state. By default, the chain's own.
        least: Moves no more probable than this get no arrow.
        ax: The axes to draw on.
    """
    model = getattr(model, "model", model)
    chain = getattr(model, "chain", model)
    if not isinstance(chain, MarkovChain):
        raise TypeError(f"model must be an HMM, a Fit or a MarkovChain, not {model!r:.80}")
    n = chain.n_states
    starts, targets, weights = _transitions.csr_arrays(chain.transitions)
    sources = np.repeat(np.arange(n), np.diff(starts))
    if n > MOST_NODES:
        side = min(n, MOST_CELLS)
        cells = np.zeros((side, side))
        np.maximum.at(cells, (sources * side // n, targets * side // n), weights)
        return _draw_matrix(_canvas.axes(ax, 5.5, 4.5), cells, n)

    names = _canvas.labels((chain.states or range(n)) if names is None else names, n)
    ax = _canvas.axes(ax, 5.5, 2.2 if n < 3 else 5.5)
    angles = np.pi - 2 * np.pi * np.arange(n) / n
    centres, radius = np.stack((np.cos(angles), np.sin(angles)), axis=1), min(0.27, 1.2 / n)
    palette, patches = _canvas.colours(n), _canvas.matplotlib("patches")
    for state, centre in enumerate(centres):
        colour = palette[state]
        ax.add_patch(patches.Circle(centre, radius, facecolor=(*colour, 0.3), edgecolor=colour))
        ends = chain.end is not None and chain.end[state] > least
        note = f"\nends {chain.end[state]:.2g}" if chain.end is not None and ends else ""
        ax.text(*centre, names[state] + note, ha="center", va="center", fontsize=10 - 2 * ends)
    taken = list(centres)
    for link in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > least)]:
        i, j = sources[link], targets[link]
        curve = _loop(centres[i], radius) if i == j else _arc(centres[i], centres[j], radius)
        _draw_arrow(ax, curve, weights[link], palette[i])
        _draw_label(ax, curve, weights[link], palette[i], taken)
    reach = 1 + 3.3 * radius
    height = 0.6 if n < 3 else reach
    ax.set(xlim=(-reach, reach), ylim=(-height, height), aspect="equal")
    ax.set_axis_off()
    return ax


def _towards(direction: Floats, turn: float) -> Floats:
    angle = np.arctan2(direction[1], direction[0]) + turn
    return np.array((np.cos(angle), np.sin(angle)))


def _loop(centre: Floats, radius: float) -> Floats:
    """The four points of a Bézier curve, on the outside of the ring."""
    turns = (0.45, 1), (0.6, 2.7), (-0.6, 2.7), (-0.45, 1)
    return np.array([centre + _towards(centre, turn) * radius * far for turn, far in turns])


def _arc(source: Floats, target: Floats, radius: float) -> Floats:
    """Bent to the left, so that the way back lies apart."""
    out, back = _towards(target - source, radius), _towards(source - target, -radius)
    bend = radius + (np.hypot(*(target - source)) - 2 * radius) / 4
    return np.array(
        [source + out * radius, source + out * bend, target + back * bend, target + back * radius]
    )


def _draw_arrow(ax: Any, curve: Floats, weight: float, colour: Floats) -> None:
    path = _canvas.matplotlib("path").Path
    shape = path(curve, [path.MOVETO, *[path.CURVE4] * 3])
    style = {"arrowstyle": "-|>", "mutation_scale": 12, "linewidth": 0.5 + 2.5 * weight**0.5}
    ax.add_patch(_canvas.matplotlib("patches").FancyArrowPatch(path=shape, color=colour, **style))


def _draw_label(ax: Any, curve: Floats, weight: float, colour: Floats, taken: list[Floats]) -> None:
    """At the first free place along the curve, if there is one."""
    for t in (0.5, 0.35, 0.65, 0.2, 0.8):
        place = np.array([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t * t * (1 - t), t**3]) @ curve
        if (abs(place - np.array(taken)) > LABEL_SIZE).any(axis=1).all():
            taken.append(place)
            # Enough digits to tell 0.9998 from 1.
            digits = 2 if weight < 0.99 or weight >= 1 else min(8, 1 - int(np.log10(1 - weight)))
            box = {"facecolor": ax.get_facecolor(), "edgecolor": "none", "pad": 1}
            style = {"ha": "center", "va": "center", "fontsize": 8, "bbox": box}
            ax.text(*place, f"{weight:.{digits}g}", color=colour * 0.6, **style)
            return


def _draw_matrix(ax: Any, cells: Floats, n: int) -> Any:
    norm = _canvas.matplotlib("colors").PowerNorm(0.5, vmin=0)
    image = ax.imshow(cells, cmap="Blues", norm=norm, extent=(-0.5, n - 0.5, n - 0.5, -0.5))
    ax.figure.colorbar(image, ax=ax, label="probability")
    ax.set(xlabel="to state", ylabel="from state")
    ax.locator_params(integer=True, nbins=6)
    return ax
