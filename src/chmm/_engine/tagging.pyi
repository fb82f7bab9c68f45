from collections.abc import Iterable

from chmm._engine.prepared import Prepared
from chmm._engine.spelling import Guesser
from chmm._typing import Array, Floats, Ints

class Decoder:
    def __init__(
        self,
        prepared: Prepared,
        tags: tuple[str, ...],
        state_tags: Ints,
        words: list[str],
        spans: Array,
        states: Ints,
        log_likelihoods: Floats,
        guesser: Guesser,
        open_states: Ints,
        log_priors: Floats,
        least_log_odds: float,
    ) -> None: ...
    def log_likelihoods(self, sentence: Iterable[str]) -> Floats: ...
    def tag(self, sentence: Iterable[str]) -> list[str]: ...
    def probabilities(self, sentence: Iterable[str]) -> Floats: ...
