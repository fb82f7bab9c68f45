"""Transitions given as SciPy sparse matrices, or as dense arrays that are mostly zeros."""

import pickle
from functools import cache

import numpy as np
import pytest
from checks import CHECKS, check_em_step, check_everything, check_pair_posteriors
from models import (
    Parameters,
    assert_logs,
    assert_probabilities,
    random_batch,
    random_model,
    stochastic,
)

import chmm

sparse = pytest.importorskip("scipy.sparse")

STRUCTURES = ["left_to_right", "banded", "sparse"]


@cache
def problem(structure, n_states, end=False):
    parameters = random_model(structure, n_states, end=end)
    sequences = random_batch(parameters, [40, 9, *[1, 2, 3] * 5])
    return parameters, sequences, [parameters.solve(x) for x in sequences]


def build_sparse(parameters, convert=sparse.csr_array):
    return parameters._replace(transitions=convert(parameters.transitions)).build()


def check_sparse(model, x, references):
    for check in CHECKS:
        if check is not check_pair_posteriors:
            check(model, x, references)


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("n_states", [1, 5, 37])
@pytest.mark.parametrize("structure", [*STRUCTURES, "tiny"])
def test_scipy_transitions(simd, structure, n_states, end):
    parameters, sequences, references = problem(structure, n_states, end)
    model = build_sparse(parameters)
    check_sparse(model, sequences, references)
    check_sparse(model, sequences[0], references[:1])


@pytest.mark.parametrize("structure", STRUCTURES)
def test_a_dense_array_of_mostly_zeros_stays_an_array(simd, structure):
    parameters, sequences, references = problem(structure, 70)
    model = parameters.build()
    check_everything(model, sequences, references)
    check_em_step(parameters, sequences, references)
    assert isinstance(model.transitions, np.ndarray)
    assert isinstance(model.expected_counts(sequences).transitions, np.ndarray)


@pytest.mark.parametrize(
    "kind", ["csr_array", "csc_array", "coo_array", "dia_array", "lil_array", "csr_matrix"]
)
def test_sparse_in_and_sparse_out(kind):
    parameters, sequences, references = problem("banded", 37)
    model = pickle.loads(pickle.dumps(build_sparse(parameters, getattr(sparse, kind))))
    assert_logs(model.log_likelihood(sequences), [r.log_likelihood for r in references])
    assert np.array_equal(model.transitions.toarray(), parameters.transitions)
    assert sparse.issparse(model.expected_counts(sequences).transitions)


def test_repeated_unsorted_and_zero_entries():
    values, columns = [0.25, 0.5, 0.25, 1.0, 0.0], [1, 0, 1, 1, 0]
    moves = sparse.csr_array((values, columns, [0, 3, 5]), shape=(2, 2))
    parameters = random_model("dense", 2)._replace(transitions=moves.toarray())
    x = np.arange(20) % 5
    check_sparse(parameters._replace(transitions=moves).build(), x, [parameters.solve(x)])
    assert moves.indices.tolist() == columns, "the caller's matrix was changed"


def test_the_matrix_is_copied():
    parameters = random_model("banded", 5)
    moves = sparse.csr_array(parameters.transitions)
    model = parameters._replace(transitions=moves).build()
    moves.data[:] = 0
    assert np.array_equal(model.transitions.toarray(), parameters.transitions)


@pytest.mark.parametrize(
    "rows",
    [[[1, 0], [1.2, -0.2]], [[1, 0], [0, 0]], [[1, 0], [np.nan, 1]], [[1, 0, 0], [0, 0, 1]]],
    ids=["negative", "empty row", "nan", "not square"],
)
def test_bad_matrices(rows):
    with pytest.raises(ValueError, match="transitions"):
        build_sparse(random_model("dense", 2)._replace(transitions=np.array(rows, float)))


@pytest.mark.parametrize("end", [False, True])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_training_matches_the_dense_form_and_keeps_the_zeros(structure, end):
    parameters, sequences, _ = problem(structure, 5, end)
    fit = chmm.baum_welch(build_sparse(parameters), sequences, max_iter=3, tol=None)
    dense = chmm.baum_welch(parameters.build(), sequences, max_iter=3, tol=None)
    assert_logs(fit.history, dense.history)
    trained = fit.model.transitions.toarray()
    assert_probabilities(trained, dense.model.transitions)
    assert not trained[parameters.transitions == 0].any()


def test_sampling_takes_only_the_stored_moves():
    parameters = random_model("sparse", 37)
    states = build_sparse(parameters).sample(5000, seed=0).states
    assert parameters.transitions[states[:-1], states[1:]].all()


def test_twenty_thousand_states(simd):
    """A ring begun in one state reaches few others, and the reference needs only those."""
    n, n_steps, rng = 20_000, 25, np.random.default_rng(0)
    successors = (np.arange(n)[:, None] + [0, 1, 2]).ravel() % n
    weights = stochastic(rng.random((n, 3))).ravel()
    moves = sparse.csr_array((weights, (np.repeat(np.arange(n), 3), successors)))
    reached = np.arange(-20, 2 * n_steps - 20) % n
    start, probs = np.zeros(n), stochastic(rng.random((n, 5)))
    start[reached[0]] = 1
    x = rng.integers(5, size=n_steps)
    window = Parameters(start[reached], moves[reached][:, reached].toarray(), probs[reached])
    model, reference = Parameters(start, moves, probs).build(), window.solve(x)

    assert_logs(model.log_likelihood(x), reference.log_likelihood)
    posteriors = np.zeros((n_steps, n), np.longdouble)
    posteriors[:, reached] = reference.posteriors
    assert_probabilities(model.posteriors(x), posteriors)
    path = model.viterbi(x)
    assert_logs(path.log_prob, reference.best_score)
    assert_logs(reference.score((path.states - reached[0]) % n), reference.best_score)
    counted = sparse.csr_array(model.expected_counts(x).transitions)[reached][:, reached]
    assert_probabilities(counted.toarray(), reference.pair_posteriors.sum(0))
    fit = chmm.baum_welch(model, x, max_iter=1, tol=None)
    assert fit.model.transitions.nnz <= moves.nnz
    assert fit.log_likelihood > reference.log_likelihood
