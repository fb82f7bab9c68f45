"""Labels, weights, frozen groups, topologies, priors and a stationary start, in Baum-Welch."""

import itertools

import numpy as np
import pytest
from enumeration import Enumeration
from models import BOXES, Parameters, random_batch, random_model, stochastic
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, special

import chmm

X = chmm.Sequences([[0, 1, 1, 0, 0], [1, 1, 0], [0, 0, 0, 1]])
ENDING = BOXES._replace(transitions=BOXES.transitions * 0.8, end=np.full(3, 0.2))


def once(model, x=X, **options):
    return chmm.baum_welch(model, x, max_iter=1, tol=None, **options)


def assert_same(first, second):
    for a, b in zip(Parameters.of(first)[:3], Parameters.of(second)[:3], strict=True):
        assert_allclose(a.toarray() if sparse.issparse(a) else a, b, atol=1e-11)


def enumerated(labels=None, best_only=False):
    """The counts of X under BOXES, and the log-likelihood, by listing the paths."""
    start, moves, symbols, total = np.zeros(3), np.zeros((3, 3)), np.zeros((3, 2)), 0
    for number, x in enumerate(X):
        score = BOXES.solve(x, Enumeration).score
        known = [-1] * len(x) if labels is None else labels[number]
        paths = list(itertools.product(*(range(3) if k < 0 else [k] for k in known)))
        paths = [max(paths, key=score)] if best_only else paths
        scores = np.array([float(score(path)) for path in paths])
        total += special.logsumexp(scores)
        for path, weight in zip(paths, special.softmax(scores), strict=True):
            start[path[0]] += weight
            np.add.at(moves, (path[:-1], path[1:]), weight)
            np.add.at(symbols, (path, x), weight)
    return start, moves, symbols, total


@pytest.mark.parametrize("viterbi", [False, True])
def test_partial_labels_keep_the_paths_that_fit_them(viterbi):
    labels = [[-1, 2, -1, -1, 0], [1, -1, -1], [-1, -1, -1, -1]]
    *counts, total = enumerated(labels, viterbi)
    fit = once(BOXES.build(), labels=chmm.Sequences(labels), viterbi=viterbi)
    assert_same(fit.model, Parameters(*map(stochastic, counts)).build())
    assert_allclose(fit.history[0], total)
    joined = np.concatenate(labels)
    with_nan = np.where(joined < 0, np.nan, joined)
    assert_same(once(BOXES.build(), labels=with_nan, viterbi=viterbi).model, fit.model)


def test_viterbi_training_stops_at_a_fixed_path_and_reports_the_likelihood():
    parameters = random_model("sticky", 3)
    x = parameters.build().sample([40] * 20, seed=0).observations
    fit = chmm.baum_welch(parameters.build(), x, viterbi=True)
    assert fit.converged
    assert_allclose(fit.history[-1], fit.model.viterbi(x).log_prob.sum())
    assert_allclose(fit.log_likelihood, fit.model.log_likelihood(x).sum())


def test_weights_repeat_sequences():
    weighted = once(BOXES.build(), weights=[2, 0, 3])
    repeated = once(BOXES.build(), X[[0, 0, 2, 2, 2]])
    assert_same(weighted.model, repeated.model)
    assert_allclose([*weighted.history, weighted.bic], [*repeated.history, repeated.bic])


def test_a_sequence_of_no_weight_may_be_impossible_and_keeps_its_number():
    model = chmm.HMM([1], [[1]], chmm.Categorical([[1, 0]]))
    x = chmm.Sequences([[1], [0, 0], [0, 1]])
    assert once(model, x, weights=[0, 1, 0]).log_likelihood == 0
    with pytest.raises(chmm.ImpossibleSequenceError, match="sequence 2 is impossible at step 1"):
        once(model, x, weights=[0, 1, 1])


@pytest.mark.parametrize(
    ("frozen", "kept", "n_free"),
    [
        ("start", [0], 12),
        (["transitions"], [1, 3], 5),
        (["end"], [3], 11),
        (["emissions"], [2], 11),
    ],
)
def test_frozen_groups(frozen, kept, n_free):
    fit = chmm.baum_welch(ENDING.build(), X, max_iter=5, tol=None, frozen=frozen)
    for number, (after, before) in enumerate(zip(Parameters.of(fit.model), ENDING, strict=True)):
        assert np.array_equal(after, before) == (number in kept)
    assert_allclose(fit.model.transitions.sum(axis=1) + fit.model.end, 1)
    assert (np.diff(fit.history) > 0).all()
    assert fit.n_parameters == n_free


def test_a_frozen_parameter_of_the_family():
    x = np.random.default_rng(0).normal(size=(200, 2))
    family = chmm.Gaussian([[-1, 0], [1, 0]], np.eye(2), "tied")
    fit = once(chmm.HMM([0.5, 0.5], np.full((2, 2), 0.5), family), x, frozen=["means"])
    assert_array_equal(fit.model.emissions.means, family.means)
    assert fit.n_parameters == 1 + 2 + 3


