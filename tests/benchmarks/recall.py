"""IVF-PQ, with and without re-ranking, against exact search over the same keys: what it finds and what it costs."""

import argparse
import shutil
import statistics
import tempfile
from pathlib import Path

import numpy as np
import torch

from gecflow.datastore.build import join_shards
from gecflow.datastore.index_options import IndexOptions
from gecflow.datastore.shard import compute_keys
from gecflow.datastore.store import Datastore
from gecflow.decoding.decoder import Decoder
from gecflow.decoding.setting import Setting
from gecflow.manifest import MANIFEST, write_manifest
from gecflow.models.model import load_model
from tests.benchmarks import inputs
from tests.benchmarks.table import RUNS
from tests.benchmarks.timing import timed, with_spread

RERANKED, NEIGHBOURS, QUERIES_PER_CALL = (0, 32, 64, 128), 16, 128
CORPUS = "zaebuc-dev"  # learners' sentences that are in no store or test set of the studies


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    inputs.add_model_options(parser)
    parser.add_argument("--sentences", type=int, default=100)
    parser.add_argument("--nprobe", type=int, default=IndexOptions().nprobe)
    arguments = parser.parse_args()
    folder, source = inputs.model_and_datastore(arguments)
    model, records = load_model(folder), inputs.records(CORPUS)[: arguments.sentences]
    sources = [model.vocabulary.encode_source(record.source) for record in records]
    targets = [model.vocabulary.encode_target(record.references[0]) for record in records]
    queries = torch.from_numpy(np.concatenate(compute_keys(model, sources, targets)))
    with tempfile.TemporaryDirectory() as scratch:
        stores = indexed_each_way(Datastore(source, model), model, Path(scratch), arguments.nprobe)
        quantised = stores["IVF-PQ, `rerank: 0`"].manifest
        print(f"{inputs.describe_machine()}\n{quantised['entries']:,} keys in {quantised['index']}")
        print(f"{len(queries):,} queries from {len(records)} sentences; CPU seconds, as medians of {RUNS} runs\n")
        print("| Search | Recall@16 | Nearest key found | Searching, s | Decoding, s | Outputs as exact search's |")
        print("|---|--:|--:|--:|--:|--:|")
        compare(stores, model, queries, [record.source for record in records])


def indexed_each_way(source, model, scratch, nprobe):
    shards = [source.folder / shard["path"] for shard in source.manifest["shards"]]
    join_shards(shards, scratch / "exact", IndexOptions(exact_limit=len(source)))
    join_shards(shards, scratch / "quantised", IndexOptions(exact_limit=0, nprobe=nprobe, rerank=0))
    stores, manifest = {"Exact": Datastore(scratch / "exact", model)}, Datastore(scratch / "quantised", model).manifest
    for count in RERANKED:  # one index for all
        folder = shutil.copytree(scratch / "quantised", scratch / f"reranked-{count}")
        write_manifest(folder / MANIFEST, manifest | {"rerank": count})
        stores[f"IVF-PQ, `rerank: {count}`"] = Datastore(folder, model)
    for store in stores.values():
        store.load()
    return stores


def compare(stores, model, queries, sentences):
    def search(name):
        return np.concatenate(
            [stores[name].search(some, NEIGHBOURS).entries for some in queries.split(QUERIES_PER_CALL)]
        )

    def decode(name):
        results = Decoder(model, stores, show_progress=False).decode(sentences, [Setting(datastore=name)])
        return [hypotheses[0].text for (hypotheses,) in results]

    runs = [{name: (timed(search, name), timed(decode, name)) for name in stores} for _ in range(RUNS)]
    wanted, expected = (run.outputs for run in runs[0]["Exact"])
    for name in stores:
        searches, decodings = zip(*(run[name] for run in runs), strict=True)
        found = (wanted[:, :, None] == searches[0].outputs[:, None]).any(2)
        same = statistics.mean(map(str.__eq__, decodings[0].outputs, expected))
        costs = " | ".join(with_spread([run.cpu_seconds for run in timings]) for timings in (searches, decodings))
        print(f"| {name} | {found.mean():.1%} | {found[:, 0].mean():.1%} | {costs} | {same:.0%} |")


if __name__ == "__main__":
    main()
