"""From Wikipedia's sentences to a finished IVF-PQ store of t5-small: where the time goes, and the peak memory."""

import argparse
import math
import os
import tempfile
from itertools import islice
from pathlib import Path

from gecflow.corpora.pair_files import iter_pairs
from gecflow.datastore.build import build_datastore
from gecflow.datastore.formats import OWN_SHARD, read_shard_manifest
from gecflow.datastore.index_options import IndexOptions
from gecflow.models.model import load_model
from gecflow.synthesis.corrupter import corrupt
from gecflow.synthesis.profile import load_profile
from gecflow.text.pair import write_pairs
from tests.benchmarks import inputs
from tests.benchmarks.timing import in_own_process, timed

FEWEST_SENTENCES_PER_FILE = 4000


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks.whole_store", description=__doc__)
    parser.add_argument("pairs", type=int, nargs="*", default=[25_600, 64_000], help="default: %(default)s")
    parser.add_argument("--precision", default="int8")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        pairs_file, most = Path(scratch, "pairs.tsv"), max(arguments.pairs)
        print(f"{inputs.describe_machine()}\nCorrupting {most:,} sentences took {make_pairs(pairs_file, most):.0f} s\n")
        print("| Pairs | Entries | Keys, s | Index, s | In all, s | Peak memory, MB |\n|--:|--:|--:|--:|--:|--:|")
        model, store = inputs.trained_model(), Path(scratch, "store")
        for count in arguments.pairs:
            _, peak, seconds = in_own_process(build, model, arguments.precision, pairs_file, count, store)
            shard = read_shard_manifest(store / OWN_SHARD)
            figures = count, shard["entries"], shard["seconds"], seconds - shard["seconds"], seconds, peak
            print("|", *(f"{figure:,.0f} |" for figure in figures), flush=True)


def build(model_folder, precision, pairs_file, count, store):
    """Returns the seconds that it took, without loading the model."""
    model, pairs = load_model(model_folder, precision=precision), islice(iter_pairs(pairs_file), count)
    return timed(build_datastore, model, pairs, store, IndexOptions(exact_limit=0)).seconds


def make_pairs(path, count):
    """Returns the seconds that it took, with a worker on each core."""
    files = slice(math.ceil(count / FEWEST_SENTENCES_PER_FILE))
    sentences = [record.source for record in inputs.records("wikipedia2018", files)]
    pairs = corrupt(sentences, load_profile(inputs.error_profile()), seed=1, workers=os.cpu_count())
    return timed(write_pairs, path, islice(pairs, count)).seconds


if __name__ == "__main__":
    main()
