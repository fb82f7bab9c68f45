"""The suites. Each is a module with `run(bench) -> list[Target]`, named once below."""

NAMES = (
    "categorical",
    "continuous",
    "structured",
    "mixtures",
    "families",
    "random",
    "scaling",
    "dask",
    "embedding",
    "fits",
    "queries",
    "tagger",
    "sklearn",
    "frames",
)
