"""Choosing the instruction set whose kernels new models use."""

import os
from importlib import import_module
from importlib.machinery import PathFinder

from chmm import _kernels
from chmm._engine import prepared

# Best first, each with the x86 level that it needs. A build has only its architecture's own.
_LEVELS = {"avx512": 2, "avx2": 1, "sse2": 0, "neon": 0, "plain": 0}
_active = ""


def _runs(name: str) -> bool:
    return (
        _LEVELS[name] <= prepared.x86_level()
        and PathFinder.find_spec(name, _kernels.__path__) is not None
    )


def available() -> list[str]:
    """The instruction sets that this build and this processor both have, best first."""
    return list(filter(_runs, _LEVELS))


def use(name: str) -> None:
    global _active
    if name not in _LEVELS or not _runs(name):
        choices = ", ".join(available())
        raise ValueError(f"CHMM_SIMD is {name!r}, but this machine can run only {choices}")
    prepared.use_kernel(import_module(f"chmm._kernels.{name}").capsule)
    _active = name


def instruction_set() -> str:
    """The vector instructions in use: avx512, avx2, sse2, neon or plain.

    The best available set is chosen at import. The `CHMM_SIMD` variable forces a lower one.
    """
    return _active


use(os.environ.get("CHMM_SIMD", "").strip().lower() or next(filter(_runs, _LEVELS)))
