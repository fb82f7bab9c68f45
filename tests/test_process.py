"""What chmm does to the process that imports it, and how it picks an instruction set."""

import pytest
from processes import run_python

import chmm._simd

REPORT = "import chmm; print(chmm.instruction_set())"


def test_the_best_instruction_set_is_the_default(monkeypatch):
    monkeypatch.delenv("CHMM_SIMD", raising=False)
    assert run_python(REPORT) == run_python("import chmm._simd; print(chmm._simd.available()[0])")


@pytest.mark.parametrize("name", chmm._simd.available())
def test_the_environment_forces_an_instruction_set(name):
    assert run_python(REPORT, CHMM_SIMD=name) == name


def test_the_fixture_switches_instruction_set(simd):
    assert chmm.instruction_set() == simd


def test_chmm_is_a_good_guest():
    output = run_python("""
        import pickle, random, sys
        import numpy as np

        def random_state():
            return pickle.dumps((random.getstate(), np.random.get_state()))

        before = random_state()
        import chmm
        model = chmm.HMM([1, 0], [[0.9, 0.1], [0, 1]], chmm.Categorical([[0.9, 0.1], [0.1, 0.9]]))
        x = model.sample(20_000).observations
        model.viterbi(x)
        chmm.baum_welch(model, x, max_iter=2, tol=None)

        assert random_state() == before
        assert not {"scipy", "pandas", "sklearn", "matplotlib", "dask"} & set(sys.modules)
        assert (sys.float_info.min / 4) * 4 == sys.float_info.min, "subnormals are flushed to zero"
    """)
    assert output == ""
