"""Training from scratch, and choosing the number of states."""

import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import chmm

sys.path.append(str(Path(__file__).parents[1]))
from bench import problems, simulated

STICKY = np.full((3, 3), 0.05) + 0.85 * np.eye(3)
APART = chmm.HMM(np.full(3, 1 / 3), STICKY, chmm.Gaussian([0, 6, 12], [1, 1, 1]))
X, STATES = APART.sample(600, seed=0)


def test_every_seed_reaches_the_best_known_optimum_of_real_data(data):
    for problem in problems.real_problems(data):
        for seed in range(4 if len(problem.x) < 1000 else 2):
            fit = problem.fit(seed)
            assert fit.converged
            assert fit.log_likelihood == pytest.approx(problem.best, abs=0.1), (problem.name, seed)


def test_left_to_right_models_recognise_the_japanese_speakers(data):
    assert problems.speakers_recognised(data, seed=0) >= 360


@pytest.mark.parametrize("family", simulated.FAMILIES)
def test_a_fit_matches_em_from_the_truth(family):
    for seed in range(2):
        simulation = simulated.simulate(family, seed, sizes=(2, 3))
        fit = simulation.fit()
        assert simulation.lead(fit) > -simulated.MARGIN, simulation.label
        assert_allclose(fit.log_likelihood, fit.model.log_likelihood(simulation.x).sum())
        assert (np.diff(fit.history) > -1e-8).all()


def test_every_seed_gives_the_same_states_in_the_same_order():
    for seed in range(20):
        model = chmm.fit(X, 3, chmm.Gaussian, seed).model
        assert_allclose(
            model.emissions.means, [X[np.equal(STATES, k)].mean() for k in range(3)], atol=0.03
        )


def test_the_same_seed_gives_the_same_bits_on_any_threads():
    x = APART.sample(120_000, seed=0).observations
    first, second = (chmm.fit(x, 3, chmm.Gaussian, 5, effort=0.2, threads=n) for n in (1, 2))
    assert_array_equal(first.history, second.history)
    assert_array_equal(first.model.transitions, second.model.transitions)
    assert first.n_steps == len(x)
    assert first.log_likelihood > chmm.baum_welch(APART, x).log_likelihood - 0.01


@pytest.mark.parametrize(("scale", "offset"), [(0.002, 0), (1, 1e9), (1e-100, 0), (1e100, 0)])
def test_units_and_offset_do_not_matter(scale, offset):
    x = simulated.simulate("returns", 0, sizes=(3,)).x.values * 100
    plain, other = (chmm.fit(values, 3, chmm.Gaussian) for values in (x, x * scale + offset))
    shift = np.isfinite(x).sum() * np.log(scale)
    assert other.log_likelihood + shift == pytest.approx(plain.log_likelihood, abs=0.01)
    assert_allclose(other.model.transitions, plain.model.transitions, atol=0.01)


def test_a_collapsed_start_loses_to_one_that_is_not():
    rng = np.random.default_rng(0)
    x = np.concatenate((rng.normal(size=200), rng.normal(8, size=200)))
    x[rng.choice(400, 30, replace=False)] = 1.0
    trap = chmm.HMM([0.5, 0.5], np.full((2, 2), 0.5), chmm.Gaussian([1, 4], [1e-4, 20]))
    collapsed = chmm.baum_welch(trap, x)
    fit = chmm.fit(x, 2, chmm.Gaussian)
    assert collapsed.model.emissions.collapsed
    assert collapsed.log_likelihood > fit.log_likelihood
    assert fit.model.emissions.covariances.min() > 0.5


@pytest.mark.parametrize(
    "x",
    [
        np.column_stack((X, X)),
        np.column_stack((X, np.ones(600))),
        np.column_stack((X, np.full(600, np.nan))),
        np.append(X[:30], 500),
        np.ones(40),
        [1.5],
        [1.0, 2.0],
        chmm.Sequences(X[:50], lengths=[0] + [1] * 50),
    ],
    ids=[
        "repeated",
        "constant column",
        "empty column",
        "outlier",
        "constant",
        "1",
        "2",
        "no moves",
    ],
)
def test_degenerate_data_gives_a_finite_model(x):
    fit = chmm.fit(x, 3, chmm.Gaussian)
    assert np.isfinite(fit.log_likelihood)
    assert_allclose(fit.log_likelihood, np.sum(fit.model.log_likelihood(x)))


