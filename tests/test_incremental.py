"""Additive counts, batches, online EM, progress and interruption."""

import pickle
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import chmm

MOVES = [[0.9, 0.1], [0.2, 0.8]]
TRUTH = chmm.HMM([0.7, 0.3], MOVES, chmm.Gaussian([0, 3], [1, 2]))
GUESS = chmm.HMM([0.5, 0.5], np.full((2, 2), 0.5), chmm.Gaussian([-1, 5], [4, 4]))
X = TRUTH.sample([50] * 30, seed=0).observations
PARTS = [X[:7], X[7:8][0], X[8:8], list(X[8:])]


class Remote(chmm.Source):
    """Only what pickles reaches the batches, or comes back."""

    def map(self, task):
        task = pickle.loads(pickle.dumps(task))
        return [pickle.loads(pickle.dumps(task(*pair))) for pair in enumerate(PARTS)]


def assert_close(first, second, tolerance=1e-10):
    assert_allclose(first.transitions, second.transitions, atol=tolerance)
    for name, values in first.emissions.parameters.items():
        assert_allclose(values, second.emissions.parameters[name], atol=tolerance)


def test_counts_add_pickle_and_give_an_em_step():
    counts = sum(pickle.loads(pickle.dumps(GUESS.expected_counts(part))) for part in PARTS)
    fit = chmm.baum_welch(GUESS, X, max_iter=1, tol=None)
    assert_close(chmm.m_step(GUESS, counts), fit.model)
    assert_close(chmm.m_step(GUESS, np.float64(0.25) * counts), fit.model)
    assert_allclose(counts.log_likelihood, fit.history[0])
    assert counts.n_steps == 1500


def test_counts_from_different_models_add():
    halves = X[:10], X[10:]
    counts = GUESS.expected_counts(halves[0]) + TRUTH.expected_counts(halves[1])
    gamma = np.vstack((GUESS.posteriors(halves[0]).values, TRUTH.posteriors(halves[1]).values))
    means = X.values @ gamma / gamma.sum(axis=0)
    variances = ((X.values[:, None] - means) ** 2 * gamma).sum(axis=0) / gamma.sum(axis=0)
    for model in (GUESS, TRUTH):
        family = chmm.m_step(model, counts).emissions
        assert_allclose([family.means, family.covariances], [means, variances])


def test_counts_from_unlike_models_do_not():
    counts = TRUTH.expected_counts([1.0])
    with pytest.raises(ValueError, match="do not fit"):
        counts + chmm.HMM([1, 0], MOVES, chmm.Poisson([1, 2])).expected_counts([1])
    with pytest.raises(ValueError, match="sparse links"):
        chmm.m_step(chmm.HMM([1, 0], sparse.eye_array(2), TRUTH.emissions), counts)


@pytest.mark.parametrize(
    "source", [chmm.Batches(PARTS), chmm.Batches(lambda: iter(PARTS)), Remote()]
)
def test_batches_train_as_the_whole_does(source):
    for train in (partial(chmm.baum_welch, GUESS), partial(chmm.baum_welch, GUESS, viterbi=True)):
        fit, whole = train(source), train(X)
        assert_close(fit.model, whole.model)
        assert_allclose([*fit.history, fit.bic], [*whole.history, whole.bic])
    assert_close(
        chmm.fit(source, 2, chmm.Gaussian).model, chmm.fit(X, 2, chmm.Gaussian).model, 1e-2
    )


def test_batches_carry_labels_and_weights():
    labels = np.where(np.arange(1500) % 7, -1, X.values > 1)
    weights = np.arange(30) % 3
    parts = [
        chmm.Data(X[:10], labels[:500], weights[:10]),
        chmm.Data(X[10:], labels[500:], weights[10:]),
    ]
    whole = chmm.baum_welch(GUESS, X, labels=labels, weights=weights)
    assert_close(chmm.baum_welch(GUESS, chmm.Batches(parts)).model, whole.model)
    found = chmm.fit(chmm.Batches(parts), 2, chmm.Gaussian)
    assert_allclose(found.log_likelihood, whole.log_likelihood, atol=0.01)


