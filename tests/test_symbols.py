"""Categorical emissions over letters, words and other hashable symbols."""

import pickle

import numpy as np
import pytest
from models import BOXES

import chmm

PROBS = np.array([[0.5, 0.3, 0.2], [0.1, 0.6, 0.3], [0.3, 0.3, 0.4]])
CODES = [0, 2, 1, 1, 0, 2]
NUMBERED = chmm.HMM(*BOXES[:2], chmm.Categorical(PROBS))
ALPHABETS = {
    "letters": "GAT",
    "wide letters": "中é\U0001f600",
    "words": ["the", "a", "cat"],
    "numbers": [7, 0, 1],
    "far numbers": [-3, 10**12, 2.5],
    "tuples": [("a", 1), ("a", 2), ("b", 1)],
    "mixed": [1, "1", ("x",)],
}


def named(symbols):
    return chmm.HMM(*BOXES[:2], chmm.Categorical(PROBS, symbols=symbols))


@pytest.fixture(params=ALPHABETS)
def symbols(request):
    return ALPHABETS[request.param]


def test_a_list_of_symbols_is_one_sequence(symbols):
    model, x = named(symbols), [symbols[code] for code in CODES]
    assert np.array_equal(model.posteriors(x), NUMBERED.posteriors(CODES))
    assert model.log_likelihood(np.fromiter(x, object)) == NUMBERED.log_likelihood(CODES)
    # NumPy's own logarithm differs in its last bit between versions and processors.
    np.testing.assert_array_max_ulp(model.emissions.log_density(x), np.log(PROBS).T[CODES], 1)
    expected = NUMBERED.log_likelihood([CODES, CODES[:2]])
    assert np.array_equal(model.log_likelihood([x, x[:2]]), expected)
    assert np.array_equal(model.log_likelihood(chmm.Sequences([x, x[:2]])), expected)


@pytest.mark.parametrize("gap", [None, np.nan, np.ma.masked])
def test_missing_symbols(symbols, gap):
    x = np.fromiter([symbols[0], gap, symbols[2]], object)
    for form in (x, x.tolist())[: 1 + (gap is not np.ma.masked)]:
        assert named(symbols).log_likelihood(form) == NUMBERED.log_likelihood([0, np.nan, 2])


def test_samples_hold_symbols_and_training_keeps_them(symbols):
    model = pickle.loads(pickle.dumps(named(symbols)))
    x, codes = (each.sample(200, seed=1).observations for each in (model, NUMBERED))
    assert x.tolist() == [symbols[code] for code in codes]
    fitted, expected = (
        chmm.baum_welch(*pair, max_iter=3, tol=None).model.emissions
        for pair in ((model, x), (NUMBERED, codes))
    )
    assert fitted.symbols == tuple(symbols)
    assert np.array_equal(fitted.probs, expected.probs)


@pytest.mark.parametrize(
    "form",
    [
        str,
        list,
        str.encode,
        lambda text: np.array(list(text)),
        lambda text: np.array(list(text), ">U1"),
        lambda text: np.array(list(text), "U5"),
        lambda text: np.array(list(text), "S1"),
        lambda text: np.array(list(text))[:, None],
        lambda text: np.repeat(list(text), 2)[::2],
    ],
)
def test_every_form_of_text(form):
    assert named("GAT").log_likelihood(form("GTAAGT")) == NUMBERED.log_likelihood(CODES)
    with pytest.raises(ValueError, match=r"row 2 is 'N'.*'G', 'A', 'T'"):
        named(b"GAT").viterbi(form("GTNAGT"))


def test_masked_letters_are_missing():
    x = np.ma.masked_equal(list("GNT"), "N")
    assert named("GAT").log_likelihood(x) == NUMBERED.log_likelihood([0, np.nan, 2])


def test_a_list_of_strings_of_letters_is_a_batch():
    found = named("GAT").log_likelihood(["GT", "", "AAG"])
    assert np.array_equal(found, NUMBERED.log_likelihood(chmm.Sequences([[0, 2], [], [1, 1, 0]])))
    with pytest.raises(ValueError, match="row 1 of sequence 2 is 'g'"):
        named("GAT").log_likelihood(["GT", "", "AgG"])


def test_sentences_of_equal_length_are_a_batch():
    found = named(ALPHABETS["words"]).log_likelihood([["the", "cat"], ["a", "cat"]])
    assert np.array_equal(found, NUMBERED.log_likelihood(chmm.Sequences([[0, 2], [1, 2]])))


@pytest.mark.parametrize(
    ("x", "error", "message"),
    [
        (["the", "dog"], ValueError, "row 1 is 'dog'"),
        (["the", {}], ValueError, "row 1 is {}"),
        ([0, 1], ValueError, "row 0 is 0"),
        ("the cat", TypeError, "give a list"),
    ],
)
def test_what_is_not_a_word(x, error, message):
    with pytest.raises(error, match=message):
        named(ALPHABETS["words"]).log_likelihood(x)


def test_negative_numbers_do_not_wrap_into_the_alphabet():
    with pytest.raises(ValueError, match="row 1 is -1"):
        named([255, 0, 1]).log_likelihood(np.array([0, -1], np.int8))


def test_text_needs_symbols():
    with pytest.raises(TypeError, match="symbols="):
        NUMBERED.log_likelihood("012")


@pytest.mark.parametrize("given", ["GA", "GAG", ["a", None, "b"], {"a", "b", "c"}, [[], 1, 2], 3])
def test_bad_alphabets(given):
    with pytest.raises((ValueError, TypeError), match="symbols"):
        chmm.Categorical(PROBS, symbols=given)


def test_training_learns_the_alphabet():
    for x in ("TGGAT", ["T", "G", "G", "A", "T"], b"TGGAT"):
        family = chmm.fit_supervised(x, [0, 1, 1, 0, 0], chmm.Categorical).emissions
        assert family.symbols == ("A", "G", "T")
        assert np.allclose(family.probs, [[1 / 3, 0, 2 / 3], [0, 1, 0]])
    family = chmm.fit_supervised(["b", None, 1, "b"], [0, 0, 0, 0], chmm.Categorical).emissions
    assert dict(zip(family.symbols, family.probs[0], strict=True)) == {"b": 2 / 3, 1: 1 / 3}


def test_whole_sequences_are_not_taken_for_words():
    genes = ["ACGT" * 20, "GGCA" * 30]
    with pytest.raises(ValueError, match="Sequences"):
        chmm.fit(genes, 2, chmm.Categorical)
    assert chmm.fit(chmm.Sequences(genes), 2, chmm.Categorical).model.emissions.symbols == (
        *"ACGT",
    )


def test_sentences_and_states_of_equal_lengths():
    model = chmm.fit_supervised([["a", "cat"], ["a", "dog"]], [[0, 1], [0, 1]], chmm.Categorical)
    assert model.emissions.probs.tolist() == [[1, 0, 0], [0, 0.5, 0.5]]
