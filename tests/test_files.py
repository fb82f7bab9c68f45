"""Saved models come back to the bit, and bad files are refused."""

import enum
import json
import os
import pickle
import struct

import numpy as np
import pytest
import saved
from saved import FIXTURES, MOVES, START, answer, meaning, packed, question, unpacked
from scipy import sparse

import chmm

MODELS = saved.models()
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and permissions")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.chmm"


def reopened(model, path):
    model.save(path)
    twin = chmm.load(path)
    assert type(twin) is type(model)
    assert meaning(twin) == meaning(model)
    return twin


def refused(path, content, message=""):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=f"cannot load .*model.chmm.*{message}"):
        chmm.load(path)


@pytest.mark.parametrize("name", MODELS)
def test_a_model_comes_back_to_the_bit(name, path):
    model = MODELS[name]
    x = question(model)
    assert answer(reopened(model, path), x) == answer(model, x)


@pytest.mark.parametrize("name", [*(f for f in saved.families() if f != "precomputed"), "sparse"])
def test_so_does_a_trained_one(name, path):
    model = MODELS[name]
    x = model.sample([150] * 4, seed=1).observations
    for n_iter in (1, 7):
        model = chmm.baum_welch(model, x, max_iter=n_iter, tol=None).model
        assert (reopened(model, path).log_likelihood(x) == model.log_likelihood(x)).all()


def test_a_large_sparse_model_stays_small(path):
    n = 20_000
    ring = sparse.diags_array([0.5, 0.5, 0.5], offsets=[0, 1, 1 - n], shape=(n, n))
    model = chmm.HMM(np.eye(1, n)[0], ring, chmm.Poisson(1 + np.arange(n) % 5))
    model = chmm.baum_welch(model, [1, 2, 4, 0], max_iter=2, tol=None).model
    model.save(path)
    twin = chmm.load(path)
    assert path.stat().st_size < 100 * n
    assert (twin.transitions != model.transitions).nnz == 0
    assert twin.log_likelihood([1, 2, 3]) == model.log_likelihood([1, 2, 3])


@pytest.mark.parametrize("name", MODELS)
def test_version_1_files_still_open(name):
    model = chmm.load(FIXTURES / f"v1_{name}.chmm")
    expected = json.loads((FIXTURES / f"v1_{name}.json").read_text())
    assert meaning(model) == expected["meaning"]
    np.testing.assert_allclose(answer(model, expected["x"]), expected["answer"], rtol=1e-11)


def test_every_built_in_family_has_a_fixture():
    public = (getattr(chmm, name) for name in chmm.__all__)
    kinds = {k for k in public if isinstance(k, type) and issubclass(k, chmm.Emissions)}
    assert kinds - {chmm.Emissions} == set(map(type, saved.families().values()))


class Mine(chmm.Poisson):
    pass


@pytest.mark.parametrize(
    "family",
    [
        *(
            chmm.Categorical(MOVES, ["a", odd])
            for odd in (1j, frozenset(), (1, None), enum.IntEnum("Level", "LOW").LOW)
        ),
        chmm.Independent([Mine([1, 2])]),
    ],
)
def test_what_cannot_be_saved_touches_nothing(family, path):
    with pytest.raises(TypeError, match=r"symbols\[1\] holds|Mine is not a built-in"):
        chmm.HMM(START, MOVES, family).save(path)
    assert not list(path.parent.iterdir())


@pytest.mark.parametrize("step", ["fsync", "replace"])
@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failed_save_leaves_the_old_file(step, error, path, monkeypatch):
    def fail(*arguments):
        raise error

    path.write_bytes(b"old")
    monkeypatch.setattr(os, step, fail)
    with pytest.raises(error):
        MODELS["gamma"].save(path)
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"old"]


@posix
def test_links_permissions_and_pipes(path):
    link, pipe = path.with_name("link"), path.with_name("pipe")
    path.touch(0o600)
    link.symlink_to(path)
    reopened(MODELS["chain"], link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    os.mkfifo(pipe)
    for call in (chmm.load, MODELS["chain"].save):
        with pytest.raises(ValueError, match="not a regular file"):
            call(pipe)


def test_bad_paths(path):
    for call in (chmm.load, MODELS["chain"].save):
        with pytest.raises(FileNotFoundError, match="inner"):
            call(path / "inner")
        with pytest.raises(TypeError, match="path must be"):
            call(3)


def test_any_cut_or_changed_byte_is_noticed(path):
    content = (FIXTURES / "v1_chain.chmm").read_bytes()
    for at in range(len(content)):
        refused(path, content[:at], "truncated" if at else "empty")
        refused(path, content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :])
    refused(path, content + b"\n", "damaged")


def test_foreign_newer_and_absurd_files(path):
    content = (FIXTURES / "v1_precomputed.chmm").read_bytes()
    refused(path, pickle.dumps(MODELS["chain"]), "not a saved chmm model")
    refused(path, content[:8] + struct.pack("<Q", 2) + content[16:], "version 2.*upgrade")
    refused(path, content[:24] + struct.pack("<Q", 2**62) + content[32:], "should have")
    refused(path, packed(b'{"a":' + b"[" * 100_000, b""), "nested too deeply")

    description, data = unpacked(content)
    description["model"]["emissions"]["options"]["n_states"] = 10**12
    refused(path, packed(description, data), "1000000000000 states")
    description["model"]["emissions"]["family"] = "Sequences"
    refused(path, packed(description, data), "no family 'Sequences'")
    description["model"]["end"] = 0
    refused(path, packed(description, data), "used twice")
    description["arrays"][0]["shape"] = [10**6, 10**6]
    refused(path, packed(description, data), "impossible array")
