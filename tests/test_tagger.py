"""What the tagger answers."""

import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import pytest
from scipy.special import logsumexp
from treebanks import accuracy, invented, read, words_of

import chmm
from chmm._tagger.chain import estimate_chain

EXAMPLE = Path(__file__).parents[1] / "examples" / "segment_chinese.py"


@pytest.fixture(scope="module")
def tagger():
    return chmm.Tagger.fit(invented(300, seed=0))


def noise(n_tags, n_sentences, seed):
    """Words with several tags each, so that many paths compete."""
    rng = np.random.default_rng(seed)
    numbers = rng.integers(4 * n_tags, size=(n_sentences, 6))
    tags = (numbers + rng.integers(3, size=numbers.shape)) % n_tags
    return [
        [(f"w{number}", f"t{tag}") for number, tag in zip(*rows, strict=True)]
        for rows in zip(numbers, tags, strict=True)
    ]


def textbook(tagger, words):
    """The best tags and the tag probabilities, by plain recursions in log space."""
    _, chain = estimate_chain(tagger._counts)
    np.testing.assert_allclose(chain.sum(axis=1), 1)
    start, moves, end = np.log(chain[-1, :-1]), np.log(chain[:-1, :-1]), np.log(chain[:-1, -1])
    emissions = tagger._decoder.log_likelihoods(words)
    alphas, deltas, betas = [start + emissions[0]], [start + emissions[0]], [end]
    for row in emissions[1:]:
        alphas.append(logsumexp(alphas[-1][:, None] + moves, axis=0) + row)
        deltas.append((deltas[-1][:, None] + moves).max(axis=0) + row)
    for row in emissions[:0:-1]:
        betas.append(logsumexp(moves + row + betas[-1], axis=1))
    path = [np.argmax(deltas[-1] + end)]
    for delta in deltas[-2::-1]:
        path.append(np.argmax(delta + moves[:, path[-1]]))
    gammas = np.exp(np.add(alphas, betas[::-1]) - logsumexp(alphas[-1] + end))
    tag_of = tagger._counts.states.tags
    tags = [tagger.tags[tag_of[state]] for state in path[::-1]]
    return tags, gammas @ np.eye(len(tagger.tags))[tag_of]


@pytest.mark.parametrize("n_tags", [3, 37, 150])
def test_matches_the_textbook(simd, n_tags):
    tagger = chmm.Tagger.fit(noise(n_tags, 40 * n_tags, seed=1))
    rng = np.random.default_rng(2)
    for length in (1, 2, 9, 40, 255, 256, 257)[: 4 if n_tags > 100 else None]:
        words = [f"w{number}" for number in rng.integers(5 * n_tags, size=length)]
        tags, probabilities = textbook(tagger, words)
        assert tagger.tag(words) == tags
        np.testing.assert_allclose(tagger.probabilities(words), probabilities, atol=1e-9)


def test_unknown_words_are_tagged_by_their_spelling(tagger):
    assert accuracy(tagger, invented(200, seed=1)) > 99.5
    for word, tag in {"zzung": "NOUN", "zzize": "VERB", "Zzz": "NAME"}.items():
        odds = tagger._decoder.log_likelihoods([word])[0]
        assert tagger.tags[tagger._counts.states.tags[odds.argmax()]] == tag


def test_context_settles_an_ambiguous_word(tagger):
    assert tagger.tag(["the", "run", "run", "Bo", "."]) == ["DET", "NOUN", "VERB", "NAME", "END"]


def test_a_word_informs_the_next_tag():
    sentences = [[("to", "P"), ("x", "V")], [("of", "P"), ("x", "N")]] * 30
    assert chmm.Tagger.fit(sentences).tag_many(words_of(sentences[:2])) == [["P", "V"], ["P", "N"]]


def test_case_is_understood_in_any_script():
    names = [[(name, "NAME")] for name in ("Анна", "Борис", "Дина", "Глеб")]
    nouns = [[(noun, "NOUN")] for noun in ("вода", "голос", "игра", "хлеб")]
    assert chmm.Tagger.fit(names + nouns).tag_many([["Ψυχή"], ["ψυχή"]]) == [["NAME"], ["NOUN"]]


