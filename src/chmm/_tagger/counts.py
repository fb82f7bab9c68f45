"""All that a tagger keeps of its training data. Everything else is derived from it."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from chmm._tagger.corpus import Corpus, tally
from chmm._tagger.states import Split, States, choose_states
from chmm._typing import Array, Ints

MOST_TAGS = 2000  # the transitions are dense

Pair = tuple[str | None, str | None]


class TagCounts(NamedTuple):
    words: list[str]
    tags: list[str]
    states: States
    emissions: Ints
    """Sorted rows of (word, tag, count)."""
    moves: Ints
    """Sorted rows of (state, next state, count). One past the last state is the boundary."""
    forbidden: list[tuple[int, int]]
    """Pairs of tags. One past the last tag is the boundary."""

    def to_state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        names = [*self.tags, None]
        values = {
            "words": list(self.words),
            "tags": list(self.tags),
            "splits": [[names[tag], list(forms)] for tag, forms in self.states.splits],
            "forbidden": [[names[first], names[second]] for first, second in self.forbidden],
        }
        return values, {"emissions": self.emissions.copy(), "moves": self.moves.copy()}


def count(corpus: Corpus, forbidden: Iterable[Pair]) -> TagCounts:
    _limit_tags(corpus.tags)
    pairs = _forbidden_pairs(forbidden, corpus.tags)
    states = choose_states(corpus)
    path = states.of(corpus.words, corpus.token_words, corpus.token_tags)
    boundary = len(states.tags)
    before, _ = corpus.moves(path, boundary)
    last = path[corpus.ends - 1]
    moves = tally(np.append(before, last), np.append(path, np.full_like(last, boundary)))
    emissions = tally(corpus.token_words, corpus.token_tags)
    return _consistent(TagCounts(corpus.words, corpus.tags, states, emissions, moves, pairs))


def from_state(values: Mapping[str, Any], arrays: Mapping[str, Any]) -> TagCounts:
    """The inverse of `to_state`. Anything that it could not have given raises `ValueError`."""
    if not isinstance(values, Mapping) or not isinstance(arrays, Mapping):
        raise ValueError("the tagger's values and arrays must be mappings")
    words, tags = _names(values, "words"), _names(values, "tags")
    _limit_tags(tags)
    states = States(len(tags), _splits(values.get("splits"), tags))
    emissions = _table(arrays, "emissions", len(words), len(tags))
    moves = _table(arrays, "moves", len(states.tags) + 1, len(states.tags) + 1)
    for column, names in enumerate((words, tags)):
        if len(np.unique(emissions[:, column])) != len(names):
            raise ValueError("the tagger's emissions leave out some of its words or tags")
    try:
        pairs = _forbidden_pairs(values.get("forbidden"), tags)
    except TypeError as error:
        raise ValueError(str(error)) from None
    return _consistent(TagCounts(words, tags, states, emissions, moves, pairs))


def _limit_tags(tags: list[str]) -> None:
    if len(tags) > MOST_TAGS:
        raise ValueError(
            f"there are {len(tags):,} distinct tags, but a tagger takes at most {MOST_TAGS:,}; "
            "are the pairs (word, tag), in that order?"
        )


def _forbidden_pairs(forbidden: Any, tags: list[str]) -> list[tuple[int, int]]:
    if isinstance(forbidden, str) or not np.iterable(forbidden):
        raise TypeError(f"forbidden must be a list of pairs of tags, not {forbidden!r:.80}")
    numbers = {tag: number for number, tag in enumerate([*tags, None])}
    pairs = set()
    for pair in forbidden:
        is_pair = isinstance(pair, tuple | list) and len(pair) == 2
        if not is_pair or not all(isinstance(tag, str | None) for tag in pair):
            raise TypeError(f"forbidden holds {pair!r:.80}, which is not a pair of tags")
        for tag in pair:
            if tag not in numbers:
                raise ValueError(f"forbidden names the tag {tag!r}, which no training word has")
        pairs.add((numbers[pair[0]], numbers[pair[1]]))
    return sorted(pairs)


def _consistent(counts: TagCounts) -> TagCounts:
    names = [*counts.tags, None]
    tag_of = np.concatenate((counts.states.tags, [len(counts.tags)]))
    source, target, count = counts.moves.T
    expected = np.bincount(counts.emissions[:, 1], counts.emissions[:, 2])
    for ends in (source, target):
        totals = np.bincount(tag_of[ends], count, len(names))
        if not np.array_equal(totals[:-1], expected) or totals[-1] == 0:
            raise ValueError("the tagger's moves and emissions count different numbers of tags")
    seen = set(zip(tag_of[source].tolist(), tag_of[target].tolist(), strict=True))
    for first, second in seen.intersection(counts.forbidden):
        raise ValueError(
            f"the pair {(names[first], names[second])} is forbidden, but the training data has it"
        )
    return counts


def _names(values: Mapping[str, Any], key: str) -> list[str]:
    names = values.get(key)
    if not (
        isinstance(names, list)
        and all(type(name) is str for name in names)
        and 0 < len(names) == len(set(names))
    ):
        raise ValueError(f"the tagger's {key} must be a list of distinct strings")
    return list(names)


def _splits(splits: Any, tags: list[str]) -> list[Split]:
    if not isinstance(splits, list) or len(splits) > MOST_TAGS:
        raise ValueError(f"the tagger's splits must be a list of at most {MOST_TAGS:,}")
    for split in splits:
        if not (
            isinstance(split, list)
            and [type(part) for part in split] == [str, list]
            and split[0] in tags
            and all(isinstance(form, str | None) for form in split[1])
        ):
            raise ValueError(f"the tagger's split {split!r:.80} is not a tag and its words")
    return [(tags.index(tag), list(forms)) for tag, forms in splits]


def _table(arrays: Mapping[str, Any], key: str, *sizes: int) -> Ints:
    given = arrays.get(key)
    if not isinstance(given, np.ndarray) or given.dtype.kind != "i" or given.shape[1:] != (3,):
        raise ValueError(f"the tagger's {key} must be an integer array of three columns")
    table = given.astype(np.int64)
    in_range = np.all((table >= (0, 0, 1)) & (table < (*sizes, 2**48)))
    if not len(table) or not in_range or np.any(np.diff(table[:, :2] @ (sizes[1], 1)) <= 0):
        raise ValueError(f"the tagger's {key} are empty, out of range or out of order")
    return table
