"""What the tagger takes, what it refuses, and how it is stored."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pytest
from treebanks import invented, words_of

import chmm

TRAIN = invented(100, seed=0)
SENTENCES = words_of(invented(10, seed=1))


@pytest.fixture(scope="module")
def tagger():
    return chmm.Tagger.fit(TRAIN, forbidden=[("DET", None), ("DET", "DET")])


def test_it_is_imported_on_use():
    code = (
        "import sys, chmm; assert 'chmm._tagger' not in sys.modules; "
        "assert 'Tagger' in dir(chmm) and chmm.Tagger.fit and not hasattr(chmm, 'Taggers')"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_tags_and_repr():
    tagger = chmm.Tagger.fit([[("b", "Y"), ("a", "X"), ("c", "X")]])
    assert tagger.tags == ("X", "Y")
    assert repr(tagger) == "<Tagger: 2 tags in 2 states, 3 known words>"


def test_empty_input(tagger):
    assert tagger.tag([]) == tagger.tag_many([]) == []
    assert tagger.tag_many([[], ["."], ()]) == [[], ["END"], []]
    assert [p.shape for p in tagger.probabilities_many([[], ["."]])] == [(0, 6), (1, 6)]


@pytest.mark.parametrize("holder", [iter, tuple, np.array, lambda x: np.array(x, dtype=object)])
def test_any_iterable_will_do(holder):
    plain, other = chmm.Tagger.fit(TRAIN), chmm.Tagger.fit(map(holder, TRAIN))
    found = other.tag_many(map(holder, SENTENCES), threads=2)
    assert found == [plain.tag(words) for words in SENTENCES]
    assert type(found[0][0]) is str
    assert other._state()[0] == plain._state()[0]


@pytest.mark.parametrize(
    ("method", "given", "message"),
    [
        ("tag", "the run", "a sentence must be a list of words, not 'the run'"),
        ("tag", b"the", "list of words"),
        ("tag", {"the"}, "list of words"),
        ("tag", None, "list of words, not None"),
        ("tag", ["the", 3], "word 1 must be a string, not 3"),
        ("tag", [("the", "DET")], "word 0 must be a string"),
        ("tag", ["the"] * 300 + [["run"]], "word 300 must be a string"),
        ("probabilities", "the", "list of words"),
        ("tag_many", "the run", "sentences must be a list of sentences"),
        ("tag_many", ["the", "run"], "in sentence 0: a sentence must be a list of words"),
        ("probabilities_many", [["a"], [None]], "in sentence 1: word 0 must be a string, not None"),
    ],
)
def test_bad_sentences(tagger, method, given, message):
    with pytest.raises(TypeError, match=message):
        getattr(tagger, method)(given)


@pytest.mark.parametrize(
    ("sentences", "forbidden", "error", "message"),
    [
        ("text", (), TypeError, "sentences must be a list"),
        ([], (), ValueError, "no tagged words"),
        ([[], []], (), ValueError, "no tagged words"),
        (["the run"], (), TypeError, "sentence 0 must be a list"),
        ([("to", "PP")], (), TypeError, "item 0 of sentence 0 .* not 'to'"),
        ([[], [("a", "X"), ("b", None)]], (), TypeError, "item 1 of sentence 1"),
        ([[("a", "X", "O")]], (), TypeError, "pair of strings"),
        ([[{"word": "a", "tag": "X"}]], (), TypeError, "pair of strings"),
        ([[("X", str(k)) for k in range(2001)]], (), ValueError, "2,001 distinct tags"),
        ([[("a", "X")]], [("X", "Y")], ValueError, "names the tag 'Y'"),
        ([[("a", "X")]], ("X", "X"), TypeError, "not a pair of tags"),
        ([[("a", "X")]], None, TypeError, "list of pairs"),
        ([[("a", "X")]], [("X", None)], ValueError, "the training data has it"),
    ],
)
def test_bad_training_data(sentences, forbidden, error, message):
    with pytest.raises(error, match=message):
        chmm.Tagger.fit(sentences, forbidden=forbidden)


def test_the_constructor_points_to_fit():
    with pytest.raises(TypeError, match=r"Tagger\.fit"):
        chmm.Tagger(TRAIN)


def test_copies_are_exact(tagger):
    values, arrays = tagger._state()
    assert values["splits"]
    rebuilt = chmm.Tagger._from_state(json.loads(json.dumps(values)), arrays)
    arrays["moves"][:] = 0
    for copy in (rebuilt, pickle.loads(pickle.dumps(rebuilt))):
        assert copy._state()[0] == values
        for words in [*SENTENCES, ["the"]]:
            assert np.array_equal(copy.probabilities(words), tagger.probabilities(words))


@pytest.mark.parametrize("key", ["words", "tags", "splits", "forbidden"])
@pytest.mark.parametrize(
    "value", [None, 3, "ab", [3], ["a", "a"], ["a"], [["NOUN", 3]], [["?", ["a"]]], [["DET", [[]]]]]
)
def test_bad_values_in_a_state(tagger, key, value):
    values, arrays = tagger._state()
    with pytest.raises(ValueError):
        chmm.Tagger._from_state({**values, key: value}, arrays)


@pytest.mark.parametrize("key", ["emissions", "moves"])
@pytest.mark.parametrize(
    "spoil",
    [
        lambda table: None,
        lambda table: table * 1.0,
        lambda table: table.ravel(),
        lambda table: table[:0],
        lambda table: table[1:],
        lambda table: table[::-1],
        lambda table: table - 1,
        lambda table: table + np.array([0, 10**6, 0]),
        lambda table: table * np.array([1, 1, 2]),
    ],
)
def test_bad_arrays_in_a_state(tagger, key, spoil):
    values, arrays = tagger._state()
    with pytest.raises(ValueError, match="the tagger's"):
        chmm.Tagger._from_state(values, {**arrays, key: spoil(arrays[key])})


def test_a_frame_is_not_a_sentence():
    import pandas as pd

    with pytest.raises(TypeError, match="sentence"):
        chmm.Tagger.fit([[("a", "X"), ("b", "Y")]]).tag(pd.DataFrame({"word": ["a", "b"]}))
