"""Observations in any form give the same answer, and bad ones get an error that names them."""

import numpy as np
import pytest
from checks import check_everything
from models import assert_logs, assert_probabilities, random_model, random_sequence
from reference import Reference, log

import chmm

PARAMETERS = random_model("dense", 3)
X = random_sequence(PARAMETERS, 41)

OPERATIONS = [
    chmm.HMM.log_likelihood,
    chmm.HMM.log_forward,
    chmm.HMM.log_backward,
    chmm.HMM.filter,
    chmm.HMM.posteriors,
    chmm.HMM.pair_posteriors,
    chmm.HMM.expected_counts,
    chmm.HMM.viterbi,
    chmm.HMM.viterbi_table,
    chmm.baum_welch,
]

LAYOUTS = {
    "list": lambda x: x.tolist(),
    "tuple": lambda x: tuple(x.tolist()),
    "list of NumPy scalars": list,
    "strided": lambda x: np.repeat(x, 3)[::3],
    "strided bytes": lambda x: np.repeat(x.astype(np.uint8), 3)[::3],
    "reversed": lambda x: x[::-1].copy()[::-1],
    "column": lambda x: x[:, None],
    "column of a table": lambda x: np.column_stack([x + 9, x])[:, 1:],
    "read-only": lambda x: np.frombuffer(x.tobytes(), x.dtype),
    "unaligned": lambda x: np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1),
}


@pytest.fixture
def model():
    return PARAMETERS.build()


def assert_same_answers(model, x, expected):
    assert model.log_likelihood(x) == model.log_likelihood(expected)
    assert np.array_equal(model.posteriors(x), model.posteriors(expected))
    assert np.array_equal(model.viterbi(x).states, model.viterbi(expected).states)
    fits = [chmm.baum_welch(model, each, max_iter=1, tol=None) for each in (x, expected)]
    assert np.array_equal(*(fit.model.emissions.probs for fit in fits))


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8"])
def test_any_number_type_and_byte_order(model, dtype, order):
    assert_same_answers(model, X.astype(order + dtype), X)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout(model, layout):
    assert_same_answers(model, LAYOUTS[layout](X), X)


def test_a_broadcast_array(model):
    assert_same_answers(model, np.broadcast_to(2, 30), np.full(30, 2))


@pytest.mark.parametrize(("dtype", "symbol"), [("u1", 255), ("u2", 65_535), ("i4", 69_999)])
def test_symbols_at_the_top_of_their_type(dtype, symbol):
    parameters = random_model("dense", 2, n_symbols=70_000)
    x = np.array([symbol, 0, symbol // 2 + 1], dtype)
    check_everything(parameters.build(), x, [parameters.solve(x)])


def test_a_batch_of_mixed_types(model):
    batch = [X.astype("u1"), X[:7].astype(">i4"), X[::2], X[:3].astype(float), np.array([])]
    check_everything(model, batch, [PARAMETERS.solve(x.astype(int)) for x in batch])


def test_one_sequence_gives_floats_and_a_list_of_one_gives_arrays(model):
    assert isinstance(model.log_likelihood(X), float)
    assert isinstance(model.viterbi(X).log_prob, float)
    assert isinstance(model.expected_counts([X, X]).log_likelihood, float)
    assert model.log_likelihood([X]).shape == (1,)


@pytest.mark.parametrize("missing", [[0], [40], [7, 8, 9, 30], range(41)])
def test_nan_is_a_missing_value(simd, model, missing):
    x, log_emissions = X.astype(float), log(PARAMETERS.probs).T[X]
    x[missing], log_emissions[missing] = np.nan, 0
    reference = Reference(PARAMETERS.start, PARAMETERS.transitions, log_emissions)
    check_everything(model, x, [reference])


def test_missing_values_add_nothing_to_the_emission_counts():
    model = chmm.HMM([1], [[1]], chmm.Categorical([[0.5, 0.5]]))
    fit = chmm.baum_welch(model, [0, np.nan, 1, 1, np.nan, 1], max_iter=1, tol=None)
    assert_probabilities(fit.model.emissions.probs, [[0.25, 0.75]])
    assert_logs(fit.history[0], 4 * np.log(0.5))


@pytest.mark.parametrize("operation", OPERATIONS)
@pytest.mark.parametrize(
    ("dtype", "symbol"),
    [
        ("i8", -1),
        ("i1", -1),
        ("i8", 5),
        ("u1", 255),
        (">i2", 256),
        ("i8", 2**32),
        ("i8", -(2**63)),
        ("u8", 2**64 - 1),
        ("f8", 0.5),
        ("f8", -1),
        ("f8", np.inf),
    ],
)
def test_a_bad_symbol_is_named_with_its_step(model, operation, dtype, symbol):
    x = X.astype(dtype)
    x[37] = symbol
    with pytest.raises(ValueError, match=r"\b37\b") as caught:
        operation(model, x)
    assert str(symbol) in str(caught.value)
    assert not isinstance(caught.value, chmm.ImpossibleSequenceError)


def test_a_bad_symbol_in_a_batch_is_named_with_its_sequence(model):
    batch = [X.copy() for _ in range(30)]
    batch[23][11] = 77
    with pytest.raises(ValueError, match=r"sequence 23\b") as caught:
        model.log_likelihood(batch)
    caught.match(r"\b11\b")
    caught.match(r"\b77\b")


def test_a_bad_symbol_deep_in_a_long_sequence(model):
    x = np.zeros(3_000_000, np.uint8)
    x[2_999_998] = 5
    with pytest.raises(ValueError, match=r"2,?999,?998"):
        model.log_likelihood(x)


def test_a_batch_is_checked_against_each_model_that_it_meets(model):
    batch = chmm.Sequences([np.array([0, 4]), np.array([1])])
    model.log_likelihood(batch)
    with pytest.raises(ValueError, match=r"\b4\b"):
        random_model("dense", 3, n_symbols=2).build().log_likelihood(batch)


@pytest.mark.parametrize(
    "x",
    [None, 3, "012", ["a", "b"], [0, 1j], {0: 1}, np.zeros((4, 3), int), np.zeros((2, 2, 2), int)],
    ids=lambda x: str(getattr(x, "shape", x)),
)
def test_things_that_are_not_sequences_of_symbols(model, x):
    with pytest.raises((ValueError, TypeError)):
        model.log_likelihood(x)


def test_ambiguous_nesting_points_to_sequences(model):
    with pytest.raises((ValueError, TypeError), match="Sequences"):
        model.log_likelihood([[0, 1, 0], [1, 0, 1]])


@pytest.mark.parametrize("threads", [0, -7, 1.5, "two"])
def test_bad_thread_counts(model, threads):
    with pytest.raises((ValueError, TypeError), match="threads"):
        model.log_likelihood(X, threads=threads)
