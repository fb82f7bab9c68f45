"""Learn two hidden states from English letters: `python -m chmm.demo [FILE]`."""

import argparse
import re
import string
import time
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np

import chmm

ALPHABET = string.ascii_lowercase + " "


def letters_of(text: str) -> str:
    return " ".join(re.findall("[a-z]+", text.lower()))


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
    fit = chmm.fit(symbols, 2, chmm.Categorical)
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
