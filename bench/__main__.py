"""The command line."""

from __future__ import annotations

import argparse
import json
import re
import secrets
import sys
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from . import machine, suites
from .report import Report
from .results import Target, ratio_targets
from .runner import Bench


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Time chmm beside its peers. Fails only if their answers disagree.",
    )
    add = parser.add_argument
    add("suites", nargs="*", metavar="suite", help=f"{', '.join(suites.NAMES)} (default: all)")
    add("-k", "--filter", default="", metavar="REGEX", help="only cells like 'N=64 .*viterbi'")
    add("--alone", action="store_true", help="time chmm only, and import no peer")
    add("--budget", type=float, default=0.2, metavar="SECONDS", help="for each timing (0.2)")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="for the random suite")
    add("--json", type=Path, metavar="PATH", help="also write every figure to this file")
    add("--markdown", action="store_true", help="print the tables as Markdown")
    arguments = parser.parse_intermixed_args()
    for name in arguments.suites:
        if name not in suites.NAMES:
            parser.error(f"no suite is named {name!r}; choose from {', '.join(suites.NAMES)}")
    try:
        arguments.filter = re.compile(arguments.filter)
    except re.error as error:
        parser.error(f"--filter is not a regular expression: {error}")
    return arguments


def write_json(path: Path, bench: Bench, targets: list[Target]) -> None:
    cells = [
        asdict(cell) | {"ratio": cell.ratio, "peers": [peer._asdict() for peer in cell.peers]}
        for cell in bench.cells
    ]
    document = {
        "machine": asdict(bench.machine),
        "seed": bench.seed,
        "cells": cells,
        "targets": [asdict(target) | {"met": target.met} for target in targets],
        "disagreements": bench.disagreements,
    }
    path.write_text(json.dumps(document, indent=1) + "\n")


def main() -> int:
    arguments = parse_arguments()
    report = Report(markdown=arguments.markdown)
    host = machine.measure()
    bench = Bench(host, report, arguments.filter, arguments.alone, arguments.budget, arguments.seed)
    report.machine(host)

    targets: list[Target] = []
    for name in arguments.suites or suites.NAMES:
        report.section(name.capitalize())
        targets += import_module(f".{name}", suites.__name__).run(bench)

    cells = [cell for cell in bench.cells if cell.threads is None]
    targets += ratio_targets("all cells, default threads", cells, host.scaled(20), host.scaled(4))
    is_partial = arguments.suites or arguments.filter.pattern or bench.disagreements
    report.section("Targets, over the cells that ran" if is_partial else "Targets")
    for target in targets:
        report.target(target)
    if arguments.json:
        write_json(arguments.json, bench, targets)
    for disagreement in bench.disagreements:
        print(f"Not timed: {disagreement}", file=sys.stderr)
    return 1 if bench.disagreements else 0


if __name__ == "__main__":
    sys.exit(main())
