"""The suites. Each is a module with `run(bench) -> list[Target]`, named once below."""

NAMES = (
    "categorical",
    "continuous",
    "structured",
    "mixtures",
    "random",
    "scaling",
    "embedding",
    "fits",
    "tagger",
)