def test_tiny_training_sets():
    assert chmm.Tagger.fit([[("a", "X")]]).tag(["b", "a", ""]) == ["X"] * 3
    sentence = [("the", "D"), ("dog", "N"), ("barks", "V")]
    assert accuracy(chmm.Tagger.fit([[], sentence, []]), [sentence]) == 100
    assert accuracy(chmm.Tagger.fit(invented(5, seed=0)), invented(100, seed=1)) > 90


def test_odd_words():
    words = ["", " ", "\0", "\ud800", "😀", "İ", "x" * 10_000 + "a", "x" * 10_000 + "b", "a\0"]
    tags = [str(k) for k in range(len(words))]
    tagger = chmm.Tagger.fit([[pair] for pair in zip(words, tags, strict=True)] * 3)
    assert [tagger.tag([word])[0] for word in words] == tags
    unknown = [word + "\U0010ffff" for word in words]
    np.testing.assert_allclose(tagger.probabilities(unknown).sum(axis=1), 1)


def test_the_order_of_sentences_does_not_matter(tagger):
    other = chmm.Tagger.fit(invented(300, seed=0)[::-1])
    words = ["Zed", "run", "qqish"]
    assert np.array_equal(other.probabilities(words), tagger.probabilities(words))


def test_a_very_long_sentence(tagger):
    words = ["the", "run", "run", "Bo", "."] * 20_000
    assert tagger.tag(words) == ["DET", "NOUN", "VERB", "NAME", "END"] * 20_000
    np.testing.assert_allclose(tagger.probabilities(words).sum(axis=1), 1)


def test_threads_share_a_tagger(tagger):
    sentences = words_of(invented(50, seed=3))
    sentences += [words * 100 for words in sentences]
    expected = tagger.tag_many(sentences)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag_many, [sentences] * 8)) == [expected] * 8


def test_forbidden_pairs_hold_even_against_the_words():
    forbidden = [("B", "B"), ("B", None), ("E", "E"), (None, "E")]
    tagger = chmm.Tagger.fit([[("b", "B"), ("e", "E")] * 2] * 500, forbidden=forbidden)
    assert tagger.tag(["e", "b"]) == ["B", "E"]
    np.testing.assert_allclose(tagger.probabilities(["e", "b"]), np.eye(2))
    with pytest.raises(ValueError, match=r"in sentence 1: every way to tag 3 word"):
        tagger.tag_many([[], ["b", "e", "b"]])


@pytest.mark.parametrize(
    ("train", "test", "tnt"),
    [("en_ewt-train", "en_ewt-dev", 92.56), ("zh_gsdsimp-dev", "zh_gsdsimp-test", 81.57)],
)
def test_beats_tnt(data, train, test, tnt):
    assert accuracy(chmm.Tagger.fit(read(data, train)), read(data, test)) > tnt + 1


def test_the_segmenter_only_makes_whole_words():
    example = runpy.run_path(str(EXAMPLE))
    tagger = example["train"](example["parse"](example["SAMPLE"]))
    for characters in product("图书馆。x", repeat=4):
        for text in ("".join(characters), characters[0]):
            assert not set(pairwise([None, *tagger.tag(list(text)), None])) & {
                *example["FORBIDDEN"]
            }
            assert "".join(example["segment"](tagger, text)) == text


def run_example(*paths):
    command = [sys.executable, "-X", "utf8", EXAMPLE, *paths]
    return subprocess.run(command, check=True, capture_output=True, encoding="utf-8").stdout


def test_the_segmenter_runs_without_data():
    assert "图书馆 / 学习" in run_example()


def test_the_segmenter_on_real_text(data):
    output = run_example(*(data / "tagging" / f"zh_gsdsimp-{part}.tsv" for part in ("dev", "test")))
    assert float(output.split()[-1]) > 77.4
