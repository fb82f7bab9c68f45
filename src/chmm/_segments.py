"""A path as runs of one state."""

from typing import Any

import numpy as np

from chmm._chain import paths
from chmm._sequences import Sequences


def segments(states: Any) -> Any:
    """A row (start, stop, state) for each run of a path, so that states[start:stop] is the run.

    Takes an array of states or a `Path`. For many paths, the result is a `Sequences`.
    """
    batch = paths.read("states", states)
    path, _ = paths.self_numbered("states", batch, 2**63 - 1)
    edges = np.ones(len(path) + 1, dtype=bool)
    np.not_equal(path[1:], path[:-1], out=edges[1:-1])
    edges[batch.bounds] = True
    cuts = np.flatnonzero(edges)
    bounds = np.searchsorted(cuts, batch.bounds).astype(np.int64, copy=False)
    origins = 0 if batch.single else np.repeat(batch.bounds[:-1], np.diff(bounds))
    runs = np.stack((cuts[:-1] - origins, cuts[1:] - origins, path[cuts[:-1]]), axis=1)
    return runs if batch.single else Sequences._joined(runs, bounds)