def test_a_search_on_a_sample_still_allows_a_symbol_that_it_missed():
    truth = chmm.HMM([1, 0], MOVES, chmm.Categorical([[0.8, 0.1, 0.1], [0.1, 0.1, 0.8]]))
    parts = [truth.sample(20_000, seed=seed).observations for seed in range(12)]
    parts[5][12_345], parts[7][3] = 9, 4
    fit = chmm.fit(chmm.Batches(parts), 2, chmm.Categorical)
    assert fit.n_steps == 240_000
    assert_allclose(fit.log_likelihood, fit.model.log_likelihood(parts).sum())
    assert_allclose(fit.model.transitions, MOVES, atol=0.02)


def test_bad_batches():
    with pytest.raises(TypeError, match="more than once"):
        chmm.Batches(iter(PARTS))
    spent = iter(PARTS)
    with pytest.raises(ValueError, match="numbered 4 on one pass and 0"):
        chmm.baum_welch(GUESS, chmm.Batches(lambda: spent))
    with pytest.raises(ValueError, match="no observations"):
        chmm.baum_welch(GUESS, chmm.Batches([]))
    with pytest.raises(ValueError, match="row 1 is inf") as caught:
        chmm.baum_welch(GUESS, chmm.Batches([[0.0], [0.0, np.inf]]))
    assert "batch 1" in caught.value.__notes__[0]


@pytest.mark.parametrize("size", [5, 200])
def test_online_em_learns_an_endless_sequence(size):
    x = TRUTH.sample(size * 3000 if size < 10 else 60_000, seed=1).observations
    trainer = chmm.OnlineEM(GUESS, decay=0.7)
    for stretch in x.reshape(-1, size):
        trainer.update(stretch, continues=True)
    assert_close(pickle.loads(pickle.dumps(trainer)).model, TRUTH, 0.3)
    assert_allclose(trainer.model.transitions, MOVES, atol=0.04)


def test_a_continued_stretch_is_scored_given_the_past():
    trainer = chmm.OnlineEM(TRUTH, frozen=["start", "transitions", "emissions"])
    total = sum(trainer.update(stretch, continues=True) for stretch in X)
    assert_allclose(total, TRUTH.log_likelihood(X.values))


def test_online_em_allows_late_symbols_and_follows_drift():
    model = chmm.HMM([1], [[1]], chmm.Categorical([[0.5, 0.5]]))
    trainer = chmm.OnlineEM(model, least_rate=0.3)
    for symbol in [0] * 200 + [1] * 20:
        assert np.isfinite(trainer.update([symbol] * 10))
    assert trainer.model.emissions.probs[0, 1] > 0.99
    before = trainer.model
    with pytest.raises(ValueError, match="symbols"):
        trainer.update([2])
    assert trainer.model is before


TRAINERS = [partial(chmm.baum_welch, GUESS, X), partial(chmm.fit, X, 2, chmm.Gaussian)]


@pytest.mark.parametrize("train", TRAINERS, ids=["baum_welch", "fit"])
def test_an_interruption_carries_the_best_fit(train):
    seen = []

    def watch(fit):
        seen.append(fit.log_likelihood)
        if len(seen) == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as caught:
        train(progress=watch)
    fit = caught.value.fit
    assert not fit.converged
    assert fit.log_likelihood == max(seen)
    assert_allclose(fit.model.log_likelihood(X).sum(), max(seen))


@pytest.mark.parametrize("train", TRAINERS, ids=["baum_welch", "fit"])
def test_a_progress_bar_changes_nothing(train, capsys, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("tqdm").tqdm, "monitor_interval", 0)
    assert_array_equal(train(progress=True).history, train().history)
    assert "log-likelihood" in capsys.readouterr().err
