import os
from pathlib import Path

import pytest

import chmm
import chmm._simd

pytest.register_assert_rewrite("checks", "models")


@pytest.fixture(scope="session")
def data():
    """The folder of real data sets, which are not part of the repository."""
    folder = os.environ.get("CHMM_DATA")
    if not folder:
        pytest.skip("CHMM_DATA is unset; it names the folder of real data sets")
    return Path(folder)


@pytest.fixture(params=chmm._simd.available())
def simd(request):
    """Each instruction set of this machine in turn. It applies to models built in the test."""
    previous = chmm.instruction_set()
    chmm._simd.use(request.param)
    yield request.param
    chmm._simd.use(previous)
