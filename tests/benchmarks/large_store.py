"""Time and peak resident memory of building and searching a store on disk, each step a process as in a study."""

import argparse
import tempfile
from pathlib import Path

import torch

from gecflow.datastore.build import Parts, join_shards, write_trained_index
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.on_disk import write_part
from gecflow.datastore.shard import Shard
from gecflow.datastore.store import Datastore
from tests.benchmarks.inputs import describe_machine
from tests.benchmarks.timing import in_own_process
from tests.generated_shards import MODEL, generated_keys, write_generated_shard

SHARDS, QUERIES = 10, 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=10_000_000)
    parser.add_argument("--width", type=int, default=128)
    parser.add_argument("--lists", type=int, default=2048)
    arguments = parser.parse_args()
    options = IndexOptions(on_disk=True, training_shards=1, keep_keys=False, lists=arguments.lists)
    print(f"{describe_machine()}\n\n| Step | Seconds | Peak memory, MB |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        shards, store = [Path(scratch, "keys", str(number)) for number in range(SHARDS)], Path(scratch, "store")
        parts = Parts(Path(scratch, "trained"), [Path(scratch, f"{number}.lists") for number in range(SHARDS)])
        adding = []
        for number, (folder, file) in enumerate(zip(shards, parts.files, strict=True)):
            write_generated_shard(folder, arguments.entries // SHARDS, arguments.width, number)
            if not number:
                report("Train", in_own_process(write_trained_index, [Shard(folder)], parts.trained, options, 0, "cpu"))
            adding.append(in_own_process(write_part, parts.trained, Shard(folder), number, file, "cpu"))
            (folder / "keys.f16").unlink()
        report(f"Add {SHARDS} shards", (sum(run[0] for run in adding), max(run[1] for run in adding)))
        report("Merge", in_own_process(join_shards, shards, store, options, 0, "cpu", parts))
        report(f"Open, and search {QUERIES:,} keys", searched := in_own_process(search, store, arguments))
        manifest = Datastore(store, MODEL).manifest
        print(f"\n{manifest['entries']:,} entries in {manifest['index']}, {manifest['bytes'] / 1e6:,.0f} MB")
        print(f"{searched[2]:.1%} of stored keys found themselves first")


def search(folder, arguments):
    size, store = arguments.entries // SHARDS, Datastore(folder, MODEL)
    keys = next(generated_keys(size, arguments.width, SHARDS - 1))[:QUERIES]
    return (store.search(torch.from_numpy(keys), 16).entries[:, 0] == range(len(store))[-size:][:QUERIES]).mean()


def report(step, measured):
    print(f"| {step} | {measured[0]:.1f} | {measured[1]:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
