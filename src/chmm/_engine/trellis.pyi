from chmm._engine.graph import Graph
from chmm._typing import Array, Floats, Ints

def rank_paths(
    incoming: Graph,
    delta: Floats,
    bounds: Ints,
    paths: Ints,
    losses: Floats,
    counts: Ints,
    stop: Array,
) -> None: ...
def draw_paths(
    incoming: Graph,
    alpha: Floats,
    logs: bool,
    bounds: Ints,
    paths: Ints,
    first_draw: int,
    stop_draw: int,
    key: int,
    stop: Array,
) -> bool: ...
def largest_in_rows(table: Floats, places: Ints) -> None: ...
