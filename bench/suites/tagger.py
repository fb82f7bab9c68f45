"""The tagger beside nltk's TnT, from strings to strings, on real treebanks."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import chmm

from ..report import LABEL_COLUMN, figure
from ..results import Target
from ..runner import Bench
from ..timing import best_times, settle

SPLITS = {
    "English": ("en_ewt-train", "en_ewt-dev"),
    "Chinese": ("zh_gsdsimp-dev", "zh_gsdsimp-test"),
}
COLUMNS = [LABEL_COLUMN, ("ns/word", ">9"), ("right", ">8")]

Tagged = list[list[tuple[str, str]]]


def run(bench: Bench) -> list[Target]:
    languages = [language for language in SPLITS if bench.pattern.search(f"tagger {language}")]
    folder = os.environ.get("CHMM_DATA")
    if languages and not folder:
        print("\nThe tagger suite is skipped: CHMM_DATA, the folder of real data sets, is unset.")
    targets: list[Target] = []
    for language in languages if folder else ():
        train, test = (_read(Path(folder, "tagging", f"{name}.tsv")) for name in SPLITS[language])
        targets += _compare(bench, f"tagger {language}", train, test)
    return targets


def _read(path: Path) -> Tagged:
    blocks = path.read_text(encoding="utf-8").strip("\n").split("\n\n")
    return [[tuple(line.split("\t")) for line in block.split("\n")] for block in blocks]


def _compare(bench: Bench, label: str, train: Tagged, test: Tagged) -> Iterator[Target]:
    sentences = [[word for word, _ in sentence] for sentence in test]
    truth = [tag for sentence in test for _, tag in sentence]
    tagger = chmm.Tagger.fit(train)
    calls = {
        "tag_many": lambda: tagger.tag_many(sentences),
        "a loop of tag": lambda: [tagger.tag(words) for words in sentences],
    }
    answers = {name: [tag for tags in call() for tag in tags] for name, call in calls.items()}
    own = list(calls)
    if not bench.alone:
        from nltk.tag.tnt import TnT

        peer = TnT(C=True)
        peer.train(train)
        calls["TnT"] = lambda: peer.tagdata(sentences)
        answers["TnT"] = [tag for pairs in calls["TnT"]() for _, tag in pairs]

    settle()
    seconds, right = {}, {}
    for name, call in calls.items():
        [seconds[name]] = best_times(call, budget=bench.budget)
        right[name] = 100 * sum(map(str.__eq__, answers[name], truth)) / len(truth)
        speed = figure(1e9 * seconds[name] / len(truth))
        bench.report.row(COLUMNS, f"{label} {name}", speed, f"{right[name]:.2f}%")
    if not bench.alone:
        lead = right["tag_many"] - right["TnT"]
        yield Target(f"{label}: accuracy above TnT's", lead, " pt", at_least=0.5)
        for name in own:
            yield Target(
                f"{label}: {name} against TnT", seconds["TnT"] / seconds[name], at_least=20
            )
