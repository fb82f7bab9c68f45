from chmm._typing import Array, Floats, Ints

class Speller:
    def __init__(self, words: list[str], usages: Array) -> None: ...
    def features(self, words: list[str]) -> Array: ...

class Guesser:
    def __init__(
        self, speller: Speller, keys: Array, spans: Array, tags: Array, weights: Floats, n_tags: int
    ) -> None: ...
    def log_odds(self, words: list[str]) -> Floats: ...

def are_capitalised(words: list[str]) -> Array: ...
def descend(
    spans: Array,
    answers: Ints,
    importances: Floats,
    tags: Array,
    weights: Floats,
    squares: Floats,
    n_tags: int,
    rate: float,
) -> None: ...
