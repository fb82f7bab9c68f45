"""A small model of each kind that can be saved, and ways to compare and rewrite files.

`python tests/saved.py` adds the fixtures that are absent. One that exists must never be made
again: it stands for the files that users already have.
"""

import hashlib
import json
import struct
from pathlib import Path

import numpy as np
from scipy import sparse

import chmm

FIXTURES = Path(__file__).parent / "fixtures"
START, MOVES = [0.25, 0.75], [[0.9, 0.1], [1 / 3, 2 / 3]]
SYMBOLS = ["é\n", b"\x00\xff", -7, 2**70, 0.1, True, ("a", (2, 3.0)), "\ud83d\ude00"]
SENTENCES = [
    [("the", "D"), ("dog", "N"), ("runs", "V")],
    [("a", "D"), ("run", "N"), ("ends", "V")],
    [("dogs", "N"), ("run", "V")],
    [("Rex", "N"), ("and", "C"), ("Tom", "N"), ("and", "C"), ("it", "N")],
    [("we", "N"), ("run", "V"), ("but", "C"), ("stop", "V")],
]


def families():
    rng = np.random.default_rng(0)
    means, spreads = rng.normal(size=(2, 2)), 0.5 + rng.random((2, 2))
    matrices = np.array([[[2, 0.3], [0.3, 1]], [[1, -0.7], [-0.7, 3]]])
    words = chmm.Categorical(rng.dirichlet([1, 1], 2), ["no", "yes"])
    return {
        "categorical": chmm.Categorical(rng.dirichlet([1] * 3, 2)),
        "symbols": chmm.Categorical(rng.dirichlet([1] * len(SYMBOLS), 2), SYMBOLS),
        "gaussian": chmm.Gaussian(means, matrices),
        "gaussian_diagonal": chmm.Gaussian(means[0], spreads[0]),
        "gaussian_tied": chmm.Gaussian(means, matrices[[0, 0]], "tied"),
        "gaussian_spherical": chmm.Gaussian(means, spreads[:, [0, 0]], "spherical"),
        "gaussian_mixture": chmm.GaussianMixture(MOVES, means, spreads),
        "student_t": chmm.StudentT(means, matrices, [3.5, 9]),
        "poisson": chmm.Poisson(5 * spreads),
        "bernoulli": chmm.Bernoulli(spreads / 2),
        "multinomial": chmm.Multinomial(MOVES, 12),
        "gamma": chmm.Gamma(*spreads, [0, 0.2]),
        "von_mises": chmm.VonMises(means[0], spreads[1]),
        "precomputed": chmm.Precomputed(2),
        "independent": chmm.Independent([words, chmm.Independent([chmm.Poisson([1, 4])] * 2)]),
    }


def models():
    found = {name: chmm.HMM(START, MOVES, family) for name, family in families().items()}
    links, end = [[0.5, 0.5], [0, 0.9]], [0, 0.1]
    names = ["low", "high"], ["cars", ("bikes", 2)]
    return found | {
        "sparse": chmm.HMM(START, sparse.csr_array(links), families()["poisson"], end, *names),
        "chain": chmm.MarkovChain(MOVES, START, states=["a", 5]),
        "sparse_chain": chmm.MarkovChain(sparse.csr_matrix(links), START, end),
        "tagger": chmm.Tagger.fit(SENTENCES * 40, forbidden=[("D", "V"), ("D", None)]),
    }


def meaning(model):
    """All that defines a model, as text that tells types and last bits apart."""
    if isinstance(model, chmm.Tagger):
        lists, counts = model._state()
        return ascii((lists, {name: array.tolist() for name, array in counts.items()}))
    moves = model.transitions
    dense = moves.toarray() if sparse.issparse(moves) else moves
    parts = [model.start.tolist(), type(moves).__name__, dense.tolist(), model.states]
    parts.append(None if model.end is None else model.end.tolist())
    if isinstance(model, chmm.HMM):
        parts += [model.columns, _family_meaning(model.emissions)]
    return ascii(parts)


def _family_meaning(family):
    if isinstance(family, chmm.Independent):
        return list(map(_family_meaning, family.families))
    arrays = {name: array.tolist() for name, array in family.parameters.items()}
    return type(family).__name__, arrays, family.options


def question(model):
    """A short input that JSON can hold."""
    if isinstance(model, chmm.Tagger):
        return ["the", "run", "barks"]
    if isinstance(model, chmm.MarkovChain):
        return model.sample(6, seed=0).tolist()
    if isinstance(model.emissions, chmm.Precomputed):
        return [[-1.0, -2.5], [-3.0, -0.5]]
    if getattr(model.emissions, "symbols", None):
        return [s for s in model.emissions.symbols if isinstance(s, int | float)]
    return model.sample(40 if model.end is not None else 4, seed=0).observations.tolist()


def answer(model, x):
    if isinstance(model, chmm.Tagger):
        return model.probabilities(x).tolist()
    return model.log_likelihood(np.array(x, dtype=object))


def unpacked(content):
    """A file's description and data, by the manual's layout."""
    (size,) = struct.unpack_from("<Q", content, 16)
    text = content[32 : 32 + size].decode("utf-8", "surrogatepass")
    return json.loads(text), content[32 + size : -32]


def packed(description, data):
    """A file with a valid checksum, whatever it holds."""
    text = description if isinstance(description, bytes) else json.dumps(description).encode()
    content = b"\x89CHMM\r\n\x1a" + struct.pack("<QQQ", 1, len(text), len(data)) + text + data
    return content + hashlib.sha256(content).digest()


def main():
    for name, model in models().items():
        if not (path := FIXTURES / f"v1_{name}.chmm").exists():
            model.save(path)
            x = question(model)
            expected = {"meaning": meaning(model), "x": x, "answer": answer(model, x)}
            path.with_suffix(".json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
