"""Seeded mutations of saved files and of input. Each must work, or be refused cleanly and soon.

`python tests/fuzz.py --cases 1000000` is the long run. `--first SEED --cases 1` repeats a case.
"""

import argparse
import contextlib
import copy
import faulthandler
import functools
import os
import random
import sys
import tempfile
import warnings
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import saved

import chmm

SECONDS = 30  # for one case; a usual one takes a millisecond
MEMORY = 2 << 30
NUMBERS = [0, 1, -1, 2, 3, 255, 2**31, 2**48 - 1, 2**63 - 1, -(2**63), 10**7]
REALS = [0.0, -0.0, 0.5, -1.0, 5e-324, 1e-300, 1e30, 1e300, 1.7e308, np.inf, -np.inf, np.nan]
WORDS = ["", "a", "1", "\ud800", "hmm", "tagger", "gaussian", "independent", "tied", "int64"]
JSON = [*NUMBERS, *REALS, *WORDS, 10**30, None, True, [], {}, [[]], [0], {"float": "0x1p9999"}]
CELLS = [*JSON, 10**400, b"a", 1j, (), Decimal("NaN"), Fraction(1, 3), np.ma.masked, np.ones(2)]
TYPES = [*"?bBhiIqQefdgDO", ">f8", ">i4", "U1", "U8", "S1", "M8[D]", "m8[s]", "V8"]


@functools.cache
def files():
    return [path.read_bytes() for path in sorted(saved.FIXTURES.glob("*.chmm"))]


@functools.cache
def models():
    return [model for model in saved.models().values() if isinstance(model, chmm.HMM)]


def slots(tree):
    """Every (container, key) of nested lists and dicts."""
    for key in tree if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from slots(tree[key])


def mutate_tree(tree, replacements, rng):
    if not (places := list(slots(tree))):
        return
    (parent, key), (other, own) = rng.choices(places, k=2)
    match rng.randrange(6):
        case 0:
            del parent[key]
        case 1:
            parent[key] = copy.deepcopy(other[own])
        case 2:
            parent[key] = [copy.deepcopy(parent[key]) for _ in range(rng.choice([1, 2, 9]))]
        case _:
            parent[key] = copy.deepcopy(rng.choice(replacements))


def mutated_file(rng):
    content = rng.choice(files())
    if rng.random() < 0.1:
        at = rng.randrange(rng.choice([32, len(content)]))
        return content[:at] + rng.randbytes(rng.randrange(9)) + content[at + rng.randrange(9) :]
    # With a fresh checksum, or nothing would get past it.
    description, data = saved.unpacked(content)
    cells = np.frombuffer(data, "<i8").copy()
    if rng.random() < 0.1:
        shape = rng.choice(description["arrays"])["shape"]
        shape[:] = rng.choice([shape[::-1], [*shape, 1], [1, *shape], [int(np.prod(shape))]])
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at = rng.randrange(len(cells))
        match rng.randrange(5):
            case 0:
                cells[at] = rng.choice(NUMBERS)
            case 1:
                cells.view("<f8")[at] = rng.choice(REALS)
            case 2:
                cells[at] ^= 1 << rng.randrange(63)
            case _:
                mutate_tree(description, JSON, rng)
    return saved.packed(description, cells.tobytes())


def check_file(rng, folder):
    path = folder / "case.chmm"
    path.write_bytes(mutated_file(rng))
    try:
        model = chmm.load(path)
    except ValueError:
        return False
    if isinstance(model, chmm.Tagger):
        assert np.isfinite(model.probabilities(["the", "Run", "x"])).all()
    elif isinstance(model, chmm.MarkovChain):
        assert model.log_likelihood(model.sample(5, seed=0)) <= 1e-9
    else:
        symbols = getattr(model.emissions, "symbols", None)
        with contextlib.suppress(ValueError):
            x = list(symbols) if symbols else np.ones((3, model.emissions.n_columns))
            assert not np.isnan(model.log_likelihood(x)).any()
    return True


def mutated_array(x, rng):
    match rng.randrange(9):
        case 0:
            return x.astype(rng.choice(TYPES))
        case 1:
            return rng.choice([x.T, x[::-1], x[::2], x[:0], x[None], x[..., None], x.ravel()])
        case 2:
            return np.asfortranarray(x)
        case 3:
            return np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
        case 4:
            return np.ma.masked_array(
                x, np.arange(x.size).reshape(x.shape) % rng.randint(1, 9) == 0
            )
        case 5:
            return np.broadcast_to(x[:1], x.shape)
        case _:
            x = x.astype(rng.choice([x.dtype, float, object]))
            x.flat[rng.randrange(x.size)] = rng.choice(CELLS if x.dtype == object else REALS)
            return x


