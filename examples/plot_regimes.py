"""Fit three regimes to a simulated series, and draw what the model finds.

pip install matplotlib
python examples/plot_regimes.py [decoded.png]
"""

import sys

import matplotlib.pyplot as plt

import chmm


def main(path: str) -> None:
    moves = [[0.97, 0.02, 0.01], [0.015, 0.97, 0.015], [0.01, 0.02, 0.97]]
    truth = chmm.HMM([1, 0, 0], moves, chmm.Gaussian([0.0, 1.6, 3.8], [0.3, 0.6, 1.4]))
    x = truth.sample(600, seed=1).observations
    model = chmm.fit(x, 3, chmm.Gaussian, seed=0).model

    _, (top, bottom) = plt.subplots(
        2, sharex=True, figsize=(9, 3.6), height_ratios=[3, 1], layout="constrained"
    )
    chmm.plot.states(x, model.viterbi(x), names=["low", "middle", "high"], ax=top)
    chmm.plot.posteriors(model.posteriors(x), ax=bottom).get_legend().remove()
    top.set(xlabel="", ylabel="observation")
    plt.savefig(path, dpi=100)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else "decoded.png")
