"""IVF-PQ against exact search over the same keys: recall, and the effect on dev scores."""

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
from gecflow.files import read_lines
from gecflow.metrics.bootstrap import paired_bootstrap
from gecflow.metrics.gleu import GleuScorer
from gecflow.metrics.m2 import M2Scorer
from gecflow.models.model import load_model
from tests.benchmarks.inputs import DEV_SETS, OPEN, dev_sentences


def main():
    model = load_model(OPEN.model("bart-base"))
    quantised = Datastore(OPEN.datastore("bart-base", "authentic"), model)
    with tempfile.TemporaryDirectory() as scratch:
        shards = [quantised.folder / shard["path"] for shard in quantised.manifest["shards"]]
        join_shards(shards, Path(scratch, "exact"), IndexOptions(exact_limit=len(quantised)))
        stores = {"exact": Datastore(Path(scratch, "exact"), model), "quantised": quantised}
        print(f"{len(quantised):,} keys in {quantised.manifest['index']}")
        report_recall(model, stores)
        report_scores(model, stores)


def report_recall(model, stores):
    sentences, vocabulary = dev_sentences(100), model.vocabulary
    keys = compute_keys(model, *(list(map(f, sentences)) for f in (vocabulary.encode_source, vocabulary.encode_target)))
    queries = torch.from_numpy(np.concatenate(keys))
    wanted, found = (store.search(queries, 16).entries for store in stores.values())
    recall = (wanted[:, :, None] == found[:, None]).any(2)
    print(f"{len(queries):,} queries: recall@16 {recall.mean():.3f}; nearest key found {recall[:, 0].mean():.3f}")


def report_scores(model, stores):
    conll, jfleg = map(OPEN.set, DEV_SETS)
    scorers = M2Scorer(conll / "gold.m2"), GleuScorer(jfleg / "source.txt", sorted(jfleg.glob("reference*.txt")))
    settings = [Setting(datastore=name) for name in stores]
    for folder, scorer in zip((conll, jfleg), scorers, strict=True):
        results = list(Decoder(model, stores, show_progress=False).decode(read_lines(folder / "source.txt"), settings))
        exact, quantised = (scorer.statistics([result[index][0].text for result in results]) for index in (0, 1))
        scores = f"exact {exact.summary()['score']:.2f}, IVF-PQ {quantised.summary()['score']:.2f}"
        print(f"{folder.name} {scorer.metric}: {scores}, p {paired_bootstrap(exact, quantised).p_value:.3f}")


if __name__ == "__main__":
    main()
