"""Repeat calls, failing ones too, and see whether memory, references or handles pile up.

`python tests/leaks.py` makes a million calls.
"""

import argparse
import contextlib
import ctypes
import gc
import os
import pickle
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import saved

import chmm

HEAVY = 25  # such a call is made this many times less often
# What may come and go without being a leak. One object or allocation for each call is far more.
SLACK = {"heap bytes": 4096, "objects": 60, "references": 0, "files": 0, "threads": 2}


class Broken(chmm.Emissions):
    n_states = 2

    def log_density(self, x):
        if x.max() > 1:
            raise ValueError("too large")
        return np.zeros((len(x), 2))


def failing(call, *arguments, **options):
    def fail():
        try:
            call(*arguments, **options)
        except (ValueError, TypeError):
            return
        raise AssertionError(f"{call} did not fail")

    return fail


def workload(folder):
    """Light and heavy calls by name, and the objects whose references are watched."""
    models = saved.models()
    model, normal, tagger = models["categorical"], models["gaussian"], models["tagger"]
    x, long = np.array([0, 1, 2, 1] * 5), np.arange(300_000) % 3
    rows, many, word = np.ones((300, 2)), chmm.Sequences([x, x[:3], x[:0]]), "".join(["y", "es"])
    never = chmm.HMM(saved.START, saved.MOVES, chmm.Categorical([[1, 0, 0], [0, 1, 0]]))
    broken = chmm.HMM(saved.START, saved.MOVES, Broken())
    good, bad = folder / "good", folder / "bad"
    normal.save(good)
    bad.write_bytes(good.read_bytes()[:-1] + b"?")
    light = {
        "short": partial(model.viterbi, x),
        "list": partial(model.log_likelihood, [0, 1.0, 2]),
        "batch": partial(model.posteriors, many),
        "counts": partial(normal.expected_counts, rows),
        "words": partial(models["independent"].filter, np.array([[word, 1, None]], dtype=object)),
        "python family": partial(broken.filter, x % 2),
        "stream": partial(model.stream().update, 1),
        "lagged stream": partial(normal.stream(3).update, rows[:5]),
        "new stream": lambda: model.stream(viterbi=True).update(x),
        "new model": lambda: pickle.loads(pickle.dumps(model)),
        "sample": partial(model.sample, 10, 0),
        "chain": partial(models["chain"].log_likelihood, ["a", "a"]),
        "tag": partial(tagger.tag, ["the", word]),
        "tag probabilities": partial(tagger.probabilities, ["the", word]),
        "bad value": failing(model.viterbi, x + 1),
        "bad shape": failing(normal.filter, x),
        "bad symbol": failing(models["symbols"].filter, [word]),
        "bad step": failing(never.stream().update, 2),
        "bad word": failing(tagger.tag, [word, x]),
        "bad model": failing(chmm.HMM, x, saved.MOVES, model.emissions),
        "impossible": failing(never.posteriors, many),
        "python error": failing(broken.filter, x),
        "bad file": failing(chmm.load, bad),
    }
    heavy = {
        "threads": partial(model.viterbi, long, threads=2),
        "bad value in a thread": failing(model.log_likelihood, np.append(long, 3), threads=2),
        "python error in a thread": failing(broken.log_likelihood, long, threads=2),
        "training": partial(chmm.baum_welch, model, many, max_iter=2, tol=None),
        "ranked paths": partial(model.best_paths, many, 3),
        "drawn paths": partial(model.sample_paths, x, 3, 0),
        "forecast": partial(model.forecast, x, 3),
        "save": partial(normal.save, good),
        "load": partial(chmm.load, good),
        "new tagger": lambda: pickle.loads(pickle.dumps(tagger)),
    }
    with contextlib.suppress(ImportError):
        # A new one each time, since a frame keeps hundreds of weak references to dead views.
        frame = partial(__import__("pandas").DataFrame, rows, copy=False)
        heavy["frame"] = lambda: normal.posteriors(frame())
        heavy["bad frame"] = failing(lambda: model.posteriors(frame()))
    return light, heavy, [model, normal, tagger, broken.emissions, x, long, rows, many, word]


class HeapInfo(ctypes.Structure):
    _fields_ = [("sizes", ctypes.c_size_t * 10)]


def heap_bytes():
    """What malloc has handed out, where glibc can tell."""
    info = getattr(ctypes.CDLL(None), "mallinfo2", None) if sys.platform == "linux" else None
    if info is None:
        return 0
    info.restype = HeapInfo
    sizes = info().sizes
    return sizes[4] + sizes[7]  # mapped, and in the arenas


def usage(watched):
    gc.collect()
    sys._clear_type_cache() if sys.version_info < (3, 13) else sys._clear_internal_caches()
    folders = {"files": "/proc/self/fd", "threads": "/proc/self/task"}
    return {
        "heap bytes": heap_bytes(),
        "objects": sys.getallocatedblocks(),
        "references": sum(map(sys.getrefcount, watched)),
        **{name: len(os.listdir(at)) for name, at in folders.items() if os.path.isdir(at)},
    }


def growth(call, count, watched):
    """What grew in each of three rounds. A cache that fills does so in one."""
    grown = dict.fromkeys(SLACK, np.inf)
    for _ in range(3):
        before = usage(watched)
        for _ in range(count):
            call()
        after = usage(watched)
        grown = {name: min(grown[name], after[name] - before[name]) for name in after}
    return {name: size for name, size in grown.items() if size > SLACK[name]}


def run(n_calls):
    """The leaks, by the name of the call."""
    with tempfile.TemporaryDirectory() as folder:
        light, heavy, watched = workload(Path(folder))
        gc.freeze()  # so that each collection is quick
        count = -(-n_calls // (3 * len(light)))
        counts = dict.fromkeys(light, count) | dict.fromkeys(heavy, count // HEAVY + 1)
        for call in (light | heavy).values():
            for _ in range(5):
                call()
        found = {
            name: growth(call, counts[name], watched) for name, call in (light | heavy).items()
        }
    return {name: grown for name, grown in found.items() if grown}


def main():
    parser = argparse.ArgumentParser(description="Look for leaks over many calls.")
    parser.add_argument("--calls", type=int, default=1_000_000)
    calls = parser.parse_args().calls
    leaks = run(calls)
    print(leaks or f"no leak in {calls:,} calls")
    raise SystemExit(bool(leaks))


if __name__ == "__main__":
    main()
