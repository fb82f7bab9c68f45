"""Real fitting problems, with the best optimum known for each."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import chmm


class Problem(NamedTuple):
    name: str
    x: np.ndarray
    n_states: int
    family: str
    best: float
    options: dict[str, Any]

    def fit(self, seed: int) -> chmm.Fit:
        return chmm.fit(self.x, self.n_states, getattr(chmm, self.family), seed, **self.options)


def columns(data: Path, name: str, *numbers: int) -> np.ndarray:
    path = data / "series" / f"{name}.csv"
    return np.genfromtxt(path, delimiter=",", skip_header=1, usecols=numbers)


def _numbered(text: str) -> np.ndarray:
    return np.unique(list(text), return_inverse=True)[1]


def real_problems(data: Path) -> Iterator[Problem]:
    letters = (data / "textbook" / "english_letters_50000.txt").read_text().strip("\n")
    yield Problem("letters", _numbered(letters), 2, "Categorical", -138521.27, {})
    bases = "".join((data / "genome" / "lambda_phage.fa").read_text().splitlines()[1:])
    yield Problem("lambda phage", _numbered(bases), 2, "Categorical", -66678.0713, {})

    quakes, stationary = columns(data, "earthquakes", 1), {"stationary": True}
    yield Problem("earthquakes 2", quakes, 2, "Poisson", -341.8787, {})
    yield Problem("earthquakes 3", quakes, 3, "Poisson", -328.5275, {})
    yield Problem("earthquakes 2 stationary", quakes, 2, "Poisson", -342.3183, stationary)
    yield Problem("earthquakes 3 stationary", quakes, 3, "Poisson", -329.4603, stationary)

    geyser = columns(data, "geyser", 0, 1)
    yield Problem("geyser waiting 2", geyser[:, 0], 2, "Gaussian", -1092.3995, {})
    yield Problem("geyser waiting 3", geyser[:, 0], 3, "Gaussian", -1050.3262, {})
    yield Problem("geyser both 3", geyser, 3, "Gaussian", -1183.6761, {})

    rates = columns(data, "fedfunds", 1)
    yield Problem("fed funds", rates, 2, "Gaussian", -508.63592, {"kind": "tied", **stationary})
    air = columns(data, "airquality", 1, 2, 3, 4)
    air[:, 0] = np.log(air[:, 0])
    yield Problem("air quality", air, 2, "Gaussian", -1870.97536, {"kind": "diagonal"})


def speakers_recognised(data: Path, seed: int) -> int:
    """Of the 370 test utterances of Japanese vowels, by a left-to-right model of each speaker."""

    def utterances(part: str) -> tuple[chmm.Sequences, np.ndarray]:
        table = columns(data, f"japanese_vowels_{part}", *range(14))
        _, firsts, lengths = np.unique(table[:, 0], return_index=True, return_counts=True)
        return chmm.Sequences(table[:, 2:], lengths), table[firsts, 1]

    (train, trained), (test, speakers) = utterances("train"), utterances("test")
    names, options = np.unique(trained), {"topology": "left-to-right", "kind": "diagonal"}
    fits = [chmm.fit(train[trained == name], 5, chmm.Gaussian, seed, **options) for name in names]
    guesses = names[np.argmax([fit.model.log_likelihood(test) for fit in fits], axis=0)]
    return int((guesses == speakers).sum())
