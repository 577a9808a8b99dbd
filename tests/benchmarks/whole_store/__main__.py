"""From Wikipedia's sentences to a finished IVF-PQ store of t5-small: where the time goes, and the peak memory.

A spawned process imports its parent's script again, unless that is a package's `__main__`. That import would fix
gecflow's revision before `process_for` could choose one.
"""

import argparse
import math
import os
import tempfile
from itertools import islice
from pathlib import Path

from gecflow.corpora.pair_files import write_pairs
from gecflow.synthesis.corrupter import corrupt
from gecflow.synthesis.profile import load_profile
from tests.benchmarks import inputs
from tests.benchmarks.checkouts import export, process_for
from tests.benchmarks.timing import timed
from tests.benchmarks.works import Task

FEWEST_SENTENCES_PER_FILE = 4000


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.whole_store", description=__doc__)
    parser.add_argument("pairs", type=int, nargs="*", default=[25_600, 64_000], help="default: %(default)s")
    parser.add_argument("--precision", default="int8")
    parser.add_argument("--against", metavar="REVISION", help="also build the last size with it, in float32")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pairs_file, most = Path(scratch, "pairs.tsv"), max(arguments.pairs)
        print(f"{inputs.describe_machine()}\nCorrupting {most:,} sentences took {make_pairs(pairs_file, most):.0f} s\n")
        print("| Code | Pairs | Entries | Keys, s | Index, s | In all, s | Peak memory, MB |")
        print("|---|--:|--:|--:|--:|--:|--:|")
        builds = [("Ours", inputs.ROOT, arguments.precision, count) for count in arguments.pairs]
        if revision := arguments.against:
            builds.append((revision, export(inputs.ROOT, revision, Path(scratch)), "float32", arguments.pairs[-1]))
        for name, checkout, precision, count in builds:
            task = Task(inputs.trained_model(), None, "cpu", (), pairs_file, count, None, None, 0)
            with process_for(checkout, task) as side:
                figures = side("store_in_stages", precision)(0)
            print(f"| {name}, {precision} | {count:,} |", *(f"{figure:,.0f} |" for figure in figures), flush=True)


def make_pairs(path, count):
    """Returns the seconds that it took, with a worker on each core."""
    files = slice(math.ceil(count / FEWEST_SENTENCES_PER_FILE))
    sentences = [record.source for record in inputs.records("wikipedia2018", files)]
    pairs = corrupt(sentences, load_profile(inputs.error_profile()), seed=1, workers=os.cpu_count())
    return timed(write_pairs, path, islice(pairs, count)).seconds


if __name__ == "__main__":
    main()
