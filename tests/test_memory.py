"""Working memory stays within 64 MB beyond the input and the result, whatever the length."""

import numpy as np
import pytest
from models import random_model
from processes import run_python

pytest.importorskip("resource", reason="peak memory is read from getrusage")

MB = 10**6
ALLOWANCE = 64 * MB

PRELUDE = """
    import resource, sys
    import numpy as np
    import chmm
    from models import random_model

    def peak():
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    def symbols(n_steps):
        return np.random.default_rng(0).integers(5, size=n_steps, dtype=np.uint8)
"""

# Each call, with the bytes of result for a step of a 12-state model.
CALLS = {
    "log_likelihood": ("model.log_likelihood(x, threads=2)", 0),
    "viterbi": ("model.viterbi(x, threads=2)", 8),
    "posteriors": ("model.posteriors(x, threads=2)", 12 * 8),
    "baum_welch": ("chmm.baum_welch(model, x, max_iter=1, tol=None, threads=2)", 0),
}


def growth(setup, call):
    """How many bytes `call` adds to the peak resident size of a fresh process."""
    return int(run_python(PRELUDE, setup, "before = peak()", call, "print(peak() - before)"))


def test_the_measurement_sees_a_temporary_array():
    assert growth("x = symbols(30_000_000)", "x.astype(np.int32).sum()") > 110 * MB


@pytest.mark.parametrize("operation", CALLS)
@pytest.mark.parametrize(
    ("structure", "n_steps"),
    [("dense", 30_000_000), ("periodic", 30_000_000), ("left_to_right", 2_000_000)],
)
def test_one_long_sequence(structure, n_steps, operation):
    call, bytes_per_step = CALLS[operation]
    if operation == "posteriors":
        n_steps = 2_000_000
    setup = f"model, x = random_model('{structure}', 12).build(), symbols({n_steps})"
    assert growth(setup, call) <= ALLOWANCE + n_steps * bytes_per_step


def test_training_on_many_sequences():
    setup = """
        model = random_model("dense", 12).build()
        x = chmm.Sequences(symbols(10_000_000), lengths=[100] * 100_000)
    """
    assert growth(setup, CALLS["baum_welch"][0]) <= ALLOWANCE


def test_a_mapped_file_is_read_in_place(tmp_path):
    """The file's own pages count as resident; a copy of them would exceed the allowance."""
    size, path = 80 * MB, tmp_path / "symbols"
    with path.open("wb") as file:
        file.truncate(size)
    setup = f"""
        model = random_model("dense", 2).build()
        x = np.memmap({str(path)!r}, np.uint8, mode="r")
    """
    assert growth(setup, CALLS["baum_welch"][0]) <= ALLOWANCE + size


def test_a_mapped_file_gives_the_same_answers(tmp_path):
    model = random_model("dense", 3).build()
    x = np.random.default_rng(0).integers(5, size=50_000, dtype=np.uint8)
    x.tofile(tmp_path / "symbols")
    mapped = np.memmap(tmp_path / "symbols", np.uint8, mode="r")
    assert np.array_equal(model.posteriors(mapped), model.posteriors(x))


def test_a_sparse_matrix_is_never_made_dense():
    pytest.importorskip("scipy")
    setup = """
        import scipy.sparse
        n = 20_000
        successors = (np.arange(n)[:, None] + [0, 1, 7001]).ravel() % n
        entries = np.full(3 * n, 1 / 3), (np.repeat(np.arange(n), 3), successors)
        moves, x = scipy.sparse.csr_array(entries), symbols(20)
    """
    call = """
        model = chmm.HMM(np.full(n, 1 / n), moves, chmm.Categorical(np.full((n, 5), 0.2)))
        model.viterbi(x, threads=2)
        model.sample(100, seed=0)
        chmm.baum_welch(model, x, max_iter=1, tol=None, threads=2)
    """
    assert growth(setup, call) <= 300 * MB  # a dense matrix of bytes alone takes 400 MB


def test_counting_with_a_host_of_states_keeps_its_blocks_short():
    pytest.importorskip("scipy")
    setup = """
        import scipy.sparse
        n = 50_000
        successors = (np.arange(n)[:, None] + [0, 1]).ravel() % n
        moves = scipy.sparse.csr_array((np.full(2 * n, 0.5), (np.arange(2 * n) // 2, successors)))
        model = chmm.HMM(np.full(n, 1 / n), moves, chmm.Poisson(np.linspace(1, 5, n)))
    """
    assert growth(setup, "model.expected_counts(symbols(300), threads=1)") <= 200 * MB


def test_a_result_too_large_to_hold_is_refused_with_its_size():
    """The result would take 336 TB, or 305 TiB."""
    model, x = random_model("dense", 1024).build(), np.zeros(40_000_001, np.uint8)
    with pytest.raises(MemoryError, match=r"(305|312|33[56])[\d.,]* ?([GT]i?B|bytes)"):
        model.pair_posteriors(x)
    assert np.isfinite(model.log_likelihood(x[:3]))
