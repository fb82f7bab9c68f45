"""The compiled layer between a model and the kernels."""

import os

from chmm._engine.arrays import reverse_rows, running_totals
from chmm._engine.prepared import Prepared, multiply_adds, pack_table, unpack_table
from chmm._engine.runner import (
    BadObservationError,
    Op,
    forget_threads,
    run,
    serial_only,
    smooth_windows,
)
from chmm._engine.sampling import Distributions
from chmm._engine.shares import shares
from chmm._engine.short import short_call

__all__ = [
    "BadObservationError",
    "Distributions",
    "Op",
    "Prepared",
    "multiply_adds",
    "pack_table",
    "reverse_rows",
    "run",
    "running_totals",
    "serial_only",
    "shares",
    "short_call",
    "smooth_windows",
    "unpack_table",
]

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=forget_threads)
