"""Tagged sentences as arrays of numbers."""

from collections.abc import Iterable, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from chmm._typing import Ints


class Corpus(NamedTuple):
    """Words and tags are numbered in sorted order, so the order of sentences never matters."""

    words: list[str]
    tags: list[str]
    token_words: Ints
    token_tags: Ints
    ends: Ints
    """The position after each sentence that is not empty."""

    def moves(self, labels: Ints, boundary: int) -> tuple[Ints, Ints]:
        """Given each token's label, the label before it and the one after it."""
        before, after = np.roll(labels, 1), np.roll(labels, -1)
        before[self.ends % len(labels)] = after[self.ends - 1] = boundary
        return before, after


def require_list(name: str, value: Any, items: str) -> None:
    if isinstance(value, str | bytes | Mapping | set | frozenset) or not np.iterable(value):
        raise TypeError(f"{name} must be a list of {items}, not {value!r:.80}")


def read_corpus(sentences: Iterable[Iterable[tuple[str, str]]]) -> Corpus:
    require_list("sentences", sentences, "sentences")
    words: list[str] = []
    tags: list[str] = []
    ends = []
    for number, sentence in enumerate(sentences):
        require_list(f"sentence {number}", sentence, "(word, tag) pairs")
        first = len(words)
        for pair in sentence:
            try:
                word, tag = pair if type(pair) is tuple else _unless_misread(pair)
            except (TypeError, ValueError):
                word = tag = None
            if not (isinstance(word, str) and isinstance(tag, str)):
                raise TypeError(
                    f"item {len(words) - first} of sentence {number} must be a (word, tag) pair "
                    f"of strings, not {pair!r:.80}"
                )
            words.append(word)
            tags.append(tag)
        if len(words) > first:
            ends.append(len(words))
    if not words:
        raise ValueError("sentences holds no tagged words")
    distinct_words, token_words = numbered(words)
    distinct_tags, token_tags = numbered(tags)
    return Corpus(distinct_words, distinct_tags, token_words, token_tags, np.array(ends))


def _unless_misread(pair: Any) -> Any:
    """Two letters, or a mapping's two keys, would pass for a pair."""
    return None if isinstance(pair, str | Mapping | Set) else pair


def numbered(strings: list[str]) -> tuple[list[str], Ints]:
    """The distinct strings in order, and where each of the given ones lies among them."""
    distinct = sorted(map(str.__str__, set(strings)))
    numbers = {string: number for number, string in enumerate(distinct)}
    return distinct, np.fromiter(map(numbers.__getitem__, strings), np.int64, len(strings))


def tally(first: Ints, second: Ints) -> Ints:
    """A row (first, second, count) for each distinct pair, in sorted order."""
    width = int(second.max(initial=0)) + 1
    pairs, counts = np.unique(first * width + second, return_counts=True)
    return np.column_stack((pairs // width, pairs % width, counts)).astype(np.int64)
