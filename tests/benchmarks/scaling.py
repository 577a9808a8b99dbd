"""Time and peak memory of whole `gecflow` processes at 1× and 10× the input."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import islice
from pathlib import Path

from gecflow.corpora.pair_files import iter_pairs
from gecflow.files import write_lines
from gecflow.text.pair import Pair, write_pairs
from tests.benchmarks.inputs import describe_machine, learner_pairs, trained_model

SMALL = 400
WORDS = 12  # equal lengths, so that the longest sentence does not decide the peak


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="a trained model's folder (default: train t5-small, once)")
    model = ["--model", parser.parse_args().model or trained_model()]
    pairs = [
        Pair(*(" ".join(side.split()[:WORDS]) for side in pair)) for pair in iter_pairs(learner_pairs(None), quiet=True)
    ]
    print(f"{describe_machine()}\n\n| Work | Input | Seconds | Peak memory, MB |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        text, tsv, store = (Path(scratch, name) for name in ("text.txt", "pairs.tsv", "store"))
        for count in (SMALL, 10 * SMALL):
            write_lines(text, (pair.source for pair in islice(pairs, count)))
            measure("correct, greedy", count, "correct", text, *model, "--tokenized", "--beam", "1")
        for count in (SMALL, 10 * SMALL):
            write_pairs(tsv, islice(pairs, count))
            measure("build, with IVF-PQ", count, "build", *model, "--pairs", tsv, "--out", store, "--exact-limit", "0")


def measure(work, count, *arguments):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "gecflow", *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{work} failed")
    print(f"| {work} | {count:,} | {time.perf_counter() - started:.0f} | {usage.ru_maxrss / 1024:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