def test_running_out_of_iterations_is_reported():
    x = simulated.simulate("returns", 0, sizes=(3,)).x
    with pytest.warns(chmm.ConvergenceWarning):
        assert not chmm.fit(x, 3, chmm.Gaussian, max_iter=2).converged


def test_a_few_labels_number_the_states():
    names = np.array([2, 0, 1])
    labels = np.where(np.arange(600) % 40, -1, names[STATES])
    means = chmm.fit(X, 3, chmm.Gaussian, labels=labels).model.emissions.means
    assert_allclose(means[names], [0, 6, 12], atol=0.3)


def test_frozen_values_are_kept_and_the_rest_fit_them():
    moves = np.array([[0.1, 0.9, 0], [0, 0.5, 0.5], [0.05, 0, 0.95]])
    truth = chmm.HMM([1, 0, 0], moves, chmm.Gaussian([4, 0, 2], [1, 1, 1]))
    x = truth.sample([100] * 20, seed=0).observations
    for frozen in ({"transitions": moves, "start": [1, 0, 0]}, {"means": [4, 0, 2]}):
        fit = chmm.fit(x, 3, chmm.Gaussian, frozen=frozen)
        rival = chmm.baum_welch(truth, x, frozen=list(frozen))
        assert fit.log_likelihood > rival.log_likelihood - 0.05
        values = {**fit.model.emissions.parameters, "start": fit.model.start}
        for name, given in frozen.items():
            assert_array_equal(values.get(name, fit.model.transitions), given)
    masked = chmm.fit(x, 3, chmm.Gaussian, topology=moves > 0)
    assert not masked.model.transitions[moves == 0].any()
    assert masked.log_likelihood > chmm.baum_welch(truth, x).log_likelihood - 0.05


@pytest.mark.parametrize("topology", [None, "left-to-right"])
def test_end_probabilities(topology):
    moves = [[0.8, 0.2, 0], [0, 0.95, 0.05], [0, 0, 0.7]]
    truth = chmm.HMM([1, 0, 0], moves, chmm.Poisson([9, 1, 4]), end=[0, 0, 0.3])
    x = truth.sample([1000] * 60, seed=0).observations
    fit = chmm.fit(x, 3, chmm.Poisson, end=True, topology=topology)
    assert fit.log_likelihood > chmm.baum_welch(truth, x).log_likelihood - 0.05


