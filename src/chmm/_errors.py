"""The library's own exceptions and warnings."""


class ImpossibleSequenceError(ValueError):
    """The model gives a sequence probability zero, so the question has no answer.

    `sequence` and `step` count from zero. A step equal to the length of the sequence means
    that it cannot end there.
    """

    def __init__(self, sequence: int, step: int, reason: str) -> None:
        super().__init__(sequence, step, reason)
        self.sequence = sequence
        self.step = step

    def __str__(self) -> str:
        return f"sequence {self.sequence!r} is impossible at step {self.step}: {self.args[2]}"


class ConvergenceWarning(UserWarning):
    """Training ran out of iterations while the likelihood was still rising."""
