"""Saved models. docs/files.md defines the format, which every later release must still open."""

import os
from typing import Any

from chmm._files import container, models
from chmm._typing import FilePath


def save(model: Any, path: FilePath) -> None:
    arrays = container.Arrays()
    container.write(_checked(path), models.described(model, arrays), arrays)


def load(path: FilePath) -> Any:
    """Open an `HMM`, `MarkovChain` or `Tagger` that its `save` wrote. No code in it is run.

    A file that is damaged, foreign or from a newer format raises `ValueError`.
    """
    name = _checked(path)
    try:
        return models.rebuilt(*container.read(name))
    except RecursionError:
        raise ValueError(f"cannot load {name!r}: its description is nested too deeply") from None
    except (ValueError, TypeError, OverflowError) as error:
        raise ValueError(f"cannot load {name!r}: {error}") from None


def _checked(path: FilePath) -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"path must be a file's name or a Path, not {path!r:.80}")
    return os.fsdecode(path)
