"""Reports during training, and what is left of it after an interruption."""

from collections.abc import Callable
from types import TracebackType
from typing import Any, Self, TypeAlias

from chmm._optional import require
from chmm._training.result import Fit

Progress: TypeAlias = bool | Callable[[Fit], object]


class Monitor:
    """A context in which an exception carries away the best fit so far, as its `fit`."""

    def __init__(self, progress: Progress, best: Callable[[], Fit | None]) -> None:
        if not (isinstance(progress, bool) or callable(progress)):
            raise TypeError(f"progress must be True, False or a function, not {progress!r:.80}")
        self._progress, self._best = progress, best
        self._bar: Any = None

    def __enter__(self) -> Self:
        if self._progress is True:
            self._bar = require("tqdm.auto", "progress=True").tqdm(unit=" iterations")
        return self

    def report(self) -> None:
        if self._progress is False or (fit := self._best()) is None:
            return
        if callable(self._progress):
            self._progress(fit)
        else:
            self._bar.set_postfix_str(f"log-likelihood {fit.log_likelihood:.4f}", refresh=False)
            self._bar.update()

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._bar is not None:
            self._bar.close()
        if error is not None:
            vars(error)["fit"] = self._best()
