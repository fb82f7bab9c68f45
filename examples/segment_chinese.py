"""Segment Chinese text into words, by tagging each character.

    python examples/segment_chinese.py [TRAIN [TEST]]

A file has either one sentence on each line, with spaces between its words, or one word on each
line, then a tab and anything, with an empty line between sentences. With TEST, the script scores
itself. With no files, it learns from a few built-in sentences.
"""

import argparse
from collections.abc import Iterable
from itertools import accumulate, pairwise, product
from pathlib import Path

import chmm

# A character Begins a word, is in its Middle, Ends it, or is a Single. None is the sentence's edge.
FORBIDDEN = [*product("BM", ("B", "S", None)), *product(("E", "S", None), "ME")]

SAMPLE = """\
我们 在 大学 学习 中文 。
他 是 北京 大学 的 学生 。
老师 喜欢 在 图书馆 看 书 。
今天 的 天气 很 好 。
我 的 朋友 在 上海 工作 。
他们 明天 去 图书馆 。
她 很 喜欢 学习 数学 。
学生 用 计算机 写 作业 。
"""
UNSEEN = ["我的老师明天去北京。", "他们喜欢在图书馆学习数学。", "朋友用计算机工作。"]


def parse(text: str) -> list[list[str]]:
    if "\t" not in text:
        return [line.split() for line in text.splitlines() if line.strip()]
    sentences: list[list[str]] = [[]]
    for line in text.splitlines():
        if line.strip():
            sentences[-1].append(line.split("\t")[0])
        else:
            sentences.append([])
    return [words for words in sentences if words]


def tagged(words: Iterable[str]) -> list[tuple[str, str]]:
    return [
        pair
        for word in words
        for pair in zip(word, "B" + "M" * (len(word) - 2) + "E" if word[1:] else "S", strict=False)
    ]


def train(sentences: Iterable[Iterable[str]]) -> chmm.Tagger:
    examples = [tagged(words) for words in sentences]
    seen = {None, *(tag for example in examples for _, tag in example)}
    return chmm.Tagger.fit(examples, forbidden=[pair for pair in FORBIDDEN if seen >= set(pair)])


def segment(tagger: chmm.Tagger, text: str) -> list[str]:
    ends = [end for end, tag in enumerate(tagger.tag(list(text)), 1) if tag in "ES"]
    return [text[start:end] for start, end in pairwise([0, *ends])]


def word_f1(tagger: chmm.Tagger, sentences: list[list[str]]) -> float:
    """A word is right if it has the same start and end as one of the true words."""
    right = total = 0
    for truth in sentences:
        found = segment(tagger, "".join(truth))
        spans = [set(pairwise(accumulate(map(len, words), initial=0))) for words in (truth, found)]
        right += len(spans[0] & spans[1])
        total += len(truth) + len(found)
    return 200 * right / total


def read(name: str) -> list[list[str]]:
    try:
        sentences = parse(Path(name).read_text(encoding="utf-8-sig"))
    except (OSError, UnicodeError) as error:
        raise argparse.ArgumentTypeError(f"cannot read {name}: {error}") from None
    if not sentences:
        raise argparse.ArgumentTypeError(f"{name} holds no sentences")
    return sentences


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("train", nargs="?", type=read, help="segmented sentences to learn from")
    parser.add_argument("test", nargs="?", type=read, help="segmented sentences to score")
    arguments = parser.parse_args()
    tagger = train(arguments.train or parse(SAMPLE))
    print(tagger)
    for text in map("".join, arguments.test[:3]) if arguments.test else UNSEEN:
        print(" / ".join(segment(tagger, text)))
    if arguments.test:
        print(f"word F1: {word_f1(tagger, arguments.test):.2f}")


if __name__ == "__main__":
    main()