def held(x, rng):
    """The array in one of the containers that people use."""
    match rng.randrange(8):
        case 0:
            listed = x.tolist()
            mutate_tree(listed, CELLS, rng)
            return rng.choice([list, tuple])(listed)
        case 1:
            return [x[: rng.randrange(4)], x, rng.choice([x, x.tolist(), *CELLS])]
        case 2:
            first = rng.choice([*NUMBERS, *REALS, len(x), len(x) // 2])
            return lambda: chmm.Sequences(x, lengths=[first, len(x) - first])
        case 3 | 4:
            library = rng.choice(["pandas", "polars"])
            frame = __import__(library).DataFrame(x)
            if library == "pandas" and rng.random() < 0.5:
                frame = rng.choice([frame.convert_dtypes(), frame.astype("category")])
            by = frame.columns[0]
            return rng.choice([frame, [frame, frame], lambda: chmm.Sequences.from_table(frame, by)])
    return x


def check_input(rng, folder):
    model, length = rng.choice(models()), rng.choice([1, 2, 15, 17, 199, 200, 700])
    if isinstance(model.emissions, chmm.Precomputed):
        x = -np.arange(2.0 * length).reshape(-1, 2) % 3
    else:
        x = model.sample(length, seed=rng.randrange(100)).observations
    # Not every mutation applies to every array, and those failures are the other libraries'.
    with warnings.catch_warnings(action="ignore"):
        for mutate in [mutated_array] * rng.randrange(4) + [held]:
            with contextlib.suppress(Exception):
                x = mutate(x, rng) if mutate is not held or is_tame(x) else x
    calls = [model.posteriors, model.viterbi, model.log_backward, model.expected_counts]
    calls += [model.emissions.log_density, model.stream(rng.randrange(3)).update]
    try:
        x = x() if callable(x) else x
        if rng.random() < 0.5:
            rng.choice(calls)(x)
        else:
            assert not np.isnan(np.asarray(model.log_likelihood(x))).any()
    except (ValueError, TypeError):
        return False
    return True


def is_tame(x):
    """Polars panics, rather than raises, on some arrays."""
    return x.dtype.kind in "biufUO" and x.dtype.char != "g"


def limit_memory():
    """On top of what is mapped now, which is terabytes under a sanitizer."""
    if sys.platform == "linux":
        import resource

        pages = int(Path("/proc/self/statm").read_text().split()[5])
        most = pages * os.sysconf("SC_PAGE_SIZE") + MEMORY
        resource.setrlimit(
            resource.RLIMIT_DATA, (most, resource.getrlimit(resource.RLIMIT_DATA)[1])
        )


def run(seeds, trace=False):
    """The failures, and how many cases were accepted. It limits this process for good."""
    for library in ("pandas", "polars"):
        with contextlib.suppress(ImportError):
            __import__(library).DataFrame({"a": [1]}).max()
    limit_memory()
    faulthandler.enable()
    failures, accepted = [], 0
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="error"):
        warnings.filterwarnings("ignore", ".*converting a masked element to nan")  # as we read it
        for seed in seeds:
            if trace:
                print(seed, file=sys.stderr, flush=True)
            faulthandler.dump_traceback_later(SECONDS, exit=True)
            try:
                accepted += (check_file, check_input)[seed % 2](random.Random(seed), Path(folder))
            except Exception as error:
                if len(seeds) == 1:
                    raise
                failures.append(f"seed {seed}: {error!r:.150}")
    faulthandler.cancel_dump_traceback_later()
    return failures, accepted


def main():
    parser = argparse.ArgumentParser(description="Mutated files and input.")
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--cases", type=int, default=200_000)
    parser.add_argument("--trace", action="store_true", help="print each seed, to find a crash")
    options = parser.parse_args()
    failures, accepted = run(range(options.first, options.first + options.cases), options.trace)
    refused = options.cases - accepted - len(failures)
    print(*failures, f"{accepted} accepted, {refused} refused, {len(failures)} failed", sep="\n")
    raise SystemExit(bool(failures))


if __name__ == "__main__":
    main()
