"""Print tables, as plain text or Markdown, a row at a time as the figures arrive."""

from __future__ import annotations

from collections.abc import Sequence

from .libraries import HMMLEARN_DEFAULT
from .machine import Machine
from .peers import PeerTime
from .results import Cell, Target

Columns = Sequence[tuple[str, str]]  # headings, each with a format such as "<20"

LABEL_COLUMN = ("cell", "<52")
CELL_COLUMNS: Columns = [LABEL_COLUMN, ("threads", ">7"), ("ns/step", ">9"), ("of peak", ">7")]
PEER_COLUMNS: Columns = [
    ("ratio", ">7"),
    ("fastest peer", "<12"),
    ("its ns/step", ">11"),
    ("hmmlearn default", ">16"),
]
TARGET_COLUMNS: Columns = [
    ("figure", "<66"),
    ("measured", ">9"),
    ("target", "<15"),
    ("verdict", "<7"),
    ("where", "<5"),
]


def figure(value: float) -> str:
    """About three significant digits, with no exponent."""
    return f"{value:,.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


class Report:
    def __init__(self, *, markdown: bool) -> None:
        self._markdown = markdown
        self._title: str | None = None
        self._columns: Columns | None = None

    def machine(self, machine: Machine) -> None:
        print(
            f"{machine.processor}, {machine.instruction_set}, {machine.threads} threads by default."
            f" Peak: {figure(machine.peak / 1e9)} G multiply-adds a second on each thread.\n"
            "A peer's time marked * is from the head of the data, as it is slow on the whole."
        )

    def section(self, title: str) -> None:
        """Begin a section. Its title waits for a row, so an empty one prints nothing."""
        self._title, self._columns = title, None

    def row(self, columns: Columns, *entries: str) -> None:
        if self._title is not None:
            print(f"\n## {self._title}" if self._markdown else f"\n{self._title.upper()}")
            self._title = None
        if columns != self._columns:
            self._columns = columns
            print()
            self._print(columns, [heading for heading, _ in columns])
            if self._markdown:
                self._print(columns, ["--:" if ">" in spec else ":--" for _, spec in columns])
        self._print(columns, entries)

    def cell(self, cell: Cell) -> None:
        share = "" if cell.share_of_peak is None else f"{cell.share_of_peak:.0%}"
        own = cell.label, str(cell.threads or "default"), figure(cell.ns_per_step), share
        if cell.ratio is None:
            self.row(CELL_COLUMNS, *own)
            return
        winner = cell.peers[0]
        default = next((_peer(peer) for peer in cell.peers if peer.name == HMMLEARN_DEFAULT), "")
        rivals = f"{figure(cell.ratio)}x", winner.name, _peer(winner), default
        self.row([*CELL_COLUMNS, *PEER_COLUMNS], *own, *rivals)

    def target(self, target: Target) -> None:
        bound = ""
        if target.at_least is not None:
            bound = f"at least {target.at_least:.3g}{target.unit}"
        elif target.at_most is not None:
            bound = f"at most {target.at_most:.3g}{target.unit}"
        verdict = {True: "met", False: "short", None: ""}[target.met]
        value = figure(target.value) + target.unit
        self.row(TARGET_COLUMNS, target.label, value, bound, verdict, target.where)

    def _print(self, columns: Columns, entries: Sequence[str]) -> None:
        padded = [format(entry, spec) for entry, (_, spec) in zip(entries, columns, strict=True)]
        line = f"| {' | '.join(padded)} |" if self._markdown else "  ".join(padded).rstrip()
        print(line, flush=True)


def _peer(time: PeerTime) -> str:
    return figure(time.ns_per_step) + (" " if time.whole else "*")
