"""One column of small whole numbers, which the kernels may look up in a table of their own."""

import numpy as np
import pytest
from checks import CHECKS
from models import random_model
from reference import Reference, log
from scipy import stats

import chmm

# More than a bundle, ending on either side of a run and of a block.
LENGTHS = [130, 129, 97, 65, 64, 63, 49, 33, 32, 31, 17, 16, 15, 5, 2, 1, 70, 48]


def check_all(chain, emissions, sequences, logs):
    start, transitions, _, end = chain
    model = chmm.HMM(start, transitions, emissions, end)
    references = [Reference(start, transitions, logs(x), end) for x in sequences]
    for check in CHECKS:
        check(model, chmm.Sequences(sequences), references)
    return model, references


def with_gaps(sequences, rng):
    """Late gaps, so that a sweep meets blocks with and without."""
    return [
        np.where((rng.random(len(x)) < 0.3) & (np.arange(len(x)) > 66), np.nan, x)
        for x in sequences
    ]


@pytest.mark.parametrize("n_symbols", [7, 8, 9, 15, 16, 31, 32, 33, 63, 64])
@pytest.mark.parametrize(("n_states", "gaps"), [(2, False), (3, True), (11, False), (4, True)])
def test_alphabets_around_each_size_of_table(simd, n_symbols, n_states, gaps):
    rng = np.random.default_rng(n_symbols)
    chain = random_model("dense", n_states, n_symbols)
    sequences = [rng.integers(n_symbols, size=length) for length in LENGTHS]
    sequences[0][:2] = n_symbols - 1
    table = np.vstack([log(chain.probs).T, np.zeros(n_states)])
    check_all(
        chain,
        chmm.Categorical(chain.probs),
        with_gaps(sequences, rng) if gaps else sequences,
        lambda x: table[np.nan_to_num(x, nan=n_symbols).astype(int)],
    )


@pytest.mark.parametrize("structure", ["dense", "left_to_right", "tiny"])
@pytest.mark.parametrize("rare", [14, 15, 16, 62, 63, 64, 255, 256, 1100])
@pytest.mark.parametrize("gaps", [False, True])
def test_counts_that_leave_the_table_in_some_blocks(simd, structure, rare, gaps):
    rng, rates = np.random.default_rng(rare), np.array([0.01, 2.0, 5.0])
    sequences = [rng.poisson(2, length) for length in LENGTHS]
    sequences[1][70] = sequences[-2][3] = rare
    sequences = with_gaps(sequences, rng) if gaps else sequences
    model, references = check_all(
        random_model(structure, 3),
        chmm.Poisson(rates),
        sequences,
        lambda x: np.nan_to_num(stats.poisson.logpmf(x[:, None], rates)),
    )
    x = np.concatenate(sequences)
    weights = np.concatenate([each.posteriors for each in references])[~np.isnan(x)].astype(float)
    fitted = chmm.m_step(model, model.expected_counts(chmm.Sequences(sequences)))
    np.testing.assert_allclose(
        fitted.emissions.rates * weights.sum(axis=0), x[~np.isnan(x)] @ weights, 1e-9, 1e-9
    )


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.float64])
@pytest.mark.parametrize("value", [-1, 5, 69])
def test_a_symbol_beyond_the_alphabet_is_not_taken_for_another(simd, dtype, value):
    x = np.zeros(3200, dtype)
    x[1234] = value
    with pytest.raises(ValueError, match=f"{value}"):
        random_model("dense", 3).build().log_likelihood(chmm.Sequences(x, lengths=[100] * 32))


@pytest.mark.parametrize("structure", ["dense", "left_to_right", "tiny"])
@pytest.mark.parametrize("n_states", [2, 9])
@pytest.mark.parametrize("gaps", [False, True])
def test_counts_in_the_hundreds(simd, structure, n_states, gaps):
    """The longest sequence goes alone, in a workspace that the bundles' table shares."""
    rng, rates = np.random.default_rng(0), np.linspace(70, 215, n_states)
    sequences = [rng.poisson(rng.choice(rates, length)) for length in [*LENGTHS, 900, 3]]
    check_all(
        random_model(structure, n_states),
        chmm.Poisson(rates),
        with_gaps(sequences, rng) if gaps else sequences,
        lambda x: np.nan_to_num(stats.poisson.logpmf(x[:, None], rates)),
    )
