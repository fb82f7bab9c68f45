"""Draw the README's chart: `python -m bench.chart RESULTS.json docs/images/speed.png`."""

from __future__ import annotations

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

from .cases import Operation


def main(results: str, picture: str) -> None:
    cells = [
        cell
        for cell in json.loads(Path(results).read_text(encoding="utf-8"))["cells"]
        if cell["threads"] is None
        and cell["case"].startswith(("categorical", "gaussian", "poisson"))
    ]
    shapes = list(dict.fromkeys(cell["case"].rpartition(" ")[0] for cell in cells))
    figure, panels = plt.subplots(1, 2, figsize=(9, 3.8), sharex=True, sharey=True, layout="tight")
    for axes, layout, title in zip(
        panels, ("batch", "long"), ("Many sequences of 100", "One long sequence"), strict=True
    ):
        for operation, marker in zip(Operation, "osD^", strict=True):
            own = [c for c in cells if c["operation"] == operation and c["case"].endswith(layout)]
            ratios = [cell["peers"][0]["ns_per_step"] / cell["ns_per_step"] for cell in own]
            rows = [shapes.index(cell["case"].rpartition(" ")[0]) for cell in own]
            axes.plot(ratios, rows, marker, alpha=0.8, label=operation)
        axes.set(title=title, xscale="log", xlim=(1, 150), xlabel="times the fastest peer")
        axes.set_xticks([1, 3, 10, 30, 100], ["1", "3", "10", "30", "100"])
        axes.grid(alpha=0.3)
    panels[0].set_yticks(range(len(shapes)), shapes)
    panels[0].invert_yaxis()
    panels[0].legend(loc="upper left", framealpha=1, handletextpad=0, borderaxespad=0.2)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
