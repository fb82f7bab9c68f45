"""Building a model: what is accepted, what is refused, and what it keeps."""

import pickle
import re

import numpy as np
import pytest
from models import BOXES, Parameters, assert_logs, random_model, random_sequence, stochastic
from numpy.testing import assert_allclose, assert_array_equal

import chmm

TWO = Parameters([0.5, 0.5], [[0.9, 0.1], [0.2, 0.8]], [[0.9, 0.1], [0.3, 0.7]])


@pytest.mark.parametrize(
    ("argument", "value", "mentions"),
    [
        ("start", [1.2, -0.2], "-0.2"),
        ("start", [0.5, 0.4], "0.9"),
        ("start", [np.nan, 1.0], "nan"),
        ("start", [0.2, 0.3, 0.5], "3"),
        ("start", [[0.5, 0.5]], ""),
        ("start", [], ""),
        ("start", ["a", "b"], ""),
        ("transitions", [[0.9, 0.1], [1.2, -0.2]], "-0.2"),
        ("transitions", [[0.9, 0.1], [0.25, 0.5]], "0.75"),
        ("transitions", [[0.9, 0.1], [0.5, 0.506]], "1.006"),
        ("transitions", [[0.9, 0.1], [0.0, 0.0]], "0"),
        ("transitions", [[0.9, 0.1], [np.inf, 0.0]], "inf"),
        ("transitions", [[0.9, 0.2], [0.1, 0.8]], "columns"),
        ("transitions", [[0.5, 0.5, 0.0], [0.0, 0.5, 0.5]], "3"),
        ("transitions", [0.5, 0.5], ""),
        ("probs", [[0.9, 0.1], [1.2, -0.2]], "-0.2"),
        ("probs", [[0.9, 0.1], [0.25, 0.5]], "0.75"),
        ("probs", [[0.9, 0.1], [np.nan, 0.5]], "nan"),
        ("probs", [0.5, 0.5], ""),
        ("end", [0.0, -0.001], "-0.001"),
        ("end", [0.0, 0.5], "1.5"),
        ("end", [0.0, 0.0, 0.0], "3"),
    ],
)
def test_bad_parameters_are_named(argument, value, mentions):
    with pytest.raises((ValueError, TypeError), match=argument) as caught:
        TWO._replace(**{argument: value}).build()
    assert re.search(re.escape(mentions), str(caught.value), re.IGNORECASE)


def test_emissions_must_be_a_family_with_as_many_states():
    with pytest.raises(ValueError, match="emissions"):
        TWO._replace(probs=BOXES.probs).build()
    with pytest.raises(TypeError, match="emissions"):
        chmm.HMM(TWO.start, TWO.transitions, TWO.probs)


@pytest.mark.parametrize("row", [[0.333, 0.333, 0.333], [0.2, 0.3, 0.50003], [0.0, 0.5, 0.504]])
def test_typed_rows_are_renormalised(row):
    model = Parameters(row, [row] * 3, [row] * 3).build()
    exact = stochastic(np.array([row] * 3))
    for actual in np.tile(model.start, (3, 1)), model.transitions, model.emissions.probs:
        assert_allclose(actual, exact, rtol=1e-15)
    assert_logs(model.log_likelihood([2, 1]), np.log(exact[0, 2] * exact[0, 1]))


def test_a_row_is_renormalised_together_with_its_end():
    model = Parameters([1], [[0.666]], [[1]], end=[0.333]).build()
    assert_allclose([model.transitions[0, 0], model.end[0]], [2 / 3, 1 / 3], rtol=1e-15)


@pytest.mark.parametrize("end", [False, True])
def test_exact_parameters_are_kept_to_the_bit_and_pickle(end):
    parameters = random_model("tiny", 23, end=end)
    model = parameters.build()
    copy = pickle.loads(pickle.dumps(model))
    for kept in model, copy:
        assert kept.n_states == 23
        assert not kept.transitions.flags.writeable
        for actual, given in zip(Parameters.of(kept), parameters, strict=True):
            assert_array_equal(actual, given)
    x = random_sequence(parameters, 50)
    assert_array_equal(copy.posteriors(x), model.posteriors(x))


def test_parameters_in_any_layout():
    parameters = random_model("dense", 5, end=True)
    awkward = Parameters(*(np.asfortranarray(p).astype(">f8") for p in parameters))
    x = random_sequence(parameters, 20)
    assert_array_equal(awkward.build().posteriors(x), parameters.build().posteriors(x))


def test_parameters_are_copied():
    parameters = random_model("dense", 3, end=True)
    model = parameters.build()
    for array in parameters:
        array[:] = 0
    original = random_model("dense", 3, end=True)
    for actual, expected in zip(Parameters.of(model), original, strict=True):
        assert_array_equal(actual, expected)
    assert_logs(model.log_likelihood([0, 1, 2]), original.solve([0, 1, 2]).log_likelihood)


def test_a_model_cannot_be_changed():
    model = random_model("dense", 3, end=True).build()
    for array in Parameters.of(model):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0
    for name in "start", "transitions", "emissions", "end", "n_states":
        with pytest.raises(AttributeError):
            setattr(model, name, getattr(model, name))


@pytest.mark.parametrize("name", ["posteriors", "filter", "log_forward", "pair_posteriors"])
def test_results_are_fresh_arrays(name):
    operation = getattr(BOXES.build(), name)
    first = operation([0, 1, 0])
    kept = first.copy()
    operation([1, 1, 1])[:] = 0
    assert_array_equal(first, kept)


@pytest.mark.parametrize("name", ["start", "transitions", "end"])
def test_reshaping_a_parameter_leaves_the_model_alone(name):
    model = random_model("dense", 4, end=True).build()
    shape = getattr(model, name).shape
    getattr(model, name).shape = (2, -1)
    assert getattr(model, name).shape == shape


@pytest.mark.parametrize("name", ["start", "transitions", "probs", "end"])
def test_a_sum_that_overflows_is_refused_without_a_warning(name):
    given = {"start": [0.5] * 2, "transitions": np.eye(2), "probs": np.eye(2), "end": None}
    given[name] = np.full(2 if name in ("start", "end") else (2, 2), 1e308)
    if name == "end":
        given["transitions"] = 1e308 * np.eye(2)
    with pytest.raises(ValueError, match="sums to inf"):
        chmm.HMM(
            given["start"], given["transitions"], chmm.Categorical(given["probs"]), given["end"]
        )
