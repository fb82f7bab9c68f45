"""A large model fills in its logs and wide numbers when they are first needed."""

from concurrent.futures import ThreadPoolExecutor

import checks
import numpy as np
import pytest
from models import random_model, random_sequence

import chmm

FIRST_CALLS = (
    checks.check_viterbi,
    checks.check_viterbi_table,
    checks.check_log_forward,
    checks.check_log_backward,
    checks.check_posteriors,
)


@pytest.mark.parametrize("structure", ["dense", "tiny", "banded"])
@pytest.mark.parametrize(("n_states", "n_symbols"), [(3, 700), (29, 30), (43, 70)])
def test_any_call_may_come_first(simd, structure, n_states, n_symbols):
    parameters = random_model(structure, n_states, n_symbols)
    x = random_sequence(parameters, 12, typical=False)
    references = [parameters.solve(x)]
    for check in FIRST_CALLS:
        check(parameters.build(), x, references)


def test_threads_may_come_first_together():
    with ThreadPoolExecutor(4) as pool:
        for seed in range(5):
            parameters = random_model("tiny", 301, 500, seed=seed)
            x, model = random_sequence(parameters, 5), parameters.build()
            calls = [model.viterbi, model.log_forward] * 4
            results = list(pool.map(lambda call, x=x: call(x)[-1], calls))
            for call, result in zip(calls, results, strict=True):
                np.testing.assert_array_equal(result, call(x)[-1])


def test_a_fitted_table_of_many_symbols_is_rebuilt_to_the_bit():
    model = chmm.HMM([0.5, 0.5], np.eye(2), chmm.Categorical(np.full((2, 100_000), 1e-5)))
    counts = model.expected_counts(np.tile(np.arange(100_000), 2))
    probs = chmm.m_step(model, counts * 0.1).emissions.probs
    np.testing.assert_array_equal(chmm.Categorical(probs).probs, probs)
