"""Which transitions a model may make."""

from typing import Any

import numpy as np

from chmm import _checks, _transitions
from chmm._model import HMM


def restricted(model: HMM, topology: Any) -> HMM:
    """The model without the moves that `topology` forbids, and with its rows rescaled."""
    if topology is None:
        return model
    n, matrix = model.n_states, model._transitions
    start, end = model.start, model.end
    rows, columns = _transitions.places(matrix)
    if isinstance(topology, str):
        if topology != "left-to-right":
            raise ValueError(f"topology must be 'left-to-right' or a mask, not {topology!r:.80}")
        allowed = (columns == rows) | (columns == rows + 1)
        start = np.eye(1, n)[0]
    else:
        dense = topology.toarray() if _transitions.is_sparse(topology) else topology
        mask = _checks.real_array("topology", dense, 2)
        if mask.shape != (n, n):
            raise ValueError(f"topology has shape {mask.shape}, but the model has {n} states")
        _checks.require_all("topology", mask, (mask == 0) | (mask == 1), "a mask holds 0 or 1")
        allowed = mask[rows, columns] > 0
    moves = _transitions.entries(matrix) * allowed
    kept = _transitions.row_sums(_transitions.with_entries(matrix, moves))
    stuck = kept + (0 if end is None else end) == 0
    if stuck.any():
        raise ValueError(f"topology leaves state {stuck.argmax()} with no move to make")
    end = None if end is None else np.where(kept > 0, end, 1.0)
    return HMM._trusted(start, _transitions.rescaled(matrix, moves, end), model.emissions, end)
