"""Models as descriptions. Loading goes through the constructors, which check everything."""

from typing import Any

import numpy as np

import chmm
from chmm import _optional, _transitions
from chmm._files import families, values
from chmm._files.container import Arrays
from chmm._files.values import field
from chmm._typing import Matrix

LINKS = ("rows", "columns", "values")


def described(model: Any, arrays: Arrays) -> dict[str, Any]:
    if isinstance(model, chmm.HMM):
        return {
            "kind": "hmm",
            **_chain(model, arrays),
            "columns": values.written("columns", model.columns),
            "emissions": families.described(model.emissions, arrays),
        }
    if isinstance(model, chmm.MarkovChain):
        return {"kind": "markov_chain", **_chain(model, arrays)}
    lists, counts = model._state()
    return {"kind": "tagger", **lists, "counts": {k: arrays.add(v) for k, v in counts.items()}}


def _chain(model: Any, arrays: Arrays) -> dict[str, Any]:
    return {
        "start": arrays.add(model.start),
        "transitions": _described_matrix(model.transitions, arrays),
        "end": None if model.end is None else arrays.add(model.end),
        "states": values.written("states", model.states),
    }


def _described_matrix(matrix: Matrix, arrays: Arrays) -> Any:
    if isinstance(matrix, np.ndarray):
        return arrays.add(matrix)
    links = map(arrays.add, (*_transitions.places(matrix), _transitions.entries(matrix)))
    # SciPy's two kinds give `*` different meanings.
    kind = "matrix" if type(matrix).__name__.endswith("_matrix") else "array"
    return {"sparse": kind, **dict(zip(LINKS, links, strict=True))}


def rebuilt(record: dict[str, Any], arrays: Arrays) -> Any:
    kind = field(record, "kind", str)
    if kind == "tagger":
        counts = {key: arrays.take(at) for key, at in field(record, "counts", dict).items()}
        return chmm.Tagger._from_state(record, counts)
    if kind not in ("hmm", "markov_chain"):
        raise ValueError(
            f"this release has no kind of model {kind!r:.80}; a newer chmm may have it"
        )
    start = arrays.take(field(record, "start", int))
    matrix = _rebuilt_matrix(field(record, "transitions", int, dict), arrays, start.size)
    end = None if field(record, "end", int, None) is None else arrays.take(record["end"])
    states = values.read(field(record, "states", list, None))
    if kind == "markov_chain":
        return chmm.MarkovChain(matrix, start, end, states)
    emissions = families.rebuilt(field(record, "emissions", dict), arrays, start.size)
    columns = values.read(field(record, "columns", list, None))
    return chmm.HMM(start, matrix, emissions, end, states, columns)


def _rebuilt_matrix(record: Any, arrays: Arrays, n: int) -> Matrix:
    if isinstance(record, int):
        return arrays.take(record)
    kind = field(record, "sparse", str)
    rows, columns, entries = links = [arrays.take(field(record, key, int)) for key in LINKS]
    well_formed = [(a.dtype.kind, a.shape) for a in links] == [(k, (rows.size,)) for k in "iif"]
    if kind not in ("array", "matrix") or not well_formed:
        raise ValueError("its sparse transitions are not lists of rows, columns and values")
    if any(((places < 0) | (places >= n)).any() for places in (rows, columns)):
        raise ValueError(f"its sparse transitions have a link outside the {n} states")
    sparse = _optional.require("scipy.sparse", "a model with sparse transitions")
    return getattr(sparse, f"csr_{kind}")((entries.astype(np.float64), (rows, columns)), (n, n))
