"""Published worked examples, and reference values on real text and genomes."""

import gzip
import json

import numpy as np
import pytest
from models import BOXES, Parameters, stochastic
from numpy.testing import assert_allclose

import chmm

GC_CONTENT = Parameters(
    start=np.array([0.5, 0.5]),
    transitions=np.array([[0.999, 0.001], [0.001, 0.999]]),
    probs=np.array([[0.3, 0.2, 0.2, 0.3], [0.2, 0.3, 0.3, 0.2]]),
)


def read_example(data, name):
    return json.loads((data / "textbook" / f"{name}.json").read_text())


def build(example):
    emissions = chmm.Categorical(example["emit"])
    return chmm.HMM(example["start"], example["trans"], emissions, end=example.get("stop"))


def encode(text, alphabet):
    table = str.maketrans({letter: chr(code) for code, letter in enumerate(alphabet)})
    return np.frombuffer(text.translate(table).encode(), np.uint8)


def encode_fasta(text):
    return encode("".join(text.splitlines()[1:]), "ACGT")


def test_boxes_and_balls(simd):
    model, x = BOXES.build(), [0, 1, 0]
    assert_allclose(np.exp(model.log_likelihood(x)), 0.130218)
    assert_allclose(np.exp(model.log_forward(x)[-1]).sum(), 0.130218)
    assert_allclose(BOXES.start * BOXES.probs[:, 0] @ np.exp(model.log_backward(x)[0]), 0.130218)

    states, log_prob = model.viterbi(x)
    assert states.tolist() == [2, 2, 2]
    assert_allclose(np.exp(log_prob), 0.0147)

    log_delta, psi = model.viterbi_table(x)
    delta = [[0.1, 0.16, 0.28], [0.028, 0.0504, 0.042], [0.00756, 0.01008, 0.0147]]
    assert_allclose(np.exp(log_delta), delta)
    assert psi.tolist() == [[0, 0, 0], [2, 2, 2], [1, 1, 2]]


def test_li_hang_exercises(data, simd):
    examples = read_example(data, "lihang")
    for example in examples["example_10.2"], examples["exercise_10.1"]:
        likelihood = np.exp(build(example).log_likelihood(example["obs"]))
        assert likelihood == pytest.approx(example["prob"], abs=5e-8)
    for example in examples["example_10.3"], examples["exercise_10.3"]:
        path = build(example).viterbi(example["obs"])
        assert (path.states + 1).tolist() == example["path"]
        assert_allclose(np.exp(path.log_prob), example["path_prob"])
    example = examples["exercise_10.2"]
    posterior = build(example).posteriors(example["obs"])[3, 2]
    assert posterior == pytest.approx(example["posterior_t4_state3"], abs=5e-7)


def test_eisner_ice_cream_through_ten_iterations(data, simd):
    sheet = read_example(data, "eisner_icecream")
    x = np.array(sheet["observations"]) - 1
    first, *later = sheet["iterations"]
    for row in later:
        fit = chmm.baum_welch(build(first), x, max_iter=row["after"], tol=None)
        for actual, key in zip(
            Parameters.of(fit.model), ["start", "trans", "emit", "stop"], strict=True
        ):
            assert_allclose(actual, row[key], rtol=0, atol=1e-9)
        assert_allclose(fit.model.posteriors(x)[:, 1], row["posterior_hot"], rtol=0, atol=1e-9)
    assert_allclose(np.exp(fit.history), [row["prob"] for row in sheet["iterations"]], rtol=1e-9)


def test_durbin_casino(data, simd):
    casino = read_example(data, "durbin_casino")
    model, x = build({**casino, "start": [0.5, 0.5]}), encode(casino["rolls"], "123456")
    assert model.log_likelihood(x) == pytest.approx(-516.927712, abs=1e-6)
    assert "".join("FL"[state] for state in model.viterbi(x).states) == casino["viterbi"]


def test_english_letters_split_into_vowels_and_consonants(data):
    alphabet = "abcdefghijklmnopqrstuvwxyz "
    x = encode((data / "textbook" / "english_letters_50000.txt").read_text(), alphabet)
    probs = np.ones((2, 27))
    probs[0, alphabet.index("e")] = probs[1, alphabet.index("t")] = 2
    guess = Parameters([0.5, 0.5], [[0.3, 0.7], [0.7, 0.3]], stochastic(probs))
    fit = chmm.baum_welch(guess.build(), x, max_iter=300, tol=None)
    assert fit.log_likelihood == pytest.approx(-138521.27, abs=0.01)
    vowels, consonants = fit.model.emissions.probs
    assert {alphabet[k] for k in np.flatnonzero(vowels > consonants)} == set("aeiou ")


def test_lambda_phage(data):
    x = encode_fasta((data / "genome" / "lambda_phage.fa").read_text())
    fit = chmm.baum_welch(GC_CONTENT.build(), x, max_iter=60, tol=None)
    assert fit.log_likelihood == pytest.approx(-66678.0713, abs=1e-4)
    assert_allclose(np.diag(fit.model.transitions), [0.999774, 0.999884], rtol=0, atol=1e-6)
    assert np.count_nonzero(np.diff(fit.model.viterbi(x).states)) + 1 == 7


def test_bacterial_genome(data, simd):
    packed = (data / "genome" / "c_diphtheriae_NCTC11397.fna.gz").read_bytes()
    model, x = GC_CONTENT.build(), encode_fasta(gzip.decompress(packed).decode())
    assert model.log_likelihood(x) == pytest.approx(-3415749.713, abs=1e-3)
    path = model.viterbi(x)
    assert path.log_prob == pytest.approx(-3421061.701, abs=1e-3)
    assert GC_CONTENT.solve(x).score(path.states) == pytest.approx(-3421061.701, abs=1e-3)
    fit = chmm.baum_welch(model, x, max_iter=1, tol=None)
    assert fit.log_likelihood == pytest.approx(-3404983.586, abs=1e-3)
