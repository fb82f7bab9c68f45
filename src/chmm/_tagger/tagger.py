"""The public tagger."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self, TypeVar

from chmm import _checks
from chmm._tagger.chain import estimate_chain
from chmm._tagger.corpus import read_corpus, require_list
from chmm._tagger.counts import Pair, TagCounts, count, from_state
from chmm._tagger.lexicon import build_decoder
from chmm._typing import Array, FilePath, Floats

Result = TypeVar("Result")


class Tagger:
    """Gives each word of a sentence a tag, such as its part of speech.

    Make one with `Tagger.fit`. It is immutable, so threads can share it.
    """

    __slots__ = ("__weakref__", "_counts", "_decoder")

    def __init__(self, counts: TagCounts | None = None) -> None:
        if not isinstance(counts, TagCounts):
            raise TypeError("make a tagger with chmm.Tagger.fit(sentences)")
        self._counts = counts
        self._decoder = build_decoder(counts, *estimate_chain(counts))

    @classmethod
    def fit(
        cls, sentences: Iterable[Iterable[tuple[str, str]]], *, forbidden: Iterable[Pair] = ()
    ) -> Self:
        """Learn from sentences of (word, tag) pairs of strings.

        Args:
            sentences: Read once, so a generator will do.
            forbidden: Pairs (tag, next tag) that must never occur. None is the edge of the
                sentence: (None, "I") cannot open one, and ("B", None) cannot close one.
        """
        return cls(count(read_corpus(sentences), forbidden))

    @property
    def tags(self) -> tuple[str, ...]:
        """The tags in sorted order, which is that of the columns of `probabilities`."""
        return tuple(self._counts.tags)

    def tag(self, words: Iterable[str]) -> list[str]:
        """The most probable tags of one sentence."""
        return self._decoder.tag(words)

    def tag_many(
        self, sentences: Iterable[Iterable[str]], *, threads: int | None = None
    ) -> list[list[str]]:
        """The tags of each sentence. One thread does it all, which meets any limit `threads`."""
        return _each(self._decoder.tag, sentences, threads)

    def probabilities(self, words: Iterable[str]) -> Floats:
        """The probability of each tag of each word given the sentence, shape (words, tags)."""
        return self._decoder.probabilities(words)

    def probabilities_many(
        self, sentences: Iterable[Iterable[str]], *, threads: int | None = None
    ) -> list[Floats]:
        """The tag probabilities of each sentence."""
        return _each(self.probabilities, sentences, threads)

    def __repr__(self) -> str:
        counts = self._counts
        return (
            f"<Tagger: {len(counts.tags):,} tags in {len(counts.states.tags):,} states, "
            f"{len(counts.words):,} known words>"
        )

    def _state(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The counts, as values that JSON can hold and integer arrays."""
        return self._counts.to_state()

    @classmethod
    def _from_state(cls, values: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        """Rebuild a tagger, to the bit. An invalid state raises `ValueError`."""
        return cls(from_state(values, arrays))

    def save(self, path: FilePath) -> None:
        """Write a file for `chmm.load`. A failure leaves any old file as it was."""
        from chmm._files import save

        save(self, path)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self)._from_state, self._state()


def _each(
    answer: Callable[[Iterable[str]], Result],
    sentences: Iterable[Iterable[str]],
    threads: int | None,
) -> list[Result]:
    _checks.thread_count(threads)
    require_list("sentences", sentences, "sentences")
    results: list[Result] = []
    for sentence in sentences:
        try:
            results.append(answer(sentence))
        except (TypeError, ValueError) as error:
            if type(error) not in (TypeError, ValueError):
                raise
            raise type(error)(f"in sentence {len(results)}: {error}") from error
    return results
