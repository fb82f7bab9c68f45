"""Seeded random cases against the reference, on every instruction set.

`make stress` runs 100,000 of them; the tests run a slice. A failure names its seed, and
`python tests/stress.py --first SEED --cases 1` repeats it.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from checks import CHECKS, check_pair_posteriors
from models import STRUCTURES, assert_logs, assert_probabilities, random_model, random_sequence
from reference import Reference, log

import chmm
import chmm._simd

# Lengths at which a run, a block, the short path, a cut or a prefetch rule changes.
EDGES = (1, 8, 16, 32, 64, 128, 256, 400, 512, 1024)


class Case(NamedTuple):
    chain: tuple
    family: type
    parameters: tuple
    sequences: list
    references: list


def _length(rng, longest):
    edge = rng.choice([edge for edge in EDGES if edge <= longest])
    return int(max(0, edge + rng.integers(-2, 3)) if rng.random() < 0.7 else rng.integers(longest))


def _lengths(rng, n_states):
    """The reference takes N^2 a step, so larger models get less data."""
    budget = int(rng.choice([30, 300, 4000], p=[0.6, 0.37, 0.03]) / (1 + n_states**2 / 100)) + 2
    count = rng.choice([1, 1, 2, 5, 15, 16, 17, 33])
    return [_length(rng, max(2, 2 * budget // count)) for _ in range(count)]


def _symbols(rng, parameters, length):
    """A possible sequence, often with a stretch that says nothing, which defeats a warm-up."""
    x = random_sequence(parameters, length, rng.integers(2**32), typical=rng.random() < 0.5)
    if rng.random() < 0.3:
        x = x.astype(float)
        first = rng.integers(length + 1)
        x[first : first + rng.integers(length + 1)] = np.nan
    return x


def _measurements(rng, states, means):
    """Whole numbers, so that every log-density is exact but for one shared constant."""
    x = means[np.nan_to_num(states).astype(int)] + rng.integers(-2, 3, len(states))
    outliers = rng.random(len(x)) < rng.choice([0, 0.01, 0.3])
    x[outliers] += rng.choice([-40, 25, 150, 1000], outliers.sum())
    return np.where(np.isnan(states), np.nan, x)


def _counts(rng, states, rates):
    x = rng.poisson(rates[np.nan_to_num(states).astype(int)])
    x[rng.random(len(x)) < rng.choice([0, 0.01])] += rng.choice([12, 60])
    return np.where(np.isnan(states), np.nan, x) if states.dtype.kind == "f" else x


def _poisson_logs(x, rates):
    counts = np.nan_to_num(x).astype(int)
    factorials = np.cumsum(log(np.arange(counts.max(initial=0) + 1).clip(1)))
    return np.nan_to_num(x[:, None] * np.log(rates) - rates - factorials[counts, None])


def draw_case(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 11, 16, 17, 33, 41]))
    m = int(rng.choice([1, 2, 4, 5, 9, 15, 17, 33, 70]))
    parameters = random_model(rng.choice(STRUCTURES), n, m, end=rng.random() < 0.25, seed=seed)
    if rng.random() < 0.3:
        # Sharper emissions drive the states further apart.
        sharp = parameters.probs ** rng.choice([8, 40])
        sharp[sharp.sum(axis=1) == 0] = 1
        parameters = parameters._replace(probs=sharp / sharp.sum(axis=1, keepdims=True))
    lengths = [max(length, int(parameters.end is not None)) for length in _lengths(rng, n)]
    kind = rng.random()
    visible = parameters._replace(probs=np.eye(n))
    if kind < 0.15:
        rates = (rng.permutation(n) + 1) * rng.choice([0.01, 1.0, 12.0])
        family, arguments = chmm.Poisson, (rates,)
        sequences = [_counts(rng, _symbols(rng, visible, k), rates) for k in lengths]
        logs = [_poisson_logs(x, rates.astype(np.longdouble)) for x in sequences]
    elif kind < 0.65:
        family, arguments = chmm.Categorical, (parameters.probs,)
        sequences = [_symbols(rng, parameters, length) for length in lengths]
        table = np.vstack([log(parameters.probs).T, np.zeros(n)])
        logs = [table[np.nan_to_num(x, nan=m).astype(int)] for x in sequences]
    else:
        means = rng.permutation(n) * rng.choice([1.0, 5.0, 30.0])
        family, arguments = chmm.Gaussian, (means, np.ones(n))
        sequences = [_measurements(rng, _symbols(rng, visible, k), means) for k in lengths]
        constant = np.log(2 * np.arccos(np.longdouble(-1))) / 2
        logs = [np.nan_to_num(-((x[:, None] - means) ** 2) / 2 - constant) for x in sequences]
    start, transitions, _, end = parameters
    references = [Reference(start, transitions, each, end) for each in logs]
    return Case((start, transitions, end), family, arguments, sequences, references)


def check_case(seed):
    case = draw_case(seed)
    start, transitions, end = case.chain
    x = case.sequences[0] if len(case.sequences) == 1 else chmm.Sequences(case.sequences)
    previous = chmm.instruction_set()
    try:
        for name in chmm._simd.available():
            chmm._simd.use(name)
            model = chmm.HMM(start, transitions, case.family(*case.parameters), end)
            for check in CHECKS:
                if check is not check_pair_posteriors or seed % 4 == 0:
                    check(model, x, case.references)
            _check_stream(model, case.sequences[0][:40], case.references[0])
    except Exception as error:
        raise AssertionError(f"seed {seed}, {chmm.instruction_set()}: {error}") from error
    finally:
        chmm._simd.use(previous)


def _check_stream(model, x, reference):
    stream = model.stream()
    if len(x):
        assert_probabilities([stream.update(step) for step in x], reference.filter[: len(x)])
        assert_logs(stream.log_likelihood, np.logaddexp.reduce(reference.log_forward[len(x) - 1]))


def _failure(seed):
    try:
        check_case(seed)
    except AssertionError as error:
        return str(error)


def main():
    parser = argparse.ArgumentParser(description="Random cases against the reference.")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=100_000)
    options = parser.parse_args()
    seeds, failures = range(options.first, options.first + options.cases), 0
    # Unlike multiprocessing's pool, this one fails if a worker crashes.
    with ProcessPoolExecutor() as pool:
        for failure in filter(None, pool.map(_failure, seeds, chunksize=50)):
            failures += 1
            print(failure, flush=True)
    print(f"{len(seeds) - failures} passed, {failures} failed")
    raise SystemExit(failures > 0)


if __name__ == "__main__":
    main()
