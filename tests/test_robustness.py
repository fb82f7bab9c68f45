"""Quick slices of the fuzzer and the leak check, each in a process of its own."""

import leaks
import numpy as np
from processes import run_python


def test_mutated_files_and_input():
    code = """
        import fuzz
        failures, accepted = fuzz.run(range(2000))
        print(failures, 300 < accepted < 1700)
    """
    assert run_python(code) == "[] True"


def test_nothing_leaks():
    assert run_python("import leaks; print(leaks.run(20_000))") == "{}"


def test_a_leak_would_be_seen():
    kept, x = [], np.zeros(1)
    assert {"objects", "references"} <= set(leaks.growth(lambda: kept.append([x]), 300, [x]))
