"""States that fall below the range of a float and are needed later: plain scaling loses them."""

from functools import cache

import numpy as np
import pytest
from checks import check_em_step, check_everything
from models import Parameters, assert_logs, assert_probabilities
from reference import Reference, log, log_sum, normalise

import chmm
from chmm._batch import Batch
from chmm._inference import expected_counts

pytestmark = pytest.mark.usefixtures("simd")

EVEN = np.array([0.5, 0.5])
FIRST = np.array([1.0, 0.0])
NOISY = np.array([[0.9, 0.1], [0.1, 0.9]])
ONE_WAY = Parameters(FIRST, np.array([[0.99, 0.01], [0.0, 1.0]]), NOISY)
FROZEN = Parameters(EVEN, np.eye(2), NOISY)


def runs(*lengths, scale=1):
    """A run of ones, then of zeros, and so on."""
    return np.repeat(1 - np.arange(len(lengths)) % 2, np.multiply(lengths, scale))


def rare(p):
    return np.array([[1 - p, p], [p, 1 - p]])


HAZARDS = {
    "a one-way chain that should have stayed": (ONE_WAY, runs(400, 2000)),
    "the same seen backwards": (ONE_WAY, runs(0, 1, 1000, 400)),
    "a frozen chain that changes its mind twice": (FROZEN, runs(400, 500, 700)),
    "a state that is subnormal for a while": (FROZEN, runs(333, 340)),
    "a state lost within one step": (FROZEN._replace(probs=rare(1e-200)), runs(2, 5, 4)),
    "a state lost between two rescalings": (FROZEN._replace(probs=rare(1e-45)), runs(8, 17, 8)),
    "a subnormal first step": (Parameters(FIRST, NOISY, rare(1e-320)), runs(1, 3)),
    "a subnormal start": (FROZEN._replace(start=np.array([1, 5e-324])), runs(400)),
    "a subnormal move": (ONE_WAY._replace(transitions=rare(1e-320)), runs(0, 5, 400)),
    "a symbol that is rare in every state": (
        Parameters(EVEN, NOISY, np.array([[1, 1e-300], [1, 3e-310]])),
        runs(20, 3, 9),
    ),
    "only the lost state can end": (
        Parameters(EVEN, np.diag([0.5, 1.0]), NOISY, end=np.array([0.5, 0.0])),
        runs(500),
    ),
    "only the lost state emits the last symbol": (
        FROZEN._replace(probs=np.array([[0.9, 0.1], [0.0, 1.0]])),
        runs(500, 1),
    ),
}


@cache
def solved(hazard):
    parameters, x = HAZARDS[hazard]
    return parameters, x, parameters.solve(x)


@pytest.mark.parametrize("hazard", HAZARDS)
def test_alone(hazard):
    parameters, x, reference = solved(hazard)
    check_everything(parameters.build(), x, [reference])


@pytest.mark.parametrize("hazard", HAZARDS)
def test_in_a_batch(hazard):
    parameters, x, reference = solved(hazard)
    short = runs(0, 3)
    sequences = [short] * 5 + [x] + [short] * 12
    references = [parameters.solve(short)] * 18
    references[5] = reference
    check_everything(parameters.build(), sequences, references)
    check_em_step(parameters, sequences, references)


def test_known_values_of_the_one_way_chain():
    model, x = ONE_WAY.build(), runs(400, 2000)
    assert_logs(model.log_likelihood(x), -1155.864560801774)
    assert model.posteriors(x)[-1] == pytest.approx([0.99873737, 0.00126263], abs=1e-8)


def running_log_emissions(x):
    """log P(x[:t + 1] | one state throughout), from counts so that no error builds up."""
    counts = np.column_stack([np.cumsum(x == 0), np.cumsum(x == 1)])
    return counts @ log(NOISY).T


@pytest.mark.parametrize("scale", [1, 100])
def test_one_way_chain_against_its_closed_form(scale):
    """A path is fixed by the last step that it spends in state 0."""
    model, x = ONE_WAY.build(), runs(400, 2000, scale=scale)
    before, after = running_log_emissions(x).T
    scores = before + (after[-1] - after) + np.arange(len(x)) * log(0.99)
    scores[:-1] += log(0.01)
    weights = normalise(scores, axis=0)
    still_in_first = weights[::-1].cumsum()[::-1]

    assert_logs(model.log_likelihood(x), log_sum(scores))
    assert_probabilities(model.posteriors(x)[:, 0], still_in_first)
    moves = model.expected_counts(x).transitions
    assert_probabilities(moves[0], [still_in_first[1:].sum(), weights[:-1].sum()])
    path = model.viterbi(x)
    assert_logs(path.log_prob, scores.max())
    assert not path.states.any()


@pytest.mark.parametrize("scale", [1, 100])
def test_frozen_chain_against_its_closed_form(scale):
    """There are two paths. The total survives plain scaling here, but the filter does not."""
    model, x = FROZEN.build(), runs(400, 500, 700, scale=scale)
    log_alpha = log(0.5) + running_log_emissions(x)
    assert_logs(model.log_likelihood(x), log_sum(log_alpha[-1]))
    assert_logs(model.log_forward(x), log_alpha)
    assert_logs(model.log_backward(x), log_alpha[-1] - log_alpha)
    assert_probabilities(model.filter(x), normalise(log_alpha, axis=1))
    last = normalise(log_alpha[-1], axis=0)
    assert_probabilities(model.posteriors(x), np.tile(last, (len(x), 1)))
    assert model.viterbi(x).states.all()


@pytest.mark.parametrize("weight", [1, 1e-200, 1e100])
@pytest.mark.parametrize("count", [1, 20])
def test_dying_states_are_dropped_whatever_the_weights(simd, weight, count):
    moves = 0.9 * np.eye(4) + 0.1 * np.eye(4, k=1)
    moves[3, 3] = 1
    means = 4.0 * np.arange(4)
    x = np.repeat(means, 90) + np.random.default_rng(0).normal(size=360)
    logs = -((x[:, None] - means) ** 2 + np.log(2 * np.pi)) / 2
    posteriors = Reference(np.eye(4)[0], moves, logs).posteriors.astype(float)
    model = chmm.HMM(np.eye(4)[0], moves, chmm.Gaussian(means, np.ones(4)))
    batch = Batch.of(chmm.Sequences([x] * count), 1)
    counts = expected_counts(model, batch, None, weights=np.full(count, float(weight)))
    np.testing.assert_allclose(counts.occupancy / weight / count, posteriors.sum(axis=0), 1e-10)