def test_topologies():
    model = once(BOXES.build(), topology="left-to-right").model
    assert_array_equal(model.start, [1, 0, 0])
    assert_array_equal(model.transitions > 0, [[1, 1, 0], [0, 1, 1], [0, 0, 1]])
    mask = ~np.eye(3, dtype=bool)
    by_hand = BOXES._replace(transitions=stochastic(BOXES.transitions * mask)).build()
    assert_same(once(BOXES.build(), topology=mask).model, once(by_hand).model)


def test_priors_add_counts_and_the_history_is_penalised():
    start, moves, symbols, total = enumerated()
    prior = chmm.Prior(start=[1, 0, 2], transitions=0.5, sticky=4, emissions={"pseudocount": 3})
    added = np.array([1, 0, 2]), 0.5 + 4 * np.eye(3), np.full((3, 2), 3)
    fit = once(BOXES.build(), prior=prior)
    counts = map(np.add, (start, moves, symbols), added)
    assert_same(fit.model, Parameters(*map(stochastic, counts)).build())
    penalty = sum((a * np.log(p)).sum() for a, p in zip(added, BOXES, strict=False))
    assert_allclose(fit.history[0], total + penalty)
    assert_allclose(fit.log_likelihood, fit.model.log_likelihood(X).sum())


@pytest.mark.parametrize("lengths", [[60], [3] * 40])
def test_a_stationary_start_is_fitted_exactly(lengths):
    truth = chmm.HMM([0.9, 0.1], [[0.8, 0.2], [0.3, 0.7]], chmm.Poisson([1, 6]))
    x = truth.sample(lengths, seed=1).observations
    fit = chmm.baum_welch(truth, x, stationary=True, tol=1e-11)

    def loss(free):
        a, b = special.expit(free[:2])
        emissions = chmm.Poisson(np.exp(free[2:]))
        model = chmm.HMM([b / (a + b), a / (a + b)], [[1 - a, a], [b, 1 - b]], emissions)
        return -model.log_likelihood(x).sum()

    assert_allclose(fit.log_likelihood, -optimize.minimize(loss, [-1, -1, 0, 2]).fun, atol=1e-6)
    assert_allclose(fit.model.start @ fit.model.transitions, fit.model.start)
    assert fit.n_parameters == 4


@pytest.mark.parametrize(
    "options",
    [
        {"stationary": True},
        {"prior": chmm.Prior(start=1, transitions=np.arange(36).reshape(6, 6), sticky=2)},
        {"topology": np.add.outer(range(6), range(6)) != 4},
    ],
    ids=["stationary", "prior", "mask"],
)
def test_sparse_transitions_train_like_dense_ones(options):
    parameters = random_model("banded", 6)
    x = random_batch(parameters, [30] * 5)
    thin = parameters._replace(transitions=sparse.csr_array(parameters.transitions))
    fits = [
        chmm.baum_welch(p.build(), x, max_iter=5, tol=None, **options) for p in (thin, parameters)
    ]
    assert sparse.issparse(fits[0].model.transitions)
    assert_allclose(fits[0].history, fits[1].history, atol=1e-3)
    assert (np.diff(fits[0].history) > 0).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": [0, 1]}, "labels must have the lengths"),
        ({"labels": [0] * 6 + [3] * 6}, "row 1 of sequence 1 of labels is 3"),
        ({"weights": [1, 1]}, "weights has 2 entries"),
        ({"weights": [1, -1, 1]}, r"weights\[1\] is -1"),
        ({"weights": [0, 0, 0]}, "no observations"),
        ({"frozen": ["means"]}, "frozen holds 'means'"),
        ({"topology": "ring"}, "topology must be"),
        ({"topology": np.eye(2)}, "topology has shape"),
        ({"topology": np.tri(3, k=-1)}, "leaves state 0 with no move"),
        ({"topology": np.eye(3), "stationary": True}, "just one stationary"),
        ({"stationary": True, "frozen": ["start"]}, "frozen start"),
        ({"prior": chmm.Prior(sticky=-1)}, "prior.sticky is -1"),
        ({"prior": chmm.Prior(start=[1, 1])}, "prior.start has shape"),
        ({"prior": {"sticky": 1}}, "chmm.Prior"),
        ({"progress": "yes"}, "progress"),
    ],
)
def test_bad_structure(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        once(BOXES.build(), **options)


@pytest.mark.parametrize("family", [chmm.Poisson, chmm.Gaussian])
def test_weights_repeat_sequences_in_supervised_training(family):
    x = chmm.Sequences([[1, 2, 9, 7], [50, 60], [8, 3, 6]])
    states = chmm.Sequences([[0, 0, 1, 1], [0, 1], [1, 0, 1]])
    weighted = chmm.fit_supervised(x, states, family, weights=[2, 0, 1])
    repeated = chmm.fit_supervised(x[[0, 0, 2]], states[[0, 0, 2]], family)
    assert_allclose(weighted.log_likelihood(x), repeated.log_likelihood(x))


def test_frozen_values_are_not_silently_dropped():
    model = chmm.HMM([0.5, 0.5], np.full((2, 2), 0.5), chmm.Poisson([1, 2]))
    frozen = {"start": [1, 0]}
    for train in (
        lambda: once(model, frozen=frozen),
        lambda: chmm.OnlineEM(model, frozen=frozen),
        lambda: chmm.m_step(model, model.expected_counts(X), frozen=frozen),
    ):
        with pytest.raises(TypeError, match=r"as \['start'\] does"):
            train()
