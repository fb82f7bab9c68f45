"""The Markov chain, against exact fractions and closed forms."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from models import STRUCTURES, random_model, stochastic
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import chmm
from chmm import MarkovChain

WEATHER = MarkovChain([[0.9, 0.1], [0.5, 0.5]], [1, 0], states=["sun", "rain"])
forms = pytest.mark.parametrize("form", [np.array, sparse.csr_array, sparse.csr_matrix])


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def exact_solution(matrix, b):
    rows = [[*map(Fraction, row), Fraction(value)] for row, value in zip(matrix, b, strict=True)]
    for k in range(len(rows)):
        rows[k:] = sorted(rows[k:], key=lambda row: row[k] == 0)
        pivot = [value / rows[k][k] for value in rows[k]]
        rows = [[a - row[k] * p for a, p in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return np.array([float(row[-1]) for row in rows])


def exact_generator(transitions):
    """I - A in fractions, with rows that sum to exactly 0."""
    matrix = -np.vectorize(Fraction)(transitions)
    matrix[np.diag_indices(len(matrix))] -= matrix.sum(axis=1)
    return matrix


def walk(up):
    """A birth and death chain that goes up with these probabilities, and else down."""
    stay = np.r_[1 - up[0], np.zeros(len(up) - 2), up[-1]]
    return sparse.diags_array([1 - up[1:], stay, up[:-1]], offsets=[-1, 0, 1]).tocsr()


@forms
@pytest.mark.parametrize("coupling", [0.1, 1e-9, 1e-30, 1e-200])
def test_nearly_reducible_chains_keep_every_digit(form, coupling):
    i, j = np.indices((7, 7))
    weights = np.random.default_rng(0).random((7, 7)) * np.where(i % 3 == j % 3, 1, coupling)
    chain = MarkovChain(form(stochastic(weights)))
    generator = exact_generator(dense(chain.transitions))
    expected = exact_solution([*generator.T[1:], [1] * 7], [0] * 6 + [1])
    assert_allclose(chain.stationary(), expected, rtol=1e-13)
    expected = exact_solution(generator[1:, 1:], [1] * 6)
    assert_allclose(chain.hitting_times(0), [0, *expected], rtol=1e-13)
    assert_allclose(chain.dwell_times(), [1 / float(d) for d in generator.diagonal()], rtol=1e-14)


@forms
def test_periodic_transient_and_closed_states(form):
    chain = MarkovChain(form([[0.5, 0.5, 0], [0, 0, 1], [0, 1, 0]]))
    assert_array_equal(chain.stationary(), [0, 0.5, 0.5])
    assert_array_equal(chain.hitting_times(0), [0, np.inf, np.inf])
    assert_array_equal(chain.hitting_times([2]), [3, 1, 0])
    assert_array_equal(chain.distribution([10**18, 10**18 + 1], start=1), [[0, 1, 0], [0, 0, 1]])
    assert_array_equal(MarkovChain(form([[1.0]])).stationary(), [1])
    split = MarkovChain(form([[1, 0, 0], [0.25, 0, 0.75], [0, 0, 1]]), states="abc")
    with pytest.raises(ValueError, match="not unique: states 'a' and 'c'"):
        split.stationary()
    assert_array_equal(split.hitting_times("a"), [0, np.inf, np.inf])
    assert_array_equal(split.hitting_times({"a", "c"}), [0, 1, 0])
    assert_array_equal(split.hitting_probabilities([True, False, False]), [1, 0.25, 0])
    assert_array_equal(split.dwell_times(), [np.inf, 1, np.inf])


def test_a_target_counts_even_if_it_leads_nowhere():
    chain = MarkovChain([[0, 1, 0], [0, 0, 0.5], [0, 0, 1]], end=[0, 0.5, 0])
    assert_array_equal(chain.hitting_times(1), [1, 0, np.inf])
    assert_array_equal(chain.hitting_times(2), [np.inf, np.inf, 0])
    assert_array_equal(chain.hitting_probabilities(2), [0.5, 0.5, 1])
    with pytest.raises(ValueError, match="end probabilities"):
        chain.stationary()


@pytest.mark.parametrize("up", [0.2, 0.8])
@pytest.mark.parametrize("n", [900, 100_000])
def test_a_queue_whose_probabilities_span_more_than_float64(n, up):
    order = np.random.default_rng(0).permutation(n)
    matrix = walk(np.full(n, up))[order][:, order]
    expected = 0.75 * 0.25 ** (order if up < 0.5 else n - 1 - order)
    found = MarkovChain(matrix if n > 1000 else matrix.toarray()).stationary()
    assert_allclose(found, expected, rtol=1e-11, atol=1e-250)


def test_a_rare_root_is_replaced():
    up = np.r_[np.full(3000, 0.8), np.full(3000, 0.2)]
    up[0] = 0.01  # most moves lead here, yet the chain is hardly ever near
    logs = np.r_[0, np.cumsum(np.log(up[:-1].astype(np.longdouble) / (1 - up[1:])))]
    expected = stochastic(np.exp(logs - logs.max())).astype(float)
    assert_allclose(MarkovChain(walk(up)).stationary(), expected, rtol=1e-10, atol=1e-250)


def test_times_beyond_float64_are_refused():
    with pytest.raises(OverflowError, match="beyond the range"):
        MarkovChain(walk(np.full(2000, 0.2))).hitting_times(1999)


def test_gamblers_ruin_on_a_large_sparse_chain():
    n = 50_000
    k = np.arange(n + 1)
    matrix = walk(np.full(n + 1, 0.5))
    assert_allclose(MarkovChain(matrix).hitting_times([0, n]), k * (n - k), rtol=1e-11)
    matrix.data[:2] = 1, 0
    assert_allclose(MarkovChain(matrix).hitting_probabilities(n), k / n, rtol=1e-11)


def test_a_large_chain_that_fills_in():
    n, rng = 12_000, np.random.default_rng(0)
    links = (np.arange(n).repeat(4), rng.integers(n, size=4 * n))
    weights = sparse.csr_array((rng.random(4 * n) + 0.1, links), shape=(n, n))
    weights = weights + weights.T
    degrees = weights.sum(axis=1)
    chain = MarkovChain(sparse.diags_array(1 / degrees) @ weights)
    assert_allclose(chain.stationary(), degrees / degrees.sum(), rtol=1e-9)
    assert_allclose(chain.distribution(10**15, start=0), degrees / degrees.sum(), rtol=1e-9)
    # Kac's lemma: the mean return time is one over the stationary probability.
    returns = 1 + chain.next_reward(chain.hitting_times(0))[0]
    assert returns == pytest.approx(degrees.sum() / degrees[0], rel=1e-9)


@forms
@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_powers_values_and_scores(form, structure, end):
    start, matrix, _, ends = random_model(structure, 6, end=end)
    chain, rewards = MarkovChain(form(matrix), start, ends), np.arange(6.0) - 2
    for steps in ([3, 0, 1, 3, 2], [5000, 7], []):
        powers = np.array([np.linalg.matrix_power(matrix, n) for n in steps]).reshape(-1, 6, 6)
        assert_allclose(chain.distribution(steps), start @ powers, rtol=1e-10, atol=1e-290)
        for n, power in zip(steps, powers, strict=True):
            assert_allclose(dense(chain.n_step(n)), power, rtol=1e-10, atol=1e-290)
    assert type(chain.n_step(2)) is type(chain.transitions)
    assert_allclose(chain.next_reward(rewards), matrix @ rewards, atol=1e-14)
    expected = np.linalg.solve(np.eye(6) - 0.9 * matrix, rewards)
    assert_allclose(chain.value(rewards, 0.9), expected, atol=1e-12)
    triples = np.indices((6, 6, 6)).reshape(3, -1).T
    a, b, c = triples.T
    with np.errstate(divide="ignore"):
        expected = np.log([start[a], matrix[a, b], matrix[b, c], ends[c] if end else a >= 0])
    assert_allclose(chain.log_likelihood(chmm.Sequences(triples)), expected.sum(axis=0))
    assert chain.log_likelihood([]) == (-np.inf if end else 0)


def test_far_powers_do_not_drift():
    assert_allclose(WEATHER.n_step(10**30), [[5 / 6, 1 / 6]] * 2, rtol=1e-14)
    slow = MarkovChain([[1, 1e-18], [1e-18, 1]])
    assert slow.distribution(10**18, start=0)[1] == pytest.approx((1 - np.exp(-2)) / 2, rel=1e-12)


def test_undiscounted_rewards():
    chain = MarkovChain([[0.5, 0.5, 0], [0, 0.75, 0.25], [0, 0, 1]], states=["a", "b", "done"])
    assert_allclose(chain.value({"b": 1, "a": -1}, 1), [2, 4, 0])
    with pytest.raises(ValueError, match="from state 'a' the rewards never stop"):
        chain.value({"done": 1}, 1)
    assert_allclose(MarkovChain([[0.75]], end=[0.25]).value([1], 1), [4])


@pytest.mark.parametrize("held_sparse", [False, True])
def test_fitting_counts_within_sequences(held_sparse):
    chain = MarkovChain.fit([[0, 0, 1], [], [1, 0, 2]], sparse=held_sparse)
    assert_allclose(dense(chain.transitions), [[1 / 3] * 3, [1, 0, 0], [0, 0, 1]])
    assert_array_equal(chain.start, [0.5, 0.5, 0])
    chain = MarkovChain.fit([["b", "b", "a"], ["a", "b", "b"]], end=True, sparse=held_sparse)
    assert chain.states == ("a", "b")
    assert_array_equal(dense(chain.transitions), [[0, 0.5], [0.25, 0.5]])
    assert_array_equal(chain.end, [0.5, 0.25])


def test_fitting_with_a_pseudocount_and_given_names():
    chain = MarkovChain.fit([2020, 7, 7], states=[7, 2020], pseudocount=1)
    assert_allclose(chain.transitions, [[2 / 3, 1 / 3], [2 / 3, 1 / 3]])
    assert_allclose(chain.start, [1 / 3, 2 / 3])


def test_fitting_letters():
    assert_array_equal(MarkovChain.fit("abab").transitions, [[0, 1], [1, 0]])


def test_fitting_recovers_the_chain_that_was_sampled():
    days = WEATHER.sample([50_000, 0, 50_000], seed=0)
    assert days[0][0] == "sun"
    fitted = MarkovChain.fit(days, states=WEATHER.states)
    assert_allclose(fitted.transitions, WEATHER.transitions, atol=0.01)


@forms
def test_it_rebuilds_to_the_bit(form):
    start, matrix, _, end = random_model("zeros", 9, end=True)
    chain = MarkovChain(form(matrix * 1.001), start, end, states=np.array(list("abcdefghi")))
    rebuilt = MarkovChain(chain.transitions, chain.start, chain.end, chain.states)
    for copy in (rebuilt, pickle.loads(pickle.dumps(chain))):
        assert_array_equal(dense(copy.transitions), dense(chain.transitions))
        assert_array_equal([copy.start, copy.end], [chain.start, chain.end])
        assert copy.states == tuple("abcdefghi")


def test_a_model_has_its_chain():
    model = random_model("dense", 3, end=True).build()
    assert np.shares_memory(model.chain.transitions, model.transitions)
    assert_array_equal(model.chain.sample(50, seed=1), model.sample(50, seed=1).states)
    assert repr(model.chain) == "<MarkovChain: 3 states, with end probabilities>"
    assert repr(WEATHER) == "<MarkovChain: 2 states (sun, rain)>"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: MarkovChain([[0.5, 0.5]]), "must be square"),
        (lambda: MarkovChain([[0.9, 0.5], [0.1, 0.5]]), "transposing"),
        (lambda: MarkovChain(np.eye(2), states="aa"), r"states\[1\] is 'a'"),
        (lambda: MarkovChain(np.eye(2), states="abc"), "3 names"),
        (lambda: MarkovChain.fit([]), "no steps"),
        (lambda: MarkovChain.fit([[0, 1], [1, -1]]), "row 1 of sequence 1 of sequences is -1"),
        (lambda: MarkovChain.fit([0, np.nan]), "row 1 of sequences is nan"),
        (lambda: MarkovChain.fit(["a", None]), "row 1 of sequences is None"),
        (lambda: MarkovChain.fit([0, 10**9]), "is 1000000000"),
        (lambda: MarkovChain.fit(np.zeros((3, 2))), "chmm.Sequences"),
        (lambda: MarkovChain.fit([0], sparse=True, pseudocount=1), "pseudocount"),
        (lambda: WEATHER.hitting_times("snow"), "'snow', but the states are"),
        (lambda: WEATHER.value([1, 2, 3], 0.5), "3 entries"),
        (lambda: WEATHER.value([1, 2], 1.5), "at most 1"),
        (lambda: WEATHER.distribution(-1), "at least 0"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_fitting_reads_generators_and_the_order_of_categories():
    pd = pytest.importorskip("pandas")
    chain = MarkovChain.fit(path for path in ([0, 0, 1], [1, 0]))
    assert_array_equal(chain.transitions, [[0.5, 0.5], [1, 0]])
    column = pd.Series(["wet", "dry", "wet"], dtype=pd.CategoricalDtype(["wet", "dry"]))
    assert MarkovChain.fit(column).states == ("wet", "dry")
    with pytest.raises(TypeError, match=r"sequences holds .*'wet'.*whole numbers"):
        chain.log_likelihood(column)


def test_a_series_is_matched_to_the_states_by_its_labels():
    pd = pytest.importorskip("pandas")
    numbered = MarkovChain(WEATHER.transitions)
    assert_allclose(numbered.next_reward(pd.Series({1: 10, 0: 0})), [1, 5])
    assert_allclose(WEATHER.hitting_times(pd.Series({"rain": True, "sun": False})), [10, 0])
    assert_allclose(WEATHER.hitting_times(name for name in ["rain"]), [10, 0])
    with pytest.raises(ValueError, match="'snu'"):
        WEATHER.next_reward(pd.Series({"rain": 1, "snu": 2}))
    with pytest.raises(ValueError, match="targets has 1 entries"):
        numbered.hitting_times([True])