def test_a_prior_is_part_of_the_objective():
    prior = chmm.Prior(sticky=500, transitions=1)
    fit = chmm.fit(X, 3, chmm.Gaussian, prior=prior)
    assert_allclose(fit.history[-1], chmm.baum_welch(APART, X, prior=prior).history[-1], atol=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_states": 0}, "n_states"),
        ({"family": APART.emissions}, "family must be a class"),
        ({"x": []}, "no observations"),
        ({"x": [0, 1, np.inf]}, "row 2 is inf"),
        ({"effort": 0}, "effort"),
        ({"frozen": ["start"]}, "frozen must map"),
        ({"frozen": {"rates": [1, 2]}}, "frozen holds 'rates'"),
        ({"topology": "left-to-right", "stationary": True}, "cannot be stationary"),
        ({"kinds": "full"}, "kinds"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        chmm.fit(**{"x": X, "n_states": 2, "family": chmm.Gaussian, **options})


@pytest.mark.parametrize("x", [X, chmm.Sequences(X.reshape(20, 30))], ids=["one", "many"])
def test_the_comparison_finds_the_number_of_states(x):
    table = chmm.compare(x, range(1, 5), chmm.Gaussian, effort=0.5)
    assert table.best() is table[3]
    assert table.best("held_out").model.n_states >= 3
    assert [row.n_parameters for row in table.rows] == [2, 7, 14, 23]
    assert f"{table[3].bic:.2f}*" in repr(table).splitlines()[3]


def test_the_held_out_share_is_not_trained_on():
    head, tail = X[:480], X[480:]
    expected = (
        -0.5 * ((tail - head.mean()) ** 2 / head.var() + np.log(2 * np.pi * head.var())).sum()
    )
    assert_allclose(chmm.compare(X, [1], chmm.Gaussian).rows[0].held_out, expected)
    assert_allclose(
        chmm.compare(head, [1], chmm.Gaussian, held_out=tail).rows[0].held_out, expected
    )
    assert np.isfinite(chmm.compare([0, 1] * 20 + [2], [2], chmm.Categorical).rows[0].held_out)
    assert "held out" not in repr(chmm.compare(X, [1], chmm.Gaussian, held_out=None))


def test_a_rare_state_in_much_data_is_found():
    x = chmm.HMM([1, 0], [[0.9, 0.1], [0.1, 0.9]], chmm.Gaussian([0, 3], [1, 1])).sample(10**6, 0)[
        0
    ]
    x[400_000:400_020] += 30
    assert chmm.fit(x, 3, chmm.Gaussian).model.emissions.means[2] > 25


@pytest.mark.parametrize("weight", [1e-8, 1e6])
def test_the_scale_of_the_weights_does_not_matter(weight):
    x = simulated.simulate("returns", 0, sizes=(3,)).x
    plain = chmm.fit(x, 3, chmm.Gaussian)
    weighted = chmm.fit(x, 3, chmm.Gaussian, weights=np.full(len(x), weight), tol=1e-4 * weight)
    assert weighted.log_likelihood / weight == pytest.approx(plain.log_likelihood, abs=0.01)


def test_frozen_emissions_read_the_data_with_their_own_symbols():
    truth = chmm.HMM([1, 0], [[0.9, 0.1], [0.2, 0.8]], chmm.Categorical([[1, 0], [0.2, 0.8]], "ba"))
    x = chmm.Sequences(["".join(steps) for steps in truth.sample([200] * 3, seed=0).observations])
    fit = chmm.fit(x, 2, chmm.Categorical, frozen={"emissions": truth.emissions})
    rival = chmm.baum_welch(truth, x, frozen=["emissions"])
    assert fit.log_likelihood == pytest.approx(rival.log_likelihood, abs=0.01)


def test_a_collapsed_fit_says_so():
    assert "collapsed" in repr(chmm.fit([1.0, 2.0], 2, chmm.Gaussian, effort=0.2))
    assert "collapsed" not in repr(chmm.fit([1.0, 2.0], 1, chmm.Gaussian))


@pytest.mark.parametrize("family", [chmm.Categorical, chmm.Gaussian, chmm.Poisson])
def test_wholly_missing_data_cannot_be_fitted(family):
    with pytest.raises(ValueError, match="missing"):
        chmm.fit(np.full(50, np.nan), 2, family)


@pytest.mark.parametrize("options", [{}, {"end": True}, {"weights": [1e-3] * 10}])
def test_the_prior_that_guides_a_search_of_thin_data_leaves_no_trace(options):
    probs = np.random.default_rng(0).dirichlet(np.full(60, 0.3), 3)
    truth = chmm.HMM(np.full(3, 1 / 3), STICKY, chmm.Categorical(probs))
    x = truth.sample([60] * 10, seed=0).observations
    fit = chmm.fit(x, 3, chmm.Categorical, **options)
    further = chmm.baum_welch(fit.model, x, weights=options.get("weights"))
    assert_allclose([fit.history[-1], further.log_likelihood], fit.log_likelihood, rtol=1e-6)
    if not options:
        assert fit.log_likelihood > chmm.baum_welch(truth, x).log_likelihood - 0.1


def test_an_unknown_keyword_is_named():
    with pytest.raises(TypeError, match=r"'viterbi' is neither .* Gaussian, which takes kind"):
        chmm.fit(X, 2, chmm.Gaussian, viterbi=True)
    with pytest.raises(TypeError, match=r"'rate' is neither .* Poisson, which takes none"):
        chmm.fit_supervised([1, 2], [0, 1], chmm.Poisson, rate=1)
