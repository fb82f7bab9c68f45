"""Learn two hidden states from English letters: `python -m chmm.demo [FILE]`."""

import argparse
import re
import string
import time
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

import chmm
from chmm._typing import Array

ALPHABET = string.ascii_lowercase + " "
N_STARTS = 16


def letters_of(text: str) -> str:
    return " ".join(re.findall("[a-z]+", text.lower()))


def learn(symbols: Array) -> chmm.Fit:
    """EM finds a local optimum, so give several starts a short run and finish the best."""
    rng = np.random.default_rng(0)
    trials = []
    for _ in range(N_STARTS):
        emissions = chmm.Categorical(rng.dirichlet(np.full(len(ALPHABET), 5), 2))
        start = chmm.HMM([0.5, 0.5], rng.dirichlet([2, 2], 2), emissions)
        trials.append(chmm.baum_welch(start, symbols, max_iter=200, tol=None))
    return chmm.baum_welch(max(trials, key=lambda fit: fit.log_likelihood).model, symbols, tol=1e-3)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m chmm.demo", description=__doc__)
    parser.add_argument("file", nargs="?", type=Path, help="UTF-8 text (default: Python's help)")
    file = parser.parse_args().file
    try:
        text = letters_of(file.read_text(encoding="utf-8") if file else " ".join(topics.values()))
    except (OSError, UnicodeError) as error:
        parser.error(f"cannot read {file} as UTF-8 text: {error}")
    if len(text) < 100:
        parser.error(f"{file} has {len(text)} letters and spaces, and the demo needs at least 100")
    symbols = np.array([ALPHABET.index(letter) for letter in text], dtype=np.uint8)

    began = time.perf_counter()
    fit = learn(symbols)
    states = fit.model.viterbi(symbols).states
    seconds = time.perf_counter() - began

    owners = fit.model.emissions.probs.argmax(axis=0)
    print(f"Learned two states from {len(text):,} letters and spaces.\n")
    for state in range(2):
        taken = (a for a, owner in zip(ALPHABET, owners, strict=True) if owner == state)
        print(f"State {state}: {' '.join(a.replace(' ', '(space)') for a in taken if a in text)}")
    print(f"\n{text[:72]}\n{''.join(map(str, states[:72]))}\n")
    print(f"Log-likelihood {fit.log_likelihood:,.2f}, in {seconds:.2f} s", end=" ")
    print(f"on the {chmm.instruction_set()} kernels.")


if __name__ == "__main__":
    main()
