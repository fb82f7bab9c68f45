"""The machine that the figures come from."""

from __future__ import annotations

import os
import platform
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from .timing import best_times, timed


@dataclass(frozen=True)
class Machine:
    processor: str
    instruction_set: str
    threads: int  # what chmm uses by default
    peak: float  # multiply-adds a second, on one thread

    @property
    def has_avx512(self) -> bool:
        return "512" in self.instruction_set

    def scaled(self, ratio: float) -> float:
        """A target set for AVX-512, reduced for narrower vectors."""
        return ratio if self.has_avx512 else 0.6 * ratio


def measure() -> Machine:
    from chmm import _engine, instruction_set

    rounds = 1000
    while timed(partial(_engine.multiply_adds, rounds))[0] < 0.005:
        rounds *= 2
    [seconds] = best_times(partial(_engine.multiply_adds, rounds), budget=0.3)
    peak = _engine.multiply_adds(rounds) / seconds
    return Machine(_processor(), instruction_set(), _default_threads(), peak)


def _default_threads() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores, max(1, int(limit))) if limit.isdigit() else cores


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    for line in info.read_text().splitlines() if info.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()
