"""Segment a FASTA file by GC content, and print the segments as BED.

pip install biopython
python examples/gc_segments.py genome.fa[.gz]
"""

import argparse
import gzip
import sys
from pathlib import Path

import numpy as np
from Bio import SeqIO

import chmm

# Any other letter, such as N, is a missing value.
CODES = np.full(256, np.nan, dtype=np.float32)
CODES[list(b"ACGT")] = range(4)


def main() -> None:
    parser = argparse.ArgumentParser(description="Segment a FASTA file by GC content.")
    parser.add_argument("fasta", type=Path)
    path = parser.parse_args().fasta
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            records = [record for record in SeqIO.parse(file, "fasta") if len(record)]
    except (OSError, ValueError) as error:
        parser.error(f"cannot read {path} as FASTA: {error}")
    if not records:
        parser.error(f"{path} has no sequences")
    bases = [CODES[np.frombuffer(bytes(record.seq).upper(), np.uint8)] for record in records]

    guess = chmm.HMM(
        start=[0.5, 0.5],
        transitions=[[0.999, 0.001], [0.001, 0.999]],
        emissions=chmm.Categorical([[0.3, 0.2, 0.2, 0.3], [0.2, 0.3, 0.3, 0.2]]),
    )
    fit = chmm.baum_welch(guess, bases)
    gc = fit.model.emissions.probs[:, 1:3].sum(axis=1)
    print(f"GC content {gc[0]:.1%} and {gc[1]:.1%}; {fit}", file=sys.stderr)

    for record, codes, states in zip(records, bases, fit.model.viterbi(bases).states, strict=True):
        if np.isnan(codes).all():
            print(f"{record.id} has no known bases", file=sys.stderr)
            continue
        starts = np.flatnonzero(np.diff(states, prepend=-1))
        for start, stop in zip(starts, [*starts[1:], len(states)], strict=True):
            name = "GC-rich" if states[start] == gc.argmax() else "AT-rich"
            print(record.id, start, stop, name, sep="\t")


if __name__ == "__main__":
    main()
