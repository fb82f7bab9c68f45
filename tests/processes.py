"""Run a snippet in a fresh interpreter, for tests of signals, forks, imports and peak memory."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

# On Linux a new program starts with its parent's peak resident size as its own. Going through
# this small relay keeps pytest's peak out of the measurements.
RELAY = """
import subprocess, sys
sys.exit(subprocess.run([sys.executable, "-c", sys.argv[1]], timeout=120).returncode)
"""


def run_python(*snippets, **environment):
    """Return what the snippets print. They can import the helpers in this folder."""
    code = "\n".join(map(textwrap.dedent, snippets))
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    result = subprocess.run(
        [sys.executable, "-c", RELAY, code],
        env={**os.environ, "PYTHONPATH": path, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()
